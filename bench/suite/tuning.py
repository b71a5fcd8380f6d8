"""Which settings suit a peer best depends on the machine, so each run begins by trying them."""

from typing import Callable, Sequence, TypeVar

from .lab import Lab
from .table import number

T = TypeVar("T")

TRIAL_SCALE = 1 / 3


def best(lab: Lab, candidates: Sequence[T], trial: Callable[[Lab, T], float], unit: str,
         lower_is_better: bool = False) -> T:
    figures = {}
    with Lab(lab.installation, lab.scale * TRIAL_SCALE) as smaller:
        for candidate in candidates:
            figures[candidate] = trial(smaller, candidate)
            print(f"trying {candidate}: {number(figures[candidate])} {unit}")
    return (min if lower_is_better else max)(figures, key=lambda candidate: figures[candidate])
