"""What the command-line tests share. `make check` sets DNNLENS_BUILD."""

import gzip
import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/data"
BUILD = Path(os.environ.get("DNNLENS_BUILD", ROOT / "build")).resolve()
DNNLENS = str(BUILD / "dnnlens")
AVX2 = "Intel AVX2"
AVX512 = "Intel AVX-512 with Intel DL Boost"
AMX = AVX512 + " and bfloat16 support and Intel AMX with bfloat16 and 8-bit integer support"


def trace(name):
    return DATA / "traces" / f"{name}.log.gz"


def text_of(path):
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode()


def expectations():
    """Each recorded log with its right answers; a trace's ground truth is under 'truth'."""
    for index in sorted(DATA.glob("*/expected.json")):
        for name, want in json.loads(index.read_text()).items():
            if index.parent.name == "traces":
                want["truth"] = json.loads((index.parent / name.replace(".log.gz", ".truth.json")).read_text())
                want.update(want["truth"]["onednn"])
            yield index.parent / name, want


def header(isa=AVX2, threads=2, runtime="OpenMP"):
    lines = ["oneDNN v3.7.0 (commit N/A)", f"cpu,runtime:{runtime},nthr:{threads}", f"cpu,isa:{isa}"]
    return "".join(f"onednn_verbose,v1,info,{line}\n" for line in lines)


def call(kind="matmul", shape="8x16:16x4", ms=0.5, impl="jit:avx2", dtype="f32", tags="ab ab ab",
         aux="", attrs="", prop="undef", event="exec"):
    names = {1: ["data"], 2: ["src", "dst"], 3: ["src", "wei", "dst"]}[len(tags.split())]
    tensors = " ".join(f"{name}:{dtype}::blocked:{tag}::f0" for name, tag in zip(names, tags.split()))
    return f"onednn_verbose,v1,primitive,{event},cpu,{kind},{impl},{prop},{tensors},{attrs},{aux},{shape},{ms}\n"


def gelu(shape="1x128x3072", **more):
    return call("eltwise", shape, tags="abc", aux="alg:eltwise_gelu_erf alpha:0 beta:0", **more)


def norm(shape="1x128x768", **more):
    return call("layer_normalization", shape, tags="abc abc", **more)


def linear(k, n, rows=128, **more):
    return call("inner_product", f"mb{rows}ic{k}oc{n}", **more)


def conv(ic=16, oc=32, **more):
    shape = f"mb1_ic{ic}oc{oc}_ih56oh56kh3sh1dh0ph1_iw56ow56kw3sw1dw0pw1"
    return call("convolution", shape, **{"tags": "aBcd8b ABcd8b8a aBcd8b", **more})


def span(name, inside, facts=""):
    return f"dnnlens_verbose,v1,begin,,{facts},{name}\n{inside}dnnlens_verbose,v1,end,,,{name}\n"


def stamped(log, gap=0.01):
    """Gives each call a timestamp, `gap` ms after the one before, and spans theirs. A line "sleep MS" takes that long."""
    clock, lines = 1.7e12, []
    for line in log.splitlines(True):
        if ",primitive,exec," in line:
            line = line.replace(",v1,", f",v1,{clock:.6f},")
            clock += float(line.rsplit(",", 1)[1]) + gap
        clock += float(line[6:]) if line.startswith("sleep ") else 0
        lines.append(line.replace(",begin,,", f",begin,{clock:.6f},").replace(",end,,", f",end,{clock:.6f},"))
    return "".join(lines)


def recorded(log, between, gap):
    """The log as `run` would save it: samples of the functions `between` take turns in each gap of whole milliseconds."""
    lead, clock = "dnnlens_verbose,v1,", 1.7e12
    lines = [f"{lead}start,{clock - 1:.3f},sampling:all cpus:2 onednn:1 mkl:1\n"]
    lines += [f"{lead}function,{number},{function}\n" for number, function in enumerate(["run,libdnnl.so.3,jit_kernel", *between])]
    for line in stamped(log, gap).splitlines(True) or [""] * 100:
        if line.startswith(lead):
            lines.append(line)
            continue
        inside = [0] * int(float(line.rsplit(",", 1)[1])) if line else []
        ids = inside + [1 + turn % len(between) for turn in range(gap)]
        lines += [line, f"{lead}samples,{clock + 0.5:.3f},{' '.join(map(str, ids))}\n"]
        clock += len(ids)
    return "".join(lines) + f"{lead}exit,{clock:.3f},status:0 user_ms:1 system_ms:1 faults:1 threads:4\n"


def threaded(threads, cpus=2, quota_pct=0, ranks=()):
    """The log that `run` would save of threads that start together. Each is (pid, tid, items). An item is a call of whole
    milliseconds, a span's line, or (FUNCTION, MS) for time between the calls. (FUNCTION, MS, "=") has one sample, at its end."""
    lead, start, timed, functions = "dnnlens_verbose,v2,", 1.7e12, [], {"run,libdnnl.so.3,jit_kernel": 0}
    for pid, tid, items in threads:
        clock = start
        for item in items:
            function, ms, *is_one = item if isinstance(item, tuple) else ("run,libdnnl.so.3,jit_kernel", int(float(item.rsplit(",", 1)[1])) if ",exec," in item else 0)
            line = "" if isinstance(item, tuple) else re.sub(r",v1,(?=prim)|(?<=,begin),,|(?<=,end),,", lambda found: f"{found[0][:-1]}{',' * ('v' in found[0])}{clock:.3f},", item)
            if ms:
                line += f"{lead}samples,{pid},{tid},{clock + (ms - 0.5 if is_one else 0.5):.3f},{functions.setdefault(function, len(functions))}{'=' if is_one else '*'}{ms}\n"
            clock += ms
            timed.append((clock, len(timed), f"{lead}thread,{pid},{tid}\n{line}"))
    head = f"{lead}start,{start - 1:.3f},sampling:all cpus:{cpus} quota_pct:{quota_pct} onednn:1 mkl:1\n"
    head += "".join(f"{lead}function,{number},{function}\n" for function, number in functions.items())
    head += "".join(f"{lead}process,{pid},{rank},train.py\n" for rank, pid in enumerate(ranks))
    return head + "".join(text for _, _, text in sorted(timed)) + f"{lead}exit,{max(timed)[0]:.3f},status:0 user_ms:1 system_ms:1 faults:1 threads:4\n"


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        kept = {name: value for name, value in os.environ.items() if "VERBOSE" not in name and name != "COLUMNS"}
        self.env = {**kept, "XDG_CONFIG_HOME": str(self.folder / "config"), "LC_ALL": "C.UTF-8"}

    def save(self, name, content):
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def dnnlens(self, *arguments, log="", status=0, env=None, **more):
        done = subprocess.run(
            [DNNLENS, *map(str, arguments)], input=log if isinstance(log, bytes) else log.encode(),
            **{"stdout": subprocess.PIPE, **more}, stderr=subprocess.PIPE, env={**self.env, **(env or {})}, timeout=300,
        )
        done.stdout, done.stderr = (done.stdout or b"").decode(), done.stderr.decode()
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertNotIn("Sanitizer", done.stderr)
        return done

    def text(self, *arguments, **more):
        """The report with its line breaks taken out."""
        return " ".join(self.dnnlens(*arguments, **more).stdout.split())

    def report(self, *arguments, **more):
        document = json.loads(self.dnnlens("--format", "json", *arguments, **more).stdout)
        self.assertEqual(document["format_version"], 1)
        return document

    def refuses(self, message, *arguments, **more):
        self.assertIn(message, self.dnnlens(*arguments, status=2, **more).stderr)

    def near(self, got, want, within=1e-4):
        self.assertAlmostEqual(got, want, delta=max(1e-5, abs(want) * within))
