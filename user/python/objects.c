#include "python/objects.h"

#include <string.h>
#include <unistr.h>

/* Python keeps each byte of a file name that is not UTF-8 as a code point in this range. */
#define ESCAPED_BYTE_FIRST 0xdc80
#define ESCAPED_BYTE_LAST 0xdcff

static int encode(ucs4_t character, uint8_t bytes[static 4])
{
    if (character >= ESCAPED_BYTE_FIRST && character <= ESCAPED_BYTE_LAST) {
        bytes[0] = (uint8_t)character;
        return 1;
    }
    int length = character ? u8_uctomb(bytes, character, 4) : -1;
    return length > 0 ? length : u8_uctomb(bytes, 0xfffd, 4);
}

bool python_decode_string(const struct python_layout *layout, const uint8_t *object, size_t size,
                          char *text, size_t text_size)
{
    uint64_t length;
    size_t used = 0;

    if (size <= PY_STRING_STATE)
        return false;
    uint8_t state = object[PY_STRING_STATE];
    size_t width = PY_STRING_WIDTH(state);
    size_t at = PY_STRING_IS_ASCII(state) ? layout->ascii_data : layout->compact_data;
    if (!PY_STRING_IS_COMPACT(state) || (width != 1 && width != 2 && width != 4))
        return false;

    memcpy(&length, object + PY_OBJECT_LENGTH, sizeof(length));
    for (; length && at + width <= size; length--, at += width) {
        ucs4_t character = 0;
        uint8_t bytes[4];

        memcpy(&character, object + at, width);
        size_t count = (size_t)encode(character, bytes);
        if (used + count >= text_size)
            break;
        memcpy(text + used, bytes, count);
        used += count;
    }
    text[used] = '\0';
    return true;
}

/* To 3.9: pairs that advance the byte offset, and then the line from that offset on. */
static int64_t line_in_lnotab(const struct line_table *table, uint32_t offset)
{
    int64_t line = table->first_line;
    uint64_t start = 0;

    for (size_t at = 0; at + 1 < table->size; at += 2) {
        start += table->bytes[at];
        if (start > offset)
            return line;
        line += (int8_t)table->bytes[at + 1];
    }
    return table->cut ? 0 : line;
}

/* 3.10: pairs of a range's length in bytes and its line's change, where -128 means no line. */
static int64_t line_in_ranges(const struct line_table *table, uint32_t index)
{
    int64_t line = table->first_line;
    uint64_t end = 0;

    for (size_t at = 0; at + 1 < table->size; at += 2) {
        int8_t change = (int8_t)table->bytes[at + 1];

        end += table->bytes[at];
        line += change == -128 ? 0 : change;
        if (end > 2 * (uint64_t)index)
            return change == -128 ? 0 : line;
    }
    return 0;
}

/* Six bits a byte, lowest first, with the sign in the lowest bit of all. */
static int64_t read_signed(const struct line_table *table, size_t at)
{
    uint64_t value = 0;

    for (unsigned shift = 0; at < table->size && shift < 36; at++, shift += 6) {
        value |= (uint64_t)(table->bytes[at] & 63) << shift;
        if (!(table->bytes[at] & 64))
            break;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* From 3.11: entries whose first byte alone has its top bit set, and holds a form and a length. */
static int64_t line_in_locations(const struct line_table *table, uint32_t index)
{
    enum {
        ONE_LINE_0 = 10,
        NO_COLUMNS = 13,
        LONG = 14,
        NO_LOCATION = 15
    };
    int64_t line = table->first_line;
    uint64_t end = 0;

    /* The last entry of a cut table may be incomplete. */
    for (size_t at = 0; at + (table->cut ? 8 : 0) < table->size; at++) {
        unsigned form = table->bytes[at] >> 3 & 15;

        if (!(table->bytes[at] & 128))
            continue;
        if (form == NO_COLUMNS || form == LONG)
            line += read_signed(table, at + 1);
        else if (form >= ONE_LINE_0 && form < NO_COLUMNS)
            line += form - ONE_LINE_0;
        end += (table->bytes[at] & 7) + 1;
        if (end > index)
            return form == NO_LOCATION ? 0 : line;
    }
    return 0;
}

uint32_t python_line_at(const struct line_table *table, uint32_t position)
{
    int64_t line = table->minor >= 11   ? line_in_locations(table, position)
                   : table->minor == 10 ? line_in_ranges(table, position)
                                        : line_in_lnotab(table, position);

    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
