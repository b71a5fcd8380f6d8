"""Each row's samples in a file of its own, so that rows run apart make one report."""

import json
import os
import re
import statistics
import subprocess
from dataclasses import asdict, dataclass
from pathlib import Path

from support import ROOT
from support.installation import run

from .lab import Lab
from .row import Ratio, Row, Sample


@dataclass
class Result:
    conditions: str
    samples: list[Sample]
    peer: str = ""

    def values(self, name: str) -> list[float]:
        return [sample[name] for sample in self.samples]

    def ratios(self, ratio: Ratio) -> list[float]:
        return [sample[ratio.ours] / sample[ratio.base] for sample in self.samples]

    def median_ratio(self, ratio: Ratio) -> float:
        return statistics.median(self.ratios(ratio))


Results = list[tuple[Row, Result]]


def conditions(lab: Lab) -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    peer = json.loads((ROOT / "bench/graphile/package.json").read_text())["dependencies"]
    commit = subprocess.run(["git", "describe", "--always", "--dirty"], cwd=ROOT, text=True,
                            capture_output=True).stdout.strip()
    return ", ".join(filter(None, [
        f"{os.cpu_count()} cores", *processor[:1], f"{memory / 2**30:.0f} GB",
        run(lab.installation.pg_config, "--version").strip(),
        f"Graphile Worker {peer['graphile-worker']} on Node {run('node', '--version').strip()}",
        commit and f"cron_workflow {commit}",
        f"**at {lab.scale:g} of the stated sizes and times**" if lab.scale != 1 else ""]))


def save(directory: Path, row: Row, result: Result) -> None:
    (directory / f"{row.name}.json").write_text(json.dumps(asdict(result), indent=1) + "\n")


def forget(directory: Path, row: Row) -> None:
    (directory / f"{row.name}.json").unlink(missing_ok=True)


def load(directory: Path, rows: list[Row]) -> Results:
    files = ((row, directory / f"{row.name}.json") for row in rows)
    return [(row, Result(**json.loads(file.read_text()))) for row, file in files if file.exists()]
