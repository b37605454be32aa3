/* A process's reserved addresses, and the physical handles that it maps to them. */
#pragma once

#include "base/array.h"
#include "base/map.h"

struct amount {
    uint64_t count, bytes;
};

/* The live handles of one site. */
struct handle_site {
    const struct site *site;
    struct amount mapped, unmapped;
    /* The unmapped ones that the job has passed over, by creating and mapping others. */
    struct amount stranded;
    uint32_t unmap_stack; /* of the latest unmap of a stranded one, or 0 */
};

struct virtual_memory {
    struct amount reserved, mapped; /* addresses, which are not usage */
    uint64_t peak_reserved_bytes;
    uint64_t maps, remaps, unmaps; /* a re-map is a map of a handle that has been mapped before */
    uint64_t imported_handles, ipc_mappings; /* still open; their owners are charged for them */
    ARRAY(struct handle_site) sites;         /* once the process has ended */
};
