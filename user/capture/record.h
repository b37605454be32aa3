/*
 * The records of a capture. The recorder pushes them into a sink, and a reader pushes the same
 * ones out of a file. Enum values are stored: never renumber them.
 */
#pragma once

#include "base/util.h"

enum layer {
    LAYER_HAL = 0,
    LAYER_PTA = 1,
    LAYER_PTA_WORKSPACE = 2,
    LAYER_MINDSPORE = 3,
    LAYER_ATB = 4,
    LAYER_TORCH_CPU = 5,
    LAYER_HEAP = 6,
    LAYER_RT_POOL = 7, /* the runtime's stream-ordered pool */
    LAYER_CUSTOM = 8,  /* described by --probe */
    LAYER_COUNT
};

/* Other devices are the driver's ids, below MAX_DEVICES. */
#define DEVICE_HOST (-1)
#define DEVICE_UNKNOWN (-2)
#define MAX_DEVICES 1024

/* A choice of devices. All zeroes chooses every one. */
struct device_set {
    bool restricted, host;
    uint64_t numbered[MAX_DEVICES / 64];
};

static inline bool device_set_has(const struct device_set *set, int32_t device)
{
    if (!set->restricted || device == DEVICE_UNKNOWN)
        return true;
    return device == DEVICE_HOST ? set->host : set->numbered[device / 64] >> (device % 64) & 1;
}

enum page_type {
    PAGE_NORMAL = 0,
    PAGE_HUGE = 1,
    PAGE_GIANT = 2,
};

enum record_kind {
    RECORD_START = 1,
    RECORD_END = 2, /* the capture was finished properly */
    RECORD_PROCESS = 3,
    RECORD_PROCESS_END = 4, /* by exit or exec */
    RECORD_MODULE = 5,
    RECORD_MAPPING = 6,
    RECORD_FRAME = 7,
    RECORD_SYMBOL = 8,
    RECORD_STACK = 9,
    RECORD_ALLOC = 10,
    RECORD_ALLOC_FAILED = 11,
    RECORD_FREE = 12,        /* made as the call begins, before the address can be reused */
    RECORD_FREE_FAILED = 13, /* takes back the same thread's last free of this address */
    RECORD_MARK = 14,
    RECORD_RANGE_START = 15,
    RECORD_RANGE_END = 16, /* has no id: it ends the thread's innermost open range */
    RECORD_LAUNCH = 17,
    RECORD_RUNTIME_INIT = 18,
    RECORD_RUNTIME_FINALIZE = 19,
    RECORD_LOSS = 20,
    RECORD_GAP = 21,
    RECORD_NOTICE = 22,
    RECORD_PYTHON_FRAME = 23,
    RECORD_PYTHON_SAMPLE = 24, /* the thread's Python stack has changed; made by --python-trace */
    RECORD_STEP_CALL = 25,     /* an entry to the function of --step-on symbol:LIB:NAME */
    RECORD_NAME = 26,
    RECORD_FACT = 27,
    RECORD_REUSABLE = 28, /* the streams have let go of a block whose free had `awaits_stream` */
    RECORD_VIRTUAL = 29,
    RECORD_OOM = 30,
    RECORD_DEVICE_MEMORY = 31,
    RECORD_OPERATOR_START = 32,
    RECORD_OPERATOR_END = 33,
    RECORD_ACCESS = 34,
    RECORD_SYSTEM_SAMPLE = 35,
    RECORD_PROCESS_SAMPLE = 36,
    RECORD_OOM_KILL = 37, /* the kernel killed the process for want of host memory */
    RECORD_REGION = 38,
    RECORD_MARKER = 39, /* the user asked for one at this time; it belongs to no process */
    RECORD_SCAN = 40,
    RECORD_UNREACHABLE = 41,
    RECORD_API_CALL = 42, /* made as the call ends, so after what it caused and the calls inside */
    RECORD_CALL_SITE = 44,
    RECORD_SOURCE = 45,
    RECORD_SEGMENT = 47,       /* follows the start of a recording's file, and numbers it from 1 */
    RECORD_CUT = 48,           /* the next segment begins with the state as it is here */
    RECORD_CARRIED = 49,       /* a part of that state */
    RECORD_MODULE_SERIAL = 50, /* tells the next module, which has no build id, across segments */
};

/* Always the first record. */
struct start_record {
    uint64_t wall_ns; /* since the Unix epoch, at time 0 */
    uint64_t stamp;   /* the {ts} of the run's file names, as a 14-digit number */
    const char *host, *kernel, *architecture, *tool_version;
    /* What --device chose. Others are recorded too, without stacks, so that frees can be paired. */
    struct device_set devices;
    bool stacks;                    /* false under --no-stacks */
    uint32_t c_depth, python_depth; /* from --call-stack; 0 leaves that CSV column empty */
    const char *step_on;            /* the text of --step-on, or NULL */
    uint64_t python_sample_ns;      /* the timer's period under --python-trace, else 0 */
};

/* One program image: a pid gets a new process after exec or reuse. */
struct process_record {
    uint32_t pid, parent_pid;
    int32_t rank;       /* -1 if unknown */
    bool attached_late; /* it was running before the recording began */
    const char *command;
};

/* An ELF file. */
struct module_record {
    uint32_t id;
    const char *path;
    const char *build_id; /* hexadecimal, or NULL */
};

/* A module's code in a process. An address there is `bias` plus the address in the ELF file. */
struct mapping_record {
    uint32_t module;
    uint64_t start, end, bias;
};

/* A place in a stack. */
struct frame_record {
    uint32_t id;
    uint32_t module;  /* 0 for code that is in no file, and then the address is the process's */
    uint64_t address; /* in the ELF file; for a caller, the return address */
};

/*
 * A name for a frame. Inlining gives a frame several, innermost first. They come later than the
 * events that use the frame, and never if nothing is known.
 */
struct symbol_record {
    uint32_t frame;
    const char *function, *file; /* either can be NULL */
    uint32_t line;               /* 0 if unknown */
    bool inlined;
    uint64_t offset; /* of the frame's address from the start of the function; 0 if inlined */
};

/* The call instruction that ends at a frame's address. Like a name, it comes late or never. */
struct call_site_record {
    uint32_t frame;
    uint8_t size;
    const char *text;   /* disassembled */
    const char *callee; /* NULL if unknown */
};

enum source_outcome {
    SOURCE_STORED = 0,
    SOURCE_MISSING = 1,
    SOURCE_DENIED = 2,
    SOURCE_IRREGULAR = 3,
    SOURCE_NOT_TEXT = 4,
    SOURCE_TOO_LARGE = 5,
    SOURCE_NO_ROOM = 6,
    SOURCE_PROCESS_GONE = 7,
    SOURCE_UNREADABLE = 8,
    SOURCE_AMBIGUOUS = 9, /* one path has two texts */
    SOURCE_OUTCOME_COUNT
};

/* A piece of a file that --source stored, or why it did not. A stored one outranks a refusal. */
struct source_record {
    const char *path; /* as frames have it */
    enum source_outcome outcome;
    uint64_t hash; /* of the whole text. This and the rest are only for SOURCE_STORED */
    uint32_t size, offset;
    const char *text;
};

/* A line of Python. It takes its id from the same count as native frames. */
struct python_frame_record {
    uint32_t id;
    const char *function, *file; /* NULL if they could not be read */
    uint32_t line;               /* 0 if unknown */
    uint32_t first_line;         /* of the function */
};

enum python_part {
    PYTHON_UNKNOWN = 0, /* the process runs no Python that can be read */
    PYTHON_WHOLE = 1,
    PYTHON_CUT = 2,    /* the outermost Python frames are missing */
    PYTHON_ABSENT = 3, /* the process runs Python, and this thread was in none */
    PYTHON_LOST = 4,   /* the ring was too full for its Python frames */
};

/*
 * Python frames stand where the interpreter's native ones were, and those are left out: they vary
 * as the interpreter specialises a line, which would split one site into several.
 */
struct stack_record {
    uint32_t id;
    bool cut; /* the outermost native frames are missing */
    uint32_t depth;
    const uint32_t *frames; /* innermost first, starting in the probed function */
    enum python_part python;
};

/* A text that many records use, such as the name of a function. */
struct name_record {
    uint32_t id;
    const char *text;
};

/* Something that is known about the recording, or about the record's process. See facts.h. */
struct fact_record {
    const char *key, *value;
};

/* Each form has addresses of its own: a handle can equal a block's address. */
enum block_form {
    FORM_PLAIN = 0,
    FORM_HANDLE = 1,     /* physical memory from halMemCreate; the address is its handle */
    FORM_REGISTERED = 2, /* host memory that existed already, and was pinned */
    FORM_MAPPED = 3,     /* anonymous pages; a free has a size, and can cover any part */
};

/* A pool's own figures for the device, after the call. */
struct pool_totals {
    bool known;
    uint64_t allocated, reserved;
    uint64_t active; /* allocated, plus what awaits a stream */
};

/*
 * A free has its layer, form, address and totals. It has a size only for FORM_MAPPED or with
 * totals, a device only with totals, and a stack only where one was taken. A failed call has a
 * status.
 * A realloc or mremap that fails takes its free back with status 0, so that it counts once.
 */
struct memory_record {
    enum layer layer;
    int32_t device;
    uint64_t address, size;
    uint32_t stack;      /* 0 if there is none */
    bool stack_lost;     /* one was wanted, but the ring was too full */
    uint32_t status;     /* of a failed call */
    enum page_type page; /* this and the next two are the HAL's; 0 in other layers */
    uint8_t space, owner_module;
    enum block_form form;
    bool awaits_stream; /* the pool cannot reuse the freed block until its RECORD_REUSABLE */
    uint32_t api;       /* the name of the function that the job called, or 0 */
    uint32_t owner;     /* a name that an imported dump gave, such as PTA@model@weight, or 0 */
    uint64_t requested; /* the size before padding, or 0 if unknown */
    uint64_t stream;    /* or 0 */
    struct pool_totals totals;
    uint64_t dump_id;     /* 1 + the ID of an imported allocation's row, or 0 */
    uint64_t correlation; /* of the innermost timed call that was open, or 0 */
    /* Under --sample-stacks, an allocation lost its draw, or won at odds of 1 in 2^stack_odds. */
    bool unsampled;
    uint8_t stack_odds;
};

#define MAX_STACK_ODDS 30

/* Its stack, unless that is there by chance. Steps must not depend on a draw. */
static inline uint32_t certain_stack(const struct memory_record *call)
{
    return call->stack_odds ? 0 : call->stack;
}

/* None of these is an allocation. halMemCreate and halMemRelease are, as FORM_HANDLE. */
enum virtual_call {
    VIRTUAL_RESERVE = 0,      /* address, size */
    VIRTUAL_UNRESERVE = 1,    /* address */
    VIRTUAL_MAP = 2,          /* address, size, handle */
    VIRTUAL_UNMAP = 3,        /* address */
    VIRTUAL_RETAIN = 4,       /* handle, address; it needs a release of its own */
    VIRTUAL_IMPORT = 5,       /* handle, device; another process owns the memory */
    VIRTUAL_IPC_OPEN = 6,     /* address; another process owns the memory */
    VIRTUAL_IPC_CLOSE = 7,    /* address */
    VIRTUAL_SEGMENT_ADD = 8,  /* address, size, device: known from a pool, and not from the HAL */
    VIRTUAL_SEGMENT_DROP = 9, /* address, size */
    VIRTUAL_CALL_COUNT
};

/* Only successful calls are recorded. */
struct virtual_record {
    enum virtual_call call;
    int32_t device; /* DEVICE_UNKNOWN if the call names none */
    uint64_t address, size, handle;
    uint32_t stack;
};

/* A request that was refused for good. It is written once that is known, so after `failed_at`. */
struct oom_record {
    enum layer layer; /* that was asked */
    int32_t device;
    uint64_t size;        /* 0 if unknown */
    bool size_is_segment; /* it is what a pool asked the driver for; the tensor's is unknown */
    uint64_t failed_at;
    uint32_t stack, api;
    uint8_t owner_module;
};

/* What the driver told the job. */
struct device_memory_record {
    int32_t device;
    uint64_t total, free;
};

enum operator_source {
    OPERATOR_ATEN = 0, /* torch_npu's, on the calling thread */
    OPERATOR_ACLNN = 1,
    OPERATOR_ATB = 2,
};

/* Operators nest, by thread and source. Every start has an end: at once, if none can be seen. */
struct operator_record {
    enum operator_source source;
    uint32_t name; /* 0 if unknown */
    uint64_t workspace, workspace_size;
};

enum access_kind {
    ACCESS_UNKNOWN = 0,
    ACCESS_READ = 1,
    ACCESS_WRITE = 2,
};

/* An inferred one is a word among a launch's arguments. It counts only inside a live block. */
struct access_record {
    enum access_kind kind;
    bool inferred;
    uint64_t address, size;        /* the size is 0 if unknown */
    uint32_t by;                   /* the name of the operator or kernel, or 0 */
    uint32_t dtype, format, shape; /* names, or 0 */
};

struct system_sample_record {
    uint64_t total, used;
};

/* 0 stands for a figure that was not read this time, or for no limit. */
struct process_sample_record {
    uint64_t vss, rss, pss;
    uint64_t cgroup_used, cgroup_limit;
};

/* A line of a process's memory map. */
struct region_record {
    bool first; /* it begins a new map, in place of the one before */
    uint64_t start, end;
    const char *permissions, *name; /* the name is NULL for anonymous memory */
};

/* A search for pointers. The live heap blocks that no RECORD_UNREACHABLE follows for have one. */
struct scan_record {
    uint64_t pause_ns, bytes_read;
};

struct unreachable_record {
    uint64_t address;
    enum block_form form;
    bool indirectly; /* only other unreachable blocks point to it */
};

/* Ranges nest separately for each. */
enum mark_source {
    MARK_MSTX = 0,
    MARK_RECORD_FUNCTION = 1, /* PyTorch's; its optimizers open one called Optimizer.step#... */
};

/* A range's end has only its source. */
struct mark_record {
    const char *message; /* NULL if the job gave none */
    bool unreadable;     /* it gave one that could not be read */
    enum mark_source source;
    uint32_t stack; /* where a record_function range was opened: Python frames only. Or 0 */
};

enum kernel_naming {
    NAMED_BY_CALL = 0,
    NAMED_BY_HANDLE = 1, /* read from the runtime's own object */
    NAMED_BY_REGISTRATION = 2,
    NAMED_BY_OPERATOR = 3, /* the name is the enclosing operator's, and not the kernel's */
};

/* Of a launch whose stream could not be read. 0 is the default stream. */
#define STREAM_UNKNOWN UINT64_MAX

struct launch_record {
    uint64_t handle, stream; /* the handle is a stub or a binary's; 0 if the call has none */
    uint32_t blocks;         /* 0 if the call has none */
    const char *name;        /* NULL if unknown */
    enum kernel_naming naming;
    bool is_graph;        /* one call replays a whole graph of kernels */
    uint64_t correlation; /* of the innermost timed call that was open, or 0 */
};

enum api_category {
    API_OTHER = 0,
    API_MEMORY = 1,
    API_COPY = 2,
    API_SET = 3,
    API_LAUNCH = 4,
    API_SYNC = 5,
    API_STREAM = 6,
    API_EVENT = 7,
    API_COLLECTIVE = 8,
    API_CATEGORY_COUNT
};

enum api_ending {
    API_RETURNED = 0,
    API_NEVER_RETURNED = 1, /* it threw or jumped out, or its thread or the recording ended */
    API_END_UNSEEN = 2,     /* the function's exits cannot all be probed, or events were lost */
};

enum copy_direction {
    COPY_UNKNOWN = 0, /* the call leaves it to the runtime */
    COPY_HOST_TO_HOST = 1,
    COPY_HOST_TO_DEVICE = 2,
    COPY_DEVICE_TO_HOST = 3,
    COPY_DEVICE_TO_DEVICE = 4,
    COPY_DIRECTION_COUNT
};

#define DATA_TYPE_UNKNOWN 255

/*
 * A call that --api timed. Only one that returned has a status and a duration, which is from
 * `start` to the record's time.
 */
struct api_record {
    uint32_t name;
    enum api_category category;
    enum api_ending ending;
    uint32_t status;
    uint64_t start;
    uint64_t nested_ns;   /* of its duration, spent in other timed calls */
    uint64_t correlation; /* counts the calls of its process, from 1 */
    uint64_t parent;      /* the correlation of the timed call around it, or 0 */
    /* It carries out its parent, as rtMemcpy does aclrtMemcpy: count bytes and launches once. */
    bool repeats_parent;
    uint32_t stack;  /* starts in the caller, and may hold nothing more; 0 if there is none */
    uint64_t stream; /* STREAM_UNKNOWN if the call has none, or it could not be read */
    bool async;      /* of a copy or set */
    uint64_t bytes;  /* of a copy, a set or a request for memory; 0 if unknown */
    enum copy_direction direction;
    uint32_t value;    /* of a set */
    uint64_t count;    /* of a collective's elements; 0 if unknown */
    uint8_t data_type; /* of a collective: an HcclDataType, or DATA_TYPE_UNKNOWN */
};

/* Events that were lost between `since` and the record's time. */
struct loss_record {
    uint64_t events, since;
};

/* From `since` to the record's time, a process had a library mapped and no probes on it. */
struct gap_record {
    uint32_t pid, module;
    uint64_t since;
    bool hides_blocks; /* the library is the HAL, which a job calls as soon as it has loaded it */
};

/* A sentence about something that could not be traced. */
struct notice_record {
    const char *text;
    bool hides_events; /* an unknown number of them */
};

/* In the order in which a segment has them. All but the last are of the record's process. */
enum carried_part {
    CARRIED_ACTIVITY = 0,
    CARRIED_STEPS = 1,
    CARRIED_RANGE = 2,
    CARRIED_PROCESS = 3,
    CARRIED_DEVICE = 4,
    CARRIED_BOOK = 5,
    CARRIED_SITE = 6,
    CARRIED_STRAYS = 7,
    CARRIED_BLOCK = 8,
    CARRIED_AWAITING = 9,
    CARRIED_LAST_FREE = 10,
    CARRIED_LAST_UNMAP = 11,
    CARRIED_POOL_SEGMENT = 12,
    CARRIED_VIRTUAL = 13,
    CARRIED_HANDLE = 14,
    CARRIED_MAPPING = 15,
    CARRIED_ADDRESS = 16,
    CARRIED_TIMELINE = 17,
    CARRIED_HISTORY = 18,
    CARRIED_RUN = 19, /* the events of the segment follow it */
    CARRIED_PART_COUNT
};

#define MAX_CARRIED_VALUES 256

/* What a segment takes over from the one before. None of it is an event. See carried.h. */
struct carried_record {
    enum carried_part part;
    enum layer layer;
    int32_t device;
    uint32_t stack, api, owner;
    uint64_t address;
    uint32_t count;
    const uint64_t *values;
    bool unsampled; /* the site that it is about is its book's unsampled one */
};

/*
 * Ids of processes, modules, frames, stacks and names count up from 1, and each is defined before
 * it is used. Times never decrease. Pointers are valid only while the record is being pushed.
 */
struct record {
    enum record_kind kind;
    uint64_t time;    /* nanoseconds from the capture's start */
    uint32_t process; /* 0 in definitions, gaps, notices, and losses of no known process */
    uint32_t tid;     /* of what a thread did */
    union {
        const struct start_record *start;
        struct process_record new_process;
        struct module_record module;
        struct mapping_record mapping;
        struct frame_record frame;
        struct python_frame_record python_frame;
        struct symbol_record symbol;
        struct call_site_record call_site;
        struct source_record source;
        struct stack_record stack;
        struct memory_record memory;
        struct mark_record mark; /* of a mark or a range */
        uint32_t
            sampled_stack; /* Python frames only; 0 when the thread has left Python or exited */
        struct launch_record launch;
        struct api_record api;
        struct loss_record loss;
        struct gap_record gap;
        struct notice_record notice;
        struct name_record name;
        struct fact_record fact;
        struct virtual_record virtual_memory;
        struct oom_record oom;
        struct device_memory_record device_memory;
        struct operator_record op;
        struct access_record access;
        struct system_sample_record system_sample;
        struct process_sample_record process_sample;
        struct region_record region;
        struct scan_record scan;
        struct unreachable_record unreachable;
        uint32_t serial; /* of a segment or a module */
        struct carried_record carried;
    };
};

static inline bool is_torch_range(const struct record *record)
{
    return (record->kind == RECORD_RANGE_START || record->kind == RECORD_RANGE_END) &&
           record->mark.source == MARK_RECORD_FUNCTION;
}

struct sink {
    int (*push)(void *context, const struct record *record);
    void *context;
};
