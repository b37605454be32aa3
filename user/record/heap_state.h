/* What the heap's decoder keeps of a process: its live blocks, for --min-size and for a scan. */
#pragma once

#include "reach/free_space.h"
#include "record/decode.h"

struct heap_block {
    uint64_t size;
    uint32_t epoch;
};

/* Anonymous pages that the job mapped, or what is left of them. */
struct heap_mapping {
    uint64_t start, end;
    uint32_t epoch;
    bool recorded; /* otherwise it is below --min-size, and kept in case it grows */
};

typedef ARRAY(struct heap_mapping) heap_mappings;

struct heap_thread {
    uint64_t last_freed, last_given;
    /* Of a realloc or an unmapping that may yet fail. */
    bool in_realloc, took_known;
    struct heap_block taken;
    heap_mappings unmapped;
};

struct heap_state {
    struct map blocks;      /* by address */
    heap_mappings mappings; /* by address */
    struct map threads;     /* by thread id */
    struct free_space free_space;
    bool keeps_free_space;
    uint32_t epoch; /* rises when calls were missed: an older block may have been freed unseen */
    bool closed;    /* it has been scanned, and later calls are left out */
    pid_t pid;
    struct programs *filter; /* under --min-size, what drops the frees of smaller blocks */
};

/* NULL if the process has made no call. */
static inline struct heap_state *heap_state_of(const struct live_process *process)
{
    return process->family_states[FAMILY_HEAP];
}

/* Some of the process's calls may have been missed, up to now. */
void heap_state_doubt(struct live_process *process);
void heap_state_end_thread(struct live_process *process, pid_t tid);

/* The rest is shared by the decoder's two files. */
int decode_heap_mapping(const struct call *call, struct heap_thread *thread);
/* Whether the caller is in an allocator's own library, which for glibc is all of libc. */
bool heap_call_is_allocators(const struct call *call);
/* Fills in the layer, the device and the function's name, and a stack where one is due. */
int heap_write(const struct call *call, enum record_kind kind, struct memory_record memory);
