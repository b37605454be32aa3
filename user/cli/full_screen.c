#include "cli/full_screen.h"

#include "base/error.h"
#include "base/util.h"
#include "cli/console.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#define ENTER "\033[?1049h\033[?25l"
#define LEAVE "\033[0m\033[?25h\033[?1049l"
#define HOME "\033[H"
#define CLEAR_LINE "\033[2K"
#define CLEAR_BELOW "\033[J"

static const int fatal_signals[] = {SIGQUIT, SIGABRT, SIGSEGV, SIGBUS, SIGFPE,
                                    SIGILL,  SIGALRM, SIGXCPU, SIGUSR2};

static struct termios found_modes;
static volatile sig_atomic_t has_keys, has_screen;

bool full_screen_is_possible(void)
{
    return console_is_terminal(stdout) && tcgetpgrp(STDOUT_FILENO) == getpgrp();
}

static bool is_ready(int fd, short events, int wait_ms)
{
    struct pollfd wanted = {fd, events};

    return poll(&wanted, 1, wait_ms) == 1 && wanted.revents & events;
}

int write_to_stdout(const char *text, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(STDOUT_FILENO, text + done, size - done);

        if (count >= 0)
            done += (size_t)count;
        else if (errno == EAGAIN)
            is_ready(STDOUT_FILENO, POLLOUT, -1);
        else if (errno != EINTR)
            return fail("cannot write the output: %m");
    }
    return 0;
}

void full_screen_give_keys_back(void)
{
    if (has_keys)
        tcsetattr(STDOUT_FILENO, TCSANOW, &found_modes);
    has_keys = false;
}

void full_screen_leave(void)
{
    if (has_screen && write(STDOUT_FILENO, LEAVE, strlen(LEAVE)) > 0)
        has_screen = false;
}

static void restore_and_die(int number)
{
    full_screen_give_keys_back();
    if (is_ready(STDOUT_FILENO, POLLOUT, 0))
        full_screen_leave();
    raise(number);
}

int full_screen_take_keys(void)
{
    struct sigaction restore = {.sa_handler = restore_and_die, .sa_flags = SA_RESETHAND}, before;

    if (tcgetattr(STDOUT_FILENO, &found_modes))
        return fail("cannot read the terminal's modes: %m; pipe the output through cat");
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        if (!sigaction(fatal_signals[i], NULL, &before) && before.sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &restore, NULL);
    /* Stopped, we would lose events and leave the shell in our modes. */
    signal(SIGTSTP, SIG_IGN);

    struct termios modes = found_modes;
    modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    modes.c_cc[VMIN] = modes.c_cc[VTIME] = 0;
    has_keys = true;
    if (tcsetattr(STDOUT_FILENO, TCSANOW, &modes))
        return fail("cannot set the terminal's modes: %m; pipe the output through cat");
    return 0;
}

bool full_screen_quit_was_pressed(void)
{
    char key;

    /* Input that is not this terminal may be the rest of a script. */
    while (tcgetpgrp(STDIN_FILENO) == getpgrp() && is_ready(STDIN_FILENO, POLLIN, 0) &&
           read(STDIN_FILENO, &key, 1) == 1)
        if (key == 'q' || key == 'Q')
            return true;
    return false;
}

/* In one write, over the frame before, so that nothing flickers. The last line must not scroll. */
int full_screen_draw(const char *lines, size_t size)
{
    char *frame = NULL;
    size_t length;
    FILE *out = open_memstream(&frame, &length);

    if (!out)
        return fail_no_memory();
    fputs(has_screen ? HOME : ENTER HOME, out);
    for (const char *line = lines, *end; line < lines + size; line = end + 1) {
        end = strchrnul(line, '\n');
        fprintf(out, "%s%.*s%s", end + 1 < lines + size ? CLEAR_LINE : CLEAR_BELOW,
                (int)(end - line), line, end + 1 < lines + size ? "\r\n" : "");
    }
    has_screen = true;
    int result = fclose(out) ? fail_no_memory() : write_to_stdout(frame, length);
    free(frame);
    return result;
}
