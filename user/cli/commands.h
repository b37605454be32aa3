/* The commands. Each returns the exit status, having printed any error. */
#pragma once

#include "cli/options.h"

struct command_row {
    const char *name;
    enum command command;
    const char *usage, *purpose;
    int (*run)(const struct options *options);
};

/* Ends with a row whose name is NULL. The first is the default. */
extern const struct command_row command_rows[];

int run_record(const struct options *options);
int run_report(const struct options *options);
int run_export(const struct options *options);
int run_compare(const struct options *options);
int run_hotspots(const struct options *options);
int run_doctor(const struct options *options);
int run_help(const struct options *options);

void print_version(void);
void print_backend(enum backend backend);
