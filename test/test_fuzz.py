"""Random input to our own parsers gives only results and clean errors.

FUZZ_SEED picks other cases, and FUZZ_SCALE multiplies their number:

    FUZZ_SEED=2 FUZZ_SCALE=20 scripts/test --sanitize test/test_fuzz.py
"""

import copy
import json
import operator
import os
import random
import re

import pytest

from support.workflows import (Declared, call, dag, echo, finish, formula, gate, hooks, loop,
                               resource, source, sql, start, step, task, workflow)

SCALE = int(os.environ.get("FUZZ_SCALE", "1"))
pytestmark = pytest.mark.timeout(180 * SCALE)

ODD_VALUES = [None, True, 0, -1, 2, 1e30, "", "é", "main", "a", "{{", "1s", "echo", [], {}, ["a"],
              [[]], {"name": "a"}, {"template": "leaf"}, {"limit": 1, "expression": "true"},
              "{{loop_iter.item}}", "{{inputs.parameters.y}}", "x" * 300]


@pytest.fixture
def rng():
    return random.Random(int(os.environ.get("FUZZ_SEED", "1")))


def attempt_each(db, statement, cases, refusals=("22023", "54000")):
    """Executes the statement with each case as the jsonb $1. Returns how many were accepted."""
    db.run("""
        CREATE OR REPLACE FUNCTION attempt(statement text, given jsonb) RETURNS text
        LANGUAGE plpgsql AS $$
        BEGIN
            EXECUTE statement USING given;
            RETURN 'accepted';
        EXCEPTION WHEN OTHERS THEN
            RETURN SQLSTATE;
        END $$""")
    outcomes = []
    for first in range(0, len(cases), 200):
        outcomes += db.column("SELECT attempt(%s, c) FROM jsonb_array_elements(%s::jsonb) c",
                              statement, json.dumps(cases[first:first + 200]))
    unclean = {outcome: case for outcome, case in zip(outcomes, cases, strict=True)
               if outcome not in ("accepted", *refusals)}
    assert not unclean, json.dumps(unclean)
    accepted = outcomes.count("accepted")
    assert len(cases) / 50 < accepted < len(cases), "the cases should fall on both sides"
    return accepted


def run_each(db, specs):
    accepted = attempt_each(db, "SELECT cron_enqueue(cron_workflow($1))", specs)
    db.wait_for("SELECT count(*) = %s FROM cron_runs WHERE finished_at IS NOT NULL", accepted,
                timeout=90 * SCALE)
    assert not db.rows("SELECT * FROM cron_steps WHERE error_code ^@ 'XX' OR finished_at IS NULL")
    assert db.one("SELECT count(*) FROM cron_workflow.queue") == 0
    assert not re.findall("scheduler.*(?:ERROR|FATAL).*", db.cluster.log())


def places(node):
    for key in (node if isinstance(node, dict) else range(len(node))):
        yield node, key
        if isinstance(node[key], (dict, list)):
            yield from places(node[key])


def damaged(rng, whole):
    """A copy in which a value or two is replaced, removed, cut short or copied from elsewhere."""
    document = copy.deepcopy(whole)
    for _ in range(rng.randint(1, 2)):
        (node, key), (other, other_key) = rng.choices(list(places(document)), k=2)
        harm = rng.randrange(6)
        if harm == 0:
            del node[key]
        elif harm == 1 and isinstance(node[key], str):
            node[key] = node[key][:rng.randint(0, len(node[key]))]
        elif harm == 2 and isinstance(node, dict) and isinstance(other, dict):
            node[other_key] = copy.deepcopy(other[other_key])
        else:
            node[key] = copy.deepcopy(rng.choice([other[other_key], *rng.choices(ODD_VALUES, k=2)]))
    return document


def test_random_schedules_give_ticks_or_clean_errors(db, rng):
    atoms = [*"*?LW#/-,", "0", "1", "5", "7", "31", "60", "2147483648", "-1", "mon", "DEC", "LW",
             "L-3", "5L", "1#5", "15W", "*/7", "é", "\t", "1.5"]
    words = ["@every", "@daily", "@reboot", "every", "1", "0", "1.5", "9" * 20, "1h30m", "seconds",
             "month", "years", "-", "P1D", "00:00:01", "infinity", "CRON_TZ=Asia/Tokyo", "TZ="]
    zones = ["UTC", "Europe/Berlin", "Pacific/Apia", "Australia/Lord_Howe", "+99", "", None]

    def field():
        return "*" if rng.random() < 0.7 else "".join(rng.choices(atoms, k=rng.randint(1, 3)))

    def schedule():
        if rng.random() < 0.3:
            return " ".join(rng.choices(words, k=rng.randint(1, 3)))
        return " ".join(field() for _ in range(rng.choice([4, 5, 5, 5, 6, 6, 7])))

    attempt_each(db, "SELECT cron_describe($1 ->> 0), "
                     "cron_next($1 ->> 0, '2025-03-30 00:30Z', $1 ->> 1, 3)",
                 [[schedule(), rng.choice(zones)] for _ in range(5000 * SCALE)])


def test_random_expressions_and_placeholders_give_results_or_clean_errors(db, rng):
    pieces = ["{{", "}}", "{", "}", "(", ")", "!", "&&", "||", "==", "!=", "<", ">=", " ", "'", '"',
              "\\", ".", "[", "]", "[0]", "['k']", "1", "-2.5e3", "1e999999", "true", "null", "'é'",
              "tasks.a.phase", "tasks.a.outputs.parameters.x", "inputs.parameters.y", "secrets.A",
              "workflow.runId", "{{workflow.scheduledAt}}", "{{tasks.a.outputs.parameters.x}}",
              "lbrace"]

    def spec():
        text = "".join(rng.choices(pieces, k=rng.randint(1, 6)))
        inputs = {"y": rng.choice(ODD_VALUES[:8]),
                  "z": rng.choice([text, {text: [text]}, formula(text), formula(text)])}
        return workflow(dag("main", echo("a", {"x": {"k": [1]}}), echo("b", inputs, after="a")))

    run_each(db, [spec() for _ in range(1500 * SCALE)])


ORDERS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le,
          ">": operator.gt, ">=": operator.ge}


def random_condition(rng, values, depth, within="||"):
    """Its text, with no more parentheses than it needs, and its truth."""
    form = rng.choice(["!", "&&", "||", "compare"]) if depth else "compare"
    if form == "compare":
        names, sign = rng.choices(rng.choice(["ijk", "stu"]), k=2), rng.choice(list(ORDERS))
        left, right = (rng.choice([json.dumps(values[name]), f"workflow.parameters.{name}",
                                   f"{{{{ workflow.parameters.{name} }}}}"]) for name in names)
        text = rng.choice(["", " ", "\r\n"]).join([left, sign, right])
        truth = ORDERS[sign](*(values[name] for name in names))
    elif form == "!":
        text, truth = random_condition(rng, values, depth - 1, form)
        return f"!{text}", not truth
    else:
        texts, truths = zip(*(random_condition(rng, values, depth - 1, form) for _ in range(2)))
        text, truth = f" {form} ".join(texts), (all if form == "&&" else any)(truths)
    return f"({text})" if within == "!" or (within, form) == ("&&", "||") else text, truth


def test_well_formed_expressions_mean_what_they_do_in_python(db, rng):
    values = {"i": -2, "j": 9.5, "k": 10, "s": "", "t": 'a"\\', "u": "a) || '"}
    for _ in range(SCALE):
        truths = dict(random_condition(rng, values, 4) for _ in range(500))
        inputs = {f"e{i}": formula(text) for i, text in enumerate(truths)}
        got = finish(db, start(db, workflow(task(echo("main", inputs)), arguments=values))).result
        assert {text: got[f"e{i}"] for i, text in enumerate(truths)} == truths


def test_damaged_workflows_give_results_or_clean_errors(db, rng):
    whole = workflow(
        dag("main",
            echo("a", {"y": [1, 2], "fail-count": 1, "outputs": [{"name": "n", "type": "int"}]},
                 retry={"limit": 2, "expression": "code == 2", "delay": "1ms"}),
            call("b", "each", after="a", when="tasks.a.outputs.parameters.n == 0",
                 arguments={"y": source("tasks.a.outputs.parameters.y", default=[])}),
            call("c", "again", after="a b", continueOn={"error": True}, timeout="1m",
                 retry={"limit": 1}, phaseConditions={"error": "true"}),
            gate("d", timeout="1ms", phaseConditions={"succeeded": "code == 4"},
                 hooks=hooks("leaf", "onSuspend", "onExit")),
            outputs={"all": source("tasks.b.outputs.parameters.v")}, entrypoints=["a", "d"]),
        loop("each", "leaf", itemsFrom="inputs.parameters.y", concurrency=1,
             arguments={"v": "#{{loop_iter.item}}"},
             aggregate={"strategy": "list", "parameters": ["v"]}),
        loop("again", "leaf", repeatCondition="loop_iter.index < 1", maxIterations=3),
        task(echo("leaf")), task(gate("waits")), arguments={"p": Declared(value=1, enum=[1, 2])},
        hooks={**hooks("leaf", "onExit"), **hooks("waits", "onStart")})

    assert finish(db, start(db, whole)).result == {"all": ["#1", "#2"]}
    run_each(db.cluster.create_database(),
             [{**damaged(rng, whole), "timeout": "1s"} for _ in range(1200 * SCALE)])


def test_damaged_resources_are_given_back_as_submitted_or_cleanly_refused(db, http, rng):
    spec = workflow(dag(
        "main", sql("a", "SELECT $1::int", "{{workflow.runId}}", timeout="1h30m"),
        step("b", "call", {"routine": "abs", "args": ["{{workflow.runId}}"]}),
        step("c", "http", {"url": http.url("/{{workflow.runId}}"), "method": "PUT", "expect": [200],
                           "headers": {"A": "{{workflow.runId}}"}})))
    whole = resource(spec, timezone="Europe/Berlin", startAt="2090-01-01T00:00:00+01:00",
                     endAt="2099-01-01T00:00:00.5Z", concurrencyPolicy="Forbid", catchUp="Latest",
                     startingDeadlineSeconds=60, suspend=True, failedJobsHistoryLimit=3)
    whole["metadata"] |= {"namespace": "n", "labels": {"a": "b"}}
    db.run("""
        CREATE PROCEDURE round_trip(given jsonb) LANGUAGE plpgsql AS $$
        DECLARE
            job bigint := cron_submit(given);
        BEGIN
            ASSERT jsonb_strip_nulls(cron_get(job) -> 'spec') = jsonb_strip_nulls(given -> 'spec');
            PERFORM cron_update(job, cron_get(job));
            ASSERT cron_submit(given) = job;
            PERFORM cron_unschedule(job);
        END $$""")
    cases = [damaged(rng, whole) for _ in range(600 * SCALE)]
    of_sql = "42601", "42602", "42725", "42883"  # syntax, or a routine that cannot be resolved
    attempt_each(db, "CALL round_trip($1)", cases, ("22023", "54000", *of_sql))

    db.run("SELECT cron_submit(%s)", whole)
    attempt_each(db, "SELECT cron_update('nightly', $1)", cases)
