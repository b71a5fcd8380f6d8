"""What cron_enqueue costs its caller, beside a bare insert."""

from . import pgbench
from .lab import Lab, require
from .row import Ratio, Row, Sample

CLIENTS = 4


def _rate(lab: Lab, run_at: str) -> float:
    statement = ("SELECT cron_enqueue(cron_sql('INSERT INTO effect VALUES ($1)', "
                 f"jsonb_build_array(:client_id::int)), {run_at})")
    with lab.server("cron_workflow") as db:
        rate = pgbench.rate(lab, db, statement, "cron_runs", CLIENTS)
        statuses = set(db.column("SELECT DISTINCT status FROM cron_runs")) - {"pending", "running"}
        require(statuses == ({"succeeded"} if run_at == "now()" else set()), f"runs {statuses}")
    return rate


def measure(lab: Lab) -> Sample:
    return {"for later": _rate(lab, "now() + interval '1 hour'"),
            "for now": _rate(lab, "now()"),
            "bare insert": pgbench.bare_insert_rate(lab, CLIENTS)}


ENQUEUE = Row("enqueue", measure, [
    Ratio("`cron_enqueue` from 4 pgbench clients", "calls/s", "for later", "bare insert", 0.4, 0.6),
    Ratio("`cron_enqueue` while the runs execute", "calls/s", "for now", "bare insert",
          0.4, 0.6)])
