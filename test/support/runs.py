"""Waiting for runs."""

import os
import signal
from contextlib import contextmanager
from typing import Any, Iterator

from .session import Session
from .waiting import TIMEOUT

SCHEDULER = ("FROM pg_stat_activity WHERE backend_type = 'cron_workflow scheduler' "
             "AND datname = current_database()")


def finished(db: Session, run_id: int) -> Any:
    """The run's row of cron_runs, once it has finished."""
    status = db.one("SELECT cron_wait(%s, make_interval(secs => %s))", run_id, TIMEOUT)
    assert status not in ("pending", "running"), f"run {run_id} is still {status}"
    return db.row("SELECT * FROM cron_runs WHERE run_id = %s", run_id)


def started(db: Session, run_id: int) -> Any:
    """The run's row of cron_runs, once it is running."""
    db.wait_for("SELECT status = 'running' FROM cron_runs WHERE run_id = %s", run_id)
    return db.row("SELECT * FROM cron_runs WHERE run_id = %s", run_id)


def count_runs(db: Session, job_id: int, status: str, at_least: int) -> None:
    db.wait_for("SELECT count(*) >= %s FROM cron_runs WHERE job_id = %s AND status = %s",
                at_least, job_id, status)


def served(db: Session) -> None:
    """Wait until the scheduler has carried out all that has been asked of it."""
    db.wait_for("SELECT NOT EXISTS (TABLE cron_workflow.request)")


def settle(db: Session, timeout: float = TIMEOUT) -> None:
    """Wait for that, and until no run is unfinished."""
    db.wait_for("SELECT NOT EXISTS (TABLE cron_workflow.request) "
                "AND NOT EXISTS (TABLE cron_workflow.queue)", timeout=timeout)


@contextmanager
def scheduler_stopped(db: Session) -> Iterator[None]:
    pid = db.one(f"SELECT pid {SCHEDULER}")
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


class Gate:
    """Holds up each run that executes Gate.WAIT, until it is opened."""

    WAIT = "SELECT pg_advisory_xact_lock_shared(1)"

    def __init__(self, db: Session) -> None:
        self._session = db.another()
        self._session.run("SELECT pg_advisory_lock(1)")

    def open(self) -> None:
        self._session.close()
