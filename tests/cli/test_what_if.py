import json
import re
import unittest

from support import AVX512, DATA, Case, call, gelu, header, linear, norm, recorded, stamped, threaded

ONE_THREAD = DATA / "faults/zen5-one-thread.json"
DECODE = DATA / "faults/mkl-decode.log.gz"
ZEN5 = header(AVX512 + " and bfloat16 support")
LAYER = linear(768, 3072, 512, ms=9) + gelu("1x512x3072", ms=1) + linear(3072, 768, 512, ms=9) + norm("1x512x768", ms=1)
ENCODER = (call(shape="512x64:64x768", ms=1) + LAYER * 4) * 12


class WhatIf(Case):
    def decode(self, *flags):
        return self.report("predict", "--machine", ONE_THREAD, DECODE, *flags)

    def test_the_parts_add_up_to_the_pass_that_layers_gives(self):
        log = ZEN5 + stamped(ENCODER, 2)
        what_if = self.report("predict", "--machine", "zen5", "--dtype", "bf16", log=log)["what_if"]
        self.near(what_if["today_ms"], self.report("layers", log=log)["streams"][0]["pass_wall_ms"])
        for key in ("today_ms", "predicted_ms"):
            self.near(sum(part[key] for part in what_if["parts"]), what_if[key])
        (unlogged,) = (part for part in what_if["parts"] if part["part"] == "unlogged")
        self.near(unlogged["today_ms"], 17 * 2, 0.02)
        self.assertEqual((unlogged["predicted_ms"], unlogged["basis"]), (unlogged["today_ms"], "unchanged"))
        self.assertTrue(1.2 < what_if["speedup"] < 2)

    def test_an_op_without_a_model_gets_no_batch_for_free(self):
        log = ZEN5 + stamped((call("newkind", "8x64", 10, tags="ab ab") + linear(768, 768, ms=1.2) + norm()) * 20, 0.01)
        parts = self.report("predict", "--machine", "zen5", "--batch", 8, log=log)["what_if"]["parts"]
        self.assertEqual([part["predicted_ms"] / part["today_ms"] for part in parts if part["part"] == "no model"], [8])
        self.assertNotIn("batch 8", [each["change"] for each in self.report("predict", "--machine", "zen5", log=log)["suggestions"]])

    def test_a_batch_that_cannot_be_judged_is_not_said_to_gain_nothing(self):
        def said(gap):
            return self.text("predict", "--machine", DATA / "stored/machine-v1-roofline.json", log=header() + stamped(gelu(ms=1) * 40, gap))

        self.assertIn("No other type, batch or thread count", said(0.01))
        self.assertRegex(said(5), "No other type or thread count .* cannot tell what a larger batch")

    def test_sampled_kernels_that_a_type_leaves_alone_are_called_unchanged(self):
        log = ZEN5 + recorded(ENCODER, ["run,libtorch_cpu.so,at::native::(anonymous namespace)::add_kernel"], gap=2)
        parts = self.report("predict", "--machine", "zen5", "--dtype", "bf16", log=log)["what_if"]["parts"]
        self.assertEqual([part["basis"] for part in parts if part["part"] == "sampled kernels"], ["unchanged"])

    def test_a_cnns_batch_has_no_sequences(self):
        text = self.text("predict", "--machine", "zen5", "--batch", 16, DATA / "traces/resnet50-nchw.log.gz")
        self.assertIn("times the speed per input", text)

    def test_a_wait_for_a_cpu_within_calls_is_not_won(self):
        log = ZEN5 + threaded([(7, 7, [linear(768, 3072, 512, ms=8), gelu("1x512x3072", ms=2)] * 30)])
        waiting = log.replace("function,0,run,libdnnl.so.3,jit_kernel", "function,0,run,libdnnl.so.3,jit_kernel\ndnnlens_verbose,v2,function,1,preempted,,").replace(",0*8", ",0*3 1*5")
        running, held_up = (self.report("predict", "--machine", "zen5", "--dtype", "int8", log=each)["what_if"] for each in (log, waiting))
        self.near(held_up["today_ms"], running["today_ms"])
        (wait,) = (part for part in held_up["parts"] if part["part"] == "waiting for a CPU")
        self.near(wait["predicted_ms"], held_up["today_ms"] / 2, 0.02)

    def test_a_type_that_nobody_measured_is_said_to_be_from_a_table(self):
        def from_table(machine, log, *flags):
            return self.report("predict", "--machine", machine, *flags, log)["what_if"]["from_table"]

        f32, bf16, fitted = self.save("f32.log", ZEN5 + ENCODER), DATA / "amx/bert-bf16.log.gz", self.folder / "fitted.json"
        self.dnnlens("calibrate", "--from-log", f32, "-o", fitted)
        self.assertEqual((from_table(fitted, f32, "--dtype", "bf16"), from_table(fitted, f32, "--batch", 8)), (True, False))
        machine = json.loads((DATA / "stored/machine-v3-amx.json").read_text())
        self.assertIn("The bounds of products in bf16 rest on a peak rate from a table", self.text("predict", "--machine", DATA / "stored/machine-v3-amx.json", bf16))
        only_f32 = self.save("f32.json", json.dumps(machine | {"rates": [rate for rate in machine["rates"] if rate["type"] == "f32"]}))
        self.assertEqual((from_table(only_f32, bf16, "--batch", 8), from_table(only_f32, f32, "--batch", 8)), (True, False))

    def test_a_machine_file_that_cannot_be_right_is_called_so(self):
        machine = json.loads((DATA / "stored/machine-v3-amx.json").read_text())
        for change, words in (({}, None), ({"was_busy": True}, "was busy with other work"),
                              ({"rates": [rate | {"us": 9 * rate["us"]} for rate in machine["rates"]]}, "times as fast as this machine predicts")):
            text = self.text("predict", "--machine", self.save("machine.json", json.dumps(machine | change)), DATA / "amx/bert-bf16.log.gz")
            self.assertEqual(re.findall("was busy with other work|times as fast as this machine predicts", text), [words] if words else [])

    def test_no_change_gains_nothing(self):
        for flags in (["--dtype", "f32"], ["--batch", 1], ["--threads", 2]):
            self.near(self.report("predict", "--machine", "zen5", *flags, log=ZEN5 + stamped(ENCODER))["what_if"]["speedup"], 1)

    def test_decode_gains_from_smaller_weights_and_from_sharing_them(self):
        halved = self.decode("--dtype", "bf16")["what_if"]
        self.near(halved["predicted_ms"], halved["today_ms"] / 2 + 43 * 0.04, 0.15)  # its 43 Linear layers now call oneDNN
        batched = self.decode("--batch", 8)["what_if"]
        self.assertLess(batched["predicted_ms"], 2 * batched["today_ms"])
        self.near(batched["speedup"], 8 * batched["today_ms"] / batched["predicted_ms"])
        self.assertGreater(self.decode("--threads", 4)["what_if"]["speedup"], 2)

    def test_an_encoder_gains_little_from_a_batch(self):
        self.near(self.report("predict", "--machine", "zen5", "--batch", 8, log=ZEN5 + stamped(ENCODER))["what_if"]["speedup"], 1, 0.15)

    def test_sampled_kernels_grow_with_the_batch_and_the_interpreter_does_not(self):
        log = ZEN5 + recorded(ENCODER, ["run,libtorch_cpu.so,at::native::softmax_kernel", "run,python3.11,_PyEval_EvalFrameDefault"], 2)
        parts = {part["part"]: part for part in self.report("predict", "--machine", "zen5", "--batch", 4, log=log)["what_if"]["parts"]}
        self.near(parts["sampled kernels"]["predicted_ms"], 4 * parts["sampled kernels"]["today_ms"])
        self.near(parts["unlogged"]["predicted_ms"], parts["sampled kernels"]["today_ms"], 0.05)

    def test_a_batch_that_the_log_cannot_tell_is_said_and_can_be_given(self):
        log = ZEN5 + (call(shape="512x64:64x768") + (linear(768, 3072, 512) + linear(3072, 768, 512)) * 4) * 12
        self.assertIn("--log-batch", self.text("predict", "--machine", "zen5", "--batch", 8, log=log))
        told = self.report("predict", "--machine", "zen5", "--batch", 8, "--log-batch", 8, log=log)["what_if"]
        self.assertFalse(told["log_batch_assumed"])
        self.near(told["predicted_ms"], told["today_ms"])

    def test_suggestions_are_the_best_changes_that_the_machine_has_hardware_for(self):
        suggestions = self.decode()["suggestions"]
        self.assertEqual([row["speedup"] for row in suggestions], sorted((row["speedup"] for row in suggestions), reverse=True))
        (int8,) = (row for row in suggestions if row["change"] == "int8")
        self.assertEqual(int8["speedup"], self.decode("--dtype", "int8")["what_if"]["speedup"])
        log = header() + stamped(ENCODER)
        self.assertNotIn("bf16", [row["change"] for row in self.report("predict", "--machine", "zen3", log=log)["suggestions"]])
        self.assertIn("multiplies that type no faster than f32", self.text("predict", "--machine", "zen3", "--dtype", "bf16", log=log))

    def test_model_takes_a_type(self):
        f32, int8 = (self.report("model", "gemm", "--machine", "zen5", "--m", 2048, "--k", 2048, "--n", 2048, "--dtype", dtype) for dtype in ("f32", "int8"))
        self.near(f32["bound_us"], 4 * int8["bound_us"])


if __name__ == "__main__":
    unittest.main()
