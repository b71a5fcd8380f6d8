"""The results as SVG: a pair of bars for each ratio that has a target."""

import statistics
from html import escape

from .results import Result, Results
from .row import Ratio
from .table import number, target, verdict

PANEL_WIDTH, PANEL_HEIGHT, MARGIN = 460, 104, 20
LABEL_WIDTH, BAR_WIDTH = 140, 200
OURS, BASE, INK, FAINT, MISSED = "#2f6fb0", "#b4bcc6", "#1f2328", "#59636e", "#b42318"


def _text(x: float, y: float, text: str, colour: str = INK, weight: str = "normal") -> str:
    return (f'<text x="{x:.0f}" y="{y:.0f}" fill="{colour}" font-weight="{weight}">'
            f'{escape(text.replace("`", ""))}</text>')


def _bar(y: int, name: str, values: list[float], unit: str, longest: float, colour: str) -> str:
    median = statistics.median(values)
    low, middle, high = (LABEL_WIDTH + BAR_WIDTH * value / longest
                         for value in (min(values), median, max(values)))
    return (_text(0, y + 12, name)
            + f'<rect x="{LABEL_WIDTH}" y="{y}" width="{middle - LABEL_WIDTH:.1f}" height="16" '
              f'fill="{colour}"/><path d="M{low:.1f} {y + 8}H{high:.1f}" stroke="{INK}"/>'
            + _text(high + 6, y + 12, f"{number(median)} {unit}"))


def _panel(index: int, ratio: Ratio, result: Result) -> str:
    ours, base = result.values(ratio.ours), result.values(ratio.base)
    longest = max(ours + base)
    outcome = verdict(ratio, result)
    x, y = MARGIN + index % 2 * PANEL_WIDTH, MARGIN + index // 2 * PANEL_HEIGHT
    return "\n".join([
        f'<g transform="translate({x} {y})">',
        _text(0, 12, ratio.title, weight="bold"),
        _text(0, 30, f"{number(result.median_ratio(ratio))} ×; "
                     f"target {target(ratio, ratio.must)}: {outcome}",
              MISSED if outcome == "missed" else FAINT),
        _bar(40, ratio.ours, ours, ratio.unit, longest, OURS),
        _bar(60, ratio.base, base, ratio.unit, longest, BASE),
        "</g>"])


def svg(results: Results) -> str:
    panels = [(ratio, result) for row, result in results for ratio in row.ratios if ratio.must]
    width = 2 * (PANEL_WIDTH + MARGIN)
    height = (len(panels) + 1) // 2 * PANEL_HEIGHT + 2 * MARGIN + 8
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12">',
        "<title>Benchmark results</title>",
        '<rect width="100%" height="100%" fill="white"/>',
        *(_panel(index, *panel) for index, panel in enumerate(panels)),
        _text(MARGIN, height - MARGIN, "Bars are medians, and lines are ranges.", FAINT),
        "</svg>\n"])
