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
    LIBRARY_PYTHON,
    LIBRARY_OTHER, /* any other file; it can have mstx's functions compiled in */
};

/* Where a library's rows are found. */
enum finder {
    FIND_SYMBOLS,
    FIND_METHODS,          /* in a Python method table */
    FIND_IMPORTED_METHODS, /* in one that exists only in a process that has imported the module */
    FIND_CODE_DESTRUCTOR,
};

struct library {
    const char *file_names[3]; /* a version may follow one */
    /* Bystanders use it too, so that probes are bound to each traced process. */
    bool per_process;
    bool plain_c; /* no exception passes through its functions, and they run no one else's code */
    bool huge;    /* searching it takes long enough to hold up other libraries */
    enum finder finder;
    const char *python_module; /* for FIND_IMPORTED_METHODS */
};

/* What a call means, and so which arguments its row lists. */
enum call_kind {
    CALL_HAL_ALLOC,     /* pointer to the address, size, flag */
    CALL_HAL_FREE,      /* address */
    CALL_TENSOR_NEW,    /* address, size */
    CALL_TENSOR_DELETE, /* address */
    CALL_MARK,          /* message */
    CALL_RANGE_START,   /* message */
    CALL_RANGE_END,
    CALL_LAUNCH,       /* handle, stream, blocks */
    CALL_NAMED_LAUNCH, /* name, stream */
    CALL_INIT,
    CALL_FINALIZE,
    CALL_PYTHON_MARK,        /* tuple, keywords */
    CALL_PYTHON_RANGE_START, /* tuple, keywords */
    CALL_PYTHON_RANGE_END,
    CALL_LABEL_START, /* a std::string */
    CALL_LABEL_END,
    CALL_STEP,
    CALL_CODE_FREED, /* the code object */
};

struct call_shape {
    uint16_t argument_count;
    uint16_t actions; /* enum probe_action */
    bool returns_object;
};

struct catalogue_row {
    const char *symbol; /* a final * stands for any ending */
    enum library_id library;
    enum call_kind kind;
    uint8_t arguments[PROBE_ARGS]; /* positions in the prototype; `this` is 0 */
    /* Without it the library's books would be wrong, so that none of its rows is used. */
    bool essential;
};

extern const struct library libraries[LIBRARY_OTHER + 1];
extern const struct catalogue_row catalogue[];
extern const size_t catalogue_size;

enum library_id library_by_file_name(const char *name);
/* Whether its calls are recorded. The interpreter's probe only helps to name others' stacks. */
bool library_is_traced(enum library_id library);
/* The row for the symbol that --step-on names. */
const struct catalogue_row *catalogue_step_row(void);
bool file_name_matches(const char *name, const char *wanted);
const struct call_shape *call_shape_of(const struct catalogue_row *row);
bool row_applies_to(const struct catalogue_row *row, enum library_id library);
