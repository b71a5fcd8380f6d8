"""One stopwatch for every contender, and the check that its effects are there."""

import time

from support import Session

from .lab import require

PATIENCE = 300  # seconds


def sleep_until(instant: float) -> None:
    time.sleep(max(instant - time.time(), 0))


def rate_until_done(db: Session, due: float, count: int, unfinished: str) -> float:
    """Runs a second, from the due instant until another session sees the last success.

    The query counts what is left.  It is asked seldom until the end is near, to take little
    from the work.
    """
    sleep_until(due)
    pause = 0.02
    while True:
        time.sleep(pause)
        asked = time.time()
        left = db.one(unfinished)
        if left == 0:
            return count / (asked - due)
        require(asked < due + PATIENCE, f"{left} of {count} runs did not succeed")
        expected = (asked - due) * left / max(count - left, 1)
        pause = min(max(expected / 3, 0.002), 2 * pause, 0.25)


def require_effects(db: Session, count: int) -> None:
    found = db.row("SELECT count(*), count(DISTINCT n), min(n), max(n) FROM effect")
    require(found == (count, count, 1, count), f"expected rows 1 to {count}, found {found}")
