"""MKL's and ZenDNN's lines, and the neighbours' formats that are only named."""

import bz2
import gzip
import io
import json
import lzma
import unittest
import zipfile

from support import DATA, Case, call, gelu, header, norm, span, stamped

FAULTS = DATA / "faults"
FORK = "cpu,{}matmul,zendnn,undef,src_f32::blocked:ab:f0 wei_f32::blocked:ba:f0 dst_f32::blocked:ab:f0,,,96x640:640x2560:96x2560"
NEW = "[PROF   ][verbose][0.300000]:"


class Dialects(Case):
    def rows(self, *arguments, keys=("kind", "shape", "calls", "ms"), **more):
        report = self.report("ops", *arguments, **more)
        self.assertEqual(report["input"]["damaged"], 0)
        return [tuple(row[key] for key in keys) for row in report["rows"]]

    def test_a_null_address_in_mkls_line_is_an_address(self):
        line = "MKL_VERBOSE DGESDD(N,30,20,0x55,30,0x56,{},1,{},1,0x57,660,0x58,0) 1.00ms CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:2\n"
        log = (line.format("(nil)", "(nil)") * 3 + line.format("0x59", "(nil)") + line.format("0x59", "0x60")) * 3
        self.assertEqual(self.rows(log=log, keys=("kind", "shape", "calls")), [("dgesdd", "30x20", 15)])
        for end in ("(nil))", "(nil),0x5"):
            self.assertEqual(self.rows(log=f"MKL_VERBOSE DGEEV(N,N,30,0x55,{end} 2.00ms CNR:OFF\n", keys=("shape", "ms")), [("30", 2)])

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
        self.assertIn("ZENDNN v4.2.0", self.text(log=log))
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
        self.assertEqual(self.report("run", "--", "cat", FAULTS / "zendnn-4.log")["totals"]["zendnn"], {"calls": 2, "ms": 4})


class Containers(Case):
    LOG = header() + "onednn_verbose,v1,primitive,error,runtime,bad allocation\n" + stamped(span("Net", call() * 3) * 2) + "MKL_VERBOSE SDOT(9,0x1,1,0x2,1) 1.00ms CNR:OFF TID:0  NThr:2\n"

    def test_a_log_within_json_or_a_sheet_gives_the_clean_result(self):
        lines = self.LOG.splitlines()
        forms = {"Docker": "".join(json.dumps({"log": line + "\r\n", "stream": "stdout"}) + "\n" for line in lines),
                 "notebook": json.dumps({"text": [line + "\n" for line in lines]}, indent=1),
                 "one string": json.dumps({"text": self.LOG}),
                 "sheet": "".join(line + "," * (16 - line.count(",")) + "\r\n" for line in lines)}
        clean = self.report(log=self.LOG)
        for name, log in forms.items():
            with self.subTest(name):
                report = self.report(log=log)
                self.assertEqual([report[key] for key in ("environment", "totals")], [clean[key] for key in ("environment", "totals")])
                self.assertEqual(report["input"]["damaged"], 0)
                self.assertEqual(name == "one string" or report["streams"][0]["patterns"], name == "one string" or clean["streams"][0]["patterns"])

    def test_other_formats_are_named(self):
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as folder:
            folder.writestr("run.log", call() * 9)
        forms = {"OpenVINO": (FAULTS / "ov-cpu-verbose.log").read_bytes(), "benchdnn": (FAULTS / "perf-report.log").read_bytes(), "zip": archive.getvalue(),
                 "UTF-16": call().encode("utf-16-le"), "spreadsheet": call().replace(",", ";")}
        for name, log in forms.items():
            done = self.dnnlens(log=log, status=1)
            self.assertIn(name, done.stdout)
            self.assertNotRegex(done.stdout + done.stderr, "damaged|DNNL_VERBOSE")
        self.assertIn("input:2: not read: this is UTF-16", self.dnnlens("ops", log=call().encode() + call().encode("utf-16")).stderr)

    def test_a_bad_checksum_or_trailing_bytes(self):
        whole = gzip.compress(call().encode() * 9000)
        self.refuses("incorrect data check", "ops", log=whole[:-8] + b"0000" + whole[-4:])
        self.assertEqual(self.report("ops", log=whole * 2 + bytes(99))["totals"]["onednn"]["calls"], 18000)
        for module in (gzip, bz2, lzma):
            self.refuses("compressed data", "ops", log=module.compress(call().encode()) + call().encode())

    def test_a_config_as_python_writes_it(self):
        config = self.save("config.json", json.dumps({"note": 'a "NaN', "limit": [float("-inf"), float("nan")], "num_hidden_layers": 2}))
        self.assertEqual(self.report("layers", "--config", config, log=(norm() + gelu()) * 8)["streams"][0]["passes"], 4)

    def test_a_long_cell_is_whole_in_a_pipe(self):
        attrs = "attr-post-ops:" + "eltwise_relu+" * 9 + "sum"
        self.assertIn(attrs, self.text("ops", "--columns", "attrs,ms", log=call(attrs=attrs)))


class Times(Case):
    def totals(self, *names):
        return self.report("ops", *(FAULTS / name for name in names))["totals"]

    def test_threads_that_all_log_as_the_first(self):
        self.near(self.totals("python-threads-8.log.gz")["span_ms"], 3050, within=0.05)
        self.assertIn("ran on several threads at once", self.text(FAULTS / "python-threads-8.log.gz"))

    def test_ranks_share_their_span(self):
        totals = self.totals("rank0.log.gz", "rank1.log.gz")
        self.assertTrue(totals["busy_ms"] < totals["span_ms"] < 430)

    def test_a_torn_time_is_damage(self):
        self.assertLess(self.totals("torn.log.gz")["onednn"]["ms"], 200)

    def test_a_long_call_covers_many_short_ones(self):
        self.near(self.totals("long-overlap.log.gz")["busy_ms"], 1000, within=0.002)

    def test_queued_gpu_calls_run_in_turn(self):
        totals = self.totals("gpu-async.log")
        self.assertGreater(totals["busy_ms"] / totals["span_ms"], 0.98)
        older = (FAULTS / "gpu-async.log").read_text().replace("v3.13.1", "v3.9.1")
        self.assertLess(self.report("ops", log=older)["totals"]["busy_ms"], 10)

    def test_a_graph_step_without_its_partition_counts(self):
        self.assertEqual(self.totals("graph-helper-dropped.log")["onednn"]["ms"], 1.5)


if __name__ == "__main__":
    unittest.main()
