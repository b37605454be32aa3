/* The file of --metrics, replaced whole each time. */
#pragma once

#include "base/safe_file.h"

struct metrics_file {
    struct folder folder;
    const char *name;
};

/* `path` is borrowed. After a failure there is nothing to close. */
int metrics_file_open(struct metrics_file *file, const char *path);
int metrics_file_replace(void *file, const char *text, size_t size);
void metrics_file_close(struct metrics_file *file);
