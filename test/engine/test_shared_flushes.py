"""With share_flushes a worker does not wait for its flush, and its run is finished only after it.

A synchronous standby that is not there makes the flush take as long as a test likes.
"""

from contextlib import contextmanager

import pytest

from support import raises
from support.runs import Gate, finished, started
from support.workflows import dag, sql, start, wait_for_phase, workflow

SHARED = {"cron_workflow.share_flushes": "on"}
EFFECT = f"{Gate.WAIT}; INSERT INTO effects VALUES ('first')"
WAITING = "SELECT backend_type FROM pg_stat_activity WHERE wait_event = 'SyncRep'"


@pytest.fixture
def db(cluster):
    db = cluster.create_database()
    db.run("CREATE TABLE effects (what text)")
    db.run("SET synchronous_commit = local")
    return db


@contextmanager
def standby_is_away(db):
    db.cluster.configure({"synchronous_standby_names": "absent"})

    # Commits begin to wait only once the checkpointer has read the setting.
    db.run("CHECKPOINT")
    yield
    db.cluster.configure({"synchronous_standby_names": None})


def waiting(db):
    return db.wait_for(f"SELECT array_agg(backend_type) FROM ({WAITING}) w")


def test_without_it_the_worker_waits_for_its_own_commit(db):
    gate = Gate(db)
    run = started(db, db.one("SELECT cron_enqueue(%s)", EFFECT)).run_id
    with standby_is_away(db):
        gate.open()
        assert waiting(db) == ["cron_workflow SQL worker"]
        assert db.column("SELECT what FROM effects") == []
    assert finished(db, run).status == "succeeded"


@pytest.mark.parametrize("scope", ["cluster", "role", "action"])
def test_a_run_is_not_finished_until_its_commit_is_durable(db, scope):
    if scope == "cluster":
        db.cluster.configure(SHARED)
    elif scope == "role":
        db.run("ALTER ROLE postgres SET cron_workflow.share_flushes = on")
    gate = Gate(db)
    db.run("SELECT cron_set_queue('q')")
    db.run("SELECT cron_schedule('j', '@manual', cron_sql(%s, settings => %s), queue => 'q', "
           "on_success => cron_sql($$INSERT INTO effects VALUES ('then')$$))",
           EFFECT, SHARED if scope == "action" else None)
    run = started(db, db.one("SELECT cron_trigger('j')")).run_id

    with standby_is_away(db):
        gate.open()
        assert waiting(db) == ["cron_workflow scheduler"]
        assert db.column("SELECT what FROM effects") == ["first"]
        assert db.rows("SELECT run_id, status, finished_at FROM cron_runs") == [
            (run, "running", None)]
        assert db.one("SELECT cron_wait(%s, '50 ms')", run) == "running"
        assert db.one("SELECT count(*) FROM cron_attempts") == 0
        assert db.row("SELECT runs, total_succeeded FROM cron_job_stats") == (0, 0)
        assert db.one("SELECT last_success_at FROM cron_jobs") is None
        assert db.one("SELECT running FROM cron_status") == 1
        assert db.one("SELECT running FROM cron_queues") == 1
        assert db.one("SELECT cron_delete_run(%s)", run) is False
        with raises("55000", "has not finished"):
            db.run("SELECT cron_retry(%s)", run)

    assert db.one("SELECT cron_wait(%s)", run) == "succeeded"
    assert db.column("SELECT status FROM cron_attempts WHERE run_id = %s", run) == ["succeeded"]
    assert db.row("SELECT runs, total_succeeded FROM cron_job_stats") == (1, 1)
    db.wait_for("SELECT array_agg(what ORDER BY what) = '{first,then}' FROM effects")


def test_the_next_step_waits_until_the_last_is_durable(db):
    db.cluster.configure(SHARED)
    gate = Gate(db)
    run = start(db, workflow(dag(
        "main", sql("a", EFFECT), sql("b", "INSERT INTO effects VALUES ('then')", after="a"))))
    wait_for_phase(db, run, "main.a", "Running")
    with standby_is_away(db):
        gate.open()
        assert waiting(db) == ["cron_workflow scheduler"]
        assert db.column("SELECT what FROM effects") == ["first"]
        assert db.one("SELECT phase FROM cron_steps WHERE path = 'main.a'") == "Running"
    assert finished(db, run).status == "succeeded"
    assert db.column("SELECT what FROM effects ORDER BY what") == ["first", "then"]


def test_the_scheduler_waits_as_long_as_the_run_asked_though_the_server_asks_less(db):
    db.cluster.configure({"synchronous_commit": "off"})
    gate = Gate(db)
    run = db.one("SELECT cron_enqueue(cron_sql(%s, settings => %s))",
                 EFFECT, {**SHARED, "synchronous_commit": "on"})
    started(db, run)
    with standby_is_away(db):
        gate.open()
        assert waiting(db) == ["cron_workflow scheduler"]
        assert db.one("SELECT status FROM cron_runs") == "running"
    assert finished(db, run).status == "succeeded"


def test_it_waits_as_long_for_a_run_that_it_finishes_only_by_failing_it(db):
    db.cluster.configure({"synchronous_commit": "off"})
    gate = Gate(db)
    run = db.one("SELECT cron_enqueue(cron_sql(%s, settings => %s), on_success => %s)",
                 EFFECT, {**SHARED, "synchronous_commit": "on"},
                 {"kind": "sql", "command": "SELECT"})
    started(db, run)

    # Its on_success cannot be enqueued.
    db.run(f"CREATE INDEX ON cron_workflow.queue ((1 / (run_id = {run})::int))")
    with standby_is_away(db):
        gate.open()
        assert waiting(db) == ["cron_workflow scheduler"]
        assert db.one("SELECT status FROM cron_runs") == "running"
    assert finished(db, run).status == "succeeded"


def test_a_run_that_a_crash_catches_before_it_is_settled_takes_effect_once(db):
    db.cluster.configure(SHARED)
    gate = Gate(db)
    run = started(db, db.one("SELECT cron_enqueue(%s)", EFFECT)).run_id
    with standby_is_away(db):
        gate.open()
        waiting(db)
        db.cluster.restart("immediate")
    db = db.another()
    assert finished(db, run).status == "succeeded"
    assert db.column("SELECT what FROM effects") == ["first"]


def test_the_next_run_in_the_process_has_its_own_synchronous_commit(db):
    db.cluster.configure({"cron_workflow.max_sql_workers": 1})
    show = "SELECT current_setting('synchronous_commit') AS level"
    runs = [finished(db, db.one("SELECT cron_enqueue(cron_sql(%s, settings => %s))", show, given))
            for given in (SHARED, None)]
    assert runs[0].pid == runs[1].pid
    assert [run.result["first_row"] for run in runs] == [{"level": "on"}] * 2
