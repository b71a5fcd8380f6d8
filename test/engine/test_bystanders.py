"""A role with no special rights cannot stop the engine, and administrators' tools lose nothing."""

import threading
from contextlib import contextmanager, suppress

import psycopg
import pytest

from support import raises, wait_for
from support.runs import Gate, finished, settle, started
from support.sql_runs import enqueue_sql, granted, result_of, run_sql


@contextmanager
def looping(session, *statements):
    """Repeats the statements in the background. An error there fails the test."""
    stop, errors, rounds = threading.Event(), [], []

    def repeat():
        try:
            while not stop.is_set():
                for statement in statements:
                    session.run(statement)
                rounds.append(1)
        except psycopg.Error as error:
            errors.append(error)

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        wait_for(lambda: rounds or errors)
        yield rounds
    finally:
        stop.set()
        thread.join()
    assert errors == []


@pytest.mark.parametrize("mode", ["ACCESS EXCLUSIVE", "SHARE", "SHARE UPDATE EXCLUSIVE"])
def test_no_view_lets_a_role_lock_the_tables(db, mode):
    db.run("CREATE EXTENSION cron_compat")
    stranger = db.as_role("stranger")
    db.run("GRANT ALL ON ALL TABLES IN SCHEMA public TO stranger")
    stranger.run("CREATE TEMP VIEW mine AS TABLE cron_runs; CREATE TEMP TABLE own ()")
    views = db.column("SELECT objid::regclass::text FROM pg_depend, pg_class c WHERE deptype = 'e' "
                      "AND classid = 'pg_class'::regclass AND c.oid = objid AND relkind = 'v'")
    assert {"cron.job", "cron_jobs"} <= set(views)
    for view in [*views, "mine"]:
        with suppress(psycopg.errors.InsufficientPrivilege), stranger.transaction():
            stranger.run(f"LOCK {view} IN {mode} MODE")
            assert db.column("SELECT relname FROM pg_locks, pg_class c WHERE c.oid = relation "
                             "AND relkind = 'r' AND pid = %s", stranger.info.backend_pid) == []
    with stranger.transaction():
        stranger.run(f"LOCK own IN {mode} MODE; LOCK cron_jobs IN ACCESS SHARE MODE")


def test_a_refused_lock_does_not_even_wait(db):
    db.run("CREATE EXTENSION cron_compat")
    with db.transaction():
        db.run("TABLE cron.job")
        with raises("42501", "every role's jobs"):
            db.another().as_role("stranger").run("BEGIN; SET lock_timeout = '5s'; LOCK cron.job")


def test_a_dependency_on_the_extension_stops_nothing(db):
    stranger = db.as_role("stranger")
    with stranger.transaction():
        stranger.run("CREATE FUNCTION pg_temp.f() RETURNS int LANGUAGE sql RETURN 1; "
                     "ALTER FUNCTION pg_temp.f DEPENDS ON EXTENSION cron_workflow")
        result_of(run_sql(db, "SELECT 1"))
        assert db.one("SELECT problem FROM cron_status") is None


def test_changes_to_other_logins_replace_no_worker(db, server):
    server.configure({"cron_workflow.max_sql_workers": 1})
    other = server.create_database()
    stranger = other.as_role("stranger")
    pid = run_sql(db, "SELECT 1").pid
    stranger.run("ALTER ROLE stranger SET work_mem = '5MB'; ALTER ROLE stranger PASSWORD 'x'")
    other.run(f"ALTER DATABASE {other.name} SET work_mem = '6MB'")
    assert run_sql(db, "SELECT 1").pid == pid
    db.run(f"ALTER DATABASE {db.name} SET work_mem = '7MB'")
    assert result_of(run_sql(db, "SHOW work_mem"))["first_row"] == {"work_mem": "7MB"}


def test_other_roles_cannot_have_waiting_requests_claimed_again(db, server, http):
    server.configure({"cron_workflow.max_http_requests": 1})
    stranger, alice = db.as_role("stranger"), granted(db, "alice")
    http.hold("/held")
    started(db, db.one("SELECT cron_enqueue(cron_http(%s))", http.url("/held")))
    run = db.one("SELECT cron_enqueue(cron_http(%s))", http.url())
    claim = "SELECT claim FROM cron_workflow.queue WHERE run_id = %s"
    token = db.wait_for(claim, run)
    stranger.run("CREATE FUNCTION pg_temp.f() RETURNS int LANGUAGE sql RETURN 1; "
                 "REVOKE ALL ON FUNCTION pg_temp.f FROM PUBLIC; ALTER ROLE stranger PASSWORD 'x'; "
                 "DROP OWNED BY stranger")
    alice.run("SELECT cron_set_secret('mine', 'x')")
    result_of(run_sql(db, "SELECT 1"))
    assert db.one(claim, run) == token


@pytest.mark.parametrize("how", ["prepared", "no inheritance"])
def test_a_waiting_request_is_not_sent_once_the_right_is_gone(make_cluster, http, how):
    db = make_cluster({"max_prepared_transactions": 1,
                       "cron_workflow.max_http_requests": 1}).create_database()
    alice = db.as_role("alice")
    db.run("CREATE ROLE senders ROLE alice; SELECT cron_grant('senders', true)")
    held = http.hold("/held")
    started(db, db.one("SELECT cron_enqueue(cron_http(%s))", http.url("/held")))
    if how == "prepared":
        db.run("BEGIN; SELECT cron_revoke('senders'); PREPARE TRANSACTION 'p'")
    run = alice.one("SELECT cron_enqueue(cron_http(%s))", http.url("/alice"))
    db.wait_for("SELECT claim FROM cron_workflow.queue WHERE run_id = %s", run)
    db.another().run("COMMIT PREPARED 'p'" if how == "prepared" else
                     "GRANT senders TO alice WITH INHERIT FALSE"
                     if db.info.server_version >= 160000 else "ALTER ROLE alice NOINHERIT")
    held.set()
    assert (finished(db, run).error_code, http.received("/alice")) == ("42501", [])


def test_a_request_is_not_sent_if_revoked_while_its_claim_waits_for_a_standby(cluster, http):
    db = cluster.create_database()
    alice = granted(db, "alice", http=True)
    result_of(run_sql(db, "SELECT 1"))
    for session in db, alice:
        session.run("SET synchronous_commit = local")
    cluster.configure({"synchronous_standby_names": "absent"})
    wait_for(lambda: "synchronous_standby_names" in cluster.log())
    scheduler = ("SELECT FROM pg_stat_activity WHERE backend_type = 'cron_workflow scheduler' "
                 "AND wait_event = 'SyncRep'")
    run = alice.one("SELECT cron_enqueue(cron_http(%s))", http.url("/alice"))
    db.wait_for(f"SELECT EXISTS ({scheduler})")
    db.run("SELECT cron_revoke('alice')")
    cluster.configure({"synchronous_standby_names": None})
    assert (finished(db, run).error_code, http.received("/alice")) == ("42501", [])


def test_the_tables_refuse_the_triggers_that_pg_repack_would_trust(db):
    for table in db.column("SELECT tablename FROM pg_tables WHERE schemaname = 'cron_workflow'"):
        with raises("0A000", "VACUUM FULL"):
            db.run(f"CREATE TRIGGER t AFTER INSERT OR UPDATE OR DELETE ON cron_workflow.{table} "
                   "FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()")


@pytest.mark.parametrize("command", [
    "REINDEX TABLE cron_workflow.queue", "REINDEX SCHEMA cron_workflow",
    "REINDEX TABLE CONCURRENTLY cron_workflow.queue", "VACUUM FULL cron_workflow.queue"])
def test_maintenance_under_load_deadlocks_nothing_and_loses_nothing(db, server, command):
    db.run("CREATE TABLE done (key int)")
    with looping(db.another(), command, "SELECT pg_sleep(0.01)"):
        for key in range(150):
            db.run("SELECT cron_enqueue(cron_sql('INSERT INTO done VALUES ($1)', %s), key => %s)",
                   f"[{key}]", str(key))
    settle(db)
    assert db.column("SELECT key FROM done ORDER BY key") == list(range(150))
    assert "deadlock" not in server.log()


def test_rows_that_vacuum_full_has_moved_are_not_taken_for_one_another(cluster):
    db = cluster.create_database()
    db.run("CREATE TABLE done (job int, input int)")
    db.run("""SELECT cron_schedule('j' || n, '@manual', cron_flow(
                  cron_step('wait', cron_await('go')),
                  cron_step('insert', cron_sql(format('INSERT INTO done VALUES (%s, $1)', n),
                                               '["{{input}}"]'))))
              FROM generate_series(1, 20) n""")
    runs = db.column("SELECT cron_trigger('j' || n, input => to_jsonb(n)) "
                     "FROM generate_series(1, 20) n")
    db.wait_for("SELECT count(*) = 20 FROM cron_steps WHERE waiting_for = 'event'")
    for n, run in enumerate(runs[:5], 1):
        db.run("SELECT cron_cancel(%s)", run)
        finished(db, run)
        db.run("SELECT cron_delete_run(%s), cron_unschedule(%s)", run, f"j{n}")
    db.run("VACUUM FULL cron_workflow.job, cron_workflow.job_state, cron_workflow.queue, "
           "cron_workflow.step")
    db.run("SELECT cron_signal('go')")
    settle(db)
    assert db.rows("TABLE done ORDER BY 1") == [(n, n) for n in range(6, 21)]
    assert db.column("SELECT succeeded FROM cron_job_stats") == [1] * 15
    assert "ERROR" not in db.cluster.log()


@pytest.mark.parametrize("target", ["TABLE cron_workflow.queue", "INDEX cron_workflow.queue_pkey"])
def test_a_transaction_that_reads_runs_and_then_adds_one_survives_a_reindex(db, target):
    admin = db.another()
    reindex = threading.Thread(target=admin.run, args=[f"REINDEX {target}"])
    with db.transaction():
        db.run("TABLE cron_runs")
        reindex.start()
        db.wait_for("SELECT pg_blocking_pids(%s) <> '{}'", admin.info.backend_pid)
        run = enqueue_sql(db, "SELECT 1")
    reindex.join()
    result_of(finished(db, run))
    assert "deadlock" not in db.cluster.log()


def test_cron_wait_says_at_once_that_it_blocks_a_concurrent_index_build(db):
    db.run("CREATE TABLE t (n int); CREATE INDEX i ON t (n)")
    run = db.one("SELECT cron_enqueue('REINDEX INDEX CONCURRENTLY i', now() + '0.2 s')")
    with raises("55000", "timeout of one second"):
        db.run("SELECT cron_wait(%s, '1 min')", run)
    run = db.one("SELECT cron_enqueue('REINDEX INDEX CONCURRENTLY i', now() + '0.2 s')")
    db.wait_for("SELECT cron_wait(%s, '1 s') = 'succeeded'", run)


def test_cron_wait_says_that_the_run_needs_a_lock_of_its_own_session(db):
    db.run("SELECT pg_advisory_lock(1)")
    limited = db.one("SELECT cron_enqueue(%s::text, timeout => '0.5 s')", Gate.WAIT)
    assert db.one("SELECT cron_wait(%s)", limited) == "timed_out"
    with raises("55000", "waiting for this session"):
        db.run("SELECT cron_wait(%s)", enqueue_sql(db, Gate.WAIT))
