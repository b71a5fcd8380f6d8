"""A transaction that enqueues one SQL run on a quiet server claims it itself."""

import pytest

from support import raises
from support.runs import SCHEDULER, finished, scheduler_stopped, settle

ENQUEUE = "SELECT cron_enqueue('INSERT INTO effect VALUES (1)')"


@pytest.fixture
def warm(db):
    """A database whose worker and scheduler are both idle."""
    db.run("CREATE TABLE effect (n int)")
    finished(db, db.one("SELECT cron_enqueue('SELECT 1')"))
    settle(db)
    db.wait_for(f"SELECT wait_event = 'Extension' {SCHEDULER}")
    return db


def is_claimed(db, run):
    return db.one("SELECT claim IS NOT NULL FROM cron_workflow.queue WHERE run_id = %s", run)


@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ"])
def test_the_run_needs_no_pass_of_the_scheduler(warm, isolation):
    with scheduler_stopped(warm):
        warm.run(f"BEGIN ISOLATION LEVEL {isolation}")
        run = warm.one(ENQUEUE)
        warm.run("COMMIT")
        warm.wait_for("SELECT status = 'succeeded' FROM cron_runs WHERE run_id = %s", run)
    settle(warm)
    assert warm.column("TABLE effect") == [1]


@pytest.mark.parametrize("before", ["SET LOCAL synchronous_commit = off", ENQUEUE,
                                    "SELECT cron_suspend(cron_schedule('1 day', 'SELECT 1'))"])
def test_it_is_left_to_the_scheduler_if_anything_else_is_asked(warm, before):
    with scheduler_stopped(warm):
        with warm.transaction():
            warm.run(before)
            run = warm.one(ENQUEUE)
        assert not is_claimed(warm, run)
    assert finished(warm, run).status == "succeeded"


def test_it_does_not_overtake_a_run_that_is_due(warm):
    with scheduler_stopped(warm):
        warm.run(f"{ENQUEUE} FROM generate_series(1, 2)")
        assert not is_claimed(warm, warm.one(ENQUEUE))


def test_a_run_that_was_rolled_back_to_a_savepoint_never_starts(warm):
    warm.run(f"BEGIN; SAVEPOINT s; {ENQUEUE}; ROLLBACK TO s; COMMIT")
    finished(warm, warm.one("SELECT cron_enqueue('SELECT 1')"))
    assert warm.column("TABLE effect") == []


def test_a_commit_that_fails_after_the_claim_starts_nothing(warm):
    warm.run("CREATE TEMP TABLE parent (n int PRIMARY KEY) ON COMMIT DELETE ROWS")
    with raises("0A000", "ON COMMIT"):
        warm.run(f"BEGIN; CREATE TEMP TABLE child (n int REFERENCES parent); {ENQUEUE}; COMMIT")
    finished(warm, warm.one("SELECT cron_enqueue('SELECT 1')"))
    assert warm.column("TABLE effect") == []


def test_the_run_sees_the_functions_that_its_transaction_replaced(warm):
    for n in range(30):
        with warm.transaction():
            warm.run(f"CREATE OR REPLACE FUNCTION f() RETURNS int RETURN {n}")
            run = warm.one("SELECT cron_enqueue('SELECT f()')")
        assert finished(warm, run).result["first_row"] == {"f": n}


def test_the_extension_can_be_dropped_after_an_enqueue(warm):
    warm.run(f"BEGIN; {ENQUEUE}; DROP EXTENSION cron_workflow; COMMIT")
    assert warm.column("TABLE effect") == []


def test_enqueues_do_not_make_serializable_transactions_conflict(warm):
    reader = warm.another()
    reader.run("BEGIN ISOLATION LEVEL SERIALIZABLE; TABLE effect")
    warm.run(f"BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO effect VALUES (0); {ENQUEUE}; END")
    reader.run(f"{ENQUEUE}; COMMIT")
    settle(warm)
    assert sorted(warm.column("TABLE effect")) == [0, 1, 1]
