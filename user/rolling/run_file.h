/* A segment or a snapshot of the run that is being recorded. */
#pragma once

#include "base/safe_file.h"
#include "capture/writer.h"
#include "rolling/excerpt.h"

struct run_file {
    const struct folder *folder;
    char name[NAME_MAX + 1];
    char path[PATH_MAX + NAME_MAX + 1];
    int fd;
    struct draft draft;            /* until it opens alone, it has no name */
    struct capture_writer *writer; /* NULL once it is sealed */
    struct capture_place end;      /* of a sealed one */
    struct excerpt excerpt;
};

/* With `fd` -1 it makes a draft. Otherwise it takes over that empty file, also on failure. */
struct run_file *run_file_new(const struct folder *folder, const char *name, int fd,
                              const struct glossary *glossary);
/* Discards a draft, and leaves any other file where it is. */
void run_file_free(struct run_file *file);
/* Deletes it, and frees. */
void run_file_remove(struct run_file *file);

int run_file_begin(struct run_file *file, const struct start_record *start, uint32_t number);
/* For one whose first bytes will be a copy of `original`, as that is now. It is sealed. */
int run_file_begin_copy(struct run_file *file, struct run_file *original);
int run_file_publish(struct run_file *file);
/* Writes what is pending, and any symbols that have come. A sealed one gets those too. */
int run_file_flush(struct run_file *file);
/* Ends it with a notice. */
int run_file_seal(struct run_file *file, const char *notice);
uint64_t run_file_size(const struct run_file *file);
