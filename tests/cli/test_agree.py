"""One figure has one value, whichever command prints it."""

import json
import random
import re
import unittest

from support import DATA, Case, gelu, header, linear, norm, recorded, span, stamped, text_of, trace

FUNCTIONS = ["run,libopenblas.so.0,sgemm_kernel_ZEN", "run,python3.11,_PyEval_EvalFrameDefault", "asleep,,"]


def generated(seed):
    """One or two models with slow first calls and stalls; perhaps with spans, pauses, samples or a cut end."""
    pick = random.Random(seed)
    has_spans, is_sampled = pick.random() < 0.5, pick.random() < 0.3

    def model(name, width, slowdown):
        def ms():
            return pick.randint(1, 3) * slowdown * (20 if pick.random() < 0.01 else 1)

        def part(label, calls):
            return span(label, calls) if has_spans and not is_sampled else calls

        layers = "".join(part(f"layers.{number}", norm(f"1x128x{width}", ms=ms()) + linear(width, 4 * width, ms=ms())
                              + gelu(f"1x128x{4 * width}", ms=ms()) + linear(4 * width, width, ms=ms())) for number in range(3))
        return part(name, layers + linear(width, 1000, ms=ms()))

    models = [("Small", 64), ("Large", 256)][: pick.randint(1, 2)]
    log = "".join(model(*each, 5 if turn == 0 else 1) + ("" if is_sampled else f"sleep {pick.choice([0, 0, 0, 900])}\n")
                  for each in models for turn in range(pick.randint(5, 40)))
    lines = (recorded(log, FUNCTIONS, gap=3) if is_sampled else header() + stamped(log)).splitlines(True)
    return "".join(lines[: len(lines) - pick.choice([0, 7])])


class Agreement(Case):
    def page(self, log):
        return json.loads(re.search(r'type="application/json">(.*)</script>', self.dnnlens("export", "--to", "html", log).stdout)[1])

    def agree_on_a_pass(self, log, pattern, *choice):
        wall = self.report("wall", log, *choice)
        self.assertEqual(wall["pattern"], pattern["name"])
        self.near(sum(row["ms_per_pass"] or 0 for row in wall["classes"]), pattern["mean_ms"])
        self.near(sum(row["ms"] for row in wall["rows"]), wall["wall_ms"])
        self.near(sum(row["ms"] for row in wall["parts"]), wall["wall_ms"])
        what_if = self.report("predict", log, "--machine", "zen5", "--dtype", "bf16", "--pattern", pattern["name"])["what_if"]
        self.near(what_if["today_ms"], pattern["mean_ms"])
        if "modules" in pattern:
            self.near(pattern["modules"][0]["wall_ms"], pattern["mean_ms"])
        logged = {row["class"] for row in wall["rows"] if row["source"] == "logged"}
        for row in self.report("ops", log, "--by", "class", *choice)["rows"]:
            if row["ms_per_pass"]:
                self.assertIn(row["class"], logged)
        return wall

    def agree(self, log):
        (stream,) = self.report("layers", log)["streams"]
        if not stream["passes"] or stream["pass_wall_ms"] is None:
            return False
        patterns = {pattern["name"]: pattern for pattern in stream["patterns"] if pattern["mean_ms"] is not None}
        for name, pattern in patterns.items():
            self.agree_on_a_pass(log, pattern, "--pattern", name)
        wall = self.agree_on_a_pass(log, patterns[self.report("wall", log)["pattern"]])
        summary, page, diff = self.report("summary", log), self.page(log), self.report("diff", log, log)
        self.assertEqual(page["wall"]["classes"], wall["classes"])
        self.assertEqual(summary.get("wall", wall)["classes"], wall["classes"])
        self.assertEqual({summary["seen_pct"], page["seen_pct"]}, {wall["named_pct"]})
        for other in (summary["streams"][0], page["stream"]):
            self.assertEqual([each["mean_ms"] for each in other["patterns"]], [each["mean_ms"] for each in stream["patterns"]])
        saved = self.save("saved.json", self.dnnlens("ops", log, "--format", "json").stdout)
        for report in (diff, self.report("diff", saved, log)) if diff["basis"] == "pass" else ():
            for row in report["patterns"] or [{**report["account"][-1], "label": wall["pattern"]}]:
                self.near(row["before_steady_ms"], patterns[row["label"]]["mean_ms"])
                self.near(row["after_steady_ms"], patterns[row["label"]]["mean_ms"])
        return True

    def test_every_log_of_the_tests(self):
        timed = 0
        for log in sorted(path for folder in ("traces", "zoo", "stored", "faults", "amx") for path in (DATA / folder).glob("*.log*")):
            if log.name in ("ov-cpu-verbose.log", "perf-report.log", "graph-check-as-error.log", "no-time-field.log"):  # They have no call.
                continue
            with self.subTest(log.name):
                timed += self.agree(log)
        self.assertGreater(timed, 30)

    def test_tiles_are_attention_everywhere(self):
        log = DATA / "zoo/encode.bert.f32.1.both.log.gz"
        calls = [json.loads(line) for line in self.dnnlens("export", "--to", "jsonl", log).stdout.splitlines()]
        tiles = sum(call["class"] == "attention" for call in calls)
        events = json.loads(self.dnnlens("export", "--to", "perfetto", log).stdout)["traceEvents"]
        self.assertEqual(sum(event.get("cat") == "attention" for event in events), tiles)
        self.assertIn(f"attention {tiles} ", self.text("ops", log, "--by", "class"))
        self.assertIn("attention", [row["label"] for row in self.report("diff", log, log, "--by", "class")["rows"]])
        self.assertIn("attention", [row["class"] for row in self.report("predict", log)["rows"]])

    def test_generated_logs(self):
        for seed in range(25):
            with self.subTest(seed):
                self.assertTrue(self.agree(self.save("generated.log", generated(seed))))

    def test_a_cut_pass_stays_out_of_the_mean(self):
        log = self.save("cut.log", "".join(text_of(trace("resnet50-nchw")).splitlines(True)[:830]))
        self.assertTrue(self.agree(log))
        self.near(self.report("wall", log)["mean_ms"], 169, within=0.02)


if __name__ == "__main__":
    unittest.main()
