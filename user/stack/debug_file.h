/* Finds separate debug files on disk, and never on a network. Only a proven match is taken. */
#pragma once

#include "base/viewpoint.h"
#include "probe/elf_file.h"

/* All zeroes when none was found. */
struct debug_file {
    struct elf_file *elf;
    int fd;
};

/* `viewpoint` and `path` are as for symbolizer_open. Our own /usr/lib/debug comes second. */
struct debug_file debug_file_find(struct elf_file *file, const struct viewpoint *viewpoint,
                                  const char *path);
/* The file into which dwz moved what several debug files share. */
struct debug_file debug_file_find_shared(const char *name, const uint8_t *build_id,
                                         size_t build_id_size, const struct viewpoint *viewpoint);
void debug_file_close(struct debug_file *debug);
