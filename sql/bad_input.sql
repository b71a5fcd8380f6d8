-- Bad input names its field, has its SQLSTATE, and creates nothing.
CREATE FUNCTION try(call text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'SELECT ' || call;
    RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ' ' || SQLERRM;
END $$;
\pset format unaligned
\pset tuples_only on
SELECT cron_schedule('kept', '0 0 1 1 *', 'SELECT 1') > 0;

-- Options.
SELECT try(format($$cron_schedule('j', '1 hour', 'SELECT 1', %s)$$, option)) FROM unnest(ARRAY[
    $$timezone => 'Mars/Olympus'$$, $$owner => '-'$$,
    $$start_at => 'infinity'$$, $$end_at => '-infinity'$$,
    $$start_at => '2031-01-01', end_at => '2030-01-01'$$,
    $$concurrency => 'forbidd'$$, $$catch_up => ''$$,
    $$starting_deadline => '0'$$, $$jitter => '-1 s'$$, $$timeout => '101 years'$$,
    $$max_attempts => 0$$, $$retry_delay => '-1 day'$$, $$max_retry_delay => '-1 day'$$,
    $$retry_on => '{timeuot}'$$, $$retry_on => '{NULL}'$$, $$retry_on => '{http_99}'$$,
    $$on_failure => '"SELECT 1"'$$, $$on_failure => cron_sql('SELEC 1')$$,
    $$suspend_after_failures => 0$$, $$keep_successful => -1$$, $$keep_failed => -1$$
]) AS option;

-- Names, schedules and actions.
SELECT try(call) FROM unnest(ARRAY[
    $$cron_schedule('', '1 hour', 'SELECT 1')$$,
    $$cron_schedule('123', '1 hour', 'SELECT 1')$$,
    $$cron_schedule(repeat('é', 256), '1 hour', 'SELECT 1')$$,
    $$cron_schedule('j', NULL, 'SELECT 1')$$,
    $$cron_schedule('j', repeat('1', 1001), 'SELECT 1')$$,
    $$cron_schedule('j', '1 hour', NULL)$$,
    $$cron_schedule('j', '1 hour', 'SELEC 1')$$,
    $$cron_schedule('j', '1 hour', cron_call('no_such_routine'))$$,
    $$cron_schedule('j', '1 hour', '{"kind": "sql"')$$,
    $$cron_schedule('j', '1 hour', '{"kind": "shell"}')$$,
    $$cron_schedule('j', '1 hour', '[]'::jsonb)$$,
    $$cron_schedule('j', '1 hour', '{"kind": "sql", "comand": "SELECT 1"}')$$,
    $$cron_enqueue(repeat(' ', 11000000))$$,
    $$cron_enqueue(cron_http('http://localhost/', body => to_jsonb(repeat('x', 6000000)),
                             headers => jsonb_build_object('a', repeat('x', 6000000))))$$,
    $$cron_enqueue(cron_http('{{secrets.absent}}'))$$,
    $$cron_enqueue('SELECT 1', 'infinity')$$,
    $$cron_enqueue('SELECT 1', key => '')$$,
    $$cron_enqueue('SELECT 1', key => repeat('k', 256))$$
]) AS call;

-- Jobs and runs that are not there, and changes that cannot be made.
SELECT try(call) FROM unnest(ARRAY[
    $$cron_suspend('absent')$$, $$cron_resume(0)$$, $$cron_trigger('99999999999999999999')$$,
    $$cron_unschedule(NULL)$$, $$cron_wait(0)$$, $$cron_wait(1, '-1 s')$$, $$cron_cancel(NULL)$$,
    $$cron_dequeue(NULL)$$, $$cron_drop_secret('absent')$$, $$cron_set_secret('s', NULL)$$,
    $$cron_alter('kept', schedule => '0 0 30 2 *')$$,
    $$cron_alter('kept', command => 'SELECT 2', action => cron_sql('SELECT 3'))$$,
    $$cron_alter('kept', reset => '{timout}')$$,
    $$cron_alter('kept', timeout => '1 s', reset => '{timeout}')$$,
    $$cron_backfill('kept', NULL, now())$$, $$cron_backfill('kept', '-infinity', now())$$
]) AS call;

BEGIN READ ONLY;
SELECT try($$cron_enqueue('SELECT 1')$$);
ROLLBACK;

SELECT name, schedule, command, timeout FROM cron_jobs;
SELECT count(*) FROM cron_runs;

-- The longest name is accepted, and NULL is the same as leaving an option out.
SELECT cron_schedule(repeat('é', 255), '0 0 1 1 *', 'SELECT 1', NULL, NULL, concurrency => NULL) > 0;
SELECT suspended, timezone, run_on_create, start_at, end_at, concurrency, catch_up,
       starting_deadline, jitter, timeout, max_attempts, retry_delay, max_retry_delay,
       retry_on, on_failure, suspend_after_failures, keep_successful, keep_failed
FROM cron_jobs WHERE name <> 'kept';

SELECT cron_unschedule(job_id) FROM cron_jobs;
DROP FUNCTION try;
