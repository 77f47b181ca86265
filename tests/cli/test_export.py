import csv
import io
import json
import re
import unittest
from collections import defaultdict

from support import DATA, Case, call, conv, header, linear, trace

COMMON = " --reset --allow-enum-tags-only=0 --engine=cpu"


class Export(Case):
    def slices(self, *arguments, **more):
        events = json.loads(self.dnnlens("export", "--to", "perfetto", *arguments, **more).stdout)["traceEvents"]
        return [event for event in events if event["ph"] == "X"]

    def cases(self, *arguments, **more):
        lines = self.dnnlens("export", "--to", "benchdnn", *arguments, **more).stdout.splitlines()
        return [line.replace(COMMON, "") for line in lines if not line.startswith("#")]

    def test_perfetto_slices_nest_on_every_track(self):
        for name in ("tf-resnet50", "tf-encoder", "distilbert-sdpa", "qwen-1.5b-decode"):
            tracks = defaultdict(list)
            for event in self.slices(trace(name)):
                start = round(event["ts"] * 1000)
                tracks[event["tid"]].append((start, -start - round(event["dur"] * 1000)))
            self.assertEqual(len(tracks) > 1, name != "qwen-1.5b-decode")
            for spans in tracks.values():
                open_ends = []
                for start, minus_end in sorted(spans):
                    open_ends = [end for end in open_ends if end > start]
                    self.assertTrue(not open_ends or -minus_end <= open_ends[-1], name)
                    open_ends.append(-minus_end)

    def test_perfetto_cuts_out_one_pass(self):
        slices = self.slices("--pass", 3, trace("resnet50-nchw"))
        self.assertEqual([event["name"] for event in slices if event["name"].startswith("pass")], ["pass 3 (steady)"])
        self.assertEqual(len(slices), 1 + 12 + 211)
        self.assertEqual(slices[1]["args"]["flops"], 2 * 64 * 3 * 49 * 112 * 112)
        self.refuses("--pattern goes with --to html", "export", "--to", "benchdnn", "--pattern", "decode", trace("resnet50-nchw"))
        self.refuses("passes 0 to 9", "export", "--to", "perfetto", "--pass", 10, trace("resnet50-nchw"))

    def test_a_log_without_timestamps_is_laid_end_to_end(self):
        done = self.dnnlens("export", "--to", "perfetto", log=call() * 3)
        self.assertIn("end to end", done.stderr)
        self.assertIn("end to end", done.stdout)
        self.assertEqual([event["ts"] for event in self.slices(log=call() * 3) if event["name"] == "matmul"], [0, 500, 1000])

    def test_benchdnn_cases_come_costliest_first(self):
        log = linear(3, 4) + conv(ms=2, prop="forward_inference", aux="alg:convolution_direct", attrs="attr-scales:wei:1:f32+dst:0:f32 attr-post-ops:sum:0.25+eltwise_swish:1")
        self.assertEqual(self.cases(log=log + linear(3, 4, impl="other")), [
            "--conv --dir=FWD_I --alg=direct --dt=f32:f32:f32 --stag=aBcd8b --wtag=ABcd8b8a --dtag=aBcd8b"
            " --attr-post-ops=sum:0.25+eltwise_swish:1.0 --attr-scales=wei:1+dst:0:0.5 mb1_ic16oc32_ih56oh56kh3sh1dh0ph1_iw56ow56kw3sw1dw0pw1",
            "--ip --dt=f32:f32:f32 --stag=ab --wtag=ab --dtag=ab mb128ic3oc4",
        ])

    def test_benchdnn_covers_what_the_converter_skips(self):
        wanted = {
            "mkldnn-0.20": "--eltwise --dir=FWD_I --alg=eltwise_relu --dt=f32 --tag=nChw16c 4x64x20x20",
            "dnnl-1.7": "--matmul --runtime_dims_masks= --dt=f32:f32:f32 --stag=abc --wtag=abc --dtag=abc --strides=:: 6x40x56:6x56x24",
            "dnnl-2.2-timestamp": "--bnorm --dir=BWD_DW --flags=CHR --dt=f32 --tag=aBcd16b mb2ic32ih14iw14",
            "onednn-3.1-graph": "--matmul --runtime_dims_masks= --dt=f32:f32:f32 --wtag=ab --dtag=ab --strides=1x64:: --attr-post-ops=sum 20x90:90x30",
            "onednn-3.6-with-mkl": "--matmul --runtime_dims_masks= --dt=f32:f32:f32 --stag=ab --wtag=ba --dtag=ab --strides=:: 16x256:256x64",
        }
        for name, case in wanted.items():
            self.assertIn(case, self.cases(DATA / f"dialects/{name}.log"))
        self.assertRegex(self.text("export", "--to", "benchdnn", DATA / "dialects/onednn-3.6-with-mkl.log"), "# sdot .* No case")

    def test_text_from_a_log_stays_text(self):
        for impl in ("</script><img/src=x>", "<!--<script>"):
            self.assertNotIn(impl, self.dnnlens("export", "--to", "html", log=call(impl=impl)).stdout)
        for impl in ("=1+1", "@SUM(A1)", " -2", '+"x"'):
            (row,) = csv.DictReader(io.StringIO(self.dnnlens("ops", "--format", "csv", log=call(impl=impl)).stdout))
            self.assertEqual(row["impl"], "'" + impl)
        self.assertIn(r"| a\|\[b\](c)\<i\>\*\` |", self.text("ops", "--format", "markdown", log=call(impl="a|[b](c)<i>*`")))
        self.assertNotRegex(self.text("export", "--to", "benchdnn", log=call(impl="$(a)`b`", tags="ab;rm ab ab")), "[$`;]")
        self.assertEqual(self.cases(log=call(shape="--batch")), [])
        hostile = (header("\x1b]0;a\x07") + call(impl="ref:\x1b]0;b\x07\x9b")).encode() + call(impl="X").encode().replace(b"X", b"\xff")
        for command in ("summary", "ops", "layers", "doctor", "predict"):
            done = self.dnnlens(command, self.save("\x1b[2J.log", hostile + b"onednn_verbose,cut"))
            self.assertNotRegex(done.stdout + done.stderr, "[\x1b\x07\x9b]")
            self.report(command, log=hostile)

    def check_has(self, whole, part, path):
        """All that `part` holds is in `whole`, labels apart; its lists may be cut short."""
        if isinstance(part, dict):
            for key in part.keys() - {"shown"}:
                self.check_has(whole[key], part[key], f"{path}.{key}")
        elif isinstance(part, list):
            self.assertEqual(bool(part), bool(whole), path)
            for index, item in enumerate(part):
                self.check_has(whole[index], item, f"{path}[{index}]")
        else:
            self.assertEqual(part, whole, path)

    def test_the_page_has_the_figures_of_the_commands(self):
        stored = [DATA / f"stored/{name}-v1.log.gz" for name in ("modules", "recording")]
        for log in [*stored, *map(trace, ("resnet50-nchw", "qwen-1.5b-decode", "distilbert-onednn-only"))]:
            page = self.dnnlens("export", "--to", "html", log).stdout
            data = json.loads(re.search('<script id="data"[^>]*>(.*?)</script>', page)[1])
            self.check_has(self.report("wall", log), data["wall"], "wall")
            self.check_has(self.report("doctor", log)["findings"], data["findings"], "findings")
            self.check_has(self.report("layers", log)["streams"][0], data["stream"], "stream")
            self.check_has(self.report("ops", log)["rows"], data["ops"], "ops")
            self.check_has(self.report("predict", log)["rows"], data["roofline"]["rows"], "predict")

    def test_the_pages_size_is_bounded(self):
        many_ops = "".join(linear(64, 64, rows) + linear(64, 256, rows) for rows in range(1, 5000))
        many_passes = (conv(3, 8) + conv(8, 8) * 100) * 1000
        for log in (many_ops, many_passes):
            self.assertLess(len(self.dnnlens("export", "--to", "html", log=log).stdout), 1_000_000)

    def test_benchdnn_gets_the_spellings_that_it_takes(self):
        for name, wanted in {"matmul-3.0": " 640x896:896x1408\n", "sdpa-3.13": " --mask=causal_top_left ", "conv-0.x-g1": " mb32_ic32oc32_"}.items():
            self.assertIn(wanted, self.dnnlens("export", "--to", "benchdnn", DATA / f"faults/{name}.log").stdout)


if __name__ == "__main__":
    unittest.main()
