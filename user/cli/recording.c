#include "cli/recording.h"

#include "base/error.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/monitor.h"
#include "cli/signals.h"
#include "cli/stream.h"
#include "rolling/roll.h"

#define FLUSH_INTERVAL_NS (500 * NS_PER_MS)
/* By then the events from before the signal have come through the ring. */
#define SNAPSHOT_DELAY_NS (100 * NS_PER_MS)

struct recording {
    struct session *session;
    const struct options *options;
    struct launch *launch;
    struct roll *roll;
    struct ledger *ledger;   /* only for the status line */
    struct monitor *monitor; /* only for --metrics */
    bool said_command_ended;
    unsigned markers;
};

static int push_record(void *context, const struct record *record)
{
    struct recording *recording = context;

    if (record->kind == RECORD_NOTICE)
        console_say("msleaks-bpf: %s", record->notice.text);
    if (record->kind == RECORD_MARKER)
        console_say("Set marker %u at %s.", recording->markers++,
                    label_duration(record->time).text);
    if (record->kind == RECORD_SCAN)
        console_say("Paused a process for %s, to scan %s for pointers.",
                    label_duration(record->scan.pause_ns).text,
                    label_bytes(record->scan.bytes_read).text);
    if (roll_push(recording->roll, record))
        return -1;
    stream_push(record);
    if (recording->monitor && monitor_push(recording->monitor, record))
        return -1;
    return recording->ledger ? ledger_push(recording->ledger, record) : 0;
}

static int say_notice(void *context, const struct record *record)
{
    (void)context;
    console_say("msleaks-bpf: %s", record->notice.text);
    return 0;
}

static void announce(const struct recording *recording)
{
    const struct options *options = recording->options;
    size_t count = session_process_count(recording->session);
    char until[96] = "Press Ctrl-C to stop.";

    if (options->duration_ns)
        snprintf(until, sizeof(until), "Stopping after %s, or on Ctrl-C.",
                 label_duration(options->duration_ns).text);
    if (recording->launch)
        console_say("Tracing %s (pid %d, uid %u) and its children. %s", options->launch[0],
                    recording->launch->pid, caller_identify().uid, until);
    else
        console_say("Tracing %zu process%s, and %s. %s", count, count == 1 ? "" : "es",
                    options->all_npus     ? "any that loads the HAL later"
                    : options->pids.count ? "any new children"
                                          : "any that joins them",
                    until);
}

static void show_status(struct recording *recording, uint64_t elapsed)
{
    size_t count = session_process_count(recording->session);

    if (recording->launch && !recording->said_command_ended && count &&
        !session_traces(recording->session, recording->launch->pid)) {
        recording->said_command_ended = true;
        console_say(
            "The command has exited, but %zu of its children still run%s. Press Ctrl-C to stop.",
            count, count == 1 ? "s" : "");
    }
    if (!recording->ledger)
        return;
    struct ledger_totals totals = ledger_totals(recording->ledger);
    console_show("%s | %zu process%s | %s events, %s lost | live: device %s, host %s | capture %s",
                 label_duration(elapsed).text, count, count == 1 ? "" : "es",
                 label_count(totals.events).text, label_count(totals.lost_events).text,
                 label_bytes(totals.live_device_bytes).text,
                 label_bytes(totals.live_host_bytes).text,
                 label_bytes(roll_size(recording->roll)).text);
}

static int follow(struct recording *recording)
{
    const struct options *options = recording->options;
    uint64_t start = monotonic_ns(), flushed = 0;

    while (!signals_ask_to_stop() && (options->all_npus || options->record.cgroup ||
                                      session_process_count(recording->session))) {
        uint64_t elapsed = monotonic_ns() - start;

        if (options->duration_ns && elapsed >= options->duration_ns)
            break;
        if (elapsed - flushed >= FLUSH_INTERVAL_NS) {
            flushed = elapsed;
            if (roll_flush(recording->roll))
                return -1;
            show_status(recording, elapsed);
        }
        if (session_poll(recording->session) ||
            (recording->monitor && monitor_poll(recording->monitor) < 0))
            return -1;
        if (signals_take_snapshot(start + elapsed - SNAPSHOT_DELAY_NS))
            roll_want_snapshot(recording->roll);
        if (roll_tend(recording->roll, start + elapsed))
            return -1;
    }
    return 0;
}

static int run(struct recording *recording, const struct capture_file *capture,
               const struct folder *folder, bool *began)
{
    /* A status line would garble what a command or a stream's reader prints to the terminal. */
    bool shows_status = console_is_terminal(stderr) && !recording->options->stream &&
                        !(recording->launch && console_is_terminal(stdout));

    if (shows_status &&
        !(recording->ledger = ledger_new(&(struct ledger_options){.forgets_ended = true})))
        return -1;
    if (recording->options->live.metrics &&
        !(recording->monitor = monitor_open(recording->options, (struct sink){say_notice})))
        return -1;
    if (session_start(recording->session, (struct sink){push_record, recording}) ||
        roll_flush(recording->roll) || capture_file_publish(capture, folder))
        return -1;
    announce(recording);
    if (recording->launch && !signals_ask_to_stop() && launch_release(recording->launch))
        return -1;
    *began = true;
    return follow(recording) || roll_flush(recording->roll) ? -1
                                                            : session_finish(recording->session);
}

static void say(const char *sentence)
{
    console_say("%s", sentence);
}

/* A rolled recording is read from its folder. */
static int close_roll(struct roll *roll, struct capture_file *capture, const struct folder *folder)
{
    if (signals_take_snapshot(UINT64_MAX))
        roll_want_snapshot(roll);
    int result = roll_finish(roll);

    snprintf(capture->name.text, sizeof(capture->name.text), "%s", roll_latest_name(roll));
    if (roll_was_cut(roll))
        snprintf(capture->path, sizeof(capture->path), "%s", folder->path);
    capture->fd = roll_join(roll);
    roll_free(roll);
    return capture->fd < 0 ? -1 : result;
}

int record_until_stopped(struct session *session, struct capture_file *capture,
                         const struct folder *folder, const struct options *options,
                         struct launch *launch, bool *began)
{
    struct recording recording = {session, options, launch};
    char first_error[2048];

    *began = false;
    recording.roll = roll_open(&(struct roll_options){folder, capture->name.text,
                                                      options->max_disk ?: DEFAULT_MAX_DISK, say},
                               capture->fd);
    capture->fd = -1;
    if (!recording.roll)
        return -1;
    int status = run(&recording, capture, folder, began);
    snprintf(first_error, sizeof(first_error), "%s", error_message());
    if (status)
        session_abort(session);
    console_clear();
    monitor_close(recording.monitor);
    if (recording.ledger)
        ledger_free(recording.ledger);
    int closed = close_roll(recording.roll, capture, folder);
    return status ? fail("%s", first_error) : closed;
}
