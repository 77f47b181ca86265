#include "record/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "parse/chatter.h"
#include "record/terminal.h"
#include "record/witness.h"

enum { INPUT, SCREEN, CONTROL }; // the descriptors of the relay's process

enum { PIPE_BYTES = 1024 * 1024, READ_BYTES = 128 * 1024, QUIET_MS = 20, PATIENCE_MS = 2000 };

typedef struct {
    Channel *channel;
    Chatter chatter;
    Text own;
    Terminal terminal;
    RelayState state;
    bool has_gap;
    uint64_t readings; // of the channel when it was last full
    char buffer[READ_BYTES];
} Relaying;

// `cat LOG` is faster than dnnlens, so it waits for a reader that is still at work. It leaves half
// of the channel to those that cannot wait.
static bool send_patiently(Relaying *relaying, const Entry *entry, const char *bytes) {
    Channel *channel = relaying->channel;
    for (int waited = 0; !channel_write(channel, entry, bytes, CHUNK_COUNT / 2); waited++) {
        bool has_stalled = channel->readings == relaying->readings;
        relaying->readings = channel->readings;
        waited = has_stalled ? waited : 0;
        if (has_stalled && (relaying->has_gap || waited > PATIENCE_MS))
            return false;
        clock_sleep_ms(1);
    }
    return true;
}

static void send_bytes(Relaying *relaying, Slice bytes) {
    int64_t now = clock_wall_ns();
    for (; bytes.length && now < relaying->channel->until; now++) {
        Slice part = slice_at_most(bytes, LONGEST_ENTRY);
        Entry entry = {now, .length = (uint16_t)part.length, .type = ENTRY_RELAYED,
                       .after_gap = relaying->has_gap};
        relaying->has_gap = !send_patiently(relaying, &entry, part.data);
        for (size_t at = 0; relaying->has_gap && at < part.length; at++)
            relaying->channel->dropped += part.data[at] == '\n';
        bytes = slice_after(bytes, part.length);
    }
}

static void show(Relaying *relaying) {
    Slice own = text_slice(&relaying->own);
    terminal_pass_modes(&relaying->terminal);
    relaying->state.mid_line = relaying->chatter.mid_line;
    while (own.length) {
        ssize_t count = write(SCREEN, own.data, own.length);
        if (count < 0 && errno == EAGAIN) {
            poll(&(struct pollfd){SCREEN, POLLOUT, 0}, 1, -1);
        } else if (count < 0 && errno != EINTR) {
            relaying->state.failure = errno;
            break;
        }
        own = slice_after(own, count > 0 ? (size_t)count : 0);
    }
    text_truncate(&relaying->own, 0);
}

// Returns how much it passed on, or -1 at the end. Once the screen's reader has left, the program's
// next write must fail as it would have.
static ssize_t pass_on(Relaying *relaying) {
    ssize_t count = read(INPUT, relaying->buffer, sizeof relaying->buffer);
    bool ended = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
    Slice bytes = {relaying->buffer, (size_t)MAX(count, 0)};
    if (count > 0)
        chatter_filter(&relaying->chatter, bytes, &relaying->own);
    else
        chatter_release(&relaying->chatter, ended, &relaying->own);
    if (relaying->chatter.has_calls)
        relaying->channel->output_has_records = true;
    send_bytes(relaying, bytes);
    show(relaying);
    return ended || relaying->state.failure == EPIPE ? -1 : MAX(count, 0);
}

static void answer(const Relaying *relaying) {
    send(CONTROL, &relaying->state, sizeof relaying->state, MSG_NOSIGNAL);
}

static void only_wake(int number) {
    (void)number;
}

static void keep_relaying(Relaying *relaying) {
    struct pollfd waits[] = {{INPUT, POLLIN, 0}, {CONTROL, POLLIN, 0}};
    for (ssize_t count = 0; count >= 0;) {
        bool watches = relaying->terminal.is_open || relaying->chatter.undecided.length;
        poll(waits, COUNT_OF(waits), watches ? QUIET_MS : -1);
        terminal_pass_size(&relaying->terminal);
        count = pass_on(relaying);
        char request;
        if (count < 0 || !waits[1].revents)
            continue;
        if (read(CONTROL, &request, 1) <= 0)
            waits[1].fd = -1;
        for (ssize_t left = PIPE_BYTES; left > 0 && (count = pass_on(relaying)) > 0;)
            left -= count;
        answer(relaying);
    }
    answer(relaying);
}

// It keeps nothing else of ours open, since whoever waits for the end of a pipe would wait for it.
static void be_relay(Channel *channel, const int descriptors[3], char *const *command) {
    for (int number = 1; number < NSIG; number++) {
        if (signal_is_passed_on(number))
            signal(number, SIG_IGN);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGWINCH, only_wake);
    take_another_name("output-relay", command);
    int moved[3];
    for (int i = 0; i < 3; i++)
        moved[i] = fcntl(descriptors[i], F_DUPFD, 3);
    for (int i = 0; i < 3; i++) {
        if (dup2(moved[i], i) < 0)
            close(i);
    }
    descriptors_close_from(3);
    fcntl(INPUT, F_SETFL, O_NONBLOCK);
    static Relaying relaying;
    relaying.channel = channel;
    relaying.terminal = terminal_watch(INPUT, SCREEN);
    keep_relaying(&relaying);
}

bool relay_start(Relay *relay, Channel *channel, int screen, char *const *command, Error *error) {
    int ends[2];
    int control[2];
    *relay = (Relay){.input = -1, .control = -1};
    if (!terminal_open(screen, ends) && pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(error, "cannot run %s: %s", command[0], strerror(errno));
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
    relay->input = ends[1];
    int status = 1;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, control) == 0) {
        // As a grandchild, it need not be waited for.
        pid_t child = fork();
        pid_t grandchild = child == 0 ? fork() : -1;
        if (grandchild == 0)
            be_relay(channel, (int[]){ends[0], screen, control[1]}, command);
        if (child == 0)
            _exit(grandchild < 0);
        if (child > 0)
            waitpid(child, &status, 0);
        close(control[1]);
        relay->control = control[0];
    }
    close(ends[0]);
    return !status || FAIL(error, "cannot run %s: no process or descriptor is left", command[0]);
}

void relay_ask(Relay *relay) {
    relay->unanswered += relay->control >= 0 && send(relay->control, "?", 1, MSG_NOSIGNAL) == 1;
}

void relay_update(Relay *relay) {
    while (relay->control >= 0) {
        ssize_t count = recv(relay->control, &relay->state, sizeof relay->state, MSG_DONTWAIT);
        if (count < 0 && errno == EAGAIN)
            return;
        relay->unanswered -= count > 0 && relay->unanswered;
        if (count == 0)
            relay_leave(relay);
    }
}

void relay_leave(Relay *relay) {
    if (relay->control >= 0)
        close(relay->control);
    relay->control = -1;
    relay->unanswered = 0;
}
