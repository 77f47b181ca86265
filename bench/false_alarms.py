#!/usr/bin/env python3
"""Counts how often diff and compare see a change in the sample encoder.

It is compared with itself, and with itself plus a fifth layer, which adds a quarter to a pass.
--interleave tries `compare --interleave` instead, on 10 layers against 10 and 11.
"""

import argparse
import json
import shlex
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean, median
from typing import Any

CHANGED = ("faster", "slower")


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder

    def encoder(self, layers: int) -> list[str]:
        return [str(self.options.build / "samples/encoder"), "--passes", str(self.options.passes), "--layers", str(layers)]

    def report(self, *arguments: Any) -> Any:
        return json.loads(subprocess.check_output([self.options.build / "dnnlens", "--format", "json", *arguments], stderr=subprocess.DEVNULL))

    def record(self, layers: int, in_turns: bool) -> list[Path]:
        """The two sides' folders. Not in turns, one follows the other, as with two CI jobs."""
        sides = [self.folder / "before", self.folder / "after"]
        runs = [(side, run) for side in (0, 1) for run in range(self.options.runs)]
        for side, run in sorted(runs, key=lambda pair: pair[in_turns]):
            sides[side].mkdir(exist_ok=True)
            self.report("run", "-o", sides[side] / f"{run}.log", "--", *self.encoder((4, layers)[side]))
        return sides

    def diff(self, before: Path, after: Path) -> tuple[bool, bool, int]:
        """Whether anything has a verdict, whether the pass is slower, and the runs a side."""
        report = self.report("diff", before, after)
        return any(row["verdict"] in CHANGED for row in report["rows"] + report["account"]), report["account"][-1]["verdict"] == "slower", report["after"]["runs"]

    def compare(self, layers: int) -> tuple[bool, bool, int]:
        second = self.report("compare", shlex.join(self.encoder(4)), shlex.join(self.encoder(layers)))["commands"][1]
        return second["verdict"] in CHANGED or bool(second["causes"]), second["verdict"] == "slower", second["runs"]


def interleaved(bench: Bench) -> None:
    print(f"| Of {bench.options.comparisons} | Faster | Slower | Same | Cannot tell | Median seconds | Most seconds |\n|---|--:|--:|--:|--:|--:|--:|")
    for name, layers in (("Unchanged", 10), ("10% slower", 11)):
        verdicts, seconds = [], []
        for _ in range(bench.options.comparisons):
            start = time.monotonic()
            commands = (shlex.join(bench.encoder(depth)) for depth in (10, layers))
            second = bench.report("compare", "--interleave", "--time-limit", "60", *commands)["commands"][1]
            verdicts.append(second["verdict"] if second["clear"] or second["verdict"] in CHANGED else None)
            seconds.append(time.monotonic() - start)
        counts = " | ".join(str(verdicts.count(verdict)) for verdict in (*CHANGED, "same", None))
        print(f"| {name} | {counts} | {median(seconds):.0f} | {max(seconds):.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--comparisons", type=int, default=60)
    parser.add_argument("--passes", type=int, default=16)
    parser.add_argument("--runs", type=int, default=10, help="in a folder")
    parser.add_argument("--interleave", action="store_true")
    options = parser.parse_args()
    seen: dict[str, dict[int, list[tuple[bool, bool, int]]]] = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        if options.interleave:
            return interleaved(bench)
        for _ in range(options.comparisons):
            for layers in (4, 5):
                before, after = bench.record(layers, in_turns=False)
                seen["`diff`, one run a side"][layers].append(bench.diff(before / "0.log", after / "0.log"))
                seen["`diff`, one folder recorded after the other"][layers].append(bench.diff(before, after))
                seen["`diff`, folders recorded in turns"][layers].append(bench.diff(*bench.record(layers, in_turns=True)))
                seen["`compare`"][layers].append(bench.compare(layers))
    print(f"| Of {options.comparisons} | Unchanged: any verdict | Runs a side | 25% slower: found | Runs a side |\n|---|--:|--:|--:|--:|")
    for name, by_layers in seen.items():
        (alarms, _, runs), (_, found, planted_runs) = zip(*by_layers[4]), zip(*by_layers[5])
        print(f"| {name} | {sum(alarms)} | {mean(runs):.3g} | {sum(found)} | {mean(planted_runs):.3g} |")


if __name__ == "__main__":
    main()
