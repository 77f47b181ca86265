"""Which time counts where: warm-up, idle time, start-up, and times that cannot be true."""

import json
import re
import resource
import unittest
from pathlib import Path

from support import DATA, DNNLENS, Case, call, conv, gelu, linear, norm, recorded, span, stamped, text_of

FAULTS = DATA / "faults"
BLAS = "run,libopenblas.so.0,sgemm_kernel_ZEN"


def model(width=64, ms=1):
    layer = norm(f"1x128x{width}", ms=ms) + linear(width, 4 * width, ms=ms) + gelu(f"1x128x{4 * width}", ms=ms) + linear(4 * width, width, ms=ms)
    return layer * 3 + linear(width, 1000, ms=ms)


class SpanTimes(Case):
    LINES = stamped(span("Net", span("block", call(ms=1) + gelu(ms=2))) * 40).splitlines(True)

    def shifted(self, line, ms):
        lines = list(self.LINES)
        lines[line - 1] = re.sub(r"\d{13}\.\d+", lambda time: f"{float(time[0]) + ms:.6f}", lines[line - 1])
        return "".join(lines)

    def test_an_impossible_time_is_named_and_spoils_no_figure(self):
        for line, ms in ((line, ms) for line in (61, 62, 65, 66) for ms in (-9e8, -1000, -30, 30, 1000, 9e8)):
            with self.subTest(line=line, ms=ms):
                log = self.shifted(line, ms)
                self.assertRegex(self.dnnlens("layers", log=log).stderr, rf"\A[^\n]*:{line}: the span '\w+' has a time that[^\n]*\n\Z")
                (pattern,) = self.report("layers", log=log)["streams"][0]["patterns"]
                self.near(pattern["mean_ms"], 3.02, within=0.005)
                self.assertGreaterEqual(min(row["unlogged_ms"] for row in pattern["modules"]), 0)

    def test_a_call_with_an_impossible_time_is_named(self):
        for line in (63, 64):
            log = self.shifted(line, 1000)
            self.assertRegex(self.dnnlens("layers", log=log).stderr, rf"\A[^\n]*:{line}: the call has a time that[^\n]*\n\Z")
            self.near(self.report("wall", log=log)["mean_ms"], 3.02, within=0.005)

    def test_one_impossible_time_among_few_gives_no_zero(self):
        log = re.sub(r"end,1700000000020.0+", "end,0.0", stamped(span("request", "sleep 10\n") * 4))
        self.assertIn("rule out", self.dnnlens("layers", log=log).stderr)
        self.near(self.report("layers", log=log)["streams"][0]["patterns"][0]["mean_ms"], 10)

    def test_whole_milliseconds_are_possible(self):
        log = re.sub(r"(begin|end)(,\d{13})\.\d+", r"\1\2", stamped(span("Net", call(ms=1.3) + gelu(ms=0.2)) * 40))
        self.assertEqual(self.dnnlens("layers", log=log).stderr, "")
        self.assertEqual(self.report("layers", log=log)["streams"][0]["passes"], 40)

    def test_a_first_time_before_the_recording_spoils_no_samples(self):
        log = recorded(span("Net", model()) * 5, [BLAS], gap=1).replace("begin,17", "begin,16", 1)
        self.assertIn("rule out", self.dnnlens("wall", log=log).stderr)
        self.assertIn("sgemm_kernel_ZEN", self.text("wall", log=log))

    def test_a_late_end_leaves_later_passes_their_time(self):
        passes = self.report("layers", FAULTS / "late-span.log.gz")["streams"][0]["first_passes"]
        self.assertGreater(min(each["wall_ms"] for each in passes), 0.9)

    def test_spans_on_another_clock_still_count_the_passes(self):
        log = "".join(re.sub(r"(begin|end),17(\d{8})\d{3}", r"\1,17\2", line) for line in self.LINES)
        self.assertEqual(self.report("layers", log=log)["streams"][0]["passes"], 40)

    def test_spans_with_the_calls_of_other_threads_are_withdrawn(self):
        (stream,) = self.report("layers", FAULTS / "thread-pool-v1.log.gz")["streams"]
        self.assertIsNone(stream["passes"])
        self.assertIn("several threads", stream["withdrawn"])


class Withdrawal(Case):
    def test_layers_that_do_not_add_up_leave_all_calls_unexplained(self):
        summary = self.report("summary", FAULTS / "rank2.log.gz")
        self.assertIn("do not add up", summary["streams"][0]["withdrawn"])
        self.assertEqual(sum(row["steady_calls"] for row in summary["rows"]), summary["streams"][0]["calls"])


class Recordings(Case):
    def test_memory_does_not_depend_on_the_size_of_an_id(self):
        log = recorded(model(), [BLAS], gap=1).replace("function,1,", "function,1048575,").replace(" 1\n", " 1048575\n") * 100
        limit = {} if b"libasan" in Path(DNNLENS).read_bytes() else {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))}
        self.assertIn("sgemm_kernel_ZEN", self.text("wall", log=log, **limit))

    def test_a_cut_start_record_is_named(self):
        log = text_of(FAULTS / "contended-openblas.log.gz")
        done = self.dnnlens("doctor", log=re.sub(r" cpus:.*", "", log, count=1))
        self.assertRegex(done.stderr, ":1: .*cut short")
        self.assertIn("an unknown number of CPUs", done.stdout)

    def test_samples_keep_their_times_across_long_pauses(self):
        log = recorded(model() * 20, [BLAS], gap=2).replace("start,1699999999999", "start,1699990000000")
        classes = {row["class"]: row["ms_per_pass"] for row in self.report("wall", log=log)["classes"]}
        self.near(classes["matmul"], 7 + 13 * 2, within=0.01)

    def test_waiting_for_a_cpu_has_one_share(self):
        summary = self.report("summary", FAULTS / "pipeline.log.gz")
        (waiting,) = [row for row in summary["wall"]["classes"] if row["class"] == "waiting"]
        (finding,) = [each for each in summary["findings"] if each["id"] == "cpu-contention"]
        self.assertIn(f"({waiting['pass_share_pct']:.1f}%) lies between them", str(finding["evidence"]))


class StartUp(Case):
    def test_imports_are_not_steady_time(self):
        summary = self.report("summary", FAULTS / "imports-as-steady.log.gz")
        self.assertTrue(2000 < summary["wall"]["wall_ms"] < 3700, summary["wall"]["wall_ms"])
        self.assertNotIn("framework-overhead", [finding["id"] for finding in summary["findings"]])

    def test_module_calls_during_construction_are_no_passes(self):
        self.assertRegex(self.text("layers", FAULTS / "modules-while-building.log.gz"),
                         r"^7 passes \(1 warm-up, 6 steady\) of 7 layers named feature_extractor\S+, .* and 6 named encoder.layers")

    def test_a_stack_has_the_name_of_its_module(self):
        for command in ("layers", "predict"):
            self.assertRegex(self.text(command, FAULTS / "modules-while-building.log.gz"), r"stack 4 ((?!stack).)* encoder.layers")

    def test_a_program_that_logs_nothing_is_timed_from_its_first_product(self):
        log = recorded("", [BLAS, "run,libpython3.12.so,_PyEval_EvalFrameDefault"], gap=10).replace("1 2 " * 4 + "1 2", "2 " * 9 + "2", 60)
        self.near(self.report("wall", log=log)["wall_ms"], 400 - 2 * 4)  # the first three products may be strays

    def test_a_stray_call_is_not_the_whole_program(self):
        log = recorded(call(shape="2x2:2x2", ms=1), ["run,libtorch_cpu.so,std::__introsort_loop"], gap=500)
        self.near(self.report("wall", log=log)["wall_ms"], 502, within=0.01)

    def test_a_trial_call_of_a_part_of_the_model_is_set_up(self):
        log = stamped(span("Conv2d", conv(ms=1), "batch:1") + span("Net", span("stem", conv(ms=1), "type:Conv2d") + model()) * 9)
        self.assertEqual(self.report("layers", log=log)["streams"][0]["passes"], 9)

    def test_short_passes_before_the_main_work_count_everywhere(self):
        log = stamped(span("tokenize", "sleep 1\n") * 10 + span("Net", model()) * 20)
        self.assertEqual(self.report("layers", log=log)["streams"][0]["passes"], 30)
        self.assertIn("in 9 passes of tokenize", self.text("wall", log=log))

    def test_the_summary_ranks_ops_after_warm_up(self):
        log = stamped(span("Net", gelu(ms=500) + call(ms=2)) + span("Net", gelu(ms=1) + call(ms=2)) * 9)
        self.assertEqual([row["kind"] for row in self.report("summary", log=log)["rows"]], ["matmul", "eltwise"])


class Passes(Case):
    TWO_MODELS = stamped((span("Big", model(ms=2)) + span("Small", model(32))) * 12)

    def test_idle_time_stands_beside_the_table(self):
        wall = self.report("wall", log=stamped((span("Net", model()) + "sleep 50\n") * 20))
        self.near(sum(row["ms_per_pass"] or 0 for row in wall["classes"]), 13.13, within=0.01)
        (idle,) = [part for part in wall["parts"] if part["phase"] == "idle"]
        self.near(idle["ms"], 18 * 50, within=0.06)

    def test_the_pattern_option_picks_the_passes_of_every_table(self):
        for options, ms in (((), 26), (("--pattern", "Small"), 13)):
            self.near(self.report("wall", *options, log=self.TWO_MODELS)["mean_ms"], ms + 0.13, within=0.01)
            self.near(sum(row["ms_per_pass"] or 0 for row in self.report("ops", "--steady", *options, log=self.TWO_MODELS)["rows"]), ms)

    def test_the_steady_ops_of_a_chosen_prefill_are_its_own(self):
        log = DATA / "stored" / "modules-v1.log.gz"
        rows = self.report("ops", log, "--steady", "--pattern", "prefill")["rows"]
        self.assertTrue(rows and all(row["calls_per_pass"] for row in rows))

    def test_a_marker_begins_a_pass_though_the_clock_goes_back(self):
        log = stamped(("step\n" + model() + "sleep 9000\n") * 2) * 5
        self.assertEqual(self.report("layers", "--pass-marker", "^step", log=log)["streams"][0]["passes"], 10)

    def test_an_unknown_pattern_is_refused_with_the_names(self):
        self.assertRegex(self.dnnlens("wall", "--pattern", "Medium", log=self.TWO_MODELS, status=2).stderr, "Medium.*Big.*Small")

    def test_a_stall_counts_in_the_mean_wherever_it_falls(self):
        self.assertIn("from 15.3 ms to 15.3 ms", self.text("diff", FAULTS / "one-stall.log", FAULTS / "one-stall.log"))

    def test_tokens_per_second_say_whether_they_are_per_sequence(self):
        log = FAULTS / "tokens-per-second.log"
        self.assertEqual(self.report("layers", log)["streams"][0]["tokens_per_second"], 100)
        self.assertRegex(self.text("predict", "--format", "json", "--dtype", "int8", log),
                         '"today_tokens_per_second": 400,.*"today_tokens_per_second_per_sequence": 100,')

    def test_a_long_log_has_the_figures_of_a_short_one(self):
        """Past 20,000 events a second thread walks, and past 4,000 passes the medians of layers are sampled."""
        short, long = (self.report("layers", log=stamped(span("Net", "".join(span(f"layers.{i}", call(ms=1 + i)) for i in range(3))) * passes))
                       ["streams"][0]["patterns"][0] for passes in (50, 5000))
        self.near(long["mean_ms"], short["mean_ms"], within=0.001)
        for few, many in zip(short["parts"], long["parts"], strict=True):
            self.near(many["share_pct"], few["share_pct"], within=0.001)


class Modules(Case):
    def test_the_top_op_is_the_costliest(self):
        self.assertRegex(self.text("layers", FAULTS / "costliest-op.log"), r"block .* inner_product 128x64 -> 1000")

    def test_match_sees_the_module(self):
        log = stamped(span("Net", span("dense", call(ms=1)) + span("act", gelu(ms=2))) * 5)
        (row,) = self.report("ops", "--by", "module", "--match", "dense", log=log)["rows"]
        self.assertEqual((row["module"], row["calls"]), ("dense", 5))

    def test_json_has_a_long_name_whole(self):
        name = "encoder." * 30 + "dense"
        (pattern,) = self.report("layers", log=stamped(span("Net", span(name, call())) * 5))["streams"][0]["patterns"]
        self.assertIn(name, [row["module"] for row in pattern["modules"]])


class Pooling(Case):
    def test_runs_are_pooled_by_what_their_patterns_contain(self):
        """A pattern's name follows the order in which a run meets it."""
        vision = "".join(conv(8 * i, 8 * i + 8, ms=5) for i in range(1, 5)) + linear(40, 10, ms=6)
        for side in ("before", "after"):
            (self.folder / side).mkdir()
            for run, parts in enumerate(((model() * 20, vision * 20), (vision * 20, model() * 20)) * 2):
                self.save(f"{side}/{run}.log", stamped("".join(parts)))
        patterns = [row for row in self.report("diff", self.folder / "before", self.folder / "after")["patterns"] if not row.get("depth")]
        self.assertEqual(sorted(round(row["before_steady_ms"]) for row in patterns), [13, 26])

    def test_a_saved_report_needs_passes_to_have_a_prefill(self):
        saved = self.report("ops", log=stamped(call() * 9))
        saved["steady"].update(passes=None, steady=False, patterns=[])
        self.refuses("its patterns are impossible", "diff", *[self.save("saved.json", json.dumps(saved))] * 2)


if __name__ == "__main__":
    unittest.main()
