#!/usr/bin/env python3
"""Calibrates, sweeps real oneDNN primitives, and prints the error of `dnnlens predict`.

A run is one plain calibration and one sweep per seed. Each op's time and prediction are the medians
over the runs, and noise is the median difference between two single runs. The models' constants
were chosen on seeds below 100.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Op:
    group: str
    predictions: list[float] = field(default_factory=list)
    bounds: list[float] = field(default_factory=list)
    runs: list[float] = field(default_factory=list)

    @property
    def measured(self) -> float:
        return statistics.median(self.runs)

    @property
    def predicted(self) -> float:
        return statistics.median(self.predictions)

    @property
    def bound(self) -> float:
        return statistics.median(self.bounds)

    @property
    def error(self) -> float:
        return abs(self.predicted / self.measured - 1)

    @property
    def noise(self) -> float:
        return statistics.median(abs(b / a - 1) for a, b in zip(self.runs, self.runs[1:]))


def sweep(build: Path, folder: Path, seed: int, ops: dict[tuple[str, ...], Op]) -> None:
    dnnlens, log = build / "dnnlens", folder / "sweep.log"
    subprocess.run(
        [dnnlens, "run", "-o", log, "--", build / "samples/sweep", str(seed)],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    predict = [str(dnnlens), "predict", str(log), "--machine", str(folder / "machine.json")]
    for row in json.loads(subprocess.check_output([*predict, "--format", "json"]))["rows"]:
        group = row["alg"] if row["kind"] == "eltwise" else row["kind"]
        op = ops.setdefault((group, row["shape"]), Op(group))
        op.predictions.append(row["predicted_ms"])
        op.bounds.append(row["bound_ms"])
        op.runs.append(row["measured_ms"])


def print_line(name: str, ops: list[Op]) -> None:
    error = statistics.median(op.error for op in ops)
    noise = statistics.median(op.noise for op in ops)
    fast = sum(op.measured < 0.9 * op.bound for op in ops) / len(ops)
    print(f"| {name} | {len(ops)} | {error:.1%} | {noise:.1%} | {fast:.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102])
    parser.add_argument("--runs", type=int, default=5, choices=range(2, 100), metavar="N")
    parser.add_argument("--each", action="store_true", help="print every op too")
    options = parser.parse_args()
    ops: dict[tuple[str, ...], Op] = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        calibrate = [options.build / "dnnlens", "calibrate", "-o", folder / "machine.json"]
        for _ in range(options.runs):
            subprocess.run(calibrate, check=True, stdout=subprocess.DEVNULL)
            for seed in options.seeds:
                sweep(options.build, folder, seed, ops)

    groups: dict[str, list[Op]] = defaultdict(list)
    for (group, shape), op in sorted(ops.items(), key=lambda item: (item[0][0], item[1].measured)):
        groups[group].append(op)
        if options.each:
            print(f"{group} {shape} measured {op.measured:.4f} predicted {op.predicted:.4f} bound {op.bound:.4f}")
    print("\n| Class | Ops | Median error | Noise | Faster than 0.9 of the bound |\n|---|--:|--:|--:|--:|")
    for group, members in groups.items():
        print_line(group, members)
    print_line("all", list(ops.values()))


if __name__ == "__main__":
    main()
