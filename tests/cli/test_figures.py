"""Which time counts where: warm-up, idle time, start-up, and times that cannot be true."""

import re
import resource
import unittest
from pathlib import Path

from support import DATA, DNNLENS, Case, call, gelu, linear, norm, recorded, span, stamped, text_of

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
        self.assertIn(f"({waiting['pass_share_pct']:.1f}%)", finding["title"])


if __name__ == "__main__":
    unittest.main()
