import contextlib
import csv
import io
import json
import os
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

from support import DATA, DNNLENS, ROOT, Case, call, span, stamped

BEFORE, AFTER = (f"gzip -dc {DATA}/cases/reduce-{side}.log.gz" for side in ("before", "after"))

# Prints a log whose matmuls take MS, shifted by a seeded NOISE from run to run. It counts its runs in a file.
PROGRAM = f"""
import os, random, sys
sys.path.insert(0, "{ROOT}/tests/cli")
from support import AVX2, call, header, stamped
with open(os.path.join(os.path.dirname(__file__), "count"), "a") as count:
    ms = float(sys.argv[1]) * random.Random(count.tell()).lognormvariate(0, float(os.environ.get("NOISE", 0.005)))
    count.write(".")
threads = int(os.environ.get("THREADS", 1))
print(header(AVX2, threads) + stamped((call(ms=ms / threads ** 0.5) + call("softmax", "8x4", tags="ab ab", ms=0.001)) * 9, 0.001))
"""


class Compare(Case):
    def setUp(self):
        super().setUp()
        self.program = f"{sys.executable} -B {self.save('program.py', PROGRAM)}"

    def compare(self, *arguments, **more):
        return self.report("compare", "--no-samples", *arguments, **more)

    def test_each_command_is_judged_against_the_first_and_its_logs_are_kept(self):
        kept = self.folder / "kept"
        for runs in (5, 4):
            report = self.compare("--runs", runs, "-o", kept, AFTER, AFTER, BEFORE)
        self.assertEqual([(row["runs"], row["verdict"]) for row in report["commands"]], [(4, None), (4, "same"), (4, "slower")])
        self.assertEqual(report["commands"][2]["causes"][0]["label"], "reduction")
        diff = self.report("diff", kept / "1", kept / "3")
        self.assertEqual((diff["after"]["runs"], diff["causes"]), (4, report["commands"][2]["causes"]))

    def test_a_clear_answer_ends_the_runs_and_trips_the_gate(self):
        report = self.compare(f"{self.program} 4", f"{self.program} 5", "--fail-on-regression", status=1)
        first, second = report["commands"]
        self.assertEqual((report["ended"], second["runs"], second["measure"]), ("clear", 5, "pass"))
        self.assertTrue(second["ratio_low"] < 1.25 < second["ratio_high"])
        self.near(second["pass_ms"] / first["pass_ms"], second["ratio"])
        self.assertRegex(report["outcome"], r"command 2 is 1.2\d times as slow")

    def test_noise_gets_no_verdict(self):
        done = self.dnnlens("compare", "--no-samples", "--runs", 7, "--fail-on-regression", f"{self.program} 4", f"{self.program} 4", env={"NOISE": "0.2"})
        self.assertRegex(done.stdout, r"command 2 +7 .* cannot tell")
        self.assertIn("cannot rule out a regression", done.stderr)
        self.assertIn("--interleave", done.stdout)
        self.assertIn("2 rounds cannot tell", self.text("compare", "--runs", 2, AFTER, BEFORE))

    def test_time_between_passes_is_named(self):
        logs = [self.save(f"{ms}.log", stamped((span("model", call(ms=2)) + f"sleep {ms}\n") * 9)) for ms in (0, 8)]
        self.assertIn("a mean of 0 ms in command 1 and 8.00 ms in command 2", self.compare("--runs", 2, *(f"cat {log}" for log in logs))["outcome"])

    def test_a_parameter_gives_a_table_of_scaling(self):
        done = self.dnnlens("compare", "--no-samples", "--runs", 3, "--format", "csv", "-P", "N", "1,4,16", f"THREADS={{N}} {self.program} 4")
        rows = list(csv.DictReader(io.StringIO(done.stdout)))
        self.assertEqual([(row["name"], row["threads"]) for row in rows], [("N=1", "1"), ("N=4", "4"), ("N=16", "16")])
        self.near(float(rows[2]["efficiency_pct"]), 25, 0.03)

    def test_a_failure_is_reported_with_its_output_and_the_others_go_on(self):
        done = self.dnnlens("compare", "--format", "json", "--runs", 4, AFTER, r"echo out; printf 'err\033[2J' >&2; exit 3", BEFORE, status=2)
        self.assertIn("command 2 failed with status 3. Its output ended:\n    out\n    err?[2J", done.stderr)
        self.assertEqual([(row["status"], row["runs"]) for row in json.loads(done.stdout)["commands"]], [(0, 4), (3, 0), (0, 4)])
        self.refuses("command 1 failed with status 127", "compare", "no-such-program", AFTER)

    def test_programs_without_a_log_are_judged_on_their_whole_run(self):
        self.assertIn("start-up included", self.text("compare", "--runs", 3, "true", "cat"))

    def test_the_time_limit(self):
        report = self.compare("--time-limit", 1, "sleep 0.3", "sleep 0.3")
        self.assertEqual((report["ended"], report["commands"][1]["runs"]), ("time", 1))

    def test_an_interruption_reports_what_there_is(self):
        hangs = f"{BEFORE}; echo >>{self.folder}/turns; [ $(wc -l <{self.folder}/turns) -lt 3 ] || {{ touch {self.folder}/hung; exec sleep 60; }}"
        process = subprocess.Popen([DNNLENS, "compare", "--format", "json", "-o", self.folder / "kept", AFTER, hangs], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                                   env=self.env, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        while not (self.folder / "hung").exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        report = json.loads(process.communicate(timeout=30)[0])
        self.assertEqual((process.returncode, report["ended"], [row["runs"] for row in report["commands"]]), (0, "interrupted", [2, 2]))
        self.assertEqual(len(list((self.folder / "kept/2").iterdir())), 2)

    def test_bad_usage_is_refused_before_anything_runs(self):
        touch = f"touch {self.folder}/ran"
        for message, arguments in (("needs two commands", [touch]), ("no command has {N}", ["-P", "N", "1,2", touch]), ("--parameter needs NAME", [touch, "-P", "N"]),
                                   ("--from '('", ["--from", "(", touch, touch]), ("64 commands at most", ["-P", "N", "1," * 99, touch + " {N}"]),
                                   ("cannot make the folder", ["-o", self.folder / "a/b", touch, touch])):
            self.refuses(message, "compare", *arguments)
        self.assertFalse((self.folder / "ran").exists())


# Leaves a file with its pid, and logs the real times of passes of two calls. Its arguments are the naps in a call, and the passes.
WORKER = f"""
import os, sys, time
sys.path.insert(0, "{ROOT}/tests/cli")
from support import call, header
open(os.path.join(os.path.dirname(__file__), f"{{os.getpid()}}.pid"), "w").close()
print(header())
for _ in range(int(sys.argv[2])):
    for kind in ("matmul", "softmax"):
        start = time.time()
        for _ in range(int(sys.argv[1])):
            time.sleep(0.002)
        line = call(kind, ms=(time.time() - start) * 1000) if kind == "matmul" else call(kind, "8x4", tags="ab ab", ms=(time.time() - start) * 1000)
        print(line.replace(",v1,", f",v1,{{start * 1000:.6f}},"), end="", flush=True)
"""


class Interleave(Case):
    def setUp(self):
        super().setUp()
        self.worker = f"exec {sys.executable} -B {self.save('worker.py', WORKER)}"

    def states(self):
        def state(pid):
            try:
                return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0]
            except (FileNotFoundError, ProcessLookupError):
                return "gone"

        return [state(path.stem) for path in self.folder.glob("*.pid")]

    def wait_for(self, condition):
        deadline = time.monotonic() + 60
        while not condition(self.states()):
            self.assertLess(time.monotonic(), deadline, self.states())
            time.sleep(0.01)

    def test_what_a_stop_cut_does_not_count(self):
        kept = self.folder / "kept"
        self.dnnlens("compare", "--interleave", "--no-samples", "--runs", 1, "-o", kept, f"{self.worker} 2 150", f"{self.worker} 2 150")
        log = kept / "1/run-1.log"
        stops = log.read_text().count(",stopped,")
        self.assertGreater(stops, 1)
        passes = self.report("layers", log)["streams"][0]["passes"]
        self.assertTrue(0 < passes < 150, (passes, stops))
        self.assertIn("--interleave stopped the program", self.text("layers", log))

    def test_waiting_is_not_free(self):
        done = self.dnnlens("compare", "--interleave", "--no-samples", "--format", "json", "--runs", 1, "sleep 0.5", "sleep 0.5")
        self.assertIn("without --interleave", done.stderr)
        for command in json.loads(done.stdout)["commands"]:
            self.assertGreaterEqual(command["pass_ms"], 500)

    def test_nothing_is_left_stopped(self):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
            with self.subTest(number.name):
                process = subprocess.Popen([DNNLENS, "compare", "--interleave", "--no-samples", *[f"{self.worker} 2 9999"] * 2], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                                           env={**self.env, "TMPDIR": str(self.folder)}, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
                try:
                    self.wait_for(lambda states: len(states) == 2 and states.count("T") == 1)
                    process.send_signal(number)
                    process.wait(60)
                    self.wait_for(lambda states: "T" not in states)
                finally:
                    process.kill()
                    for path in self.folder.glob("*.pid"):
                        with contextlib.suppress(ProcessLookupError):
                            os.kill(int(path.stem), signal.SIGKILL)
                        path.unlink()


if __name__ == "__main__":
    unittest.main()
