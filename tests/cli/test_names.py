"""Every product gets its shape, whichever library ran it, and every gap a name."""

import json
import os
import shutil
import subprocess
import sys
import unittest

from support import DATA, ROOT, Case, call, recorded, threaded

TORCH_PYTHON = os.environ.get("TORCH_PYTHON")
SOURCE = ROOT / "tests/cli/mock_blas.c"
CALLS = [("sgemm", "5x7:7x3"), ("sgemm", "2x6:6x4"), ("dgemv", "1x9:9x8"), ("sbgemm_batch", "5x3x13:5x13x7+7x5x17:7x17x11"),
         ("sgemm_batch_strided", "10x3x4:1x4x2")]
UNLOGGED = """
import torch, warnings
from torch import nn
warnings.simplefilter("ignore"); torch.set_grad_enabled(False); torch.manual_seed(0)
mlp = nn.Sequential(nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 10))
images = nn.Sequential(nn.Conv2d(4, 6, 3, stride=2, padding=1, groups=2), nn.ConvTranspose2d(6, 2, 2)).bfloat16()
torch.backends.mkldnn.enabled = False
class Scale(nn.Module):
    def __init__(self):
        super().__init__(); self.in_features = self.out_features = 64; self.weight = nn.Parameter(torch.ones(64)); self.linear = nn.Identity()
    def forward(self, x): return x * self.weight
nn.Sequential(Scale())(torch.ones(9, 64)); nn.Linear(64, 7).bfloat16()(input=torch.ones(9, 64).bfloat16())
for model, x in ((mlp, torch.ones(8, 64)), (torch.ao.quantization.quantize_dynamic(mlp, {nn.Linear}), torch.ones(2, 3, 64)), (images, torch.ones(5, 4, 9, 8).bfloat16())):
    print([float(model(x).float().sum()) for _ in range(3)])
"""
OWN_PYTHON = """
import fractions, time
def rank_candidates():
    for index in range(90000): index * index % 7
while time.process_time() < 1:
    rank_candidates(); sum(fractions.Fraction(1, n) for n in range(1, 500))
"""
# Each function is likely to get the memory of the one before it.
FREED_PYTHON = """
import time
for name, file in (("été", "a.py"), ("été", "b.py"), ("été", "c.py"), ("名前", "größe.py"), ("𠮷", "d.py")):
    exec(compile(f"def {name}(until):\\n while time.process_time() < until:\\n  for i in range(9000): i * i % 7", file, "exec"))
    globals()[name](time.process_time() + 0.6); time.sleep(0.4); del globals()[name]
"""
# Runs a loop from memory of its own, which it lists as a JIT compiler does.
JIT = """
import ctypes, mmap, os
code = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, 7); code.write(bytes.fromhex("48ffcf75fbc3"))
address = ctypes.addressof(ctypes.c_char.from_buffer(code))
with open(f"/tmp/perf-{os.getpid()}.map", "a") as listing: print(f"{address:x} 6 Method Ranker.score", file=listing)
ctypes.CFUNCTYPE(None, ctypes.c_long)(address)(2 * 10 ** 9)
__import__("time").sleep(0.5); os.remove(listing.name)
"""


class Names(Case):
    def build(self, name, *flags, compiler="cc", source=SOURCE):
        subprocess.run([compiler, "-O1", source, "-o", self.folder / name, f"-L{self.folder}", f"-Wl,-rpath,{self.folder}", *flags], check=True)
        return self.folder / name

    def record(self, *command, flags=(), **more):
        """Returns the program's output, and its calls."""
        self.log = self.folder / "run.log"
        done = self.dnnlens("run", *flags, "-o", self.log, "--report", self.folder / "report", "--", *command, **more)
        lines = self.dnnlens("export", "--to", "jsonl", self.log, status=int(",op," not in self.log.read_text())).stdout.splitlines()
        return done.stdout, [json.loads(line) for line in lines]

    def sampled_rows(self, *command, **more):
        self.record(*command, **more)
        if "sampling:refused" in self.log.read_text():
            self.skipTest("the kernel refuses sampling")
        return self.report("wall", self.log)["rows"]

    def test_each_call_is_passed_on_unchanged_and_counted_once(self):
        for integer in ("int", "long"):
            self.build("libmock.so", "-shared", "-fPIC", f"-DINTEGER={integer}")
            program = self.build("caller", "-DCALLER", f"-DINTEGER={integer}", "-lmock")
            output, calls = self.record(program)
            self.assertEqual((output, [(each["kind"], each["shape"]) for each in calls]), (subprocess.check_output([program], text=True), CALLS))
        rows = {row["shape"]: row for row in self.report("ops", self.log)["rows"]}
        self.assertEqual([rows["2x6:6x4"][key] for key in ("source", "class", "layout", "flops")], ["openblas", "matmul", "ab:ba:ab", 96])
        self.assertEqual((rows[CALLS[3][1]]["dtype"], rows[CALLS[3][1]]["flops"]), ("bf16:bf16:f32", 2 * (5 * 3 * 13 * 7 + 7 * 5 * 17 * 11)))
        self.assertEqual(self.record(program, env={"MKL_VERBOSE": "0"}), (output, []))

    def test_extensions_keep_their_own_libraries(self):
        for integer in ("int", "long"):
            self.build(f"lib{integer}.so", "-shared", "-fPIC", f"-DINTEGER={integer}")
            self.build(f"{integer}.so", "-shared", "-fPIC", "-DCALLER", f"-DINTEGER={integer}", f"-l{integer}")
        command = [sys.executable, "-c", f"import ctypes\nfor name in ('int', 'long', 'int'): ctypes.CDLL(f'{self.folder}/{{name}}.so').multiply()"]
        output, calls = self.record(*command)
        self.assertEqual((output, len(calls)), (subprocess.check_output(command, text=True), 15))

    @unittest.skipUnless(os.uname().machine == "x86_64", "MKL is only for x86")
    def test_mkl_writes_no_lines_for_the_products_that_we_time(self):
        library = self.build("mkl.so", "-shared", "-fPIC", source=ROOT / "tests/cli/mock_mkl.c")
        load = f"import ctypes; mkl = ctypes.CDLL('{library}'); mkl.work(1)"
        output, calls = self.record(sys.executable, "-c", load)
        self.assertEqual(output, "kernel_3\n" * 4 + "2 lines\n")
        self.assertEqual([(each["kind"], each["shape"]) for each in calls[:-1]], [("sgemm", "5x7:7x3")] * 4)
        self.assertIn(f"DLONG({','.join(map(str, range(30)))},0.5) 2.00ms", self.log.read_text())
        report = self.report("ops", self.log)
        self.assertEqual((report["totals"]["mkl"]["calls"], report["environment"]["mkl"], report["environment"]["threads"]), (5, "oneMKL 2026", 3))
        self.assertEqual(len(self.record(sys.executable, "-c", load + "; mkl.work(0)")[1]), 5 + 5, "products are still timed when the program turns MKL's logging off")
        output, calls = self.record(sys.executable, "-c", load + "; mkl.log_to_file(); mkl.work(1)")
        self.assertEqual((output.splitlines()[-1], len(calls)), ("7 lines", 5 + 4))

    @unittest.skipUnless(TORCH_PYTHON, "TORCH_PYTHON does not name a Python with PyTorch")
    def test_the_real_mkl_still_logs_its_other_calls(self):
        program = "import torch; x = torch.eye(24)\nfor _ in range(3): print(float((x @ x[:, :8]).sum()), torch.linalg.svdvals(x)[0], torch.fft.fft(x).sum())"
        output, calls = self.record(TORCH_PYTHON, "-c", program)
        if "oneMKL" not in self.log.read_text():
            self.skipTest("this PyTorch does not use MKL")
        self.assertEqual(output, subprocess.check_output([TORCH_PYTHON, "-c", program], text=True))
        self.assertEqual([sum(each["kind"] == kind for each in calls) for kind in ("sgemm", "sgesdd", "fft")], [3, 6, 3])
        self.assertNotIn("MKL_VERBOSE SGEMM", self.log.read_text())

    def test_a_program_without_a_blas_finds_none(self):
        self.assertEqual(self.record(self.build("seeker", "-DSEEKER", "-ldl")), ("0 0\n", []))
        plugin = self.build("plugin.so", "-DSEEKER", "-shared", "-fPIC")
        self.assertEqual(self.record(sys.executable, "-c", f"import ctypes; ctypes.CDLL('{plugin}').main(1, None)"), ("0 0\n", []))
        self.assertEqual(self.record(self.folder / "seeker", "plugin.so"), ("0 0\n1\n", []), "its own search path is used")

    def test_a_blas_that_becomes_global_later_takes_no_calls(self):
        self.build("libfirst.so", "-shared", "-fPIC")
        late = self.build("liblate.so", "-shared", "-fPIC", "-DINTEGER=long")
        early = self.build("early.so", "-shared", "-fPIC", "-DCALLER", "-lfirst")
        command = [sys.executable, "-c", f"import ctypes as c; early = c.CDLL('{early}'); c.CDLL('{late}', c.RTLD_GLOBAL); early.multiply()"]
        self.assertEqual(self.record(*command)[0], subprocess.check_output(command, text=True))

    def test_calls_of_an_unknown_blas_are_not_within_each_other(self):
        log = "".join(f"dnnlens_verbose,v2,op,{1.7e12 + 3 * at:.3f},{at % 2 + 0.5},1,3,blas,dgemm,,f64:f64:f64,ab:ab:ab,{at % 2 + 1}x2:2x2\n" for at in range(10))
        self.assertEqual([row["calls"] for row in self.report("ops", log=log)["rows"]], [5, 5])

    def test_a_spinning_thread_does_not_turn_sleep_into_a_wait_for_a_cpu(self):
        log = threaded([(7, 7, [call(ms=1), ("asleep,,", 9)] * 30), (7, 8, [("run,libgomp.so.1,do_spin", 1), ("preempted,,", 299)])])
        self.assertEqual(self.report("wall", log=log)["rows"][0]["name"], "asleep or blocked")

    @unittest.skipUnless(shutil.which("aarch64-linux-gnu-gcc") and shutil.which("qemu-aarch64"), "there is no cross compiler or no qemu-user")
    def test_the_wrappers_run_on_aarch64(self):
        cross, preload = "aarch64-linux-gnu-gcc", ROOT / "src/record/preload"
        subprocess.run([cross, "-std=c11", "-O2", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", f"-I{ROOT}/src", "-shared", "-fPIC", "-fvisibility=hidden",
                        f"-Wl,--version-script={preload}/versions.map", *preload.glob("*.c"), "-o", self.folder / "preload.so"], check=True)
        self.build("libmock.so", "-shared", "-fPIC", compiler=cross)
        emulator, program = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"], self.build("caller", "-DCALLER", "-lmock", compiler=cross)
        output, calls = self.record(*emulator, "-E", f"LD_PRELOAD={self.folder}/preload.so", program)
        self.assertEqual((output, [(each["kind"], each["shape"]) for each in calls]), (subprocess.check_output([*emulator, program], text=True), CALLS))

    def test_a_stored_recording_on_openblas_serves_every_command(self):
        log = DATA / "stored/openblas-v2.log.gz"
        report = self.report("summary", log)
        self.assertEqual((report["input"]["damaged"], report["streams"][0]["layers_per_pass"], report["totals"]["mkl"]["calls"]), (0, 4, 0))
        self.assertRegex({each["id"]: each["severity"] + each["title"] for each in report["findings"]}["missing-matmul"], "^note.*OpenBLAS")
        self.assertTrue(self.report("predict", log, "--machine", "zen3")["rows"][0]["predicted_ms"])
        self.assertIn("--matmul", self.text("export", "--to", "benchdnn", log))
        saved = self.save("saved.json", self.dnnlens("ops", log, "--format", "json").stdout)
        self.assertEqual({row["verdict"] for row in self.report("diff", saved, log)["rows"]}, {"same"})

    def test_a_damaged_op_is_named(self):
        self.assertIn(":2: skipped a damaged record", self.dnnlens("ops", log=call() + "dnnlens_verbose,v2,op,17.5,0.1,1,3,openblas,sge\n").stderr)

    @unittest.skipUnless(TORCH_PYTHON, "TORCH_PYTHON does not name a Python with PyTorch")
    def test_a_module_that_logs_no_product_becomes_one(self):
        output, calls = self.record(TORCH_PYTHON, "-c", UNLOGGED, flags=["--modules"])
        self.assertEqual(output, subprocess.check_output([TORCH_PYTHON, "-c", UNLOGGED], text=True))
        rows = {(row["kind"], row["shape"], row["dtype"], row["calls"]) for row in self.report("ops", self.log)["rows"] if row["source"] == "module"}
        self.assertLessEqual({("linear", "6x64:64x256", "u8:s8:f32", 3), ("linear", "6x256:256x10", "u8:s8:f32", 3)}, rows)
        self.assertIn(("convolution", "g2mb5_ic4oc6_ih9oh5kh3sh2dh0ph1_iw8ow4kw3sw2dw0pw1", "bf16", 3), rows)
        self.assertEqual([row[1] for row in rows if row[1].startswith("9x")], ["9x64:64x7"])
        self.assertEqual(sum(each["shape"] == "8x64:64x256" for each in calls), 3)

    def interpreter_rows(self, python, program):
        if subprocess.run([python, "-c", "import sys; assert (3, 11) <= sys.version_info < (3, 16) and not sys.abiflags"], capture_output=True).returncode:
            self.skipTest("dnnlens cannot name this Python's functions")
        return [row for row in self.sampled_rows(python, self.save("app.py", program)) if row["class"] == "interpreter"]

    def test_python_functions_have_their_names_and_files(self):
        for python in {TORCH_PYTHON or sys.executable, sys.executable}:
            rows = [row for row in self.interpreter_rows(python, OWN_PYTHON) if row["code"]]
            self.assertEqual([rows[0][key] for key in ("name", "library", "code")], ["rank_candidates", "app.py", "own"])
            self.assertIn(("fractions.py", "library"), [(row["library"], row["code"]) for row in rows])
            self.assertIn("costliest function is rank_candidates, in app.py", self.text("wall", self.log))

    def test_a_python_name_keeps_its_letters_and_its_time_when_code_is_freed(self):
        rows = self.interpreter_rows(TORCH_PYTHON or sys.executable, FREED_PYTHON)
        times = {(row["name"], row["library"]): row["ms"] for row in rows if row["code"] == "own" and row["library"] != "app.py"}
        self.assertEqual(set(times), {("été", "a.py"), ("été", "b.py"), ("été", "c.py"), ("名前", "größe.py"), ("𠮷", "d.py")})
        self.assertLess(max(times.values()), 0.4 * sum(times.values()))

    def test_the_sentence_on_python_covers_the_time_between_passes(self):
        lead = "dnnlens_verbose,v2,"
        request = [f"{lead}begin,,,Model\n", call(ms=3), ("python,torch/nn/module.py,_call_impl", 2), f"{lead}end,,,Model\n", ("own,app.py,prepare", 20)]
        self.assertIn("costliest function is prepare", self.text("wall", log=threaded([(7, 7, request * 20)])))

    def test_python_recurses_as_deep_as_it_would_alone(self):
        program = "import sys; sys.setrecursionlimit(10 ** 6); down = lambda n: n and down(n - 1) + 1; print(down(9000))"
        self.assertEqual(self.text("run", "--report", self.folder / "report", "--", TORCH_PYTHON or sys.executable, "-c", program), "9000")

    def test_an_older_python_gets_a_line(self):
        log = recorded(call(ms=3) * 50, ["run,python3.10,_PyEval_EvalFrameDefault"], gap=2)
        self.assertIn("Python 3.11 to 3.15", self.text("wall", log=log))

    @unittest.skipUnless(os.uname().machine == "x86_64", "its machine code is x86's")
    def test_any_compilers_perf_map_is_read(self):
        self.assertIn("Method Ranker.score", [row["name"] for row in self.sampled_rows(sys.executable, "-c", JIT)])

    def test_a_compiled_kernel_has_its_ops_name_and_its_time_in_libm(self):
        body = "#include <math.h>\nvolatile float y; void kernel(void) { for (int i = 0; i < 30000000; i++) y = erff(i * 1e-7f); }\n"
        for folder in ("aa", "bb"):
            (self.folder / folder).mkdir()
        self.save(f"bb/c{'b' * 51}.py", "".join(f"\ncpp_fused_{name} = async_compile.cpp_pybinding([], r'''\n{text}''')\n" for name, text in (("add_0", "other"), ("gelu_mul_1", body))))
        source = self.save(f"aa/c{'a' * 51}.main.cpp", body + "// its binding\n")
        subprocess.run(["cc", "-xc", "-O1", "-shared", "-fPIC", source, "-o", source.with_suffix(".so"), "-lm"], check=True)
        rows = self.sampled_rows(sys.executable, "-c", f"import ctypes; ctypes.CDLL('{source.with_suffix('.so')}').kernel()")
        self.assertEqual([(row["name"], row["class"]) for row in rows if row["class"] == "activation"][:1], [("cpp_fused_gelu_mul_1", "activation")])
        self.assertLess(sum(row["ms"] for row in rows if "libm." in (row["library"] or "")), sum(row["ms"] for row in rows if row["class"] == "activation") / 10)

    def test_other_libraries_products_have_the_class_matmul(self):
        for function in ("libonnxruntime.so,MlasGemmFloatKernelFma3", "libXNNPACK.so,xnn_f32_igemm_minmax_ukernel_5x16__fma3", "libggml-cpu.so,ggml_vec_dot_q4_K_q8_K",
                         "libggml-cpu.so,tinyBLAS<8, float>::gemm_bloc<4, 3>", "libarm_compute.so,arm_gemm::a64_hybrid_fp32_mla_6x16", "libxla.so,xla::cpu::internal::MatMul<float>",
                         "libtorch_cpu.so,kai_run_matmul_clamp_f32_qai8dxp", "encoder,my_own_matmul"):
            self.assertEqual(self.report("wall", log=recorded(call("softmax", "8x8", tags="ab ab", ms=1) * 50, [f"run,{function}"], gap=4))["classes"][0]["class"], "matmul", function)

    def test_pytorchs_kernels_are_not_its_overhead(self):
        for function, wanted in (("Unfold3dCopyKernelImpl<float>", "movement"), ("vol2col<float>", "movement"), ("layer_norm_backward_frame<float>", "norm"),
                                 ("avg_pool3d_out_frame<float>", "pooling"), ("clamp_scalar_kernel_impl", "activation"), ("nll_loss_out_frame<float>", "elementwise")):
            log = recorded(call(ms=1) * 50, [f"run,libtorch_cpu.so,at::native::{function}"], gap=4)
            self.assertEqual(self.report("wall", log=log)["classes"][0]["class"], wanted, function)

    def test_waiting_without_a_cause_is_not_explained(self):
        log = recorded(call(ms=2) * 100, ["asleep,,", "asleep,,", "preempted,,"], gap=3)
        self.near(self.report("wall", log=log)["explained_pct"], 60, 0.02)
        self.assertIn("nothing shows for what", self.text("wall", log=log))

    def test_work_that_samples_explain_is_no_error(self):
        for function, severity in (("run,libonnxruntime.so,MlasGemmFloatKernelFma3", "note"), ("asleep,,", "error")):
            self.assertEqual(self.report("doctor", log=recorded("", [function], gap=4))["findings"][0]["severity"], severity)


if __name__ == "__main__":
    unittest.main()
