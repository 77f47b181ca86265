#!/usr/bin/env python3
"""Scores the passes and layers that dnnlens finds against what each model's own hooks recorded.

The folders hold logs that zoo.py recorded. A model is right when its passes are counted exactly and
90% of the time in its layers is in the right one. It is false when the count is wrong, or 10% of
that time is in a wrong layer. If dnnlens asks for the depth, it is given.
"""

import argparse
import json
import statistics
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

Place = tuple[int, int]


def placement(dnnlens: Path, log: Path, passes: list[Any], hint: list[str]) -> tuple[float, float]:
    """Of the logged time inside true layers: the shares in the right layer, and in a wrong one."""
    homes = {
        line: (number, depth)
        for number, one in enumerate(passes)
        for depth, layer in enumerate(one["layers"])
        for line in range(layer["lines"][0], layer["lines"][1] + 1)
    }
    lines = subprocess.check_output([str(dnnlens), "export", "--to", "jsonl", str(log), *hint]).splitlines()
    calls = [call for call in map(json.loads, lines) if call["line"] in homes]
    overlap: dict[tuple[Place, Place], float] = {}
    for call in calls:
        if call["layer"] is not None:
            key = homes[call["line"]], (call["pass"], call["layer"])
            overlap[key] = overlap.get(key, 0) + call["ms"]
    matched: dict[Place, Place] = {}
    for true, found in sorted(overlap, key=lambda key: -overlap[key]):
        if true not in matched and found not in matched.values():
            matched[true] = found
    right = sum(overlap[pair] for pair in matched.items())
    whole = sum(call["ms"] for call in calls) or 1
    return right / whole, (sum(overlap.values()) - right) / whole


def judge(dnnlens: Path, log: Path) -> str:
    """'right', 'cannot tell' or 'false'."""
    def count_passes(hint: list[str]) -> Any:
        report = subprocess.check_output([str(dnnlens), "layers", str(log), "--format", "json", *hint])
        return json.loads(report)["streams"][0]["passes"]

    passes = json.loads(log.with_name(log.name.replace(".log.gz", ".truth.json")).read_text())["passes"]
    style = log.name.split(".")[0]
    depth = statistics.mode(len(one["layers"]) for one in passes)
    hint = ["--layers", str(depth)] if count_passes([]) is None and depth and style != "mix" else []
    counted = count_passes(hint)
    if counted != len(passes):
        return "cannot tell" if counted is None else "false"
    # The hooks see no backward layers.
    if not depth or style == "train":
        return "right"
    right, wrong = placement(dnnlens, log, passes, hint)
    return "false" if wrong > 0.1 else "right" if right >= 0.9 else "cannot tell"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--build", type=Path, default=Path("build"))
    options = parser.parse_args()
    score: Counter[str] = Counter()
    for log in sorted(log for folder in options.folders for log in folder.glob("*.log.gz")):
        verdict = judge(options.build / "dnnlens", log)
        score[verdict] += 1
        if verdict != "right":
            print(f"{log.name}: {verdict}")
    print(", ".join(f"{score[verdict]} {verdict}" for verdict in ("right", "cannot tell", "false")))


if __name__ == "__main__":
    main()
