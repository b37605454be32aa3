/* Finds the catalogue's rows in one file, and plans a probe for each. */
#pragma once

#include "base/array.h"
#include "probe/catalogue.h"
#include "probe/plan.h"

#include <sys/types.h>

struct search_request {
    int fd;
    enum library_id library;
    bool return_probes_allowed;
    const char *step_symbol; /* from --step-on, if it names this file */
    pid_t thread;            /* of a process that has the file loaded at `bias`, or 0 */
    uint64_t bias;
};

struct found_probe {
    const struct catalogue_row *row;
    struct elf_function function; /* its name is the row's, or the step symbol */
    struct probe_plan plan;
    char *problem; /* why it cannot be probed, or NULL */
};

/* In the catalogue's order. A row can come more than once: mstx's header makes local copies. */
typedef ARRAY(struct found_probe) found_probes;

/* Opens its own handle on the file, so any thread can call it. */
int search_file(const struct search_request *request, found_probes *found);
void search_free(found_probes *found);
bool search_has(const found_probes *found, uint16_t kind);
/* Fails, saying why, if an essential row of the library is missing or cannot be probed. */
int search_check_essentials(const found_probes *found, enum library_id library);
