"""What the templates, parameters and expressions of a workflow mean."""

import random

from support import Response
from support.workflows import (Declared, call, dag, echo, finish, formula, gate, hooks, loop,
                               raising, run, source, sql, start, step, task, wait_for_phase,
                               workflow)

FAILS = {"fail-count": 99}
ALL_HOOKS = ("onStart", "onSuccess", "onFailure", "onError", "onCancel", "onExit")


def tasks_of(done):
    return [row for row in done.steps.values() if row.type == "task"]


def outputs_of(db, inputs, **fields):
    done = run(db, task(echo("main", inputs)), **fields)
    assert done.status == "succeeded", done.error
    return done.result


# Parameters, variables and expressions

def test_the_first_source_with_a_value_wins(db):
    def declared(*given):
        fields = {"value": "declared", "valueFrom": {"expression": "'declared from'"},
                  "default": "default"}
        return Declared({key: fields[key] for key in given})

    everything = declared("value", "valueFrom", "default")
    done = run(
        db,
        dag("main", call("it", "t", arguments={
            "a": Declared(value="argument", valueFrom={"expression": "'argument from'"}),
            "b": formula("'argument from'"), "null": formula("null"), "extra": 7})),
        task(echo("t", {"a": everything, "b": everything, "c": everything,
                        "d": declared("valueFrom", "default"), "e": declared("default"),
                        "f": declared(), "null": declared("default")})))
    assert done.steps["main.it"].inputs == {
        "a": "argument", "b": "argument from", "c": "declared", "d": "declared from",
        "e": "default", "f": None, "null": "default", "extra": 7}


def test_a_placeholder_alone_keeps_its_type_and_in_text_is_written_out(db):
    values = {"n": 1.5, "b": False, "o": {"k": [1, {"x y": "z"}]}, "s": "text"}
    p = "workflow.parameters"
    assert outputs_of(db, {
        "alone": [f"{{{{{p}.{name}}}}}" for name in values],
        "text": f"{{{{{p}.n}}}}/{{{{ {p}.b }}}}/{{{{{p}.o.k}}}}/{{{{{p}.s}}}}/{{{{{p}.unset}}}}",
        "reach": [f"{{{{{p}.o.k[1]['x y']}}}}", f"{{{{{p}.o.k.0}}}}", f"{{{{{p}.o.no.no}}}}"],
        "key": {f"{{{{{p}.s}}}}": "{{inputs.parameters.later}}"}, "later": 2,
        "literal": "{{1,2},{3,4}} {a} {{lbrace}}{name}}",
    }, arguments=values) == {
        "alone": list(values.values()), "text": '1.5/false/[1, {"x y": "z"}]/text/null',
        "reach": ["z", 1, None], "key": {"text": 2}, "later": 2,
        "literal": "{{1,2},{3,4}} {a} {{name}}"}


def test_a_workflow_knows_its_run_and_its_time(db):
    done = run(db, task(echo("main", {"run": source("workflow.runId"),
                                      "at": Declared(valueFrom={"path": "workflow.scheduledAt"})})))
    assert done.result["run"] == done.run_id
    assert db.one("SELECT scheduled_at = %s::timestamptz FROM cron_runs", done.result["at"])


def test_inputs_reach_the_tasks_inside_a_dag(db):
    done = run(db, dag("main", echo("a", {"p": "<{{inputs.parameters.p}}>"}),
                       outputs={"got": source("tasks.a.outputs.parameters.p")}),
               arguments={"p": 1})
    assert done.result == {"got": "<1>"}


def test_expressions_have_the_usual_meaning(db):
    truths = {
        "1 == 1.0": True, "1 != 2": True, "2 < 10": True, "'2' < '10'": False, "2 <= 2": True,
        "-1 >= 0": False, "1e2 > 99": True, "'a' == \"a\"": True, "1 == '1'": False,
        "null == null": True, "true || false && false": True, "(true || false) && false": False,
        "!true == false": True, "!(1 > 2)": True, r"'it\'s' == " + '"it\'s"': True,
        "{{workflow.parameters.n}} > 4": True, "{{workflow.parameters.n > 5}}": False,
        "'{{workflow.parameters.n}}' == '5'": True, "workflow.parameters.unset == null": True,
        "workflow.parameters.unset != null && workflow.parameters.unset > 1": False,
        "workflow.parameters.list == workflow.parameters.same-list": True,
        "workflow.parameters.list[1] == 2": True, " || ".join(["false"] * 5000): False}
    got = outputs_of(db, {f"e{i}": formula(text) for i, text in enumerate(truths)},
                     arguments={"n": 5, "list": [1, 2], "same-list": [1, 2.0]})
    assert {text: got[f"e{i}"] for i, text in enumerate(truths)} == truths


def test_a_condition_that_cannot_be_evaluated_fails_its_task(db):
    done = run(db, dag("main", echo("a", {"s": "x"}),
                       echo("b", after="a", when="tasks.a.outputs.parameters.nothing > 0"),
                       echo("c", after="a", when="tasks.a.outputs.parameters.s")))
    assert done.phases == {"main": "Failed", "main.a": "Succeeded", "main.b": "Failed",
                           "main.c": "Failed"}
    assert "tasks.a.outputs.parameters.nothing has no value" in done.steps["main.b"].error
    assert (done.status, done.error_code) == ("failed", "22023")


def test_a_value_outside_the_enum_fails_its_task(db):
    done = run(db, task(echo("main", {"x": source("workflow.runId", enum=[-1])})))
    assert done.status == "failed" and "not in the enum" in done.error


def test_only_declared_outputs_are_kept(db):
    done = run(db, task(echo("main", {"a": 1, "b": {"c": 2}, "d": 3}, outputs={
        "a": Declared(value=0), "b": source("outputs.parameters.b.c"), "e": Declared(default=4),
        "f": Declared()})))
    assert done.result == {"a": 1, "b": 2, "e": 4, "f": None}


def test_values_that_keep_doubling_fail_at_the_limit(db):
    def double(i):
        before = f"{{{{tasks.t{i - 1}.outputs.parameters.x}}}}"
        return echo(f"t{i}", {"x": before * 4}, after=f"t{i - 1}")

    done = run(db, dag("main", echo("t0", {"x": "x" * 50_000}), *map(double, range(1, 30))))
    assert (done.status, done.error_code) == ("failed", "54000")
    assert done.phases["main.t4"] == "Failed" and "main.t5" not in done.phases


# Executors

def test_echo_emits_its_inputs_and_the_listed_outputs(db):
    listed = [{"name": "v", "value": 1}, {"name": "given", "type": "int"}]
    listed += [{"name": t, "type": t} for t in ("string", "int", "bool", "array", "object")]
    assert outputs_of(db, {"given": 2, "suspend": False, "fail-count": 0, "outputs": listed}) == {
        "v": 1, "given": 2, "string": "", "int": 0, "bool": False, "array": [], "object": {}}


def test_sql_and_call_give_the_first_row_and_the_count(db):
    db.run("CREATE FUNCTION twice(n int, OUT twice int) LANGUAGE sql RETURN n * 2")
    db.run("CREATE TABLE t AS SELECT 5 AS n")
    done = run(db, dag(
        "main",
        sql("a", "SELECT g AS n, '{{1,2},{3,4}}'::int[] AS m FROM generate_series($1::int, 9) g",
            7),
        step("b", "call", {"routine": "twice", "args": {"n": "{{tasks.a.outputs.parameters.n}}"}},
             after="a"),
        sql("c", "SELECT 1 WHERE false"), sql("d", "SELECT n AS rows FROM t")))
    assert done.steps["main.a"].outputs == {"n": 7, "m": [[1, 2], [3, 4]], "rows": 3}
    assert done.steps["main.b"].outputs == {"twice": 14, "rows": 1}
    assert done.steps["main.c"].outputs == {"rows": 0}
    assert done.steps["main.d"].outputs == {"rows": 5}


def test_a_first_row_too_large_to_pass_on_fails_and_rolls_back(db):
    db.run("CREATE TABLE t (n int)")
    done = run(db, task(sql("main", "INSERT INTO t VALUES (1) RETURNING repeat('x', 2000000)")))
    assert (done.status, done.error_code) == ("failed", "54000")
    assert db.one("SELECT count(*) FROM t") == 0


def test_http_gives_status_headers_and_body(db, http):
    url = http.route("/a", Response(201, {"id": 5}, {"X-Kind": "new"}))
    done = run(db, task(step("main", "http", {"url": url, "method": "PUT", "body": {"n": 1}})))
    assert (done.result["status"], done.result["body"]) == (201, {"id": 5})
    assert done.result["headers"]["x-kind"] == "new"
    assert [(request.method, request.json()) for request in http.received()] == [("PUT", {"n": 1})]


def test_data_stays_data_through_sql_a_url_and_a_body(db, http):
    texts = ["it's \"quoted\"; DROP TABLE t; --", "{{secrets.TOKEN}}", "{{workflow.runId}}",
             "{{lbrace}}", "a&b=c#d?e/f %41+", "line\r\nbreak", "ünï \\ ©", "../x"]
    db.run("CREATE TABLE t (i int, v text); SELECT cron_set_secret('TOKEN', 'hunter2hunter2')")
    db.run("CREATE TABLE given AS SELECT %s::text[] AS texts", texts)
    v = "{{inputs.parameters.v}}"
    done = run(
        db,
        dag("main", sql("read", "SELECT texts FROM given"), call("each", "each", after="read")),
        loop("each", "both", itemsFrom="tasks.read.outputs.parameters.texts", concurrency=1,
             arguments={"v": "{{loop_iter.item}}"}),
        dag("both", sql("store", "INSERT INTO t VALUES ($1, $2)", "{{loop_iter.index}}", v),
            step("send", "http", {"url": http.url(f"/p/{v}/x?q={v}&k={{{{secrets.TOKEN}}}}"),
                                  "body": {"v": v, "in": f"<{v}>"}})))
    assert done.status == "succeeded", done.error
    assert db.column("SELECT v FROM t ORDER BY i") == texts
    for text, request in zip(texts, http.received(), strict=True):
        assert request.query == {"q": [text], "k": ["hunter2hunter2"]}
        assert request.path.startswith("/p/") and request.path.count("/") == 3
        assert request.json() == {"v": text, "in": f"<{text}>"}
    assert "hunter2" not in str(done.steps)


def test_data_cannot_lead_out_of_the_path_of_a_url(db, http):
    def send(name, path, v):
        url = http.url(path.replace("$", "{{inputs.parameters.v}}"))
        return step(name, "http", {"url": url, "v": v})

    done = run(db, dag("main", send("up", "/a/$/b", ".."), send("last", "/a/$?q", "."),
                       send("joined", "/a/$$/b", "."), send("fine", "/a$/?q=/$", "..")))
    assert [row.name for row in tasks_of(done) if row.phase != "Failed"] == ["fine"]
    assert [request.query for request in http.received()] == [{"q": ["/.."]}]


def test_data_in_a_header_or_a_whole_url_never_names_a_secret(db, http):
    db.run("SELECT cron_set_secret('TOKEN', 'hunter2hunter2')")
    data = "tasks.data.outputs.parameters"
    done = run(db, dag(
        "main",
        sql("data", "SELECT s, '{secrets.TOKEN}}' AS half, $1 || s AS url, E'a\\nb' AS broken, "
            "jsonb_build_object('A', s) AS all FROM concat('{', '{secrets.TOKEN}}') s",
            http.url("/whole?q=")),
        step("a", "http", {"url": http.url("/parts"), "headers": {
            "A": f"{{{{{data}.s}}}}", "B": f"{{{{{{{data}.half}}}}", "C": "{{secrets.TOKEN}}"}},
            after="data"),
        step("b", "http", {"url": f"{{{{{data}.url}}}}", "headers": source(f"{data}.all")},
             after="data"),
        step("c", "http", {"url": http.url("/broken"), "headers": {"A": f"{{{{{data}.broken}}}}"}},
             after="data")))
    [parts], [whole] = http.received("/parts"), http.received("/whole")
    assert [parts.headers[name] for name in "ABC"] == ["{{secrets.TOKEN}}"] * 2 + ["hunter2hunter2"]
    assert (whole.query["q"], whole.headers["A"]) == (["{{secrets.TOKEN}}"], "{{secrets.TOKEN}}")
    assert "line break" in done.steps["main.c"].error and not http.received("/broken")


# Phases and retries

def test_faults_that_may_pass_are_errors_and_the_rest_are_failures(db, http):
    expected = {**dict.fromkeys(["08006", "40001", "53200", "55P03", "57P03", "58030"], "Error"),
                **dict.fromkeys(["22012", "23505", "42P01", "P0001"], "Failed")}
    statuses = {**dict.fromkeys([408, 425, 429, 500, 503], "Error"), 400: "Failed", 404: "Failed"}
    done = run(db, dag(
        "main", *[raising(code, code) for code in expected],
        *[step(f"http_{status}", "http", {"url": http.route(f"/{status}", status)})
          for status in statuses],
        step("network", "http", {"url": http.route("/hangs-up", None)})))
    expected |= {f"http_{status}": phase for status, phase in statuses.items()}
    assert {row.error_code: row.phase for row in tasks_of(done)} == {**expected, "network": "Error"}
    assert (done.status, done.phases["main"]) == ("failed", "Error")


def test_a_task_sees_the_phase_code_and_message_of_its_ancestors(db):
    names = ["ok", "failed", "error", "late", "skipped"]
    done = run(db, dag(
        "main", echo("ok"), raising("failed", "22012"), raising("error", "40001"),
        gate("late", timeout="1ms"), echo("skipped", when="false"),
        echo("between", after=" ".join(names)),
        echo("see", {name: [f"{{{{tasks.{name}.{field}}}}}" for field in ("phase", "code", "msg")]
                     for name in names}, after="between"),
        continueOn={"failed": True, "error": True, "timeout": True}))
    assert done.status == "succeeded"
    assert done.steps["main.see"].outputs == {
        "ok": ["Succeeded", 0, None], "failed": ["Failed", 2, "boom"],
        "error": ["Error", 3, "boom"], "late": ["Timeout", 4, "timed out"],
        "skipped": ["Skipped", None, None]}


def test_the_first_true_phase_condition_wins(db, http):
    done = run(db, dag(
        "main",
        echo("first", {"n": 1}, phaseConditions={"failed": "outputs.parameters.n == 1",
                                                 "error": "true"}),
        echo("none", phaseConditions={"succeeded": "false", "failed": "code != 0"}),
        raising("forgiven", "22012", phaseConditions={"succeeded": "msg == 'boom'"}),
        raising("kept", "22012", phaseConditions={"succeeded": "outputs.parameters.n > 0"}),
        step("gone", "http", {"url": http.route("/gone", 404)},
             phaseConditions={"succeeded": "code == 2 && outputs.parameters.status == 404"})))
    assert {row.name: (row.phase, row.error) for row in tasks_of(done)} == {
        "first": ("Failed", "phaseConditions.failed is true"), "none": ("Succeeded", None),
        "forgiven": ("Succeeded", None), "kept": ("Failed", "boom"), "gone": ("Succeeded", None)}


def test_sql_that_a_phase_condition_fails_is_rolled_back(db):
    db.run("CREATE TABLE t (n int)")
    done = run(db, loop("main", "add", items=[1, 2, 3]), task(sql(
        "add", "INSERT INTO t VALUES ($1) RETURNING n", "{{loop_iter.item}}", retry={"limit": 1},
        phaseConditions={"failed": "outputs.parameters.n == workflow.parameters.bad",
                         "error": "loop_iter.index == 2"})), arguments={"bad": 2})
    assert {row.path: (row.phase, row.attempt) for row in tasks_of(done)} == {
        "main[0]": ("Succeeded", 1), "main[1]": ("Failed", 1), "main[2]": ("Error", 2)}
    assert done.steps["main[1]"].outputs == {"n": 2, "rows": 1}
    assert db.column("SELECT n FROM t") == [1]


def test_errors_and_timeouts_are_retried_unless_an_expression_says_otherwise(db):
    twice = {"limit": 2}
    done = run(db, dag(
        "main", raising("error", "40001", retry=twice), raising("failed", "22012", retry=twice),
        gate("late", timeout="1ms", retry=twice),
        sql("slow", "SELECT pg_sleep(60)", timeout="50ms", retry={"limit": 1}),
        echo("mends", {"fail-count": 2}, retry={"limit": 5, "expression": "phase == 'Failed'"}),
        echo("named", FAILS, retry={**twice, "expression": "tasks.named.phase != 'Succeeded'"}),
        raising("refused", "40001", retry={**twice, "expression": "msg != 'boom'"}),
        echo("fine", retry={**twice, "expression": "true"}),
        call("override", "flaky", retry={"limit": 0}), call("inherit", "flaky")),
        task(raising("flaky", "40001", retry={"limit": 1})))
    assert {row.name: (row.phase, row.attempt) for row in tasks_of(done)} == {
        "error": ("Error", 3), "failed": ("Failed", 1), "late": ("Timeout", 3),
        "slow": ("Timeout", 2), "mends": ("Succeeded", 3), "named": ("Failed", 3),
        "refused": ("Error", 1), "fine": ("Succeeded", 1), "override": ("Error", 1),
        "inherit": ("Error", 2)}
    assert done.steps["main.mends"].error is None


def test_the_retry_delay_doubles_and_the_key_of_a_step_stays(db, http):
    done = run(db, dag(
        "main", step("b", "http", {"url": http.url("/other")}),
        step("a", "http", {"url": http.route("/flaky", 503, 503, 200)},
             retry={"limit": 2, "delay": "150ms"})))
    first, second, third = requests = http.received("/flaky")
    assert done.status == "succeeded"
    assert second.time - first.time >= 0.15 and third.time - second.time >= 0.3
    assert [request.headers["Cron-Attempt"] for request in requests] == ["1", "2", "3"]
    assert len({request.headers["Idempotency-Key"] for request in requests}) == 1
    assert len({request.headers["Idempotency-Key"] for request in http.received()}) == 2


# DAGs

def test_entrypoints_limit_a_dag_to_them_and_their_dependents(db):
    done = run(db, dag("main", echo("a"), echo("b", after="a"), echo("c", after="b x"), echo("x"),
                       echo("y", after="x"), entrypoints=["b"]))
    assert done.phases == dict.fromkeys(["main", "main.b", "main.c"], "Succeeded")


def test_a_dag_or_loop_has_a_timeout_and_its_caller_may_judge_it(db):
    done = run(db, dag("main", call("dag", "slow"), call("loop", "each"),
                       call("forgiven", "slow", phaseConditions={"succeeded": "code == 4"}),
                       call("judged", "quick",
                            phaseConditions={"failed": "outputs.parameters.n == 1"})),
               dag("slow", gate("gate"), timeout="10ms"),
               loop("each", "gate", items=[1], timeout="10ms"), task(gate("gate")),
               dag("quick", echo("a", {"n": 1}),
                   outputs={"n": source("tasks.a.outputs.parameters.n")}))
    assert {row.name: row.phase for row in done.steps.values() if row.parent == "main"} == {
        "dag": "Timeout", "loop": "Timeout", "forgiven": "Succeeded", "judged": "Failed"}


def test_the_error_of_a_run_names_the_step_where_it_began(db):
    done = run(db, dag("main", call("inner", "inner")), dag("inner", raising("bad", "23505")))
    assert (done.status, done.error_code, done.error) == ("failed", "23505", "main.inner.bad: boom")
    assert [(row.name, row.template, row.type) for _, row in sorted(done.steps.items())] == [
        ("main", "main", "dag"), ("inner", "inner", "dag"), ("bad", None, "task")]


BEHAVIOURS = {
    "Succeeded": [echo, lambda name, **fields: sql(name, "SELECT 1", **fields)],
    "Failed": [lambda name, **fields: echo(name, FAILS, **fields)],
    "Error": [lambda name, **fields: raising(name, "40001", **fields)],
    "Timeout": [lambda name, **fields: gate(name, timeout="1ms", **fields)],
}


def random_dag(rng, path, templates):
    """Adds a template, and returns the phases that its steps should end in."""
    def tolerance(chance):
        return {kind: True for kind in ("failed", "error", "timeout") if rng.random() < chance}

    shared, tasks, ancestors = tolerance(0.1), [], {}
    phases, satisfied, faults = {}, set(), set()
    for name in (f"t{i}" for i in range(rng.randint(1, 7))):
        after = [other for other in ancestors if rng.random() < 0.35]
        ancestors[name] = sorted({*after, *(a for other in after for a in ancestors[other])})
        fields = {"after": " ".join(after), "continueOn": tolerance(0.4)}
        wanted = True
        if after and rng.random() < 0.4:
            other, phase = rng.choice(ancestors[name]), rng.choice([*BEHAVIOURS, "Skipped"])
            equal = rng.random() < 0.4
            fields["when"] = f"tasks.{other}.phase {'==' if equal else '!='} '{phase}'"
            wanted = (phases.get(f"{path}.{other}") == phase) == equal

        own = f"{path}.{name}"
        if path.count(".") < 2 and rng.random() < 0.15:
            inside = random_dag(rng, own, templates)
            tasks.append(call(name, own.replace(".", "-"), **fields))
        else:
            inside = {own: rng.choices(list(BEHAVIOURS), [8, 2, 1, 1])[0]}
            tasks.append(rng.choice(BEHAVIOURS[inside[own]])(name, **fields))

        if satisfied.issuperset(after):
            phases |= inside if wanted else {own: "Skipped"}
            if phases[own].lower() in {"succeeded", "skipped", *shared, *fields["continueOn"]}:
                satisfied.add(name)
            else:
                faults.add(phases[own])

    rng.shuffle(tasks)
    templates.insert(0, dag(path.replace(".", "-"), *tasks, continueOn=shared))
    worst = "Error" if faults - {"Failed"} else "Failed" if faults else "Succeeded"
    return {**phases, path: worst}


def test_random_dags_end_as_a_model_says(db):
    started = []
    for seed in range(150):
        templates = []
        expected = random_dag(random.Random(seed), "main", templates)
        started.append((seed, expected, start(db, workflow(*templates))))
    for seed, expected, run_id in started:
        done = finish(db, run_id)
        assert done.phases == expected, f"seed {seed}"
        assert done.status == ("succeeded" if expected["main"] == "Succeeded" else "failed")
        for row in done.steps.values():
            for name in row.dependencies:
                before = done.steps[f"{row.parent}.{name}"]
                assert before.finished_at <= (row.started_at or row.finished_at)
    seen = {phase for _, expected, _ in started for phase in expected.values()}
    assert seen == {*BEHAVIOURS, "Skipped"}


# Loops

def test_a_loop_gathers_the_last_the_first_or_a_list(db):
    def gathered(**fields):
        last_ends_first = "SELECT $1::text AS v, $2::int AS i FROM pg_sleep(0.03 - $2 * 0.01)"
        body = task(sql("body", last_ends_first, "{{iterator.item.v}}", "{{iterator.index}}"))
        fields.setdefault("items", [{"v": "a"}, {"v": "b"}, {"v": "{{workflow.parameters.c}}"}])
        return run(db, loop("main", "body", **fields), body, arguments={"c": "c"}).result

    assert gathered() == {"v": "c", "i": 2, "rows": 1}
    assert gathered(aggregate={"strategy": "first", "parameters": ["v"]}) == {"v": "a"}
    assert gathered(aggregate={"strategy": "list"}) == {"v": list("abc"), "i": [0, 1, 2],
                                                        "rows": [1, 1, 1]}
    assert gathered(aggregate={"strategy": "list"}, outputs={"i": Declared()}) == {"i": [0, 1, 2]}
    assert gathered(maxIterations=2) == {"v": "b", "i": 1, "rows": 1}
    assert gathered(items=[]) == {}
    assert gathered(items=[], aggregate={"strategy": "list", "parameters": ["v"]}) == {"v": []}


def test_a_failed_item_stops_no_other_and_leaves_a_null(db):
    done = run(db, loop("main", "body", items=[0, 1, 2], concurrency=1,
                        aggregate={"strategy": "list"}),
               task(sql("body", "SELECT 2 / $1::int AS q", "{{loop_iter.item}}")))
    assert done.phases == {"main": "Failed", "main[0]": "Failed", "main[1]": "Succeeded",
                           "main[2]": "Succeeded"}
    assert done.result["q"] == [None, 2, 1]


def test_items_from_takes_an_array_or_nothing(db):
    def over(query):
        return run(db, dag("main", sql("list", query), call("each", "each", after="list")),
                   loop("each", "body", itemsFrom="{{tasks.list.outputs.parameters.ids}}"),
                   task(echo("body", {"id": "{{loop_iter.item}}"})))

    assert over("SELECT jsonb_agg(g) AS ids FROM generate_series(5, 7) g").steps[
        "main.each[2]"].outputs == {"id": 7}
    assert over("SELECT jsonb_agg(g) AS ids FROM generate_series(1, 0) g").phases == dict.fromkeys(
        ["main", "main.list", "main.each"], "Succeeded")
    assert "expected an array but found a number" in over("SELECT 5 AS ids").error


def test_nested_loops_each_have_their_own_item(db):
    done = run(db, loop("main", "inner", items=[[1, 2], [3]], aggregate={"strategy": "list"}),
               loop("inner", "body", itemsFrom="loop_iter.item", aggregate={"strategy": "list"}),
               task(echo("body", {"n": "{{loop_iter.item}}"})))
    assert done.result == {"n": [[1, 2], [3]]} and "main[0][1]" in done.steps


def test_concurrency_limits_the_iterations_under_way(db):
    def suspended(run_id):
        return db.column("SELECT path FROM cron_steps WHERE run_id = %s AND phase = 'Suspended' "
                         "ORDER BY path", run_id)

    limited, unlimited = (
        start(db, workflow(loop("main", "gate", items=[0] * 4, concurrency=n), task(gate("gate"))))
        for n in (2, 0))
    wait_for_phase(db, unlimited, "main[3]", "Suspended")
    wait_for_phase(db, limited, "main[1]", "Suspended")
    assert len(suspended(unlimited)) == 4 and suspended(limited) == ["main[0]", "main[1]"]
    db.run("SELECT cron_resume_step(%s, 'main[1]')", limited)
    wait_for_phase(db, limited, "main[2]", "Suspended")
    assert suspended(limited) == ["main[0]", "main[2]"]


def test_a_repeat_loop_runs_first_and_asks_afterwards(db):
    def iterations(condition, body=echo("body", {"n": "{{loop_iter.index}}"})):
        done = run(db, loop("main", "body", repeatCondition=condition, maxIterations=5), task(body))
        return len(done.steps) - 1, done.status

    assert iterations("false") == (1, "succeeded")
    assert iterations("loop_iter.index != 2") == (3, "succeeded")
    assert iterations("outputs.parameters.n < 1") == (2, "succeeded")
    assert iterations("tasks.body.outputs.parameters.n < 3") == (4, "succeeded")
    assert iterations("true") == (5, "succeeded")
    assert iterations("true", echo("body", FAILS)) == (1, "failed")
    assert iterations("outputs.parameters.other < 1") == (1, "failed")


# Hooks

def hooks_run(done, of):
    return {row.name: row.outputs["saw"] for path, row in done.steps.items()
            if row.type == "hook" and path.startswith(f"{of}:")}


def test_hooks_fire_once_on_the_phases_that_they_name(db):
    every = {"hooks": hooks("note", *ALL_HOOKS)}
    done = run(db, dag("main", echo("ok", **every), raising("failed", "22012", **every),
                       raising("error", "40001", retry={"limit": 2}, **every),
                       gate("late", timeout="1ms", **every),
                       echo("skipped", when="false", **every)),
               task(echo("note", {"saw": "{{phase}} {{inputs.parameters.msg}}"}, **every)), **every)

    def fired(saw, *kinds):
        return {"onStart": "Running null", **dict.fromkeys([*kinds, "onExit"], saw)}

    assert hooks_run(done, "main.ok") == fired("Succeeded null", "onSuccess")
    assert hooks_run(done, "main.failed") == fired("Failed boom", "onFailure")
    assert hooks_run(done, "main.error") == fired("Error boom", "onFailure", "onError")
    assert hooks_run(done, "main.late") == fired("Timeout timed out", "onFailure", "onError")
    assert hooks_run(done, "main.skipped") == {}
    assert hooks_run(done, "") == fired(f"Error {done.error}", "onFailure", "onError")


def test_suspension_and_cancellation_have_hooks(db):
    every = hooks("note", "onSuspend", "onResume", "onCancel", "onFailure")
    run_id = start(db, workflow(dag("main", gate("a", hooks=every), gate("b", hooks=every)),
                                task(sql("note", "SELECT $1::text AS saw", "{{phase}}")),
                                hooks=hooks("note", "onCancel", "onExit", "onSuccess")))
    wait_for_phase(db, run_id, "main.b:onSuspend", "Succeeded")
    wait_for_phase(db, run_id, "main.a:onSuspend", "Succeeded")
    db.run("SELECT cron_resume_step(%s, 'main.a')", run_id)
    wait_for_phase(db, run_id, "main.a:onResume", "Succeeded")
    db.run("SELECT cron_cancel(%s)", run_id)
    done = finish(db, run_id)
    assert hooks_run(done, "main.a") == {"onSuspend": "Suspended", "onResume": "Running"}
    assert hooks_run(done, "main.b") == {"onSuspend": "Suspended", "onCancel": "Cancelled"}
    assert hooks_run(done, "") == {"onCancel": "Cancelled", "onExit": "Cancelled"}


def test_a_task_adds_to_the_hooks_of_its_template_or_replaces_them(db):
    own = {"template": "note", "arguments": {"parameters": [
        {"name": "saw", "value": "{{tasks.a.outputs.parameters.n}} {{outputs.parameters.n}}"}]}}
    done = run(db, dag("main", echo("a", {"n": 1}), call("b", "b", "a", hooks={"onExit": own})),
               task(echo("b", {"n": 2}, hooks=hooks("note", "onSuccess", "onExit"))),
               task(echo("note", {"saw": "template"})))
    assert hooks_run(done, "main.b") == {"onSuccess": "template", "onExit": "1 2"}


def test_the_outcome_of_a_hook_changes_nothing_else(db):
    done = run(db, dag("main", echo("a", hooks=hooks("bad", "onStart", "onSuccess")),
                       echo("b", after="a", hooks=hooks("waits", "onExit"))),
               task(raising("bad", "22012")), task(gate("waits")), hooks=hooks("bad", "onExit"))
    assert (done.status, done.error) == ("succeeded", None)
    assert [row.phase for row in done.steps.values() if row.type == "hook"] == ["Failed"] * 4
