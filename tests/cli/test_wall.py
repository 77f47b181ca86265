"""Recordings: what `run` adds to a log, and how `wall` and the others use it."""

import json
import os
import shutil
import subprocess
import sys
import unittest

from support import BUILD, DATA, DNNLENS, Case, call, gelu, header, norm, recorded, stamped, threaded

BLAS = "run,libopenblas.so.0,sgemm_kernel_ZEN"
PYTHON = "run,python3.11,_PyEval_EvalFrameDefault"
LAYER = norm(ms=1) + gelu(ms=2)
ENCODER = BUILD / "samples/encoder"
BUSY = (sys.executable, "-c", "import time\nwhile time.process_time() < 0.4: sum(range(9999))\ntime.sleep(0.2)")
# Refuses perf_event_open, as Docker's default profile does, and runs its arguments.
REFUSE = """
import ctypes, os, platform, struct, sys
number = {"x86_64": 298, "aarch64": 241}[platform.machine()]
code = ctypes.create_string_buffer(struct.pack("HBBI" * 4, 0x20, 0, 0, 0, 0x15, 0, 1, number, 6, 0, 0, 0x50001, 6, 0, 0, 0x7FFF0000))
prctl, word = ctypes.CDLL(None).prctl, ctypes.c_ulong
assert not prctl(38, word(1), word(0), word(0), word(0)) and not prctl(22, word(2), struct.pack("HP", 4, ctypes.addressof(code)))
os.execv(sys.argv[1], sys.argv[1:])
"""


class Wall(Case):
    def classes(self, *arguments, **more):
        report = self.report("wall", *arguments, **more)
        self.near(sum(row["ms"] for row in report["rows"]), report["wall_ms"])
        return {row["class"]: row["share_pct"] for row in report["classes"]}

    def record(self, *command, **more):
        log = self.folder / "run.log"
        self.dnnlens("run", "-o", log, "--", *command, **more)
        if "sampling:refused" in log.read_text():
            self.skipTest("the kernel refuses sampling")
        return log

    def test_samples_within_logged_calls_do_not_count_twice(self):
        shares = self.classes(log=recorded(LAYER * 100, [BLAS, BLAS, BLAS, PYTHON], gap=4))
        for name, ms in {"matmul": 6, "interpreter": 2, "activation": 2, "norm": 1}.items():
            self.near(shares[name], 100 * ms / 11, within=0.02)

    def test_a_plain_log_leaves_the_rest_unknown(self):
        self.near(self.classes(log=stamped(call(ms=1) * 200, gap=3))["unknown"], 75, within=0.01)
        self.assertIsNone(self.report("wall", log=call() * 9)["wall_ms"])

    def test_time_without_samples_stays_unknown(self):
        lines = recorded(LAYER * 100, [BLAS], gap=4).splitlines(True)
        kept = [line for at, line in enumerate(lines) if ",samples," not in line or at < len(lines) / 2]
        log = "".join(kept) + "dnnlens_verbose,v1,lost,550\n"
        self.near(self.classes(log=log)["unknown"], 100 * 4 / 11, within=0.05)
        self.assertEqual(self.report("wall", log=log)["lost_samples"], 550)

    def test_a_sample_counts_for_the_time_that_it_stands_for(self):
        log = threaded([(7, 7, [call(ms=1), (BLAS, 4, "="), (PYTHON, 4), (BLAS, 4, "=")] * 200)])
        shares = self.classes(log=log)
        self.near(shares["matmul"], 100 * 9 / 13, within=0.01)
        self.near(shares["interpreter"], 100 * 4 / 13, within=0.01)
        self.assertIn("stands for 1 to 4 ms", self.text("wall", log=log))
        self.near(self.report("wall", "--whole", log=log)["samples"], 7 * 200, within=0.01)
        events = json.loads(self.dnnlens("export", "--to", "perfetto", log=log).stdout)["traceEvents"]
        self.near(sum(event["dur"] for event in events if event.get("name") == "sgemm_kernel_ZEN"), 200 * 8000, within=0.01)

    def test_a_teams_sparse_samples_explain_a_wait_but_not_the_sleep_after_their_work(self):
        spins, asleep = "run,libgomp.so.1,do_spin", "asleep,,"
        lead = [call(ms=1), (asleep, 39)] * 50
        self.assertGreater(self.classes(log=threaded([(7, 7, lead), (7, 8, [(BLAS, 4, "=")] * 500)]))["matmul"], 90)
        lead = [call(ms=1), (PYTHON, 6), (asleep, 9)] * 100
        shares = self.classes(log=threaded([(7, 7, lead), (7, 8, [(BLAS, 4, "="), *[(spins, 4, "=")] * 3] * 100)]))
        self.near(shares["waiting"], 100 * 9 / 16, within=0.02)

    def test_a_spinner_that_yields_takes_nothing_from_a_sleep(self):
        spinner = [("run,libgomp.so.1,do_spin", 3), ("kernel,,", 1), ("preempted,,", 6)] * 100
        rows = self.report("wall", log=threaded([(7, 7, [call(ms=1), ("asleep,,", 9)] * 100), (7, 8, spinner)]))["rows"]
        self.assertEqual([row["name"] for row in rows if row["source"] != "logged"], ["asleep or blocked"])

    def test_sparse_samples_need_a_larger_change_to_show_one(self):
        def moved(weight):
            sides = [threaded([(7, 7, [item for turn in range(100) for item in (call(ms=1), (BLAS if turn < share else PYTHON, 4, *weight))])]) for share in (20, 32)]
            saved = self.save("before.json", self.dnnlens("ops", "--layers", 1, "--format", "json", log=sides[0]).stdout)
            return {row["class"] for row in self.report("diff", saved, self.save("after.log", sides[1]), "--layers", 1)["unlogged_classes"] if row["moved"]}

        self.assertEqual((moved(""), moved("=")), ({"matmul"}, set()))

    def test_missing_matmuls_are_proved(self):
        for log, rule in ((LAYER * 100, "missing-matmul"), ("", "no-records")):
            findings = self.report("doctor", log=recorded(log, [BLAS], gap=4))["findings"]
            self.assertRegex(json.dumps([each for each in findings if each["id"] == rule]), "OpenBLAS.*sgemm_kernel_ZEN")

    def test_tensorflows_own_kernels_are_not_overhead(self):
        kernels = ["tensorflow::LaunchDepthwiseConvOp<float>::operator()", "Eigen::internal::TensorBlockIO<float>::Copy"]
        shares = self.classes(log=recorded(LAYER * 100, [f"run,libtensorflow_cc.so.2,{name}" for name in kernels], gap=4))
        self.assertEqual(set(shares) - {"unknown"}, {"convolution", "movement", "activation", "norm"})

    def test_a_parallel_loop_is_named_after_its_op(self):
        for op in ("batch_norm_cpu_contiguous_impl", "cpu_max_pool", "add_kernel"):
            loop = f"run,libtorch_cpu.so,at::internal::invoke_parallel<at::parallel_for<{op}<float>(at::Tensor&)> >"
            self.assertIn(op, [row["name"] for row in self.report("wall", log=recorded(LAYER * 100, [loop], gap=4))["rows"]])

    def test_a_mangled_name_is_clipped_for_people_only(self):
        log = recorded(LAYER * 10, ["run,libtorch_cpu.so,_ZN3c10" + "x" * 300], gap=4)
        self.assertLess(max(map(len, self.dnnlens("wall", log=log).stdout.splitlines())), 160)
        self.assertEqual(len(self.report("wall", log=log)["rows"][0]["name"]), 307)

    def test_a_class_is_not_taken_from_part_of_a_word(self):
        for name, wanted in {"normal_kernel": "elementwise", "maximum_kernel": "elementwise", "norm_kernel": "reduction", "argmax_kernel": "reduction",
                             "cumprod_cpu_kernel": "reduction", "mkl_serv_strnlen_s": "logging"}.items():
            library = "libmkl_core.so.2" if "mkl" in name else "libtorch_cpu.so"
            self.assertIn(wanted, self.classes(log=recorded(LAYER * 100, [f"run,{library},{name}"], gap=4)), name)

    def test_the_allocators_inner_functions_are_memory(self):
        for name in ("_int_free", "_int_free_merge_chunk", "malloc_consolidate", "unlink_chunk.constprop.0", "sysmalloc_mmap.constprop.0", "tcache_get"):
            self.assertIn("memory", self.classes(log=recorded(LAYER * 100, [f"run,libc.so.6,{name}"], gap=4)), name)

    def test_a_torn_version_is_damage_and_not_a_newer_format(self):
        for version in ("v1 step 3", "v1onednn", "v2.5x"):
            self.assertEqual(self.report("ops", log=f"dnnlens_verbose,{version},lost,1\n" + LAYER)["input"]["damaged"], 1)

    def test_warm_up_is_a_share_of_all_logged_time(self):
        log = recorded(norm(ms=181) + gelu(ms=2) + LAYER * 39, [BLAS], gap=1)
        self.assertIn("first calls add 180 ms (60.0%)", self.text("doctor", "--layers", 4, log=log))

    def test_more_threads_than_cpus(self):
        for threads, warned in ((8, True), (2, False)):
            log = recorded(LAYER * 100, [BLAS], gap=1).replace("mkl:1\n", "mkl:1\n" + header(threads=threads))
            self.assertEqual("OMP_NUM_THREADS=2" in self.text("doctor", log=log), warned)

    def test_layers_says_what_fills_a_gap(self):
        self.assertIn("matmul (sgemm_kernel_ZEN) 100%", self.text("layers", "--layers", 4, log=recorded(LAYER * 100, [BLAS], gap=4), env={"COLUMNS": "200"}))

    def test_diff_names_the_class_that_moved_from_logs_and_from_a_saved_report(self):
        before = self.save("before.log", recorded(LAYER * 100, [BLAS, PYTHON], gap=2))
        after = self.save("after.log", recorded(LAYER * 100, [BLAS, BLAS, BLAS, PYTHON], gap=4))
        saved = self.save("before.json", self.dnnlens("ops", before, "--layers", 4, "--format", "json").stdout)
        for side in (before, saved):
            report = self.report("diff", side, after, "--layers", 4)
            (moved,) = [row for row in report["unlogged_classes"] if row["moved"]]
            self.assertEqual((moved["class"], round(moved["before_ms"]), round(moved["after_ms"])), ("matmul", 8, 24))
            self.assertIn("Outside the log, matmul goes from", report["causes"][0]["sentence"])

    def test_perfetto_has_the_samples(self):
        events = json.loads(self.dnnlens("export", "--to", "perfetto", log=recorded(LAYER * 10, [BLAS], gap=4)).stdout)["traceEvents"]
        sampled = [event for event in events if event.get("cat") == "sample" and event["args"]["class"] == "matmul"]
        self.near(sum(event["dur"] for event in sampled), 19 * 4000, within=0.02)

    def test_a_stored_recording_opens_whole(self):
        report = self.report("wall", DATA / "stored/recording-v1.log.gz")
        self.assertEqual((report["input"]["damaged"], report["rows"][0]["name"], report["passes"]), (0, "my_own_matmul", 7))
        self.assertGreater(report["named_pct"], 95)

    def test_a_damaged_record_is_named(self):
        for item in ("x", "1=0", "1=128", "1*2=4"):
            done = self.dnnlens("wall", log=recorded(LAYER, [BLAS], gap=4) + f"dnnlens_verbose,v1,samples,17,{item}\n")
            self.assertRegex(done.stderr, r":\d+: .*damaged")

    def test_a_program_is_sampled_at_work_and_asleep(self):
        shares = self.classes(self.record(*BUSY))
        self.assertGreater(shares["interpreter"], 2)
        self.assertGreater(shares["waiting"], 2)

    @unittest.skipUnless(ENCODER.exists(), "oneDNN is not installed")
    def test_a_hidden_function_is_named(self):
        log = self.record(ENCODER, "--own-matmul", env={"ASAN_OPTIONS": "detect_leaks=0"})
        self.assertIn("my_own_matmul", self.text("doctor", log))

    @unittest.skipUnless(ENCODER.exists(), "oneDNN is not installed")
    def test_a_long_run_is_sampled_less_often_and_still_explained(self):
        log = self.record("sh", "-c", f"ulimit -t 4; {ENCODER} --own-matmul --passes 1000000; true", env={"OMP_NUM_THREADS": "1"})
        self.assertRegex(log.read_text(), r",samples,.*\d=4 ")
        report = self.report("wall", log)
        self.assertEqual(next(row["name"] for row in report["rows"] if row["source"] == "sampled"), "my_own_matmul")
        self.assertGreater(report["named_pct"], 90)

    @unittest.skipUnless(os.geteuid() == 0, "only root can become another user; every other test is then unprivileged")
    def test_an_unprivileged_user_can_sample(self):
        self.folder.chmod(0o777)
        shutil.copy(BUILD / "libdnnlens-preload.so", self.folder)
        command = [shutil.copy(DNNLENS, self.folder), "run", "-o", "run.log", "--", "awk", "BEGIN { while (n++ < 9e6); }"]
        subprocess.run(command, user=65534, group=65534, cwd=self.folder, env=self.env, capture_output=True, check=True)
        if "sampling:refused" in (self.folder / "run.log").read_text():
            self.skipTest("the kernel refuses sampling to other users")
        self.assertIn("awk", " ".join(row["library"] or "" for row in self.report("wall", self.folder / "run.log")["rows"]))

    def test_where_sampling_is_refused_the_log_is_still_stamped(self):
        line = "MKL_VERBOSE SGEMM(T,N,4,8,16,0x1,0x2,16,0x3,16,0x4,0x5,4) 1.00us"
        command = [DNNLENS, "run", "--format", "json", "--", "sh", "-c", f"echo '{line}'; sleep 0.2; echo '{line}'"]
        done = subprocess.run([sys.executable, "-c", REFUSE, *command], env=self.env, capture_output=True, text=True, check=True)
        self.assertRegex(done.stderr, r"\A[^\n]*sampl[^\n]*\n\Z")
        self.assertIn("seccomp", done.stderr)
        self.assertIsNotNone(json.loads(done.stdout)["totals"]["span_ms"])

    def test_a_kernel_without_perf_events_is_not_taken_for_a_sleeping_program(self):
        no_device = REFUSE.replace("0x50001", "0x50013")
        done = subprocess.run([sys.executable, "-c", no_device, DNNLENS, "run", "--", *BUSY], env=self.env, capture_output=True, text=True, check=True)
        self.assertIn("gVisor", done.stderr)
        self.assertNotIn("asleep", done.stdout)


if __name__ == "__main__":
    unittest.main()
