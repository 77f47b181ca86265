"""`replay` runs a log's ops on the real library. DNNLENS_ONEDNN can name another library than the system's."""

import ctypes.util
import os
import random
import re
import subprocess
import unittest

from support import BUILD, DATA, Case, call, conv, gelu, header, norm, trace

LIBRARY = os.environ.get("DNNLENS_ONEDNN")
HAS_LIBRARY = LIBRARY or ctypes.util.find_library("dnnl")
PACKING = call("reorder", "64x64", 3, tags="ab BA16a64b")
ON_PACKED = call(shape="8x64:64x64", ms=1, tags="ab BA16a64b ab")
PLAIN_DEPTHWISE = call("convolution", "g32mb2_ic32oc32_ih40oh40kh3sh1dh0ph1_iw40ow40kw3sw1dw0pw1", 900, "x64:gemm:jit", tags="abcd abcde abcd",
                       aux="alg:convolution_direct", prop="forward_inference")
# Stands for a library that dies on an eltwise, and hangs on a softmax.
FAULTY = """
#include <stdlib.h>
#include <unistd.h>
void dnnl_eltwise_forward_desc_init(void) { abort(); }
void dnnl_eltwise_forward_primitive_desc_create(void) { abort(); }
void dnnl_softmax_forward_desc_init(void) { pause(); }
void dnnl_softmax_forward_primitive_desc_create(void) { pause(); }
"""


def random_op(pick):
    """A line as oneDNN 3 prints it, with a layout, attributes and sizes of its own."""
    def size():
        return pick.randint(2, 24)

    def window(axes):
        text = ""
        for axis in axes:
            kernel, stride, gaps = pick.randint(2, 3), pick.randint(1, 2), pick.randint(0, 1)
            pad, wide = pick.randint(0, 1), size() + 6
            text += f"_i{axis}{wide}o{axis}{(wide + 2 * pad - (kernel - 1) * (gaps + 1) - 1) // stride + 1}k{axis}{kernel}s{axis}{stride}d{axis}{gaps}p{axis}{pad}"
        return text

    image, forward = pick.choice(["abcd", "acdb", "aBcd8b"]), pick.choice(["forward_inference", "forward_training"])
    prop = pick.choice([forward, forward, "backward_data"])
    post_ops = pick.choice(["", "attr-post-ops:sum", "attr-post-ops:eltwise_relu:0.5", "attr-post-ops:sum:0.25+eltwise_tanh", "attr-post-ops:binary_add:f32:2"])
    dims, (m, k, n), groups = "x".join(str(size()) for _ in range(4)), (size(), size(), size()), pick.choice([0, 2])
    return pick.choice([
        call("convolution", f"{'g2' if groups else ''}mb2_ic{2 * k}oc{2 * n}{window('hw')}", impl="ref:any", tags=f"{image} {'abcde' if groups else 'abcd'} {image}",
             aux="alg:convolution_direct", prop=prop, attrs="" if "back" in prop else post_ops),
        call("convolution", f"mb1_ic{k}oc{n}{window('dhw')}", tags="abcde abcde abcde", aux="alg:convolution_direct", prop=pick.choice([forward, "backward_weights"])),
        call("matmul", f"{m}x{k}:{k}x{n}", tags=f"ab {pick.choice(['ab', 'ba'])} ab", attrs=post_ops),
        call("matmul", f"3x{m}x{k}:{pick.choice([1, 3])}x{k}x{n}", tags="abc acb abc", attrs="attr-scratchpad:user"),
        call("inner_product", f"mb{m}ic{k}oc{n}", prop=prop),
        call("reorder", dims, tags=f"{image} {pick.choice(['ABcd8b8a', 'dcba', 'Acdb16a'])}"),
        call("eltwise", dims, tags=image, aux=f"alg:eltwise_{pick.choice(['relu', 'elu', 'swish'])} alpha:0.5 beta:0", prop=prop),
        call("binary", f"{m}x{k}x{n}:{m}x1x{n}", tags="abc abc abc", aux=f"alg:binary_{pick.choice(['add', 'mul'])}").replace("wei:", "src:"),
        call("softmax", f"{m}x{k}x{n}", tags="abc abc", aux=f"alg:softmax_accurate axis:{pick.randint(0, 2)}", prop=forward),
        call("pooling", f"mb2ic{k}{window('hw')}", tags=f"{image} {image}", aux=f"alg:pooling_{pick.choice(['max', 'avg_include_padding'])}", prop=prop),
        call("batch_normalization", f"mb2ic{k}ih{m}iw{n}", tags=image, aux=f"flags:{pick.choice(['GCH', 'CH', 'G'])}", prop=forward),
        call("layer_normalization", f"{m}x{k}x{n}", tags="abc abc", aux="flags:CH", prop=forward),
    ])


class Replay(Case):
    def replay(self, *arguments, **more):
        return self.report("replay", *(["--onednn", LIBRARY] if LIBRARY else []), *arguments, **more)

    def test_a_missing_library_is_named(self):
        self.refuses("--onednn: /no/libdnnl.so: cannot open", "replay", "--onednn", "/no/libdnnl.so", self.save("a.log", call()))
        self.refuses("is not a library of oneDNN", "replay", "--onednn", "libm.so.6", self.save("a.log", call()))

    @unittest.skipUnless(HAS_LIBRARY, "oneDNN is not installed")
    def test_an_op_comes_back_from_the_library_as_it_went_in(self):
        def cases(log):
            return sorted(line for line in self.dnnlens("export", "--to", "benchdnn", log=log).stdout.splitlines() if line.startswith("--"))

        pick = random.Random(7)
        log = header(threads=1) + "".join(random_op(pick) for _ in range(90))
        rows = self.replay("--top", "all", log=log)["rows"]
        self.assertEqual([(row["shape"], row["skipped"]) for row in rows if row["skipped"]], [])
        echo = "".join(f"onednn_verbose,v1,primitive,exec,{row['replay_descriptor']},1\n" for row in rows)
        unstated = {"--bia-dt=undef", "--stat_tag=ab", "--stat_tag=undef", "--stat_tag=", "--ss_dt=f32"}
        self.assertEqual(*([sorted(set(case.split()) - unstated) for case in cases(text)] for text in (echo, log)))
        again = self.replay("--top", "all", log=header(threads=1) + echo)["rows"]
        self.assertEqual([row["replay_impl"] for row in again], [row["impl"] for row in again])

    @unittest.skipUnless(HAS_LIBRARY and os.uname().machine == "x86_64", "it needs oneDNN's kernels for x86")
    def test_a_plain_layout_gets_trials_with_their_reorders(self):
        report = self.replay(log=header(threads=1) + PLAIN_DEPTHWISE * 3, env={"ONEDNN_MAX_CPU_ISA": "AVX2"})  # as in the header
        (row,) = report["rows"]
        trials = {trial["change"]: trial for trial in row["trials"]}
        free = trials["layouts left to the library"]
        self.assertEqual((row["replay_impl"], "dw" in free["impl"], free["extra_ms"] > 0, trials["channels last"]["extra_ms"]), ("x64:gemm:jit", True, True, 0))
        self.assertEqual(bool(free["declined"]), [int(part) for part in report["library"].split(".")] >= [3, 2])
        self.assertNotIn("weights packed once", trials, "the library chooses what there was")
        self.assertLessEqual(free["gain_ms"], 3 * row["replay_ms"], "time that the kernel does not take cannot be won")

    @unittest.skipUnless(HAS_LIBRARY and os.uname().machine == "x86_64", "it needs oneDNN's kernels for x86")
    def test_threads_gain_nothing_unless_they_beat_the_program(self):
        log = header(threads=1) + call("eltwise", "2000x2000", 0.01, tags="ab", aux="alg:eltwise_tanh") * 3
        report = self.replay(log=log, env={"ONEDNN_MAX_CPU_ISA": "AVX2"})
        (row,) = report["rows"]
        self.assertEqual((row["cause"], [trial for trial in row["trials"] if trial["gain_ms"] > 0]), ("slower here", []))
        self.assertRegex(report["conclusion"], "None of the changes .* of the logged time.$")

    @unittest.skipUnless(HAS_LIBRARY, "oneDNN is not installed")
    def test_channels_last_is_tried_on_the_packing_of_weights(self):
        log = header(threads=1) + (call("reorder", "64x64x3x3", 2, tags="abcd Acdb16a") + call("reorder", "64x64x3x3", 1, tags="abcd ABcd8b8a")) * 4
        self.assertEqual(["channels last" in [trial["change"] for trial in row["trials"]] for row in self.replay(log=log)["rows"]], [True, False])

    @unittest.skipUnless(HAS_LIBRARY, "oneDNN is not installed")
    def test_of_the_reorders_only_that_of_weights_is_timed_cold(self):
        one_pass = PACKING + call("reorder", "8x64", 2, tags="ba ab") + ON_PACKED
        rows = self.replay("--top", 2, log=header(threads=1) + one_pass * 4)["rows"]
        self.assertEqual({row["shape"]: row["cold_ms"] is not None for row in rows}, {"64x64": True, "8x64": False})

    @unittest.skipUnless(HAS_LIBRARY, "oneDNN is not installed")
    def test_a_training_step_of_only_matmuls_has_no_fixed_weights(self):
        (row,) = self.replay("--top", 1, DATA / "zoo/train.qwen2.bf16.1.onednn.log.gz")["rows"]
        self.assertEqual((row["cold_ms"], "weights packed once" in [trial["change"] for trial in row["trials"]]), (None, False))

    @unittest.skipUnless(HAS_LIBRARY, "oneDNN is not installed")
    def test_a_skipped_op_does_not_hide_the_gain_of_the_others(self):
        log = header("", 1) + (call("newkind", "8x64", 1000, tags="ab ab") + (PACKING + ON_PACKED).replace("jit:avx2", "ref:any") * 2 + norm(ms=0.001)) * 8
        self.assertRegex(self.replay("--top", 2, log=log)["conclusion"], "The best change is")

    @unittest.skipUnless(HAS_LIBRARY, "oneDNN is not installed")
    def test_packing_once_leaves_the_cold_read_to_the_product(self):
        layer = call("reorder", "2048x1024", 3, tags="ab ba") + call(shape="1x2048:2048x1024", ms=2, tags="ab ba ab")
        log = header("", 1) + ((layer + gelu()) * 200 + norm()) * 5
        (packing,) = self.replay("--top", 1, log=log)["rows"]
        (once,) = (trial for trial in packing["trials"] if trial["change"] == "weights packed once")
        self.near(once["gain_ms"], 200 * 3 * min(1, packing["replay_ms"] / packing["cold_ms"]), 0.001)
        report = self.replay("--top", 2, log=log)
        packing, product = report["rows"]
        self.assertEqual((report["cold_weights"], packing["cold_ms"] > 0, product["cold_ms"]), (True, True, None))
        self.assertIn("weights packed once", [trial["change"] for trial in product["trials"]])

    @unittest.skipUnless(HAS_LIBRARY, "oneDNN is not installed")
    def test_an_optimized_kernel_of_another_name_is_not_blamed_for_the_programs_time(self):
        def gain(impl):
            return self.replay(log=header("", 1) + gelu("1x8x64", impl=impl, ms=5) * 3)["rows"][0]["trials"][0]["gain_ms"]

        self.assertIsNone(gain("jit:uni"))
        self.assertGreater(gain("ref:any"), 5)

    @unittest.skipUnless(HAS_LIBRARY, "oneDNN is not installed")
    def test_each_change_to_another_librarys_product_is_set_against_the_program(self):
        line = "MKL_VERBOSE SGEMM(T,N,256,64,256,0x1,0x2,256,0x3,256,0x4,0x5,256) 900ms CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:1\n"
        (row,) = self.replay(log=header("", 1) + line * 5)["rows"]
        (int8,) = (trial for trial in row["trials"] if trial["change"] == "int8")
        self.near(int8["gain_ms"], row["calls"] * 900, 0.1)

    @unittest.skipUnless(HAS_LIBRARY, "oneDNN is not installed")
    def test_a_run_of_skipped_ops_gives_its_reason_once(self):
        text = self.text("replay", log=("".join(call(shape=f"{m}x8:8x8", ms=3000 + m) for m in (1, 2, 3)) + call(ms=1000)) * 4)
        self.assertEqual(re.findall(r"- matmul (\S+ .*? skipped)", text), ["3x8:8x8 and 2 ops below it were skipped"])

    @unittest.skipUnless(HAS_LIBRARY, "oneDNN is not installed")
    def test_ops_that_differ_only_in_type_can_be_told_apart(self):
        text = self.text("replay", log=(call(shape="8x8:8x8", ms=2) + call(shape="8x8:8x8", ms=1, dtype="s8")) * 4)
        self.assertRegex(text, r"matmul +8x8:8x8 .* matmul s8 +8x8:8x8")

    @unittest.skipUnless(HAS_LIBRARY, "oneDNN is not installed")
    def test_a_further_change_must_add_to_the_move_to_onednn(self):
        line = "MKL_VERBOSE SGEMM(T,N,64,8,64,0x1,0x2,64,0x3,64,0x4,0x5,64) 900ms CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:1\n"
        self.assertRegex(self.replay(log=header("", 1) + line * 8)["conclusion"], r"The best change is to run the products in oneDNN, [^;]*page faults.$")
        self.assertIn("to_mkldnn(model)", self.text("replay", log=header("", 1) + line * 8))

    @unittest.skipUnless(HAS_LIBRARY, "oneDNN is not installed")
    def test_a_gain_includes_no_move_of_products_that_it_leaves_alone(self):
        images = call("reorder", "1x16x8x8", 900, tags="abcd aBcd8b") + conv(16, 16, ms=0.001).replace("56", "8") + call("reorder", "1x16x8x8", 900, tags="aBcd8b abcd")
        line = "MKL_VERBOSE SGEMM(T,N,64,8,64,0x1,0x2,64,0x3,64,0x4,0x5,64) 100ms CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:1\n"
        self.assertRegex(self.replay(log=header("", 1) + (images + line) * 8)["conclusion"], r"channels-last layout, which saves [^,]* logged time\).$")

    @unittest.skipUnless(HAS_LIBRARY, "oneDNN is not installed")
    def test_onednns_gain_from_threads_is_not_given_for_a_blas(self):
        line = "MKL_VERBOSE SGEMM(T,N,256,64,256,0x1,0x2,256,0x3,256,0x4,0x5,256) 9ms CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:2\n"
        report = self.replay(log=header("", 2) + (line + gelu(ms=1)) * 5)
        gains = [trial["gain_ms"] for row in report["rows"] for trial in row["trials"] if trial["change"] == "1 thread"]
        if not gains:
            self.skipTest("it needs two CPUs, and a library on OpenMP")
        self.assertEqual(gains, [None, None])

    @unittest.skipUnless(HAS_LIBRARY, "oneDNN is not installed")
    def test_the_tiles_of_attention_get_no_trials(self):
        log = DATA / "stored/modules-v1.log.gz"
        tiles = {row["shape"] for row in self.report("ops", "--top", "all", log)["rows"] if row["class"] == "attention"}
        rows = [row for row in self.replay("--top", "all", log)["rows"] if row["shape"] in tiles]
        self.assertEqual({(row["replay_ms"] > 0, len(row["trials"])) for row in rows}, {(True, 0)})

    @unittest.skipUnless(HAS_LIBRARY, "oneDNN is not installed")
    def test_what_differs_from_the_log_is_said(self):
        report = self.replay(log=header("AArch64 SVE (512 bits)", 60000).replace("3.7.0", "1.7.0") + call(impl="gemm:acl"))
        self.assertRegex(report["differences"], "oneDNN 1.7.0.*other instructions.*60000 threads.*another kernel")
        self.assertIsNone(report["rows"][0]["cause"])

    @unittest.skipUnless(HAS_LIBRARY and os.uname().machine == "x86_64", "it needs oneDNN's kernels for x86")
    def test_another_cpu_is_noticed_without_a_header_of_onednn(self):
        def differences(start):
            line = "MKL_VERBOSE SGEMM(T,N,64,8,64,0x1,0x2,64,0x3,64,0x4,0x5,64) 9ms CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:1\n"
            return self.replay(log=start + line * 5, env={"ONEDNN_MAX_CPU_ISA": "AVX2"})["differences"] or ""

        banner = "MKL_VERBOSE oneMKL 2024.0 Update 2 Product build 20240605 for Intel(R) 64 architecture Intel(R) {} enabled processors, Lnx 2.00GHz lp64 gnu_thread\n"
        self.assertIn("vectors of 512 bits", differences(banner.format("Advanced Vector Extensions 512 (Intel(R) AVX-512)")))
        self.assertEqual(differences(banner.format("Advanced Vector Extensions 2 (Intel(R) AVX2)")), "")
        self.assertIn("vectors of 128 bits", differences("dnnlens_verbose,v2,start,1,sampling:off cpus:2 quota_pct:0 delay_ms:0 vector_bits:128 onednn:1 mkl:1\n"))

    @unittest.skipUnless(HAS_LIBRARY, "oneDNN is not installed")
    def test_a_gain_that_cannot_be_told_is_not_called_none(self):
        log = header("AArch64 SVE (512 bits)", 1) + PLAIN_DEPTHWISE.replace("x64:gemm:jit", "gemm:acl") * 3
        self.assertRegex(self.replay(log=log)["conclusion"], 'this log cannot tell.* Here, the change "[a-z ]+" makes convolution .* times as fast.$')

    @unittest.skipUnless(HAS_LIBRARY, "oneDNN is not installed")
    def test_a_replay_that_waits_for_its_cpu_says_so(self):
        def pin():
            os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

        if not os.path.exists("/proc/self/schedstat"):
            self.skipTest("this kernel does not count waits")
        with subprocess.Popen(["sh", "-c", "while :; do :; done"], preexec_fn=pin) as load:
            try:
                report = self.replay(log=header(threads=1) + call(shape="512x512:512x512") * 3, preexec_fn=pin)
            finally:
                load.kill()
        self.assertIn("This machine was busy", report["conclusion"])

    @unittest.skipUnless(HAS_LIBRARY, "oneDNN is not installed")
    def test_a_blas_product_runs_as_a_matmul(self):
        (row,) = self.replay("--top", 1, trace("distilbert-with-mkl"))["rows"]
        self.assertEqual((row["kind"], row["trials"][0]["change"], row["replay_descriptor"].split(",")[1]), ("sgemm", "oneDNN's matmul", "matmul"))

    @unittest.skipUnless(HAS_LIBRARY, "oneDNN is not installed")
    def test_another_library_gets_no_gain_from_warm_weights(self):
        line = "MKL_VERBOSE SGEMM(T,N,2000,1,256,0x1,0x2,256,0x3,256,0x4,0x5,2000) 0.3ms CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:1\n"
        (row,) = self.replay(log=line * 5)["rows"]
        self.assertEqual(row["trials"][0]["ms"], max(row["cold_ms"], row["replay_ms"]))

    @unittest.skipUnless(HAS_LIBRARY, "oneDNN is not installed")
    def test_an_op_that_cannot_run_is_skipped_and_the_rest_go_on(self):
        (self.folder / "faulty.c").write_text(FAULTY)
        faulty = self.folder / "faulty.so"
        real = [LIBRARY, f"-Wl,-rpath,{os.path.dirname(LIBRARY)}"] if LIBRARY else [f"-l:{HAS_LIBRARY}"]
        subprocess.run(["cc", "-shared", "-fPIC", self.folder / "faulty.c", "-o", faulty, "-Wl,--no-as-needed", *real], check=True)
        reasons = {
            call("eltwise", "8x8", 9, tags="ab", aux="alg:eltwise_relu"): "crashed the library",
            call("softmax", "8x8", 8, tags="ab ab", aux="alg:softmax_accurate axis:1"): "stopped after 10",
            call("reorder", "900000x900000", 7, tags="ab ba"): "the limit is",
            call("reorder", "9x9", 6, tags="ab aB9z"): "does not fit its sizes",
            call("matmul", "7x7:7x7", 5, attrs="attr-post-ops:eltwise_unheard_of"): "does not know eltwise_unheard_of",
            call("shuffle", "8x8", 4, tags="ab", aux="axis:1 group:2"): "does not cover",
            call("matmul", "6x6:6x6", 3).replace(",cpu,", ",gpu,"): "GPU",
            call("matmul", "5x5:5x5", 2): None,
        }
        rows = self.report("replay", "--onednn", faulty, "--top", "all", log=header(threads=1) + "".join(reasons))["rows"]
        for row, reason in zip(rows, reasons.values()):
            self.assertRegex(row["skipped"] or "ran", reason or "^ran$")
            self.assertEqual(row["replay_ms"] is None, reason is not None)
        self.assertEqual(len(rows), len(reasons))

    @unittest.skipUnless((BUILD / "samples/encoder").exists() and not LIBRARY, "the samples are not built")
    def test_a_real_programs_ops_get_their_kernels(self):
        log = self.folder / "encoder.log"
        self.dnnlens("run", "-o", log, "--", BUILD / "samples/encoder")
        report = self.replay(log)
        self.assertEqual([row["replay_impl"] for row in report["rows"]], [row["impl"] for row in report["rows"]])
        self.assertRegex(self.text("replay", "--top", 1, log), "ran alone on oneDNN .* ALONE .*(The best change|None of the changes|No change is shown)")


if __name__ == "__main__":
    unittest.main()
