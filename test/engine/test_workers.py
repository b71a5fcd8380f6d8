"""How runs share the workers."""

import pytest

from support import Response, wait_for
from support.runs import Gate, count_runs, finished, settle, started

OUR_PROCESSES = "SELECT backend_type FROM pg_stat_activity WHERE backend_type LIKE 'cron_workflow%'"


def test_more_jobs_than_workers_all_run_oldest_first(db):
    db.cluster.configure({"cron_workflow.max_sql_workers": 1, "cron_workflow.enabled": "off"})
    db.run("SELECT cron_schedule('j' || n, '1 day', 'SELECT 1', "
           "start_at => now() + (n * 7 % 36) * interval '1 ms') FROM generate_series(1, 36) n")
    db.wait_for("SELECT now() > max(start_at) FROM cron_jobs")
    db.cluster.configure({"cron_workflow.enabled": "on"})
    db.wait_for("SELECT count(*) = 36 FROM cron_runs WHERE status = 'succeeded'")
    ticks = db.column("SELECT scheduled_at FROM cron_runs ORDER BY started_at")
    assert ticks == sorted(ticks)


def test_no_more_runs_execute_than_max_sql_workers(db):
    db.cluster.configure({"cron_workflow.max_sql_workers": 2})
    gate = Gate(db)
    db.run("SELECT cron_enqueue(%s) FROM generate_series(1, 20)", Gate.WAIT)
    db.wait_for("SELECT running = 2 FROM cron_status")
    assert db.row("SELECT pending, sql_workers, oldest_due_at < now() FROM cron_status") == (
        18, 2, True)
    db.cluster.configure({"cron_workflow.max_sql_workers": 3})
    db.wait_for("SELECT running = 3 FROM cron_status")
    gate.open()
    settle(db)
    assert db.one("SELECT count(DISTINCT pid) FROM cron_runs") == 3


@pytest.mark.parametrize("slots, workers", [(7, 4), (21, 10)])
def test_by_default_long_runs_get_half_of_the_servers_slots_and_at_least_four(
        make_cluster, slots, workers):
    db = make_cluster({"max_worker_processes": slots,
                       "max_logical_replication_workers": 0}).create_database()
    assert db.one("SHOW cron_workflow.max_sql_workers") == str(workers)
    gate = Gate(db)
    db.run("SELECT cron_enqueue(%s) FROM generate_series(1, 30)", Gate.WAIT)
    db.wait_for("SELECT running = %s FROM cron_status", workers)
    gate.open()
    settle(db)
    assert db.one("SELECT count(DISTINCT pid) FROM cron_runs") == workers


@pytest.mark.parametrize("others", [0, 1])
def test_idle_workers_take_long_runs_even_if_the_scheduler_never_comes_to_rest(
        make_cluster, others):
    # The timer that a lock wait sets would wake a worker too, even once the wait is over.
    db = make_cluster({"max_worker_processes": 24, "deadlock_timeout": "1min",
                       "cron_workflow.share_flushes": "on"}).create_database()
    gate = Gate(db)
    burst = "SELECT cron_enqueue(%s) FROM generate_series(1, 12)"
    db.run(burst, Gate.WAIT)
    db.wait_for("SELECT running = 12 FROM cron_status")
    gate.open()
    settle(db)

    db.run("CREATE ROLE alice LOGIN; SELECT cron_grant('alice')")
    Gate(db)
    locker = db.another()
    with locker.transaction():
        locker.run("LOCK cron_workflow.activity")

        # Too many workflows for one pass.  The last ends at once, and so meets the lock.
        with db.transaction():
            db.run("SELECT cron_enqueue('SELECT 1', owner => 'alice', priority => 'high') "
                   "FROM generate_series(1, %s)", others)
            db.run(burst, Gate.WAIT)
            db.run("SELECT cron_enqueue(cron_flow(cron_step('a', cron_await('never'), "
                   "only_if => (n <= 200)::text))) FROM generate_series(1, 201) n")
        db.wait_for("SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'relation' "
                    "AND backend_type = 'cron_workflow scheduler'")

        # Sooner than they would wake by themselves, to exit.
        db.wait_for("SELECT count(*) = 12 FROM pg_stat_activity WHERE wait_event = 'advisory'",
                    timeout=8)


def test_a_quick_job_keeps_its_schedule_beside_a_hung_one(db):
    Gate(db)
    hung = db.one("SELECT cron_schedule('hung', '20 ms', %s)", Gate.WAIT)
    count_runs(db, hung, "running", 1)
    count_runs(db, db.one("SELECT cron_schedule('quick', '20 ms', 'SELECT 1')"), "succeeded", 20)


def test_runs_claimed_together_are_not_stranded_behind_a_hung_one(db):
    Gate(db)
    db.run("SELECT cron_enqueue(CASE WHEN n %% 300 = 0 THEN %s ELSE 'SELECT 1' END) "
           "FROM generate_series(1, 1000) n", Gate.WAIT)
    db.wait_for("SELECT (pending, running) = (0, 3) FROM cron_status")


def test_an_owner_with_a_backlog_does_not_starve_another(db):
    db.run("SELECT cron_enqueue('SELECT pg_sleep(0.05)') FROM generate_series(1, 5000)")
    db.wait_for("SELECT sql_workers = 4 FROM cron_status")
    alice = db.as_role("alice")
    db.run("SELECT cron_grant('alice')")
    assert finished(alice, alice.one("SELECT cron_enqueue('SELECT 1')")).status == "succeeded"
    assert db.one("SELECT pending > 1000 FROM cron_status")


def test_many_owners_enqueued_at_once_all_get_a_turn(db):
    for n in range(40):
        db.run(f"CREATE ROLE r{n} LOGIN; SELECT cron_grant('r{n}')")
    db.run("SELECT cron_enqueue('SELECT current_user AS who', owner => ('r' || n % 40)::regrole) "
           "FROM generate_series(1, 120) n")
    settle(db)
    assert db.one("SELECT count(*) FROM cron_runs "
                  "WHERE result->'first_row'->>'who' = owner::text") == 120


def test_a_locked_entry_is_skipped_and_run_once_the_locker_rolls_back(db):
    db.cluster.configure({"cron_workflow.enabled": "off"})
    first, second = db.column("SELECT cron_enqueue('SELECT 1') FROM generate_series(1, 2)")
    locker = db.another()
    with locker.transaction(force_rollback=True):
        locker.run("SELECT FROM cron_workflow.queue WHERE run_id = %s FOR UPDATE", first)
        db.cluster.configure({"cron_workflow.enabled": "on"})
        assert finished(db, second).status == "succeeded"
        assert db.one("SELECT cron_wait(%s, '0')", first) == "pending"
    assert finished(db, first).status == "succeeded"


def test_disabling_lets_running_runs_finish_and_starts_no_more(db):
    db.cluster.configure({"cron_workflow.max_sql_workers": 1})
    gate = Gate(db)
    first = started(db, db.one("SELECT cron_enqueue(%s)", Gate.WAIT)).run_id
    second = db.one("SELECT cron_enqueue('SELECT 1')")
    db.cluster.configure({"cron_workflow.enabled": "off"})
    gate.open()
    assert finished(db, first).status == "succeeded"
    assert db.one("SELECT cron_wait(%s, '200 ms')", second) == "pending"
    db.cluster.configure({"cron_workflow.enabled": "on"})
    assert finished(db, second).status == "succeeded"


@pytest.mark.parametrize("kind", ["launcher", "scheduler"])
def test_a_reload_reaches_a_process_that_is_just_starting(cluster, kind):
    title = f"cron_workflow {kind}"
    cluster.configure({"cron_workflow.enabled": "off"})
    db = cluster.create_database()
    db.run("SELECT cron_enqueue('SELECT 1')")
    old = db.wait_for("SELECT max(pid) FROM pg_stat_activity WHERE backend_type = %s "
                      "AND coalesce(datname = current_database(), true)", title)

    # This delay comes before a worker has its signal handlers.
    cluster.configure({"post_auth_delay": 1})
    db.run("SELECT pg_terminate_backend(%s, 5000)", old)
    run = db.one("SELECT cron_enqueue('SELECT 1')")
    wait_for(lambda: set(cluster.titled(title)) - {old})
    db.run("ALTER SYSTEM SET post_auth_delay = 0")
    db.run("ALTER SYSTEM SET cron_workflow.enabled = on")
    db.run("SELECT pg_reload_conf()")
    assert finished(db, run).status == "succeeded"


def test_an_idle_server_keeps_only_the_launcher_and_still_wakes(db):
    db.run("SELECT cron_schedule('j', '1 hour', 'SELECT 1', run_on_create => true)")
    settle(db)
    db.wait_for(f"SELECT array({OUR_PROCESSES}) = '{{cron_workflow launcher}}'")
    run = db.one("SELECT cron_enqueue('SELECT 1', now() + '100 ms')")
    assert finished(db, run).status == "succeeded"


@pytest.mark.parametrize("slots", [1, 3])
def test_too_few_worker_slots_is_named_as_the_problem(make_cluster, slots):
    db = make_cluster({"max_worker_processes": slots}).create_database()
    run = db.one("SELECT cron_enqueue('SELECT 1')")
    assert "max_worker_processes" in db.one("SELECT problem FROM cron_status")
    assert db.one("SELECT cron_wait(%s, '100 ms')", run) == "pending"


def test_sql_and_http_take_turns_at_a_single_worker_slot(make_cluster, http):
    db = make_cluster({"max_worker_processes": 4}).create_database()
    for _ in range(3):
        db.run("SELECT cron_enqueue('SELECT 1'), cron_enqueue(cron_http(%s))", http.url())
        settle(db)
    assert db.column("SELECT status FROM cron_runs") == ["succeeded"] * 6


def test_defaults_meant_for_users_do_not_stop_the_scheduler(server, http):
    db = server.create_database(extension=False)
    db.as_role("app")
    for setting in ("default_transaction_read_only = on", "lock_timeout = 1", "search_path = ''",
                    "default_transaction_isolation = serializable", "exit_on_error = on",
                    "role = app"):
        db.run(f"ALTER DATABASE {db.name} SET {setting}")
    db.run("CREATE EXTENSION cron_workflow")
    count_runs(db, db.one("SELECT cron_schedule('20 ms', 'SELECT 1')"), "succeeded", 3)
    assert finished(db, db.one("SELECT cron_enqueue('SELECT 1/0')")).attempt == 1
    not_json = db.one("SELECT cron_enqueue(cron_http(%s))", http.route("/", Response(200, "{oops")))
    assert finished(db, not_json).status == "succeeded"


def test_requests_to_thousands_of_hung_hosts_do_not_stop_sql(db, http):
    db.cluster.configure({"cron_workflow.http_proxy": http.origin})
    http.hold("/")
    db.run("SELECT cron_enqueue(cron_http(format('http://h%%s.invalid/', n)), timeout => '5 min') "
           "FROM generate_series(1, %s) n", 4000)
    db.wait_for("SELECT count(claim) > 1000 FROM cron_workflow.queue")
    for _ in range(3):
        assert finished(db, db.one("SELECT cron_enqueue('SELECT 1')")).status == "succeeded"


def test_an_interrupted_run_is_not_starved_by_another_owners_backlog(cluster):
    db = cluster.create_database()
    alice = db.as_role("alice")
    db.run("SELECT cron_grant('alice')")
    Gate(db)
    run = started(db, db.one("SELECT cron_enqueue(%s)", Gate.WAIT)).run_id
    cluster.configure({"cron_workflow.enabled": "off"})
    alice.run("SELECT cron_enqueue('SELECT pg_sleep(0.2)') FROM generate_series(1, 5000)")
    cluster.restart("immediate")
    cluster.configure({"cron_workflow.enabled": "on"})
    assert finished(db.another(), run).status == "succeeded"


def test_owners_take_turns_even_if_a_worker_takes_longer_than_a_turn_to_start(db):
    db.cluster.configure({"cron_workflow.max_sql_workers": 1})
    db.run("CREATE ROLE alice SUPERUSER LOGIN; CREATE ROLE bob SUPERUSER LOGIN")
    db.cluster.configure({"post_auth_delay": 1})
    db.run("SELECT cron_enqueue('SELECT 1', owner => owner) "
           "FROM unnest('{alice, bob}'::regrole[]) owner")
    db.wait_for("SELECT count(*) = 2 FROM cron_runs WHERE status = 'succeeded'")
