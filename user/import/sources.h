/* The captures that a list of files and folders stands for. */
#pragma once

#include "import/dump.h"
#include "import/file_kind.h"

/* A capture, a snapshot, or the dump files of one process or one run. */
struct source {
    enum file_kind kind; /* of its first file */
    ARRAY(char *) paths;
    char *name;        /* its file, or the folder of its process */
    char *identity;    /* files that have the same one belong together */
    const char *input; /* the file or folder that was given */
    bool was_found;    /* in a folder */
    int fd;            /* of its capture; -1 if it is not open, or was left out */
    struct dump_extent extent;
    char head[64]; /* its first bytes, so that each pair of files need not be read */
    size_t head_size;
    char *fault; /* why a dump that was found cannot be read, or NULL */
};

struct sources {
    ARRAY(struct source) list;
    /* Told of each dump in a folder that belongs to an earlier run, readable or not. */
    void (*left_out)(const struct source *source);
};

/* `input` is borrowed. */
int sources_add_file(struct sources *sources, const char *path, const char *input);
/* The same for a capture that is open. It takes over the descriptor, also on failure. */
int sources_add_capture(struct sources *sources, const char *path, const char *input, int fd);
/* Adds the dumps in a folder of the vendor's, and counts them. */
int sources_add_folder(struct sources *sources, const char *input, size_t *found);
/* Imports and merges them. Gives the descriptor of one capture, and a name for it. */
int sources_open(struct sources *sources, char *name, size_t size);
/* A step of that: the open segments of each run become one source. */
int sources_join_segments(struct sources *sources);
void sources_free(struct sources *sources);
