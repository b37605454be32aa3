/*
 * Files for a program that runs as root among other users' folders. What is created belongs to
 * the caller, and a symlink is followed only if root or the caller made it.
 */
#pragma once

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

struct folder {
    int fd;
    char path[PATH_MAX]; /* for messages */
};

/* Opens a folder for writing, creating what is missing. `parent` is NULL for the current one. */
int folder_open(struct folder *folder, const struct folder *parent, const char *path);
void folder_close(struct folder *folder);
bool folder_has(const struct folder *folder, const char *path);
/* Returns the descriptor of a new file. errno is EEXIST if the name is taken. */
int folder_create_file(const struct folder *folder, const char *name);
int folder_create_link(const struct folder *folder, const char *name, const char *destination);

/* A file that gets its name only once it is whole. */
struct draft {
    FILE *out;
    const struct folder *folder;
    char name[NAME_MAX + 1], temporary_name[NAME_MAX + 1];
};

int draft_begin(struct draft *draft, const struct folder *folder, const char *name);
int draft_publish(struct draft *draft);
/* Does nothing to a draft that is published or was never begun. */
void draft_discard(struct draft *draft);

#define STRANGERS_LINK EXDEV

/*
 * Opens a regular file to read. It never opens a device or waits on a FIFO. With privileges, it
 * follows another user's symlink only to that user's file. Sets only errno: EINVAL for the first
 * refusal, and STRANGERS_LINK for the second.
 */
int open_regular_file(const char *path);
/* As realpath(), for a file that open_regular_file() would open. */
bool regular_file_path(const char *path, char real_path[PATH_MAX]);
/* Opens the regular file of an O_PATH descriptor, which it closes. Takes the -1 of a failure too.
 */
int open_handle(int handle);
