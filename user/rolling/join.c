#include "rolling/join.h"

#include "base/error.h"
#include "base/hash.h"
#include "capture/carried.h"
#include "capture/reader.h"
#include "capture/scratch_capture.h"
#include "rolling/excerpt.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

struct joining {
    const struct segment_file *files;
    size_t first, count;
    size_t unfinished; /* 1 + the index of a file that ends before its cut, or 0 */
    struct glossary glossary;
    struct excerpt out;
    ARRAY(bool) running; /* by the run's process */
};

enum stage {
    STAGE_CARRIED, /* what the segment before has told already */
    STAGE_EVENTS,
    STAGE_OVERLAP, /* what the segment after will tell again */
};

struct part {
    struct joining *joining;
    size_t index;
    enum stage stage;
    struct scope scope;
    id_list processes; /* the run's id for each of its own */
};

int segment_identify(const char *name, int fd, struct segment_identity *identity)
{
    struct capture_reader *reader = capture_reader_open(name, fd, CAPTURE_WHOLE_FILE);
    struct record record;
    int result = reader ? capture_reader_next(reader, &record) : -1;

    *identity = (struct segment_identity){0};
    if (result > 0) {
        const char *host = record.start->host ?: "";

        identity->run = hash_text(host, record.start->wall_ns);
        result = capture_reader_next(reader, &record);
    }
    if (result > 0 && record.kind == RECORD_SEGMENT)
        identity->number = record.serial;
    capture_reader_close(reader);
    return result < 0 ? -1 : 0;
}

/* A segment carries the running processes, in the order in which they began. */
static int match_process(struct part *part)
{
    const struct joining *joining = part->joining;
    size_t index = part->processes.count ? *array_last(&part->processes) : 0;

    while (index < joining->running.count && !joining->running.items[index])
        index++;
    if (index == joining->running.count)
        return fail("%s does not go on from %s; give it alone", joining->files[part->index].name,
                    joining->files[part->index - 1].name);
    return array_push(&part->processes, (uint32_t)index + 1);
}

static int say_hole(struct joining *joining)
{
    const struct segment_file *first = &joining->files[joining->first];
    char text[2 * PATH_MAX];

    if (first[-1].identity.number + 1 == first->identity.number)
        snprintf(text, sizeof(text),
                 "%s ends before the next segment begins, so it and any before it are left out.",
                 first[-1].name);
    else
        snprintf(text, sizeof(text), "Segment %u is missing, so those before it are left out.",
                 first->identity.number - 1);
    return excerpt_push(&joining->out, &(struct record){RECORD_NOTICE, .notice = {text}});
}

static int forward(struct part *part, struct record record)
{
    struct joining *joining = part->joining;

    if (record.kind == RECORD_PROCESS &&
        (array_push(&joining->running, true) ||
         array_push(&part->processes, (uint32_t)joining->running.count)))
        return -1;
    if (record.process)
        record.process = part->processes.items[record.process - 1];
    if (record.kind == RECORD_PROCESS_END)
        joining->running.items[record.process - 1] = false;
    scope_translate(&part->scope, &record);
    if (excerpt_push(&joining->out, &record))
        return -1;
    return record.kind == RECORD_SEGMENT && joining->first ? say_hole(joining) : 0;
}

static int on_record(void *context, const struct record *record)
{
    struct part *part = context;

    if (is_definition(record->kind))
        return glossary_take(&part->joining->glossary, &part->scope, record);
    if (part->stage == STAGE_CARRIED) {
        if (is_carried(record, CARRIED_RUN))
            part->stage = STAGE_EVENTS;
        return record->kind == RECORD_PROCESS ? match_process(part) : 0;
    }
    if (record->kind == RECORD_CUT && part->index + 1 < part->joining->count)
        part->stage = STAGE_OVERLAP;
    return part->stage == STAGE_EVENTS ? forward(part, *record) : 0;
}

static int read_part(struct joining *joining, size_t index)
{
    const struct segment_file *file = &joining->files[index];
    struct part part = {joining, index, index == joining->first ? STAGE_EVENTS : STAGE_CARRIED};
    uint64_t length = CAPTURE_WHOLE_FILE;
    int result =
        capture_read(file->name, file->fd, &length, &(struct sink){on_record, &part}, NULL);

    scope_free(&part.scope);
    array_free(&part.processes);
    if (result || index + 1 == joining->count || part.stage == STAGE_OVERLAP)
        return result;
    joining->unfinished = index + 1;
    return -1;
}

static int produce(void *context, const struct sink *sink)
{
    struct joining *joining = context;
    int result = 0;

    glossary_init(&joining->glossary);
    excerpt_init(&joining->out, &joining->glossary, *sink);
    for (size_t i = joining->first; i < joining->count && !result; i++)
        result = read_part(joining, i);
    result = result ?: excerpt_catch_up(&joining->out);
    excerpt_free(&joining->out);
    glossary_free(&joining->glossary);
    array_free(&joining->running);
    return result;
}

static off_t size_of(const struct segment_file *file)
{
    struct stat status;

    return fstat(file->fd, &status) ? 0 : status.st_size;
}

static int compare_files(const void *left, const void *right)
{
    const struct segment_file *a = left, *b = right;

    return COMPARE(a->identity.number, b->identity.number) ?: COMPARE(size_of(b), size_of(a));
}

/* Of a segment and its snapshots or copies, the largest goes furthest. The others go to the end. */
static size_t put_in_order(struct segment_file *files, size_t count)
{
    size_t kept = 0;

    qsort(files, count, sizeof(*files), compare_files);
    for (size_t i = 0; i < count; i++) {
        struct segment_file file = files[i];

        if (kept && files[kept - 1].identity.number == file.identity.number)
            continue;
        files[i] = files[kept];
        files[kept++] = file;
    }
    return kept;
}

int segments_join(struct segment_file *files, size_t count)
{
    struct joining joining = {files, .count = put_in_order(files, count)};

    if (joining.count == 1) {
        int fd = fcntl(files->fd, F_DUPFD_CLOEXEC, 0);

        return fd < 0 ? fail("cannot read %s: %m; raise ulimit -n", files->name) : fd;
    }
    for (size_t i = 1; i < joining.count; i++)
        if (files[i - 1].identity.number + 1 != files[i].identity.number)
            joining.first = i;
    for (;; joining.first = joining.unfinished) {
        joining.unfinished = 0;
        int fd = scratch_capture(produce, &joining);
        if (!joining.unfinished)
            return fd;
    }
}
