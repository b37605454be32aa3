#include "output/pickler.h"

#include "base/error.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define PROTOCOL_4 "\x80\x04"
#define STOP '.'
#define EMPTY_DICT_AND_MARK "}("
#define SETITEMS 'u'
#define EMPTY_LIST_AND_MARK "]("
#define APPENDS 'e'
#define SHORT_BINUNICODE 0x8c
#define BINUNICODE 'X'
#define BININT 'J'
#define LONG1 0x8a
#define NEWTRUE 0x88
#define NEWFALSE 0x89
#define MEMOIZE 0x94
#define BINGET 'h'
#define LONG_BINGET 'j'

static void put_with_number(const struct pickler *pickler, int opcode, uint64_t value,
                            unsigned size)
{
    putc(opcode, pickler->out);
    for (; size--; value >>= 8)
        putc((uint8_t)value, pickler->out);
}

void pickle_begin(struct pickler *pickler, FILE *out)
{
    *pickler = (struct pickler){out, MAP_OF(uint64_t)};
    fputs(PROTOCOL_4, out);
}

int pickle_end(struct pickler *pickler)
{
    putc(STOP, pickler->out);
    map_clear(&pickler->memo);
    return pickler->failed ? fail_no_memory() : 0;
}

void pickle_begin_dictionary(struct pickler *pickler)
{
    fputs(EMPTY_DICT_AND_MARK, pickler->out);
}

void pickle_end_dictionary(struct pickler *pickler)
{
    putc(SETITEMS, pickler->out);
}

void pickle_begin_list(struct pickler *pickler)
{
    fputs(EMPTY_LIST_AND_MARK, pickler->out);
}

void pickle_end_list(struct pickler *pickler)
{
    putc(APPENDS, pickler->out);
}

bool pickle_recall(struct pickler *pickler, uint64_t key)
{
    const uint64_t *place = map_find(&pickler->memo, key);

    if (place && *place <= 256)
        put_with_number(pickler, BINGET, *place - 1, 1);
    else if (place)
        put_with_number(pickler, LONG_BINGET, *place - 1, 4);
    return place;
}

void pickle_remember(struct pickler *pickler, uint64_t key)
{
    uint64_t *place = map_ensure(&pickler->memo, key);

    putc(MEMOIZE, pickler->out);
    pickler->failed |= !place;
    if (place)
        *place = pickler->memo.count;
}

void pickle_text(struct pickler *pickler, const char *text)
{
    uint64_t key = XXH3_64bits(text, strlen(text));

    if (pickle_recall(pickler, key))
        return;
    char *valid = text_copy_valid(text);
    size_t size = valid ? strlen(valid) : 0;
    pickler->failed |= !valid;
    put_with_number(pickler, size < 256 ? SHORT_BINUNICODE : BINUNICODE, size, size < 256 ? 1 : 4);
    fputs(valid ?: "", pickler->out);
    free(valid);
    pickle_remember(pickler, key);
}

void pickle_number_field(struct pickler *pickler, const char *key, uint64_t value)
{
    pickle_text(pickler, key);
    if (value <= INT32_MAX) {
        put_with_number(pickler, BININT, value, 4);
        return;
    }
    unsigned size = (64 - __builtin_clzll(value)) / 8 + 1; /* with room for the sign */
    putc(LONG1, pickler->out);
    put_with_number(pickler, (int)size, value, size);
}

void pickle_text_field(struct pickler *pickler, const char *key, const char *text)
{
    pickle_text(pickler, key);
    pickle_text(pickler, text);
}

void pickle_bool_field(struct pickler *pickler, const char *key, bool value)
{
    pickle_text(pickler, key);
    putc(value ? NEWTRUE : NEWFALSE, pickler->out);
}
