#!/usr/bin/python3
"""The console's requests at two sizes of database, and under many clients at once."""

import argparse
import statistics
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from support import Cluster, Installation, Session  # noqa: E402
from support.console import PASSWORD, Client, Console, add_users  # noqa: E402

RUNS_PER_JOB = 10
LARGEST_RATIO = 3
CLIENTS = 50
CONNECTIONS = 8

# Each is (what it is for, its path, whether it must stay within LARGEST_RATIO).
REQUESTS = [
    ("overview", "/api/overview", True),
    ("jobs, first page", "/api/jobs", True),
    ("jobs, last page", "/api/jobs?after={late}", True),
    ("runs, first page", "/api/runs", True),
    ("one job", "/api/jobs/{late}", True),
    ("search that finds nothing", "/api/jobs?search=nothing", False),
]

# Running them all would take far longer, so the history is written as the engine would leave it.
HISTORY = """
    INSERT INTO cron_workflow.run (run_id, job_id, job_name, owner, kind, action, attempt, status,
                                   scheduled_at, started_at, finished_at, result)
    SELECT nextval('cron_workflow.run_id_seq'), job_id, name, owner, kind, action, 1, 'succeeded',
           at, at, at + '5 ms', '{"rows": 1}'
    FROM (SELECT *, now() - %s * interval '1 hour' + job_id * interval '1 ms' AS at
          FROM cron_workflow.job ORDER BY job_id) AS jobs"""


def fill(db: Session, jobs: int) -> None:
    """Jobs that will not tick for days. One in a hundred is failing."""
    with db.cluster.connect(db.name, "app", password=PASSWORD) as app:
        app.run("SELECT count(cron_schedule('job-' || n, 10000 + mod(n, 997) || ' minutes', "
                "'SELECT 1 / ' || mod(n, 100))) FROM generate_series(1, %s) n", jobs)
        for hours_ago in range(RUNS_PER_JOB, 0, -1):
            db.run(HISTORY, hours_ago)
        app.run("SELECT cron_trigger(job_id) FROM cron_jobs WHERE command = 'SELECT 1 / 0'")
    db.wait_for("SELECT count(*) = %s FROM cron_failing_jobs", jobs // 100, timeout=120)
    db.run("VACUUM ANALYZE")


def fetch(connection: HTTPConnection, client: Client, path: str) -> int:
    connection.request("GET", path, headers=client.headers)
    response = connection.getresponse()
    response.read()
    return response.status


def milliseconds(client: Client, path: str) -> float:
    with closing(client.connect()) as connection:
        started = time.perf_counter()
        assert fetch(connection, client, path) == 200
        return (time.perf_counter() - started) * 1000


def compare(clients: dict[int, Client], repeats: int) -> bool:
    """The sizes take turns, so that both meet the same noise."""
    print(f"{'median ms':28}" + "".join(f"{jobs:>10,} jobs" for jobs in clients) + f"{'ratio':>8}")
    met = True
    for name, path, bounded in REQUESTS:
        rounds = [[milliseconds(client, path.format(late=jobs - 50))
                   for jobs, client in clients.items()] for _ in range(repeats)]
        small, large = (statistics.median(times[size] for times in rounds) for size in (0, 1))
        within = large / small <= LARGEST_RATIO
        note = "  reads every job" if not bounded else "" if within else "  MISSED"
        print(f"{name:28}{small:15.1f}{large:15.1f}{large / small:8.2f}{note}")
        met &= within or not bounded
    return met


def crowd(db: Session, client: Client, seconds: float) -> bool:
    deadline = time.monotonic() + seconds

    def browse(_: int) -> Counter[int]:
        statuses: Counter[int] = Counter()
        with closing(client.connect()) as connection:
            while time.monotonic() < deadline:
                for path in ("/api/overview", "/api/jobs", "/api/runs"):
                    try:
                        statuses[fetch(connection, client, path)] += 1
                    except (OSError, HTTPException):
                        statuses[0] += 1
                        connection.close()
        return statuses

    most = 0
    with ThreadPoolExecutor(CLIENTS) as pool:
        results = pool.map(browse, range(CLIENTS))
        while time.monotonic() < deadline:
            most = max(most, db.one(
                "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
                "AND application_name = 'cron_console'"))
            time.sleep(0.05)
        statuses = sum(results, Counter[int]())
    errors = statuses.total() - statuses[200]
    print(f"\n{CLIENTS} clients for {seconds:g} s: {statuses.total():,} requests, {errors} errors, "
          f"at most {most} connections of {CONNECTIONS} allowed")
    return errors == 0 and most <= CONNECTIONS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=100_000, help="in the larger database")
    parser.add_argument("--repeats", type=int, default=31)
    arguments = parser.parse_args()
    sizes = arguments.jobs // 100, arguments.jobs

    with Installation.build() as installation, Cluster(installation, {"fsync": "off"}) as cluster:
        small, large = cluster.create_database(), cluster.create_database()
        add_users(small, "app")
        large.run("SELECT cron_grant('app')")
        for db, jobs in zip((small, large), sizes):
            fill(db, jobs)
        print(f"Each job has {RUNS_PER_JOB} runs.\n")
        with Console.of(small) as one, Console.of(large, f"--connections={CONNECTIONS}") as other:
            clients = dict(zip(sizes, (one.client("app"), other.client("app"))))
            met = compare(clients, arguments.repeats)
            met &= crowd(large, other.client("app"), 10)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
