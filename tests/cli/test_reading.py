import bz2
import gzip
import lzma
import re
import textwrap
import unittest

from support import DATA, Case, call, expectations, header, text_of, trace


def each_line(edit):
    return lambda text: "".join(map(edit, text.splitlines(True)))


def hard_wrapped(width):
    return each_line(lambda line: "".join(line[i : min(i + width, len(line) - 1)] + "\n" for i in range(0, len(line) - 1, width)))


FORMS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "UTF-8 mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big end first": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "flattened": lambda text: text.replace("\n", " "),
    "quoted": each_line(lambda line: f"> {line}"),
    "time prefix": each_line(lambda line: f"2026-03-01T10:00:00.1234567Z {line}"),
    "colour": each_line(lambda line: f"\x1b[36m(worker)\x1b[0m {line[:-1]}\x1b[0m\n"),
    "progress bar": each_line(lambda line: f"\r 40%|████  | 4/10 [00:01<00:02, 3.1it/s]{line}"),
    "Latin-1 chatter": lambda text: text.replace("\n", "\ndurée: 3 µs\n").encode("latin-1"),
    "decimal comma": each_line(lambda line: line if ",info," in line else re.sub(r"(\d)\.(\d)", r"\1,\2", line)),
    "word wrap": each_line(lambda line: textwrap.fill(line, 140, break_long_words=False, break_on_hyphens=False) + "\n"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
}


class Reading(Case):
    def test_every_recorded_log_has_its_totals(self):
        for path, want in expectations():
            with self.subTest(path.name):
                got = self.report("ops", path, status=0 if want["calls"] or "truth" in want else 1)
                self.assertEqual(got["input"]["damaged"], 0)
                self.assertEqual(got["totals"]["onednn"]["calls"], want["calls"])
                self.near(got["totals"]["onednn"]["ms"], want["ms"])
                if "creates" in want:
                    self.assertEqual(got["totals"]["create"]["calls"], want["creates"])
                if "truth" in want:
                    self.assertEqual(got["totals"]["mkl"]["calls"], want["truth"]["mkl"]["calls"])
                    self.near(got["totals"]["mkl"]["ms"], want["truth"]["mkl"]["ms"])

    def result(self, log):
        got = self.report("ops", "--columns", "kind,shape,layout,attrs,calls,ms", log=log)
        return got["input"]["damaged"], got["totals"], got["rows"]

    def test_a_log_as_people_have_it_gives_the_clean_result(self):
        clean = text_of(trace("distilbert-int8"))
        want = self.result(clean)
        for name, form in FORMS.items():
            with self.subTest(name):
                self.assertEqual(self.result(form(clean)), want)

    def test_a_hard_wrap_at_any_width_is_rejoined(self):
        for path in (trace("distilbert-sdpa"), trace("resnet50-sse41"), DATA / "cases/unfused-conv-bn-relu.log"):
            clean = "".join(text_of(path).splitlines(True)[:200])
            want = self.result(clean)
            for width in range(60, 260, 7):
                with self.subTest(path.name, width=width):
                    self.assertEqual(self.result(hard_wrapped(width)(clean)), want)

    def test_a_wrapped_header_keeps_its_isa(self):
        done = self.dnnlens(DATA / "cases/hard-wrapped-ref-conv.log")
        self.assertIn("rejoined 4 records", done.stderr)
        self.assertIn("AMX with bfloat16, float16 and 8-bit", " ".join(done.stdout.split()))

    def test_a_wrap_that_cannot_be_undone_is_named(self):
        log = each_line(lambda line: f"[ci] {line}")(hard_wrapped(80)(call() * 3))
        self.assertIn("looks wrapped at column 85", self.dnnlens("ops", log=log, status=1).stderr)

    def test_damage_is_named_by_file_and_line(self):
        good, torn = self.save("good.log", call()), self.save("torn.log", call() + call()[:60] + "\n" + call())
        done = self.dnnlens("ops", good, torn)
        self.assertIn("torn.log:2: skipped a damaged record", done.stderr)
        self.assertIn("3 calls in 2 streams", done.stdout)

    def test_parallel_mkl_calls_count_once_in_busy_time(self):
        tiles = re.findall(r"\) ([\d.]+)(us|ms) .*NThr:1\n", text_of(trace("distilbert-sdpa")))
        thread_ms = sum(float(time) / (1000 if unit == "us" else 1) for time, unit in tiles)
        totals = self.report("ops", trace("distilbert-sdpa"))["totals"]
        self.near(totals["onednn"]["ms"] + totals["mkl"]["ms"] - totals["busy_ms"], thread_ms / 2, 0.1)

    def test_a_partition_has_its_primitives_as_children(self):
        row = self.report("ops", DATA / "dialects/onednn-3.13-graph-timestamp.log")["rows"][0]
        self.assertEqual((row["kind"], row["class"]), ("sdp", "attention"))
        self.assertEqual([child["calls"] for child in row["children"]], [2, 2, 2])
        self.assertEqual(row["flops"], 4 * 2 * 64 * 32 * 64 + 2 * 5 * 64 * 64)

    def test_a_large_file_reads_as_a_pipe_does(self):
        log = header() + "".join(call(ms=1 + i % 997 / 1000) for i in range(150_000))
        self.assertEqual(self.report("ops", self.save("large.log", log))["rows"], self.report("ops", log=log)["rows"])

    def test_a_log_without_calls_gets_reasons(self):
        for command in ("summary", "ops", "layers", "predict"):
            self.assertIn("The likely reasons", self.text(command, log="hello\n", status=1))
            self.assertIsNone(self.report(command, status=1)["totals"]["span_ms"])


if __name__ == "__main__":
    unittest.main()
