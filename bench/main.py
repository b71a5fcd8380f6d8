"""Measures the extension beside its peers."""

import argparse

from suite import one_offs, tick
from suite.lab import Lab
from support import Installation

ROWS = {row.name: row for row in (tick.TICK, one_offs.SQL, one_offs.HTTP)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1)
    arguments = parser.parse_args()
    with Installation.build() as installation, Lab(installation, arguments.scale) as lab:
        for row in (ROWS[name] for name in arguments.rows or ROWS):
            for _ in range(arguments.repeat):
                sample = row.measure(lab)
                print(row.name, {name: round(value) for name, value in sample.items()},
                      [round(sample[r.ours] / sample[r.base], 2) for r in row.ratios])


if __name__ == "__main__":
    main()
