"""Sleeps, events and approvals, and their races with timeouts and cancels."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from support import raises
from support import workflows as aether
from support.flows import flow, run, start, step
from support.workflows import finish, steps, wait_for_phase

# More than one pass can deal with, even on a quick machine.
MANY = step("list", "'SELECT jsonb_agg(n) AS ns FROM generate_series(1, 10000) n'")


def suspended(db, action, options=""):
    """A run whose one step, main.it, is waiting."""
    run_id = start(db, step("it", action, options))
    wait_for_phase(db, run_id, "main.it", "Suspended")
    return run_id


def another_pass(db, after="0"):
    """Waits until the scheduler has dealt with all that is due by then."""
    assert run(db, step("a", f"cron_sleep('{after}')"),
               step("b", "'SELECT 1'")).status == "succeeded"


def granted(db, name):
    role = db.as_role(name)
    db.run("SELECT cron_grant(%s)", name)
    return role


# Sleeps

def test_a_sleep_lasts_for_its_duration_or_until_its_time(db):
    ways = {"text": "'200 ms'", "interval": "interval '0.2 s'", "seconds": "'{{steps.a.seconds}}'",
            "filled": "'{{steps.a.ms}} ms'", "until": "until => '{{steps.a.soon}}'",
            "time": "until => now() + '200 ms'", "past": "until => '2020-01-01'"}
    done = run(db, step("a", "$$SELECT 0.2 AS seconds, 200 AS ms, now() + '200 ms' AS soon$$"),
               *(step(name, f"cron_sleep({way})", "after => '{a}'") for name, way in ways.items()))
    began = db.one("SELECT scheduled_at FROM cron_runs")
    assert done.status == "succeeded"
    for name in set(ways) - {"past"}:
        assert done.steps[f"main.{name}"].finished_at - began >= timedelta(milliseconds=200)


def test_a_quoted_time_is_read_in_the_callers_zone_and_a_filled_one_needs_its_offset(db):
    db.run("SET timezone = 'Asia/Tokyo'; SET intervalstyle = 'sql_standard'")
    run_id = suspended(db, "cron_sleep(until => '2099-01-02 09:00')")
    assert db.row("SELECT waiting_for, next_attempt_at = '2099-01-02 00:00Z' FROM cron_steps "
                  "WHERE run_id = %s AND name = 'it'", run_id) == ("sleep", True)
    assert db.one("SELECT cron_sleep(interval '1 day 2 h')")["duration"] == "1 day 02:00:00"
    done = run(db, step("a", "$$SELECT '2099-01-02 09:00' AS at$$"),
               step("b", "cron_sleep(until => '{{steps.a.at}}')"))
    assert "offset" in done.error


def test_a_sleep_can_time_out_or_be_cancelled_and_takes_no_answer(db):
    assert run(db,
               step("it", "cron_sleep('1 h')", "timeout => '10 ms'")).phases["main.it"] == "Timeout"
    run_id = suspended(db, "cron_sleep('1 h')")
    assert db.row("SELECT cron_resume_step(%s, 'main.it'), cron_approve(%s, 'main.it')",
                  run_id, run_id) == (False, False)
    db.run("SELECT cron_cancel(%s)", run_id)
    assert finish(db, run_id).status == "cancelled"
    assert db.one("SELECT count(*) FROM cron_workflow.queue") == 0


def test_the_waits_are_executors_of_a_workflow_spec(db):
    db.run("SELECT cron_signal('go', '5')")
    run_id = aether.start(db, aether.workflow(aether.dag(
        "main", aether.step("a", "sleep", {"duration": "10ms"}),
        aether.step("b", "await", {"event": "go"}, after="a"),
        aether.step("c", "approval", {"prompt": "Pay {{tasks.b.outputs.parameters.payload}}?"},
                    after="b"))))
    wait_for_phase(db, run_id, "main.c", "Suspended")
    assert steps(db, run_id)["main.c"].inputs == {"prompt": "Pay 5?"}
    db.run("SELECT cron_approve(%s, 'main.c')", run_id)
    assert finish(db, run_id).status == "succeeded"


# Events

def test_the_first_signal_serves_every_step_that_waits_before_or_after_it(db):
    before = [suspended(db, "cron_await('go')") for _ in range(2)]
    with db.transaction(force_rollback=True):
        assert db.one("SELECT cron_signal('go', '0')")
    assert [db.one("SELECT cron_signal('go', %s)", {"n": n}) for n in (1, 2)] == [True, False]
    after = start(db, step("it", "cron_await('go')"))
    assert [finish(db, run_id).result for run_id in [*before, after]] == [{"payload": {"n": 1}}] * 3
    assert db.rows("SELECT name, owner::text, payload FROM cron_events") == [("go", "postgres",
                                                                              {"n": 1})]


def test_one_signal_wakes_more_steps_than_a_pass_can(db):
    run_id = start(db, MANY, step("each", "cron_await('go')", "for_each => 'steps.list.ns'"))
    db.wait_for("SELECT count(*) = 10000 FROM cron_steps WHERE waiting_for = 'event'")
    db.run("SELECT cron_signal('go', '1'), cron_drop_event('go')")
    assert finish(db, run_id).result == {"items": [{"payload": 1}] * 10000}


def test_a_dropped_event_is_waited_for_again(db):
    db.run("SELECT cron_signal('go')")
    assert [db.one("SELECT cron_drop_event('go')") for _ in range(2)] == [True, False]
    run_id = suspended(db, "cron_await('go')")
    assert db.one("SELECT cron_signal('go')")
    assert finish(db, run_id).result == {"payload": None}


def test_an_event_belongs_to_its_owner(db):
    alice, bob = granted(db, "alice"), granted(db, "bob")
    run_id = suspended(alice, "cron_await('go')")
    assert bob.one("SELECT cron_signal('go', '1')")
    with raises("42501"):
        bob.run("SELECT cron_signal('go', '1', 'alice')")
    with raises("42501", "cron_grant"):
        db.as_role("nobody").run("SELECT cron_signal('go')")
    assert alice.rows("SELECT * FROM cron_events") == []
    assert not alice.one("SELECT cron_drop_event('go')")
    assert db.one("SELECT cron_signal('go', '2', 'alice')")
    assert finish(alice, run_id).result == {"payload": 2}


def test_events_and_the_steps_that_wait_for_them_follow_a_reassignment(db):
    alice, bob = granted(db, "alice"), granted(db, "bob")
    early, late = (suspended(alice, f"cron_await('{name}')") for name in ("early", "late"))
    alice.run("SELECT cron_signal('moved', '1')")
    bob.run("SELECT cron_signal('early', '2')")
    db.run("SELECT cron_reassign('alice', 'bob')")
    assert finish(db, early).result == {"payload": 2}
    bob.run("SELECT cron_signal('late', '3')")
    assert finish(db, late).result == {"payload": 3}
    assert run(bob, step("it", "cron_await('moved')")).result == {"payload": 1}


def test_an_event_is_kept_for_history_ttl_and_a_day_at_least(db):
    db.run("SELECT cron_signal(hours::text) FROM unnest('{23, 25}'::int[]) hours")
    db.run("UPDATE cron_workflow.event SET signalled_at = now() - name::int * interval '1 h'")
    db.cluster.configure({"cron_workflow.history_ttl": "1s"})
    db.wait_for("SELECT array_agg(name) = '{23}' FROM cron_events")


def test_bad_signals_and_answers_are_refused(db):
    for call, sqlstate in [("cron_signal(NULL)", "22023"), ("cron_signal('')", "22023"),
                           ("cron_signal(repeat('x', 256))", "54000"),
                           ("cron_signal('go', to_jsonb(repeat('x', 1100000)))", "54000"),
                           ("cron_approve(1, 'main.a', repeat('x', 17000))", "54000"),
                           ("cron_reject(1, 'main.a')", "42704")]:
        with raises(sqlstate):
            db.run(f"SELECT {call}")


def test_of_two_signals_at_once_the_second_waits_and_learns_that_it_lost(db):
    other = db.another()
    with ThreadPoolExecutor() as pool:
        with db.transaction():
            assert db.one("SELECT cron_signal('go', '1')")
            second = pool.submit(other.one, "SELECT cron_signal('go', '2')")
            db.wait_for("SELECT pg_blocking_pids(%s) <> '{}'", other.info.backend_pid)
        assert second.result() is False


def test_a_signal_counts_when_it_commits(db):
    caller = db.another()
    with caller.transaction():
        caller.run("SELECT cron_signal('go', '1')")
        patient = suspended(db, "cron_await('go')")
        late = run(db, step("it", "cron_await('go')", "timeout => '20 ms'"))
    assert late.phases["main.it"] == "Timeout"
    assert finish(db, patient).result == {"payload": 1}


def test_signals_and_answers_that_commit_while_the_scheduler_is_held_up_beat_the_timeout(db):
    runs = [suspended(db, action, "timeout => '1 s'") for action in ("cron_await('go')",
                                                                     "cron_approval()")]
    with db.transaction():
        db.run("SELECT cron_signal('go'), cron_approve(%s, 'main.it')", runs[1])
        db.run("LOCK cron_workflow.step")
        db.wait_for("SELECT count(*) > 0 FROM pg_locks WHERE NOT granted "
                    "AND relation = 'cron_workflow.step'::regclass")
    assert [finish(db, run_id).status for run_id in runs] == ["succeeded"] * 2


# Approvals

def test_an_approval_tells_who_answered_and_a_rejection_fails_the_step(db):
    alice = granted(db, "alice")
    yes, no = (suspended(alice, "cron_approval('Pay?')") for _ in range(2))
    with raises("42704"):
        granted(db, "bob").run("SELECT cron_approve(%s, 'main.it')", yes)
    assert not alice.one("SELECT cron_resume_step(%s, 'main.it')", yes)
    assert alice.row("SELECT cron_approve(%s, 'main.it', 'fine'), cron_reject(%s, 'main.it')",
                     yes, yes) == (True, False)
    assert db.one("SELECT cron_reject(%s, 'main.it', 'too dear')", no)
    assert finish(db, yes).result == {"by": "alice", "comment": "fine"}
    done = finish(db, no)
    assert (done.error, done.error_code) == ("main.it: rejected by postgres: too dear", "rejected")


def test_an_approval_in_a_loop_shows_its_item(db):
    run_id = start(db, step("list", "$$SELECT '[7]'::jsonb AS ns$$"),
                   step("each", flow(step("ask", "cron_approval('Pay?')")),
                        "for_each => 'steps.list.ns'"))
    wait_for_phase(db, run_id, "main.each[0].ask", "Suspended")
    assert steps(db, run_id)["main.each[0].ask"].inputs == {"prompt": "Pay?", "item": 7}


def test_an_uncommitted_answer_puts_off_the_timeout_of_its_step_and_nothing_else(db):
    kept, lost, cancelled, other = (suspended(db, "cron_approval()",
                                              "timeout => '1500 ms'") for _ in range(4))
    echo = aether.start(db, aether.workflow(aether.task(aether.gate("main", timeout="1500ms"))))
    wait_for_phase(db, echo, "main", "Suspended")
    caller, doubter = db.another(), db.another()
    with caller.transaction(), doubter.transaction(force_rollback=True):
        assert caller.row("SELECT cron_approve(%s, 'main.it'), cron_approve(%s, 'main.it'), "
                          "cron_resume_step(%s, 'main')", kept, cancelled, echo) == (True,) * 3
        assert doubter.one("SELECT cron_approve(%s, 'main.it')", lost)
        another_pass(db, "1600 ms")
        assert finish(db, other).phases["main.it"] == "Timeout"
        db.run("SELECT cron_cancel(%s)", cancelled)
        assert finish(db, cancelled).status == "cancelled"
        assert db.one("SELECT count(*) FROM cron_steps WHERE phase = 'Suspended'") == 3
    assert [finish(db, run_id).status for run_id in (kept, echo)] == ["succeeded"] * 2
    assert finish(db, lost).phases["main.it"] == "Timeout"


def test_a_prepared_answer_outlasts_a_crash_and_the_timeout(make_cluster):
    cluster = make_cluster({"max_prepared_transactions": "1"})
    db = cluster.create_database()
    run_id = suspended(db, "cron_approval()", "timeout => '1 s'")
    db.run(f"BEGIN; SELECT cron_approve({run_id}, 'main.it'); PREPARE TRANSACTION 'answer'")
    cluster.restart("immediate")
    db = db.another()
    another_pass(db, "1 s")
    db.run("COMMIT PREPARED 'answer'")
    assert finish(db, run_id).status == "succeeded"


def test_an_answer_serves_one_attempt(db):
    run_id = aether.start(db, aether.workflow(
        aether.task(aether.gate("main", retry={"limit": 2}, hooks=aether.hooks("hook", "onResume"),
                                phaseConditions={"error": "outputs.parameters.bad == true"})),
        aether.task(aether.echo("hook"))))
    for attempt, payload in enumerate([{"bad": True}, {}], 1):
        db.wait_for("SELECT phase = 'Suspended' AND attempt = %s FROM cron_steps "
                    "WHERE path = 'main'", attempt)
        assert db.one("SELECT cron_resume_step(%s, 'main', %s)", run_id, payload)
    done = finish(db, run_id)
    assert (done.status, done.steps["main"].attempt, len(done.steps)) == ("succeeded", 2, 2)


def test_in_a_race_with_its_timeout_an_answer_counts_exactly_if_it_was_accepted(db):
    def race(seed):
        rng, caller = random.Random(seed), db.another()
        results = []
        for _ in range(8):
            run_id = start(caller, step("it", "cron_approval()", "timeout => '40 ms'"))
            time.sleep(rng.uniform(0.02, 0.07))
            with caller.transaction():
                accepted = caller.one("SELECT cron_approve(%s, 'main.it')", run_id)
                time.sleep(rng.uniform(0, 0.02))
            results.append((accepted, finish(caller, run_id).phases["main.it"]))
        return results

    with ThreadPoolExecutor() as pool:
        results = {result for some in pool.map(race, range(4)) for result in some}
    assert results <= {(True, "Succeeded"), (False, "Timeout")}


def test_a_cancel_beats_a_signal_or_an_answer_that_comes_after_it(db):
    runs = [suspended(db, action) for action in ("cron_await('go')", "cron_approval()")]
    with db.transaction():
        db.run("SELECT cron_cancel(run_id) FROM cron_runs")
        assert db.row("SELECT cron_signal('go'), cron_approve(%s, 'main.it')", runs[1]) == (True,
                                                                                            False)
    assert [finish(db, run_id).phases["main.it"] for run_id in runs] == ["Cancelled"] * 2


def test_a_run_says_what_it_waits_for_and_only_a_sleep_can_be_hurried(db):
    sleep, _, _ = (suspended(db, action) for action in (
        "cron_sleep('1 h')", "cron_await('go')", "cron_approval()"))
    assert db.rows("SELECT waiting_for, cron_hurry(run_id) FROM cron_runs") == [
        ("approval", False), ("event", False), ("sleep", True)]
    assert finish(db, sleep).status == "succeeded"


def passes_that_ended(db, name):
    return db.one("SELECT count(DISTINCT xmin::text) FROM cron_workflow.step "
                  "WHERE name = %s AND type = 'task'", name)


def test_many_sleeps_are_hurried_in_pieces_and_those_that_follow_them_are_not(db):
    run_id = start(db, MANY, step("each", flow(
        step("a", "cron_sleep('1 h')"), step("b", "cron_sleep('1 h')")),
        "for_each => 'steps.list.ns'"))
    asleep = "SELECT count(*) = 10000 FROM cron_workflow.step WHERE wakes_at > now() AND name = %s"
    db.wait_for(asleep, "a")
    assert db.one("SELECT cron_hurry(%s)", run_id)
    db.wait_for(asleep, "b")
    assert passes_that_ended(db, "a") > 1


def test_many_awaits_follow_a_reassignment_in_pieces(db):
    alice, bob = granted(db, "alice"), granted(db, "bob")
    run_id = start(alice, MANY, step("each", "cron_await('go')", "for_each => 'steps.list.ns'"))
    db.wait_for("SELECT count(*) = 10000 FROM cron_steps WHERE waiting_for = 'event'")
    bob.run("SELECT cron_signal('go', '1')")
    db.run("SELECT cron_reassign('alice', 'bob')")
    assert finish(db, run_id).result == {"items": [{"payload": 1}] * 10000}
    assert passes_that_ended(db, "each") > 1


def test_an_answer_that_commits_late_does_not_serve_the_runs_next_attempt(db):
    run_id = start(db, step("it", "cron_approval()"),
                   options="timeout => '1500 ms', max_attempts => 2, retry_delay => '1 ms'")
    wait_for_phase(db, run_id, "main.it", "Suspended")
    caller = db.another()
    with caller.transaction():
        asked_at = steps(db, run_id)["main.it"].started_at
        assert caller.one("SELECT cron_approve(%s, 'main.it')", run_id)
        db.wait_for("SELECT started_at > %s FROM cron_steps WHERE name = 'it'", asked_at)
    assert finish(db, run_id).status == "timed_out"
