/* Finds the catalogue's rows in one file, and plans a probe for each. */
#pragma once

#include "base/viewpoint.h"
#include "probe/catalogue.h"
#include "probe/plan.h"

#include <sys/types.h>

/* A file's probes come in groups. Each is sought, placed and given up by itself. */
enum probe_group {
    GROUP_FILE,     /* the catalogue's rows for the library, and the function of --step-on */
    GROUP_IMPORTED, /* its rows that only a process that has imported it shows */
    GROUP_API,      /* the functions that --api times */
    GROUP_POOL_REPORT,
    /* The rest are bound to each process. */
    GROUP_POOL_ALLOCATE, /* the detail of these two is the function's address */
    GROUP_POOL_DELETER,
    GROUP_THROW,
    GROUP_CUSTOM, /* the detail has a bit for each of custom_probes that names the file */
};

static inline bool group_is_of_pool(enum probe_group group)
{
    return group >= GROUP_POOL_REPORT && group <= GROUP_POOL_DELETER;
}

static inline bool group_is_per_process(enum probe_group group)
{
    return group > GROUP_POOL_REPORT;
}

struct search_request {
    int fd;
    enum library_id library;
    bool return_probes_allowed;
    const char *step_symbol; /* from --step-on, if it names this file */
    pid_t thread;            /* of a process that has the file loaded at `bias`, or 0 */
    uint64_t bias;
    enum probe_group group;
    uint64_t detail;
    const struct viewpoint *viewpoint; /* these two lead to a debug file */
    const char *path;
};

struct found_probe {
    const struct catalogue_row *row;
    struct elf_function function; /* its name is the row's, or the step symbol; 0 if missing */
    struct probe_plan plan;
    char *problem; /* why it cannot be probed, or NULL */
};

/* In the catalogue's order. A row can come more than once: mstx's header makes local copies. */
typedef ARRAY(struct found_probe) found_probes;

/* Fills an empty list. It opens its own handle on the file, so any thread can call it. */
int search_file(const struct search_request *request, found_probes *found);
/* Sets the probe's plan, or its problem. Fails only when memory runs out. */
int search_plan(struct elf_file *file, struct found_probe *probe, bool return_probe_allowed);
void search_free(found_probes *found);
bool search_has(const found_probes *found, uint16_t kind);
/* Fails, saying why, if an essential row of the library is missing or cannot be probed. */
int search_check_essentials(const found_probes *found, enum library_id library);
