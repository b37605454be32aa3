#include "record/sources_access.h"

#include "capture/source_texts.h"

#include <errno.h>
#include <unistd.h>

struct viewpoint *viewpoint_of(const struct live_process *process)
{
    array_for_each (mapping, &process->mappings)
        if (mapping->module)
            return viewpoint_of_thread(process->live_thread ?: process->pid, &mapping->region);
    return NULL;
}

static enum source_outcome outcome_of_errno(void)
{
    if (errno == EINVAL)
        return SOURCE_IRREGULAR;
    if (errno == EACCES)
        return SOURCE_DENIED;
    return errno == ENOENT || errno == ENOTDIR ? SOURCE_MISSING : SOURCE_UNREADABLE;
}

static enum source_outcome read_text(int fd, char **text)
{
    struct stat status;

    if (fstat(fd, &status))
        return SOURCE_UNREADABLE;
    size_t size = (size_t)status.st_size;
    if (size > SOURCE_FILE_LIMIT)
        return SOURCE_TOO_LARGE;
    *text = calloc(size + 1, 1);
    if (!*text || read(fd, *text, size) != (ssize_t)size)
        return SOURCE_UNREADABLE;
    return strlen(*text) == size ? SOURCE_STORED : SOURCE_NOT_TEXT;
}

enum source_outcome viewpoint_read(const struct viewpoint *viewpoint, const char *path, char **text)
{
    int fd = viewpoint_open(viewpoint, path, FOLLOW_LINKS);
    char *found = NULL;

    if (fd < 0)
        return outcome_of_errno();
    enum source_outcome outcome = read_text(fd, &found);
    close(fd);
    if (outcome == SOURCE_STORED)
        *text = found;
    else
        free(found);
    return outcome;
}
