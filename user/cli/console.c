#include "cli/console.h"

#include "base/error.h"
#include "base/text.h"
#include "cli/options.h"

#include <stdarg.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define BAR_WIDTH 30
#define BAR_DELAY_NS (400 * NS_PER_MS)
#define BAR_INTERVAL_NS (100 * NS_PER_MS)

static bool line_is_shown;

void console_say(const char *format, ...)
{
    char text[4096], line[4 * sizeof(text) + 2] = "";
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    console_clear();

    /* In one write, since a launched command shares stderr. */
    FILE *out = fmemopen(line, sizeof(line), "w");
    text_write_printable(out ? out : stderr, text);
    if (out)
        fclose(out);
    fprintf(stderr, "%s\n", line);
}

int console_status(int result)
{
    if (!result)
        return EXIT_FINE;
    console_say("msleaks-bpf: %s", error_message());
    return EXIT_FAILED;
}

int console_flush(FILE *stream)
{
    return fflush(stream) || ferror(stream) ? fail("cannot write the output: %m") : 0;
}

bool console_is_terminal(FILE *stream)
{
    const char *type = getenv("TERM");

    return isatty(fileno(stream)) && (!type || strcmp(type, "dumb"));
}

unsigned console_width(FILE *stream)
{
    struct winsize size;

    return ioctl(fileno(stream), TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

void console_show(const char *format, ...)
{
    unsigned width = console_width(stderr);
    char text[256];
    va_list arguments;

    if (!console_is_terminal(stderr))
        return;
    va_start(arguments, format);
    vsnprintf(text, width ? MIN(width, sizeof(text)) : sizeof(text), format, arguments);
    va_end(arguments);
    fprintf(stderr, "\r%s\033[K", text);
    line_is_shown = true;
}

void console_clear(void)
{
    if (line_is_shown)
        fputs("\r\033[K", stderr);
    line_is_shown = false;
}

static void draw_bar(void *context, uint64_t done, uint64_t total)
{
    struct progress_bar *bar = context;
    uint64_t now = monotonic_ns();
    char cells[BAR_WIDTH + 1] = "";

    if (now < bar->next_draw || !total)
        return;
    bar->next_draw = now + BAR_INTERVAL_NS;
    memset(cells, '#', MIN(done, total) * BAR_WIDTH / total);
    console_show("%s [%-*s] %lu%%", bar->label, BAR_WIDTH, cells, done * 100 / total);
}

struct progress *progress_bar_start(struct progress_bar *bar, const char *label)
{
    *bar = (struct progress_bar){{draw_bar, bar}, label, monotonic_ns() + BAR_DELAY_NS};
    return &bar->progress;
}
