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

/* A free has only its layer and address, and a failed one its status too. */
struct memory_record {
    enum layer layer;
    int32_t device;
    uint64_t address, size;
    uint32_t stack;      /* 0 if there is none */
    bool stack_lost;     /* one was wanted, but the ring was too full */
    uint32_t status;     /* of a failed call */
    enum page_type page; /* this and the next two are the HAL's; 0 in other layers */
    uint8_t space, owner_module;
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

struct launch_record {
    uint64_t handle, stream; /* the handle is a stub or a binary's; 0 if the call has none */
    uint32_t blocks;         /* 0 if the call has none */
    const char *name;        /* NULL if unknown */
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

/*
 * Ids of processes, modules, frames and stacks count up from 1, and each is defined before it is
 * used. Times never decrease. Pointers are valid only while the record is being pushed.
 */
struct record {
    enum record_kind kind;
    uint64_t time;    /* nanoseconds from the capture's start */
    uint32_t process; /* 0 in definitions, gaps, notices, and losses of no known process */
    uint32_t
        tid; /* of the events, RECORD_ALLOC to RECORD_RUNTIME_FINALIZE, samples and step calls */
    union {
        const struct start_record *start;
        struct process_record new_process;
        struct module_record module;
        struct mapping_record mapping;
        struct frame_record frame;
        struct python_frame_record python_frame;
        struct symbol_record symbol;
        struct stack_record stack;
        struct memory_record memory;
        struct mark_record mark; /* of a mark or a range */
        uint32_t
            sampled_stack; /* Python frames only; 0 when the thread has left Python or exited */
        struct launch_record launch;
        struct loss_record loss;
        struct gap_record gap;
        struct notice_record notice;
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
