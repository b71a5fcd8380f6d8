"""The scheduler finds work behind any number of dead rows, and passes few of them at a time."""

import time

import pytest

from support.runs import SCHEDULER, Gate, count_runs, finished, settle, started

DEAD_ROWS = 25_000  # more than a pass goes over


@pytest.fixture(autouse=True)
def old_snapshot(db):
    with db.another() as session:
        session.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        yield


def leave_dead_entries(db, due="now() - interval '1 h'", options=""):
    db.run(f"""SELECT min(cron_enqueue('SELECT 1', {due} {options}))
               FROM generate_series(1, {DEAD_ROWS});
               DELETE FROM cron_workflow.queue WHERE scheduled_at = {due}""")


def restart_scheduler(db):
    db.run(f"SELECT pg_terminate_backend(pid, 5000) {SCHEDULER}")


def unannounced(db, table, change):
    db.run(f"ALTER TABLE cron_workflow.{table} DISABLE TRIGGER refuse_write")
    finished(db, db.one("SELECT cron_enqueue('SELECT 1')"))
    db.run(change)


def entries_read(db):
    return db.one("SELECT pg_stat_get_tuples_returned('cron_workflow.queue_due_idx'::regclass)")


def test_a_poll_finds_a_run_behind_dead_rows(db, server):
    server.configure({"cron_workflow.poll_interval": "100ms"})
    leave_dead_entries(db)
    run = db.one("SELECT cron_enqueue('SELECT 1', now() + '1 day')")
    unannounced(db, "queue", "UPDATE cron_workflow.queue SET due_at = now() - interval '1 min'")
    assert finished(db, run).status == "succeeded"


def test_a_poll_finds_a_tick_that_woke_nobody(db, server):
    server.configure({"cron_workflow.poll_interval": "100ms"})
    job = db.one("SELECT cron_schedule('job', '1 day', 'SELECT 1', start_at => now() + '1 day')")
    unannounced(db, "job_state",
                "UPDATE cron_workflow.job_state SET next_tick = now() - interval '1 min'")
    count_runs(db, job, "succeeded", 1)


def test_polls_pass_few_dead_rows_even_behind_a_long_run(db, server):
    server.configure({"cron_workflow.poll_interval": "100ms"})
    gate = Gate(db)
    started(db, db.one("SELECT cron_enqueue(%s, now() - interval '2 h')", Gate.WAIT))
    leave_dead_entries(db)
    db.wait_for("SELECT pg_stat_get_tuples_returned('cron_workflow.queue_due_idx'::regclass) > %s",
                3 * DEAD_ROWS)

    # Statistics come up to a second late. To pass them all at each poll is 250,000 a second.
    began, before = time.monotonic(), entries_read(db)
    time.sleep(2)
    read = entries_read(db) - before
    assert read < (time.monotonic() - began + 2) * 15_000
    gate.open()


@pytest.mark.parametrize("options", ["", ", queue => 'mail'"], ids=["lane", "queue"])
def test_a_new_scheduler_finds_the_runs_behind_dead_rows(db, server, options):
    server.configure({"cron_workflow.poll_interval": "1h"})
    db.run("SELECT cron_set_queue('mail')")
    leave_dead_entries(db, "now() + interval '1 s'", options)
    runs = db.column(f"SELECT cron_enqueue('SELECT 1', now() + '2 s', priority => p {options}) "
                     "FROM unnest('{high, normal, low}'::text[]) p")
    restart_scheduler(db)
    assert [finished(db, run).status for run in runs] == ["succeeded"] * 3


def test_a_lane_goes_on_over_dead_rows(db, server):
    server.configure({"cron_workflow.poll_interval": "1h"})
    leave_dead_entries(db)
    settle(db)
    runs = db.column("SELECT cron_enqueue('SELECT 1', now() - n * interval '1 h') "
                     "FROM unnest('{2, 1, 0}'::int[]) n")
    assert [finished(db, run).status for run in runs] == ["succeeded"] * 3


def test_history_is_pruned_behind_dead_rows_that_finished_at_one_time(db, server):
    finished(db, db.one("SELECT cron_enqueue('SELECT 1')"))
    db.run(f"""CREATE TEMP TABLE copy AS SELECT run.*, n
               FROM cron_workflow.run, generate_series(1, {DEAD_ROWS}) n;
               UPDATE copy SET run_id = -n, finished_at = finished_at - interval '1 h';
               ALTER TABLE copy DROP n;
               INSERT INTO cron_workflow.run TABLE copy;
               DELETE FROM cron_workflow.run WHERE run_id < 0""")
    restart_scheduler(db)
    server.configure({"cron_workflow.history_ttl": "1s"})
    db.wait_for("SELECT NOT EXISTS (TABLE cron_workflow.run)")
