"""How often our processes wake on an idle server with a million jobs.

That takes minutes and no work, so it is watched on a server of its own while other rows run.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from . import processes
from .lab import Lab, require, started
from .row import REPEATS, Ratio, Row, Sample
from .waiting_jobs import with_many

SETTLING = 20  # seconds; processes stay for ten after their last work
LOOK_EVERY = 0.25
ONE_WAKE_UP = 1.0  # whatever stirs within this long of its start belongs to it


class Watch:
    """Counts wake-ups in one poll_interval after another."""

    def __init__(self, lab: Lab) -> None:
        self._cluster = lab.copy(lab.shared(with_many))
        with lab.enter_context(started(self._cluster)) as db:
            self._interval = db.one("SELECT setting::float8 / 1000 FROM pg_settings "
                                    "WHERE name = 'cron_workflow.poll_interval'")
        self._stop = Event()
        thread = lab.enter_context(ThreadPoolExecutor(1))
        lab.callback(self._stop.set)
        thread.submit(self._stop.wait, SETTLING)
        self._counts = [thread.submit(self._count) for _ in range(lab.repeats or REPEATS)]

    def _count(self) -> int:
        end = time.monotonic() + self._interval
        count, woke = 0, -ONE_WAKE_UP
        before = processes.context_switches(self._cluster)
        require(before, "found none of our processes")
        while (now := time.monotonic()) < end and not self._stop.wait(LOOK_EVERY):
            after = processes.context_switches(self._cluster)
            if after != before and now >= woke + ONE_WAKE_UP:
                count, woke = count + 1, now
            before = after
        return count

    def next_count(self) -> int:
        return self._counts.pop(0).result()


def watch(lab: Lab) -> Watch:
    return lab.shared(Watch)


def measure(lab: Lab) -> Sample:
    return {"seen": watch(lab).next_count(), "the poll's own": 1}


IDLE = Row("idle", measure, [
    Ratio("Idle with 1,000,000 jobs, in one `poll_interval`", "wake-ups", "seen", "the poll's own",
          1, lower_is_better=True)], watch=watch)
