import json
import random
import unittest

from support import AVX512, DATA, Case, call, conv, gelu, header, linear, norm, stamped, trace

BEFORE, AFTER = (DATA / f"cases/reduce-{side}.log.gz" for side in ("before", "after"))


def noisy(passes, seed, *calls):
    """Repeats (line, ms) pairs with 5% of noise."""
    jitter = random.Random(seed).gauss
    return "".join(line.replace(",0.5\n", f",{ms * jitter(1, 0.05):g}\n") for _ in range(passes) for line, ms in calls)


SOFTMAX = call("softmax", "8x4", tags="ab ab")


class Diff(Case):
    def compare(self, before, after, *options, **more):
        return self.report("diff", self.save("before.log", before), self.save("after.log", after), *options, **more)

    def verdicts(self, *arguments, **more):
        return {row["label"]: row["verdict"] for row in self.compare(*arguments, **more)["rows"]}

    def test_the_sentence_for_a_pull_request(self):
        sentence = "End to end 6.173 s to 5.295 s; reduction 732 ms (13.6% of logged time) to 126 ms (2.7%)."
        self.assertIn(sentence, self.text("diff", BEFORE, AFTER))
        self.assertIn("| faster | ref:any -> jit:avx512_core |", self.text("diff", BEFORE, AFTER, "--format", "markdown"))

    def test_the_causes_come_in_plain_sentences_by_size(self):
        report = self.report("diff", trace("resnet50-nchw"), trace("resnet50-compiled"))
        self.assertEqual([cause["sentence"] for cause in report["causes"]], ["The time between the logged calls shrinks (-55.5 ms).", "158 layout conversions are gone, but for set-up (-31.7 ms)."])
        self.assertEqual(report["causes"][1]["change_ms"], report["rows"][0]["change_ms"])
        self.assertIn("inner_product replaces sgemm, and takes 31.0% less time", self.text("diff", trace("qwen-1.5b-decode-mkl"), trace("qwen-1.5b-decode")))
        self.assertEqual(self.report("diff", AFTER, AFTER)["causes"], [])

    def test_the_whole_difference_is_accounted_for(self):
        report = self.report("diff", trace("resnet50-nchw"), trace("resnet50-compiled"))
        _, unlogged, whole = report["account"]
        self.near(sum(row["change_ms"] for row in report["rows"]) + unlogged["change_ms"], whole["change_ms"])
        self.assertEqual((report["rows"][0]["kind"], report["rows"][0]["verdict"]), ("reorder", "removed"))

    def test_every_difference_is_named_and_the_kernel_first(self):
        before, after = (DATA / f"faults/diff-blames-layout{side}.log" for side in ("-before", ""))
        self.assertIn("with another kernel, another algorithm and another layout", self.text("diff", before, after))

    def test_fusion_is_recognised_and_passes_the_gate(self):
        before, after = (DATA / f"faults/diff-misses-fusion{side}.log" for side in ("-before", ""))
        self.assertIn("now fused into", self.text("diff", before, after, "--fail-on-regression"))
        self.assertIn("no longer fused into", self.text("diff", after, before))

    def test_calls_that_are_gone_excuse_no_unrelated_op(self):
        pack, slow = call("reorder", "16x4", tags="ab ba"), SOFTMAX.replace("jit:avx2", "ref:any")
        before = noisy(50, 1, (pack, 2), (call(), 1), (SOFTMAX, 0.1))
        self.compare(before, noisy(50, 2, (call(), 2), (SOFTMAX, 0.1)), "--fail-on-regression")
        self.compare(before, noisy(50, 2, (call(), 1), (slow, 1)), "--fail-on-regression", status=1)

    def test_a_row_with_both_directions_of_a_reorder_is_named_for_neither(self):
        there, back = (call("reorder", "2x8x4x4", tags=tags) for tags in ("abcd aBcd8b", "aBcd8b abcd"))
        before, after = (self.save(name, log * 9) for name, log in (("a.log", there + call() + back), ("b.log", call())))
        self.assertIn("1 op removed: reorder 2x8x4x4.", self.text("diff", before, after))
        self.assertIn("2x8x4x4 aBcd8b -> abcd", self.text("summary", "--ignore", "layout-ping-pong", before))

    def test_tied_samples_are_no_proof(self):
        self.dnnlens("diff", *(DATA / f"faults/tied-{side}.log" for side in ("before", "after")), "--fail-on-regression")

    def test_it_says_how_small_a_change_could_have_shown(self):
        quiet = [self.save(f"{seed}.log", noisy(200, seed, (call(), 1), (SOFTMAX, 1))) for seed in (1, 2)]
        self.assertIn("could have shown a change of the whole from about 10.0%", self.text("diff", *quiet))

    def test_a_longer_run_is_not_slower(self):
        model = (call(), 2), (SOFTMAX, 1)
        self.assertEqual(self.verdicts(noisy(8, 1, *model), noisy(300, 2, *model), "--fail-on-regression"), {"matmul": "same", "softmax": "same"})

    def test_the_threshold(self):
        before, after = noisy(200, 1, (call(), 1)), noisy(200, 2, (call(), 1.07))
        self.assertEqual(self.verdicts(before, after), {"matmul": "same"})
        self.assertEqual(self.verdicts(before, after, "--threshold", 5), {"matmul": "slower"})

    def test_too_few_samples_give_no_verdict(self):
        self.assertEqual(self.verdicts(call(ms=1) * 2, call(ms=9) * 2, "--fail-on-regression"), {"matmul": None})

    def test_noise_over_many_rows_raises_no_alarm(self):
        model = [(conv(3, 8), 1)] + [(conv(8 + i, 9 + i), 1) for i in range(60)]
        for seed in range(5):
            self.assertEqual(set(self.verdicts(noisy(5, seed, *model), noisy(5, seed + 9, *model), "--by", "shape", "--threshold", 1).values()), {"same"})

    def test_twice_as_many_calls_are_a_regression(self):
        report = self.compare(noisy(9, 1, (call(), 2), (SOFTMAX, 1)), noisy(9, 2, (call(), 2), (SOFTMAX, 1), (SOFTMAX, 1)), "--fail-on-regression", status=1)
        self.assertEqual((report["regression"], report["rows"][0]["changed"]), ("softmax", "1 -> 2 calls per pass"))

    def test_a_microsecond_op_does_not_trip_the_gate(self):
        before, after = (noisy(20, 1, (call(), 5), (SOFTMAX, ms)) for ms in (0.001, 0.004))
        self.assertEqual(self.verdicts(before, after, "--fail-on-regression")["softmax"], "slower")

    def test_more_unlogged_time_trips_the_gate(self):
        log = noisy(20, 1, (call(), 1))
        self.assertEqual(self.compare(stamped(log, 0.1), stamped(log, 1), "--fail-on-regression", status=1)["regression"], "the whole pass")

    def test_ops_match_across_libraries_and_dialects(self):
        report = self.report("diff", trace("distilbert-with-mkl"), trace("distilbert-prepacked"))
        self.assertEqual(report["basis"], "call")
        self.assertEqual({row["label"] for row in report["rows"]}, {"sgemm -> inner_product", "sgemm_batch", "eltwise", "reorder", "sdot"})
        old = "mkldnn_verbose,exec,convolution,jit:avx,forward_inference,fsrc:nchw,alg:convolution_direct,mb1_g1ic16oc32_ih56oh56kh3sh1dh0ph1_iw56ow56kw3sw1dw0pw1,0.5\n"
        (row,) = self.compare(noisy(9, 1, (old, 2)), noisy(9, 2, (conv(), 1)))["rows"]
        self.assertEqual((row["verdict"], len(row["shapes"])), ("faster", 1))

    def test_rows_by_other_keys(self):
        self.assertIn("ref:any -> jit:avx512_core", [row["label"] for row in self.report("diff", BEFORE, AFTER, "--by", "impl")["rows"]])

        def model(seed, value_ms):
            layer = [(linear(64, 64), ms) for ms in (1, 1, value_ms, 1)] + [(linear(64, 256), 1), (linear(256, 64), 1)]
            return header() + noisy(9, seed, *layer * 3, (linear(64, 9000), 1))

        verdicts = self.verdicts(model(1, 1), model(2, 2), "--by", "position")
        self.assertEqual([label for label, verdict in verdicts.items() if verdict != "same"], ["V"])

    def test_the_environment_is_compared(self):
        changes = self.compare(header() + call(), header(AVX512, 8) + call())["environment_changes"]
        self.assertEqual(changes, f"threads 2 -> 8; isa Intel AVX2 -> {AVX512}")

    def test_a_saved_report_stands_for_its_log(self):
        saved = self.dnnlens("ops", AFTER, "--format", "json").stdout
        from_log = self.report("diff", AFTER, BEFORE)["rows"]
        for encoded in (saved.encode(), saved.encode("utf-16"), json.dumps(json.loads(saved), sort_keys=True).encode()):
            from_report = self.report("diff", "-", BEFORE, "--fail-on-regression", log=encoded, status=1)["rows"]
            self.assertEqual([(row["label"], row["verdict"], row["before_ms"]) for row in from_report], [(row["label"], row["verdict"], row["before_ms"]) for row in from_log])

    def test_ops_whose_tensors_a_report_lacks_match_their_log(self):
        for log in (DATA / "faults/csr-matmul.log", self.save("sum.log", call("sum", "8x16"))):
            (row,) = self.report("diff", "-", log, log=self.dnnlens("ops", log, "--format", "json").stdout)["rows"]
            self.assertEqual(len(row["shapes"]), 1)

    def test_every_stored_report_opens_whole(self):
        for path in sorted(DATA.glob("stored/report-*.json")):
            report = self.report("diff", path, path.with_suffix(".log.gz"))
            shapes = [shape for row in report["rows"] for shape in row["shapes"]]
            self.assertEqual({(shape["verdict"], shape["change_pct"]) for shape in shapes}, {("same", 0)})
            self.assertEqual({**report["before"], "name": ""}, {**report["after"], "name": ""})

    def test_reports_that_cannot_serve_are_refused(self):
        whole = self.report("ops", AFTER)
        self.refuses("Upgrade dnnlens", "diff", self.save("new.json", json.dumps({**whole, "format_version": 2})), AFTER)
        self.refuses("not a whole per-op report", "diff", self.save("top.json", json.dumps(self.report("ops", AFTER, "--top", 1))), AFTER)
        self.refuses("cut.json:1:", "diff", self.save("cut.json", json.dumps(whole)[:500]), AFTER)

    def test_slower_gaps_trip_the_gate_without_passes(self):
        before, after = (stamped(header() + gelu(ms=1) * length, gap) for length, gap in ((40, 5), (90, 11)))
        report = self.compare(before, after, "--fail-on-regression", status=1)
        self.assertEqual((report["basis"], report["regression"]), ("call", "the wall time"))
        self.assertAlmostEqual(report["account"][-1]["change_ms"], 6, delta=0.2)

    def test_an_added_op_counts_without_passes(self):
        report = self.compare(gelu(ms=1) * 40, (gelu(ms=1) + norm(ms=3)) * 90, "--fail-on-regression", status=1)
        self.assertEqual((report["basis"], report["rows"][0]["verdict"]), ("call", "added"))
        self.assertAlmostEqual(report["rows"][0]["after_steady_ms"], 3, delta=0.1)
        self.assertAlmostEqual(report["account"][0]["after_steady_ms"], 4, delta=0.1)

    def test_a_stall_is_named(self):
        text = self.text("diff", trace("resnet50-nchw"), trace("resnet50-channels-last"))
        self.assertRegex(text, r"1x512x7x7 [^─]* removed mostly one stall before")


class Runs(Case):
    def side(self, name, runs, slowdown=1, passes=20, gap=0.1):
        """Each op's speed shifts by 10% from run to run."""
        (self.folder / name).mkdir()
        for run in range(runs):
            shift = random.Random(f"{name}{run}").lognormvariate
            self.save(f"{name}/{run}.log", stamped(noisy(passes, run, (call(), 2 * slowdown * shift(0, 0.1)), (SOFTMAX, shift(0, 0.1))), gap))
        return self.folder / name

    def verdicts(self, *sides):
        return {row["label"]: row["verdict"] for row in self.report("diff", *sides)["rows"]}

    def test_shifts_between_processes_are_noise(self):
        alone = 0
        for trial in range(10):
            before, after = self.side(f"a{trial}", 6), self.side(f"b{trial}", 6)
            self.assertEqual(self.verdicts(before, after), {"matmul": "same", "softmax": "same"})
            alone += set(self.verdicts(before / "0.log", after / "0.log").values()) != {"same"}
        self.assertGreater(alone, 3)
        self.assertIn("One run a side cannot show", self.text("diff", before / "0.log", after / "0.log"))

    def test_a_slowdown_is_found_with_any_number_of_runs(self):
        before = self.side("before", 8)
        for runs in (1, 3, 40):
            report = self.report("diff", before, self.side(f"after{runs}", runs, 2, passes=30), "--fail-on-regression", status=1)
            self.assertEqual((report["regression"], report["before"]["runs"], report["after"]["runs"]), ("matmul", 8, runs))
            self.near(report["rows"][0]["after_steady_ms"], 4, 0.3)

    def test_three_runs_in_all_give_no_verdict(self):
        self.assertEqual(self.verdicts(self.side("before", 2), self.side("after", 1, 9)), {"matmul": None, "softmax": None})

    def test_saved_reports_pool_as_their_logs_do(self):
        before, after = self.side("before", 4), self.side("after", 4, 2)
        from_logs = self.report("diff", before, after)
        for log in sorted(before.iterdir())[:2]:
            self.dnnlens("ops", log, "--format", "json", "-o", log.with_suffix(".json"))
            log.unlink()
        mixed = self.report("diff", before, after)
        for key in ("rows", "account"):
            for got, want in zip(mixed[key], from_logs[key]):
                self.assertEqual(got["verdict"], want["verdict"])
                self.near(got["change_ms"], want["change_ms"])

    def test_runs_without_passes_pool_per_call(self):
        for name, ms in (("before", 1), ("after", 2)):
            (self.folder / name).mkdir()
            for run in range(4):
                self.save(f"{name}/{run}.log", stamped(header() + noisy(30 + 9 * run, run, (gelu(), ms)), 1))
        report = self.report("diff", self.folder / "before", self.folder / "after")
        self.assertEqual((report["basis"], report["rows"][0]["verdict"]), ("call", "slower"))
        self.near(report["account"][-1]["after_steady_ms"], 3, 0.03)

    def test_what_is_no_run_is_named(self):
        (self.folder / "empty").mkdir()
        self.refuses("empty holds no run", "diff", self.folder / "empty", AFTER)
        before = self.side("before", 2)
        self.save("before/notes.txt", "hello")
        self.assertIn("notes.txt has no calls", self.dnnlens("diff", before, AFTER, status=1).stderr)


if __name__ == "__main__":
    unittest.main()
