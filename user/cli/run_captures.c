#include "cli/run_captures.h"

#include "base/error.h"
#include "capture/facts.h"
#include "capture/reader.h"
#include "cli/console.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <unistd.h>

/* The id is among the facts that follow the start. Gives 1 with it, 0 if there is none, or -1. */
static int read_run_id(const char *path, char **id)
{
    int fd = open_regular_file(path);
    struct record record;

    *id = NULL;
    if (fd < 0)
        return fail("cannot read %s: %m", path);
    struct capture_reader *reader = capture_reader_open(path, fd, CAPTURE_WHOLE_FILE);
    int more = reader ? capture_reader_next(reader, &record) : -1;
    while (more > 0 && !*id &&
           (record.kind == RECORD_START || record.kind == RECORD_SEGMENT ||
            record.kind == RECORD_FACT))
        if (record.kind == RECORD_FACT && !strcmp(record.fact.key, FACT_RUN_ID))
            more = keep_text(id, record.fact.value) ?: 1;
        else
            more = capture_reader_next(reader, &record);
    if (reader)
        capture_reader_close(reader);
    close(fd);
    return more < 0 ? -1 : *id != NULL;
}

static int is_capture(const struct dirent *entry)
{
    return segment_stamp(entry->d_name) != 0;
}

static int list_folder(const char *folder, capture_list *captures)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_capture, versionsort), result = 0;

    for (int i = 0; i < count; i++) {
        struct capture_file capture = {-1, segment_stamp(entries[i]->d_name)};

        snprintf(capture.path, sizeof(capture.path), "%.*s/%.*s", PATH_MAX - 1, folder,
                 (int)sizeof(struct export_path) - 1, entries[i]->d_name);
        result = result ?: array_push(captures, capture);
        free(entries[i]);
    }
    free(entries);
    return result;
}

/* Of the newest capture that can be read: a tracer that is just starting has an empty one. */
static char *newest_run_id(const capture_list *captures)
{
    char *id = NULL;

    for (size_t i = captures->count; i-- && read_run_id(captures->items[i].path, &id) < 0;)
        continue;
    return id;
}

static bool is_of_run(const char *path, const char *wanted)
{
    char *id;

    if (read_run_id(path, &id) < 0)
        console_say("msleaks-bpf: one capture's run is unknown, so it is left out: %s",
                    error_message());
    bool matches = id && !strcmp(id, wanted);
    free(id);
    return matches;
}

/* A tracer's latest segment speaks for its others, as the last to be deleted. */
static void keep_run(capture_list *captures, const char *wanted)
{
    size_t kept = 0;

    for (size_t first = 0, end = 0; wanted && first < captures->count; first = end) {
        while (end < captures->count && captures->items[end].stamp == captures->items[first].stamp)
            end++;
        if (!is_of_run(captures->items[end - 1].path, wanted))
            continue;
        memmove(captures->items + kept, captures->items + first,
                (end - first) * sizeof(*captures->items));
        kept += end - first;
    }
    captures->count = kept;
}

int run_captures_list(const char *folder, capture_list *captures)
{
    char link[PATH_MAX], linked[PATH_MAX], *id = NULL;

    *captures = (capture_list){0};
    snprintf(link, sizeof(link), "%s/capture.mslk", folder);
    int result = list_folder(folder, captures);
    if (!result && captures->count)
        id = newest_run_id(captures);
    else if (!result && regular_file_path(link, linked) && read_run_id(linked, &id) > 0)
        result = list_folder(dirname(linked), captures);
    keep_run(captures, id);
    free(id);
    return result;
}
