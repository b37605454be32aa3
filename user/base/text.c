#include "base/text.h"

#include "base/error.h"
#include "base/util.h"

#include <stdlib.h>
#include <string.h>
#include <unistr.h>

/* Writes a character in a special form and returns true, or leaves it to be written as it is. */
typedef bool (*escape_function)(FILE *out, ucs4_t character);

static void write_escaped(FILE *out, const char *text, escape_function escape)
{
    const uint8_t *next = (const uint8_t *)text, *end = next + strlen(text);

    while (next < end) {
        uint8_t encoded[4];
        ucs4_t character;

        next += u8_mbtouc(&character, next, (size_t)(end - next)); /* invalid gives U+FFFD */
        if (escape && escape(out, character))
            continue;
        int length = u8_uctomb(encoded, character, sizeof(encoded));
        for (int i = 0; i < length; i++)
            putc_unlocked(encoded[i], out);
    }
}

static bool is_control(ucs4_t character)
{
    return character < 0x20 || (character >= 0x7f && character < 0xa0);
}

static bool escape_control(FILE *out, ucs4_t character)
{
    return is_control(character) && fprintf(out, "\\x%02x", character);
}

static bool escape_json(FILE *out, ucs4_t character)
{
    if (character == '"' || character == '\\')
        putc_unlocked('\\', out);
    return is_control(character) && fprintf(out, "\\u%04x", character);
}

static bool escape_csv(FILE *out, ucs4_t character)
{
    if (character == '"')
        putc_unlocked('"', out);
    return escape_control(out, character);
}

static bool escape_xml(FILE *out, ucs4_t character)
{
    if (character == 0xfffe || character == 0xffff) /* XML has no way to write these */
        return fprintf(out, "\\u%04x", character);
    if (character < 0x80 && strchr("<>&\"'", (int)character))
        return fprintf(out, "&#%u;", character);
    return escape_control(out, character);
}

static bool escape_label(FILE *out, ucs4_t character)
{
    if (character == '"' || character == '\\' || is_control(character))
        putc_unlocked('\\', out);
    return escape_control(out, character);
}

void text_write_label(FILE *out, const char *text)
{
    putc('"', out);
    write_escaped(out, text, escape_label);
    putc('"', out);
}

void text_write_xml(FILE *out, const char *text)
{
    write_escaped(out, text, escape_xml);
}

void text_write_printable(FILE *out, const char *text)
{
    write_escaped(out, text, escape_control);
}

void text_write_json(FILE *out, const char *text)
{
    if (!text) {
        fputs("null", out);
        return;
    }
    putc('"', out);
    write_escaped(out, text, escape_json);
    putc('"', out);
}

void text_write_csv_part(FILE *out, const char *text)
{
    write_escaped(out, text, escape_csv);
}

bool text_looks_like_formula(const char *text)
{
    char first = text[strspn(text, " ")];

    return first && strchr("=+-@", first);
}

void text_write_csv(FILE *out, const char *text)
{
    fputs(text_looks_like_formula(text) ? "\"'" : "\"", out);
    text_write_csv_part(out, text);
    putc('"', out);
}

char *text_copy_valid(const char *text)
{
    char *copy = NULL;
    size_t size;
    FILE *out = open_memstream(&copy, &size);

    if (out) {
        write_escaped(out, text, NULL);
        if (!fclose(out))
            return copy;
    }
    free(copy);
    fail_no_memory();
    return NULL;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

const char *text_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

bool text_next_item(const char **list, const char *separators, char *item, size_t size)
{
    if (!*list)
        return false;
    size_t length = strcspn(*list, separators);
    snprintf(item, size, "%.*s", (int)length, *list);
    *list = (*list)[length] ? *list + length + 1 : NULL;
    return true;
}
