#include "import/dump_clock.h"

#include <inttypes.h>

/* Since September 2001 the time has had 16 digits in microseconds, and 19 in nanoseconds. */
#define SIXTEEN_DIGITS UINT64_C(1000000000000000)
#define NINETEEN_DIGITS (1000 * SIXTEEN_DIGITS)
#define MAX_TIME (UINT64_C(1) << 62)

/* So many real times end in zeroes by chance less than once in a billion files. */
#define ROWS_TO_JUDGE_NS 3
#define ROWS_TO_JUDGE_US 10

int dump_clock_read(struct dump_clock *clock, const struct dump_row *row, uint64_t *nanoseconds)
{
    uint64_t value;

    if (dump_number(row, COLUMN_TIME, row->cells[COLUMN_TIME], MAX_TIME, &value))
        return -1;
    if (!clock->rows++) {
        clock->first_row = row->number;
        clock->first_value = value;
        clock->rounding = value >= NINETEEN_DIGITS ? 10000 : 10;
    }
    bool is_date = value >= SIXTEEN_DIGITS, is_ns = value >= NINETEEN_DIGITS;
    if (is_date != (clock->first_value >= SIXTEEN_DIGITS) ||
        is_ns != (clock->first_value >= NINETEEN_DIGITS))
        return fail_cell(row, COLUMN_TIME,
                         "%" PRIu64 " and row %" PRIu64 "'s %" PRIu64 " cannot be of one clock; "
                         "give the dump as it was written",
                         value, clock->first_row, clock->first_value);
    if (!is_ns && (is_date || row->header->microseconds) && value > MAX_TIME / 1000)
        return fail_cell(
            row, COLUMN_TIME,
            "%" PRIu64
            " is no date in microseconds or nanoseconds; give the dump as it was written",
            value);
    clock->has_exact_time |= !is_date || value % clock->rounding;
    clock->has_15th_digit |= value % (10 * clock->rounding) != 0;
    *nanoseconds = !is_ns && (is_date || row->header->microseconds) ? value * 1000 : value;
    return 0;
}

/* Times that are all coarser still were made so, and not by a spreadsheet. */
int dump_clock_check(const struct dump_clock *clock, const char *path)
{
    if (clock->has_exact_time || !clock->has_15th_digit ||
        clock->rows < (clock->rounding == 10 ? ROWS_TO_JUDGE_US : ROWS_TO_JUDGE_NS))
        return 0;
    return fail_cell(
        &(struct dump_row){path, .number = clock->first_row}, COLUMN_TIME,
        "%" PRIu64 " and every other time has been rounded to 15 digits, as a "
        "spreadsheet does; give the dump as it was written, or open its columns as text",
        clock->first_value);
}
