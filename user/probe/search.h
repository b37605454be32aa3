/* Finds the catalogue's rows in one file, and plans a probe for each. */
#pragma once

#include "base/array.h"
#include "probe/catalogue.h"
#include "probe/plan.h"

struct found_probe {
    const struct catalogue_row *row;
    struct elf_function function; /* its name is the row's */
    struct probe_plan plan;
    char *problem; /* why it cannot be probed, or NULL */
};

/* In the catalogue's order. A row can come more than once: mstx's header makes local copies. */
typedef ARRAY(struct found_probe) found_probes;

/* Opens its own handle on the file, so any thread can call it. */
int search_file(int fd, enum library_id library, bool return_probes_allowed, found_probes *found);
void search_free(found_probes *found);
/* Fails, saying why, if an essential row of the library is missing or cannot be probed. */
int search_check_essentials(const found_probes *found, enum library_id library);
