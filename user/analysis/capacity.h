/* How much room a device has left, and how long a leak takes to fill it. */
#pragma once

#include "analysis/summary.h"

struct outlook {
    int32_t device;
    const struct process *process;
    const struct device_memory *driver; /* the job's last question, or NULL */
    uint64_t capacity;
    uint64_t room; /* above the peak. It is an upper bound unless `knows_all_use` */
    bool knows_all_use;
    double bytes_per_step, bytes_per_hour; /* of all the process's leaks there */
};

/* False if the book is on no NPU, or the capacity is unknown. */
bool outlook_of(const struct summary *summary, const struct book *book, struct outlook *outlook);
/* Says when the device fills, if that is known. */
int outlook_add_evidence(const struct summary *summary, struct finding *finding);
