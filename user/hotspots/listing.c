#include "hotspots/listing.h"

#include <string.h>

#define TAB_WIDTH 4
#define CUT_MARK "..."

const char *listing_seek(struct listing *listing, uint64_t number, size_t *length)
{
    for (; listing->rest && listing->number < number; listing->number++) {
        const char *end = strchr(listing->rest, '\n');

        listing->rest = end ? end + 1 : NULL;
    }
    if (!listing->rest || !*listing->rest || listing->number != number)
        return NULL;
    *length = strcspn(listing->rest, "\n");
    *length -= *length && listing->rest[*length - 1] == '\r';
    return listing->rest;
}

bool listing_show(struct listing *listing, uint64_t number, struct shown_line *shown)
{
    const size_t room = sizeof(shown->text) - sizeof(CUT_MARK) - TAB_WIDTH - 4;
    size_t length = 0, used = 0, taken = 0;
    const char *line = listing_seek(listing, number, &length);

    /* The last character is finished, which takes up to three more bytes. */
    for (; taken < length && (used < room || (used < room + 3 && (line[taken] & 0xc0) == 0x80));
         taken++) {
        do
            shown->text[used++] = (char)(line[taken] == '\t' ? ' ' : line[taken]);
        while (line[taken] == '\t' && used % TAB_WIDTH);
    }
    stpcpy(shown->text + used, taken < length ? CUT_MARK : "");
    return line;
}
