#include "import/dump_quotes.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define DIGITS "0123456789"
#define MIN_EVENT_LENGTH 4

bool looks_like_row(const char *line, char separator)
{
    size_t digits = strspn(line, DIGITS);

    if (!digits || line[digits] != separator)
        return false;
    const char *event = line + digits + 1;
    size_t letters = strspn(event, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_");
    return letters >= MIN_EVENT_LENGTH && event[letters] == separator;
}

/* Moves past a comma and a number, or a word that stands in for one. */
static bool skip_number(const char **text, const char *const *words)
{
    if (**text != ',')
        return false;
    ++*text;
    for (; *words; words++) {
        if (text_starts_with(*text, *words)) {
            *text += strlen(*words);
            return true;
        }
    }
    if (!isdigit((unsigned char)**text))
        return false;
    *text += strspn(*text, DIGITS "xabcdef.E+");
    return true;
}

/* The time, process, thread, device and pointer. */
static bool is_rest_of_row(const char *text)
{
    static const char *const none[] = {NULL}, *const absent[] = {"N/A", NULL},
                             *const device[] = {"N/A", "host", "cpu", NULL};

    return skip_number(&text, none) && skip_number(&text, absent) && skip_number(&text, absent) &&
           skip_number(&text, device) && skip_number(&text, absent) && *text == ',';
}

/* Just past the quote that closes a valid field, or NULL. */
static const char *skip_quoted(const char *field)
{
    for (const char *quote = strchr(field + 1, '"'); quote; quote = strchr(quote + 2, '"'))
        if (quote[1] != '"')
            return quote + 1;
    return NULL;
}

static struct raw_name find_quoted(const char *field)
{
    const char *valid_end = skip_quoted(field), *last = NULL;

    if (valid_end && is_rest_of_row(valid_end))
        return (struct raw_name){NAME_IS_VALID};
    for (const char *quote = strchr(field + 1, '"'); quote; quote = strchr(quote + 1, '"'))
        if (is_rest_of_row(quote + 1))
            last = quote;
    if (last)
        return (struct raw_name){NAME_IS_RAW, field, field + 1, last, last + 1};
    return (struct raw_name){NAME_GOES_ON};
}

/* A name can end in a number, so the last place that fits is the one. */
static struct raw_name find_unquoted(const char *field)
{
    const char *first = strchr(field, ','), *last = NULL;

    if (!first || !strncmp(field, "N/A,", 4))
        return (struct raw_name){NAME_IS_VALID};
    const char *quote = strchrnul(first, '"');
    for (const char *comma = first; comma && comma < quote; comma = strchr(comma + 1, ','))
        if (is_rest_of_row(comma))
            last = comma;
    /* Digits alone after the first comma are a time with thousands separators. */
    if (!last || first + strspn(first, DIGITS ",") > last)
        return (struct raw_name){NAME_IS_VALID};
    return (struct raw_name){NAME_IS_RAW, field, field, last, last};
}

struct raw_name find_raw_name(const char *row)
{
    const char *type = looks_like_row(row, ',') ? strchr(strchr(row, ',') + 1, ',') + 1 : NULL;
    const char *comma = type ? strchr(type, ',') : NULL;

    if (!comma)
        return (struct raw_name){NAME_IS_VALID};
    return comma[1] == '"' ? find_quoted(comma + 1) : find_unquoted(comma + 1);
}
