#include "import/sources.h"

#include "base/error.h"
#include "base/units.h"
#include "capture/merge.h"
#include "capture/scratch_capture.h"
#include "import/snapshot.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SECONDS_PER_DAY 86400

typedef ARRAY(struct merge_input) merge_inputs;

static int import(void *context, const struct sink *sink)
{
    struct source *source = context;

    if (source->kind == FILE_PICKLE)
        return snapshot_import(source->paths.items[0], sink);
    return dump_import((const char *const *)source->paths.items, source->paths.count, sink,
                       &source->extent);
}

static void leave_out(struct source *source)
{
    close(source->fd);
    source->fd = -1;
}

static bool overlaps(const struct dump_extent *a, const struct dump_extent *b)
{
    return a->events && b->events && a->first_ns <= b->last_ns && b->first_ns <= a->last_ns;
}

/* As a CSV and a db do, or two exports: they lie side by side, and have one process at one time. */
static bool tell_the_same(const struct source *a, const struct source *b)
{
    size_t folder = (size_t)(strrchr(a->identity, '/') - a->identity) + 1;

    /* Processes of different hosts can have their folders in one place, and the same pid. */
    if (!overlaps(&a->extent, &b->extent) || strcmp(a->name, a->paths.items[0]) ||
        strncmp(a->identity, b->identity, folder) || strchr(b->identity + folder, '/'))
        return false;
    size_t stem = (size_t)(strchrnul(a->identity + folder, '.') - a->identity);
    if (!(a->was_found && b->was_found) &&
        (a->kind == b->kind || strncmp(a->identity, b->identity, stem + 1)))
        return false;
    array_for_each (pid, &a->extent.pids)
        array_for_each (other, &b->extent.pids)
            if (*pid == *other)
                return true;
    return false;
}

static bool is_repeat(const struct source *source, const struct source *other)
{
    if (source == other || source->fd < 0 || other->fd < 0)
        return false;
    bool begins_alike = !memcmp(source->head, other->head, source->head_size);

    return (begins_alike && capture_is_prefix(source->fd, other->fd)) ||
           (source->extent.events <= other->extent.events && tell_the_same(source, other));
}

/* From the end, so that the first of equals stays. */
static void drop_repeats(struct sources *sources)
{
    array_for_each (source, &sources->list) {
        ssize_t size = pread(source->fd, source->head, sizeof(source->head), 0);

        source->head_size = size < 0 ? 0 : (size_t)size;
    }
    for (size_t i = sources->list.count; i--;)
        array_for_each (other, &sources->list)
            if (is_repeat(&sources->list.items[i], other))
                leave_out(&sources->list.items[i]);
}

static bool is_found_dump(const struct source *source, const char *input)
{
    return source->fd >= 0 && source->was_found && source->input == input &&
           (source->kind == FILE_TEXT || source->kind == FILE_DB);
}

/* By its last change, or by the stamp in its name. That is of an unknown time zone. */
static bool is_older(const char *path, time_t start)
{
    const char *stamp = strrchr(path, '_');
    struct tm calendar = {0};
    struct stat status;

    if (!stat(path, &status) && status.st_mtime < start)
        return true;
    return stamp && strptime(stamp, "_%Y%m%d%H%M%S.", &calendar) &&
           timegm(&calendar) + SECONDS_PER_DAY < start;
}

/* One that may belong to the run cannot be left out: the run would look whole. */
static int pass_over_broken(const struct sources *sources, const char *input,
                            const struct dump_extent *run)
{
    array_for_each (source, &sources->list) {
        if (!source->fault || source->input != input)
            continue;
        array_for_each (path, &source->paths)
            if (!run->events || !is_older(*path, (time_t)(run->first_ns / NS_PER_SECOND)))
                return fail("%s%s", source->fault,
                            run->events ? ". To read the folder without it, move it out" : "");
        if (sources->left_out)
            sources->left_out(source);
    }
    return 0;
}

/* A run is the dumps whose times overlap, directly or through others. */
static int keep_newest_run(struct sources *sources, const char *input)
{
    struct dump_extent run = {0};

    array_for_each (source, &sources->list)
        if (is_found_dump(source, input) && source->extent.last_ns >= run.last_ns)
            run = source->extent;
    for (uint64_t before = UINT64_MAX; before != run.first_ns;) {
        before = run.first_ns;
        array_for_each (source, &sources->list)
            if (is_found_dump(source, input) && overlaps(&source->extent, &run))
                run.first_ns = MIN(run.first_ns, source->extent.first_ns);
    }
    array_for_each (source, &sources->list) {
        if (!run.events || !is_found_dump(source, input) || overlaps(&source->extent, &run))
            continue;
        if (source->extent.events && sources->left_out)
            sources->left_out(source);
        leave_out(source);
    }
    return pass_over_broken(sources, input, &run);
}

static int merge(void *context, const struct sink *sink)
{
    const merge_inputs *inputs = context;

    return capture_merge(inputs->items, inputs->count, sink);
}

/* A dump does not name its host. What was given stands in, so that equal pids can be told apart. */
static int list_inputs(const struct sources *sources, merge_inputs *inputs)
{
    const struct source *first = NULL;
    bool is_one_input = true;

    array_for_each (source, &sources->list) {
        if (source->fd < 0)
            continue;
        first = first ?: source;
        is_one_input &= source->input == first->input;
        if (array_push(inputs, (struct merge_input){source->name, source->input, source->fd}))
            return -1;
    }
    array_for_each (input, inputs)
        input->host = is_one_input ? NULL : input->host;
    return 0;
}

static int open_source(struct source *source)
{
    source->fd = source->kind == FILE_CAPTURE ? input_file_open(source->name)
                                              : scratch_capture(import, source);
    if (source->fd >= 0)
        return 0;
    if (!source->was_found || (source->kind != FILE_TEXT && source->kind != FILE_DB))
        return -1;
    source->fault = strdup(error_message());
    return source->fault ? 0 : fail_no_memory();
}

int sources_open(struct sources *sources, char *name, size_t size)
{
    merge_inputs inputs = {0};
    const char *input = NULL;
    int fd = -1;

    array_for_each (source, &sources->list)
        if (source->fd < 0 && open_source(source))
            return -1;
    if (sources_join_segments(sources))
        return -1;
    array_for_each (source, &sources->list) {
        if (source->input != input && keep_newest_run(sources, source->input))
            return -1;
        input = source->input;
    }
    drop_repeats(sources);
    if (!list_inputs(sources, &inputs) && inputs.count) {
        size_t others = inputs.count - 1;

        snprintf(name, size, others ? "%s and %zu other input%s" : "%s", inputs.items->name, others,
                 plural(others));
        fd = others ? scratch_capture(merge, &inputs) : dup(inputs.items->fd);
        if (fd < 0 && !others)
            fail_to_read_input(name);
    }
    array_free(&inputs);
    return fd;
}

void sources_free(struct sources *sources)
{
    array_for_each (source, &sources->list) {
        if (source->fd >= 0)
            close(source->fd);
        array_for_each (path, &source->paths)
            free(*path);
        array_free(&source->paths);
        array_free(&source->extent.pids);
        free(source->name);
        free(source->fault);
        free(source->identity);
    }
    array_free(&sources->list);
}
