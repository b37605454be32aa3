/* Calls to the host's allocator: glibc's, jemalloc or tcmalloc. */
#include "calls/heap.h"
#include "probe/catalogue.h"

#define ROW(symbol, kind, ...)                                                                     \
    {                                                                                              \
        symbol, LIBRARY_ALLOCATOR, kind,                                                           \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
#define ESSENTIAL(symbol, kind, ...)                                                               \
    {                                                                                              \
        symbol, LIBRARY_ALLOCATOR, kind, {__VA_ARGS__}, .essential = true                          \
    }
#define NOTHROW "RKSt9nothrow_t"
#define ALIGNED "St11align_val_t"
/* The C++ runtime's operators call malloc and free. These are an allocator's own, which do not. */
#define OPERATOR(symbol, kind)                                                                     \
    ROW(symbol, kind, 0, 0), ROW(symbol NOTHROW, kind, 0, 0), ROW(symbol ALIGNED, kind, 0, 0),     \
        ROW(symbol ALIGNED NOTHROW, kind, 0, 0)

static const struct catalogue_row rows[] = {
    ESSENTIAL("free", CALL_FREE, 0),
    ROW("free_sized", CALL_FREE, 0),
    ROW("free_aligned_sized", CALL_FREE, 0),
    ROW("dallocx", CALL_FREE, 0),
    ROW("sdallocx", CALL_FREE, 0),
    OPERATOR("_ZdlPv", CALL_FREE),
    OPERATOR("_ZdaPv", CALL_FREE),
    ROW("_ZdlPvm", CALL_FREE, 0),
    ROW("_ZdaPvm", CALL_FREE, 0),
    ROW("_ZdlPvm" ALIGNED, CALL_FREE, 0),
    ROW("_ZdaPvm" ALIGNED, CALL_FREE, 0),

    ESSENTIAL("realloc", CALL_REALLOC, 0, 1),
    ROW("rallocx", CALL_REALLOC, 0, 1),
    ROW("reallocarray", CALL_REALLOCARRAY, 0, 1, 2),

    ESSENTIAL("malloc", CALL_MALLOC, 0, 0),
    ROW("calloc", CALL_CALLOC, 0, 0, 1),
    OPERATOR("_Znwm", CALL_NEW),
    OPERATOR("_Znam", CALL_NEW),
    ROW("posix_memalign", CALL_POSIX_MEMALIGN, 0, 2),
    ROW("aligned_alloc", CALL_MALLOC, 1, 1),
    ROW("memalign", CALL_MALLOC, 1, 1),
    ROW("valloc", CALL_MALLOC, 0, 0),
    ROW("pvalloc", CALL_MALLOC, 0, 0),
    ROW("mallocx", CALL_MALLOC, 0, 0),

    ROW("munmap", CALL_MUNMAP, 0, 1),
    ROW("mremap", CALL_MREMAP, 0, 2, 1, 3),
    ROW("mmap", CALL_MMAP, 0, 1, 2, 3),
    ROW("mmap64", CALL_MMAP, 0, 1, 2, 3),
};

/* The hook itself sends the entry of a call that takes a block, without the result's stack. */
#define HOOKED (PROBE_HOOK_ENTRY | PROBE_NOTE_FRAME | PROBE_KEEP_CALLER)
#define GIVES (HOOKED | PROBE_HOOK_RESULT | PROBE_EMIT_RESULT | PROBE_STACKS)
#define RETURNS (GIVES | PROBE_RETURNS_VALUE)

static const struct call_shape shapes[] = {
    [KIND_INDEX(CALL_FREE)] = {1, HOOKED},
    [KIND_INDEX(CALL_REALLOC)] = {2, RETURNS},
    [KIND_INDEX(CALL_REALLOCARRAY)] = {3, RETURNS},
    [KIND_INDEX(CALL_MALLOC)] = {2, RETURNS},
    /* glibc's jumps to memset. */
    [KIND_INDEX(CALL_CALLOC)] = {3, RETURNS, .ends_in_busy_code = true},
    [KIND_INDEX(CALL_POSIX_MEMALIGN)] = {2, GIVES | PROBE_READ_OUT},
    [KIND_INDEX(CALL_NEW)] = {2, RETURNS, .throws = true},
    [KIND_INDEX(CALL_MUNMAP)] = {2, HOOKED | PROBE_EMIT_FAILURE, .runs_in_handlers = true},
    [KIND_INDEX(CALL_MREMAP)] = {4, RETURNS, .runs_in_handlers = true},
    [KIND_INDEX(CALL_MMAP)] = {4, RETURNS, .runs_in_handlers = true},
};

const struct call_family heap_calls = {rows, COUNT_OF(rows), shapes};
