"""Passes and layers of models as people run them: fused attention, requests, several models."""

import json
import random
import statistics
import sys
import unittest

from support import DATA, DNNLENS, ROOT, Case, conv, gelu, header, linear, stamped, text_of, trace

sys.path.insert(0, str(ROOT / "bench"))
from layers import judge  # noqa: E402


def zoo(name):
    return DATA / "zoo" / f"{name}.log.gz"


def block(width=768, rows=384, ms=0.5):
    return linear(width, width, rows, ms=ms) * 4 + linear(width, 4 * width, rows, ms=ms) + linear(4 * width, width, rows, ms=ms)


def model(width=768, depth=4, ms=0.5):
    return block(width, ms=ms) * depth + linear(width, 30000, ms=ms)


class Patterns(Case):
    def stream(self, *arguments, **more):
        return self.report("layers", *arguments, **more)["streams"][0]

    def patterns(self, *arguments, **more):
        return {one["name"]: (one["passes"], one["layers_per_pass"]) for one in self.stream(*arguments, **more)["patterns"]}

    def roles(self, name):
        return [place["role"] for place in self.stream(zoo(name))["stacks"][0]["positions"]]

    def test_recorded_models_match_their_hooks(self):
        verdicts = {log.name: judge(DNNLENS, log) for log in DATA.glob("zoo/*.log.gz")}
        self.assertGreater(len(verdicts), 15)
        self.assertEqual({name: verdict for name, verdict in verdicts.items() if verdict != "right"},
                         {"generate.mistral.int8.1.both.log.gz": "cannot tell"})

    def test_tiles_are_one_op_of_a_layer_and_still_count_as_calls(self):
        log = zoo("encode.bert.f32.1.both")
        self.assertEqual(self.roles("encode.bert.f32.1.both"), ["Q", "K", "V", "attention", "output projection", "FFN up", "activation", "FFN down"])
        self.assertEqual(self.report("ops", log)["totals"]["mkl"]["calls"], text_of(log).count(" NThr:"))

    def test_attention_alone_has_passes_but_no_layers(self):
        log = zoo("generate.mistral.int8.1.both")
        self.assertEqual(self.patterns(log), {"prefill": (2, 0), "decode": (16, 0)})
        self.assertEqual(self.report("doctor", log)["model"], "transformer")

    def test_the_router_and_the_experts_are_named(self):
        self.assertEqual(self.roles("generate.mixtral.f32.1.both")[-2:], ["router", "experts"])

    def test_an_encoder_and_its_decoder(self):
        self.assertEqual(self.patterns(zoo("translate.t5.f32.1.both")), {"encoder": (3, 5), "prefill": (3, 2), "decode": (24, 2)})

    def test_beams_are_single_tokens(self):
        self.assertEqual(self.stream(zoo("beam.qwen2.bf16.1.plain"))["phases"]["decode"], 16)

    def test_two_models(self):
        log = DATA / "faults/two-models.log.gz"
        stream = self.stream(log)
        self.assertEqual(self.patterns(log), {"model 1": (400, 0), "model 2": (40, 4)})
        self.assertEqual((stream["passes"], stream["layers_per_pass"], stream["unexplained_pct"]), (440, 4, 0))
        calls = [json.loads(line) for line in self.dnnlens("export", "--to", "jsonl", log).stdout.splitlines()]
        self.assertEqual((calls[0]["pattern"], calls[-1]["pattern"]), ("model 1", "model 2"))

    def test_a_model_that_starts_after_the_first_sample(self):
        self.assertEqual(self.patterns(log=header() + model(256) * 4000 + model(512, 6) * 9), {"model 1": (4000, 4), "model 2": (9, 6)})

    def test_idle_time_is_no_part_of_a_pass(self):
        log = zoo("serve.roberta.bf16.2.onednn")
        truth = json.loads((DATA / "zoo/serve.roberta.bf16.2.onednn.truth.json").read_text())["passes"]
        stream = self.stream(log)
        self.near(stream["pass_wall_ms"], statistics.median(one["wall_ms"] for one in truth[1:]), 0.15)
        self.assertGreater(stream["idle_ms"], 15 * 30)
        (unlogged,) = [f["ms"] for f in self.report("doctor", log)["findings"] if f["id"] == "unlogged-time"]
        self.assertLess(unlogged, sum(one["wall_ms"] for one in truth))

    def test_a_gap_among_calls_without_timestamps_is_not_blamed_on_one_place(self):
        (finding,) = [f for f in self.report("doctor", zoo("image.vit.int8.2.both"))["findings"] if f["id"] == "unlogged-time"]
        self.assertIn("cannot tell where", finding["evidence"][0])

    def test_a_stem_may_have_any_number_of_channels(self):
        for channels in (1, 4, 5, 12):
            self.assertEqual(self.stream(log=(conv(channels, 16) + conv(16, 16) * 4 + conv(16, 16 + channels)) * 7)["passes"], 7)

    def test_equal_convolutions_are_no_layers(self):
        self.assertEqual(self.patterns(zoo("cnn.resnet18.bf16.2.both")), {"model": (7, 0)})

    def test_evidence_from_addresses_and_lengths(self):
        for name, hint, want in (("mkl-compute-bf16.log", [], (4, 6)), ("one-threaded-call.log.gz", [], (8, 6)), ("growing-kv.log.gz", [], (35, 4))):
            stream = self.stream(DATA / "faults" / name, *hint)
            self.assertEqual((stream["passes"], stream["layers_per_pass"]), want, name)

    def test_lapack_calls_are_ops_and_no_model(self):
        log = DATA / "faults/lapack-as-reorder.log"
        self.assertIn("dpotrf", self.text("layers", log))
        self.assertNotIn("MLP", self.text("doctor", log))

    def test_calls_after_the_last_pass_are_unexplained(self):
        stream = self.stream(log=header() + model() * 8 + "".join(conv(n, n + 1) for n in range(8, 48)))
        self.assertEqual(stream["passes"], 8)
        self.near(stream["unexplained_pct"], 100 * 40 / 240)

    def test_markers_are_never_overruled(self):
        log = ("step\n" + conv(3, 8) + conv(8, 16) + "step\n" + model()) * 10
        self.assertEqual(self.patterns("--pass-marker", "^step", log=log), {"model 1": (10, 0), "model 2": (10, 4)})
        self.assertEqual(self.stream("--pass-marker", "^step", log=("step\n" + model() * 2) * 5)["passes"], 5)

    def test_interleaved_workers_are_not_given_a_structure(self):
        stream = self.stream(DATA / "faults/two-workers.log.gz")
        self.assertEqual((stream["passes"], stream["unexplained_pct"]), (None, 100))
        self.assertIn("--split", stream["withdrawn"])

    def test_the_suggested_split_separates_the_ranks(self):
        for tag in ("[rank{}]: ", "[1,{}]<stdout>:", "{}: ", "(Worker pid=7{}) "):
            log = "".join(tag.format(rank) + line for line in (header() + model() * 5).splitlines(True) for rank in (0, 1))
            stream = self.stream(log=log)
            self.assertIsNone(stream["passes"])
            streams = self.report("layers", "--split", stream["suggested_split"], log=log)["streams"]
            self.assertEqual([one["passes"] for one in streams], [5, 5])

    def test_a_depth_that_tears_a_pass_is_withdrawn(self):
        log = header() + block(rows=100) * 8 + block(rows=200) * 8
        self.assertEqual(self.stream("--layers", 4, log=log)["passes"], 4)
        self.assertIn("Check --layers", self.stream("--layers", 5, log=log)["withdrawn"])

    def test_the_limit_on_a_pass_is_named(self):
        self.assertIn("32768 ops", self.text("layers", log="".join(linear(n, n + 1) for n in range(1, 33500)) * 2))

    def test_the_report_is_short_and_keeps_the_costliest_op(self):
        for log in [*DATA.glob("zoo/*.log.gz"), trace("qwen-1.5b-decode"), trace("resnet50-train")]:
            self.assertLessEqual(len(self.dnnlens("layers", log).stdout.splitlines()), 100, log.name)
        layer = gelu() + "".join(linear(64, 65 + n, ms=9 if n == 24 else 0.1) for n in range(25))
        self.assertIn("128x64 -> 89", self.text("layers", log=header() + (layer * 3 + linear(64, 9000)) * 4))

    def test_diff_compares_pattern_with_pattern(self):
        before, after = (DATA / f"faults/two-models{side}.log.gz" for side in ("", "-slower"))
        saved = self.save("saved.json", self.dnnlens("ops", before, "--format", "json").stdout)
        for baseline in (before, saved):
            report = self.report("diff", baseline, after, "--fail-on-regression", status=1)
            self.assertEqual({one["label"]: one["verdict"] for one in report["patterns"]}, {"model 1": "same", "model 2": "slower"})

    def test_another_mix_of_the_same_models_is_no_change(self):
        before, after = (stamped(header() + model(256) * small + model(512, ms=5) * large) for small, large in ((30, 6), (6, 30)))
        report = self.report("diff", self.save("a.log", before), self.save("b.log", after), "--fail-on-regression")
        self.assertEqual({line["verdict"] for line in report["rows"] + report["patterns"]}, {"same"})

    def test_the_gate_sees_unexplained_time(self):
        def log(ms):
            pick = random.Random(1).randrange
            return header() + model() * 20 + "".join(conv(8 + pick(9), 8, ms=ms + pick(9) / 100) for _ in range(200))

        report = self.report("diff", self.save("a.log", log(1)), self.save("b.log", log(3)), "--fail-on-regression", status=1)
        self.assertIn("fit no pattern", report["outcome"])


if __name__ == "__main__":
    unittest.main()
