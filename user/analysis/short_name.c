#include "analysis/short_name.h"

#include "base/text.h"

#include <stdbool.h>
#include <string.h>

#define ANONYMOUS_NAMESPACE "(anonymous namespace)::"

/* From an opening bracket to just past the one that closes it. */
static const char *skip_brackets(const char *text)
{
    char opening = *text, closing = opening == '<' ? '>' : ')';
    size_t depth = 0;

    do {
        depth += *text == opening;
        depth -= *text == closing;
    } while (*++text && depth);
    return text;
}

/* An operator's name can hold the brackets and spaces that mean something else elsewhere. */
static size_t operator_length(const char *text)
{
    size_t length = strlen("operator");

    if (!text_starts_with(text, "operator"))
        return 0;
    if (text_starts_with(text + length, "()"))
        return length + 2;
    if (text[length] == ' ')
        return length + strcspn(text + length, "(");
    return length + strspn(text + length, "<>=!+-*/%&|^~[],");
}

static bool is_qualifier(const char *text)
{
    return text_starts_with(text, " const") || text_starts_with(text, " volatile") ||
           text_starts_with(text, " &") || text_starts_with(text, " [clone") ||
           text_starts_with(text, " <");
}

void shorten_function_name(const char *name, char *shortened, size_t size)
{
    size_t length = 0;

    for (const char *next = name; *next;) {
        if (text_starts_with(next, ANONYMOUS_NAMESPACE)) {
            next += strlen(ANONYMOUS_NAMESPACE);
        } else if (*next == '<' || *next == '(') {
            next = skip_brackets(next);
        } else if (next > name && strchr(")<", next[-1]) && is_qualifier(next)) {
            next += next[1] == '<' ? 1 : strcspn(next, ":");
        } else if (*next == ' ') {
            length = 0; /* what came before was the return type */
            next++;
        } else {
            for (size_t count = operator_length(next) ?: 1; count; count--, next++)
                if (length + 1 < size)
                    shortened[length++] = *next;
        }
    }
    if (!length) {
        length = strnlen(name, size - 1);
        memcpy(shortened, name, length);
    }
    shortened[length] = '\0';
}
