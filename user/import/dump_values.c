/* The numbers in a dump's cells, and what a spreadsheet does to them. */
#include "import/dump_row.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum number_fault {
    NUMBER_FINE,
    NUMBER_MALFORMED,
    NUMBER_ROUNDED,
    NUMBER_TOO_LARGE,
};

char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
        text[--length] = '\0';
    return text;
}

bool is_absent(const char *text)
{
    return !*text || !strcasecmp(text, "N/A");
}

static enum number_fault parse_hexadecimal(const char *digits, uint64_t *value)
{
    if (!*digits || digits[strspn(digits, DIGITS "abcdefABCDEF")])
        return NUMBER_MALFORMED;
    errno = 0;
    *value = strtoull(digits, NULL, 16);
    return errno ? NUMBER_TOO_LARGE : NUMBER_FINE;
}

/* 12.0 and 1.20E+2 are whole numbers with every digit given. 1.2E+2 has lost one. */
static enum number_fault parse_decimal(const char *text, uint64_t *value)
{
    size_t whole = strspn(text, DIGITS), fraction = 0, exponent = 0;
    const char *rest = text + whole;

    if (*rest == '.' || (*rest == ',' && strpbrk(rest, "eE"))) {
        fraction = strspn(rest + 1, DIGITS);
        rest += 1 + fraction;
    }
    if (*rest == 'e' || *rest == 'E') {
        rest += 1 + (rest[1] == '+');
        if (!isdigit((unsigned char)*rest))
            return NUMBER_MALFORMED;
        exponent = strtoul(rest, NULL, 10);
        rest += strspn(rest, DIGITS);
    } else if (fraction == 3) {
        return NUMBER_MALFORMED; /* 1.000 is a thousand in much of the world */
    }
    if (!whole || *rest)
        return NUMBER_MALFORMED;
    if (exponent > fraction)
        return NUMBER_ROUNDED;
    *value = 0;
    for (size_t i = 0; i < whole + fraction; i++) {
        unsigned digit = (unsigned)(text[i + (i >= whole)] - '0');

        if (i >= whole + exponent && digit)
            return NUMBER_MALFORMED;
        if (i < whole + exponent && (__builtin_mul_overflow(*value, 10, value) ||
                                     __builtin_add_overflow(*value, digit, value)))
            return NUMBER_TOO_LARGE;
    }
    return NUMBER_FINE;
}

int dump_number(const struct dump_row *row, enum dump_column column, const char *text,
                uint64_t maximum, uint64_t *value)
{
    enum number_fault fault = strncasecmp(text, "0x", 2) ? parse_decimal(text, value)
                                                         : parse_hexadecimal(text + 2, value);

    if (fault == NUMBER_ROUNDED)
        return fail_cell(row, column,
                         "'%.40s' has lost digits, as a long number does in a spreadsheet; give "
                         "the dump as it was written, or open its columns as text",
                         text);
    if (fault == NUMBER_MALFORMED && !*text)
        return fail_cell(row, column, "a number is missing; give the dump as it was written");
    if (fault == NUMBER_MALFORMED)
        return fail_cell(row, column,
                         "'%.40s' is not a whole number in plain digits, with no separators; give "
                         "the dump as it was written",
                         text);
    if (fault == NUMBER_TOO_LARGE || *value > maximum)
        return fail_cell(row, column, "'%.40s' is too large; give the dump as it was written",
                         text);
    return 0;
}
