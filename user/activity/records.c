/* Reading records. Only the lengths that they carry are trusted, so any version's can be read. */
#include <msleaks/activity.h>

const char *msleaks_record_name(const struct msleaks_record *record)
{
    return record && record->length > record->size ? (const char *)record + record->size : NULL;
}

const struct msleaks_record *msleaks_record_next(const void *buffer, size_t used,
                                                 const struct msleaks_record *previous)
{
    const char *start = buffer;
    size_t offset = previous ? (size_t)((const char *)previous - start) + previous->length : 0;

    if (!buffer || offset > used || used - offset < sizeof(*previous))
        return NULL;
    const struct msleaks_record *record = (const struct msleaks_record *)(start + offset);
    return record->length >= sizeof(*record) && record->length <= used - offset ? record : NULL;
}
