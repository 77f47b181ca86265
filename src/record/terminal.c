#include "record/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"

enum { REDRAW_MS = 50 };

// The screen turns newlines into what it needs, so ours must not.
bool terminal_open(int screen, int ends[2]) {
    struct termios modes;
    struct winsize size;
    ends[0] = tcgetattr(screen, &modes) == 0 ? posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    if (ends[0] < 0)
        return false;
    ends[1] = unlockpt(ends[0]) == 0 ? open(ptsname(ends[0]), O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    if (ends[1] < 0) {
        close(ends[0]);
        return false;
    }
    modes.c_oflag &= ~(tcflag_t)OPOST;
    tcsetattr(ends[1], TCSANOW, &modes);
    if (ioctl(screen, TIOCGWINSZ, &size) == 0)
        ioctl(ends[0], TIOCSWINSZ, &size);
    return true;
}

Terminal terminal_watch(int ours, int screen) {
    Terminal terminal = {.ours = ours, .screen = screen};
    terminal.is_open = isatty(ours) && tcgetattr(screen, &terminal.modes) == 0;
    terminal.modes.c_oflag &= ~(tcflag_t)OPOST;
    return terminal;
}

static bool is_in_background(const Terminal *terminal) {
    pid_t foreground = tcgetpgrp(terminal->screen);
    return foreground > 0 && foreground != getpgrp();
}

void terminal_pass_modes(Terminal *terminal) {
    const struct termios *old = &terminal->modes;
    struct termios wanted;
    struct termios real;
    if (!terminal->is_open || tcgetattr(terminal->ours, &wanted) != 0 ||
        (wanted.c_iflag == old->c_iflag && wanted.c_oflag == old->c_oflag &&
         wanted.c_lflag == old->c_lflag && memcmp(wanted.c_cc, old->c_cc, sizeof old->c_cc) == 0) ||
        is_in_background(terminal) || tcgetattr(terminal->screen, &real) != 0)
        return;
    terminal->modes = wanted;
    wanted.c_cflag = real.c_cflag;
    wanted.c_oflag = (wanted.c_oflag & ~(tcflag_t)OPOST) | (real.c_oflag & OPOST);
    tcsetattr(terminal->screen, TCSADRAIN, &wanted);
}

// The program has had its signal before the new size was there to read, so it gets another. curses
// would miss one that came while it was still drawing for the first.
void terminal_pass_size(const Terminal *terminal) {
    struct winsize real;
    struct winsize ours;
    if (terminal->is_open && ioctl(terminal->screen, TIOCGWINSZ, &real) == 0 &&
        ioctl(terminal->ours, TIOCGWINSZ, &ours) == 0 && memcmp(&real, &ours, sizeof real) != 0 &&
        ioctl(terminal->ours, TIOCSWINSZ, &real) == 0) {
        clock_sleep_ms(REDRAW_MS);
        kill(0, SIGWINCH);
    }
}
