#!/usr/bin/env python3
"""Runs the unchanged sample encoder repeatedly, and counts how often `dnnlens diff` sees a change."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path


def record(build: Path, log: Path, passes: int) -> Path:
    encoder = [str(build / "samples/encoder"), "--passes", str(passes)]
    run = [str(build / "dnnlens"), "run", "-o", str(log), "--", *encoder]
    subprocess.run(run, check=True, stdout=subprocess.DEVNULL)
    return log


def alarms(build: Path, before: Path, after: Path, threshold: int) -> tuple[bool, bool]:
    """Whether any kind is called faster or slower, and whether the gate fails."""
    diff = [str(build / "dnnlens"), "diff", str(before), str(after), "--threshold", str(threshold)]
    report = json.loads(subprocess.check_output([*diff, "--format", "json"]))
    changed = any(row["verdict"] in ("faster", "slower") for row in report["rows"])
    return changed, report["regression"] is not None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--pairs", type=int, default=100)
    parser.add_argument("--passes", type=int, nargs="+", default=[8, 100])
    options = parser.parse_args()
    print(f"| Passes per run | Threshold | A kind changes, of {options.pairs} pairs | The gate fails |")
    print("|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        for passes in options.passes:
            paths = (Path(name) / f"{run}.log" for run in range(options.pairs + 1))
            logs = [record(options.build, path, passes) for path in paths]
            for threshold in (10, 25, 50):
                seen = [alarms(options.build, *pair, threshold) for pair in zip(logs, logs[1:])]
                changed, failed = map(sum, zip(*seen))
                print(f"| {passes} | {threshold}% | {changed} | {failed} |", flush=True)


if __name__ == "__main__":
    main()
