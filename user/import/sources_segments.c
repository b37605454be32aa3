/* Sources that are segments of one run. */
#include "base/error.h"
#include "capture/dictionary.h"
#include "import/sources.h"
#include "rolling/join.h"

#include <unistd.h>

int sources_add_capture(struct sources *sources, const char *path, const char *input, int fd)
{
    struct source wanted = {FILE_CAPTURE, .input = input, .was_found = strcmp(path, input),
                            .fd = fd};

    if (array_push(&sources->list, wanted)) {
        close(fd);
        return -1;
    }
    struct source *source = array_last(&sources->list);
    return keep_text(&source->name, path) ?: keep_text(&source->identity, path)
               ?: array_push(&source->paths, NULL) ?: keep_text(array_last(&source->paths), path);
}

/* The joined capture takes the place of the run's last segment, and the others are left out. */
static int join_run(struct sources *sources, struct segment_file *all, size_t first)
{
    ARRAY(struct segment_file) run = {0};
    uint64_t wanted = all[first].identity.run;
    size_t last = first;
    int result = 0;

    for (size_t i = first; i < sources->list.count && !result; i++) {
        if (!all[i].identity.number || all[i].identity.run != wanted)
            continue;
        result = array_push(&run, all[i]);
        last = all[i].identity.number > all[last].identity.number ? i : last;
    }
    int fd = result ? -1 : segments_join(run.items, run.count);
    for (size_t i = first; i < sources->list.count && fd >= 0; i++) {
        if (!all[i].identity.number || all[i].identity.run != wanted)
            continue;
        close(all[i].fd);
        all[i].identity.number = 0;
        sources->list.items[i].fd = i == last ? fd : -1;
    }
    array_free(&run);
    return fd < 0 ? -1 : 0;
}

int sources_join_segments(struct sources *sources)
{
    size_t count = sources->list.count;
    struct segment_file *all = calloc(count + 1, sizeof(*all));
    int result = 0;

    if (!all)
        return fail_no_memory();
    for (size_t i = 0; i < count && !result; i++) {
        const struct source *source = &sources->list.items[i];

        all[i] = (struct segment_file){source->name, source->fd};
        if (source->kind == FILE_CAPTURE)
            result = segment_identify(source->name, source->fd, &all[i].identity);
    }
    for (size_t i = 0; i < count && !result; i++)
        if (all[i].identity.number)
            result = join_run(sources, all, i);
    free(all);
    return result;
}
