"""Running one SQL action to its end."""

from typing import Any

from psycopg.types.json import Jsonb

from .runs import finished
from .session import Session


def enqueue_sql(db: Session, command: str, params: Any = None, settings: Any = None,
                database: str | None = None, server: str | None = None) -> int:
    """The arguments are those of cron_sql()."""
    as_json = [None if value is None else Jsonb(value) for value in (params, settings)]
    return int(db.one("SELECT cron_enqueue(cron_sql(%s, %s, %s, %s, %s))",
                      command, *as_json, database, server))


def run_sql(db: Session, command: str, params: Any = None, **fields: Any) -> Any:
    """The finished run's row of cron_runs."""
    return finished(db, enqueue_sql(db, command, params, **fields))


def result_of(run: Any) -> Any:
    assert run.status == "succeeded", f"{run.error_code} {run.error}\n{run.error_detail}"
    return run.result


def first_row(db: Session, command: str, params: Any = None, **fields: Any) -> Any:
    return result_of(run_sql(db, command, params, **fields))["first_row"]


def granted(db: Session, role: str, http: bool = False) -> Session:
    """A session of an ordinary role that may schedule, and has a schema of its own."""
    session = db.as_role(role)
    db.run("SELECT cron_grant(%s, %s)", role, http)
    db.run(f"CREATE SCHEMA AUTHORIZATION {role}")
    return session
