ALTER TABLE cron_workflow.job_state SET (fillfactor = 42);
