import subprocess
import sys
import unittest

from support import ROOT, Case

# Prints a log. Each variable named in its arguments as NAME[:VALUE]=FACTOR scales the time; "lucky" does so in early runs only.
PROGRAM = f"""
import os, sys, time
sys.path.insert(0, "{ROOT}/tests/cli")
from support import AMX, call, header, stamped
with open(os.path.join(os.path.dirname(__file__), "count"), "a") as count:
    run = count.tell()
    count.write(".")
ms = 4 + run % 7 / 1000
for name, _, factor in (word.partition("=") for word in sys.argv[1:]):
    name, _, value = name.partition(":")
    ms *= float(factor) if factor and name in os.environ and os.environ[name].startswith(value) and ("lucky" not in sys.argv or run < int(sys.argv[-1])) else 1
print(header(AMX, 2) + stamped((call(ms=ms) + call("softmax", "8x4", tags="ab ab", ms=0.001)) * 9, 0.001))
print("took", ms)
time.sleep(0.3 * ("slow" in sys.argv))
"""


class Tune(Case):
    def setUp(self):
        super().setUp()
        self.env = {name: value for name, value in self.env.items() if not name.startswith(("OMP_", "GLIBC_", "ONEDNN_"))}
        self.program = ["--", sys.executable, "-B", self.save("my program.py", PROGRAM)]

    def tune(self, *words, flags=(), **more):
        return self.report("tune", "--no-samples", *flags, *self.program, *words, **more)

    def test_winners_are_combined_and_the_line_runs_as_printed(self):
        report = self.tune("GLIBC_TUNABLES=0.8", "OMP_PROC_BIND=0.5", "OMP_WAIT_POLICY=2", "it's\nodd")
        confirmed = [row for row in report["commands"] if row["stage"] == "confirmation"]
        self.assertEqual([row["verdict"] for row in confirmed], [None, "faster", "faster"])
        self.near(confirmed[2]["ratio"], 0.4, 0.01)
        self.assertNotIn("OMP_WAIT_POLICY=A", report["line"])
        pasted = subprocess.run(["bash", "-c", report["line"]], env=self.env, capture_output=True, text=True).stdout
        self.near(float(pasted.split()[-1]), 1.6, 0.01)

    def test_a_list_of_the_users_is_extended(self):
        line = self.tune(env={"GLIBC_TUNABLES": "glibc.malloc.arena_max=2"})["commands"][1]["command"]
        self.assertRegex(line, "^GLIBC_TUNABLES=glibc.malloc.arena_max=2:glibc.malloc.mmap_max=0")

    def test_it_says_when_the_gain_overrides_the_user(self):
        report = self.tune("OMP_PROC_BIND:true=0.5", env={"OMP_PROC_BIND": "false"})
        self.assertEqual(report["overrides"], "OMP_PROC_BIND=false")
        self.assertIn("overrides your own OMP_PROC_BIND=false", report["outcome"])

    def test_it_says_how_many_runs_it_makes_and_when_nothing_helps(self):
        done = self.dnnlens("tune", "--no-samples", *self.program)
        self.assertIn("Nothing helps", done.stdout)
        self.assertIn(f"in {len((self.folder / 'count').read_text()) - 1} runs", done.stderr)

    def test_luck_in_the_screening_is_not_confirmed(self):
        screened = len(self.tune()["commands"])
        (self.folder / "count").unlink()
        report = self.tune("OMP_PROC_BIND=0.5", "lucky", 1 + 3 * screened)
        self.assertEqual((report["line"], report["commands"][-1]["verdict"]), (None, "same"))
        self.assertIn("did not hold", report["outcome"])

    def test_an_unproven_gain_names_the_limit_that_ended_the_runs(self):
        self.assertIn("More --runs may", self.tune("OMP_PROC_BIND=0.5", flags=["--runs", 1])["outcome"])
        self.assertIn("A longer --time-limit may", self.tune("OMP_PROC_BIND=0.5", "slow", flags=["--time-limit", 1])["outcome"])

    def test_what_changes_results_is_tried_on_request(self):
        report = self.tune("ONEDNN_DEFAULT_FPMATH_MODE=0.5")
        self.assertEqual(report["line"], None)
        self.assertIn("--inexact would try", report["outcome"])
        self.assertRegex(self.tune("ONEDNN_DEFAULT_FPMATH_MODE=0.5", flags=["--inexact"])["line"], "^ONEDNN_DEFAULT_FPMATH_MODE=BF16 ")

    def test_a_program_that_fails_is_not_tuned(self):
        self.refuses("the program failed with status 1", "tune", "false")
        self.refuses("tune needs a command", "tune")


if __name__ == "__main__":
    unittest.main()
