"""`run` on live programs: each thread is recorded, and the program does not notice."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from support import BUILD, DNNLENS, ROOT, Case, call

LIBRARY = BUILD / "libdnnlens-preload.so"
RIVALS = """
import threading, time
def spin():
    while time.process_time() < 0.4: pass
threads = [threading.Thread(target=spin) for _ in range(2)]
for thread in threads: thread.start()
for thread in threads: thread.join()
"""


def wait_for(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    raise AssertionError("it never happened")


class Recording(Case):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.programs = Path(folder.name)
        cls.server = cls.compile("server")

    @classmethod
    def compile(cls, name, *flags):
        command = ["cc", "-O1", "-pthread", *flags, ROOT / "tests/cli/mock_server.c", "-o", cls.programs / name]
        if subprocess.run(command, capture_output=bool(flags)).returncode:
            raise unittest.SkipTest(f"the compiler lacks {flags}")
        return cls.programs / name

    def setUp(self):
        super().setUp()
        self.log, self.page = self.folder / "run.log", self.folder / "report.json"

    def record(self, *command, flags=(), **more):
        done = self.dnnlens("run", "-o", self.log, "--report", self.page, "--format", "json", *flags, "--", *command, **more)
        return done, json.loads(self.page.read_text())

    def calls(self):
        return [json.loads(line) for line in self.dnnlens("export", "--to", "jsonl", self.log).stdout.splitlines()]

    def start(self, *arguments):
        process = subprocess.Popen([DNNLENS, "run", *map(str, arguments)], env=self.env, text=True, stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.addCleanup(process.kill)
        return process

    def test_threads_and_processes_are_pooled(self):
        done, report = self.record(self.server, "workers", 20, 2, 3)
        (stream,) = report["streams"]
        self.assertEqual((done.stdout, stream["passes"], stream["layers_per_pass"]), ("", 120, 3))
        self.assertEqual([(worker["threads"], worker["passes"]) for worker in stream["workers"]], [(3, 60)] * 2)
        self.assertEqual(len({(each["pid"], each["tid"]) for each in self.calls()}), 6)
        self.assertEqual([row["calls"] for row in self.report("ops", self.log, "--by", "thread")["rows"]], [160] * 6)
        self.assertEqual([row["calls"] for row in self.report("ops", self.log, "--by", "process")["rows"]], [480] * 2)

    def test_a_thread_for_each_request(self):
        (stream,) = self.record(self.server, "thread-per-request", 1, 200)[1]["streams"]
        self.assertEqual((stream["passes"], stream["layers_per_pass"], stream["workers"][0]["threads"]), (200, 3, 200))
        self.assertGreater(stream["phases"]["steady"], 180)

    def test_an_openmp_team_counts_as_its_leader(self):
        self.record(self.compile("team", "-fopenmp"), "plain", 1)
        self.assertEqual((len(self.calls()), len({each["tid"] for each in self.calls()})), (11, 1))

    def test_the_rank_comes_from_the_launcher(self):
        report = self.record("sh", "-c", f"RANK=1 {self.server} plain 5 & OMPI_COMM_WORLD_RANK=0 {self.server} plain 6; wait")[1]
        workers = report["streams"][0]["workers"]
        self.assertEqual([(each["rank"], each["passes"], each["command"][-7:]) for each in workers], [(0, 6, "plain 6"), (1, 5, "plain 5")])

    def test_output_is_what_it_would_be_without_us(self):
        script = f"echo one; echo two >&2; {self.server} talk 2; {self.server} plain 1 | wc -c; echo three"
        alone = subprocess.run(["sh", "-c", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=self.env, check=True).stdout
        for flags in (["--report", self.page], []):
            done = subprocess.run([DNNLENS, "run", *flags, "--", "sh", "-c", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=self.env, check=True)
            shown = b"".join(line for line in done.stdout.splitlines(True) if not line.startswith(b"dnnlens: "))
            self.assertEqual(shown if flags else shown[:len(alone)], alone)

    def test_markers_keep_their_place_among_the_calls(self):
        for flags in (["--report", self.page], []):
            self.dnnlens("run", "-o", self.log, *flags, "--", self.server, "talk", 2)
            self.assertEqual(self.log.read_text().count("request\n"), 4)
            (stream,) = self.report("layers", self.log, "--pass-marker", "request", "--from", "ready")["streams"]
            self.assertEqual([each["calls"] for each in stream["first_passes"]], [16] * 4)

    def test_a_tool_can_still_print_an_old_log(self):
        old = self.save("old.log", call() * 3)
        done, report = self.record("awk", '{ printf "%s\\n", $0 }', old)
        self.assertEqual((done.stdout, report["totals"]["onednn"]["calls"]), (call() * 3, 0))

    def test_closed_descriptors_and_the_users_preload(self):
        for command in ([self.server, "daemon", 5], ["env", "LD_PRELOAD=libm.so.6", self.server, "plain", 5],
                        ["sh", "-c", f"LD_PRELOAD= exec {self.server} plain 5"]):
            done, report = self.record(*command)
            self.assertEqual((done.stdout, report["totals"]["onednn"]["calls"]), ("", 40), command)

    def test_a_sanitized_program_runs(self):
        self.assertEqual(self.record(self.compile("checked", "-fsanitize=address"), "plain", 5, env={"ASAN_OPTIONS": "detect_leaks=0"})[1]["totals"]["onednn"]["calls"], 40)

    def test_a_static_program_is_read_from_its_output(self):
        self.dnnlens("run", "-o", self.log, "--", self.compile("static", "-static"), "plain", 5)
        self.assertEqual({(each["pid"], each["tid"], each["pass"] is None) for each in self.calls()}, {(None, None, False)})

    def test_a_moved_installation_finds_its_library_also_on_a_path_with_a_blank(self):
        home = self.folder / "my tools"
        for source, folder in ((DNNLENS, "bin"), (LIBRARY, "lib/dnnlens")):
            (home / folder).mkdir(parents=True)
            shutil.copy(source, home / folder)
        done = subprocess.run([home / "bin/dnnlens", "run", "--report", self.page, "--", self.server], env=self.env, capture_output=True, text=True, check=True)
        self.assertEqual(done.stdout, "")
        self.assertIn("8 calls", self.page.read_text())

    def test_the_program_goes_on_when_we_die(self):
        for flags in (["--report", self.page], []):
            process = self.start(*flags, "--", "sh", "-c", f"echo ready; read go; {self.server} plain 3; exec sh -c '{self.server} plain 3; echo over'")
            self.assertEqual(process.stdout.readline(), "ready\n")
            process.kill()
            process.wait()
            self.assertEqual(process.communicate("go\n", timeout=60)[0], "over\n")

    def test_what_is_dropped_while_we_stall_is_counted(self):
        process = self.start("--no-samples", "--format", "json", "--report", self.page, "--", "sh", "-c",
                             f"echo ready; read go; {self.server} plain 25000; echo over")
        self.assertEqual(process.stdout.readline(), "ready\n")
        process.send_signal(signal.SIGSTOP)
        print("go", file=process.stdin, flush=True)
        self.assertEqual(process.stdout.readline(), "over\n")
        process.send_signal(signal.SIGCONT)
        dropped = int(process.communicate(timeout=100)[1].split(" lines could not be recorded")[0].split()[-1].replace(",", ""))
        self.assertEqual(dropped + json.loads(self.page.read_text())["totals"]["onednn"]["calls"], 200000)

    def test_a_window(self):
        script = f"{self.server} plain 3; sleep 2.5; {self.server} plain 5; read go; {self.server} plain 7; exit 3"
        process = self.start("--delay", 2, "--duration", 3, "--format", "json", "--report", self.page, "--", "sh", "-c", script)
        wait_for(self.page.exists)
        self.assertEqual(json.loads(self.page.read_text())["streams"][0]["passes"], 5)
        self.assertEqual((process.communicate("go\n", timeout=60)[0], process.returncode), ("", 3))
        self.assertIn("ended within --delay", self.dnnlens("run", "--delay", 100, "--", self.server).stderr)
        self.refuses("--duration needs a number of seconds", "run", "--duration", "soon", "--", "true")

    def test_a_saved_log_has_a_limit(self):
        done, report = self.record(self.server, "plain", 6000, flags=["--max-size", 1])
        self.assertIn("the recording ends here", done.stderr)
        self.assertEqual((report["input"]["damaged"], report["streams"][0]["layers_per_pass"]), (0, 3))
        self.assertLess(report["totals"]["onednn"]["calls"], 48000)

    def test_late_output_of_a_background_child_is_kept(self):
        self.assertIn("late\n", self.dnnlens("run", "--", "sh", "-c", "(sleep 3; echo late) &").stdout)

    @unittest.skipUnless(os.path.exists("/dev/full"), "there is no /dev/full")
    def test_only_the_programs_own_lost_output_changes_its_status(self):
        with open("/dev/full", "w") as full:
            self.assertIn("cannot write the program's output", self.dnnlens("run", "--", "echo", "hello", stdout=full, status=2).stderr)
            self.assertIn("cannot write standard output", self.dnnlens("run", "--", "true", stdout=full).stderr)

    def test_a_signal_does_not_wait_for_a_stalled_reader(self):
        process = self.start("--", "yes")
        self.assertEqual(process.stdout.readline(), "y\n")
        process.terminate()
        self.assertEqual(process.wait(timeout=60), -signal.SIGTERM)

    def test_other_signals_reach_the_program(self):
        for number in (signal.SIGTTIN, signal.SIGWINCH, signal.SIGRTMIN + 1):
            process = self.start("--", sys.executable, "-c", f"import signal; signal.pthread_sigmask(signal.SIG_BLOCK, [{number}]); print(flush=True); print(int(signal.sigwait([{number}])))")
            process.stdout.readline()
            process.send_signal(number)
            self.assertEqual(process.communicate(timeout=60)[0].split()[0], str(int(number)))

    def test_an_ignored_signal_stays_ignored(self):
        command = ("run", "--", "sh", "-c", "kill -PIPE $$; echo alive")
        self.assertIn("alive", self.text(*command, restore_signals=False))
        self.assertNotIn("alive", self.text(*command, status=128 + signal.SIGPIPE))

    def test_a_script_without_its_first_line(self):
        script = self.save("script", "echo fine\n")
        script.chmod(0o755)
        self.assertTrue(self.text("run", script).startswith("fine"))

    def test_zendnns_batches_keep_their_own_clock(self):
        line = "[PROF:I][%.6f] zendnn_primitive_execute,cpu,matmul,zendnn,undef,src_f32::blocked:ab:f0 wei_f32::blocked:ba:f0 dst_f32::blocked:ab:f0,,,8x4:4x2:8x2,2,ms\n"
        self.dnnlens("run", "-o", self.log, "--", "sh", "-c", f"sleep 0.3; cat {self.save('zen.log', ''.join(line % (0.01 * n) for n in range(1, 21)))}")
        self.near(self.report("ops", self.log)["totals"]["span_ms"], 192, 0.001)

    def test_a_running_process_gets_advice(self):
        self.refuses("cannot be turned on in a running process", "run", "-p", os.getpid())

    def sampled_log(self, *command):
        self.dnnlens("run", "-o", self.log, "--", *command)
        if "sampling:refused" in self.log.read_text():
            self.skipTest("the kernel refuses sampling")
        return self.log.read_text()

    def test_waits_have_causes(self):
        log = self.sampled_log(sys.executable, "-c", RIVALS)
        self.assertRegex(log, r",function,\d+,gil,")
        self.assertRegex(log, r",function,\d+,blocked,(lib)?python")

    def test_several_runs_can_sample_at_once(self):
        runs = [self.start("-o", self.folder / f"{number}.log", "--", "sh", "-c", "echo ready; read go") for number in range(4)]
        self.assertEqual([process.stdout.readline() for process in runs], ["ready\n"] * 4)
        self.assertEqual(len({process.communicate("\n")[1] for process in runs}), 1)


if __name__ == "__main__":
    unittest.main()
