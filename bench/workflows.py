#!/usr/bin/python3
"""What a workflow's step costs: against the size of its loop, and against a plain run.

Each step, and each plain run, inserts one row. A loop that runs one item at a time waits for a
commit between items, so its peer is a job whose runs queue behind each other. Every measure is
taken in a new database whose workers have started. Ratios are taken within a round, and the
median round is shown. Exits with 1 if a target is missed.
"""

import argparse
import statistics
import sys
from functools import partial
from pathlib import Path
from typing import Callable, NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from support import Cluster, Installation, Session  # noqa: E402
from support.workflows import (call, dag, gate, loop, sql, start, task,  # noqa: E402
                               workflow)

SMALL, LARGE = 1_000, 10_000
MOST_GROWTH, LEAST_RATE = 1.5, 1 / 3

INSERT = "INSERT INTO effect VALUES ($1)"
OUR_PROCESSES = ("SELECT pid FROM pg_stat_activity WHERE datname = current_database() "
                 "AND backend_type ^@ 'cron_workflow'")

# Does the work so many times, and returns the seconds that it took by the server's own record.
Work = Callable[[Session, int], float]


class Cost(NamedTuple):
    """Microseconds for each step or run."""
    elapsed: float
    cpu: float


def wait(db: Session, run_id: int) -> None:
    db.run("SELECT cron_wait(%s, '10 min')", run_id)
    db.wait_for("SELECT pending + running = 0 FROM cron_status")


def time_runs(db: Session, enqueue: str, count: int) -> float:
    """Leaves out enqueuing, which a loop's time includes."""
    first, last = db.row(f"SELECT min(id), max(id) FROM (SELECT {enqueue} AS id "
                         "FROM generate_series(1, %s) n) runs", count)
    wait(db, last)
    return float(db.one("SELECT extract(epoch FROM max(finished_at) - min(started_at)) "
                        "FROM cron_runs WHERE run_id >= %s", first))


def plain_runs(db: Session, count: int) -> float:
    return time_runs(db, f"cron_enqueue(cron_sql('{INSERT}', jsonb_build_array(n)))", count)


def queued_runs(db: Session, count: int) -> float:
    db.run("SELECT cron_schedule(%s, '0 0 29 2 *', cron_sql(%s, '[1]'), concurrency => 'queue', "
           "keep_successful => 100000)", "queued", INSERT)
    return time_runs(db, "cron_trigger('queued')", count)


def loop_steps(concurrency: int, db: Session, count: int) -> float:
    run_id = start(db, workflow(
        dag("main", sql("list", "SELECT jsonb_agg(n) AS items FROM generate_series(1, $1::int) n",
                        count), call("each", "each", after="list")),
        loop("each", "body", itemsFrom="tasks.list.outputs.parameters.items",
             concurrency=concurrency, aggregate={"strategy": "list"}),
        task(sql("body", INSERT, "{{loop_iter.item}}"))))
    wait(db, run_id)
    return float(db.one("SELECT extract(epoch FROM finished_at - started_at) FROM cron_steps "
                        "WHERE run_id = %s AND path = 'main.each'", run_id))


def cpu_nanoseconds(db: Session) -> dict[int, int]:
    return {pid: int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])
            for pid in db.column(OUR_PROCESSES)}


def measure(cluster: Cluster, work: Work, count: int) -> Cost:
    with cluster.create_database() as db:
        db.run("CREATE TABLE effect (n int)")
        wait(db, db.one("SELECT max(cron_enqueue('SELECT pg_sleep(0.01)')) "
                        "FROM generate_series(1, 50)"))
        work(db, 200)
        before = cpu_nanoseconds(db)
        elapsed = work(db, count)
        cpu = sum(used - before.get(pid, 0) for pid, used in cpu_nanoseconds(db).items())
        assert db.one("SELECT count(*) FROM effect") == 200 + count
    with cluster.connect() as admin:
        admin.run(f"DROP DATABASE {db.name} WITH (FORCE)")
    return Cost(elapsed * 1e6 / count, cpu / 1e3 / count)


def compare(cluster: Cluster, name: str, concurrency: int, repeats: int) -> bool:
    steps = partial(loop_steps, concurrency)
    # A long line of waiting runs slows each of them, which would flatter the loop.
    peer, runs = (queued_runs, SMALL) if concurrency == 1 else (plain_runs, LARGE)
    rounds = []
    for _ in range(repeats):
        plain = measure(cluster, peer, runs)
        small, large = (measure(cluster, steps, count) for count in (SMALL, LARGE))
        rounds.append((*plain, *large, large.elapsed / small.elapsed,
                       plain.elapsed / large.elapsed))
    *costs, growth, rate = (float(statistics.median(column)) for column in zip(*rounds))
    met = growth <= MOST_GROWTH and rate >= LEAST_RATE
    print(f"{name:15}", *(f"{cost:9.0f}" for cost in costs), f"{growth:9.2f} {rate:9.2f}",
          "" if met else "MISSED", flush=True)
    return met


def processes_held(cluster: Cluster, count: int) -> int:
    db = cluster.create_database()
    db.run("SELECT cron_enqueue(cron_workflow(%s)) FROM generate_series(1, %s)",
           workflow(dag("main", sql("first", "SELECT 1"), gate("gate", after="first"))), count)
    db.wait_for("SELECT count(*) = %s FROM cron_steps WHERE phase = 'Suspended'", count)
    db.run("SELECT pg_sleep(15)")  # idle processes stay for ten seconds
    return len(db.column(OUR_PROCESSES))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats

    with Installation.build() as installation, Cluster(installation) as cluster:
        print(f"Microseconds for a run, and for a step in a loop of {LARGE:,} items.\n"
              f"Growth is that step over one in a loop of {SMALL:,}: at most {MOST_GROWTH}.\n"
              f"Rate is that of steps over that of runs: at least {LEAST_RATE:.2f}.\n")
        print(f"{'items':15}", *(f"{heading:>9}" for heading in (
            "run", "run CPU", "step", "step CPU", "growth", "rate")))
        met = [compare(cluster, name, concurrency, repeats) for name, concurrency in
               [("all at once", 0), ("16 at a time", 16), ("one at a time", 1)]]
        held = processes_held(cluster, 1_000)
        print(f"\nProcesses held by 1,000 suspended runs: {held}")
    sys.exit(0 if all(met) and held == 0 else 1)


if __name__ == "__main__":
    main()
