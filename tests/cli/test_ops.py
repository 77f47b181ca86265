import csv
import io
import itertools
import unittest

from support import Case, call, trace

KEYS = "kind alg class impl dtype layout shape prop attrs aux engine source reorder".split()


class Ops(Case):
    def test_statistics_of_one_op(self):
        (row,) = self.report("ops", log="".join(call(ms=ms) for ms in (9, 1, 2, 3, 5)))["rows"]
        want = {"calls": 5, "ms": 20, "first_ms": 9, "min_ms": 1, "median_ms": 3, "p95_ms": 8.2, "max_ms": 9,
                "share_pct": 100, "flops": 1024, "bytes": 896, "gflops": 0.000341333, "create_ms": None}
        self.assertEqual({key: row[key] for key in want}, want)

    def test_a_stall_moves_no_rate(self):
        log = "".join(call(ms=ms) + call(shape="16x16:16x4", ms=3 * ms) for ms in (1, 1, 500, 1, 1))
        self.assertEqual([row["gflops"] for row in self.report("ops", log=log)["rows"]], [0.000682667, 0.001024])
        self.near(self.report("ops", "--by", "kind", log=log)["rows"][0]["gflops"], 3072 / 4e6)

    def test_totals_agree_under_every_grouping_and_format(self):
        log = trace("distilbert-ragged")
        totals = self.report("ops", log)["totals"]
        calls, ms = (totals["onednn"][key] + totals["mkl"][key] for key in ("calls", "ms"))
        for keys in [*KEYS, *map(",".join, itertools.combinations(KEYS[::3], 2))]:
            with self.subTest(keys):
                rows = self.report("ops", log, "--by", keys)["rows"]
                sheet = list(csv.DictReader(io.StringIO(self.dnnlens("ops", log, "--by", keys, "--format", "csv").stdout)))
                self.assertEqual([float(row["ms"]) for row in sheet], [row["ms"] for row in rows])
                self.assertEqual(sum(row["calls"] for row in rows), calls)
                self.near(sum(row["ms"] for row in rows), ms, 1e-9)
                self.near(sum(row["create_ms"] for row in rows), totals["create"]["ms"], 1e-9)
                self.assertEqual(rows[-1]["cumulative_pct"], 100)
                for form in ("table", "markdown"):
                    text = self.dnnlens("ops", log, "--by", keys, "--format", form, "--columns", "calls", "--top", "all").stdout
                    self.assertEqual(sum(int(line.strip("| ")) for line in text.splitlines() if line.strip("| ").isdigit()), calls)

    def test_a_key_that_differs_within_a_group_is_null(self):
        (row,) = self.report("ops", "--by", "class", log=call() + call(shape="1x2:2x3"))["rows"]
        self.assertEqual((row["kind"], row["shape"], row["flops"]), ("matmul", None, 518))

    def test_sort_top_match_and_columns(self):
        log = call(impl="b", ms=9) + call(impl="a", ms=1) * 3 + call("softmax", "4x4", 2, "c")

        def impls(*arguments):
            return [row["impl"] for row in self.report("ops", *arguments, log=log)["rows"]]

        self.assertEqual(impls(), ["b", "a", "c"])
        self.assertEqual(impls("--sort", "impl"), ["a", "b", "c"])
        self.assertEqual(impls("--sort", "median", "--top", 2), ["b", "c"])
        self.assertEqual(impls("--sort", "calls", "--reverse"), ["b", "c", "a"])
        self.assertEqual(impls("--reverse"), ["c", "a", "b"])
        self.assertEqual(impls("--match", "^soft"), ["c"])
        self.assertEqual(self.report("ops", "--columns", "p95,kind", log=log)["rows"][0], {"p95_ms": 9, "kind": "matmul"})
        self.assertIn("no op matches", self.dnnlens("ops", "--match", "xyz", log=log, status=1).stderr)

    def test_steady_leaves_out_set_up_and_gives_per_pass_figures(self):
        rows = self.report("ops", "--steady", "--by", "kind", trace("resnet50-compiled"))["rows"]
        self.assertEqual([(row["kind"], row["calls"], row["calls_per_pass"]) for row in rows], [("convolution", 9 * 53, 53)])

    def test_reorders_are_classed_by_purpose(self):
        rows = self.report("ops", "--by", "reorder", trace("resnet50-nchw"))["rows"]
        self.assertEqual({row["reorder"]: row["calls"] for row in rows}, {None: 530, "weight packing": 530, "layout change": 1050})
        log = call("reorder", "8x4", tags="ab ba") + call("reorder", "8x4", tags="ab ab", ms=1)
        self.assertEqual([row["reorder"] for row in self.report("ops", log=log)["rows"]], ["cast or copy", "transpose"])

    def test_tables_fit_the_width(self):
        for command, width in itertools.product(("summary", "ops", "layers", "predict"), (72, 80, 120)):
            lines = self.dnnlens(command, trace("resnet50-nchw"), env={"COLUMNS": str(width)}).stdout.splitlines()
            self.assertLessEqual(max(map(len, lines)), width, command)

    def test_the_summary_is_one_screen(self):
        summary = self.dnnlens(trace("distilbert-onednn-only")).stdout
        self.assertLess(len(summary.splitlines()), 35)
        for word in ("oneDNN 3.12.0", "AVX2", "2 threads", "unlogged", "48 layers", "missing-matmul", "MKL_VERBOSE=1"):
            self.assertIn(word, summary)

    def test_mistakes_get_suggestions(self):
        self.refuses("did you mean 'layers'", "layrs")
        self.refuses("did you mean 'shape'", "ops", "--by", "kind,shpae")
        self.refuses("did you mean 'median_ms'", "ops", "--columns", "medain_ms")
        self.refuses("did you mean '--steady'", "ops", "--stedy")
        self.refuses("did you mean 'zen3'", "predict", "--machine", "zen")
        self.refuses("summary has no option --by; ops has", "--by", "kind")
        self.refuses("whole number", "ops", "--top", "-3")

    def test_a_pattern_can_be_anchored_to_one_key(self):
        rows = self.report("ops", trace("resnet50-nchw"), "--match", "^1x512x7x7$")["rows"]
        self.assertEqual({row["shape"] for row in rows}, {"1x512x7x7"})


if __name__ == "__main__":
    unittest.main()
