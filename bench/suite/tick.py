"""Many jobs on one tick, beside pg_cron.  Both get the same commands, a different one each."""

import time

from support import Session

from .lab import Lab, require
from .queues import UNFINISHED
from .row import Ratio, Row, Sample
from .timing import rate_until_done, require_effects

OUR_JOBS = 30_000
PG_CRON_JOBS = 2_000
COMMAND = "format('INSERT INTO effect VALUES (%%s)', n)"

PG_CRON_SETTINGS = {
    "cron.use_background_workers": "on",
    "cron.max_running_jobs": 32,
    "cron.log_statement": "off",
}
PG_CRON_SET_UP = 3  # seconds


def _get_ready(db: Session, due: float) -> None:
    db.run("VACUUM ANALYZE")
    db.run("CHECKPOINT")
    require(time.time() < due, "the tick came before the jobs were ready")


def pg_cron_rate(lab: Lab) -> float:
    count = lab.count(PG_CRON_JOBS)
    with lab.server("pg_cron", PG_CRON_SETTINGS) as db:
        due = (time.time() + PG_CRON_SET_UP) // 60 * 60 + 60
        db.run(f"SELECT count(cron.schedule(%s, {COMMAND})) FROM generate_series(1, %s) n",
               f"{time.gmtime(due).tm_min} * * * *", count)
        _get_ready(db, due)
        rate = rate_until_done(db, due, count, f"SELECT {count} - count(*) "
                               "FROM cron.job_run_details WHERE status = 'succeeded'")
        require_effects(db, count)
    return rate


def _schedule(db: Session, count: int, due: float) -> None:
    db.run(f"SELECT count(cron_schedule('job ' || n, '1 hour', {COMMAND}, "
           "start_at => to_timestamp(%s))) FROM generate_series(1, %s) n", due, count)


def _seconds_to_schedule(db: Session, count: int) -> float:
    start = time.time()
    with db.transaction(force_rollback=True):
        _schedule(db, count // 10, start + 3600)
    return 10 * (time.time() - start)


def our_rate(lab: Lab) -> float:
    count = lab.count(OUR_JOBS)
    with lab.server("cron_workflow") as db:
        due = 2 * _seconds_to_schedule(db, count) + 3 + time.time()
        _schedule(db, count, due)
        _get_ready(db, due)
        rate = rate_until_done(db, due, count, UNFINISHED.format(added=count))
        require_effects(db, count)
        require(db.one("SELECT min(at) >= to_timestamp(%s) FROM effect", due), "a run was early")
    return rate


def measure(lab: Lab) -> Sample:
    return {"pg_cron": pg_cron_rate(lab), "cron_workflow": our_rate(lab)}


TICK = Row("tick", measure, [
    Ratio("30,000 jobs on one tick (pg_cron gets 2,000)", "runs/s", "cron_workflow", "pg_cron",
          35, 50)], on_the_minute=True)
