#!/usr/bin/python3
"""Whether any process's private memory grows between an early run and the last one.

The load is even throughout, so the same processes serve all of it: one that was replaced would
hide a leak, and fails the benchmark.
"""

import argparse
import re
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from support import Cluster, HttpServer, Installation, Port, Session  # noqa: E402
from support.workflows import dag, echo, raising, sql, workflow  # noqa: E402

BATCH = 2_000

# The HTTP worker's heap is as large as its busiest moment needed.  Every batch fills this many
# places, so that moment comes before the first reading rather than by chance after it.
REQUESTS = 16

# Twice the step by which malloc grows a heap: over 900,000 runs, a third of a byte for each.
ALLOWANCE_KB = 256

OUTCOMES = {("sql", "succeeded", None), ("sql", "failed", "22012"), ("call", "succeeded", None),
            ("http", "succeeded", None), ("http", "failed", "http_500"),
            ("http", "failed", "connect"), ("workflow", "failed", "22012")}

Memory = dict[tuple[str, int], int]


def mix(http: HttpServer, closed: Port) -> list[tuple[int, object]]:
    """Of each 1,000 runs: how many have each action. Commands with {n} are all different."""
    def send(url: str) -> object:
        return {"kind": "http", "url": url, "body": {"text": "x" * 200}}

    def execute(command: str) -> object:
        return {"kind": "sql", "command": command}

    return [(730, execute("INSERT INTO effect VALUES (1) RETURNING *")),
            (50, execute("SET work_mem = '1MB'; SELECT {n}")),
            (50, {"kind": "call", "routine": "abs", "args": [-1]}),
            (100, execute("SELECT 1 / 0")),
            (20, send(http.url())),
            (20, send(http.route("/broken", 500))),
            (20, send(f"http://127.0.0.1:{closed.number}/")),
            (10, {"kind": "workflow", "spec": workflow(dag(
                "main", sql("a", "SELECT 1"), echo("b", after="a"),
                raising("c", "22012", after="b")))})]


def private_memory(db: Session) -> Memory:
    """In kB. Allocated rather than resident, which creeps up as a fixed heap's pages are used."""
    processes = db.rows("SELECT substr(backend_type, 15), pid FROM pg_stat_activity "
                        "WHERE backend_type ^@ 'cron_workflow' "
                        "AND coalesce(datname = current_database(), true)")
    return {(name, pid): int(re.findall(r"VmData:\s+(\d+)",
                                        Path(f"/proc/{pid}/status").read_text())[0])
            for name, pid in processes}


def wait_for_batch(db: Session, run_ids: tuple[int, int]) -> None:
    db.wait_for("SELECT NOT EXISTS (SELECT FROM cron_workflow.queue "
                "WHERE run_id BETWEEN %s AND %s)", *run_ids, timeout=300)


def run_until(db: Session, total: int) -> Memory:
    """Stays a batch ahead of the workers until that many runs are done."""
    previous = 0, 0
    while db.one("SELECT last_value FROM enqueued") < total:
        batch = db.row("""SELECT min(id), max(id) FROM (
            SELECT cron_enqueue(replace(action::text, '{n}', nextval('enqueued')::text)) AS id
            FROM mix, generate_series(1, share * %s / 1000)) runs""", BATCH)
        wait_for_batch(db, previous)
        previous = batch
    wait_for_batch(db, previous)
    return private_memory(db)


def check_outcomes(db: Session) -> None:
    """Of the runs that are still in the history."""
    seen = set(db.rows("SELECT DISTINCT kind, status, error_code FROM cron_runs "
                       "WHERE job_id IS NULL"))
    assert seen == OUTCOMES, f"runs did not end as planned: {seen ^ OUTCOMES}"


def report(totals: list[int], readings: list[Memory]) -> bool:
    """True if nothing grew."""
    print(f"{'private kB after run':22}", *(f"{total:10,}" for total in totals), "  last / first")
    flat = True
    for process in sorted(readings[0].keys() | readings[-1].keys()):
        sizes = [reading.get(process, 0) for reading in readings]
        if all(sizes):
            grew = sizes[-1] > sizes[0] + ALLOWANCE_KB
            verdict = f"{sizes[-1] / sizes[0]:14.2f}{'  GREW' * grew}"
        else:
            grew, verdict = True, "  REPLACED"
        print(f"{process[0]:22}", *(f"{size:10,}" for size in sizes), verdict)
        flat &= not grew
    return flat


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1_000_000,
                        help="the first reading is taken after a tenth of them")
    parser.add_argument("--requests", type=int, default=REQUESTS, help="max_http_requests")
    arguments = parser.parse_args()
    runs = arguments.runs
    settings = {"cron_workflow.history_ttl": "5s", "log_min_messages": "fatal", "fsync": "off",
                "cron_workflow.max_http_requests": arguments.requests}
    closed = Port()

    with (Installation.build() as installation, HttpServer() as http,
          Cluster(installation, settings) as cluster):
        db = cluster.create_database()
        db.run("CREATE TABLE effect (n int); CREATE SEQUENCE enqueued; "
               "CREATE TABLE mix (share int, action jsonb)")
        for share, action in mix(http, closed):
            db.run("INSERT INTO mix VALUES (%s, %s)", share, action)
        for command in ("SELECT 1", "SELECT 1 / 0"):
            db.run("SELECT cron_schedule('20 ms', %s)", command)
        began = time.monotonic()
        totals = [runs // 10 + (runs - runs // 10) * k // 3 for k in range(4)]
        readings = [run_until(db, total) for total in totals]
        check_outcomes(db)
        print(f"{runs:,} runs in {time.monotonic() - began:.0f} s\n")
    return 0 if report(totals, readings) else 1


if __name__ == "__main__":
    sys.exit(main())
