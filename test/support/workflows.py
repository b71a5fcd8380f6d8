"""Short ways to write workflows, to run them and to read their steps."""

from dataclasses import dataclass
from typing import Any

from .session import Session

Json = dict[str, Any]


class Declared(dict[str, Any]):
    """The fields of a parameter, where anything else would be taken for its value."""


def source(variable: str, **fields: Any) -> Declared:
    return Declared(valueFrom={"parameter": variable}, **fields)


def formula(expression: str) -> Declared:
    return Declared(valueFrom={"expression": expression})


def parameters(values: Json) -> Json:
    return {"parameters": [
        {"name": name, **(value if isinstance(value, Declared) else {"value": value})}
        for name, value in values.items()]}


def _fields(name: str, fields: Json) -> Json:
    lists = ("inputs", "outputs", "arguments")
    return {"name": name, **{key: parameters(value) if key in lists else value
                             for key, value in fields.items()}}


def step(name: str, executor: str, inputs: Json = {}, after: str = "", **fields: Any) -> Json:
    """A task written inside a DAG. `after` names its dependencies."""
    if after:
        fields["dependencies"] = after.split()
    return _fields(name, {"executor": {"type": executor}, "inputs": inputs, **fields})


def echo(name: str, inputs: Json = {}, **fields: Any) -> Json:
    return step(name, "echo", inputs, **fields)


def sql(name: str, command: str, *params: Any, **fields: Any) -> Json:
    return step(name, "sql", {"command": command, "params": list(params)}, **fields)


def raising(name: str, sqlstate: str, **fields: Any) -> Json:
    return sql(name, f"DO $$ BEGIN RAISE 'boom' USING errcode = '{sqlstate}'; END $$", **fields)


def gate(name: str, **fields: Any) -> Json:
    return echo(name, {"suspend": True}, **fields)


def call(name: str, template: str, after: str = "", **fields: Any) -> Json:
    return _fields(name, {"template": template, "dependencies": after.split(), **fields})


def task(fields: Json) -> Json:
    """Makes a template of what step() gives."""
    return {"task": fields}


def dag(name: str, *tasks: Json, **fields: Any) -> Json:
    return {"dag": _fields(name, {"tasks": list(tasks), **fields})}


def loop(name: str, body: str, **fields: Any) -> Json:
    return {"loop": _fields(name, {"body": body, **fields})}


def hooks(template: str, *kinds: str) -> Json:
    return {kind: {"template": template} for kind in kinds}


def workflow(*templates: Json, **fields: Any) -> Json:
    """The first template is the entrypoint."""
    spec = _fields("", {"templates": list(templates), **fields})
    del spec["name"]
    return {"entrypoint": next(iter(templates[0].values()))["name"], **spec}


def resource(spec: Json, name: str = "nightly", **fields: Any) -> Json:
    return {"apiVersion": "aether/v1", "kind": "CronWorkflow", "metadata": {"name": name},
            "spec": {"schedule": "0 0 29 2 *", "workflowSpec": spec, **fields}}


@dataclass
class Finished:
    run_id: int
    status: str
    result: Any
    error: str | None
    error_code: str | None
    steps: dict[str, Any]

    @property
    def phases(self) -> dict[str, str]:
        return {path: row.phase for path, row in self.steps.items()}

    @property
    def tasks(self) -> list[Any]:
        return [row for row in self.steps.values() if row.type == "task"]


def start(db: Session, spec: Json) -> int:
    return int(db.one("SELECT cron_enqueue(cron_workflow(%s))", spec))


def steps(db: Session, run_id: int) -> dict[str, Any]:
    rows = db.rows("SELECT * FROM cron_steps WHERE run_id = %s", run_id)
    assert len({row.path for row in rows}) == len(rows), "two steps have one path"
    return {row.path: row for row in rows}


def wait_for_phase(db: Session, run_id: int, path: str, phase: str) -> None:
    db.wait_for("SELECT phase = %s FROM cron_steps WHERE run_id = %s AND path = %s",
                phase, run_id, path)


def finish(db: Session, run_id: int, timeout: float = 60) -> Finished:
    """Waits for the run, and checks that it has left nothing unfinished."""
    db.wait_for("SELECT finished_at IS NOT NULL FROM cron_runs WHERE run_id = %s", run_id,
                timeout=timeout)
    status, result, error, error_code = db.row(
        "SELECT status, result, error, error_code FROM cron_runs WHERE run_id = %s", run_id)
    done = Finished(run_id, status, result, error, error_code, steps(db, run_id))
    assert not {"Created", "Ready", "Running", "Suspended"} & set(done.phases.values()), done.phases
    assert all(row.finished_at for row in done.steps.values())
    return done


def run(db: Session, *templates: Json, **fields: Any) -> Finished:
    return finish(db, start(db, workflow(*templates, **fields)))
