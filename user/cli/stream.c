#include "cli/stream.h"

#include "activity/feed.h"
#include "activity/queue.h"
#include "base/error.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/privileges.h"
#include "output/jsonl.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio_ext.h>
#include <unistd.h>

#define FLUSH_PERIOD_NS (100 * NS_PER_MS)

static struct {
    struct feed *feed;
    struct queue *queue; /* from the first record on */
    bool said_it_ended;
    atomic_int error; /* the errno that ended it */

    /* The queue's thread's, while there is one. */
    struct jsonl jsonl;
    bool begun;
    uint64_t symbols_written;
} stream;

static void end_if(bool failed)
{
    if (failed && !stream.error)
        stream.error = errno ?: EIO;
}

static void begin_once(void)
{
    if (stream.begun)
        return;
    struct msleaks_status status = feed_status(stream.feed);

    privileges_listen();
    stream.begun = true;
    jsonl_begin(&stream.jsonl, &status);
}

static void write_record(void *unused, const struct msleaks_record *record)
{
    (void)unused;
    begin_once();
    end_if(stream.error || jsonl_write_record(&stream.jsonl, record) || ferror(stream.jsonl.out));
}

static void flush(void *unused)
{
    uint64_t symbols = feed_symbol_count(stream.feed);

    (void)unused;
    begin_once();
    end_if(stream.error ||
           (symbols != stream.symbols_written && jsonl_refresh_stacks(&stream.jsonl)) ||
           fflush(stream.jsonl.out) || ferror(stream.jsonl.out));
    stream.symbols_written = symbols;
}

static int enqueue(void *unused, const struct msleaks_record *record)
{
    (void)unused;
    queue_push(stream.queue, record);
    return 0;
}

static struct msleaks_stack *describe(const void *unused, uint32_t id)
{
    (void)unused;
    return feed_stack(stream.feed, id);
}

int stream_open(void)
{
    FILE *out = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w");

    if (!out || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return fail("cannot stream to stdout: %m; pipe it to a program, or redirect it to a file");
    __fsetlocking(out, FSETLOCKING_BYCALLER);
    stream.jsonl = (struct jsonl){out, describe};
    stream.feed = feed_new((struct activity_sink){enqueue});
    return stream.feed ? 0 : -1;
}

void stream_push(const struct record *record)
{
    if (!stream.feed || stream.said_it_ended)
        return;
    end_if(feed_push(stream.feed, record));
    /* The first record makes no line of its own, and tells the first line the time. */
    if (record->kind == RECORD_START) {
        stream.queue = queue_start(DEFAULT_QUEUE_BYTES, FLUSH_PERIOD_NS,
                                   (struct consumer){write_record, flush});
        end_if(!stream.queue);
    }
    stream.said_it_ended = stream.error;
    if (stream.said_it_ended && record->kind != RECORD_END)
        console_say("msleaks-bpf: the stream has ended (%s), and the recording goes on. Press "
                    "Ctrl-C to stop.",
                    stream.error == EPIPE ? "its reader left" : strerror(stream.error));
}

static void finish(void)
{
    struct msleaks_status status = feed_status(stream.feed);

    queue_finish(stream.queue);
    for (enum msleaks_kind kind = MSLEAKS_KIND_MEMORY; kind < KIND_LIMIT; kind++)
        status.dropped += queue_dropped(stream.queue, kind);
    status.complete = status.complete && !status.dropped;
    if (stream.error)
        return;
    jsonl_end(&stream.jsonl, &status);
    if (status.dropped)
        console_say("msleaks-bpf: the stream's reader was too slow for %s records. The capture has "
                    "them: export it with --format jsonl.",
                    label_count(status.dropped).text);
}

int stream_close(void)
{
    if (!stream.feed)
        return 0;
    if (stream.queue)
        finish();
    end_if(fclose(stream.jsonl.out));
    jsonl_free(&stream.jsonl);
    queue_free(stream.queue);
    feed_free(stream.feed);
    stream.feed = NULL;
    errno = stream.error;
    return errno && errno != EPIPE
               ? fail("cannot write the stream: %m; export the capture with --format jsonl")
               : 0;
}

int stream_capture(const struct summary *summary)
{
    __fsetlocking(stdout, FSETLOCKING_BYCALLER);
    return jsonl_write_capture(stdout, summary, NULL) ?: console_flush(stdout);
}
