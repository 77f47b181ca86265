import json
import unittest

from support import AMX, AVX512, DATA, Case, call, conv, expectations, gelu, header, linear, norm, recorded, stamped, threaded, trace

ATTENTION = call(shape="12x128x64:12x64x128", tags="abc acb abc")
SOFTMAX = call("softmax", "12x128x128", tags="abc abc", aux="axis:2")
FEED_FORWARD = linear(768, 3072) + gelu(ms=0.01) + linear(3072, 768)
LAYER = linear(768, 768) * 3 + ATTENTION + SOFTMAX + norm() + FEED_FORWARD
RELU = call("eltwise", "1x32x56x56", tags="aBcd8b", aux="alg:eltwise_relu")
POOL = call("pooling", "mb1ic32_ih56oh28kh2sh2dh0ph0_iw56ow28kw2sw2dw0pw0", tags="abcd abcd")
BATCH_NORM = call("batch_normalization", "mb1ic32ih56iw56", tags="abcd")
PACK = call("reorder", "32x16x3x3", tags="abcd ABcd8b8a")
IN, OUT = call("reorder", "1x16x56x56", tags="abcd aBcd8b"), call("reorder", "1x32x56x56", tags="aBcd8b abcd")
MISS = "create:cache_miss"
BIG = {"shape": "512x512:512x512"}
GENERIC_MKL = "MKL_VERBOSE oneMKL 2026 Update 1 Product build 20260612 for Intel(R) 64 architecture Intel(R) Architecture processors, Lnx 2.60GHz lp64\n"
SGEMM = "MKL_VERBOSE SGEMM(T,N,768,128,768,0x1,0x2,768,0x3,768,0x4,0x5,768) 2.00ms CNR:OFF\n"
ERROR = "onednn_verbose,v1,primitive,error,runtime,bad allocation,src/a.cpp:1\n"


def declined(impl, reason="unsupported datatype"):
    return call(impl=impl, event="create:dispatch,matmul", ms=f"{reason},src/a.cpp:1")


def ragged(rows):
    return "".join(linear(8, 4, n, event=MISS if n not in rows[:i] else "create:cache_hit") + linear(8, 4, n) for i, n in enumerate(rows))


def costing(function):
    """A recording where the function takes 40% of the time, and one where it takes 8%."""
    return recorded(call(ms=3) * 50, [function], gap=2), recorded(call(ms=23) * 50, [function], gap=2)


def ranks(late):
    step, waits = [call(ms=9), conv(ms=1)], "blocked,libtorch_cpu.so,c10d::Work::wait"
    return threaded([(7, 7, [*step, (waits, 1 + late)] * 30), (8, 8, [*step, (waits, 1), ("loading,,", late)] * 30)], ranks=(7, 8))


# Per rule: a log that fires it, a near miss, and options.
RULES = {
    "no-records": (header(), header() + call()),
    "missing-matmul": ((norm() + gelu()) * 4, LAYER * 4),
    "missing-convolution": ((BATCH_NORM + RELU + POOL) * 3, (conv() + BATCH_NORM + RELU + POOL) * 3),
    "missing-softmax": (LAYER.replace(SOFTMAX, "") * 4, LAYER.replace(SOFTMAX, call("sdpa", "1x2x4x8:1x2x8x4:1x2x4x8")) * 4),
    "missing-norm": (LAYER.replace(norm(), "") * 4, LAYER * 4),
    "missing-activation": ((conv(3, 16) + conv() + POOL) * 3, (conv(3, 16) + conv(attrs="attr-post-ops:eltwise_relu") + POOL) * 3),
    "missing-class": (conv(), conv() + POOL, "--expect", "pooling"),
    "unlogged-time": (stamped(call(ms=1) * 9, gap=0.4), stamped(call(ms=1) * 9, gap=0.3)),
    "page-faults": costing("fault,libc.so.6,memset"),
    "cpu-contention": costing("preempted,,"),
    "oversubscription": tuple(threaded([(7, tid, [call(ms=3), conv(ms=1), ("preempted,,", 2)] * 40) for tid in (7, 8, 9)], cpus) for cpus in (2, 3)),
    "straggler": (ranks(late=4), ranks(late=1)),
    "framework-overhead": costing("run,python3.11,_PyEval_EvalFrameDefault"),
    "logging-cost": costing("run,libc.so.6,vfprintf"),
    "reference-kernel": (call(impl="conv:any+ref:any"), call("concat", "2x2:2x2", impl="ref:any") + call(impl="ref:any", ms=0.001)),
    "fallback-kernel": (conv(impl="x64:gemm:jit", tags="abcd abcd abcd", ms=9) * 4, conv(impl="x64:gemm:jit", tags="acdb cdba acdb") * 4),
    "weights-repacked": ((PACK + conv()) * 4, PACK + conv() * 4),
    "layout-ping-pong": ((IN + conv() + OUT + IN + conv(16, 8) + OUT) * 4, (IN + conv(ms=5) + conv(16, 8, ms=5) + OUT) * 4),
    "data-movement": tuple((conv() + call("concat", "1x32x56x56:1x32x56x56", tags="aBcd8b aBcd8b", ms=ms)) * 4 for ms in (0.5, 0.05)),
    "creation-cost": (call(event=MISS, ms=30) + call(ms=10) * 9, call(event=MISS, ms=20) + call(ms=10) * 9),
    "dynamic-shapes": (ragged([2, 3, 4, 5, 6]), ragged([2, 3, 2, 3, 2])),
    "cache-thrash": ((call(event=MISS) + call()) * 4, (header() + call(event=MISS) + call()) * 4),
    "low-isa": (header(AVX512) + conv(impl="jit:avx2"), header() + conv(impl="jit:avx2")),
    "dtype-without-hardware": (header() + call(dtype="u8"), header(AVX512) + call(dtype="u8", impl="jit:avx512_core")),
    "slow-blas": (header(AVX512) + GENERIC_MKL + SGEMM * 4, header() + GENERIC_MKL + SGEMM * 4),
    "warm-up": (call(ms=3) + call(ms=1) * 9, call(ms=1.9) + call(ms=1) * 9),
    "thread-overhead": (header(threads=64) + call(ms=0.2) * 6, header(threads=64) + call(ms=0.004) * 6),
    "unfused-eltwise": ((conv() + RELU) * 4, (conv() + POOL + RELU) * 4),
    "far-from-bound": (header() + call(**BIG, ms=9) * 6, header() + call(**BIG, ms=5) * 6, "--machine", "zen3"),
    "slow-op": (header() + call(**BIG, impl="novel:avx2", ms=200) * 6, header() + call(**BIG, impl="novel:avx2", ms=5) * 6),
    "no-implementation": (declined("ref:any"), declined("ref:any") + call(impl="ref_int8:any")),
    "library-errors": (ERROR + call(), "onednn_verbose,v1,primitive,create:check,matmul,bad rank,src/a.cpp:1\n" + call()),
}


class Doctor(Case):
    def findings(self, *arguments, **more):
        return {finding["id"]: finding for finding in self.report("doctor", *arguments, **more)["findings"]}

    def test_every_rule_fires_and_has_a_near_miss(self):
        self.assertEqual(list(RULES), [rule["id"] for rule in self.report("doctor", "--explain", "all")["rows"]])
        for rule, (fires, misses, *options) in RULES.items():
            with self.subTest(rule):
                finding = self.findings(*options, log=fires)[rule]
                self.assertTrue(finding["title"] and finding["evidence"] and finding["remedy"])
                self.assertNotIn(rule, self.findings(*options, log=misses))

    def test_recorded_logs_have_their_findings(self):
        for path, want in expectations():
            with self.subTest(path.name):
                found = self.findings(path)
                self.assertLessEqual(set(want.get("findings", [])), set(found))
                self.assertFalse(set(want.get("quiet", [])) & set(found))
                ranks = [["note", "warning", "error"].index(finding["severity"]) for finding in found.values()]
                self.assertEqual(ranks, sorted(ranks, reverse=True))
                stakes = [finding["ms"] for finding in found.values() if finding["ms"] is not None and finding["severity"] == "warning"]
                self.assertEqual(stakes, sorted(stakes, reverse=True))

    def test_linear_layers_with_gelu_alone_are_no_transformer(self):
        for products, family in ((1, "MLP"), (2, "MLP"), (4, "transformer")):
            self.assertEqual(self.report("doctor", log=header() + (SGEMM * products + gelu()) * 24)["model"], family)

    def test_hidden_matmuls_equal_those_that_mkl_logs(self):
        inferred = self.findings(trace("distilbert-onednn-only"))["missing-matmul"]
        rows = [row for row in self.report("ops", trace("distilbert-with-mkl"))["rows"] if row["class"] == "matmul"]
        self.near(inferred["hidden_gflop_per_layer"], sum(row["flops"] * row["calls"] for row in rows) / 48e9)
        self.assertEqual({matmul["shape"] for matmul in inferred["inferred_matmuls"]}, {row["shape"] for row in rows})
        self.assertIn("assumed: a quarter", inferred["evidence"][0])

    def test_hidden_matmuls_are_placed_in_their_gaps(self):
        finding = self.findings(log=stamped((norm() + gelu() + norm()) * 4, gap=2))["missing-matmul"]
        self.near(finding["implied_gflops"], finding["hidden_gflop_per_layer"] / 0.006)
        self.assertIn("the 2.00 ms before eltwise gelu_erf holds FFN up: 0.604 GFLOP at 302 GFLOP/s", finding["evidence"][3])

    def test_a_config_gives_the_real_sizes(self):
        sizes = {"num_hidden_layers": 2, "hidden_size": 1024, "num_attention_heads": 8, "num_key_value_heads": 2, "hidden_act": "silu"}
        finding = self.findings("--config", self.save("config.json", json.dumps(sizes)), log=gelu() * 4)["missing-matmul"]
        self.near(finding["hidden_gflop_per_layer"] * 1e9, 128 * 1024 * (6 * 3072 + 4 * 1024 + 4 * 256 + 4 * 128))

    def test_part_of_a_class_is_named(self):
        finding = self.findings(trace("distilbert-no-timestamps"))["missing-matmul"]
        self.assertEqual(finding["severity"], "note")
        self.assertIn("not attention's", finding["title"])
        self.assertIn("no Linear layer", self.findings(log=(ATTENTION + gelu()) * 4)["missing-matmul"]["title"])

    def test_the_cause_follows_the_framework(self):
        log = trace("distilbert-onednn-only")
        remedy = self.findings(log)["missing-matmul"]["remedy"]
        self.assertLess(remedy.index("MKL_VERBOSE=1"), remedy.index("to_mkldnn"))
        self.assertIn("TF_ENABLE_ONEDNN_OPTS", self.findings(log, "--framework", "tensorflow")["missing-matmul"]["remedy"])
        self.assertEqual(self.report("doctor", DATA / "cases/empty-tensorflow.log")["framework"], "tensorflow")
        filtered = "onednn_verbose,v1,common,info,filter format is enabled, hit components: eltwise\n" + gelu() * 4
        self.assertIn("Drop filter=", self.findings(log=filtered)["missing-matmul"]["remedy"])

    def test_a_reference_kernel_comes_with_the_reasons(self):
        finding = self.findings(log=declined("brg_matmul:avx2", "bad tag, or two") + call(impl="ref:any"))["reference-kernel"]
        self.assertEqual(finding["evidence"][-1], "line 1: brg_matmul:avx2 declined: bad tag, or two")

    def test_amx_is_offered_to_f32_on_a_cpu_that_has_it(self):
        for command in ("doctor", "summary"):
            self.assertIn("AMX does not multiply f32, and products in that type take 100.0%", self.text(command, DATA / "amx/bert-f32.log.gz"))
        self.assertEqual(self.report("doctor", DATA / "amx/bert-f32.log.gz")["amx"]["lacks_type_pct"], 100)
        self.assertRegex(self.text("doctor", DATA / "amx/bert-bf16.log.gz"), r"AMX: used for 9\d\.\d% [^C]* cannot tell\. (?!This CPU)")
        self.assertNotIn("does not multiply", self.text("doctor", log=header() + call()))
        self.assertIn("AMX does not multiply f16", self.text("doctor", log=header(AMX) + call(dtype="f16", impl="brg_matmul:avx512_core_fp16")))

    def test_what_comes_once_before_the_passes_is_not_judged_with_them(self):
        packing = call("reorder", "2048x512", 30, "simple:any", "s8", "ba BA16a64b4a")
        layer = "".join(call(shape=shape, ms=0.2, impl="brg_matmul:avx10_1_512_amx", dtype="s8", tags="ab BA16a64b4a ab") for shape in ("256x2048:2048x512", "256x512:512x2048"))
        log = header(AMX) + call(ms=20) + (packing + layer) * 6 + layer * 100
        self.assertIn("AMX: used for 100.0%", self.text("doctor", log=log))
        self.assertEqual({"fallback-kernel", "slow-op"} & set(self.findings(log=log)), set())

    def test_a_warning_is_not_taken_for_an_error(self):
        finding = self.findings(DATA / "amx/bert-bf16.log.gz")["library-errors"]
        self.assertEqual((finding["severity"], finding["title"]), ("note", "oneDNN printed 1152 warnings"))
        self.assertIn("carries on after a warning", finding["remedy"])
        mixed = ERROR * 2 + "onednn_verbose,v1,primitive,warning,ukernel,odd,src/a.cpp:1\n" + call()
        self.assertEqual(self.findings(log=mixed)["library-errors"]["title"], "oneDNN printed 2 errors and 1 warning")

    def test_is_amx_used(self):
        amx, plain = (call(dtype="bf16", impl=impl, **BIG) for impl in ("brg_matmul:avx10_1_512_amx", "brg:avx512_core_bf16"))
        self.assertIn("AMX: used for 75.0%", self.text("doctor", log=header(AMX) + amx * 3 + plain))
        self.assertIn("AMX: not used", self.text("doctor", log=header() + call(impl="gemm:jit", dtype="bf16")))
        self.assertIn("AMX: this log cannot tell", self.text("doctor", log=header(AMX) + call(impl="gemm:jit", dtype="bf16")))
        self.assertIn("do not use AMX", self.findings(log=header(AMX) + plain)["dtype-without-hardware"]["title"])

    def test_a_healthy_log_gets_a_short_all_clear(self):
        text = self.dnnlens("doctor", trace("resnet50-compiled")).stdout
        self.assertIn("All clear", text)
        self.assertLess(len(text.splitlines()), 12)
        self.assertIn("DNNL_VERBOSE_TIMESTAMP=1", self.text("doctor", log=call()))

    def test_advice_that_was_once_wrong(self):
        warned = {"one-way-layout": "layout-ping-pong", "arm-gemm-fallback": "reference-kernel", "fp8-without-hardware": "dtype-without-hardware", "f16-outside-amx": "dtype-without-hardware"}
        for name, rule in warned.items():
            self.assertEqual(self.findings(DATA / f"faults/{name}.log")[rule]["severity"], "warning", name)
        for name, rule in {"gemv-avx2": "low-isa", "ace": "dtype-without-hardware", "gpu-async": "unlogged-time"}.items():
            self.assertNotIn(rule, self.findings(DATA / f"faults/{name}.log"))
        self.assertIn("bias", self.findings(DATA / "faults/ref-full-bias.log")["reference-kernel"]["remedy"])
        self.assertIsNone(self.report("doctor", DATA / "faults/openvino-gpu-as-pytorch.log")["framework"])
        self.assertNotIn("move to a CPU", self.text("doctor", DATA / "zoo/generate.llama.bf16.2.both.log.gz"))
        self.dnnlens("doctor", "--expect", "matmul", "--fail-on", "error", DATA / "zoo/generate.mistral.int8.1.both.log.gz", status=1)

    def test_slow_blas_needs_the_cpu_and_many_rows(self):
        self.assertEqual(self.findings(DATA / "zoo/encode.bert.f32.1.both.log.gz")["slow-blas"]["severity"], "warning")
        self.assertEqual(self.findings(log=GENERIC_MKL + SGEMM * 4)["slow-blas"]["severity"], "note")
        self.assertNotIn("slow-blas", self.findings(log=header(AVX512) + GENERIC_MKL + SGEMM.replace(",128,", ",1,") * 4))
        intel = GENERIC_MKL.replace("Intel(R) Architecture", "Intel(R) Advanced Vector Extensions 512 (Intel(R) AVX-512) enabled")
        self.assertNotIn("slow-blas", self.findings(log=header(AVX512) + intel + SGEMM * 4))

    def test_one_stall_is_no_recurring_cost(self):
        def one_pass(ms):
            return call("reorder", "32x16x3x3", tags="abcd ABcd8b8a", ms=ms) + conv(ms=5)

        self.assertNotIn("weights-repacked", self.findings(log=one_pass(0.01) * 5 + one_pass(35) + one_pass(0.01) * 5))

    def test_a_finding_has_the_shares_and_times_of_the_tables_despite_stalls(self):
        def one(stall):
            return call(impl="ref:any", shape="64x64:64x64", ms=10 + stall) + gelu(ms=1 + stall) + norm(ms=1)

        log = one(0) * 9 + one(200)
        (finding,) = [each for each in self.report("doctor", log=log)["findings"] if each["id"] == "reference-kernel"]
        self.assertIn("100 ms (19.2%)", finding["title"])
        self.assertIn("10 times in 100 ms, or 300 ms with stalls", str(finding["evidence"]))

    def test_all_clear_says_what_it_saw(self):
        self.assertIn("no problem was found. This log shows 80.", self.text("doctor", log=stamped(call(**BIG, ms=4) * 99, gap=1)))

    def test_all_clear_needs_ops_that_could_be_judged(self):
        text = self.text("doctor", log=header() + call("novel_kind", "abc", tags="a", ms=4) * 9)
        self.assertIn("No verdict", text)
        self.assertNotIn("All clear", text)

    def test_an_op_is_held_against_its_twin(self):
        finding = self.findings(log=header() + (call(**BIG, ms=3) + call(**BIG, tags="ba ab ab", ms=9)) * 6)["slow-op"]
        self.near(finding["ms"], 36, 0.2)
        self.assertRegex(finding["evidence"][1], "3.00 times as long as the same problem at line 6, which has another layout")

    def test_copies_outside_the_log_are_lost_time(self):
        much, little = costing("run,libtorch_cpu.so,at::native::direct_copy_kernel")
        self.assertIn("direct_copy_kernel", self.findings(log=much)["data-movement"]["evidence"][0])
        self.assertNotIn("data-movement", self.findings(log=little))

    def test_a_layout_that_onednn_chose_is_not_blamed(self):
        chosen = conv(impl="x64:gemm:jit", tags="abcd abcd abcd", ms=9).replace("f32::blocked", "f32:a:blocked")
        self.assertIn("free to choose a layout", self.findings(log=chosen * 4)["fallback-kernel"]["remedy"])

    def test_a_conv1d_is_not_told_to_take_a_format_that_it_lacks(self):
        def remedy(height, convolution):
            image = f"1x16x{height}x56"
            layer = call("reorder", image, tags="abcd aBcd8b") + convolution + call("reorder", image, tags="aBcd8b abcd")
            return self.findings("--framework", "pytorch", log=header() + layer * 30)["layout-ping-pong"]["remedy"]

        self.assertIn("as a Conv2d", remedy(1, conv(16, 16).replace("ih56oh56kh3sh1dh0ph1", "ih1oh1kh1sh1dh0ph0")))
        self.assertNotIn("Conv1d", remedy(56, conv(16, 16)))

    def test_it_points_to_replay_without_a_finding(self):
        self.assertIn("dnnlens replay LOG", self.text("doctor", log=header() + gelu() * 9))
        for line in (gelu().replace(",cpu,", ",gpu,"), call("rnn", "l1t8mb8sic512slc512dhc512dic512", 6, aux="alg:vanilla_lstm")):
            self.assertNotIn("dnnlens replay", self.text("doctor", log=header() + line * 9))

    def test_causes_that_were_once_missed(self):
        warned = {"mkl-old-isa": ("low-isa", ""), "graph-fallback-silent": ("fallback-kernel", "too few heads"), "simple-reorder-fallback": ("fallback-kernel", ""),
                  "gpu-simple-fallback": ("fallback-kernel", "unsupported group size"), "gemm-conv-plain-layout": ("fallback-kernel", "plain layout"),
                  "transposes-around-matmul": ("layout-ping-pong", ""), "cast-round-trip": ("layout-ping-pong", ""),
                  "unfused-past-weight-reorder": ("unfused-eltwise", ""), "no-time-field": ("reference-kernel", ""), "bf16-on-avx2": ("dtype-without-hardware", "")}
        for name, (rule, words) in warned.items():
            with self.subTest(name):
                found = self.findings(*DATA.glob(f"faults/{name}.log*"))
                self.assertEqual(found[rule]["severity"], "warning")
                self.assertIn(words, json.dumps(found[rule]))
                self.assertNotIn("no-records", found)
        self.assertNotIn("library-errors", self.findings(DATA / "faults/graph-check-as-error.log"))

    def test_the_gate(self):
        log = trace("resnet50-compiled")
        self.dnnlens("doctor", log, "--expect", "convolution,activation", "--fail-on", "note")
        self.dnnlens("doctor", log, "--expect", "matmul")
        self.dnnlens("doctor", log, "--expect", "matmul", "--fail-on", "error", status=1)
        self.dnnlens("doctor", log, "--expect", "matmul", "--fail-on", "error", "--ignore", "missing-matmul")
        self.dnnlens("doctor", trace("resnet50-sse41"), "--fail-on", "error")
        self.dnnlens("doctor", trace("resnet50-sse41"), "--fail-on", "warning", status=1)


if __name__ == "__main__":
    unittest.main()
