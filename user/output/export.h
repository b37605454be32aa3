/* The file formats that a capture can be exported to. */
#pragma once

#include "analysis/summary.h"
#include "base/safe_file.h"

struct export_request {
    const struct summary *summary;
    const struct folder *folder;
    uint64_t stamp;                 /* the {ts} of the file names */
    uint32_t c_depth, python_depth; /* frames in the CSV's stack columns; 0 leaves one empty */
    struct progress *progress;
};

/* Relative to the request's folder, such as "trace/npu0_trace_20260102030405.json". */
struct export_path {
    char text[96];
};

/* Start with zeroes, and release with array_free(&written.paths). */
struct export_written {
    ARRAY(struct export_path) paths;
};

struct export_job;

/* A format's files are {subfolder}/{stem}_{ts}.{extension}. */
struct export_format {
    const char *name;
    const char *subfolder, *extension;
    const char *main_stem; /* of the file that it always writes, or a pattern for them all */
    int (*write)(struct export_job *job);
    bool needs_python_samples;
};

/* Ends with a row whose name is NULL. */
extern const struct export_format export_formats[];

/* NULL, with no message, for an unknown name. */
const struct export_format *export_format_by_name(const char *name);
/* A bit for each row of export_formats that only a recording with --python-trace can give. */
unsigned export_formats_needing_samples(void);
bool export_exists(const struct export_format *format, const struct folder *folder, uint64_t stamp);
/* Replaces files of the same names, and appends their paths to `written`. */
int export_write(const struct export_format *format, const struct export_request *request,
                 struct export_written *written);
