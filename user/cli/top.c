#include "cli/top.h"

#include "base/error.h"
#include "cli/console.h"
#include "cli/courier.h"
#include "cli/full_screen.h"
#include "cli/monitor.h"
#include "cli/signals.h"
#include "output/live_outputs.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define USUAL_WIDTH 80
#define USUAL_HEIGHT 24

struct top {
    struct session *session;
    const struct options *options;
    struct monitor *monitor;
    struct courier courier;
    struct frame_shape shape;
    bool is_full_screen;
    bool frame_is_due;
    bool reader_left; /* the courier's; read it while that is idle */
};

static int push_record(void *context, const struct record *record)
{
    return monitor_push(((struct top *)context)->monitor, record);
}

static int deliver(void *context, const char *text, size_t size)
{
    struct top *top = context;
    int result = (top->is_full_screen ? full_screen_draw : write_to_stdout)(text, size);

    /* As under `| head`, or when the terminal hangs up. */
    top->reader_left = result && (errno == EPIPE || (top->is_full_screen && errno == EIO));
    return top->reader_left ? 0 : result;
}

static char *compose(struct top *top, size_t *size)
{
    const struct live_view *view = monitor_look(top->monitor);
    char *text = NULL;
    FILE *out = view ? open_memstream(&text, size) : NULL;
    bool failed = !out || top_frame_write(out, view, &top->shape) ||
                  (!top->is_full_screen && fputc('\n', out) < 0);

    if (out && !fclose(out) && !failed)
        return text;
    free(text);
    fail_no_memory();
    return NULL;
}

static void follow_window(struct top *top)
{
    struct winsize window = {0};

    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    unsigned width = window.ws_col ?: USUAL_WIDTH, height = window.ws_row ?: USUAL_HEIGHT;
    top->frame_is_due |= width != top->shape.width || height != top->shape.height;
    top->shape.width = width;
    top->shape.height = height;
}

/* While the reader is blocked, frames are skipped. Gives 1 once it has gone. */
static int draw_if_due(struct top *top)
{
    size_t size;

    if (!courier_is_idle(&top->courier))
        return 0;
    if (*top->courier.failure || top->reader_left)
        return top->reader_left ? 1 : fail("%s", top->courier.failure);
    if (!top->frame_is_due)
        return 0;
    top->frame_is_due = false;
    char *text = compose(top, &size);
    return text ? courier_send(&top->courier, text, size) : -1;
}

static bool has_targets(const struct top *top)
{
    return top->options->all_npus || top->options->record.cgroup ||
           session_process_count(top->session);
}

static int follow(struct top *top)
{
    uint64_t start = monotonic_ns(), duration = top->options->duration_ns ?: UINT64_MAX;

    while (!signals_ask_to_stop() && has_targets(top) && monotonic_ns() - start < duration) {
        int ticked = session_poll(top->session) ? -1 : monitor_poll(top->monitor);

        if (ticked < 0)
            return -1;
        top->frame_is_due |= ticked;
        if (top->is_full_screen && full_screen_quit_was_pressed())
            return 0;
        if (top->is_full_screen)
            follow_window(top);
        int drawn = draw_if_due(top);
        if (drawn)
            return MIN(drawn, 0);
    }
    return 0;
}

static int run(struct top *top)
{
    const char *no_colour = getenv("NO_COLOR");

    if (session_start(top->session, (struct sink){push_record, top}))
        return -1;
    size_t count = session_process_count(top->session);
    console_say("Tracing %zu process%s. Nothing is saved.", count, count == 1 ? "" : "es");
    top->is_full_screen = full_screen_is_possible();
    top->shape.colour = top->is_full_screen && !(no_colour && *no_colour);
    return top->is_full_screen && full_screen_take_keys() ? -1 : follow(top);
}

/* After the last records, so that it has every event and every name. */
static int print_last_frame(struct top *top)
{
    size_t size;

    if (*top->courier.failure || top->reader_left)
        return top->reader_left ? 0 : fail("%s", top->courier.failure);
    char *text = compose(top, &size);
    int result = text ? deliver(top, text, size) : -1;
    free(text);
    return result;
}

int top_show(struct session *session, const struct options *options)
{
    struct top top = {session, options, .shape.top = options->showing.top};

    top.courier = (struct courier){deliver, &top};
    top.monitor = monitor_open(options, (struct sink){push_record, &top});
    int result = top.monitor ? run(&top) : -1;
    bool targets_ended = !result && !has_targets(&top);

    full_screen_give_keys_back();
    if (!result && !top.is_full_screen)
        result = session_finish(session);
    if (result || top.is_full_screen)
        session_abort(session);
    /* A blocked reader must not keep the probes in place. */
    if (courier_is_idle(&top.courier))
        full_screen_leave();
    session_free(session);
    courier_stop(&top.courier);
    full_screen_leave();
    int status = console_status(result || top.is_full_screen ? result : print_last_frame(&top));
    if (targets_ended)
        console_say("The traced processes have ended.");
    monitor_close(top.monitor);
    return status;
}
