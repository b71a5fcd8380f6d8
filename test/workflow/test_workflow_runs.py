"""Workflows under way: stopping them, crashing under them, and their size."""

import random

from support import ROOT, manual
from support.workflows import (call, dag, echo, finish, gate, hooks, loop, raising, run, source,
                               sql, start, step, steps, task, wait_for_phase, workflow)

SLEEPING = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
BUSY_STEPS = 109


def busy(http, **fields):
    """Has a step in each state that one can wait in."""
    http.hold("/held")
    return workflow(
        dag("main", call("work", "work", timeout=fields.pop("inner_timeout", None)),
            echo("never", after="work")),
        dag("work", echo("done"), gate("gate"), call("gates", "gates"),
            sql("sleep", "INSERT INTO t VALUES (1); SELECT pg_sleep(600)"),
            step("send", "http", {"url": http.url("/held")}),
            raising("sql-later", "40001", retry={"limit": 1, "delay": "1h"}),
            echo("echo-later", {"fail-count": 1},
                 retry={"limit": 1, "delay": "1h", "expression": "true"})),
        loop("gates", "gate", items=[0] * 150, concurrency=100), task(gate("gate")), **fields)


def wait_until_busy(db, http, run_id):
    http.wait_for("/held")
    db.wait_for(SLEEPING)
    for path, phase in [("sleep", "Running"), ("send", "Running"), ("gates[99]", "Suspended")]:
        wait_for_phase(db, run_id, f"main.work.{path}", phase)
    db.wait_for("SELECT count(*) = 2 FROM cron_steps WHERE run_id = %s AND phase = 'Ready' "
                "AND attempt = 1 AND error IS NOT NULL", run_id)


def assert_stopped(db, done, **phases):
    expected = {"main.work.done": "Succeeded", "main": phases["main"], "main.work": phases["work"]}
    assert done.phases == {path: expected.get(path, "Cancelled") for path in done.phases}
    assert len(done.phases) == BUSY_STEPS
    assert db.one("SELECT count(*) FROM cron_workflow.queue WHERE run_id = %s", done.run_id) == 0
    assert db.one("SELECT count(*) FROM t") == 0


def test_cancelling_stops_every_step(db, http):
    db.run("CREATE TABLE t (n int)")
    run_id = start(db, busy(http))
    wait_until_busy(db, http, run_id)
    assert db.one("SELECT status FROM cron_runs") == "running"
    assert db.one("SELECT cron_cancel(%s)", run_id)
    done = finish(db, run_id)
    assert (done.status, db.one(SLEEPING)) == ("cancelled", 0)
    assert_stopped(db, done, main="Cancelled", work="Cancelled")


def test_replacing_stops_every_step_before_the_next_run_starts(db, http):
    db.run("CREATE TABLE t (n int)")
    db.run("SELECT cron_schedule('j', '0 0 29 2 *', cron_workflow(%s), concurrency => 'replace')",
           busy(http))
    run_id = db.one("SELECT cron_trigger('j')")
    wait_until_busy(db, http, run_id)
    db.run("SELECT cron_alter('j', schedule => '1 second', action => cron_workflow(%s))",
           workflow(task(echo("main"))))
    done = finish(db, run_id)
    assert_stopped(db, done, main="Cancelled", work="Cancelled")
    next_start = db.wait_for("SELECT min(started_at) FROM cron_runs WHERE run_id > %s", run_id)
    assert done.status == "cancelled"
    assert all(row.finished_at <= next_start for row in done.steps.values())


def test_a_timeout_stops_every_step_under_it(db, http):
    db.run("CREATE TABLE t (n int)")
    # A slow machine may not start every step in time, and is then given longer.
    for timeout in ("2s", "8s", "32s"):
        run_ids = [
            start(db, busy(http, timeout=timeout)), start(db, busy(http, inner_timeout=timeout)),
            db.one("SELECT cron_enqueue(cron_workflow(%s), timeout => %s::interval)",
                   busy(http), timeout)]
        whole, inner, by_job = (finish(db, run_id) for run_id in run_ids)
        if all(len(done.phases) >= BUSY_STEPS for done in (whole, inner, by_job)):
            break
    for done in (whole, by_job):
        assert (done.status, done.error_code) == ("timed_out", "timeout")
        assert_stopped(db, done, main="Timeout", work="Cancelled")
    assert (inner.status, inner.error) == ("failed", "main.work: timed out")
    assert_stopped(db, inner, main="Error", work="Timeout")
    assert db.one(SLEEPING) == 0


def test_a_step_with_attempts_left_that_fails_just_as_it_is_stopped_is_cancelled(db):
    holder, blocker = db.another(), db.another()
    holder.run("SELECT pg_advisory_lock(1)")
    command = "DO $$BEGIN PERFORM pg_advisory_xact_lock(1); RAISE serialization_failure; END$$"
    run_id = start(db, workflow(dag("main", sql("it", command, retry={"limit": 1}))))
    worker = db.wait_for("SELECT min(pid) FROM pg_stat_activity WHERE wait_event = 'advisory'")
    with blocker.transaction():
        blocker.run("LOCK cron_workflow.step")
        db.run("SELECT cron_cancel(%s)", run_id)
        db.wait_for("SELECT count(*) FROM pg_locks WHERE relation = 'cron_workflow.step'::regclass "
                    "AND NOT granted")
        holder.run("SELECT pg_advisory_unlock(1)")
        db.wait_for("SELECT wait_event_type = 'Extension' FROM pg_stat_activity WHERE pid = %s",
                    worker)
    assert finish(db, run_id).phases == {"main": "Cancelled", "main.it": "Cancelled"}


def test_a_workflow_of_one_task_times_out_and_still_runs_its_hooks(db):
    done = run(db, task(sql("main", "SELECT pg_sleep(600)")), task(sql("note", "SELECT 1")),
               timeout="200ms", hooks=hooks("note", "onError", "onCancel"))
    assert (done.status, done.phases) == ("timed_out", {"main": "Timeout", ":onError": "Succeeded"})


def test_a_hook_that_hangs_is_stopped_by_another_cancel(db):
    run_id = start(db, workflow(task(gate("main")), task(sql("hang", "SELECT pg_sleep(600)")),
                                hooks=hooks("hang", "onStart", "onCancel")))
    wait_for_phase(db, run_id, ":onStart", "Running")
    db.run("SELECT cron_cancel(%s)", run_id)
    wait_for_phase(db, run_id, ":onStart", "Cancelled")
    wait_for_phase(db, run_id, ":onCancel", "Running")
    assert db.one("SELECT cron_cancel(%s)", run_id)
    assert set(finish(db, run_id).phases.values()) == {"Cancelled"}


def test_a_failed_run_starts_afresh_if_its_job_asks_for_more_attempts(db):
    db.run("CREATE SEQUENCE s")
    run_id = db.one(
        "SELECT cron_enqueue(cron_workflow(%s), max_attempts => 2, retry_delay => '1 ms')",
        workflow(dag("main", sql("a", "SELECT 1 / (nextval('s') - 1)"), echo("b", after="a"))))
    assert finish(db, run_id).phases == dict.fromkeys(["main", "main.a", "main.b"], "Succeeded")
    assert db.column("SELECT status FROM cron_attempts ORDER BY attempt") == ["failed", "succeeded"]


def test_each_step_takes_effect_once_however_often_the_server_is_killed(cluster):
    rng = random.Random(4)
    db = cluster.create_database()
    db.run("CREATE TABLE effect (name text)")
    db.run("CREATE TABLE allowed AS SELECT 0 AS n")
    db.run("""CREATE FUNCTION pace() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
                  LOOP
                      PERFORM pg_sleep(0.005);
                      EXIT WHEN (SELECT count(*) FROM effect) <= (SELECT n FROM allowed) + 1;
                  END LOOP;
              END $$""")
    add = "INSERT INTO effect VALUES ($1) RETURNING name, pace()"
    run_id = start(db, workflow(
        dag("main", sql("list", "INSERT INTO effect VALUES ('list'); "
                                "SELECT jsonb_agg(g) AS ids FROM generate_series(1, 200) g"),
            call("each", "each", after="list"), sql("last", add, "last", after="each"),
            outputs={"names": source("tasks.each.outputs.parameters.name")}),
        loop("each", "add", itemsFrom="tasks.list.outputs.parameters.ids", concurrency=3,
             aggregate={"strategy": "list", "parameters": ["name"]}),
        task(sql("add", add, "item {{loop_iter.item}}")), task(sql("hook", add, "hook")),
        hooks=hooks("hook", "onSuccess")))

    # The run may go only a little past each point, so that every crash finds it under way.
    for count in [27 * i + rng.randrange(10) for i in range(7)]:
        db.run("UPDATE allowed SET n = %s", count + 12)
        db.wait_for("SELECT count(*) >= %s FROM effect", count)
        assert db.one("SELECT finished_at IS NULL FROM cron_runs")
        victim = db.one("SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")
        if rng.random() < 0.5:
            cluster.kill(victim)
        else:
            cluster.restart("immediate")
        db = cluster.connect(db.name)

    db.run("UPDATE allowed SET n = 1000")
    done = finish(db, run_id)
    items = [f"item {n}" for n in range(1, 201)]
    assert (done.status, done.result) == ("succeeded", {"names": items})
    assert sorted(db.column("SELECT name FROM effect")) == sorted([*items, "list", "last", "hook"])


def test_waiting_steps_hold_no_worker_and_outlast_a_restart(cluster):
    db = cluster.create_database()
    spec = workflow(dag("main", gate("gate"), sql("then", "SELECT 1", after="gate")))
    db.run("SELECT cron_enqueue(cron_workflow(%s)) FROM generate_series(1, 200)", spec)
    later = start(db, workflow(task(raising("main", "40001", retry={"limit": 1, "delay": "1h"}))))
    db.wait_for("SELECT count(*) = 200 FROM cron_steps WHERE phase = 'Suspended'")
    db.wait_for("SELECT error IS NOT NULL FROM cron_steps WHERE run_id = %s", later)
    cluster.restart("immediate")
    db = cluster.connect(db.name)
    finish(db, start(db, workflow(task(echo("main")))))
    assert db.column("SELECT backend_type FROM pg_stat_activity WHERE datname = current_database() "
                     "AND backend_type ^@ 'cron_workflow'") == ["cron_workflow scheduler"]
    db.run("SELECT cron_resume_step(run_id, path) FROM cron_steps WHERE phase = 'Suspended'")
    db.wait_for("SELECT count(*) = 201 FROM cron_runs WHERE status = 'succeeded'")
    assert steps(db, later)["main"].phase == "Ready"


def test_a_suspended_run_goes_on_in_a_restored_copy(db, server):
    run_id = start(db, workflow(
        dag("main", echo("a", {"n": 7}), gate("gate", after="a"),
            sql("b", "SELECT $1::int AS n", "{{tasks.a.outputs.parameters.n}}", after="gate"))))
    wait_for_phase(db, run_id, "main.gate", "Suspended")
    copy = server.create_database(extension=False)
    server.run("pg_dump", "--format=custom", "--file=workflow.dump", db.name)
    server.run("pg_restore", "--exit-on-error", "--dbname", copy.name, "workflow.dump")
    copy.run("SELECT cron_activate()")
    assert copy.one("SELECT cron_resume_step(%s, 'main.gate')", run_id)
    assert finish(copy, run_id).steps["main.b"].outputs["n"] == 7


def test_each_step_runs_with_the_owner_and_rights_of_that_moment(db):
    alice, _ = db.as_role("alice"), db.as_role("bob")
    db.run("SELECT cron_grant('alice'), cron_grant('bob')")
    alice.run("SET search_path = elsewhere, public")
    run_id = start(alice, workflow(dag(
        "main", gate("first"),
        sql("who", "SELECT current_user AS who, current_setting('search_path')", after="first"),
        gate("second", after="who"), sql("late", "SELECT 1", after="second"))))
    for name, change in [("first", "cron_reassign('alice', 'bob')"),
                         ("second", "cron_revoke('bob')")]:
        wait_for_phase(db, run_id, f"main.{name}", "Suspended")
        db.run(f"SELECT {change}")
        db.run("SELECT cron_resume_step(%s, %s)", run_id, f"main.{name}")
    done = finish(db, run_id)
    assert done.steps["main.who"].outputs == {"who": "bob", "current_setting": "elsewhere, public",
                                              "rows": 1}
    assert (done.phases["main.late"], done.error_code) == ("Failed", "42501")


def test_a_run_stops_at_100000_steps_and_lets_others_run_meanwhile(db):
    leaf = task(echo("leaf"))
    with db.transaction():
        big, small = (
            start(db, workflow(loop("main", "leaf", repeatCondition="true", maxIterations=n), leaf))
            for n in (10 ** 9, 500))
    ended = db.wait_for("SELECT finished_at FROM cron_runs WHERE run_id = %s", big, timeout=120)
    assert finish(db, small).steps["main"].finished_at < ended
    assert db.one("SELECT error_code FROM cron_runs WHERE run_id = %s", big) == "54000"
    assert db.one("SELECT count(*) FROM cron_steps WHERE run_id = %s", big) == 100_000


def test_a_runs_own_row_is_not_written_for_each_step(db):
    run_id = start(db, workflow(dag("main", gate("a"), gate("b", after="a"))))
    version = "SELECT xmin::text FROM cron_workflow.step WHERE type = 'run'"
    wait_for_phase(db, run_id, "main.a", "Suspended")
    before = db.one(version)
    db.run("SELECT cron_resume_step(%s, 'main.a', '{\"suspend\": false}')", run_id)
    wait_for_phase(db, run_id, "main.b", "Suspended")
    assert db.one(version) == before


def test_a_child_in_the_step_tree_is_found_by_the_partial_index(db):
    done = run(db, loop("main", "one", items=[0] * 2000), task(echo("one")))
    db.run("ANALYZE cron_workflow.step")
    query = (f"SELECT path FROM cron_step_tree WHERE run_id = {done.run_id} "
             "AND parent_id = 1 AND position = 5")
    assert db.one(query) == "main[5]"
    assert "step_parent_idx" in "".join(db.column(f"EXPLAIN {query}"))


def test_a_loop_with_too_many_items_fails_before_it_starts_any(db):
    done = run(db, dag("main", sql("list", "SELECT array_fill(true, '{100000}') AS ids"),
                       call("each", "each", after="list")),
               loop("each", "leaf", itemsFrom="tasks.list.outputs.parameters.ids"),
               task(echo("leaf")))
    assert (done.error_code, len(done.steps)) == ("54000", 3)
    assert "100000 steps" in done.error


def test_loops_whose_limits_add_up_to_too_much_say_so(db):
    run_id = start(db, workflow(
        loop("main", "again", items=[0] * 10_800),
        loop("again", "leaf", repeatCondition="false", maxIterations=10 ** 6), task(echo("leaf"))))
    assert "maxIterations" in db.wait_for("SELECT error FROM cron_runs WHERE run_id = %s", run_id)


def test_a_task_that_retries_without_end_can_be_cancelled(db):
    run_id = start(db, workflow(task(echo("main", {"fail-count": 10 ** 9},
                                          retry={"limit": 10 ** 9, "expression": "true"}))))
    db.wait_for("SELECT attempt > 100 FROM cron_steps")
    db.run("SELECT cron_cancel(%s)", run_id)
    assert finish(db, run_id).status == "cancelled"


def test_a_value_nested_ever_deeper_fails_only_its_step(db):
    def wrap(i):
        value = f"{{{{tasks.t{i - 1}.outputs.parameters.x}}}}"
        for _ in range(90):
            value = [value]
        return echo(f"t{i}", {"x": value}, after=f"t{i - 1}")

    db.cluster.configure({"max_stack_depth": "200kB"})
    run_id = start(db, workflow(dag("main", echo("t0", {"x": 1}), *map(wrap, range(1, 200)))))
    assert db.wait_for("SELECT error_code FROM cron_runs WHERE run_id = %s", run_id) == "54000"


def test_the_nightly_job_of_the_manual_does_what_the_manual_says(db, http):
    http.route("/invoices", 503, 200)
    for block in manual.blocks(ROOT / "docs/aether.md"):
        if "cron_resume_step" in block.text:
            wait_for_phase(db, 1, "main.approve", "Suspended")
            assert db.one("SELECT count(*) FROM invoice") == 0
        db.run(manual.redirect(block.text, http.origin))

    done = finish(db, 1)
    assert (done.status, done.steps["main.report"].attempt) == ("succeeded", 2)
    assert http.received()[-1].json() == {"amounts": [65000, 70000, 500]}

    db.run("INSERT INTO charge VALUES (1, 100)")
    small = finish(db, db.one("SELECT cron_trigger('invoices')"))
    assert (small.status, small.phases["main.approve"]) == ("succeeded", "Skipped")

    db.run("INSERT INTO charge VALUES (1, 999999)")
    refused = db.one("SELECT cron_trigger('invoices')")
    wait_for_phase(db, refused, "main.approve", "Suspended")
    db.run("SELECT cron_resume_step(%s, 'main.approve', %s)", refused, {"approved": False})
    assert finish(db, refused).status == "failed"
    assert db.one("SELECT count(*) FROM invoice") == 4
