/* What can be traced here, found by trying it. No probe is placed outside a child of our own. */
#pragma once

#include "probe/search.h"
#include "record/backend.h"
#include "target/procfs.h"

enum check_result {
    CHECK_OK,
    CHECK_WARNING,
    CHECK_FAILED,
};

struct check {
    const char *name;
    enum check_result result;
    char *detail; /* with the remedy, unless it is fine */
};

struct library_check {
    char *path;
    enum library_id library;
    bool mapped;   /* by a running process; otherwise it is only on a search path */
    char *problem; /* why none of it can be traced, or NULL */
    found_probes found;
};

struct checkup {
    ARRAY(struct check) checks;
    ARRAY(struct library_check) libraries;
    bool return_probes_allowed;
};

/* With no pids, it looks at every process that maps the HAL, and along `library_path`. */
int checkup_run(struct checkup *checkup, enum backend backend, const pid_list *pids,
                const char *library_path);
void checkup_free(struct checkup *checkup);
bool checkup_passed(const struct checkup *checkup);

/* For the two halves of the checkup. */
int checkup_add(struct checkup *checkup, const char *name, enum check_result result,
                const char *format, ...) __attribute__((format(printf, 4, 5)));
int checkup_examine_host(struct checkup *checkup, enum backend backend);
