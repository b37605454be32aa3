/* Looking things up in a pickle that has been read. */
#include "import/pickle.h"

void pickle_free(struct pickle *pickle)
{
    array_for_each (value, &pickle->values) {
        if (value->type == PICKLE_TEXT)
            free(value->text);
        else if (value->type == PICKLE_LIST || value->type == PICKLE_DICT)
            free(value->items);
    }
    array_free(&pickle->values);
}

pickle_ref pickle_get(const struct pickle *pickle, pickle_ref dict, const char *key)
{
    const struct pickle_value *pairs = pickle_at(pickle, dict);

    /* From the end, because a later value replaces an earlier. */
    for (uint32_t i = pairs->type == PICKLE_DICT ? pairs->count : 0; i; i -= 2) {
        const struct pickle_value *name = pickle_at(pickle, pairs->items[i - 2]);

        if (name->type == PICKLE_TEXT && !strcmp(name->text, key))
            return pairs->items[i - 1];
        if (pairs->count - i == 2 * PICKLE_MAX_KEYS)
            break;
    }
    return 0;
}

const char *pickle_get_text(const struct pickle *pickle, pickle_ref dict, const char *key)
{
    const struct pickle_value *value = pickle_at(pickle, pickle_get(pickle, dict, key));

    return value->type == PICKLE_TEXT ? value->text : NULL;
}

bool pickle_get_integer(const struct pickle *pickle, pickle_ref dict, const char *key,
                        uint64_t *value)
{
    const struct pickle_value *number = pickle_at(pickle, pickle_get(pickle, dict, key));

    if (number->type == PICKLE_INTEGER)
        *value = number->integer;
    return number->type == PICKLE_INTEGER;
}

const struct pickle_value *pickle_items(const struct pickle *pickle, pickle_ref list)
{
    return pickle_at(pickle, pickle_at(pickle, list)->type == PICKLE_LIST ? list : 0);
}
