/*
 * libmsleaks: what a running Ascend job does, or did in a capture, as a stream of records.
 * Build with `pkg-config --cflags --libs msleaks`. docs/activity.md is the manual.
 *
 * Times are the host's. When a kernel or a copy ran on the device cannot be seen from outside.
 *
 * Later versions only add: functions, enum values, and members at the end of a struct that has a
 * `size`. So ignore values that you do not know, and never step through records by sizeof.
 * struct msleaks_record itself never grows, since every kind's members follow it. A member whose
 * name starts with `reserved` can get a meaning, in which 0 is unknown: never name one in a
 * program.
 */
#ifndef MSLEAKS_ACTIVITY_H
#define MSLEAKS_ACTIVITY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Goes up with each release that adds to this header. */
#define MSLEAKS_INTERFACE_VERSION 1

/* That of the library that was loaded, which can be older or newer than the header. */
uint32_t msleaks_interface_version(void);

/* What each function that returns an int gives. */
enum msleaks_result {
    MSLEAKS_OK = 0,
    MSLEAKS_ERROR_ARGUMENT = -1,
    MSLEAKS_ERROR_UNSUPPORTED = -2, /* this library is too old for an option or a kind */
    MSLEAKS_ERROR_STATE = -3,       /* the call is not allowed now, or from a callback */
    MSLEAKS_ERROR_SOURCE = -4,      /* the processes cannot be traced, or the capture read */
    MSLEAKS_ERROR_RESOURCES = -5,   /* memory or threads ran out */
    MSLEAKS_ERROR_BUFFER = -6,      /* a buffer was too small for a record, or not aligned */
    MSLEAKS_ERROR_TIMEOUT = -7
};

/* The cause and remedy of this thread's latest error. */
const char *msleaks_error_message(void);

/* ---- Records ---- */

enum msleaks_kind {
    MSLEAKS_KIND_MEMORY = 1,        /* struct msleaks_memory */
    MSLEAKS_KIND_LAUNCH = 2,        /* struct msleaks_launch */
    MSLEAKS_KIND_API = 3,           /* struct msleaks_call, for every timed call */
    MSLEAKS_KIND_MEMCPY = 4,        /* struct msleaks_call, once for each copy */
    MSLEAKS_KIND_MEMSET = 5,        /* likewise */
    MSLEAKS_KIND_MARKER = 6,        /* struct msleaks_marker */
    MSLEAKS_KIND_COMMUNICATION = 7, /* struct msleaks_call, once for each HCCL call */
    MSLEAKS_KIND_PROCESS = 8,       /* struct msleaks_process */
    MSLEAKS_KIND_LOSS = 9,          /* struct msleaks_loss */
    MSLEAKS_KIND_NOTICE = 10        /* struct msleaks_record: the name says what is not traced */
};

#define MSLEAKS_UNKNOWN UINT64_MAX /* in a uint64_t. An id that is absent is 0 */
#define MSLEAKS_DEVICE_HOST (-1)
#define MSLEAKS_DEVICE_UNKNOWN (-2)

/* The start of every record. A record holds no pointers, so its `length` bytes can be copied. */
struct msleaks_record {
    uint32_t size;     /* of the kind's struct, as the library knows it */
    uint32_t length;   /* with the name and padding; a multiple of 8 */
    uint32_t kind;     /* enum msleaks_kind */
    uint32_t stack;    /* for msleaks_activity_stack() */
    uint32_t process;  /* counts from 1; a pid gets a new one after exec or reuse */
    uint32_t pid, tid; /* 0 if it belongs to none */
    uint32_t reserved;
    uint64_t time_ns;     /* from the recording's start; of a call, its end */
    uint64_t correlation; /* shared by a timed call and what it caused, within a process */
    uint64_t reserved_words[2];
};

/* Whether the library that made a record knows a member. All in this version are always there. */
#define MSLEAKS_HAS(record, type, member) (offsetof(type, member) < (record)->size)

/* An operation that is added later leaves the live bytes as they are. */
enum msleaks_operation {
    MSLEAKS_ALLOCATE = 1,
    MSLEAKS_RELEASE = 2,        /* sent as the call begins. An unmap can release part of a block */
    MSLEAKS_RESTORE = 3,        /* takes back a release whose call then failed */
    MSLEAKS_RELEASE_MISSED = 4, /* the address was handed out again, so the block is gone */
    MSLEAKS_ALLOCATE_FAILED = 5,
    MSLEAKS_RELEASE_FAILED = 6,
    MSLEAKS_OUT_OF_MEMORY = 7 /* a request was refused for good, after any retries */
};

/* A pool's blocks lie inside the HAL's, so never add layers together. */
enum msleaks_layer {
    MSLEAKS_LAYER_HAL = 0,
    MSLEAKS_LAYER_PTA = 1,
    MSLEAKS_LAYER_PTA_WORKSPACE = 2,
    MSLEAKS_LAYER_MINDSPORE = 3,
    MSLEAKS_LAYER_ATB = 4,
    MSLEAKS_LAYER_TORCH_CPU = 5,
    MSLEAKS_LAYER_HEAP = 6,
    MSLEAKS_LAYER_RT_POOL = 7,
    MSLEAKS_LAYER_CUSTOM = 8
};

/* Its name is the function that the job called. */
struct msleaks_memory {
    struct msleaks_record record;
    uint32_t operation; /* enum msleaks_operation */
    uint32_t layer;     /* enum msleaks_layer */
    int32_t device;
    uint32_t status; /* of a failed call */
    uint64_t block;  /* ties a release to its allocation; 0 if that was not seen */
    uint64_t address, bytes;
    uint32_t origin; /* the stack that allocated the block */
    uint32_t reserved;
};

/* Its name is the kernel's, or else the operator's. */
struct msleaks_launch {
    struct msleaks_record record;
    uint64_t stream;   /* its address; 0 is the default stream */
    uint32_t blocks;   /* 0 if the call has none */
    uint32_t is_graph; /* one call replays a whole graph of kernels */
};

enum msleaks_ending {
    MSLEAKS_RETURNED = 1,
    MSLEAKS_NEVER_RETURNED = 2, /* it threw or jumped out, or its thread or the recording ended */
    MSLEAKS_END_UNSEEN = 3
};

enum msleaks_direction {
    MSLEAKS_DIRECTION_UNKNOWN = 0,
    MSLEAKS_HOST_TO_HOST = 1,
    MSLEAKS_HOST_TO_DEVICE = 2,
    MSLEAKS_DEVICE_TO_HOST = 3,
    MSLEAKS_DEVICE_TO_DEVICE = 4
};

/* Its name is the function's. It comes as the call ends, so after what it caused. */
struct msleaks_call {
    struct msleaks_record record;
    uint32_t ending; /* enum msleaks_ending */
    uint32_t status; /* what it returned, if it did */
    uint64_t start_ns, duration_ns;
    uint64_t self_ns; /* without the timed calls inside it */
    uint64_t parent;  /* the correlation of the timed call around it */
    uint64_t stream;
    uint64_t bytes;     /* of a copy, a set or a request for memory */
    uint32_t direction; /* of a copy: enum msleaks_direction */
    uint32_t is_async;  /* of a copy or a set */
    uint64_t value;     /* of a set */
    uint64_t count;     /* of an HCCL call's elements */
    uint64_t data_type; /* of those: an HcclDataType */
};

enum msleaks_phase {
    MSLEAKS_INSTANT = 1,
    MSLEAKS_START = 2,
    MSLEAKS_END = 3
};

enum msleaks_marker_source {
    MSLEAKS_MARKER_MSTX = 1,
    MSLEAKS_MARKER_TORCH = 2, /* record_function */
    MSLEAKS_MARKER_USER = 3   /* SIGUSR1 to the recorder */
};

/* Its name is the message. An end has none, and closes its thread's innermost range. */
struct msleaks_marker {
    struct msleaks_record record;
    uint32_t phase;  /* enum msleaks_phase */
    uint32_t source; /* enum msleaks_marker_source */
    uint64_t range;  /* shared by an mstx range's start and end, within a process */
};

/* Its name is the command. The start comes before the process's first record. */
struct msleaks_process {
    struct msleaks_record record;
    uint32_t phase; /* MSLEAKS_START or MSLEAKS_END */
    int32_t rank;   /* -1 if unknown */
};

enum msleaks_cause {
    MSLEAKS_LOST_IN_KERNEL = 1, /* the ring was full, or a call's result never came */
    MSLEAKS_DROPPED = 2,        /* the queue was full, since the callbacks were slow */
    MSLEAKS_NOT_PROBED = 3      /* the library in its name was mapped, and had no probes yet */
};

/* Something is missing between `from_ns` and the record's time. */
struct msleaks_loss {
    struct msleaks_record record;
    uint32_t cause; /* enum msleaks_cause */
    uint32_t reserved;
    uint64_t from_ns, count;
};

/* NULL if it has none. The bytes are the job's: they need not be UTF-8, or safe to print. */
const char *msleaks_record_name(const struct msleaks_record *record);
/* The first record of a buffer if `previous` is NULL, else the one after it. NULL at the end. */
const struct msleaks_record *msleaks_record_next(const void *buffer, size_t used,
                                                 const struct msleaks_record *previous);

/* ---- Receiving them ---- */

struct msleaks_activity;

enum msleaks_flag {
    MSLEAKS_NO_STACKS = 1,
    MSLEAKS_HOST_HEAP = 2, /* also trace malloc, new and mmap */
    MSLEAKS_TIME_CALLS = 4 /* so that the kinds with a struct msleaks_call can be enabled later */
};

/* Start from zeroes, which are the defaults, and give either a capture or pids. It is copied. */
struct msleaks_options {
    uint32_t size; /* sizeof(struct msleaks_options) */
    uint32_t pid_count;
    const int32_t *pids; /* traced with their descendants; this needs root */
    const char *capture;
    /* The rest apply only to pids. */
    uint32_t flags;           /* enum msleaks_flag */
    uint32_t flush_period_ms; /* how often a buffer that is not full is completed; default never */
    uint64_t queue_bytes;     /* for records that await the callbacks: 32 KiB or more; 32 MiB */
    uint64_t ring_bytes;      /* in the kernel: a power of two, 64 KiB to 1 GiB; 32 MiB */
};

/*
 * Callbacks run one at a time, on a thread of the library's. They may block, and must return.
 *
 * A request gives a buffer that is aligned to 8 bytes, and sets *size. `needed` is the length of
 * the record that waits. Giving NULL drops that record. Each buffer is completed once, and is then
 * the caller's again.
 */
typedef void *(*msleaks_request_fn)(void *context, size_t needed, size_t *size);
typedef void (*msleaks_complete_fn)(void *context, void *buffer, size_t size, size_t used);
/* The record is valid until this returns. */
typedef void (*msleaks_record_fn)(void *context, const struct msleaks_record *record);

/* Every kind is disabled at first. A capture is read and checked here. */
int msleaks_activity_open(const struct msleaks_options *options,
                          struct msleaks_activity **activity);
/* Call one of these two before the start. */
int msleaks_activity_register(struct msleaks_activity *activity, msleaks_request_fn request,
                              msleaks_complete_fn complete, void *context);
int msleaks_activity_subscribe(struct msleaks_activity *activity, msleaks_record_fn callback,
                               void *context);
/* At any time. They apply to what the job does after they return. */
int msleaks_activity_enable(struct msleaks_activity *activity, uint32_t kind);
int msleaks_activity_disable(struct msleaks_activity *activity, uint32_t kind);
/* Returns once the probes are live. One activity in a process can trace pids at a time. */
int msleaks_activity_start(struct msleaks_activity *activity);
/* Returns once what has happened so far is delivered: of a capture, all. Not from a callback. */
int msleaks_activity_flush(struct msleaks_activity *activity);
/* Asks for the end, and does not wait. It is safe in a signal handler. */
void msleaks_activity_stop(struct msleaks_activity *activity);
/*
 * Waits for the last callback: after a stop, the targets' exit or the capture's end. Gives any
 * error that came since the start. A timeout below 0 is none. Not from a callback.
 */
int msleaks_activity_wait(struct msleaks_activity *activity, int timeout_ms);
/* Stops, waits and frees. It takes NULL. Not from a callback, nor during another call. */
int msleaks_activity_close(struct msleaks_activity *activity);

/* A record of an enabled kind is delivered or dropped. One of MSLEAKS_DROPPED is neither. */
struct msleaks_status {
    uint32_t size;     /* set it to sizeof(struct msleaks_status) */
    uint32_t complete; /* the end was reached, and nothing is known to be missing */
    uint64_t delivered, dropped;
    uint64_t lost;          /* events, of any kind, that never left the kernel */
    uint64_t start_unix_ns; /* when time_ns was 0 */
};

int msleaks_activity_status(struct msleaks_activity *activity, struct msleaks_status *status);
/* The part of `dropped` that was of one kind. */
int msleaks_activity_dropped(struct msleaks_activity *activity, uint32_t kind, uint64_t *count);

/* ---- Stacks ---- */

/* Its texts last until the activity is closed. Any can be NULL. */
struct msleaks_frame {
    uint32_t size;
    uint32_t line; /* 0 if unknown */
    const char *function, *file, *module;
    uint64_t address; /* in the module's ELF file; for a caller, the return address */
    uint32_t is_python, is_inlined;
};

struct msleaks_stack {
    uint32_t size;
    uint32_t depth;
    const struct msleaks_frame *const *frames; /* innermost first */
    uint32_t is_cut;                           /* some frames are missing */
    uint32_t reserved;
};

/*
 * At any time until the close. While pids are traced, native frames get their names a little after
 * their first record: ask again later. Stack 0 has no frames.
 */
int msleaks_activity_stack(struct msleaks_activity *activity, uint32_t id,
                           struct msleaks_stack **stack);
void msleaks_stack_free(struct msleaks_stack *stack);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
