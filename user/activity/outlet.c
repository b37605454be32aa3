#include "activity/outlet.h"

#include "activity/queue.h"

#include <stdio.h>

static __thread const struct outlet *calling;

bool outlet_is_calling(const struct outlet *outlet)
{
    return calling == outlet;
}

void outlet_flush(struct outlet *outlet)
{
    if (!outlet->buffer)
        return;
    outlet->delivered += outlet->buffered;
    calling = outlet;
    outlet->complete(outlet->context, outlet->buffer, outlet->size, outlet->used);
    calling = NULL;
    outlet->buffer = NULL;
    outlet->used = outlet->buffered = 0;
}

static bool has_room(const struct outlet *outlet, size_t length)
{
    return outlet->buffer && (uintptr_t)outlet->buffer % sizeof(uint64_t) == 0 &&
           length <= outlet->size - outlet->used;
}

static void complain(struct outlet *outlet, size_t length)
{
    if (*outlet->complaint)
        return;
    if (length > outlet->size)
        snprintf(outlet->complaint, sizeof(outlet->complaint),
                 "a buffer of %zu bytes was too small for a record of %zu; give one of at least "
                 "the size that the request says is needed",
                 outlet->size, length);
    else
        strcpy(outlet->complaint, "a buffer was not aligned to 8 bytes; take it from malloc");
}

static bool make_room(struct outlet *outlet, size_t length)
{
    if (has_room(outlet, length))
        return true;
    outlet_flush(outlet);
    outlet->size = 0;
    calling = outlet;
    outlet->buffer = outlet->request(outlet->context, length, &outlet->size);
    calling = NULL;
    if (outlet->buffer && !has_room(outlet, length))
        complain(outlet, length);
    return has_room(outlet, length);
}

bool outlet_take(struct outlet *outlet, const struct msleaks_record *record)
{
    bool counts = !announces_drop(record);

    if (outlet->on_record) {
        outlet->delivered += counts;
        calling = outlet;
        outlet->on_record(outlet->context, record);
        calling = NULL;
        return true;
    }
    if (!make_room(outlet, record->length)) {
        outlet->dropped[record->kind] += counts;
        return false;
    }
    memcpy(outlet->buffer + outlet->used, record, record->length);
    outlet->used += record->length;
    outlet->buffered += counts;
    return true;
}
