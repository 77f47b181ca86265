"""Live input: `run`, pipes, --follow, Ctrl-C and the terminal."""

import fcntl
import json
import os
import pty
import signal
import struct
import subprocess
import sys
import termios
import time
import unittest

from support import BUILD, DNNLENS, ROOT, Case, call

ENCODER = BUILD / "samples/encoder"
needs_proc = unittest.skipUnless(os.path.exists("/proc/self"), "/proc is not mounted, as in a chroot")
PRINT_CALL = f"printf '%s' '{call()}'"


class Running(Case):
    def start(self, *arguments, **more):
        process = subprocess.Popen([DNNLENS, *map(str, arguments)], env=self.env, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                   preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **more)
        self.addCleanup(process.kill)
        return process

    def test_run_sets_the_variables_and_keeps_the_users(self):
        show = ("run", "--", "sh", "-c", "echo $MKLDNN_VERBOSE $DNNL_VERBOSE $ONEDNN_VERBOSE $ONEDNN_VERBOSE_TIMESTAMP $MKL_VERBOSE")
        self.assertTrue(self.text(*show).startswith("1 1 1 1 1 "))
        self.assertTrue(self.text(*show, env={"DNNL_VERBOSE": "2", "MKL_VERBOSE": "0"}).startswith("2 2 2 1 0 "))

    def test_run_passes_output_and_status_through_and_saves_the_log(self):
        log = self.folder / "run.log"
        done = self.dnnlens("run", "-o", log, "sh", "-c", f"echo hello; {PRINT_CALL}; echo bye; exit 7", status=7)
        self.assertTrue(done.stdout.startswith("hello\nbye\n"))
        self.assertIn("1 call, which took 0.500 ms", done.stdout)
        lines = log.read_text().splitlines(True)
        self.assertEqual("".join(line for line in lines if not line.startswith("dnnlens_verbose,")), f"hello\n{call()}bye\n")
        self.assertRegex(lines[-1], r"^dnnlens_verbose,v2,exit,[\d.]+,status:7 ")

    def test_a_document_stays_clear_of_the_programs_output(self):
        done = self.dnnlens("run", "--format", "json", "--", "sh", "-c", f"echo hello; {PRINT_CALL}")
        self.assertEqual((json.loads(done.stdout)["totals"]["onednn"]["calls"], done.stderr), (1, "hello\n"))

    def test_a_program_that_dies_or_is_absent(self):
        done = self.dnnlens("run", "--", "sh", "-c", f"{PRINT_CALL}; kill -9 $$", status=137)
        self.assertIn("killed by signal 9", done.stderr)
        self.assertIn("matmul", done.stdout)
        self.assertIn("cannot run no-such-program", self.dnnlens("run", "--", "no-such-program", status=127).stderr)

    def test_run_does_not_wait_for_a_daemon(self):
        release = self.folder / "release"
        self.addCleanup(time.sleep, 0.3)
        self.addCleanup(release.touch)
        daemon = f"(while [ -d {self.folder} ] && [ ! -e {release} ]; do sleep 0.1; done) >/dev/null 2>&1 &"
        self.assertIn("1 call", self.text("run", "--", "sh", "-c", f"{daemon} {PRINT_CALL}"))

    def test_a_worker_may_outlive_its_launcher(self):
        self.assertIn("1 call", self.text("run", "--", "sh", "-c", f"(sleep 0.3; {PRINT_CALL}) &"))

    def test_a_signal_reaches_the_program_once_and_it_ends_in_its_own_time(self):
        program = ("import signal, time; got = []; signal.signal(signal.SIGINT, lambda *_: got.append(1)); print('ready', flush=True)\n"
                   "while not got: time.sleep(0.01)\ntime.sleep(0.6); print('signals:', len(got))")
        for send in (os.kill, os.killpg):
            process = self.start("run", "--", sys.executable, "-c", program, start_new_session=True)
            self.assertEqual(process.stdout.readline(), "ready\n")
            send(process.pid, signal.SIGINT)
            self.assertIn("signals: 1\n", process.communicate(timeout=60)[0])

    def test_a_closed_pipe_ends_the_program(self):
        process = self.start("run", "--", "yes")
        self.assertEqual(process.stdout.readline(), "y\n")
        process.stdout.close()
        self.assertEqual(process.wait(timeout=60), 128 + signal.SIGPIPE)

    def test_ctrl_c_ends_the_program_and_reports(self):
        process = self.start("run", "--", "sh", "-c", f"{PRINT_CALL}; echo ready; exec sleep 600")
        self.assertEqual(process.stdout.readline(), "ready\n")
        process.send_signal(signal.SIGINT)
        self.assertIn("1 call", process.communicate(timeout=60)[0])
        self.assertEqual(process.returncode, -signal.SIGINT)

    @needs_proc
    def test_follow_reads_what_is_appended_until_ctrl_c(self):
        log = self.save("growing.log", call() * 2)

        def wait_until_read():
            descriptors = f"/proc/{process.pid}/fd"
            for _ in range(1200):
                time.sleep(0.05)
                for number in os.listdir(descriptors):
                    if os.path.realpath(f"{descriptors}/{number}") == str(log.resolve()):
                        with open(f"{descriptors}info/{number}") as info:
                            if int(info.readline().split()[1]) == log.stat().st_size:
                                return
            self.fail("the file was not read")

        process = self.start("ops", "--follow", "--format", "json", log)
        wait_until_read()
        with log.open("a") as more:
            more.write(call())
        wait_until_read()
        with log.open("r+") as same:
            same.write(call(shape="9x9:9x9") * 20)
        self.assertIn("was truncated", process.stderr.readline())
        wait_until_read()
        self.save("next.log", call() * 100 + call()[:-2]).replace(log)
        self.assertIn("was replaced", process.stderr.readline())
        wait_until_read()
        process.send_signal(signal.SIGINT)
        report = json.loads(process.communicate(timeout=60)[0])
        self.assertEqual((report["totals"]["onednn"]["calls"], report["input"]["damaged"], process.returncode), (123, 0, 0))

    @unittest.skipUnless(os.path.exists("/dev/pts/ptmx"), "/dev/pts is not mounted, as in a chroot")
    def test_a_terminal_shows_the_top_ops_and_is_restored(self):
        master, slave = pty.openpty()
        self.addCleanup(os.close, master)
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 90, 0, 0))
        process = subprocess.Popen([DNNLENS], stdin=subprocess.PIPE, stdout=slave, stderr=slave, start_new_session=True,
                                   preexec_fn=lambda: fcntl.ioctl(1, termios.TIOCSCTTY, 0), env={**self.env, "TERM": "xterm", "NO_COLOR": ""})
        self.addCleanup(os.close, slave)
        process.stdin.write(call(ms=0.002).encode() * 3)
        process.stdin.flush()

        def read_until(wanted):
            screen = b""
            while wanted not in screen:
                screen += os.read(master, 65536)
            return screen

        self.assertIn(b"\x1b[1;18r", read_until(b"matmul 8x16:16x4"))
        process.stdin.close()
        report = read_until(b"No findings")
        self.assertLess(report.index(b"\x1b[r"), report.index(b"\x1b[1mKIND"))
        self.assertEqual(process.wait(), 0)

    @unittest.skipUnless(ENCODER.exists(), "oneDNN is not installed")
    def test_the_real_library(self):
        for options, calls, missing in (([], 3 * 25, False), (["--own-matmul"], 3 * 9, True)):
            variables = {**self.env, "DNNL_VERBOSE": "1", "ASAN_OPTIONS": "detect_leaks=0"}
            with subprocess.Popen([ENCODER, "--passes", "3", "--layers", "2", *options], stdout=subprocess.PIPE, env=variables) as encoder:
                report = json.loads(subprocess.check_output([DNNLENS, "--format", "json"], stdin=encoder.stdout, env=self.env))
            self.assertEqual(report["totals"]["onednn"]["calls"], calls)
            self.assertEqual((report["streams"][0]["passes"], report["streams"][0]["layers_per_pass"]), (3, 2))
            self.assertEqual("missing-matmul" in [finding["id"] for finding in report["findings"]], missing)

    @needs_proc
    def test_completion(self):
        def complete(*words):
            script = f'source "$0"; COMP_WORDS=("$@"); COMP_CWORD={len(words) - 1}; _dnnlens; echo "${{COMPREPLY[*]}}"'
            return subprocess.check_output(["bash", "-c", script, ROOT / "completion/dnnlens", DNNLENS, *words[1:]], cwd=self.folder, text=True).split()

        self.save("one.log", "")
        self.assertEqual(complete("dnnlens", "d"), ["doctor", "diff"])
        self.assertEqual(complete("dnnlens", "doctor", "--ex"), ["--expect", "--explain"])
        self.assertEqual(complete("dnnlens", "ops", "--by", "kind,sh"), ["kind,shape"])
        self.assertEqual(complete("dnnlens", "ops", "on"), ["one.log"])


if __name__ == "__main__":
    unittest.main()
