"""Reading a job's latest runs out of a long history, and out of a short one."""

import random
import statistics
import time
from functools import partial

from support import Cluster, Session

from .lab import Lab, require, started
from .row import Ratio, Row, Sample

LONG = 5_000_000
SHORT = 50_000
RUNS_OF_A_JOB = 1_000  # as many as are kept by default
QUERIES = 300

# The view is newest first, but callers often say so all the same, and get another plan.
LATEST = "SELECT * FROM cron_runs WHERE job_name = %s LIMIT 20"
LATEST_SORTED = "SELECT * FROM cron_runs WHERE job_name = %s ORDER BY run_id DESC LIMIT 20"


def _copy_one_run(db: Session, jobs: int) -> None:
    """Fills the history with copies of its one real run, the jobs taking turns."""
    when = f"model.finished_at - ({jobs * RUNS_OF_A_JOB} - n) * interval '10 ms'"
    varied = {"run_id": "n", "job_id": f"n % {jobs} + 1", "job_name": f"'job ' || n % {jobs} + 1",
              "scheduled_at": when, "started_at": when, "finished_at": when}
    columns = db.dicts("SELECT * FROM cron_workflow.run")[0]
    indexes = db.rows("SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid) "
                      "FROM pg_index WHERE indrelid = 'cron_workflow.run'::regclass "
                      "AND NOT indisprimary")
    with db.transaction():
        db.run("CREATE TEMP TABLE model AS TABLE cron_workflow.run")
        db.run("ANALYZE model")
        db.run("TRUNCATE cron_workflow.run")
        for name, _ in indexes:
            db.run(f"DROP INDEX {name}")
        db.run(f"INSERT INTO cron_workflow.run SELECT {','.join(varied.get(c, c) for c in columns)}"
               f" FROM model, generate_series(1, {jobs * RUNS_OF_A_JOB}) n")
        for _, definition in indexes:
            db.run(definition)


def _fill(runs: int, db: Session) -> None:
    jobs = max(runs // RUNS_OF_A_JOB, 1)
    db.run("SELECT cron_schedule('job ' || n, '1 day', 'INSERT INTO effect VALUES (1)', "
           "start_at => now() + '2 days') FROM generate_series(1, %s) n", jobs)
    db.run("SELECT cron_trigger('job 1')")
    db.wait_for("SELECT last_status = 'succeeded' FROM cron_jobs WHERE name = 'job 1'")
    _copy_one_run(db, jobs)


def _with_long(lab: Lab) -> Cluster:
    return lab.filled(partial(_fill, lab.count(LONG)))


def _with_short(lab: Lab) -> Cluster:
    return lab.filled(partial(_fill, lab.count(SHORT)))


def _milliseconds(lab: Lab, cluster: Cluster, query: str) -> float:
    """The median for jobs picked at random, from a server that has just started."""
    times = []
    with started(cluster) as db:
        jobs = db.one("SELECT count(*) FROM cron_jobs")
        for job in random.Random(1).choices(range(jobs), k=lab.count(QUERIES)):
            start = time.perf_counter()
            found = db.run(query, f"job {job + 1}")
            times.append(1000 * (time.perf_counter() - start))
            newest = jobs * RUNS_OF_A_JOB - -job % jobs
            require([run[0] for run in found] == [newest - n * jobs for n in range(20)],
                    f"these are not the latest runs of job {job + 1}")
    return statistics.median(times)


def measure(lab: Lab) -> Sample:
    return {name + suffix: _milliseconds(lab, lab.shared(server), query)
            for suffix, query in (("", LATEST), (", sorted", LATEST_SORTED))
            for name, server in (("of 5,000,000", _with_long), ("of 50,000", _with_short))}


HISTORY = Row("history", measure, [
    Ratio("A job's latest 20 runs", "ms", "of 5,000,000", "of 50,000", 3, 1, lower_is_better=True),
    Ratio("A job's latest 20 runs, with `ORDER BY`", "ms", "of 5,000,000, sorted",
          "of 50,000, sorted", 3, 1, lower_is_better=True)])
