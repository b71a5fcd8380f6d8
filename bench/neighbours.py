#!/usr/bin/python3
"""What one owner's heavy work costs another's job that ticks every second.

Each case has a server of its own, on which alice does the heavy work and bob has the job. A case
fails if bob loses a tick, a run of his starts more than a period late, the scheduler's peak memory
passes 256 MB, or the server uses more than 64 MB of /dev/shm.
"""

import argparse
import json
import os
import re
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from support import Cluster, HttpServer, Installation, Response, Session  # noqa: E402
from support.runs import count_runs, served  # noqa: E402
from support.workflows import call, dag, echo, loop, sql, task, workflow  # noqa: E402

MOST_MEMORY_MB = 256
MOST_SHM_MB = 64
MOST_LATENESS = 1.0
LONGEST_CASE = 300


@dataclass
class Scene:
    cluster: Cluster
    admin: Session
    alice: Session
    bob: Session
    http: HttpServer

    def wait_for_alice(self) -> None:
        deadline = time.monotonic() + LONGEST_CASE
        while self.admin.one("""SELECT EXISTS (SELECT FROM cron_workflow.queue
                                               WHERE owner = 'alice'::regrole::oid)
                                       OR EXISTS (TABLE cron_workflow.request)"""):
            assert time.monotonic() < deadline, "alice's work has not ended"
            time.sleep(0.25)

    def expect(self, status: str, count: int) -> None:
        self.wait_for_alice()
        found = self.alice.rows("SELECT status, count(*) FROM cron_runs GROUP BY 1")
        assert found == [(status, count)], f"alice's runs are {found}"


@dataclass
class Peaks:
    """Watches the server from outside until the block ends."""

    cluster: Cluster
    memory_mb: float = 0
    shm_mb: float = 0
    _done: threading.Event = field(default_factory=threading.Event)

    def _watch(self) -> None:
        while not self._done.wait(0.02):
            segments = set()
            for pid in self.cluster.titled("cron_workflow"):
                with suppress(OSError):
                    segments |= set(re.findall(r"/dev/shm/\S+",
                                               Path(f"/proc/{pid}/maps").read_text()))
            with suppress(OSError):
                self.shm_mb = max(self.shm_mb,
                                  sum(Path(name).stat().st_size for name in segments) / 2**20)
            for pid in self.cluster.titled("cron_workflow scheduler"):
                with suppress(OSError):
                    for size in re.findall(r"RssAnon:\s+(\d+)",
                                           Path(f"/proc/{pid}/status").read_text()):
                        self.memory_mb = max(self.memory_mb, int(size) / 1024)

    def __enter__(self) -> "Peaks":
        threading.Thread(target=self._watch).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._done.set()


def chain(length: int) -> dict[str, object]:
    return workflow(dag("main", *(sql(f"s{n}", "SELECT 1", after=f"s{n - 1}" if n else "")
                                  for n in range(length))))


def large_workflow(name: str = "main") -> dict[str, object]:
    """About 0.9 MB, nearly all of it placeholders, which are what is dear to parse."""
    return workflow(dag(name, echo("first"), *(
        echo(f"e{n}", {"text": "{{tasks.first.phase}}" * 400}, after="first", when="false")
        for n in range(100))))


def padded(size: int, command: str = "SELECT 1") -> str:
    """SQL for a command of that size, which does not compress."""
    return f"""'{command} -- ' || (SELECT string_agg(md5(n::text), '')
                                   FROM generate_series(1, {size // 32}) n)"""


def one_large_workflow(scene: Scene) -> str:
    scene.alice.run("SELECT cron_schedule('big', '@yearly', cron_workflow(%s), "
                    "concurrency => 'allow')", large_workflow())
    scene.alice.run("SELECT cron_trigger('big') FROM generate_series(1, 100)")
    scene.expect("succeeded", 100)
    return "100 runs of one workflow of 0.9 MB"


def many_large_workflows(scene: Scene) -> str:
    with scene.alice.transaction():
        for n in range(40):
            scene.alice.run("SELECT cron_enqueue(cron_workflow(%s))", large_workflow(f"main{n}"))
    scene.expect("succeeded", 40)
    return "40 different workflows of 0.9 MB"


def large_steps(scene: Scene) -> str:
    scene.admin.run("CREATE SEQUENCE tries; GRANT USAGE ON tries TO alice")
    run = scene.alice.one("SELECT cron_enqueue(cron_workflow(%s), max_attempts => 2)", workflow(
        dag("main", call("each", "each"),
            sql("flaky", "SELECT 1 / (nextval('tries') - 1)", after="each")),
        loop("each", "body", items=[0] * 100, concurrency=2),
        task(echo("body", {"text": "{{workflow.arguments.parameters.text}}"})),
        arguments={"text": os.urandom(1_000_000).hex()}))
    scene.expect("succeeded", 1)
    scene.admin.run("ALTER SYSTEM SET cron_workflow.history_ttl = '1s'")
    scene.admin.run("SELECT pg_reload_conf()")
    scene.admin.wait_for("SELECT NOT EXISTS (SELECT FROM cron_workflow.step WHERE run_id = %s)",
                         run, timeout=LONGEST_CASE)
    return "100 steps that each take and give 2 MB, tried twice and then pruned"


def large_responses(scene: Scene) -> str:
    body = json.dumps([n % 10 for n in range(475_000)], separators=(",", ":"))
    url = scene.http.route("/large", Response(200, body, {"Content-Type": "application/json"}))
    scene.alice.run("SELECT cron_enqueue(cron_http(%s)) FROM generate_series(1, 500)", url)
    request = scene.bob.one("SELECT cron_enqueue(cron_http(%s))", scene.http.url())
    scene.expect("succeeded", 500)
    assert scene.bob.one("SELECT cron_wait(%s)", request) == "succeeded"
    return "500 responses of 950 kB of JSON"


def alters(scene: Scene) -> str:
    scene.alice.run("""SELECT cron_schedule('long', '* * * * *', 'SELECT pg_sleep(600)',
                                            concurrency => 'allow', end_at => now())""")
    scene.alice.run("SELECT cron_backfill('long', now() - interval '100000 min', now())")
    scene.alice.run("SELECT cron_alter('long', max_attempts => n) FROM generate_series(1, 200) n")
    served(scene.admin)
    scene.alice.run("SELECT cron_unschedule('long')")
    scene.admin.wait_for("SELECT NOT EXISTS (TABLE cron_workflow.request)", timeout=LONGEST_CASE)
    return "200 changes to a job with 100,000 runs waiting, then deleting it"


def triggers(scene: Scene) -> str:
    scene.alice.run("""SELECT cron_schedule('many', '@yearly', 'SELECT 1', concurrency => 'allow',
                                            keep_successful => 100000)""")
    scene.alice.run("SELECT cron_trigger('many') FROM generate_series(1, 100000)")
    scene.expect("succeeded", 100_000)
    return "100,000 triggers in one transaction"


def one_tick(scene: Scene) -> str:
    scene.alice.run("""SELECT cron_schedule(n || 'th', '1 day', 'SELECT 1', start_at => now())
                       FROM generate_series(1, 200000) n""")
    while scene.alice.one("SELECT next_run_at < now() FROM cron_upcoming_jobs LIMIT 1"):
        time.sleep(0.25)
    scene.expect("succeeded", 200_000)
    return "200,000 jobs on one tick"


def catch_up(scene: Scene) -> str:
    with scene.admin.transaction():
        scene.admin.run("""
            SELECT cron_schedule(n || 'th', '* * * * * *', 'SELECT 1', owner => 'alice',
                                 catch_up => 'all', end_at => now() + interval '2 s')
            FROM generate_series(1, 100) n;
            UPDATE cron_workflow.job_state SET next_tick = next_tick - interval '1 day'
            WHERE owner = 'alice'::regrole::oid""")
    scene.alice.wait_for("SELECT count(*) = 100 FROM cron_runs WHERE status = 'missed'",
                         timeout=LONGEST_CASE)
    scene.wait_for_alice()
    return "100 jobs that tick each second catch up after a day"


def sleeping_giants(scene: Scene) -> str:
    for size in 7_500_000, 9_500_000:
        scene.alice.run(f"SELECT cron_enqueue(command, on_failure => cron_sql(command)) "
                        f"FROM (SELECT {padded(size, 'SELECT pg_sleep(5)')}) AS c (command)")
    scene.alice.wait_for("SELECT count(*) = 2 FROM cron_runs WHERE status = 'running'")
    run = scene.bob.one(f"SELECT cron_enqueue({padded(9000)})")
    assert scene.bob.one("SELECT cron_wait(%s, '2 s')", run) == "succeeded", "bob's run waited"
    scene.expect("succeeded", 2)
    return "two sleeping runs of 15 and 19 MB"


def copies(scene: Scene) -> str:
    size = "SELECT pg_database_size(current_database())"
    before = scene.admin.one(size)
    with scene.alice.transaction():
        scene.alice.run(f"SELECT cron_schedule('wide', '* * * * *', {padded(200_000)})")
        scene.alice.run("SELECT cron_backfill('wide', now() - interval '1000 min', now())")
        scene.alice.run("SELECT cron_unschedule('wide')")
    scene.expect("cancelled", 1000)
    return (f"1,000 runs of an action of 200 kB, then deleting the job: "
            f"{(scene.admin.one(size) - before) / 2**20:.1f} MB stored")


def chains(scene: Scene) -> str:
    def rate(runs: int) -> float:
        scene.alice.run("SELECT cron_trigger('chain') FROM generate_series(1, %s)", runs)
        scene.wait_for_alice()
        return float(scene.alice.one("""
            SELECT 1000 * count(*) / extract(epoch FROM max(finished_at) - min(started_at))
            FROM (SELECT * FROM cron_runs LIMIT %s) AS latest""", runs))

    scene.alice.run("SELECT cron_schedule('chain', '@yearly', cron_workflow(%s), "
                    "concurrency => 'allow')", chain(1000))
    three = rate(3)
    return f"six chains of 1,000 steps at once: {rate(6) / three:.2f} × the rate of three"


def one_key(scene: Scene) -> str:
    def seconds() -> float:
        start = time.perf_counter()
        for _ in range(1500):
            scene.alice.run("SELECT cron_enqueue('SELECT 1', now() + interval '1 h', 'same')")
        return time.perf_counter() - start

    scene.alice.run("SET synchronous_commit = off")
    with scene.admin.another() as old, old.transaction():
        old.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        times = [seconds() for _ in range(5)]
    return (f"one key enqueued 7,500 times under an old snapshot: the last fifth takes "
            f"{times[-1] / times[0]:.2f} × the first")


def dead_rows(scene: Scene) -> str:
    with scene.admin.another() as old, old.transaction():
        old.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        for _ in range(20):
            scene.alice.run("SELECT count(cron_enqueue('SELECT 1')) "
                            "FROM generate_series(1, 100000)")
            scene.alice.wait_for("SELECT finished_at FROM cron_runs WHERE run_id = %s",
                                 scene.alice.one("SELECT cron_enqueue('SELECT 1')"),
                                 timeout=LONGEST_CASE)
        scene.admin.run("SELECT pg_reload_conf()")
        scene.alice.run("SELECT cron_enqueue('SELECT 1', now() - interval '1 day')")
        scene.wait_for_alice()
    return "2,000,000 runs under an old snapshot, then a reload and a run that was due yesterday"


CASES: list[Callable[[Scene], str]] = [
    one_large_workflow, many_large_workflows, large_steps, large_responses, alters, triggers,
    one_tick, catch_up, sleeping_giants, copies, chains, one_key, dead_rows]


def measure(installation: Installation, case: Callable[[Scene], str]) -> bool:
    with (Cluster(installation, {"cron_workflow.http_allow": "127.0.0.1"}) as cluster,
          HttpServer() as http):
        admin = cluster.create_database()
        scene = Scene(cluster, admin, admin.as_role("alice"), admin.as_role("bob"), http)
        admin.run("SELECT cron_grant('alice', http => true), cron_grant('bob', http => true)")
        job = scene.bob.one("SELECT cron_schedule('beat', '1 second', 'SELECT 1', "
                            "start_at => now())")
        count_runs(scene.bob, job, "succeeded", 1)  # lost ticks are counted from the first success
        with Peaks(cluster) as peaks:
            what = case(scene)
            scene.bob.wait_for("SELECT max(scheduled_at) > %s FROM cron_runs WHERE job_id = %s "
                               "AND status = 'succeeded'", admin.one("SELECT now()"), job)
        ticks, lost, late = scene.bob.row("""
            SELECT ticks, ticks - succeeded, late FROM (
                SELECT extract(epoch FROM max(scheduled_at) - min(scheduled_at))::int + 1, count(*),
                       extract(epoch FROM max(started_at - scheduled_at))::float8
                FROM cron_runs WHERE job_id = %s AND status = 'succeeded'
            ) AS runs (ticks, succeeded, late)""", job)
        met = (lost == 0 and late <= MOST_LATENESS and peaks.memory_mb < MOST_MEMORY_MB
               and peaks.shm_mb < MOST_SHM_MB and not cluster.crashes())
        print(f"| {what} | {lost} of {ticks} | {late * 1000:.0f} ms | {peaks.memory_mb:.0f} MB "
              f"| {peaks.shm_mb:.0f} MB |{'' if met else ' MISSED'}", flush=True)
        return met


def main() -> None:
    names = {case.__name__: case for case in CASES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(names)}")
    chosen = parser.parse_args().cases or list(names)
    if unknown := [name for name in chosen if name not in names]:
        parser.error(f"no case is called {unknown[0]}")
    print("| Beside | Ticks lost | Worst lateness | Scheduler's memory | /dev/shm |")
    print("|---|---|---|---|---|")
    with Installation.build() as installation:
        if not all([measure(installation, names[name]) for name in chosen]):
            sys.exit("A case missed its target.")


if __name__ == "__main__":
    main()
