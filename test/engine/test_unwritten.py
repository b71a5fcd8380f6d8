"""A pass writes the entry of a tick or a step once, with its claim."""

import pytest

from support.runs import SCHEDULER, Gate, count_runs, finished, scheduler_stopped, settle
from support.workflows import dag, sql, start, steps, wait_for_phase, workflow


def start_scheduler(db):
    """Its first pass searches the whole table, and so writes new entries before it claims them."""
    run = db.one("SELECT cron_enqueue('SELECT 1', now() + interval '1 h')")
    db.run("SELECT cron_cancel(%s)", run)
    settle(db)


def updates_after(db, entries):
    db.run(f"SELECT pg_terminate_backend(pid, 5000) {SCHEDULER}")
    stats = "FROM pg_stat_user_tables WHERE relid = 'cron_workflow.queue'::regclass"
    db.wait_for(f"SELECT n_tup_del > %s {stats}", entries)
    return db.one(f"SELECT n_tup_upd {stats}")


# A workflow's own entry is updated as it starts.
@pytest.mark.parametrize("action, entries, updates", [
    ("'SELECT 1'", 1, 0),
    ("cron_flow(cron_step('a', 'SELECT 1'), cron_step('b', 'SELECT 2'))", 3, 1),
    ("'SELECT 1 --' || repeat('x', 9000)", 1, 1)], ids=["tick", "steps", "large tick"])
def test_only_a_large_entry_is_updated_to_claim_it(db, action, entries, updates):
    start_scheduler(db)
    job = db.one(f"SELECT cron_schedule('job', '1 day', {action}, start_at => now())")
    count_runs(db, job, "succeeded", 1)
    settle(db)
    assert updates_after(db, entries) == updates


def test_ticks_start_among_other_runs_in_the_order_in_which_they_were_due(make_cluster):
    db = make_cluster({"cron_workflow.max_sql_workers": 1}).create_database()
    db.run("CREATE TABLE effect (n int, place serial)")
    start_scheduler(db)
    db.run("""SELECT CASE WHEN n % 3 = 0 THEN cron_enqueue(command, due)
                          ELSE cron_schedule('job ' || n, '1 day', command, start_at => due) END
              FROM generate_series(12, 1, -1) n,
                   format('INSERT INTO effect VALUES (%s)', n) command,
                   LATERAL (SELECT now() + n * interval '1 us') AS tick (due)""")
    db.wait_for("SELECT count(*) = 12 FROM effect")
    assert db.column("SELECT n FROM effect ORDER BY place") == list(range(1, 13))


def test_ticks_that_one_pass_catches_up_on_wait_for_the_first_of_them(db):
    Gate(db)
    start_scheduler(db)
    with db.transaction():
        job = db.one("""SELECT cron_schedule('job', '10 ms', %s, start_at => now(),
                                             end_at => now() + '40 ms', catch_up => 'all',
                                             concurrency => 'allow')""", Gate.WAIT)
        db.run("SELECT pg_sleep(0.1)")
    count_runs(db, job, "running", 1)
    assert db.column("SELECT waiting FROM cron_workflow.queue ORDER BY run_id") == [
        False, True, True, True, True]


def test_a_step_that_is_stopped_by_the_pass_that_started_it_has_no_effect(db):
    db.run("CREATE TABLE effect (n int)")
    gate = Gate(db)
    run = start(db, workflow(dag("main", sql("a", Gate.WAIT),
                                 sql("b", "INSERT INTO effect VALUES (1)", after="a")),
                             timeout="6s"))
    wait_for_phase(db, run, "main.a", "Running")

    # So that one pass finds both that the first step has ended and that the time is up.
    db.wait_for(f"SELECT wait_event = 'Extension' {SCHEDULER}")
    with scheduler_stopped(db):
        gate.open()
        db.wait_for("SELECT EXISTS (TABLE cron_workflow.receipt)")
        db.wait_for("SELECT now() > max(deadline) FROM cron_workflow.step")

    assert finished(db, run).status == "timed_out"
    settle(db)
    assert [steps(db, run)[path].phase for path in ("main.a", "main.b")] == [
        "Succeeded", "Cancelled"]
    assert db.one("SELECT count(*) FROM effect") == 0
