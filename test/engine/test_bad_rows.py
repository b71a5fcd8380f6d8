"""An error, or a crash of the scheduler, stays with the row that caused it.

The scheduler keeps up an administrator's indexes, so a partial index whose predicate goes wrong
for one row makes the writing of that row go wrong.
"""

import pytest

from support import HttpServer, wait_for
from support.runs import Gate, count_runs, finished, served, settle, started
from support.workflows import dag, sql, workflow

RAISE = "RAISE 'poisoned' USING errcode = 'P0042'"
EXIT = "PERFORM pg_terminate_backend(pg_backend_pid()); PERFORM pg_sleep(10)"
KILL = "EXECUTE format('COPY (SELECT) TO PROGRAM %L', 'kill -9 ' || pg_backend_pid())"


def poison(db, harm, table, condition):
    db.run(f"""
        CREATE FUNCTION public.harm() RETURNS void LANGUAGE plpgsql AS $$ BEGIN {harm}; END $$;
        CREATE FUNCTION public.poison(bad boolean) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS $$
        BEGIN
            IF bad AND EXISTS (SELECT FROM pg_stat_get_activity(pg_backend_pid())
                               WHERE backend_type = 'cron_workflow scheduler') THEN
                PERFORM public.harm();
            END IF;
            RETURN false;
        END $$;
        CREATE INDEX poisoned ON cron_workflow.{table} ((1)) WHERE public.poison({condition})""")


# Each adds a run that the scheduler cannot deal with, and returns its id or a query for that.

def claim(db, harm, http):
    poison(db, harm, "queue", "key = 'bad' AND claim IS NOT NULL")
    return db.one("SELECT cron_enqueue('SELECT 1', key => 'bad'), cron_enqueue('SELECT 2')")


def response(db, harm, http):
    poison(db, harm, "run", "key = 'bad' AND status = 'succeeded'")
    return db.one("SELECT cron_enqueue(cron_http(%s), key => 'bad')", http.url())


def tick(db, harm, http):
    poison(db, harm, "queue", "job_name = 'bad'")
    db.run("SELECT cron_schedule('bad', '1 day', 'SELECT 1', start_at => now())")
    return "SELECT run_id FROM cron_runs WHERE job_name = 'bad'"


def first_tick(db, harm, http):
    """A scheduler that has just started meets it in its first pass."""
    db.cluster.configure({"cron_workflow.enabled": "off"})
    db.wait_for("SELECT state = 'disabled' FROM cron_status")
    run = tick(db, harm, http)
    served(db)
    db.run("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity "
           "WHERE backend_type = 'cron_workflow scheduler'")
    db.cluster.configure({"cron_workflow.enabled": "on"})
    return run


def claim_of_tick(db, harm, http, action="'SELECT 1'", queue=None):
    """The pass that fires it claims it too, so a crash leaves no run."""
    poison(db, harm, "queue", "job_name = 'bad' AND (claim IS NOT NULL OR due_at IS NULL)")
    db.run(f"SELECT cron_schedule('bad', '1 day', {action}, start_at => now(), queue => %s)", queue)
    return "SELECT run_id FROM cron_runs WHERE job_name = 'bad'"


def turn_of_tick(db, harm, http):
    return claim_of_tick(db, harm, http, queue="q")


def workflow_of_tick(db, harm, http):
    return claim_of_tick(db, harm, http, "cron_flow(cron_step('a', cron_sql('SELECT 1')))")


def claim_of_follow_up(db, harm, http):
    poison(db, harm, "queue", "action ->> 'command' = 'SELECT 666' AND claim IS NOT NULL")
    db.run("SELECT cron_enqueue('SELECT 1', on_success => cron_sql('SELECT 666'))")
    return "SELECT run_id FROM cron_runs WHERE action ->> 'command' = 'SELECT 666'"


def deadline(db, harm, http):
    poison(db, harm, "run", "key = 'bad' AND status = 'missed'")
    return db.one("""SELECT cron_enqueue('SELECT 1', now() - interval '1 h', 'bad',
                                         starting_deadline => '1 s')""")


def request(db, harm, http):
    poison(db, harm, "queue", "action ->> 'command' = 'SELECT 666'")
    db.run("SELECT cron_enqueue('SELECT 1', now() + interval '1 h', 'bad')")
    return db.one("SELECT cron_enqueue('SELECT 666', now() + interval '1 h', 'bad')")


def waiting_run(db, harm, http):
    """It is written as the run before it ends, which must not suffer."""
    gate = Gate(db)
    db.run("SELECT cron_schedule('bad', '@yearly', %s)", Gate.WAIT)
    first = started(db, db.one("SELECT cron_trigger('bad')")).run_id
    second = db.one("SELECT cron_trigger('bad')")
    served(db)
    poison(db, harm, "queue", f"run_id = {second} AND NOT waiting")
    gate.open()
    assert finished(db, first).status == "succeeded"
    return second


def step(db, harm, http):
    poison(db, harm, "step", "name = 'bad' AND phase = 'Ready'")
    return db.one("SELECT cron_enqueue(cron_workflow(%s))", workflow(
        dag("main", sql("good", "SELECT 1"), sql("bad", "SELECT 2", after="good"))))


def enqueue_in_group(db, *keys, group="g", command="SELECT 1", wait="0"):
    return db.column("SELECT cron_enqueue(%s, now() + %s::interval, key, queue => 'q', "
                     "group_key => %s) FROM unnest(%s::text[]) key",
                     command, wait, group, list(keys))


def due_in_queue(db, harm, http):
    poison(db, harm, "queue", "key = 'bad' AND stage = 2")
    return enqueue_in_group(db, "bad", "next", wait="500 ms")[0]


def arrival(db, harm, http):
    """One arrival stands for both runs, and outlives the first."""
    poison(db, harm, "queue_state", "from_run_id = 1000")
    db.run("SELECT setval('cron_workflow.run_id_seq', 999)")
    return enqueue_in_group(db, "bad", "next")[0]


def turn(db, harm, http):
    """It is among the entries that are read ahead."""
    poison(db, harm, "queue", "key = 'bad' AND claim IS NOT NULL")
    return enqueue_in_group(db, "a", "b", "c", "bad", "d", "e")[3]


def made_way(db, harm, http):
    """Its claim is waiting for the worker when a newcomer sends its group to the back."""
    db.cluster.configure({"cron_workflow.max_sql_workers": 1})
    db.wait_for("SELECT count(*) = 20 FROM effect")
    gate = Gate(db)
    started(db, enqueue_in_group(db, "a", command=Gate.WAIT)[0])
    bad, _ = enqueue_in_group(db, "bad", "b")
    turn_at = db.wait_for("SELECT turn_at::text FROM cron_workflow.queue_state "
                          "WHERE group_key = 'g' AND running = 2")
    poison(db, harm, "queue_state", f"group_key = 'g' AND running = 2 AND turn_at > '{turn_at}'")
    enqueue_in_group(db, "new", group="quiet")
    finished(db, bad)
    gate.open()
    return bad


def sifted(db, harm, http, queue=None):
    """It is to be moved out of the lane of a host that hangs."""
    db.cluster.configure({"cron_workflow.max_http_requests_per_host": 1})
    send = ("SELECT cron_enqueue(cron_http(%s), now() + %s, queue => %s, group_key => %s || n) "
            "FROM generate_series(1, %s) n")
    with HttpServer() as hung:
        hold = hung.hold("/")
        db.run(send, hung.url(), "0", queue, queue, 10)
        hung.wait_for(count=1)
        bad = db.one(send, http.url(), "1 h", queue, queue and "other", 1)
        lane = db.one("SELECT lane FROM cron_workflow.queue WHERE claim > 0 AND lane > 1 LIMIT 1")
        db.run("UPDATE cron_workflow.queue SET lane = %s WHERE run_id = %s", lane, bad)
        poison(db, harm, "queue", f"run_id = {bad} AND lane <> {lane}")
        db.run("SELECT cron_hurry(%s)", bad)
        finished(db, bad)
        hold.set()
        settle(db)
    return bad


def sifted_in_queue(db, harm, http):
    return sifted(db, harm, http, "q")


def alert(db, harm, http):
    poison(db, harm, "queue", "action ->> 'command' = 'SELECT 666'")
    db.run("SELECT cron_schedule('bad', '@manual', 'SELECT 1', alert_after => '1 s', "
           "on_failure => cron_sql('SELECT 666'))")
    return "SELECT run_id FROM cron_runs WHERE job_name = 'bad'"


def failed_run(db, run):
    return finished(db, db.wait_for(run) if isinstance(run, str) else run)


@pytest.mark.parametrize("harm", [RAISE, EXIT], ids=["error", "exit"])
@pytest.mark.parametrize("row", [claim, response, tick, deadline, request, waiting_run, step,
                                 due_in_queue, arrival, turn, made_way, sifted, sifted_in_queue,
                                 alert, first_tick, claim_of_tick, turn_of_tick, workflow_of_tick,
                                 claim_of_follow_up])
def test_only_the_run_of_a_bad_row_fails(db, http, row, harm):
    db.run("CREATE TABLE effect (n int); SELECT cron_set_queue('q')")
    db.run("""SELECT cron_enqueue(format('INSERT INTO effect VALUES (%s)', n),
                                  now() + n * interval '20 ms', 'good ' || n)
              FROM generate_series(1, 20) n""")
    bad = failed_run(db, row(db, harm, http))

    assert (bad.status, bad.error_code) == ("failed", "P0042" if harm == RAISE else "interrupted")
    assert ("poisoned" if harm == RAISE else "scheduler crashed") in bad.error
    db.wait_for("SELECT NOT EXISTS (TABLE cron_workflow.queue)")
    assert db.column("SELECT n FROM effect ORDER BY n") == list(range(1, 21))
    assert db.column("SELECT run_id FROM cron_runs WHERE status <> 'succeeded'") == [bad.run_id]
    assert db.one("SELECT problem FROM cron_status") is None
    assert len(http.received()) == (row is response)


def test_a_job_goes_on_after_a_tick_that_could_not_be_written(db):
    poison(db, RAISE, "queue", "job_name = 'bad' AND run_id < 3")
    job = db.one("SELECT cron_schedule('bad', '1 second', 'SELECT 1', start_at => now())")
    count_runs(db, job, "succeeded", 1)
    assert db.column("SELECT error FROM cron_runs WHERE status = 'failed'") == ["poisoned"]


def test_a_row_that_gets_the_scheduler_killed_crashes_the_server_four_times(cluster, http):
    cluster.expect_crash()
    bad = claim(cluster.create_database("app"), KILL, http)
    wait_for(lambda: f"run {bad} has failed" in cluster.log(), what="the run to be failed")
    db = cluster.connect("app")
    assert finished(db, bad).error_code == "interrupted"
    assert finished(db, bad + 1).status == "succeeded"
    assert cluster.log().count("was terminated by signal 9") == 4


def test_many_bad_rows_restart_the_scheduler_once(db):
    poison(db, RAISE, "queue", "run_id % 2 = 0 AND claim IS NOT NULL")
    db.run("SELECT cron_enqueue('SELECT 1') FROM generate_series(1, 200)")
    db.wait_for("SELECT NOT EXISTS (TABLE cron_workflow.queue)")
    assert db.rows("SELECT run_id % 2, status, count(*) FROM cron_runs GROUP BY 1, 2 ORDER BY 1"
                   ) == [(0, "failed", 100), (1, "succeeded", 100)]
    assert db.cluster.log().count("ERROR:  poisoned") == 1


def test_a_run_that_fails_in_a_pass_sets_off_on_failure(db, http):
    poison(db, RAISE, "queue", "key = 'bad' AND claim IS NOT NULL")
    db.run("""SELECT cron_enqueue('SELECT 1', key => 'bad', on_failure => cron_http(%s)),
                     cron_enqueue('SELECT 2')""", http.url())
    wait_for(http.received)
    assert http.received()[0].json()["error"] == "poisoned"


def test_a_run_whose_on_failure_cannot_be_enqueued_is_recorded_without_it(db):
    poison(db, RAISE, "queue", "failed_run_id IS NOT NULL")
    run = finished(db, db.one("SELECT cron_enqueue('SELECT 1 / 0', on_failure => cron_sql('END'))"))
    assert (run.status, run.error, run.action) == ("failed", "poisoned", None)
    with pytest.raises(Exception, match="action was not recorded"):
        db.run("SELECT cron_retry(%s)", run.run_id)


@pytest.mark.parametrize("harm", [RAISE, EXIT], ids=["error", "exit"])
def test_a_finished_run_that_cannot_be_pruned_is_set_aside_and_the_others_go(db, server, harm):
    poison(db, harm, "pruned_key", "given_key = 'bad'")
    bad, good = db.column("""SELECT cron_enqueue('SELECT 1', idempotency_key => key)
                             FROM unnest('{bad,good}'::text[]) key""")
    assert [finished(db, run).status for run in (bad, good)] == ["succeeded"] * 2
    server.configure({"cron_workflow.history_ttl": "1s"})
    assert f"run {bad}" in db.wait_for("SELECT problem FROM cron_status WHERE problem ~ 'aside'")
    db.wait_for("SELECT array_agg(run_id) = ARRAY[%s::bigint] FROM cron_runs", bad)


def test_a_job_whose_state_cannot_be_written_is_set_aside_until_that_is_mended(db):
    job = db.one("SELECT cron_schedule('bad', '1 second', 'SELECT 1')")
    poison(db, RAISE, "job_state", f"job_id = {job}")
    problem = db.wait_for("SELECT problem FROM cron_status")
    assert f"job {job}" in problem and "poisoned" in problem
    problem = db.as_role("stranger").one("SELECT problem FROM cron_status")
    assert f"job {job}" in problem and "poisoned" not in problem
    assert finished(db, db.one("SELECT cron_enqueue('SELECT 1')")).status == "succeeded"

    db.run("DROP INDEX cron_workflow.poisoned; DELETE FROM cron_workflow.set_aside")
    count_runs(db, job, "succeeded", 1)
    assert db.one("SELECT problem FROM cron_status") is None


def test_a_job_whose_history_cannot_be_pruned_is_set_aside(db):
    job = db.one("SELECT cron_schedule('bad', '@yearly', 'SELECT 1')")
    finished(db, db.one("SELECT cron_trigger('bad')"))
    poison(db, RAISE, "job_state", "prune_from > timestamptz '2000-01-01Z'")
    db.run("SELECT cron_unschedule('bad')")
    assert f"job {job}" in db.wait_for("SELECT problem FROM cron_status")
    assert finished(db, db.one("SELECT cron_enqueue('SELECT 1')")).status == "succeeded"


@pytest.mark.parametrize("kind", ["http", "sql"])
def test_a_run_whose_id_is_in_the_history_is_set_aside_until_it_is_cancelled(db, http, kind):
    action = {"http": {"kind": "http", "url": http.url()},
              "sql": {"kind": "sql", "command": "SELECT 1"}}[kind]
    old = finished(db, db.one("SELECT cron_enqueue('SELECT 1')")).run_id
    with db.transaction():
        db.run("SELECT setval('cron_workflow.run_id_seq', %s, false)", old)
        assert db.one("SELECT cron_enqueue(%s)", action) == old
    problem = db.wait_for("SELECT problem FROM cron_status")
    assert f"run {old}" in problem and "run_pkey" in problem
    assert finished(db, db.one("SELECT cron_enqueue('SELECT 1')")).status == "succeeded"

    assert db.one("SELECT cron_cancel(%s)", old)
    db.wait_for("SELECT problem IS NULL AND pending = 0 FROM cron_status")
    assert len(http.received()) == (kind == "http")
