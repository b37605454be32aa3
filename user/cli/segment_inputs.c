#include "cli/segment_inputs.h"

#include "base/error.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/run_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>

/* A whole run can roll away between listing its folder and opening a file, but not often. */
#define ATTEMPTS 3

static int is_segment(const struct dirent *entry)
{
    return segment_stamp(entry->d_name) != 0;
}

/* Newest first, and each is open from then on. With no `sources` they are only counted. */
static int add_present(struct sources *sources, const char *path, const char *input, size_t *count)
{
    const char *name = text_base_name(path);
    char folder[PATH_MAX], sibling[2 * PATH_MAX];
    struct dirent **entries = NULL;
    int result = 0;

    snprintf(folder, sizeof(folder), "%.*s", (int)(name - path), path);
    for (int i = scandir(*folder ? folder : ".", &entries, is_segment, versionsort); i-- > 0;
         free(entries[i])) {
        if (result || segment_stamp(entries[i]->d_name) != segment_stamp(name))
            continue;
        snprintf(sibling, sizeof(sibling), "%s%s", folder, entries[i]->d_name);
        int fd = sources ? open_regular_file(sibling) : 0;
        *count += fd >= 0;
        if (sources && fd >= 0)
            result = sources_add_capture(sources, sibling, input, fd);
        else if (fd < 0 && errno != ENOENT)
            result = sources_add_file(sources, sibling, input); /* which says what is wrong */
    }
    free(entries);
    return result;
}

int add_segments_of(struct sources *sources, const char *path, const char *input)
{
    char target[PATH_MAX];
    size_t count = 0;

    /* As latest/capture.mslk is. */
    if (!segment_stamp(text_base_name(path)) && regular_file_path(path, target) &&
        segment_stamp(text_base_name(target)))
        path = target;
    for (int i = 0; i < ATTEMPTS && !count; i++)
        if (add_present(sources, path, input, &count))
            return -1;
    return count ? 0 : sources_add_file(sources, path, input);
}

int add_named_file(struct sources *sources, const char *path, const char *input)
{
    size_t others = 0;

    if (!segment_stamp(text_base_name(path)))
        return sources_add_file(sources, path, input);
    int fd = open_regular_file(path);
    if (fd >= 0)
        return sources_add_capture(sources, path, input, fd);
    if (errno != ENOENT || add_present(NULL, path, input, &others) || !others)
        return sources_add_file(sources, path, input);
    console_say(
        "msleaks-bpf: %s is gone, as the oldest segments of a run go; its folder has the rest",
        path);
    return 0;
}
