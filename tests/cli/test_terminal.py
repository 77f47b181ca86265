"""A program under `run` keeps its terminal, as an interactive shell would give it."""

import fcntl
import os
import pty
import select
import signal
import struct
import sys
import termios
import time
import unittest

from support import DNNLENS, Case

CURSES = """
import curses, signal
def main(screen):
    screen.timeout(300)  # it misses signals while it draws, until it next asks for a key
    while True:
        screen.erase(); screen.addstr("size-%dx%d." % screen.getmaxyx()); screen.redrawwin()
        key = screen.getch()
        if key == ord("q"): return
curses.wrapper(main)
print("left-curses")
"""


@unittest.skipUnless(os.path.exists("/dev/pts/ptmx"), "/dev/pts is not mounted, as in a chroot")
class Terminal(Case):
    def setUp(self):
        super().setUp()
        shell, self.terminal = pty.fork()
        if not shell:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.execvpe("bash", ["bash", "--norc", "--noediting", "-i"], {**self.env, "TERM": "xterm", "PS1": "prompt> ", "HISTFILE": ""})
        self.addCleanup(os.waitpid, shell, 0)
        self.addCleanup(os.close, self.terminal)
        self.screen = ""
        self.resize(24, 80)
        self.expect("prompt> ")
        self.ways = [f"{DNNLENS} run", f"{DNNLENS} run --report {self.folder}/report"]

    def resize(self, rows, columns):
        fcntl.ioctl(self.terminal, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def expect(self, wanted, typed=""):
        """Types, and returns what is shown up to the wanted text."""
        os.write(self.terminal, typed.encode())
        while wanted not in self.screen:
            self.assertTrue(select.select([self.terminal], [], [], 30)[0], f"no {wanted!r} in {self.screen!r}")
            self.screen += os.read(self.terminal, 65536).decode(errors="replace")
        shown, _, self.screen = self.screen.partition(wanted)
        return shown

    def test_curses_gets_keys_sizes_and_ctrl_z(self):
        if os.system(f"{sys.executable} -c 'import curses; curses.setupterm(\"xterm\")' 2>/dev/null"):
            self.skipTest("there is no curses, or it does not know xterm")
        for way in self.ways:
            self.resize(24, 80)
            self.expect("size-24x80.", f"{way} -- {sys.executable} {self.save('ui.py', CURSES)}\n")
            self.resize(30, 100)
            self.expect("size-30x100.")
            time.sleep(1)
            self.assertIn("\x1b[?1049l", self.expect("Stopped", "\x1a"))
            self.expect("size-30x100.", "fg\n")
            self.expect("left-curses", "q")
            self.expect("prompt> ")
            self.assertTrue(termios.tcgetattr(self.terminal)[3] & termios.ICANON)

    def test_ctrl_c_ends_a_shells_loop(self):
        for way in self.ways:
            self.expect("round-1", f"bash -c 'for n in 1 2; do {way} -- sh -c \"echo round-$n; exec sleep 20\"; done'\n")
            self.assertNotIn("round-2", self.expect("prompt> ", "\x03"))
            self.expect("status-130", "echo status-$?\n")
            self.expect("prompt> ")

    def test_a_program_that_stops_itself_gives_the_shell_back(self):
        for way in self.ways:
            self.expect("Stopped", f"{way} -- sh -c 'kill -STOP $$; exit 5'\n")
            self.expect("status-5", "fg; echo status-$?\n")

    def test_both_outputs_are_terminals_and_keep_their_order(self):
        for way in self.ways:
            shown = self.expect("end-9", f"{way} -- sh -c 'test -t 1 -a -t 2 && for n in 1 2 3; do echo out-$n; echo err-$n >&2; done; echo end-$((3*3))'\n")
            self.assertIn("".join(f"out-{n}\r\nerr-{n}\r\n" for n in (1, 2, 3)), shown)
            self.expect("prompt> ")


if __name__ == "__main__":
    unittest.main()
