/* Resolves a path one name at a time, as openat2 would if Linux 4.19 had it. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* Whether to follow a symlink. */
typedef bool (*link_judge)(void *context, const struct stat *link);

/*
 * Gives an O_PATH descriptor. No link or ".." leads out of `root_fd`, and a link of /proc counts
 * only as its text, unless that is AT_FDCWD for our own root. With no judge all links are
 * followed. Sets only errno, to ELOOP for a link that was refused.
 */
int path_walk(int root_fd, const char *path, link_judge judge, void *context);
/* Puts a link's destination, and after it `rest` (which can be NULL), in `remaining`. */
int path_expand_link(int link_fd, const char *rest, char *remaining);
void close_keeping_errno(int fd);

#define MAX_SYMLINKS 40
