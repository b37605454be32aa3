/* The file formats that a capture can be exported to. */
#pragma once

#include "analysis/summary.h"
#include "base/safe_file.h"

/* When LeakDiag logs are taken, apart from at the end. */
struct log_schedule {
    bool each_step;
    uint64_t period_ns;
};

/* Rows that --events and --level can leave out of the dump. */
enum dump_rows {
    ROWS_OF_BLOCKS = 1 << 0,
    ROWS_OF_OPERATORS = 1 << 1,
    ROWS_OF_KERNELS = 1 << 2,
    ROWS_OF_ACCESSES = 1 << 3,
};

struct export_request {
    const struct summary *summary;
    const struct folder *folder;
    uint64_t stamp;                 /* the {ts} of the file names */
    uint32_t c_depth, python_depth; /* frames in the CSV's stack columns; 0 leaves one empty */
    struct progress *progress;
    struct log_schedule logs;
    unsigned rows_left_out; /* enum dump_rows */
};

/* Relative to the request's folder, such as "trace/npu0_trace_20260102030405.json". */
struct export_path {
    char text[160];
};

/* Start with zeroes, and release with array_free(&written.paths). */
struct export_written {
    ARRAY(struct export_path) paths;
};

struct export_job;

enum format_use {
    FORMAT_ON_REQUEST,
    FORMAT_BY_DEFAULT,
    FORMAT_OF_SAMPLES, /* only a recording with --python-trace can give it, and does by default */
};

/* A format's files are {subfolder}/{stem}_{ts}.{extension}. */
struct export_format {
    const char *name;
    const char *subfolder, *extension; /* the subfolder can be NULL */
    const char *main_stem; /* of the file that it always writes, or a pattern for them all */
    int (*write)(struct export_job *job);
    enum format_use use;
};

/* Ends with a row whose name is NULL. */
extern const struct export_format export_formats[];

/* NULL, with no message, for an unknown name. */
const struct export_format *export_format_by_name(const char *name);
/* The bit of a format that exists. */
unsigned export_format_bit(const char *name);
/* A bit for each row of export_formats with that use. */
unsigned export_formats_with(enum format_use use);
bool export_exists(const struct export_format *format, const struct folder *folder, uint64_t stamp);
/* Replaces files of the same names, and appends their paths to `written`. */
int export_write(const struct export_format *format, const struct export_request *request,
                 struct export_written *written);
