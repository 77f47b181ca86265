"""Spans, and the part of a log between two lines."""

import csv
import json
import unittest

from support import Case, call, gelu, linear, span, stamped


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


if __name__ == "__main__":
    unittest.main()
