import json
import random
import statistics
import unittest

from support import Case, conv, expectations, gelu, header, linear, norm, stamped, text_of, trace

QKV = linear(768, 768) * 3
FEED_FORWARD = linear(768, 3072) + gelu() + linear(3072, 768)
LAYER = QKV + linear(768, 768) + FEED_FORWARD
HEAD = linear(768, 30000)


class Layers(Case):
    def stream(self, *arguments, **more):
        return self.report("layers", *arguments, **more)["streams"][0]

    def counts(self, *arguments, **more):
        stream = self.stream(*arguments, **more)
        return stream["passes"], stream["layers_per_pass"], stream["layer_count"]

    def assert_typical(self, got, spans):
        low, _, high = statistics.quantiles([span["wall_ms"] for span in spans], n=4)
        self.assertTrue(0.9 * low <= got <= 1.1 * high, f"{got} is not within {low} to {high}")

    def check_against_truth(self, path, want):
        passes = want["truth"]["passes"]
        depth = want.get("layers", len(passes[0]["layers"]))
        hint = ["--layers", depth] if want.get("needs_hint") else []
        if hint:
            self.assertEqual(self.counts(path), (None, None, depth * len(passes)))
        got = self.stream(path, *hint)
        self.assertEqual(got["passes"], len(passes))
        stamped_log = want["calls"] and "ONEDNN_VERBOSE_TIMESTAMP" in want["truth"]["env"]
        self.assertEqual(got["pass_wall_ms"] is not None, bool(stamped_log))
        if stamped_log and len(passes) > 4:
            self.assert_typical(got["pass_wall_ms"], passes[1:])
        if depth:
            self.assertEqual(got["layers_per_pass"], depth)
        homes = {line: (p, n) for p, one in enumerate(passes) for n, layer in enumerate(one["layers"])
                 for line in range(layer["lines"][0], layer["lines"][1] + 1)}
        pass_of = {line: p for p, one in enumerate(passes) for line in range(one["lines"][0], one["lines"][1] + 1)}
        calls = [json.loads(line) for line in self.dnnlens("export", "--to", "jsonl", path, *hint).stdout.splitlines()]
        judged = [call for call in calls if call["line"] in pass_of and call["class"] != "reorder" and call["phase"] != "set-up"]
        self.assertGreater(len(judged), len(passes))
        for call in judged:
            self.assertEqual(call["pass"], pass_of[call["line"]], call)
            if call["line"] in homes:
                self.assertEqual(call["layer"], homes[call["line"]][1], call)

    def test_recorded_traces_match_their_ground_truth(self):
        for path, want in expectations():
            if "truth" in want:
                with self.subTest(path.name):
                    self.check_against_truth(path, want)

    def test_a_decoder_has_phases_roles_and_a_projection(self):
        stream = self.stream(trace("qwen-1.5b-decode"))
        self.assertEqual(stream["phases"], {"partial": 0, "warm-up": 0, "prefill": 1, "decode": 12})
        roles = ["Q", "K", "V", "attention scores", "attention values", "output projection", "FFN gate", "FFN up", "FFN down"]
        self.assertEqual([place["role"] for place in stream["stacks"][0]["positions"]], roles)
        self.assertEqual([place["role"] for place in stream["outside_layers"]], ["logits"])
        self.near(stream["projected_pass_ms"], stream["pass_wall_ms"], 0.03)

    def test_a_cnn_has_a_stack_per_stage(self):
        stacks = self.stream(trace("resnet50-nchw"))["stacks"]
        self.assertEqual([stack["layers"] for stack in stacks], [2, 3, 5, 2])
        self.assertEqual({"kh3" in stack["positions"][1]["shape"] for stack in stacks}, {True})

    def test_an_encoder_and_a_decoder_are_two_stacks(self):
        log = header() + (LAYER * 6 + (QKV * 2 + linear(768, 768) * 2 + FEED_FORWARD) * 5 + HEAD) * 4
        self.assertEqual([stack["layers"] for stack in self.stream(log=log)["stacks"]], [6, 5])

    def test_requests_are_not_passes(self):
        request = linear(32, 64) + (LAYER * 4 + HEAD) * 6
        self.assertEqual(self.counts(log=header() + request * 3), (18, 4, 72))

    def test_experts_in_a_prefill_add_no_pass(self):
        def step(rows, experts):
            routed = linear(768, 8, rows) + linear(768, 3072, rows) * experts + linear(3072, 768, rows) * experts
            return (linear(768, 768, rows) * 4 + routed) * 6 + linear(768, 30000, rows)

        self.assertEqual(self.counts(log=header() + step(20, 6) + step(1, 2) * 9)[:2], (10, 6))

    def test_without_timestamps_wall_time_is_unknown(self):
        stream = self.stream(trace("qwen-1.5b-decode-mkl"))
        self.assertEqual((stream["layer_wall_ms"], stream["pass_wall_ms"]), (None, None))
        self.near(stream["pass_busy_ms"], 411, 0.01)

    def test_an_excerpt_has_layers_but_no_passes(self):
        log = stamped(norm() + (norm() + gelu() + norm()) * 3, gap=2)
        self.assertEqual(self.counts(log=log), (None, None, 3))
        self.near(self.stream(log=log)["layer_wall_ms"], 7.5)
        self.assertIn("--layers N", self.text("layers", log=log))

    def test_a_config_gives_the_depth(self):
        for spelling in ("num_hidden_layers", "n_layers", "n_layer"):
            config = self.save("config.json", json.dumps({spelling: 4}).encode("utf-8-sig"))
            self.assertEqual(self.counts("--config", config, log=header() + gelu() * 12), (3, 4, 12))
        self.refuses("config.json:2: field \"n_layer\"", "layers", "--config", self.save("config.json", '{\n"n_layer": "4"}'))
        self.refuses("no number of layers", "layers", "--config", self.save("config.json", "{}"))

    def test_a_hint_against_the_evidence_is_pointed_out(self):
        self.assertIn("another depth", self.text("layers", "--layers", 5, trace("qwen-1.5b-decode")))

    def test_markers_settle_passes_and_layers(self):
        log = "".join(f"step {n}\n" + "block\n".join(["", *[gelu()] * 5]) for n in range(3))
        self.assertEqual(self.counts("--pass-marker", "^step", log=log), (3, 5, 15))
        self.assertEqual(self.counts("--pass-marker", "^step", "--layer-marker", "block", log=log), (3, 5, 15))
        self.assertEqual(self.counts("--layer-marker", "block", log=("block\n" + gelu() * 2) * 6), (None, None, 6))
        self.assertIn("--pass-marker matches nothing", self.dnnlens("layers", "--pass-marker", "epoch", log=log).stderr)

    def test_interleaved_ranks_are_separated(self):
        ranks = [text_of(trace(name)).splitlines(True) for name in ("resnet50-nchw", "tf-encoder")]
        order = [rank for rank, lines in enumerate(ranks) for _ in lines]
        random.Random(1).shuffle(order)
        mixed = "".join(f"[rank{rank}] {ranks[rank].pop(0)}" for rank in order)
        streams = self.report("layers", "--split", r"\[rank(\d+)\]", log=mixed)["streams"]
        self.assertEqual([(stream["name"], stream["passes"]) for stream in streams], [("0", 10), ("1", 8)])

    def test_each_run_has_its_own_warm_up(self):
        stream = self.stream(log=text_of(trace("resnet50-compiled")) * 2)
        self.assertEqual(stream["phases"], {"partial": 0, "warm-up": 2, "prefill": 0, "steady": 18})

    def test_stragglers_are_pointed_out(self):
        slow = LAYER.replace(",0.5\n", ",1.5\n")
        one = LAYER * 2 + slow + LAYER * 2 + HEAD
        text = self.text("layers", log=stamped(header() + one * 6 + one.replace(",0.5\n", ",5\n") + one))
        self.assertIn("Layer 2 takes 10.6 ms, 3.0 times as long as the others of its stack", text)
        self.assertRegex(text, r"Pass 6, at line 220, takes")
        self.assertNotRegex(self.text("layers", log=stamped(header() + (LAYER * 5 + HEAD) * 8)), "times")

    def test_a_model_without_blocks_gets_its_pass(self):
        stream = self.stream(log=(conv(3, 16) + conv(16, 32) + linear(32, 10)) * 5)
        self.assertEqual((stream["passes"], stream["layers_per_pass"], len(stream["outside_layers"])), (5, 0, 3))

    def test_a_pause_between_passes_is_not_the_first_layers(self):
        gemm = "MKL_VERBOSE SGEMM(T,N,{},128,{},0x1,0x2,64,0x3,64,0x4,0x5,64) 9.00us TID:0 NThr:2\n".format
        log = header()
        for number in range(6):
            for layer in range(4):
                timed = gelu(ms=1).replace("v1,", f"v1,{1.7e12 + 100 * number + 5 * layer:.6f},")
                log += gemm(3072, 768) + timed + gemm(768, 3072)
            log += gemm(30000, 768)
        walls = [part["wall_ms"] for part in self.stream(log=log)["parts"] if part["layer"] is not None]
        self.assertEqual([round(wall) for wall in walls], [5] * 4)

    def test_a_head_like_a_projection_is_found_wherever_the_log_is_cut(self):
        lines = ((LAYER * 4 + linear(768, 768, rows=1)) * 6).splitlines(keepends=True)
        for start in range(29):
            stacks = self.stream(log="".join(lines[start:-3]))["stacks"]
            self.assertEqual([stack["layers"] for stack in stacks], [4], start)

    def test_the_slowest_layer_is_the_one_that_usually_is(self):
        def layers(spike):
            return "".join(linear(64, 256, ms=1.1 if layer == 2 else 1) + gelu(ms=spike if layer == 0 else 1) + linear(256, 64) for layer in range(4))
        (stream,) = self.report("layers", log="".join(conv(3, 8) + layers(spike) for spike in (1, 1, 50, 1, 1, 1)))["streams"]
        self.assertEqual(stream["slowest_layer"], 2)
        self.near(next(part["times_usual"] for part in stream["parts"] if part["layer"] == 2), 2.6 / 2.5)


if __name__ == "__main__":
    unittest.main()
