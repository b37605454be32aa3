/* The times of one dump file: their unit, and whether a spreadsheet has rounded them. */
#pragma once

#include "import/dump_row.h"

/* Start each file with zeroes. */
struct dump_clock {
    uint64_t rows, first_row, first_value;
    uint64_t rounding; /* what a time is a multiple of if only its first 15 digits are left */
    bool has_exact_time, has_15th_digit;
};

int dump_clock_read(struct dump_clock *clock, const struct dump_row *row, uint64_t *nanoseconds);
/* At the end of the file. */
int dump_clock_check(const struct dump_clock *clock, const char *path);
