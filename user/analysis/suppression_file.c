/* Reads the rules of --suppress, as editors save them. */
#include "analysis/suppression.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

#include <ctype.h>
#include <stdio.h>

#define MAX_FILE_SIZE (4 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define ID_DIGITS 16
#define ID_LIKE_DIGITS 12 /* no function has so long a name of only these letters */
#define HEX_DIGITS "0123456789abcdefABCDEF"

static char *trim(char *row)
{
    for (char *mark = strchr(row, '#'); mark; mark = *mark ? strchr(mark + 1, '#') : NULL)
        if (mark == row || isspace((unsigned char)mark[-1]))
            *mark = '\0';
    while (isspace((unsigned char)*row))
        row++;
    for (char *end = row + strlen(row); end > row && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return row;
}

/* The first one that is no part of a C++ name. */
static char *lone_colon(char *text)
{
    for (char *colon = text; (colon = strchr(colon, ':')); colon += strspn(colon, ":"))
        if (colon[1] != ':' && !(colon - text >= 4 && !strncmp(colon - 4, "[abi", 4)))
            return colon;
    return NULL;
}

/* The report's own `train.py:88 in step` and `keep op.c:12` can be pasted. */
static int parse_place(struct suppression *rule, char *text)
{
    char *colon = lone_colon(text);
    uint64_t line = 0;

    if (colon) {
        char *function = strstr(colon, " in ");

        *colon = '\0';
        if (function)
            *function = '\0';
        if (!*text || parse_integer(colon + 1, UINT32_MAX, &line) || !line)
            return fail("FILE:LINE, with a line number above 0");
        if (strchr(text, ' ') && !strchr(text, '/') && !function && !strstr(text, ".py"))
            text = strrchr(text, ' ') + 1;
    }
    rule->line = (uint32_t)line;
    rule->pattern = strdup(strncmp(text, "./", 2) ? text : text + 2);
    return rule->pattern ? 0 : fail_no_memory();
}

static int parse_rule(struct suppression *rule, char *text)
{
    const char *digits = strncasecmp(text, "0x", 2) ? text : text + 2;
    size_t count = strspn(digits, HEX_DIGITS);

    if (digits[count] || count < ID_LIKE_DIGITS)
        return parse_place(rule, text);
    if (count != ID_DIGITS)
        return fail("a site id of %d hexadecimal digits, not %zu,", ID_DIGITS, count);
    rule->id = strtoull(digits, NULL, 16);
    return 0;
}

static int add_rule(suppression_list *rules, char *text, const char *path, size_t row)
{
    struct suppression rule = {0};

    if (asprintf(&rule.label, "%s:%zu: %s", path, row, text) < 0)
        return fail_no_memory();
    if (!parse_rule(&rule, text) && !array_push(rules, rule))
        return 0;
    free(rule.label);
    free(rule.pattern);
    return fail("%s in row %zu", error_message(), row);
}

static int parse_rows(suppression_list *rules, char *text, const char *path)
{
    for (size_t row = 1; *text; row++) {
        char *end = text + strcspn(text, "\r\n");
        char *next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');

        *end = '\0';
        /* Files that were joined have one in the middle. */
        if (text_starts_with(text, BYTE_ORDER_MARK))
            text += strlen(BYTE_ORDER_MARK);
        text = trim(text);
        if (*text && add_rule(rules, text, path, row))
            return -1;
        text = next;
    }
    return 0;
}

static int read_text(const char *path, char *text)
{
    FILE *file = fopen(path, "re");

    if (!file)
        return fail("a file that can be read (%m)");
    size_t size = fread(text, 1, MAX_FILE_SIZE + 1, file);
    int result = ferror(file) ? fail("a file that can be read (%m)") : 0;
    fclose(file);
    if (size > MAX_FILE_SIZE)
        return fail("a file of at most %s", label_bytes(MAX_FILE_SIZE).text);
    if (memchr(text, '\0', size))
        return fail("plain text; save it as UTF-8, not UTF-16");
    return result;
}

int suppressions_read(suppression_list *rules, const char *path)
{
    char *text = calloc(1, MAX_FILE_SIZE + 1);
    int result = text ? read_text(path, text) ?: parse_rows(rules, text, path) : fail_no_memory();

    free(text);
    return result;
}

void suppressions_free(suppression_list *rules)
{
    array_for_each (rule, rules) {
        free(rule->label);
        free(rule->pattern);
    }
    array_free(rules);
}
