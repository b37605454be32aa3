#include "output/json.h"

#include "base/text.h"

#include <inttypes.h>

cJSON *json_add(struct json *json, cJSON *parent, const char *key, cJSON *value)
{
    if (key ? cJSON_AddItemToObjectCS(parent, key, value) : cJSON_AddItemToArray(parent, value))
        return value;
    cJSON_Delete(value);
    json->failed = true;
    return NULL;
}

void json_add_null(struct json *json, cJSON *object, const char *key)
{
    json_add(json, object, key, cJSON_CreateNull());
}

void json_add_bool(struct json *json, cJSON *object, const char *key, bool value)
{
    json_add(json, object, key, cJSON_CreateBool(value));
}

/* cJSON's own numbers are doubles, which would round large ones. */
void json_add_integer(struct json *json, cJSON *object, const char *key, uint64_t value)
{
    char digits[24];

    snprintf(digits, sizeof(digits), "%" PRIu64, value);
    json_add(json, object, key, cJSON_CreateRaw(digits));
}

void json_add_signed(struct json *json, cJSON *object, const char *key, int64_t value)
{
    char digits[24];

    snprintf(digits, sizeof(digits), "%" PRId64, value);
    json_add(json, object, key, cJSON_CreateRaw(digits));
}

void json_add_integer_if(struct json *json, cJSON *object, const char *key, bool known,
                         uint64_t value)
{
    if (known)
        json_add_integer(json, object, key, value);
    else
        json_add_null(json, object, key);
}

cJSON *json_create_text(const char *text)
{
    if (!text)
        return cJSON_CreateNull();
    char *valid = text_copy_valid(text);
    cJSON *value = valid ? cJSON_CreateString(valid) : NULL;
    free(valid);
    return value;
}

void json_add_text(struct json *json, cJSON *object, const char *key, const char *text)
{
    json_add(json, object, key, json_create_text(text));
}

void json_begin_list(struct json *json, const char *key)
{
    fprintf(json->out, ",\n \"%s\": [", key);
    json->list_has_items = false;
}

void json_write_item(struct json *json, cJSON *item)
{
    char *text = cJSON_PrintUnformatted(item);

    if (text)
        fprintf(json->out, "%s\n  %s", json->list_has_items ? "," : "", text);
    json->failed |= !text;
    json->list_has_items = true;
    cJSON_free(text);
    cJSON_Delete(item);
}

void json_end_list(const struct json *json)
{
    fputs(json->list_has_items ? "\n ]" : "]", json->out);
}
