#!/usr/bin/env python3
"""Makes long logs and times dnnlens on them beside other tools, as ratios within one run.

The logs replay a steady pass of a recorded trace with jittered times, so no two lines are equal.
"""

import argparse
import gzip
import json
import os
import random
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import count, cycle, islice
from pathlib import Path
from typing import Optional

TRACES = Path(__file__).resolve().parent.parent / "tests/data/traces"
AWK_SUM = '$5 == "exec" { ms[$7] += $NF } END { for (kind in ms) print kind, ms[kind] }'
DISTINCT_OPS = 100_000

DECODE_SERVER = """
import sys, torch, transformers as T
torch.set_grad_enabled(False)
model = T.LlamaForCausalLM(T.LlamaConfig(vocab_size=4000, hidden_size=512, intermediate_size=2048, num_hidden_layers=8, num_attention_heads=8)).eval()
token, cache = torch.ones(1, 1).long(), model(torch.ones(1, 32).long()).past_key_values
for request in sys.stdin:
    for _ in range(int(request)):
        model(token, past_key_values=cache)
    cache.crop(-int(request))
    print("done", file=sys.stderr, flush=True)
"""
STEPS_IN_TURN = 8
# Sampling slows down between these two ranges of turns.
PHASES = (range(8, 20), range(32, 92))

Command = list[str]


def steady_pass(name: str) -> tuple[list[str], list[str]]:
    """A trace's header, and the lines of its third pass."""
    lines = gzip.decompress((TRACES / f"{name}.log.gz").read_bytes()).decode().splitlines()
    first, last = json.loads((TRACES / f"{name}.truth.json").read_text())["passes"][2]["lines"]
    return [line for line in lines if ",info," in line], lines[first - 1 : last]


def stamped(calls: Iterator[tuple[str, float]]) -> Iterator[str]:
    jitter, clock = random.Random(1).uniform, 1.7e12
    for descriptor, usual in calls:
        ms = usual * jitter(0.9, 1.1)
        yield f"onednn_verbose,v1,{clock:.6f},{descriptor},{ms:g}"
        clock += ms + 0.05


def resnet_log() -> Iterator[str]:
    header, lines = steady_pass("resnet50-nchw")
    calls = [line.split(",", 3)[3].rsplit(",", 1) for line in lines]
    yield from header
    yield from stamped(cycle([(descriptor, float(ms)) for descriptor, ms in calls]))


def mkl_log() -> Iterator[str]:
    """Every line has a new address for its result."""
    _, lines = steady_pass("qwen-1.5b-decode-mkl")
    parts = [re.split(r"0x\w+(?=,\d+(?:,\d+,\d+)?\))|(?<=\) )[\d.]+", line) for line in lines]
    jitter = random.Random(1).uniform
    for number, (head, middle, tail) in enumerate(cycle(parts)):
        yield f"{head}{0x7F0000000000 + 64 * number:#x}{middle}{jitter(10, 900) / (100 if tail[0] == 'm' else 1):.2f}{tail}"


def recorded_log() -> Iterator[str]:
    """The MKL log's products as `run` saves them, with a sample per millisecond."""
    lead, clock, sampled = "dnnlens_verbose,v2,", 1.7e12, 1.7e12
    pick, jitter = random.Random(1).randrange, random.Random(1).uniform
    yield f"{lead}start,{clock:.3f},sampling:all cpus:2 onednn:1 mkl:1"
    yield f"{lead}thread,7,7"
    yield from (f"{lead}function,{number},run,libtorch_cpu.so,at::native::kernel_{number}" for number in range(300))
    products = re.findall(r"SGEMM\((.),.,(\d+),(\d+),(\d+),\w+,(\w+),.*\) [\d.]+(.)s .*NThr:(\d)", "\n".join(steady_pass("qwen-1.5b-decode-mkl")[1]))
    for order, n, m, k, weights, unit, threads in cycle(products):
        ms = jitter(10, 900) / (100 if unit == "m" else 1000)
        key = f"mkl,sgemm,{'threads:1' * (threads == '1')},f32:f32:f32,ab:{'ba' if order == 'T' else 'ab'}:ab,{m}x{k}:{k}x{n}"
        yield f"{lead}op,{clock:.6f},{ms:.6f},{threads},{int(weights, 16) % 65521},{key}"
        clock += ms + 0.05
        while clock > sampled + 100:
            yield f"{lead}samples,7,7,{sampled:.3f},{' '.join(str(pick(300)) for _ in range(100))}"
            sampled += 100


def many_ops_log() -> Iterator[str]:
    tensors = " ".join(f"{name}:f32::blocked:ab::f0" for name in ("src", "wei", "dst"))
    head = f"primitive,exec,cpu,matmul,brg_matmul:avx2,undef,{tensors},,,"
    pick = random.Random(1).randrange
    yield from stamped((f"{head}{1 + pick(DISTINCT_OPS)}x768:768x768", 0.5) for _ in count())


def write_log(path: Path, lines: Iterator[str], calls: int) -> Path:
    with path.open("w") as out:
        out.writelines(line + "\n" for line in islice(lines, calls))
    return path


def measure(command: Command, stdin: Optional[int] = None) -> tuple[float, float]:
    """Seconds, and peak memory in MiB."""
    with tempfile.NamedTemporaryFile("r") as peak:
        timed = ["/usr/bin/time", "-f", "%M", "-o", peak.name, *command]
        start = time.perf_counter()
        subprocess.run(timed, stdin=stdin, stdout=subprocess.PIPE, check=True)
        return time.perf_counter() - start, int(peak.read()) / 1024


def compare(name: str, command: Command, log: Path, runs: int) -> None:
    pairs = [(measure(command), measure(["wc", "-l", str(log)])) for _ in range(runs)]
    ratio = statistics.median(own[0] / counting[0] for own, counting in pairs)
    print(f"| {log.stem} | {name} | {ratio:.1f} | {max(own[1] for own, _ in pairs):.0f} |", flush=True)


def from_pipe(command: Command, log: Path, copies: int) -> tuple[float, float]:
    with subprocess.Popen(["cat", *[str(log)] * copies], stdout=subprocess.PIPE) as feed:
        assert feed.stdout
        return measure(command, feed.stdout.fileno())


def growth(dnnlens: str, log: Path) -> None:
    print("\n| From a pipe | Time of 10 times the calls | Peak MiB |\n|---|--:|--:|")
    for command in ("ops", "summary"):
        short = statistics.median(from_pipe([dnnlens, command], log, 1)[0] for _ in range(3))
        long, peak = from_pipe([dnnlens, command], log, 10)
        print(f"| {command} | {long / short:.1f} | {peak:.0f} |", flush=True)


def tracing_cost(dnnlens: str, encoder: Path, folder: Path, runs: int) -> None:
    """The encoder's span, as its own timestamps give it, in runs that take turns."""
    log = folder / "encoder.log"
    program = [str(encoder), "--passes", "300"]

    def span(way: str) -> float:
        if way == "file":
            with log.open("w") as out:
                variables = {**os.environ, "DNNL_VERBOSE": "1", "DNNL_VERBOSE_TIMESTAMP": "1"}
                subprocess.run(program, stdout=out, env=variables, check=True)
        else:
            subprocess.run([dnnlens, *way.split(), "-o", str(log), "--", *program], stdout=subprocess.DEVNULL, check=True)
        report = subprocess.check_output([dnnlens, "ops", str(log), "--format", "json"])
        return float(json.loads(report)["totals"]["span_ms"])

    ways = ["run", "run --no-samples", "file"]
    rounds = [{way: span(way) for way in random.Random(turn).sample(ways, len(ways))} for turn in range(runs)]
    print("\n| The encoder under `run`, against | Median | Quartiles |\n|---|--:|--:|")
    for way in ways[1:]:
        low, median, high = statistics.quantiles([spans["run"] / spans[way] for spans in rounds], n=4)
        print(f"| {way} | {median:.3f} | {low:.3f} to {high:.3f} |")


def start_decoder(python: str, *launcher: str) -> "subprocess.Popen[str]":
    return subprocess.Popen([*launcher, python, "-c", DECODE_SERVER], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                            text=True, start_new_session=True)


def decode(decoder: "subprocess.Popen[str]") -> None:
    assert decoder.stdin and decoder.stderr
    print(STEPS_IN_TURN, file=decoder.stdin, flush=True)
    next(line for line in decoder.stderr if line == "done\n")


def take_turn(decoder: "subprocess.Popen[str]") -> float:
    """Seconds per step. The recorder is stopped with its program, so all of its work falls within their turns."""
    start = time.perf_counter()
    os.killpg(decoder.pid, signal.SIGCONT)
    decode(decoder)
    os.killpg(decoder.pid, signal.SIGSTOP)
    return (time.perf_counter() - start) / STEPS_IN_TURN


def mean_steps(python: str, ways: dict[str, Command], shuffler: random.Random) -> dict[tuple[str, range], float]:
    decoders = {way: start_decoder(python, *ways[way]) for way in shuffler.sample(list(ways), len(ways))}
    try:
        rounds = [{way: take_turn(decoders[way]) for way in shuffler.sample(list(ways), len(ways))} for _ in range(PHASES[-1].stop)]
    finally:
        for decoder in decoders.values():
            os.killpg(decoder.pid, signal.SIGCONT)
            decoder.communicate()
    return {(way, phase): statistics.mean(rounds[turn][way] for turn in phase) for way in ways for phase in PHASES}


def decode_cost(dnnlens: str, python: str, starts: int) -> None:
    """Programs that are alive together take short turns, which takes out the machine's drift. Where a
    process's weights lie changes its speed too, so they are started afresh several times."""
    ways: dict[str, Command] = {"unlogged": [], "unlogged again": []}
    ways |= {f"`{words}`": [dnnlens, *words.split(), "--"] for words in ("run --no-samples", "run", "run --modules")}
    runs = [mean_steps(python, ways, random.Random(start)) for start in range(starts)]
    step_ms = 1e3 * statistics.median(steps["unlogged", PHASES[-1]] for steps in runs)
    print(f"| A decode step of {step_ms:.1f} ms |", *(f"Steps {phase.start * STEPS_IN_TURN} to {phase.stop * STEPS_IN_TURN} | Range |" for phase in PHASES))
    print("|---|" + "--:|--:|" * len(PHASES))
    for way in list(ways)[1:]:
        phases = [[steps[way, phase] / steps["unlogged", phase] for steps in runs] for phase in PHASES]
        print(f"| {way} |", *(f"{statistics.median(ratios):.3f} | {min(ratios):.3f} to {max(ratios):.3f} |" for ratios in phases), flush=True)


def recorder_memory(dnnlens: str, python: str, minutes: int) -> None:
    recorder = start_decoder(python, dnnlens, "run", "--modules", "--")
    print("\n| Minute | The recorder's own memory, MiB |\n|--:|--:|")
    for minute in range(1, minutes + 1):
        end = time.monotonic() + 60
        while time.monotonic() < end:
            decode(recorder)
        kib = re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{recorder.pid}/status").read_text())[0]
        print(f"| {minute} | {int(kib) / 1024:.1f} |", flush=True)
    recorder.communicate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--calls", type=int, default=2_000_000)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--converter", help="the path of oneDNN's verbose_converter.py")
    parser.add_argument("--torch", metavar="PYTHON", help="only measure what run costs a small Llama, with this Python")
    parser.add_argument("--minutes", type=int, help="with --torch: only watch the recorder's memory for this long")
    options = parser.parse_args()
    dnnlens = str(options.build / "dnnlens")
    if options.torch and options.minutes:
        recorder_memory(dnnlens, options.torch, options.minutes)
        return
    if options.torch:
        decode_cost(dnnlens, options.torch, options.runs)
        return
    makers: dict[str, Callable[[], Iterator[str]]] = {"resnet": resnet_log, "mkl": mkl_log, "run": recorded_log, "many-ops": many_ops_log}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        logs = [write_log(folder / f"{kind}.log", make(), options.calls) for kind, make in makers.items()]
        os.sync()
        print("| Log | Command | Times `wc -l` | Peak MiB |\n|---|---|--:|--:|")
        for log in logs:
            for command in ("ops", "summary"):
                compare(f"dnnlens {command}", [dnnlens, command, str(log)], log, options.runs)
        compare("awk sum", ["awk", "-F,", AWK_SUM, str(logs[0])], logs[0], 3)
        if options.converter:
            breakdown = [sys.executable, options.converter, "-i", str(logs[0]), "-g", "breakdown"]
            compare("verbose_converter", breakdown, logs[0], 1)
        growth(dnnlens, logs[0])
        if (options.build / "samples/encoder").exists():
            tracing_cost(dnnlens, options.build / "samples/encoder", folder, 2 * options.runs + 1)


if __name__ == "__main__":
    main()
