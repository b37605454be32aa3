#include "base/error.h"
#include "base/units.h"
#include "rolling/join.h"
#include "rolling/roll_state.h"

#include <fcntl.h>
#include <stdarg.h>
#include <unistd.h>

#define SEGMENTS_IN_BUDGET 16
/* A slice is this, and twice the records that came since the last, so that a cut catches up. */
#define SLICE_RECORDS 50000
/* An OOM's record comes after its request failed, and the books of that moment must be beside it.
 */
#define OOM_DELAY_NS (2 * NS_PER_SECOND)

void roll_say(const struct roll *roll, const char *format, ...)
{
    char text[2 * PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    roll->options.say(text);
}

struct roll *roll_open(const struct roll_options *options, int fd)
{
    struct roll *roll = calloc(1, sizeof(*roll));

    if (!roll) {
        close(fd);
        fail_no_memory();
        return NULL;
    }
    roll->options = *options;
    roll->number = 1;
    snprintf(roll->stem, sizeof(roll->stem), "%.*s", (int)(strlen(options->name) - strlen(".mslk")),
             options->name);
    glossary_init(&roll->glossary);
    roll->current = run_file_new(options->folder, options->name, fd, &roll->glossary);
    if (roll->current)
        return roll;
    roll_free(roll);
    return NULL;
}

void roll_free(struct roll *roll)
{
    if (!roll)
        return;
    cut_free(roll->cut);
    snapshots_free(&roll->snapshots);
    array_for_each (file, &roll->sealed)
        run_file_free(*file);
    array_free(&roll->sealed);
    run_file_free(roll->current);
    scope_free(&roll->scope);
    glossary_free(&roll->glossary);
    free(roll);
}

int roll_push(struct roll *roll, const struct record *record)
{
    if (is_definition(record->kind))
        return glossary_take(&roll->glossary, &roll->scope, record);
    if (record->kind == RECORD_START)
        return run_file_begin(roll->current, record->start, roll->number);
    if (record->kind == RECORD_END && excerpt_catch_up(&roll->current->excerpt))
        return -1;

    struct record own = *record;
    roll->pushed++;
    roll->request_failed |= record->kind == RECORD_ALLOC_FAILED;
    roll->snapshots.wanted[SNAPSHOT_OF_OOM] |=
        record->kind == RECORD_OOM || record->kind == RECORD_OOM_KILL;
    scope_translate(&roll->scope, &own);
    return excerpt_push(&roll->current->excerpt, &own);
}

int roll_flush(struct roll *roll)
{
    if (roll->current->writer && run_file_flush(roll->current))
        return -1;
    array_for_each (file, &roll->sealed)
        if (run_file_flush(*file))
            return -1;
    return snapshots_flush(&roll->snapshots);
}

uint64_t roll_size(const struct roll *roll)
{
    uint64_t size = run_file_size(roll->current) + snapshots_size(&roll->snapshots);

    array_for_each (file, &roll->sealed)
        size += run_file_size(*file);
    return size + (roll->cut ? run_file_size(roll->cut->to) : 0);
}

void roll_make_room(struct roll *roll, uint64_t bytes)
{
    run_file_list *sealed = &roll->sealed;

    while (sealed->count && roll_size(roll) + bytes > roll->options.budget) {
        if (!roll->said_deleting)
            roll_say(
                roll,
                "The captures have reached --max-disk, so the oldest segments go from now on.");
        roll->said_deleting = true;
        run_file_remove(sealed->items[0]);
        memmove(sealed->items, sealed->items + 1, --sealed->count * array_item_size(sealed));
    }
}

/* At least as much as it carries, or a large state would be copied over and over for few events. */
static uint64_t room_for_events(const struct roll *roll)
{
    return MAX(roll->options.budget / SEGMENTS_IN_BUDGET, roll->carried_size);
}

static int begin_cut(struct roll *roll)
{
    char name[NAME_MAX + 1];

    snprintf(name, sizeof(name), "%s" SEGMENT_SUFFIX ".mslk", roll->stem, roll->number + 1);
    struct run_file *next = run_file_new(roll->options.folder, name, -1, &roll->glossary);
    roll->cut = next ? cut_begin(roll->current, next, roll->number + 1) : NULL;
    return roll->cut ? 0 : -1;
}

/* At a cut there is the state twice, and as much again in events. */
static void warn_if_over_budget(struct roll *roll)
{
    uint64_t needed = 3 * roll->carried_size + snapshots_size(&roll->snapshots);

    if (needed <= roll->options.budget || roll->said_over_budget)
        return;
    roll->said_over_budget = true;
    roll_say(roll,
             "The live blocks alone take %s of each segment, so the captures need %s, which is "
             "more than --max-disk. All of the blocks are kept.",
             label_bytes(roll->carried_size).text, label_bytes(needed).text);
}

static int end_cut(struct roll *roll, uint64_t now)
{
    struct run_file *old = roll->current, *next = roll->cut->to;
    char notice[NAME_MAX + 64];

    snapshots_tend(roll, now, true);
    if (run_file_flush(next) || run_file_publish(next) || array_push(&roll->sealed, old))
        return -1;
    roll->current = next;
    roll->number++;
    roll->carried_size = roll->cut->carried_size;
    roll->cut->to = NULL;
    cut_free(roll->cut);
    roll->cut = NULL;
    warn_if_over_budget(roll);
    snprintf(notice, sizeof(notice), "The recording goes on in %s.", next->name);
    return run_file_seal(old, notice);
}

static int tend_cut(struct roll *roll, uint64_t now)
{
    struct capture_writer *writer = roll->current->writer;
    uint64_t room = room_for_events(roll);

    if (roll->cut) {
        int done = cut_advance(roll->cut, SLICE_RECORDS + 2 * roll->pushed);

        return done > 0 ? end_cut(roll, now) : done;
    }
    if (capture_writer_pending(writer) > room && capture_writer_flush(writer))
        return -1;
    uint64_t used = capture_writer_size(writer) - roll->carried_size;
    return used >= (now < roll->quiet_from ? 2 * room : room) ? begin_cut(roll) : 0;
}

int roll_tend(struct roll *roll, uint64_t now)
{
    if (roll->request_failed)
        roll->quiet_from = now + OOM_DELAY_NS;
    roll->request_failed = false;
    snapshots_tend(roll, now, false);
    if (tend_cut(roll, now))
        return -1;
    roll->pushed = 0;
    /* Room for what can come before the next call. */
    roll_make_room(roll, roll->options.budget / SEGMENTS_IN_BUDGET);
    return 0;
}

void roll_want_snapshot(struct roll *roll)
{
    roll->snapshots.wanted[SNAPSHOT_ASKED] = true;
}

bool roll_is_busy(const struct roll *roll)
{
    return roll->cut || roll->snapshots.copy;
}

int roll_finish(struct roll *roll)
{
    cut_free(roll->cut);
    roll->cut = NULL;
    if (roll_flush(roll))
        return -1;
    snapshots_finish(roll);
    roll_make_room(roll, 0);
    return 0;
}

bool roll_was_cut(const struct roll *roll)
{
    return roll->number > 1;
}

const char *roll_latest_name(const struct roll *roll)
{
    return roll->current->name;
}

int roll_join(const struct roll *roll)
{
    size_t count = roll->sealed.count + 1;
    struct segment_file *files = calloc(count, sizeof(*files));

    if (!files)
        return fail_no_memory();
    for (size_t i = 0; i < count; i++) {
        const struct run_file *file = i + 1 < count ? roll->sealed.items[i] : roll->current;

        files[i] = (struct segment_file){file->path, file->fd, {.number = (uint32_t)i + 1}};
    }
    int fd = segments_join(files, count);
    /* The last segment needs no temporary file, and has the books and verdicts of the whole run. */
    if (fd < 0 && count > 1) {
        roll_say(roll, "Only the last segment is read: %s", error_message());
        fd = segments_join(&files[count - 1], 1);
    }
    free(files);
    return fd;
}
