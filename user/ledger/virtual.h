/* A process's reserved addresses, and the physical handles that it maps to them. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "ledger/intervals.h"

struct amount {
    uint64_t count, bytes;
};

/* The live handles of one site. */
struct handle_site {
    const struct site *site;
    struct amount mapped, unmapped;
    /* The unmapped ones that the job has passed over, by creating and mapping others. */
    struct amount stranded;
    uint32_t unmap_stack; /* where a stranded one was unmapped, or 0 */
};

/* A round ends when a handle is created after a map or an unmap. */
struct handle {
    uint64_t serial; /* tells it from an earlier handle of the same value */
    uint64_t references, mappings;
    uint64_t original;     /* the handle that it is another name for, if `is_alias` */
    uint64_t last_address; /* that it was unmapped from */
    uint64_t created_round, idle_round;
    uint32_t unmap_stack;
    bool is_alias, imported, was_mapped;
    bool displaced; /* a newer handle has been mapped where it was */
};

struct mapping {
    uint64_t size, handle;
    uint64_t serial; /* the handle's, or 0 if that is from before the attach */
};

struct virtual_memory {
    struct amount reserved, mapped; /* addresses, which are not usage */
    uint64_t peak_reserved_bytes;
    uint64_t maps, remaps, unmaps; /* a re-map is a map of a handle that has been mapped before */
    uint64_t imported_handles, ipc_mappings; /* still open; their owners are charged for them */
    ARRAY(struct handle_site) sites;         /* once the process has ended; most stranded first */

    /* For the ledger's own use. All but the handles are by address. */
    struct map reservations, mappings, handles, ipc;
    struct intervals mapped_ranges;
    struct map vacated;  /* the idle handle that was last there */
    struct map repinned; /* how often HAL host memory was registered */
    uint64_t handle_count, round;
    bool round_is_over;
};

void virtual_init(struct virtual_memory *memory);
/* Keeps the figures and the sites. */
void virtual_release(struct virtual_memory *memory);
/* Of the mappings that overlap the range, the last, or NULL. map_key_of() gives its address. */
const struct mapping *virtual_last_mapping(const struct virtual_memory *memory, uint64_t low,
                                           uint64_t high);
