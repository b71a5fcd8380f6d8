"""The order of starts, over random work and changes of limits, is that of a simple model.

Every run is a request that the test holds until it chooses an answer, so nothing depends on timing.
"""

import itertools
import queue
import random
from collections import defaultdict
from dataclasses import dataclass

import pytest

from support import wait_for
from support.runs import served

PRIORITIES = ["high", "normal", "low"]
clock = itertools.count(1)


@dataclass
class Run:
    id: int
    group: str
    priority: int
    due: int | None  # None until it is hurried
    attempts: int = 0


class Model:
    """One queue."""

    def __init__(self):
        self.limits = {"max_running": 1, "ordered": False, "group_max_running": None}
        self.suspended = False
        self.pending, self.running, self.turns = [], [], {}

    def next_of(self, group):
        most = 1 if self.limits["ordered"] else self.limits["group_max_running"]
        if most and sum(run.group == group for run in self.running) >= most:
            return None
        runs = [run for run in self.pending if run.group == group]
        if not self.limits["ordered"]:
            return min((run for run in runs if run.due), default=None,
                       key=lambda run: (run.priority, run.due))
        first = min((run for run in runs if run.due or run.attempts), default=None,
                    key=lambda run: (not run.attempts, run.id))
        return first if first and first.due else None

    def touch(self, *groups):
        for group in groups:
            if not self.next_of(group):
                self.turns.pop(group, None)
            elif group not in self.turns:
                self.turns[group] = next(clock)

    def starts(self):
        while self.turns and not self.suspended and len(self.running) < self.limits["max_running"]:
            group = min(self.turns, key=lambda key: (self.next_of(key).priority, self.turns[key]))
            run = self.next_of(group)
            self.pending.remove(run)
            self.running.append(run)
            run.attempts += 1
            del self.turns[group]
            self.touch(group)
            yield run.id


class Trial:
    def __init__(self, db, http, seed):
        self.db, self.http, self.random = db, http, random.Random(seed)
        self.models = {"a": Model(), "b": Model()}
        self.answers = defaultdict(queue.SimpleQueue)
        self.started = 0
        http.default = lambda request: self.answers[int(request.headers["Cron-Run-Id"])].get()
        db.run("SELECT cron_set_queue('a', 1), cron_set_queue('b', 1)")

    def enqueue(self, name, model):
        groups = self.random.choices(["", "x", "y", "z"], k=self.random.randint(1, 5))
        due_groups = []
        with self.db.transaction():
            for group in groups:
                priority, later = self.random.choice([0, 1, 1, 1, 2]), self.random.random() < 0.1
                run_id = self.db.one(
                    "SELECT cron_enqueue(cron_http(%s), now() + %s::interval, queue => %s, "
                    "group_key => nullif(%s, ''), priority => %s, max_attempts => 2, "
                    "retry_delay => '1 h', timeout => '1 h')",
                    self.http.url(), "1 h" if later else "0", name, group, PRIORITIES[priority])
                model.pending.append(Run(run_id, group, priority, None if later else next(clock)))
                due_groups += [] if later else [group]
        model.touch(*due_groups)

    def answer(self, name, model):
        if not model.running:
            return
        run = model.running.pop(self.random.randrange(len(model.running)))
        status = self.random.choice([200, 200, 400, 503])
        self.answers[run.id].put(status)
        self.db.wait_for("SELECT NOT EXISTS (SELECT FROM cron_runs WHERE run_id = %s "
                         "AND status = 'running')", run.id)
        if status == 503 and run.attempts == 1:
            run.due = None
            model.pending.append(run)
        model.touch(run.group)

    def hurry(self, name, model):
        for run in [run for run in model.pending if not run.due][:1]:
            assert self.db.one("SELECT cron_hurry(%s)", run.id)
            run.due = next(clock)
            model.touch(run.group)

    def cancel(self, name, model):
        if model.pending:
            run = model.pending.pop(self.random.randrange(len(model.pending)))
            self.db.run("SELECT cron_cancel(%s)", run.id)
            model.touch(run.group)

    def redefine(self, name, model):
        model.limits = {"max_running": self.random.randint(1, 4),
                        "ordered": self.random.random() < 0.5,
                        "group_max_running": self.random.choice([None, 1, 2])}
        self.db.run("SELECT cron_set_queue(%s, %s, ordered => %s, group_max_running => %s)",
                    name, *model.limits.values())
        model.touch(*sorted({run.group for run in model.pending}))

    def toggle(self, name, model):
        model.suspended = not model.suspended and self.random.random() < 0.3
        self.db.run(f"SELECT cron_{'suspend' if model.suspended else 'resume'}_queue(%s)", name)

    def step(self):
        name, model = self.random.choice(list(self.models.items()))
        self.random.choices([self.enqueue, self.answer, self.hurry, self.cancel, self.redefine,
                             self.toggle], [3, 10, 2, 1, 2, 2])[0](name, model)
        expected = [run.id for run in model.running] + (new := list(model.starts()))
        self.started += len(new)
        served(self.db)
        self.db.wait_for("SELECT NOT EXISTS (TABLE cron_workflow.arrival)")
        wait_for(lambda: len(self.http.requests) >= self.started, what=f"the start of {new}")
        assert self.db.column("SELECT run_id FROM cron_runs WHERE queue = %s "
                              "AND status = 'running' ORDER BY started_at", name) == expected


@pytest.mark.parametrize("seed", range(3))
def test_runs_start_in_the_order_that_the_model_gives(db, http, seed):
    trial = Trial(db, http, seed)
    try:
        for _ in range(150):
            trial.step()
    finally:
        for answers in list(trial.answers.values()):
            answers.put(200)
    assert trial.started > 30
