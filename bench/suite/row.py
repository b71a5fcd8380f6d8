"""What a row of the benchmark is: something to measure, and what its figures must reach."""

from dataclasses import dataclass
from typing import Callable

from .lab import Lab

REPEATS = 3

# The figures of one repeat, by name.  "NAME@3" is the third minute of a series.
Sample = dict[str, float]


@dataclass(frozen=True)
class Ratio:
    """One line of the table: a figure of ours, divided by another of the same sample."""

    title: str
    unit: str
    ours: str
    base: str
    must: float | None = None
    aim: float | None = None
    lower_is_better: bool = False

    def reaches(self, ratio: float, target: float) -> bool:
        return ratio <= target if self.lower_is_better else ratio >= target


@dataclass(frozen=True)
class Row:
    name: str
    measure: Callable[[Lab], Sample]
    ratios: list[Ratio]
    repeats: int = REPEATS
    on_the_minute: bool = False  # it begins by waiting for the next one
    watch: Callable[[Lab], object] | None = None  # goes on beside other rows, and is read last
    tune_peer: Callable[[Lab], object] | None = None  # its choice is shared, and reported
