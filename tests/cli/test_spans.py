"""Spans, and the part of a log between two lines."""

import csv
import json
import os
import sys
import unittest

from support import DATA, Case, call, conv, gelu, linear, recorded, span, stamped

TORCH_PYTHON = os.environ.get("TORCH_PYTHON")
LLAMA = DATA / "stored/modules-v1.log.gz"
TRAIN = """
import torch
from torch import nn
torch.manual_seed(0)
model, x = nn.Sequential(*(nn.Sequential(nn.Linear(64, 64), nn.GELU()) for _ in range(3))), torch.ones(32, 64)
optimizer = torch.optim.SGD(model.parameters(), 0.01)
for _ in range(4):
    model(x).sum().backward()
    optimizer.step()
with torch.no_grad():
    print(torch.compile(model, fullgraph=True, backend="eager")(x).sum().item())
"""


def block(number, ms=1):
    name = f"layers.{number}"
    return span(name, span(f"{name}.up", linear(64, 256, ms=ms)) + span(f"{name}.act", "") + span(f"{name}.down", linear(256, 64, ms=1)))


def model(depth=3, facts="", name="Net"):
    return span(name, "".join(map(block, range(depth))) + linear(64, 10, ms=0.5), facts)


class Spans(Case):
    def calls(self, log, *options):
        return [json.loads(line) for line in self.dnnlens("export", "--to", "jsonl", *options, log=log).stdout.splitlines()]

    def test_spans_give_passes_layers_and_modules(self):
        for log in (model() * 2, stamped(model() * 2)):
            places = [(each["pass"], each["layer"], each["module"], each["pattern"]) for each in self.calls(log)]
            one = [(n, f"layers.{n}.{part}") for n in range(3) for part in ("up", "down")] + [(None, "")]
            self.assertEqual(places, [(number, layer, module, "Net") for number in range(2) for layer, module in one])
            report = self.report("layers", log=log)
            self.assertEqual((report["totals"]["onednn"], report["streams"][0]["passes_told_by"]), ({"calls": 14, "ms": 13}, "spans"))

    def test_spans_are_not_overruled_by_repetition(self):
        log = span("Net", span("layers.0", call() * 5) + span("layers.1", "") + span("layers.2", call())) * 4
        stream = self.report("layers", log=log)["streams"][0]
        self.assertEqual((stream["passes"], stream["layers_per_pass"]), (4, 3))
        self.assertEqual([each["layer"] for each in self.calls(log)[:6]], [0] * 5 + [2])

    def test_calls_outside_spans_are_in_no_pass(self):
        calls = self.calls(call() + model(1) + gelu() + model(1))
        self.assertEqual([(each["phase"], each["module"]) for each in calls if each["pass"] is None], [("set-up", None), ("unexplained", None)])

    def test_a_pass_is_as_long_as_its_span(self):
        log = stamped(("sleep 50\n" + span("Net", "sleep 2\n" + call(ms=1) + "sleep 3\n")) * 5, gap=0)
        stream = self.report("layers", log=log)["streams"][0]
        self.assertEqual((stream["pass_wall_ms"], stream["idle_ms"]), (6, 200))

    def test_lengths_tell_prefill_from_decode(self):
        log = model(facts="length:9") + model(facts="length:1") * 3 + model(2, name="Other")
        patterns = {each["name"]: each["passes"] for each in self.report("layers", log=log)["streams"][0]["patterns"]}
        self.assertEqual(patterns, {"prefill": 1, "decode": 3, "Other": 1})

    def test_a_head_of_one_row_is_no_decoder(self):
        def patterns(*layers):
            log = span("Net", "".join(span(f"layers.{number}", each) for number, each in enumerate(layers)), "batch:1") * 4
            return [each["name"] for each in self.report("layers", log=log)["streams"][0]["patterns"]]

        def product(rows, k, n):
            return call(shape=f"{rows}x{k}:{k}x{n}")

        head, wide = product(1, 64, 10), product(49, 64, 256) + product(49, 256, 64)
        for layers in ([conv(), conv(), head], [conv(), product(1, 32, 64) + head], [wide, wide, head], [product(1, 64, 64)] * 3):
            self.assertEqual(patterns(*layers), ["Net"])
        self.assertEqual(patterns(*[product(1, 64, 256) + product(1, 256, 64)] * 2, head), ["decode"])

    def test_a_log_that_is_cut_keeps_its_whole_passes(self):
        lines = (model() * 4).splitlines(True)
        for cut in range(1, len(lines) // 4):
            for part in (lines[cut:], lines[:-cut]):
                done = self.dnnlens("layers", "--format", "json", log="".join(part))
                stream = json.loads(done.stdout)["streams"][0]
                self.assertEqual((stream["passes"], stream["layers_per_pass"]), (3, 3))
                self.assertRegex(done.stderr, r"standard input:\d+: the span '.*' (has no end|ends here, but has no beginning)")

    def test_a_missing_end_spoils_one_pass(self):
        done = self.dnnlens("layers", log=model() + model().replace("dnnlens_verbose,v1,end,,,Net\n", "") + model() * 2)
        self.assertIn("input:66: the span 'Net' has no end", done.stderr)
        self.assertIn("3 passes", done.stdout)

    def test_mixed_writers_are_not_believed(self):
        lines = (model() * 4).splitlines(True)
        log = "".join(a + b for a, b in zip(lines, lines[5:]))
        self.assertIn("many spans lack", self.report("layers", log=log)["streams"][0]["withdrawn"])
        self.assertEqual({each["module"] for each in self.calls(log)}, {None})

    def test_malformed_and_bottomless_spans(self):
        self.assertIn(":1: skipped a damaged record: a span is", self.dnnlens("ops", log="dnnlens_verbose,v1,begin,Net\n" + call()).stderr)
        self.refuses(":201: spans can nest 200 deep", "ops", log="".join(f"dnnlens_verbose,v1,begin,,,n{n}\n" for n in range(300)))

    def test_names_stay_text(self):
        name = '=cmd("a,b")</script>\\|*\x1b[2J'
        log = span(name, span(name + "x", call())) * 2
        self.assertEqual(self.calls(log)[0]["pattern"], name.replace("\x1b", "?"))
        json.loads(self.dnnlens("export", "--to", "perfetto", log=log).stdout)
        self.assertNotIn("\x1b", self.text("layers", log=log))
        self.assertEqual(self.text("export", "--to", "html", log=log).count("</script>"), self.text("export", "--to", "html", log=call()).count("</script>"))
        (row,) = csv.DictReader(self.dnnlens("ops", "--by", "module", "--format", "csv", log=log).stdout.splitlines())
        self.assertTrue(row["module"].startswith("'=cmd"))

    def test_ops_and_diff_by_module(self):
        rows = self.report("ops", "--by", "module", log=model() * 2)["rows"]
        self.assertEqual({row["module"]: row["ms"] for row in rows}, {"layers.*.up": 6, "layers.*.down": 6, "Net": 1})
        before, after = (self.save(f"{ms}.log", span("Net", block(0, ms) + block(1, ms)) * 9) for ms in (1, 2))
        rows = self.report("diff", "--by", "module", before, after)["rows"]
        self.assertEqual({row["label"]: row["verdict"] for row in rows}, {"layers.*.up": "slower", "layers.*.down": "same"})
        self.refuses("run --modules", "ops", "--by", "module", log=call())

    def test_evidence_names_the_module(self):
        self.assertIn("in layers.*.up: matmul", self.text("doctor", log=span("Net", span("layers.0.up", call(impl="ref:any"))) * 3))

    def test_run_stamps_a_span_that_has_no_time(self):
        script = "for n in 1 2 3; do echo dnnlens_verbose,v1,begin,,,job; sleep 0.2; echo dnnlens_verbose,v1,end,,,job; done"
        log = self.folder / "run.log"
        self.assertNotIn("dnnlens_verbose", self.text("run", "-o", log, "sh", "-c", script))
        self.assertEqual(self.report("layers", log)["streams"][0]["passes"], 3)
        self.assertNotIn(",,,job", log.read_text())

    def test_from_and_until(self):
        log = call(ms=100) + ("go\n" + call(ms=1) + call(ms=2) + "stop\n" + call(ms=50)) * 2
        for options, ms in ((["--from", "^go"], 106), (["--until", "stop"], 103), (["--from", "go", "--until", "stop"], 6)):
            self.assertEqual(self.report("ops", *options, log=log)["totals"]["onednn"]["ms"], ms)
        self.assertEqual(self.report("wall", "--from", "go", "--until", "stop", log=stamped(log, gap=0))["totals"]["span_ms"], 6)
        self.assertIn("--from matches nothing", self.dnnlens("ops", "--from", "never", log=log, status=1).stderr)

    def test_an_excerpt_keeps_whole_passes(self):
        log = model() + span("Net", block(0) + "go\n" + block(1)) + model() * 2 + span("Net", block(0) + "stop\n" + block(1))
        done = self.dnnlens("layers", "--from", "go", "--until", "stop", log=log)
        self.assertEqual((done.stdout[:8], done.stderr), ("2 passes", ""))


class Modules(Case):
    def tree(self, *arguments, pattern=0, **more):
        return self.report("layers", *arguments, **more)["streams"][0]["patterns"][pattern]["modules"]

    def test_a_module_that_logs_nothing_has_its_time(self):
        layer = span("layers.N", span("layers.N.up", call(ms=1)) + span("layers.N.act", "sleep 2\n") + "sleep 0.5\n")
        rows = self.tree(log=stamped(span("Net", layer.replace("N", "0") + layer.replace("N", "1")) * 4, gap=0))
        self.assertEqual([(row["module"], row["part"], row["calls_per_pass"], row["wall_ms"], row["logged_ms"]) for row in rows], [
            ("Net", "whole", 1, 7, 2), ("layers.*", "whole", 2, 7, 2), ("layers.*.up", "whole", 2, 2, 2),
            ("layers.*.act", "whole", 2, 4, 0), ("layers.*", "own", 2, 1, 0), ("Net", "own", 1, 0, 0)])

    def test_spans_without_times_give_no_wall_time(self):
        self.assertEqual({row["wall_ms"] for row in self.tree(log=model() * 3)}, {None})

    def test_spans_alone_are_enough(self):
        log = stamped(span("job", span("load", "sleep 3\n") + span("work", "sleep 9\n")) * 5)
        self.assertEqual([row["wall_ms"] for row in self.tree(log=log)], [12, 3, 9, 0])
        for command in ("summary", "ops", "doctor", "predict"):
            self.assertIn("no-records", self.text(command, log=log, status=int(command != "doctor")))

    def test_a_recorded_llama(self):
        stream = self.report("layers", LLAMA)["streams"][0]
        self.assertEqual({each["name"]: each["passes"] for each in stream["patterns"]}, {"prefill": 2, "decode": 16})
        for pattern in stream["patterns"]:
            rows = pattern["modules"]
            parents = {row["module"] for row in rows if row["part"] == "own"}
            self.near(sum(row["wall_ms"] for row in rows if row["part"] == "own" or row["module"] not in parents), rows[0]["wall_ms"])
            (gate,) = [row for row in rows if row["module"] == "model.layers.*.mlp.gate_proj"]
            self.assertEqual((gate["type"], gate["calls_per_pass"]), ("Linear", stream["layers_per_pass"]))
        self.assertEqual([row["class"] for row in self.report("wall", LLAMA)["rows"] if row["name"] == "reporting modules"], ["logging"])

    def test_the_hook_keeps_the_users_sitecustomize_and_leaves_nothing(self):
        self.save("sitecustomize.py", "MINE = 7")
        (self.folder / "tmp").mkdir()
        show = "import sys; print(getattr(sys.modules['sitecustomize'], 'MINE', None), [p for p in sys.path if 'tmp/dnnlens-' in p], 'torch' in sys.modules)"
        done = self.dnnlens("run", "--modules", sys.executable, "-B", "-c", show, env={"PYTHONPATH": str(self.folder), "TMPDIR": str(self.folder / "tmp")})
        self.assertTrue(done.stdout.startswith("7 [] False\n"))
        self.assertIn("no PyTorch module was called", done.stderr)
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])

    @unittest.skipUnless(TORCH_PYTHON, "TORCH_PYTHON does not name a Python with PyTorch")
    def test_live_training_is_unchanged_and_tells_forward_from_backward(self):
        log = self.folder / "run.log"
        results = [self.text("run", *flag, "-o", log, TORCH_PYTHON, "-c", TRAIN).split()[0] for flag in ([], ["--modules"])]
        self.assertEqual(results[0], results[1])
        trees = {pattern["name"]: pattern["modules"] for pattern in self.report("layers", log)["streams"][0]["patterns"]}
        calls = {row["module"]: row["calls_per_pass"] for row in trees["training step"] if row["part"] == "whole" and row["type"] != "GELU"}
        self.assertEqual(calls, {"training step": 1, "Sequential": 1, "*": 3, "*.*": 3, "backward": 1, "backward *": 3, "backward *.*": 3, "optimizer": 1})


def request(rows, stall=""):
    layers = [(stall if n == 2 else "") + linear(64, 192, rows, ms=0) + linear(64, 64, rows, ms=0) + linear(64, 256, rows, ms=rows / 64) + gelu(f"1x{rows}x256", ms=1) + linear(256, 64, rows, ms=rows / 64) for n in range(4)]
    return layers + [linear(64, 10, rows, ms=0.25)]


class Requests(Case):
    def test_a_stall_is_found_in_a_small_request_among_large_ones(self):
        sizes = [64, 4096, 128, 2048, 64, 1024, 8192, 64, 256] * 3
        for with_spans in (False, True):
            parts = [request(rows, "sleep 150\n" * (n == 13)) for n, rows in enumerate(sizes)]
            passes = [span("Net", "".join(span(f"layers.{n}", each) for n, each in enumerate(one[:-1])) + one[-1]) if with_spans else "".join(one) for one in parts]
            log = stamped("".join(passes), gap=0)
            self.assertRegex(self.text("layers", log=log), r"Pass 13, at line \d+, takes 162 ms, 13.2 times the usual for its size")
            self.assertEqual(self.text("layers", log=log).count("times the usual"), 1)
            report = self.report("layers", "--pass", 13, log=log)
            self.assertEqual((report["layer"], report["rows"][0]["layer"], report["rows"][0]["source"]), (2, 2, "unlogged"))
            self.near(report["rows"][0]["extra_ms"], 150, within=0.001)
            self.near(sum(row["ms"] for row in report["rows"]), report["wall_ms"])
        self.refuses("passes 0 to 26", "layers", "--pass", 27, log=log)

    def test_large_requests_that_make_the_p99_are_named_and_set_beside_their_like(self):
        def log_of(large):
            def layers(rows):
                return span("layers.0", linear(64, 64, rows, ms=rows / 64) + call(shape=f"{rows}x8:8x{rows}", ms=(rows / 64) ** 2))
            return stamped("".join(span("Net", layers(rows), f"batch:1 length:{rows}") for rows in (512 if n in large else 64 for n in range(100))), gap=0)

        log = log_of({39, 79})
        said = self.text("layers", log=log)
        self.assertIn("The longest pass, 39 (512 tokens), takes 72.0 ms and does 14.2 times the work of the median pass (64 tokens). "
                      "Pass 79 (512 tokens) takes 72.0 ms.", said)
        self.assertEqual(self.report("layers", log=log)["streams"][0]["patterns"][0]["max_ms"], 72)
        report = self.report("layers", "--pass", 39, log=log)
        self.near(max(row["usual_ms"] for row in report["rows"]) / report["usual_ms"], 64 / 72)
        self.assertIn("cannot tell which rows are really slow", self.text("layers", "--pass", 39, log=log_of({39})))

    def test_a_slow_op_is_named_far_into_a_log(self):
        usual = "".join(request(64))
        log = stamped(usual * 1200 + usual.replace(",0.25\n", ",40.25\n") + usual * 5, gap=0)
        self.assertIn("Pass 1200,", self.text("layers", log=log))
        row = self.report("layers", "--pass", 1200, log=log)["rows"][0]
        self.assertEqual((row["cause"], round(row["extra_ms"], 2)), ("inner_product 64x64 -> 10", 40))

    def test_samples_say_what_a_gap_held(self):
        log = recorded("".join(request(64)) * 8, ["asleep,,"], gap=1)
        self.assertIn("waiting", self.text("layers", "--pass", 4, "--top", "all", log=log))

    def test_percentiles_first_token_and_rate(self):
        def step(ms, length):
            return span("LM", call(ms=ms), f"batch:2 length:{length}") + "sleep 1\n"

        log = stamped("".join("sleep 500\n" + step(first, 30) + step(9, 1) * 10 for first in (900, 100, 100)) + step(49, 1), gap=0)
        stream = self.report("layers", log=log)["streams"][0]
        self.assertEqual((stream["first_token_ms"], stream["tokens_per_second"]), (100, 100))
        (decode,) = [each for each in stream["patterns"] if each["name"] == "decode"]
        self.assertEqual([decode[key] for key in ("p50_ms", "p90_ms", "p99_ms", "max_ms")], [9, 9, 37, 49])
        self.assertEqual([(each["batch"], each["length"]) for each in stream["first_passes"][:2]], [(2, 30), (2, 1)])


if __name__ == "__main__":
    unittest.main()
