#!/usr/bin/env python3
"""Calibrates, runs real primitives or real models, and prints the error of `dnnlens predict`.

Everything runs three times before and after each calibration. A machine's speed can drift, so a calibration
is judged against each op's median time in those six runs, and also against its median in all runs.
The models' constants were chosen on seeds below 100.
"""

import argparse
import json
import signal
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import groupby
from math import nan
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from zoo import MARK

ZOO = Path(__file__).resolve().with_name("zoo.py")

# A model, the same after a change, that change for the rerun, and for predict.
CHANGES = [
    (f"{model}.f32.1", f"{model}.{after}", batch, flags)
    for model in ("generate.llama", "encode.bert", "cnn.resnet50")
    for after, batch, flags in (("f32.1", 8, "--batch 8"), ("bf16.1", 1, "--dtype bf16"), ("int8.1", 1, "--dtype int8"))
    if not (model.startswith("cnn") and after.startswith("int8"))
]

RUNS_BETWEEN = 3
# Of a calibration, only the real ops can be stopped. Its idle threads spin for a while.
CEILINGS_S, REAL_OPS_S, SPINNING_S = 6.5, 21, 0.25
THREADED_MODELS = "generate.llama encode.bert cnn.resnet50 generate.gpt2 encode.vit encode.roberta translate.t5 cnn.mobilenet_v2 cnn.convnext_tiny cnn.vgg11".split()
THREADED_MODELS += "encode.electra encode.mpnet generate.qwen2 image.dinov2 cnn.densenet121 cnn.densenet169 cnn.mnasnet1_0 cnn.resnext50_32x4d".split()
THREADED_MODELS += "cnn.wide_resnet50_2 cnn.regnet_x_1_6gf generate.phi encode.albert".split()


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.dnnlens, self.sweep = str(options.build / "dnnlens"), str(options.sweep or options.build / "samples/sweep")
        self.options, self.folder = options, folder

    def calibration(self, turn: int) -> list[str]:
        """The command, whose last word is the machine file."""
        flags = [word for name in ("kernels", "onednn", "blas") if getattr(self.options, name) for word in (f"--{name}", getattr(self.options, name))]
        return [self.dnnlens, "calibrate", *flags, "-o", str(self.folder / f"machine-{turn}.json")]

    def calibrate(self, turn: int) -> str:
        subprocess.run(self.calibration(turn), check=True, capture_output=True)
        return self.calibration(turn)[-1]

    def record(self, name: str, *command: str) -> Path:
        log = self.folder / f"{name}.log"
        subprocess.run([self.dnnlens, "run", "-o", log, "--", *command], capture_output=True)
        return log

    def report(self, *arguments: Any) -> Any:
        return json.loads(subprocess.run([self.dnnlens, *arguments, "--format", "json"], capture_output=True).stdout)


def sweep(bench: Bench, number: int) -> list[tuple[str, Path]]:
    """One run of all ops: each log, after its set."""
    return [(kind, bench.record(f"sweep-{number}-{kind}-{seed}", bench.sweep, str(seed), kind))
            for kind in ("f32", "bf16", "int8", "cold", "linear", "reorder") for seed in bench.options.seeds]


def sweep_between_calibrations(bench: Bench, count: int) -> list[list[tuple[str, Path]]]:
    runs = []
    for number in range(count):
        if number and number % RUNS_BETWEEN == 0:
            bench.calibrate(number // RUNS_BETWEEN)
        runs.append(sweep(bench, number))
    return runs


def sweep_within_calibrations(bench: Bench, count: int) -> list[list[tuple[str, Path]]]:
    """Each calibration is stopped for every run, so that all of them meet the same load."""
    def give_turn(child: subprocess.Popen[bytes], seconds: float) -> None:
        child.send_signal(signal.SIGCONT)
        time.sleep(seconds)
        child.send_signal(signal.SIGSTOP)
        time.sleep(SPINNING_S)

    children, runs = [], []
    for turn in range(1, bench.options.runs + 1):
        children.append(subprocess.Popen(bench.calibration(turn), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, process_group=0))
        give_turn(children[-1], CEILINGS_S)
    for number in range(count):
        runs.append(sweep(bench, number))
        for child in children:
            give_turn(child, REAL_OPS_S / count)
    for child in children:
        child.send_signal(signal.SIGCONT)
        if child.wait():
            raise subprocess.CalledProcessError(child.returncode, child.args)
    return runs


def time_ops(bench: Bench) -> dict[tuple[str, str], list[Any]]:
    """Each op's rows in the order of its runs. After the first few, so many have each calibration's prediction."""
    rows: dict[tuple[str, str], list[Any]] = defaultdict(list)
    measure = sweep_within_calibrations if bench.options.interleave else sweep_between_calibrations
    for number, logs in enumerate(measure(bench, (bench.options.runs + 1) * RUNS_BETWEEN)):
        machine = ["--machine", bench.calibration(number // RUNS_BETWEEN)[-1]] if number >= RUNS_BETWEEN else []
        for kind, log in logs:
            for row in bench.report("predict", log, *machine)["rows"]:
                group = row["alg"] if row["kind"] == "eltwise" else row["kind"]
                if kind != "cold" or group == "matmul":
                    rows[f"matmul, {kind}" if group == "matmul" and kind != "f32" else group, row["shape"]].append(row)
    return rows


def typical_and_worst(errors: list[float]) -> str:
    return f"{median(errors):.1%} | {max(errors):.1%}"


def errors_of(ops: list[list[Any]], key: str, turns: int, reach: int) -> str:
    """The typical and the worst turn's error, against the runs within `reach` turns of its calibration."""
    def error(runs: list[Any], turn: int) -> float:
        each = len(runs) // (turns + 1)
        near = runs[max(0, turn - reach) * each:(turn + reach) * each]
        return float(abs(runs[turn * each][key] / median(run["measured_ms"] for run in near) - 1))

    return typical_and_worst([median(error(runs, turn) for runs in ops) for turn in range(1, turns + 1)])


def errors_of_timing(ops: list[list[Any]], turns: int) -> str:
    """The same errors for each op's median in all other runs. They show how much the machine drifts."""
    def error(runs: list[Any], turn: int) -> float:
        each = len(runs) // (turns + 1)
        times = [run["measured_ms"] for run in runs]
        first, end = (turn - 1) * each, (turn + 1) * each
        return float(abs(median(times[:first] + times[end:] or [nan]) / median(times[first:end]) - 1))

    return typical_and_worst([median(error(runs, turn) for runs in ops) for turn in range(1, turns + 1)])


def judge_ops(bench: Bench) -> None:
    rows, turns = time_ops(bench), bench.options.runs
    groups: dict[str, list[list[Any]]] = defaultdict(list)
    for (group, shape), runs in sorted(rows.items()):
        groups[group].append(runs)
        if bench.options.each:
            print(group, shape, *(f"{median(run[key] for run in runs[RUNS_BETWEEN:]):.4f}" for key in ("measured_ms", "predicted_ms", "bound_ms")))
    groups["all"] = list(rows.values())
    print("\n| Class | Ops | Typical calibration | Worst | Against all runs | Worst | A real run against all | Worst | The other runs as the prediction | Worst | Least time over bound |")
    print("|---|" + "--:|" * 10)
    for group, ops in groups.items():
        errors = (errors_of(ops, key, turns, reach) for key, reach in (("predicted_ms", 1), ("predicted_ms", turns), ("measured_ms", turns)))
        least = min(run["measured_ms"] / run["bound_ms"] for runs in ops for run in runs[len(runs) // (turns + 1):])
        print(f"| {group} | {len(ops)} | {' | '.join(errors)} | {errors_of_timing(ops, turns)} | {least:.2f} |")


def judge_replay(bench: Bench) -> None:
    library = ["--onednn", bench.options.onednn] if bench.options.onednn else []
    rows = [row for _ in range(bench.options.runs) for kind in ("f32", "int8") for seed in bench.options.seeds
            for row in bench.report("replay", "--top", "all", *library, bench.record("sweep", bench.sweep, str(seed), kind))["rows"]]
    ratios = [row["replay_ms"] / row["measured_ms"] for row in rows if row["replay_ms"]]
    print("| Ops | Same kernel | Median of replayed over logged time | Median distance |\n|--:|--:|--:|--:|")
    print(f"| {len(rows)} | {sum(row['impl'] == row['replay_impl'] for row in rows) / len(rows):.1%} | {median(ratios):.2f} | {median(abs(each - 1) for each in ratios):.1%} |")


def judge_models(bench: Bench) -> None:
    """Whole passes, and predicted speed-ups against reruns. Types that the CPU lacks are left out."""
    def program(name: str, batch: int) -> list[str]:
        return ["env", f"ZOO_SEED={name.split('.')[1]}", f"ZOO_BATCH={batch}", bench.options.torch, "-B", str(ZOO), "--child", f"{name}.both"]

    def own_pass_ms(name: str, batch: int) -> float:
        """The median pass of a run without logging, by the program's own clock."""
        lines = subprocess.run(program(name, batch), capture_output=True, text=True, check=True).stdout.splitlines()
        marks = [float(line.split()[-1]) for line in lines if line.startswith(f"{MARK}pass")]
        return median(end - start for start, end in zip(marks[::2], marks[1::2]))

    passes: dict[str, list[float]] = defaultdict(list)
    gains: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    for turn in range(bench.options.runs):
        machine = bench.calibrate(turn)
        for name, changes in groupby(CHANGES, lambda change: change[0]):
            log, before = bench.record(name, *program(name, 1)), own_pass_ms(name, 1)
            whole = bench.report("predict", log, "--machine", machine, "--threads", "1")["sums"][-1]
            passes[name].append(whole["predicted_ms"] / whole["measured_ms"] - 1)
            for _, after, batch, flags in changes:
                what_if = bench.report("predict", log, "--machine", machine, *flags.split())["what_if"]
                if not what_if["emulated"]:
                    gains[name, flags].append((what_if["speedup"], before * batch / own_pass_ms(after, batch)))
    print("\n| A pass's logged ops | Error |\n|---|--:|")
    for name, errors in passes.items():
        print(f"| {name} | {median(errors):+.0%} |")
    print("\n| Model | Change | Predicted speed-up | Real | Its range | Error |\n|---|---|--:|--:|--:|--:|")
    for (name, flags), pairs in gains.items():
        predicted, reals = median(pair[0] for pair in pairs), [pair[1] for pair in pairs]
        print(f"| {name} | `{flags}` | {predicted:.2f} | {median(reals):.2f} | {min(reals):.2f} to {max(reals):.2f} | {predicted / median(reals) - 1:+.0%} |")


def gains_in_a_turn(child: subprocess.Popen[str]) -> list[float]:
    """The child is stopped between its turns, since its idle threads would spin."""
    assert child.stdin and child.stdout
    child.send_signal(signal.SIGCONT)
    print(file=child.stdin, flush=True)
    line = next(line for line in child.stdout if line.startswith("gains "))
    child.send_signal(signal.SIGSTOP)
    return [float(word) for word in line.split()[1:]]


def judge_threads(bench: Bench) -> None:
    """Predicts from a log on one thread what two gain, and the reverse. The real gain is that of passes that take turns.

    The models take turns too, before and after each calibration, since what a thread gains drifts with the host's load.
    """
    programs = {model: ["env", f"ZOO_SEED={model.split('.')[1]}", bench.options.torch, "-B", str(ZOO)] for model in bench.options.models}
    logs = {(model, own): bench.record(f"{model}.{own}", *program, "--child", f"{model}.f32.{own}.both") for model, program in programs.items() for own in (1, 2)}
    gains: dict[str, list[float]] = defaultdict(list)
    machines = []
    with ExitStack() as stack:
        children = {}
        for model, program in programs.items():
            # The kernel hangs up an orphaned group that has a stopped process: theirs when we die, and not ours.
            children[model] = subprocess.Popen([*program, "--threads", f"{model}.f32.1.both"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                                               process_group=0)
            stack.callback(children[model].kill)
            gains_in_a_turn(children[model])  # to warm up
        for turn in range(bench.options.runs + 1):
            machines += [bench.calibrate(turn)] if turn else []
            for model, child in children.items():
                gains[model] += gains_in_a_turn(child)
    print("| Model | Real speed-up | Its quartiles | Predicted from one thread | Error | Worst | From two | Error | Worst |\n|---|" + "--:|" * 8)
    for model in programs:
        low, real, high = quantiles(gains[model], n=4)
        print(f"| {model} | {real:.2f} | {low:.2f} to {high:.2f} |", end="")
        for own, other in ((1, 2), (2, 1)):
            predicted = [bench.report("predict", logs[model, own], "--machine", each, "--threads", str(other))["what_if"]["speedup"] ** (other - own) for each in machines]
            print(f" {median(predicted):.2f} | {median(predicted) / real - 1:+.0%} | {max((each / real - 1 for each in predicted), key=abs):+.0%} |", end="")
        print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102])
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--kernels", help="for calibrate; avx2 goes with ONEDNN_MAX_CPU_ISA=AVX2")
    parser.add_argument("--onednn", metavar="LIBRARY", help="for calibrate: the one that the samples were built on")
    parser.add_argument("--blas", metavar="LIBRARY", help="for calibrate: the libtorch_cpu.so of --torch")
    parser.add_argument("--sweep", type=Path, help="samples/sweep of another build")
    parser.add_argument("--replay", action="store_true", help="judge replay on the same ops instead")
    parser.add_argument("--interleave", action="store_true", help="spread each calibration over all runs of the ops, which evens out a host's drift")
    parser.add_argument("--each", action="store_true", help="print every op too")
    parser.add_argument("--torch", metavar="PYTHON", help="judge whole models instead, with this Python")
    parser.add_argument("--threads", action="store_true", help="with --torch: judge only changes of the thread count")
    parser.add_argument("--models", nargs="+", default=THREADED_MODELS, help="for --threads")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the logs and machine files there")
    options = parser.parse_args()
    if options.threads and not options.torch:
        parser.error("--threads needs --torch")
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        judge = judge_threads if options.threads else judge_models if options.torch else judge_replay if options.replay else judge_ops
        judge(Bench(options, options.keep or Path(folder)))


if __name__ == "__main__":
    main()
