#include "json_match.h"

bool json_covers(const cJSON *found, const cJSON *expected)
{
    int index = 0;

    if (!cJSON_IsObject(expected) && !cJSON_IsArray(expected))
        return cJSON_Compare(found, expected, true);
    if (cJSON_IsArray(expected) &&
        (!cJSON_IsArray(found) || cJSON_GetArraySize(found) != cJSON_GetArraySize(expected)))
        return false;
    for (const cJSON *part = expected->child; part; part = part->next) {
        const cJSON *own = part->string ? cJSON_GetObjectItemCaseSensitive(found, part->string)
                                        : cJSON_GetArrayItem(found, index++);

        if (!json_covers(own, part))
            return false;
    }
    return true;
}
