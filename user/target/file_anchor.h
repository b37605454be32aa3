/*
 * Tells whether two descriptors lead to one file, as uprobes see it. Numbers cannot: each overlay
 * mount gives a lower file a device of its own, and a copy in the upper layer keeps the inode's.
 * One file has one page cache, so the first page's place in memory decides.
 */
#pragma once

#include <stdbool.h>

/* NULL if the kernel hides where pages are, as it does without CAP_SYS_ADMIN. */
void *file_anchor_open(int fd);
void file_anchor_close(void *anchor);
/* Whether `fd` now leads to the file that the anchor was opened on. */
bool file_anchor_holds(void *anchor, int fd);
