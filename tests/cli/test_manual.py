"""Runs the examples of the manual and the docs, and holds the manual against the program."""

import re
import subprocess
import unittest

from support import BUILD, ROOT, Case

MANUAL = (ROOT / "man/dnnlens.1").read_text()


def plain(roff):
    return re.sub(r"\\f[BIRP]|\\&", "", roff).replace("\\-", "-").replace("\\(aq", "'").replace("\\(ga", "`").replace("\\e", "\\")


def sessions():
    """Blocks of commands, which start with '$ ', and what they print. '...' stands for more."""
    yield from map(plain, re.findall(r"^\.EX\n(\$ .*?)^\.EE", MANUAL, re.S | re.M))
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        yield from re.findall(r"^```console\n(.*?)^```", page.read_text(), re.S | re.M)


class Manual(Case):
    def test_the_examples_print_what_they_show(self):
        for name in ("samples", "tests"):
            (self.folder / name).symlink_to(ROOT / name)
        examples = [example.split("\n", 1) for block in sessions() for example in re.split(r"^\$ ", block, flags=re.M)[1:]]
        self.assertGreater(len(examples), 10)
        for command, shown in examples:
            with self.subTest(command):
                done = subprocess.run(["sh", "-c", command], cwd=self.folder, env={**self.env, "PATH": f"{BUILD}:{self.env['PATH']}"}, capture_output=True, text=True)
                self.assertEqual(done.returncode, 0, done.stderr)
                pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("..."))
                self.assertRegex(" ".join(done.stdout.split()), f"^{pattern}$")

    def test_the_findings_are_those_of_the_rule_table(self):
        section = plain(MANUAL.split(".SH FINDINGS\n")[1].split("\n.SH ")[0])
        listed = [" ".join(entry.replace(".B ", "", 1).split()) for entry in section.split(".TP\n")[1:]]
        rules = self.report("doctor", "--explain", "all")["rows"]
        self.assertEqual(listed, [f"{rule['id']} {rule['trigger']} Threshold: {rule['threshold']}" for rule in rules])

    def test_every_command_option_and_column_is_described(self):
        manual = plain(MANUAL)
        for command in self.text("--complete").split():
            self.assertIn(f"\n.SS {command}\n", manual)
            for option in self.text("--complete", command).split():
                self.assertRegex(manual, rf"{option}\b")
                self.assertIn(option, self.text(command, "--help"))
        for column in self.text("--complete", "ops", "--columns").split():
            self.assertRegex(manual, rf"\b{column}\b")


if __name__ == "__main__":
    unittest.main()
