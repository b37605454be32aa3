/* The command line. */
#pragma once

#include "analysis/diagnosis_options.h"
#include "cli/options_live.h"
#include "cli/options_vendor.h"
#include "compare/options.h"
#include "hotspots/options.h"
#include "ledger/filter.h"
#include "output/export.h"
#include "output/view.h"
#include "record/record_options.h"
#include "target/procfs.h"

enum exit_status {
    EXIT_FINE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_GATE = 3,
};

enum command {
    COMMAND_RECORD = 1 << 0,
    COMMAND_REPORT = 1 << 1,
    COMMAND_EXPORT = 1 << 2,
    COMMAND_DOCTOR = 1 << 3,
    COMMAND_COMPARE = 1 << 4,
    COMMAND_HOTSPOTS = 1 << 5,
    COMMAND_TOP = 1 << 6,
};

#define TRACERS (COMMAND_RECORD | COMMAND_TOP)
#define READERS (COMMAND_REPORT | COMMAND_EXPORT | COMMAND_COMPARE | COMMAND_HOTSPOTS)

#define DEFAULT_OUTPUT "leaksDumpResults"
#define OUTPUT_TO_STDOUT "-"

struct options {
    enum command command;
    bool help, version;

    pid_list pids;
    bool all_npus;
    char **launch; /* the command's arguments, or NULL */
    ARRAY(const char *) inputs;

    uint64_t duration_ns; /* 0 is no limit */
    uint64_t buffer_size;
    uint64_t max_disk; /* 0 for the default */
    bool no_stacks, no_return_probes, full_command, python_trace;
    const char *step_on; /* a valid rule, or NULL */
    struct record_options record;
    struct live_options live;

    const char *output;
    bool stream;
    unsigned formats; /* a bit for each row of export_formats */
    bool formats_given, call_stack_given;
    uint32_t c_depth, python_depth;
    struct log_schedule logs;

    struct filter filter;
    const struct view *view;
    struct view_options showing;
    bool json, csv;
    struct diagnosis_options diagnosis;
    struct compare_options compare;
    struct hotspot_options hotspots;
    struct vendor_choices vendor;
};

/* Fails on wrong usage. Free the options either way. */
int options_parse(struct options *options, int argc, char **argv);
void options_free(struct options *options);
