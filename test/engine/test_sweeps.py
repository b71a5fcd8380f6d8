"""The scheduler finds work behind any number of dead rows, and passes few of them at a time."""

import time

import pytest

from support.runs import SCHEDULER, Gate, count_runs, finished, started
from support.waiting import TIMEOUT

DEAD_ROWS = 25_000  # more than a pass goes over
ENTRIES_READ = "SELECT pg_stat_get_tuples_returned('cron_workflow.queue_due_idx'::regclass)"


def prepare(db, poll_interval):
    """From now on dead rows stay, and changes by hand wake nobody."""
    db.cluster.configure({"cron_workflow.poll_interval": poll_interval})
    db.run("ALTER TABLE cron_workflow.queue DISABLE TRIGGER refuse_write;"
           "ALTER TABLE cron_workflow.job_state DISABLE TRIGGER refuse_write")
    finished(db, db.one("SELECT cron_enqueue('SELECT 1')"))
    db.another().run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")


def hide_run(db, action="'SELECT 1'", dead_rows=DEAD_ROWS):
    """One that is due and has woken nobody, behind dead rows that were due an hour ago."""
    run = db.one(f"SELECT cron_enqueue({action}, run_at => now() + '1 day')")
    db.run(f"""CREATE TEMP TABLE copy AS SELECT queue.*, n
               FROM cron_workflow.queue, generate_series(1, {dead_rows}) n WHERE run_id = {run};
               UPDATE copy SET run_id = -n, due_at = now() - interval '1 h';
               ALTER TABLE copy DROP n;
               INSERT INTO cron_workflow.queue TABLE copy;
               DROP TABLE copy;
               DELETE FROM cron_workflow.queue WHERE run_id < 0;
               UPDATE cron_workflow.queue SET due_at = now() - interval '1 min'
               WHERE run_id = {run}""")
    return run


def restart_scheduler(db):
    db.run(f"SELECT pg_terminate_backend(pid, 5000) {SCHEDULER}")
    db.run("SELECT cron_enqueue('SELECT 1')")  # in case it had left already


def test_a_poll_finds_a_run_behind_dead_rows(db):
    prepare(db, "100ms")
    assert finished(db, hide_run(db)).status == "succeeded"


def test_a_poll_finds_a_tick_that_woke_nobody(db):
    job = db.one("SELECT cron_schedule('job', '1 day', 'SELECT 1', start_at => now() + '1 day')")
    prepare(db, "100ms")
    db.run("UPDATE cron_workflow.job_state SET next_tick = now() - interval '1 min'")
    count_runs(db, job, "succeeded", 1)


def test_polls_pass_few_dead_rows_even_behind_a_long_run(db):
    prepare(db, "200ms")
    gate = Gate(db)
    started(db, db.one("SELECT cron_enqueue(%s, now() - interval '2 h')", Gate.WAIT))
    finished(db, hide_run(db))
    db.wait_for(f"{ENTRIES_READ} > %s", 2 * DEAD_ROWS)

    # They may pass 2,000 at each poll and 2,000 between two. Statistics come a second late.
    began, before = time.monotonic(), db.one(ENTRIES_READ)
    time.sleep(2)
    read = db.one(ENTRIES_READ) - before
    assert read < (time.monotonic() - began + 2) * 25_000
    gate.open()


@pytest.mark.parametrize("options", ["", ", queue => 'mail'"], ids=["lane", "queue"])
def test_a_new_scheduler_finds_a_run_behind_dead_rows(db, options):
    db.run("SELECT cron_set_queue('mail')")
    prepare(db, "1h")
    run = hide_run(db, f"'SELECT 1'{options}")
    restart_scheduler(db)
    assert finished(db, run).status == "succeeded"


def test_a_scheduler_finds_it_before_it_gives_way_to_another(make_cluster):
    cluster = make_cluster({"max_worker_processes": 3, "max_logical_replication_workers": 0})
    db, other = cluster.create_database(), cluster.create_database()
    prepare(db, "1h")
    gate = Gate(db)
    started(db, db.one("SELECT cron_enqueue(%s)", Gate.WAIT))  # this leaves one slot
    no_worker = "cron_flow(cron_step('a', cron_sleep('1 ms')))"
    other.run(f"SELECT cron_schedule('job', '20 ms', {no_worker})")
    run = hide_run(db, no_worker, 12 * DEAD_ROWS)
    db.cluster.reload()
    assert finished(db, run).status == "succeeded"
    gate.open()


def test_runs_that_were_due_long_ago_do_not_keep_a_lane_from_its_later_ones(db):
    prepare(db, "1h")
    run = hide_run(db, dead_rows=20 * DEAD_ROWS)
    deadline = time.monotonic() + TIMEOUT
    while db.one("SELECT status FROM cron_runs WHERE run_id = %s", run) != "succeeded":
        assert time.monotonic() < deadline

        # One alone would get an express claim.
        db.run("SELECT cron_enqueue('SELECT 1', now() - '1 day'::interval) "
               "FROM generate_series(1, 2)")


def test_history_is_pruned_behind_dead_rows_that_finished_at_one_time(db):
    prepare(db, "1h")
    db.run(f"""CREATE TEMP TABLE copy AS SELECT run.*, n
               FROM cron_workflow.run, generate_series(1, {DEAD_ROWS}) n;
               UPDATE copy SET run_id = -n, finished_at = finished_at - interval '1 h';
               ALTER TABLE copy DROP n;
               INSERT INTO cron_workflow.run TABLE copy;
               DELETE FROM cron_workflow.run WHERE run_id < 0""")
    restart_scheduler(db)
    db.cluster.configure({"cron_workflow.history_ttl": "1s"})
    db.wait_for("SELECT NOT EXISTS (TABLE cron_workflow.run)")
