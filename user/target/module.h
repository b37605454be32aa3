/* The files that traced processes map, held open so that they outlive the process and the path. */
#pragma once

#include "base/map.h"
#include "probe/catalogue.h"
#include "probe/elf_file.h"
#include "python/interpreter.h"
#include "target/process_viewpoint.h"

#include <stdatomic.h>
#include <sys/stat.h>

struct module {
    /* These never change, so any thread can read them. */
    int fd; /* -1 if the file could not be opened */
    int open_errno;
    struct viewpoint *viewpoint; /* of the first process that mapped it, or NULL */
    void *anchor;                /* see file_anchor.h; can be NULL */
    uint64_t twin_key;
    char *path;
    struct stat status;
    enum library_id library;
    struct interpreter interpreter; /* of LIBRARY_PYTHON */
    const char *soname;             /* or NULL */

    /* These are the draining thread's. */
    struct elf_file *elf; /* NULL if it is not a readable ELF file */
    uint32_t id;          /* in the capture; 0 until it is written there */
    struct map places;    /* struct code_place, by the file's address */
    uint64_t used_at;     /* when a traced process was last seen to map it */
    bool foreseen;        /* so it is kept although none does */
    bool retiring;        /* its probes are being removed */

    atomic_uint borrowers; /* jobs of other threads that need it, or its probes' entries */
};

typedef ARRAY(struct module *) module_list;

/* The file behind a thread's mapping. NULL only when memory runs out. */
struct module *module_of_region(module_list *modules, pid_t tid, const struct code_region *region,
                                struct last_seen *seen);
/* Takes over the descriptor of a file that a process may map later. NULL as above. */
struct module *module_of_file(module_list *modules, struct viewpoint *viewpoint, int fd);
void modules_remove(module_list *modules, size_t index);
void modules_free(module_list *modules);

/* Any thread can call these. Both take NULL. */
void module_borrow(const struct module *module);
void module_give_back(const struct module *module);

/* By its file name, SONAME or path. */
bool module_is_called(const struct module *module, const char *name);
/* A bit for each of custom_probes that names it. */
uint64_t module_custom_probes(const struct module *module);
/* Whether calls to it are recorded, by the catalogue's rows or by --probe. */
bool module_is_traced(const struct module *module);
/* Whether the file has been written to since it was opened. */
bool module_was_overwritten(const struct module *module);
/* Whether it has no name left by which a process could load it. */
bool module_is_deleted(const struct module *module);
/* Whether an overlay mount has copied it up, so that its descriptor leads to another file. */
bool module_was_copied_up(const struct module *module);
/* Equal for two modules without anchors that may be one file, seen through two overlay mounts. */
uint64_t module_twin_key(const struct module *module);

/* Opens the file that we have mapped there. Gives -1, with no message, if it cannot. */
int module_open_own(const struct code_region *region);
