"""The results as Markdown."""

import statistics
from collections import defaultdict

from .results import Result, Results
from .row import Ratio, Row


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:.3g}"


def target(ratio: Ratio, value: float | None) -> str:
    return "" if value is None else f"{'≤' if ratio.lower_is_better else '≥'} {value:g}"


def verdict(ratio: Ratio, result: Result) -> str:
    reached = result.median_ratio(ratio)
    if ratio.must is None:
        return ""
    if not ratio.reaches(reached, ratio.must):
        return "missed"
    return "met, aim too" if ratio.aim and ratio.reaches(reached, ratio.aim) else "met"


def _spread(values: list[float]) -> str:
    median = number(statistics.median(values))
    low, high = number(min(values)), number(max(values))
    return median if low == high else f"{median} ({low}–{high})"


def _table(head: list[str], lines: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [head, ["---"] * len(head), *lines])


def _line(ratio: Ratio, result: Result) -> list[str]:
    return [ratio.title, ratio.unit,
            *(f"{name}: {_spread(result.values(name))}" for name in (ratio.ours, ratio.base)),
            _spread(result.ratios(ratio)), target(ratio, ratio.must), target(ratio, ratio.aim),
            verdict(ratio, result)]


def _by_minute(row: Row, result: Result) -> str:
    series = defaultdict(list)
    for name in result.samples[0]:
        if "@" in name:
            series[name.partition("@")[0]].append(number(statistics.median(result.values(name))))
    if not series:
        return ""
    minutes = range(1, max(map(len, series.values())) + 1)
    return _table([f"{row.ratios[0].title}, by minute", *map(str, minutes)],
                  [[name, *values] for name, values in series.items()])


def _conditions(results: Results) -> str:
    rows = defaultdict(list)
    for row, result in results:
        rows[result.conditions].append(f"`{row.name}` × {len(result.samples)}")
    return "\n".join([*(f"- {', '.join(names)}: {text}" for text, names in rows.items()),
                      *(f"- `{row.name}`, the best of the settings tried: {result.peer}"
                        for row, result in results if result.peer)])


def markdown(results: Results) -> str:
    return "\n\n".join(filter(None, [
        _table(["Work", "Unit", "Measured", "Against", "Ratio", "Target", "Aim", "Verdict"],
               [_line(ratio, result) for row, result in results for ratio in row.ratios]),
        "Medians, with the range in brackets. Each ratio is taken within one repeat.",
        *(_by_minute(row, result) for row, result in results),
        _conditions(results)])) + "\n"
