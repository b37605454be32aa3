/* What the writer of a format works with. */
#pragma once

#include "output/export.h"

struct export_job {
    const struct export_request *request;
    const struct export_format *format;
    struct folder folder; /* the format's own */
    ARRAY(struct draft) drafts;
    struct export_written *written;
    uint64_t published_size;
};

/* Begins the file {stem}_{ts}.{extension}. It is published if the whole job succeeds. */
FILE *export_open(struct export_job *job, const char *stem);
/* The suffix goes straight after {ts}. */
FILE *export_open_with_suffix(struct export_job *job, const char *stem, const char *suffix);
/* Publishes the files that are open, without waiting for the job's end. */
int export_publish(struct export_job *job);
/* Stops a long job early once a write has failed, or its files have grown too large. */
int export_check(const struct export_job *job, FILE *out);
/* For bytes that are not in the job's files yet. */
int export_check_size(const struct export_job *job, uint64_t size);
/* Says why, from errno. */
int export_fail_to_write(const struct export_job *job);

int dump_csv_write(struct export_job *job);
int trace_write(struct export_job *job);
int html_write(struct export_job *job);
int python_trace_write(struct export_job *job);
int db_write(struct export_job *job);
int leakdiag_write(struct export_job *job);
int snapshot_write(struct export_job *job);
int pprof_write(struct export_job *job);
int folded_write(struct export_job *job);
int hotspots_write(struct export_job *job);
int jsonl_write(struct export_job *job);
