#!/usr/bin/python3
"""What a workflow's step costs: against the size of its loop, and against a plain run."""

import argparse
import statistics
import sys
from functools import partial
from pathlib import Path
from typing import Callable

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from support import Cluster, Installation, Session  # noqa: E402
from support.workflows import (Json, call, dag, echo, gate, loop, sql, task,  # noqa: E402
                               workflow)

INSERT = "INSERT INTO effect VALUES ($1)"
OUR_PROCESSES = ("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
                 "AND backend_type LIKE 'cron_workflow%'")


def seconds(db: Session, enqueue: str, *params: object) -> float:
    """From the first start to the last finish, by the server's own record."""
    db.run("CREATE TABLE effect (n int)")
    last = db.one(enqueue, *params)
    db.run("SELECT cron_wait(%s, '10 min')", last)
    db.wait_for("SELECT pending + running = 0 FROM cron_status")
    assert db.column("SELECT DISTINCT status FROM cron_runs") == ["succeeded"]
    return float(db.one("SELECT extract(epoch FROM max(finished_at) - min(started_at)) "
                        "FROM cron_runs"))


def plain_runs(db: Session, count: int) -> float:
    return seconds(db, "SELECT max(cron_enqueue(cron_sql(%s, jsonb_build_array(n)))) "
                       "FROM generate_series(1, %s) n", INSERT, count)


def loop_of(body: Json, concurrency: int, db: Session, count: int) -> float:
    items = f"SELECT jsonb_agg(n) AS items FROM generate_series(1, {count}) n"
    return seconds(db, "SELECT cron_enqueue(cron_workflow(%s))", workflow(
        dag("main", sql("list", items),
            call("each", "each", after="list",
                 arguments={"items": "{{tasks.list.outputs.parameters.items}}"})),
        loop("each", "body", itemsFrom="inputs.parameters.items", concurrency=concurrency,
             aggregate={"strategy": "list"}),
        task(body)))


def step_cost(cluster: Cluster, measure: Callable[[Session, int], float], count: int,
              repeats: int) -> float:
    """The median, in microseconds, each time in a new database."""
    costs = []
    for _ in range(repeats):
        with cluster.create_database() as db:
            costs.append(measure(db, count) / count * 1e6)
    return statistics.median(costs)


def processes_held(cluster: Cluster, count: int) -> int:
    db = cluster.create_database()
    db.run("SELECT cron_enqueue(cron_workflow(%s)) FROM generate_series(1, %s)",
           workflow(dag("main", sql("first", "SELECT 1"), gate("gate", after="first"))), count)
    db.wait_for("SELECT count(*) = %s FROM cron_steps WHERE phase = 'Suspended'", count)
    db.run("SELECT pg_sleep(15)")  # idle processes stay for a few seconds
    return int(db.one(OUR_PROCESSES))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    insert = sql("body", INSERT, "{{loop_iter.item}}")
    loops = {"SQL, all at once": partial(loop_of, insert, 0),
             "SQL, 16 at a time": partial(loop_of, insert, 16),
             "SQL, one at a time": partial(loop_of, insert, 1),
             "echo": partial(loop_of, echo("body", {"n": "{{loop_iter.item}}"}), 0)}

    with Installation.build() as installation, Cluster(installation) as cluster:
        plain = step_cost(cluster, plain_runs, 10_000, repeats)
        print(f"plain runs: {plain:.0f} us each\n")
        print(f"{'loop':20}{'us/step, 1,000':>16}{'us/step, 10,000':>17}{'growth':>8}"
              f"{'rate / plain':>14}")
        for name, measure in loops.items():
            small, large = (step_cost(cluster, measure, n, repeats) for n in (1_000, 10_000))
            print(f"{name:20}{small:16.0f}{large:17.0f}{large / small:8.2f}{plain / large:14.2f}")
        print(f"\nprocesses held by 1,000 suspended runs: {processes_held(cluster, 1_000)}")


if __name__ == "__main__":
    main()
