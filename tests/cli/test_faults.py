import os
import random
import resource
import subprocess
import unittest

from support import DNNLENS, Case, call, trace


def small_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))


class Faults(Case):
    def test_junk_does_not_hide_a_good_call(self):
        for junk in (b"." * 30_000_000, b"onednn_verbose," * 100_000 + b"\n", b"log\n" + random.Random(1).randbytes(1_000_000) + b"\n"):
            self.assertEqual(self.report("ops", log=junk + call().encode())["totals"]["onednn"], {"calls": 1, "ms": 0.5})

    def test_too_many_ops(self):
        log = "".join(call(shape=f"{rows}x2:2x2") for rows in range(1, 12))
        self.refuses("--max-ops", "ops", "--max-ops", 10, log=log)
        self.assertEqual(len(self.report("ops", "--max-ops", 11, log=log)["rows"]), 11)

    def test_too_many_streams(self):
        self.refuses("more than 256 streams", "--split", r"(\d+)>", log="".join(f"{n}>{call()}" for n in range(300)))

    def test_impossible_totals(self):
        self.refuses("add up to decades", "ops", log=call(ms=8e7) * 20_000)

    def test_an_overflowing_shape_has_no_work(self):
        shape = "9" * 18 + "x" + "9" * 18
        done = self.dnnlens("ops", "--format", "csv", "--columns", "ms,flops", log=call(shape=f"{shape}:{shape}"))
        self.assertEqual(done.stdout, "ms,flops\n0.5,\n")
        self.assertIn("standard input:1: the sizes", done.stderr)

    def test_a_cut_archive_is_reported_as_far_as_it_goes(self):
        whole = trace("qwen-1.5b-decode").read_bytes()
        done = self.dnnlens("ops", self.save("cut.log.gz", whole[: len(whole) // 2]), status=2)
        self.assertIn("cut.log.gz: the compressed data is damaged or cut short", done.stderr)
        self.assertIn("inner_product", done.stdout)

    def test_unreadable_input(self):
        self.refuses("nowhere.log: No such file", "ops", "nowhere.log")
        self.refuses("Is a directory", "ops", self.folder)
        self.refuses("UTF-16", "ops", log=call().encode("utf-16")[:-1])

    def test_a_bad_pattern(self):
        self.refuses("--match '(': missing closing parenthesis", "ops", "--match", "(")
        self.refuses("--split '[':", "--split", "[")
        self.refuses("limit exceeded", "ops", "--match", r"(\w+)+\d{9}", log=call(impl="a" * 60 + " " + "1" * 8))

    def test_a_full_disk(self):
        with open("/dev/full", "wb") as full:
            for arguments in (["ops"], ["export", "--to", "jsonl"]):
                self.refuses("No space left", *arguments, trace("qwen-1.5b-decode"), stdout=full)

    def test_a_closed_pipe(self):
        reading, writing = os.pipe()
        os.close(reading)
        self.assertEqual(self.dnnlens("ops", log=call(), stdout=writing, status=2).stderr, "")
        os.close(writing)

    def test_the_temporary_folder(self):
        log = call() * 100_000
        self.dnnlens(log=log, env={"TMPDIR": str(self.folder)})
        self.refuses("Set TMPDIR", log=log, env={"TMPDIR": str(self.folder)}, preexec_fn=small_files)
        self.refuses("Set TMPDIR", log=log, env={"TMPDIR": str(self.folder / "absent")})
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_good_file_survives_a_failure(self):
        page = self.save("page.html", "good")
        export = ("export", "--to", "html", "-o", page)
        self.refuses("page.html: File too large", *export, log=call(), preexec_fn=small_files)
        self.refuses("No such file", *export, "nowhere.log")
        self.dnnlens(*export, log="no calls\n", status=1)
        self.assertEqual([(path.name, path.read_text()) for path in self.folder.iterdir()], [("page.html", "good")])
        self.dnnlens(*export, log=call())
        self.assertTrue(page.read_text().endswith("</html>\n"))

    def test_an_input_is_never_overwritten(self):
        log = self.save("run.log", call())
        (self.folder / "link").symlink_to(log)
        self.refuses("would overwrite an input", "export", "--to", "html", "-o", self.folder / "link", log)
        self.refuses("would overwrite an input", "calibrate", "--from-log", log, "-o", log)
        with log.open() as stdin:
            self.assertEqual(subprocess.run([DNNLENS, "ops", "-o", log], stdin=stdin, capture_output=True).returncode, 2)
        self.assertEqual(log.read_text(), call())


if __name__ == "__main__":
    unittest.main()
