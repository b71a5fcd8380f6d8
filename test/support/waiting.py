"""Waiting for a condition, in place of sleeping."""

import time
from typing import Callable, TypeVar

T = TypeVar("T")

# Long enough for a loaded machine. Only a failing test waits it out.
TIMEOUT = 30.0


def wait_for(condition: Callable[[], T], timeout: float = TIMEOUT, what: str = "a condition") -> T:
    """Call condition() until it gives something true, and return that."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}; last saw {value!r}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return value
