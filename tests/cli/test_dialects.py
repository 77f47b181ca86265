"""MKL's and ZenDNN's lines, and the neighbours' formats that are only named."""

import unittest

from support import DATA, Case, call

FAULTS = DATA / "faults"
FORK = "cpu,{}matmul,zendnn,undef,src_f32::blocked:ab:f0 wei_f32::blocked:ba:f0 dst_f32::blocked:ab:f0,,,96x640:640x2560:96x2560"
NEW = "[PROF   ][verbose][0.300000]:"


class Dialects(Case):
    def rows(self, *arguments, keys=("kind", "shape", "calls", "ms"), **more):
        report = self.report("ops", *arguments, **more)
        self.assertEqual(report["input"]["damaged"], 0)
        return [tuple(row[key] for key in keys) for row in report["rows"]]

    def test_mkl_on_a_gpu(self):
        self.assertEqual(self.rows(FAULTS / "mkl-gpu.log", keys=("kind", "engine", "shape", "ms")), [("sgemm", "gpu", "256x1024:1024x3072", 4)])
        line = "MKL_VERBOSE oneapi::mkl::blas::row_major::gemm<float>(0x7f,nontrans,trans,8,4,16,1,0x1,16,0x2,16,0,0x3,4) {}GPU0\n"
        self.assertEqual(self.rows(log=line.format("host:9.00ms device:2.00ms "), keys=("dtype", "layout", "shape", "ms")), [("f32", "ab:ba:ab", "8x16:16x4", 2)])
        self.assertIn("no time for its GPU calls", self.dnnlens("ops", log=line.format("")).stderr)

    def test_a_cut_argument_list_keeps_its_time_and_claims_no_sizes(self):
        self.assertIn(("sgemm_batch", None, 4, 1), self.rows(FAULTS / "mkl-batch-no-paren.log"))
        self.assertEqual(self.rows(log="MKL_VERBOSE SGEMM_BATCH_STRIDED(N,N,4,8,16,0x1,0x2,4,64 2.00ms CNR:OFF\n"), [("sgemm_batch_strided", None, 1, 2)])

    def test_transforms_and_solvers_have_their_sizes(self):
        self.assertEqual([row[1] for row in self.rows(FAULTS / "mkl-fft-merged.log")], ["dcbi 96x96x96", "scfi 256"])
        log = "".join(f"MKL_VERBOSE {each} 1.00ms CNR:OFF\n" for each in ("FFT(dcfi40:1:1x40:40:40*8,tLim:1,desc:0x5)", "DGESVD(A,A,30,20,0x1,30,0x2)"))
        self.assertEqual([row[:2] for row in self.rows(log=log)], [("fft", "dcfi 40x40*8"), ("dgesvd", "30x20")])

    def test_zendnns_fork(self):
        lines = [f"[PROF:I][0.412000] zendnn_primitive_execute,{FORK.format('')},2.5,ms",
                 f"[PROF:I][0.422000] zendnn_primitive_execute,{FORK.format('plugin_op:zentorch::zentorch_addmm,')},2.5,ms",
                 f"[PROF:I][0.432000] zendnn_primitive_execute,,1780000000000.123000{FORK.format('plugin_op:,')},2.5,ms",
                 f"[PERF:I][0.442000] zendnn_primitive_execute,{FORK.format('')},2.5,ms;IPC:1.5;MISS:0.1",
                 f"[PROF:I][0.452000] zendnn_primitive_execute {FORK.format('')} 2.5 ms",
                 f"[PROF:I][0.453000] zendnn_primitive_create,cache_miss,{FORK.format('')},0.04,ms",
                 f"[PROF:I][0.453000] zendnn_primitive_create,from_cache_blob{FORK.format('')},0.04,ms",
                 "[PROF:V0][0.455000] zenMatMul_gemm auto_tuner=False m=96 k=640 n=2560 Time=2.4ms",
                 "[PROF:V0][0.500000] zendnn_custom_op_execute,cpu,plugin_op:some_op,num_ops:3,dims:,alg:mlp_linear,1.2,ms",
                 "[PROF:I][0.509500] zendnn_primitive_execute,cpu,embedding_bag,fbgemm,BS:64,ED:128,alg:sum,0.3,ms"]
        log = "zendnn_verbose,info,ZENDNN v4.2.0 (commit N/A)\n" + "\n".join(lines) + "\n"
        self.assertEqual(self.rows(log=log, keys=("kind", "source", "calls", "ms")), [("matmul", "zendnn", 5, 12.5), ("grouped_op", "zendnn", 1, 1.2), ("embedding_bag", "zendnn", 1, 0.3)])
        totals = self.report("ops", log=log)["totals"]
        self.assertEqual((totals["create"]["calls"], totals["zendnn"]["calls"], totals["span_ms"]), (2, 7, 100))
        self.assertTrue(self.text(log=log).startswith("ZENDNN v4.2.0"))
        self.assertIn("cut short", self.dnnlens("ops", log=lines[0][:-3] + "\n" + call()).stderr)

    def test_zendnnl(self):
        log = (FAULTS / "zendnnl.log").read_text() + "".join(f"{NEW}{line}\n" for line in [
            "LOWOHA RMSNorm: batch=96, norm_size=640, src_dt=bf16, dst_dt=bf16, time=20us",
            "LOWOHA sdpa_direct: batch=1, num_heads=10, seq_len=96, kv_seq_len=96, head_dim=64, is_causal=false, qkv_dt=bf16, time=0.2ms",
            "LOWOHA new_direct: size=3, time=0.01ms",
            "Operator context - mine,weights[640,2560]:f32:contiguous,time:9ms",
            "Operator execute - mine,matmul_input[96,640]:f32:contiguous,weights[640,2560]:f32:contiguous,matmul_output[96,2560]:f32:contiguous,time:2.5ms"])
        self.assertEqual(self.rows(log=log, keys=("class", "dtype", "flops", "ms")), [
            ("matmul", "f32", 314572800, 2.5), ("matmul", "bf16", 314572800, 1), ("attention", "bf16", 23592960, 0.2), ("norm", "bf16", 184320, 0.02), ("other", None, None, 0.01)])

    def test_onednn_within_zendnn_counts_once(self):
        outer = (FAULTS / "zendnnl.log").read_text().splitlines(True)[0].replace("aocl_dlp_blocked", "onednn_blocked")
        self.assertEqual([row[2:] for row in self.rows(log=(call(ms=0.45) + outer) * 2)], [(2, 1)])

    def test_run_switches_zendnn_on_and_keeps_its_lines_off_the_screen(self):
        text = self.text("run", "--", "sh", "-c", f"echo $ZENDNN_LOG_OPTS $ZENDNNL_ENABLE_PROFILER '[PROF: mine]'; cat {FAULTS / 'zendnn-4.log'}")
        self.assertTrue(text.startswith("PROF:2 1 [PROF: mine] "))
        self.assertNotIn("zendnn_primitive", text)
        self.assertIn("2 calls, 4.00 ms", text)


if __name__ == "__main__":
    unittest.main()
