import json
import os
import subprocess
import unittest
from pathlib import Path

from support import AMX, AVX512, DATA, Case, call, conv, gelu, header, norm, recorded, threaded, trace

MEASURED = DATA / "stored/machine-v1-roofline.json"
RATED = DATA / "stored/machine-v3-roofline.json"
WITH_AMX = DATA / "stored/machine-v3-amx.json"
XEON = DATA / "faults/two-socket-xeon.json"
# It touches the last element of each matrix, and crashes unless it is called as by a Linear layer.
# It leaves a file if it is still called 5 seconds after the first product that is timed.
MOCK_BLAS = """
#include <fcntl.h>
#include <time.h>
static long first, has_told;
void openblas_get_config(void) {}
void sgemm_(char *ta, char *tb, int *m, int *n, int *k, float *alpha, float *a, int *lda, float *b, int *ldb, float *beta, float *c, int *ldc) {
    if (*ta != 'T' || *tb != 'N' || *lda != *k || *ldb != *k || *ldc != *m || *beta != 0) __builtin_trap();
    c[*m * *n - 1] = *alpha * a[*m * *k - 1] * b[*n * *k - 1];
    first = first || *k == 64 ? first : time(0);
    if (first && time(0) > first + 5 && !has_told++) creat(LATE, 0600);
}
"""


class Models(Case):
    def test_worked_tilings(self):
        for case in json.loads((DATA / "tiling.json").read_text()):
            options = [part for key in ("batch", "m", "k", "n", "tile", "stationary") for part in (f"--{key}", case[key])]
            if case.get("fits") is False:
                self.assertIn("(589824 B) more than", self.text("model", "gemm", "--machine", "tiled-npu", *options, status=1))
                continue
            got = self.report("model", "gemm", "--machine", "tiled-npu", *options)
            for key in ("total_us", "utilization_pct", "sram_bytes", "input_buffers"):
                self.near(got[key], case[key])

    def test_vector_ops_on_an_a100(self):
        for elements, bound, simulated in ((1000, 0.001962, 0.034779), (1179648, 2.31417, 2.99097), (268435456, 526.602, 675.369)):
            got = self.report("model", "gelu", "--machine", "a100", "--shape", elements)
            for key, want in (("bound_us", bound), ("simulated_us", simulated), ("predicted_us", simulated + 45)):
                self.near(got[key], want)
        for name, bytes_moved, launch in (("softmax", 6e6, 12), ("layernorm", 4e6, 45)):
            got = self.report("model", name, "--machine", "a100", "--shape", "1000x1000")
            self.near(got["bound_us"], bytes_moved / 2039e3)
            self.near(got["predicted_us"] - got["simulated_us"], launch)

    def test_a_log_on_other_hardware_uses_the_same_models(self):
        (row,) = self.report("predict", "--machine", "tiled-npu", log=call(shape="4096x4096:4096x4096"))["rows"]
        alone = self.report("model", "gemm", "--machine", "tiled-npu", "--m", 4096, "--k", 4096, "--n", 4096)
        self.near(row["predicted_ms"], alone["total_us"] / 1000)

    def test_a_prediction_does_not_read_the_measured_time(self):
        fast, slow = (self.report("predict", "--machine", MEASURED, log=call(shape="512x512:512x512", ms=ms) * 9)["rows"][0] for ms in (3, 30))
        self.assertEqual(fast["predicted_ms"], slow["predicted_ms"])
        self.near(slow["gain_ms"] - fast["gain_ms"], 8 * 27)

    def test_the_two_directions_of_a_reorder_can_be_told_apart(self):
        log = call("reorder", "1x64x8x8", tags="abcd aBcd8b") + call("reorder", "1x64x8x8", tags="aBcd8b abcd")
        self.assertEqual({row["layout"] for row in self.report("predict", "--machine", MEASURED, log=log)["rows"]}, {"abcd:aBcd8b", "aBcd8b:abcd"})

    def test_an_rnn_reads_its_weights_again_at_each_time_step(self):
        def predict(steps, batch, *flags):
            lstm = call("rnn", f"l1t{steps}mb{batch}sic512slc512dhc512dic512", 6, aux="alg:vanilla_lstm")
            return self.report("predict", "--machine", RATED, *flags, log=header() + lstm * 9)

        (long,), (wide,) = predict(128, 1)["rows"], predict(2, 64)["rows"]
        self.assertEqual((long["limit"], wide["limit"]), ("memory", "compute"))
        self.assertGreater(long["predicted_ms"], 1.5 * wide["predicted_ms"])
        self.assertEqual(predict(16, 8, "--batch", 16)["what_if"]["log_batch"], 8)

    def test_the_limit_is_named(self):
        log = call(shape="512x512:512x512") + call(shape="1x8192:8192x8192") + call(shape="2x2:2x2")
        limits = {row["shape"][0]: row["limit"] for row in self.report("predict", "--machine", MEASURED, log=log)["rows"]}
        self.assertEqual(limits, {"5": "compute", "1": "memory", "2": "overhead"})

    def test_layers_passes_and_hidden_matmuls_are_predicted(self):
        layer, whole = self.report("predict", "--machine", MEASURED, trace("distilbert-with-mkl"))["sums"]
        self.near(6 * layer["predicted_ms"], whole["predicted_ms"])
        hidden = self.report("predict", "--machine", MEASURED, trace("distilbert-onednn-only"))["inferred_matmuls"]
        self.near(sum(row["predicted_ms"] for row in hidden), hidden[0]["gap_predicted_ms"])
        self.near(hidden[0]["gap_ms"], 91, 0.02)

    def test_calibrate_saves_where_predict_looks(self):
        self.assertTrue(self.report("predict", log=call())["rough"])
        one_cpu = {min(os.sched_getaffinity(0))}
        blas = self.folder / "libmock.so"
        subprocess.run(["cc", "-shared", "-fPIC", f'-DLATE="{self.folder}/late"', self.save("mock.c", MOCK_BLAS), "-o", blas], check=True)
        machine = json.loads(self.dnnlens("calibrate", "--blas", blas, "--format", "json", preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)).stdout)
        self.assertEqual((machine["origin"], machine["threads"]), ("measured", 1))
        flags = Path("/proc/cpuinfo").read_text().split()
        for peak, flag in (("peak_bf16_gflops", "avx512_bf16"), ("peak_int8_gops", "avx512_vnni")):
            if flag in flags and "amx_tile" not in flags:
                self.assertNotIn(peak, machine["from_table"])
            self.assertGreaterEqual(machine[peak], machine["peak_f32_gflops"])
        self.assertLessEqual(machine["dram_usual_read_gbps"], machine["dram_read_gbps"])
        self.assertEqual("gemm_gflops" in machine["from_table"], "library" not in machine)
        classes = [rate["class"] for rate in machine.pop("rates")]
        self.assertEqual((machine["blas"], classes.count("blas") > 20), ("openblas", True))
        if "library" in machine:
            self.assertTrue((self.folder / "late").exists(), "the libraries take turns")
            self.assertLessEqual({"matmul", "linear", "convolution", "image-reorder", "weights-reorder", "blocked-reorder", "softmax", "relu"}, set(classes))
        self.assertEqual(self.report("predict", log=call())["machine"], machine)
        self.assertRegex(self.dnnlens("calibrate", "--onednn", "/no/libdnnl.so", status=2).stderr, "^dnnlens: --onednn: /no/libdnnl.so")
        self.refuses("--blas: /no/libblas.so", "calibrate", "--blas", "/no/libblas.so")
        subprocess.run(["cc", "-shared", "-fPIC", self.save("bad.c", "void sgemm_(void) { __builtin_trap(); }"), "-o", blas], check=True)
        self.refuses("fails on the simplest product: it crashed", "calibrate", "--blas", blas)
        self.refuses("has the routine sgemm_", "calibrate", "--blas", "libm.so.6")
        self.assertIn("ran on 7 threads", self.dnnlens("predict", log=header("", 7) + call()).stderr)
        self.refuses("may use only", "calibrate", "--threads", 60000)

    def test_predictions_follow_the_measured_rates_of_their_class_and_type(self):
        machine = json.loads(RATED.read_text())
        for rate in machine["rates"]:
            rate["us"] *= 3 if (rate["class"], rate["type"]) == ("matmul", "f32") else 1
        log = header() + call(shape="300x700:700x900") + call(shape="300x700:700x901", dtype="u8") + gelu()
        usual, slow = ({row["shape"]: row["predicted_ms"] for row in self.report("predict", "--machine", each, log=log)["rows"]}
                       for each in (RATED, self.save("slow.json", json.dumps(machine))))
        self.assertEqual({shape: round(slow[shape] / usual[shape], 2) for shape in usual}, {"300x700:700x900": 3, "300x700:700x901": 1, "1x128x3072": 1})
        machine["rates"][4]["sizes"] = [1, 2]
        self.refuses('"rates" is wrong in entry 5', "predict", "--machine", self.save("bad.json", json.dumps(machine)), log=log)

    def test_a_product_of_one_row_follows_only_those_of_one_row(self):
        def predicted(rates):
            log = header() + call(shape="1x700:700x900") + call(shape="2x700:700x900")
            machine = self.save("rows.json", json.dumps({**json.loads(RATED.read_text()), "rates": rates}))
            return {row["shape"][0]: row["predicted_ms"] for row in self.report("predict", "--machine", machine, log=log)["rows"]}

        rates = json.loads(RATED.read_text())["rates"]
        usual, slow = predicted(rates), predicted([{**rate, "us": rate["us"] * (3 if rate["sizes"][0] == 1 else 1)} for rate in rates])
        self.assertEqual({rows: round(slow[rows] / usual[rows], 2) for rows in usual}, {"1": 3, "2": 1})
        others = [rate for rate in rates if rate["sizes"][0] > 1]
        self.near(predicted([{**rate, "us": rate["us"] * 3} for rate in others])["1"], 3 * predicted(others)["1"], 0.01)

    def test_transposed_weights_and_reorders_have_rates_of_their_own(self):
        ops = {"matmul": call(shape="300x700:700x900"), "linear": call(shape="300x700:700x901", tags="ab ba ab"),
               "image-reorder": call("reorder", "2x64x28x28", tags="acdb abcd"), "blocked-reorder": call("reorder", "2x64x28x27", tags="abcd aBcd8b"),
               "weights-reorder": call("reorder", "2x64x64x3x3", tags="abcde aBdec16b"),
               "relu": call("reorder", "2x64x28x29", tags="abcd abcd")}

        def predicted(slowed, without=()):
            machine = json.loads(WITH_AMX.read_text())
            machine["rates"] += [{**rate, "class": "blocked-reorder"} for rate in machine["rates"] if rate["class"] == "image-reorder"]
            machine["rates"] = [{**rate, "us": rate["us"] * (3 if rate["class"] == slowed else 1)} for rate in machine["rates"] if rate["class"] not in without]
            rows = self.report("predict", "--machine", self.save("slow.json", json.dumps(machine)), log=header(AMX) + "".join(ops.values()))["rows"]
            return {name: row["predicted_ms"] for name, line in ops.items() for row in rows if f",{row['shape']}," in line}

        def following(slowed, without=()):
            usual = predicted(None, without)
            return {name for name, ms in predicted(slowed, without).items() if ms > 2 * usual[name]}

        self.assertEqual([following(name) for name in ops], [{name} for name in ops])
        self.assertEqual(following("image-reorder", ["blocked-reorder"]), {"image-reorder", "blocked-reorder"})
        newer = ("linear", "image-reorder", "weights-reorder", "blocked-reorder")
        self.assertEqual((following("matmul", newer), following("relu", newer)), ({"matmul", "linear"}, {"relu", *newer[1:]}))

    def test_only_the_first_op_to_read_a_large_models_weights_reads_them_from_dram(self):
        def slowed(*packing):
            def predicted(layers):
                layer = "".join(packing) + call(shape="1x1024:1024x1024", tags="ab BA16a64b ab") + call("reorder", "32x64x28x28", tags="abcd ABcd16a16b")
                return {row["shape"]: row["predicted_ms"] for row in self.report("predict", "--machine", RATED, log=header() + (layer * layers + norm()) * 8)["rows"]}

            small = predicted(2)
            return [shape for shape, ms in predicted(40).items() if ms > 1.01 * small[shape]]

        self.assertEqual(slowed(), ["1x1024:1024x1024"])
        self.assertEqual(slowed(call("reorder", "1024x1024", tags="ab BA16a64b")), ["1024x1024"])

    def test_one_repacked_weight_leaves_the_others_of_its_size_cold(self):
        def predicted(packing):
            one_pass = packing + call(shape="1x512:512x2048", tags="ab BA16a64b ab") + (call(shape="1x1024:1024x1024", tags="ab BA16a64b ab") + gelu()) * 60 + norm()
            return next(row["predicted_ms"] for row in self.report("predict", "--machine", RATED, log=header() + one_pass * 8)["rows"] if row["shape"].startswith("1x1024"))

        self.assertEqual(predicted(call("reorder", "512x2048", tags="ab BA16a64b")), predicted(""))

    def test_real_logs_with_amx_are_predicted(self):
        def predict(name, *flags):
            return self.report("predict", "--machine", WITH_AMX, *flags, DATA / f"amx/{name}.log.gz")

        for name in ("bert-f32", "bert-bf16", "resnet18-autocast"):
            report = predict(name)
            self.near(report["sums"][-1]["predicted_ms"], report["sums"][-1]["measured_ms"], 0.3)
            self.assertEqual([row["shape"] for row in report["rows"] if (row["bound_ms"] or 0) > row["measured_ms"]], [])
        what_if = predict("bert-f32", "--dtype", "bf16")["what_if"]
        self.near(what_if["speedup"], 51.39 / 16.75, 0.2)  # by the program's own clock
        self.assertFalse(what_if["from_table"])

    def test_a_blas_that_was_timed_gains_what_it_did_from_threads(self):
        machine = json.loads(RATED.read_text())
        machine["rates"] += [{"class": "blas", "type": "f32", "threads": threads, "cold_weights": False, "sizes": [m, k, 512], "us": m * k / 40}
                             for threads in (1, 2) for m in (16, 32, 64, 128) for k in (256, 512, 1024)]
        log = header("", 1) + "MKL_VERBOSE SGEMM(T,N,512,48,512,0x1,0x2,512,0x3,512,0x4,0x5,512) 614us CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:1\n" * 30

        def predict(blas, threads):
            return "predict", "--machine", self.save("blas.json", json.dumps({**machine, "blas": blas})), "--threads", threads

        self.near(self.report(*predict("mkl", 1), log=log)["rows"][0]["predicted_ms"], 0.614, 0.05)
        self.near(self.report(*predict("mkl", 2), log=log)["what_if"]["speedup"], 1, 0.06)
        self.assertGreater(self.report(*predict("openblas", 2), log=log)["what_if"]["speedup"], 1.4)
        self.assertNotRegex(self.text(*predict("mkl", 2), log=log), "timed")
        self.assertNotRegex(self.text(*predict("mkl", 2), log=log.replace(header("", 1), header(AMX, 1))), "timed")
        self.assertIn("MKL was not timed on this machine, only OpenBLAS", self.text(*predict("openblas", 1), log=log))
        self.refuses('"blas" must name', *predict("onednn", 1), log=log)
        machine["rates"] = [rate for rate in machine["rates"] if rate["threads"] == 1]
        self.assertIn("timed on only one number of threads", self.text(*predict("mkl", 2), log=log))
        machine["rates"][-1]["type"] = "bf16"
        self.refuses('"rates" is wrong', *predict("mkl", 1), log=log)

    def test_amx_takes_as_long_for_a_few_channels_as_for_a_tile_of_them(self):
        def predicted(ic, oc):
            log = header(AMX) + conv(ic, oc, dtype="bf16", impl="brg_conv_fwd:avx10_1_512_amx") * 30
            return self.report("predict", "--machine", WITH_AMX, log=log)["rows"][0]["predicted_ms"]

        self.assertGreater(predicted(256, 2), 0.7 * predicted(256, 16))
        self.assertGreater(predicted(2, 256), 0.7 * predicted(10, 256))

    def test_pytorchs_1x1_convolutions_have_reorders_only_on_several_threads(self):
        def reordered(convolution, weights):
            image = "1x64x56x56"
            return call("reorder", image, tags="abcd aBcd8b") + call("reorder", weights, tags="abcd ABcd8b8a") + convolution + call("reorder", image, tags="aBcd8b abcd")

        wide = reordered(conv(64, 64), "64x64x3x3")
        pointwise = conv(64, 64).replace("kh3sh1dh0ph1", "kh1sh1dh0ph0").replace("kw3sw1dw0pw1", "kw1sw1dw0pw0")
        in_blas = "MKL_VERBOSE SGEMM(N,N,3136,64,64,0x1,0x2,3136,0x3,64,0x4,0x5,3136) 1.00ms CNR:OFF\n"
        both = wide + reordered(pointwise, "64x64x1x1")
        small_3x3 = reordered(conv(64, 64).replace("56", "14"), "64x64x3x3") + in_blas.replace("3136", "196").replace(",64,64,", ",64,576,")
        for own, other, ops, sign in ((1, 2, wide + in_blas, 1), (2, 1, both, -1), (2, 4, both, 0), (2, 1, wide + pointwise * 9, 0), (1, 2, wide, 0),
                                      (1, 2, in_blas, 0), (1, 2, small_3x3, 0), (1, 2, wide + in_blas.replace("3136", "4096"), 0)):
            for same in ((), ("--dtype", "f32"), ("--batch", 2)):
                ms = self.report("predict", "--machine", RATED, "--threads", other, *same, log=header("", own) + ops * 30)["what_if"]["pointwise_reorders_ms"]
                self.assertEqual((ms > 0) - (ms < 0), sign, (own, other, ops, same))
        for change, words in (((), "allows for those reorders"), (("--batch", 16), "If this model has some"), (("--dtype", "bf16"), "If this model has some")):
            self.assertIn(words, self.text("predict", "--machine", RATED, "--threads", 2, *change, log=header("", 1) + (wide + in_blas) * 30))
        gains = [self.report("predict", "--machine", RATED, "--threads", 2, log=header("", 1) + (wide + product) * 30)["what_if"]["speedup"]
                 for product in (in_blas, in_blas.replace("(N,N", "(T,N"))]
        self.assertLess(gains[0], 0.9 * gains[1])

    def test_a_1x1_convolution_that_changes_its_library_gets_that_ones_speed(self):
        def predicted(log, threads, blas_pace):
            machine = {**json.loads(RATED.read_text()), "blas": "mkl"}
            machine["rates"] += [{**rate, "class": "blas", "us": rate["us"] * blas_pace} for rate in machine["rates"] if (rate["class"], rate["type"]) == ("matmul", "f32")]
            report = self.report("predict", "--machine", self.save("blas.json", json.dumps(machine)), "--threads", threads, log=header("", 3 - threads) + log * 30)
            return report["what_if"]["predicted_ms"]

        wide = call("reorder", "1x512x56x56", 0.01, tags="abcd aBcd8b") + conv(64, 64, ms=0.5)
        in_blas = "MKL_VERBOSE SGEMM(N,N,3136,256,256,0x1,0x2,3136,0x3,256,0x4,0x5,3136) 12ms CNR:OFF\n"
        pointwise = conv(256, 256, ms=3).replace("kh3sh1dh0ph1", "kh1sh1dh0ph0").replace("kw3sw1dw0pw1", "kw1sw1dw0pw0")
        self.assertLess(predicted(wide + in_blas, 2, 4), 0.7 * predicted(wide + in_blas.replace("(N,N", "(T,N"), 2, 4))
        self.assertGreater(predicted(wide + pointwise, 1, 4), 3 * predicted(wide + pointwise, 1, 1))

    def test_a_cnn_is_told_that_another_type_changes_its_kernels(self):
        unfolded = conv(ms=0.1) + "MKL_VERBOSE SGEMM(N,N,6272,64,1728,0x1,0x2,6272,0x3,1728,0x4,0x5,6272) 15ms CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:2\n"
        for ops, is_told in ((conv(), True), (unfolded, True), (call(), False)):
            self.assertEqual("run convolutions with other kernels" in self.text("predict", "--machine", WITH_AMX, "--dtype", "int8", log=header(AMX) + ops * 30), is_told)

    def test_a_type_that_amx_lacks_does_not_inherit_its_speed(self):
        what_if = self.report("predict", "--machine", WITH_AMX, "--dtype", "f16", DATA / "amx/bert-bf16.log.gz")["what_if"]
        self.assertLess(what_if["speedup"], 0.5)

    def test_small_products_lose_by_leaving_their_blas(self):
        small = "MKL_VERBOSE SGEMM(T,N,256,1,256,0x1,0x2,256,0x3,256,0x4,0x5,256) 10us CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:2\n"
        self.assertLess(self.report("predict", "--machine", WITH_AMX, "--dtype", "bf16", log=header(AMX) + small * 30)["what_if"]["speedup"], 0.5)

    def test_other_threads_are_not_set_against_the_measured_times(self):
        self.assertEqual(["COULD SAVE" in self.text("predict", "--machine", RATED, "--threads", threads, log=header() + call() * 9) for threads in (1, 2)], [False, True])

    def test_a_cores_second_thread_and_another_sockets_memory_add_nothing(self):
        for name, cores in ((XEON, 112), ("sapphire-rapids", 120)):
            few, whole, doubled = (self.report("predict", "--machine", name, "--threads", threads, log=call())["machine"] for threads in (10, cores, 2 * cores))
            self.assertEqual(doubled["peak_f32_gflops"], whole["peak_f32_gflops"])
            self.assertLessEqual(few["dram_read_gbps"], whole["dram_read_gbps"] / 2)

    def test_tiles_and_rounding_get_the_peak_that_they_have(self):
        (f16,), (tf32,) = (self.report("predict", "--machine", XEON, DATA / f"faults/{name}.log")["rows"] for name in ("amx-f16", "tf32"))
        self.assertLess(f16["bound_ms"], f16["measured_ms"])
        self.near(tf32["times_bound"], 1.23, 0.01)

    def test_a_what_if_promises_nothing_that_the_machine_cannot_give(self):
        def speedup(log, *flags):
            return self.report("predict", DATA / f"faults/{log}.log.gz", "--machine", "zen3", *flags)["what_if"]["speedup"]

        self.assertLessEqual(speedup("bert-f32-avx2", "--dtype", "bf16"), 1)
        self.near(speedup("contended-openblas", "--batch", 8), 1.25, 0.25)
        log = header(AMX, 112) + call(shape="4096x4096:4096x4096", ms=10) * 5
        self.assertRegex(self.text("predict", "--machine", XEON, "--dtype", "bf16", log=log), r": [2-7]\.\d+ times the speed, by rates from a table")
        self.assertFalse(self.report("predict", "--machine", RATED, "--dtype", "int8", log=header() + call())["what_if"]["from_table"])

    def test_threads_win_no_page_faults_no_small_kernels_and_no_cost_per_call(self):
        def parts(shape, between, ms=4):
            log = header("", 1) + recorded(gelu(shape, ms=ms) * 30, [between], gap=4)
            return {part["part"]: part["predicted_ms"] / part["today_ms"] for part in self.report("predict", "--machine", RATED, "--threads", 2, log=log)["what_if"]["parts"]}

        add = "run,libtorch_cpu.so,add_kernel"
        self.near(parts("1x128x3072", add)["sampled kernels"], 0.5, 0.01)
        self.near(parts("1x8x3072", add)["sampled kernels"], 1, 0.01)
        self.near(parts("1x128x3072", "fault,,")["sampled kernels"], 1, 0.01)
        self.assertGreater(parts("1x1x3072", add, ms=0.05)["compute"], 0.95)

    def test_work_on_weights_does_not_grow_with_the_batch(self):
        def growth(log, *parts):
            what_if = self.report("predict", "--machine", RATED, "--batch", 8, "--log-batch", 1, log=log)["what_if"]
            return [part["predicted_ms"] / part["today_ms"] for part in what_if["parts"] if part["part"] in parts]

        packing = call("reorder", "512x512", 50, tags="ab BA16a64b") + call(shape="512x512:512x512", ms=2, tags="ab BA16a64b ab")
        self.assertEqual(growth(header() + packing * 20, "memory"), [1])
        lead, kernel = "dnnlens_verbose,v2,", ("run,libtorch_cpu.so,mul_kernel", 4)
        step = [f"{lead}begin,,,training step\n", call(ms=2), kernel, f"{lead}begin,,,optimizer\n", kernel, f"{lead}end,,,optimizer\n", f"{lead}end,,,training step\n"]
        self.near(*growth(threaded([(1, 1, step * 40)]), "sampled kernels"), (8 + 1) / 2, 0.1)

    def test_changes_combine_without_a_negative_time_or_a_lost_gain(self):
        for shape, ms in (("1x2048:2048x2048", 0.3), ("1x2048:2048x2048", 2), ("16x256:256x256", 0.025)):
            def after(*flags):
                return self.report("predict", "--machine", RATED, *flags, log=header("", 1) + call(shape=shape, ms=ms) * 30)["what_if"]["predicted_ms"]

            for batch in (2, 8, 64):
                few, many = (after("--threads", threads, "--batch", batch) for threads in (2, 16))
                self.assertTrue(0 < many < few, (shape, batch, few, many))
                self.assertLessEqual(many, after("--threads", 16, "--batch", batch, "--dtype", "bf16"))
        self.assertLess(after("--threads", 16, "--batch", 64, "--dtype", "bf16"), after("--batch", 64) / 2)

    def test_the_costs_of_special_ops(self):
        for name, field, want in (("grouped-matmul", "flops", 491520), ("csr-matmul", "flops", None), ("sdpa-one-query", "flops", 67108864), ("post-op-bytes", "bytes", 22528)):
            self.assertEqual(self.report("ops", DATA / f"faults/{name}.log")["rows"][0][field], want, name)

    def test_the_spellings_after_3_13(self):
        def row(command, log):
            return self.report(command, log=header() + log)["rows"][0]

        sdpa = (DATA / "faults/sdpa-3.13.log").read_text().splitlines(True)[-1].replace(" dst:", " msk:f16::blocked:abcd::f0 dst:")
        sizes = [row("ops", sdpa.replace("causal:top_left", mask))["bytes"] for mask in ("1d", "buffer_1d", "buffer_2d")]
        self.assertTrue(sizes[0] == sizes[1] < sizes[2], sizes)
        plain = call(shape="8x2048:2048x2048")
        packed = plain.replace("wei:f32::blocked:ab:", "wei:f32::zen_packed::")
        self.assertLess(row("predict", packed)["predicted_ms"], row("predict", plain)["predicted_ms"])

    def test_no_real_op_beats_its_bound(self):
        for machine, log in (("zen5-one-thread-b", "beats-bound"), ("zen5-one-thread-b", "mkl-decode")):
            rows = self.report("predict", "--machine", DATA / f"faults/{machine}.json", DATA / f"faults/{log}.log.gz")["rows"]
            self.assertGreater(min(row["times_bound"] for row in rows if row["times_bound"]), 0.9)

    def test_decode_on_one_thread_reads_its_weights_from_dram(self):
        rows = self.report("predict", "--machine", DATA / "faults/zen5-one-thread.json", DATA / "faults/mkl-decode.log.gz")["rows"]
        (row,) = (row for row in rows if row["shape"] == "1x768:768x2048")
        self.near(row["predicted_ms"], row["measured_ms"], 0.1)

    def test_weights_come_from_the_level_that_holds_those_of_a_pass(self):
        def log(layers):
            return header(AMX) + (call(shape="1x64:64x512") + (call(shape="1x512:512x512") + gelu("1x512")) * layers + call(shape="1x512:512x16")) * 6

        def predicted(layers):
            rows = self.report("predict", "--machine", WITH_AMX, log=log(layers))["rows"]
            return next(row["predicted_ms"] for row in rows if row["shape"] == "1x512:512x512")

        self.assertIn("from the L3 cache. If other programs", self.text("predict", "--machine", WITH_AMX, log=log(30)))
        self.assertNotIn("L3", self.text("predict", "--machine", WITH_AMX, log=header(AMX) + call(shape="2048x2048:2048x2048") * 6))
        in_l2, in_l3, in_dram = map(predicted, (2, 30, 200))
        self.assertTrue(1.5 * in_l2 < in_l3 < in_dram / 1.5, (in_l2, in_l3, in_dram))

    def test_a_type_without_instructions_gets_no_higher_peak(self):
        f32, f16, fp8, bf16 = (self.report("predict", "--machine", "zen5", log=call(shape="2048x2048:2048x2048", dtype=dtype))["rows"][0]["bound_ms"] for dtype in ("f32", "f16", "f8_e4m3", "bf16"))
        self.assertEqual((f16, fp8), (f32, f32))
        self.near(bf16, f32 / 2)

    def test_another_isa_is_warned_of(self):
        self.assertIn("ran with AVX-512", self.dnnlens("predict", "--machine", MEASURED, log=header(AVX512) + call()).stderr)

    def test_a_fit_is_labelled_and_no_op_beats_it(self):
        machine = self.folder / "fit.json"
        self.dnnlens("calibrate", "--from-log", trace("resnet50-compiled"), "-o", machine)
        own = self.report("predict", "--machine", machine, trace("resnet50-compiled"))
        self.assertTrue(own["fit"])
        self.near(own["sums"][-1]["predicted_ms"], own["sums"][-1]["measured_ms"], 0.1)
        self.assertTrue(all(row["bound_ms"] <= 1.001 * row["measured_ms"] for row in own["rows"]))
        self.assertFalse(self.report("predict", "--machine", machine, trace("resnet50-nchw"))["fit"])

    def test_a_log_without_passes_gets_no_times_per_pass(self):
        log = header(AMX) + call(shape="512x768:768x768", ms=5)
        self.assertIn("Times are totals after warm-up", self.text("predict", "--machine", WITH_AMX, log=log))
        self.assertNotIn("PASS", self.text("predict", "--machine", WITH_AMX, "--dtype", "bf16", log=log))

    def test_every_stored_machine_opens_whole(self):
        for path in sorted(DATA.glob("stored/machine-*.json")):
            numbers = {key: value for key, value in json.loads(path.read_text()).items() if key != "rates"}
            self.assertEqual(self.report("predict", "--machine", path, log=call())["machine"], numbers)

    def test_a_bad_machine_file_is_named_by_line_and_field(self):
        good = json.loads(MEASURED.read_text())
        line = json.dumps(good, indent=1).split("gemm_gflops")[0].count("\n") + 1
        edits = {
            f'bad.json:{line}: field "gemm_gflops" must be a number': {**good, "gemm_gflops": -1},
            'field "gem_gflops" is not one': {**good, "gem_gflops": 1},
            'field "threads" is missing': {key: value for key, value in good.items() if key != "threads"},
            "Upgrade dnnlens": {**good, "format_version": 4},
        }
        for message, machine in edits.items():
            self.refuses(message, "predict", "--machine", self.save("bad.json", json.dumps(machine, indent=1)), log=call())
        self.refuses("bad.json:2:", "predict", "--machine", self.save("bad.json", "{\n,}"), log=call())

    def test_mkl_calls_give_the_thread_count(self):
        report = self.report("predict", trace("qwen-1.5b-decode-mkl"), "--machine", "zen3")
        self.assertEqual((report["environment"]["threads"], report["machine"]["threads"]), (2, 2))

    def test_the_dot_product_of_an_import_does_not_give_the_thread_count(self):
        tail = "1.5ms CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:"
        log = f"MKL_VERBOSE SDOT(2,0x1,1,0x2,1) {tail}8\n" * 2 + f"MKL_VERBOSE SGEMM(T,N,64,1,64,0x1,0x2,64,0x3,64,0x4,0x5,64) {tail}1\n"
        self.assertEqual(self.report("ops", log=log)["environment"]["threads"], 1)

    def test_a_fitted_cache_is_no_slower_than_the_next_level(self):
        for name in ("distilbert-with-mkl", "qwen-1.5b-decode-mkl"):
            machine = self.report("calibrate", "--from-log", trace(name), "-o", self.folder / "fit.json")
            for way in ("read", "copy"):
                rates = [machine[f"{level}_{way}_gbps"] for level in ("dram", "l3", "l2", "l1")]
                self.assertEqual(rates, sorted(rates))

    def test_predict_gives_the_pass_and_the_rates_of_the_other_commands(self):
        log = trace("resnet50-nchw")
        report = self.report("predict", log)
        self.assertEqual(report["sums"][-1]["wall_ms"], self.report("layers", log)["streams"][0]["pass_wall_ms"])
        row = self.report("predict", log="".join(call(ms=ms) for ms in (1, 1, 500, 1, 1)))["rows"][0]
        self.assertEqual((row["measured_ms"], row["gflops"], row["flops_per_byte"]), (1, 0.001024, 1.14286))

    def test_a_layer_norms_scale_and_shift_cost_time(self):
        plain, affine = (self.report("predict", log=header() + norm("1x256x768", aux=flags) * 3)["rows"][0]["predicted_ms"] for flags in ("flags:", "flags:CH"))
        self.assertGreater(affine, 1.1 * plain)


if __name__ == "__main__":
    unittest.main()
