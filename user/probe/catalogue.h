/* What is probed. A new symbol is a new row. */
#pragma once

#include "probe_event.h"

#include "base/util.h"

enum library_id {
    LIBRARY_HAL,
    LIBRARY_RUNTIME,
    LIBRARY_ACL,
    LIBRARY_MSTX,
    LIBRARY_MSTX_MODULE,
    LIBRARY_TORCH_NPU,
    LIBRARY_C10,
    LIBRARY_TORCH_CPU,
    LIBRARY_NNOPBASE,
    LIBRARY_ATB,
    LIBRARY_MINDSPORE,
    LIBRARY_ALLOCATOR,
    LIBRARY_PYTHON,
    /* From here on, a file can have mstx's functions compiled in. */
    LIBRARY_TIMED, /* these two are known only to --api */
    LIBRARY_TIMED_OPERATORS,
    LIBRARY_OTHER,
};

/* Where a library's rows are found. */
enum finder {
    FIND_SYMBOLS,
    FIND_METHODS, /* in a Python method table */
    FIND_CODE_DESTRUCTOR,
};

struct library {
    const char *file_names[5]; /* a version may follow one; a final * stands for any ending */
    bool scattered; /* several files have such a name, and one without any row is not it */
    /* Bystanders use it too, so that probes are bound to each traced process. */
    bool per_process;
    bool plain_c; /* no exception passes through its functions, and they run no one else's code */
    bool huge;    /* searching it takes long enough to hold up other libraries */
    bool has_api; /* --api looks in it */
    enum finder finder;
    unsigned needs; /* enum feature: without it, the file is like any other */
    /* Its marks are methods of this module, whose table exists only once that is imported. */
    const char *python_module;
    const char *python_folder; /* where it is, below a folder of PYTHONPATH */
};

#define PROBE_STACKS (PROBE_STACK | PROBE_PYTHON_STACK)
#define PROBE_FREE_STACKS (PROBE_STACKS | PROBE_FREES)

struct call_shape {
    uint32_t argument_count;
    uint32_t actions; /* enum probe_action */
    bool returns_object;
    bool throws; /* although the rest of its library is plain C */
    bool ends_in_busy_code;
    /*
     * Signal handlers call it. From an alternate stack, a return probe on it can make the kernel
     * forget that of the interrupted call, and then kill the process when that call returns.
     */
    bool runs_in_handlers;
};

struct catalogue_row {
    const char *symbol; /* a final * stands for any ending */
    enum library_id library;
    uint16_t kind;                 /* from include/calls/ */
    uint8_t arguments[PROBE_ARGS]; /* positions in the prototype; `this` is 0 */
    /* Without it the library's books would be wrong, so that none of its rows is used. */
    bool essential;
    unsigned needs; /* enum feature */
};

/*
 * Rows are attached in their order, perhaps while the job runs. What ends a block or a range comes
 * before what starts one, so that no start is seen whose end would be missed.
 */
struct call_family {
    const struct catalogue_row *rows;
    size_t row_count;
    const struct call_shape *shapes; /* by KIND_INDEX */
};

extern const struct call_family driver_calls, tensor_calls, mark_calls, launch_calls,
    framework_calls;
extern const struct call_family torch_npu_calls, custom_calls, heap_calls;

#define MAX_CATALOGUE_ROWS 4096

extern const struct library libraries[LIBRARY_OTHER + 1];
/* Every family's rows, and then those that were added. */
extern struct catalogue_row catalogue[MAX_CATALOGUE_ROWS];
extern size_t catalogue_size;

/* These two change the catalogue, so they come before anything is searched. */
void catalogue_enable(unsigned features);
const struct catalogue_row *catalogue_add(const struct catalogue_row *row);

bool library_is_enabled(enum library_id library);
enum library_id library_by_file_name(const char *name);
/* Whether its calls are recorded. The interpreter's probe only helps to name others' stacks. */
bool library_is_traced(enum library_id library);
/* For a kind that has one row, of LIBRARY_OTHER, which no search by name finds. */
const struct catalogue_row *catalogue_row_of(uint16_t kind);
bool file_name_matches(const char *name, const char *wanted);
const struct call_shape *call_shape_of(const struct catalogue_row *row);
bool row_applies_to(const struct catalogue_row *row, enum library_id library);
/* Whether it is a method of its library's `python_module`, and no symbol. */
bool row_is_imported(const struct catalogue_row *row);
