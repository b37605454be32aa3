#include "import/dump_attr.h"

#include <cjson/cJSON.h>
#include <stdio.h>
#include <string.h>

#define COLON "\\x3a"
#define MAX_ATTR_SIZE (1 << 20)

static void add(struct attributes *attributes, const char *key, const char *value)
{
    attributes->items[attributes->count].key = key;
    attributes->items[attributes->count++].value = value;
}

static bool parse_json(struct attributes *attributes, const char *text)
{
    const cJSON *item;

    attributes->json = cJSON_ParseWithOpts(text, NULL, true);
    cJSON_ArrayForEach(item, attributes->json)
    {
        if (attributes->count == MAX_ATTRIBUTES)
            return false;
        char *number = attributes->items[attributes->count].number;
        if (cJSON_IsString(item)) {
            add(attributes, item->string, item->valuestring);
        } else if (cJSON_IsBool(item)) {
            add(attributes, item->string, cJSON_IsTrue(item) ? "true" : "false");
        } else if (cJSON_IsNumber(item)) {
            /* Past 15 digits this has an exponent, and is then refused as rounded. */
            snprintf(number, sizeof(attributes->items->number), "%.15g", item->valuedouble);
            add(attributes, item->string, number);
        }
    }
    return attributes->json;
}

/* Our own export spells out a colon in a value. */
static char *restore_colons(char *value)
{
    char *end = strstr(value, COLON);

    if (!end)
        return value;
    for (const char *next = end; *next; end++) {
        bool is_colon = !strncmp(next, COLON, strlen(COLON));

        *end = (char)(is_colon ? ':' : *next);
        next += is_colon ? strlen(COLON) : 1;
    }
    *end = '\0';
    return value;
}

/* Values can hold commas and colons: a key starts after the last comma before a colon. */
static bool parse_pairs(struct attributes *attributes, char *key)
{
    for (char *colon = strchr(key, ':'); colon;) {
        char *value = colon + 1, *next_key = NULL, *comma = strchr(value, ',');

        *colon = '\0';
        colon = comma ? strchr(comma, ':') : NULL;
        if (colon) {
            next_key = memrchr(comma, ',', (size_t)(colon - comma));
            *next_key++ = '\0';
        }
        if (attributes->count == MAX_ATTRIBUTES)
            return false;
        add(attributes, trim(key), restore_colons(trim(value)));
        key = next_key;
    }
    return !key || !*trim(key);
}

int attributes_parse(struct attributes *attributes, struct dump_row *row)
{
    char *text = row->cells[COLUMN_ATTR], shown[64];
    size_t length = strlen(text);

    attributes->row = row;
    attributes->count = 0;
    attributes->json = NULL;
    if (is_absent(text))
        return 0;
    if (length > MAX_ATTR_SIZE)
        return fail_cell(row, COLUMN_ATTR,
                         "it has over 1 MiB, which is more than is read; remove that row");
    *(char *)mempcpy(shown, text, MIN(length, sizeof(shown) - 1)) = '\0';
    if (text[0] == '{' && text[length - 1] == '}') {
        bool is_json = text[1 + strspn(text + 1, " \n")] == '"';

        if (!is_json)
            text[length - 1] = '\0';
        if (is_json ? parse_json(attributes, text) : parse_pairs(attributes, text + 1))
            return 0;
    }
    return fail_cell(row, COLUMN_ATTR,
                     "'%s' is not of the form {key:value,...}; give the dump as it was written",
                     shown);
}

void attributes_free(struct attributes *attributes)
{
    cJSON_Delete(attributes->json);
}

const char *attribute(const struct attributes *attributes, const char *key)
{
    for (size_t i = 0; i < attributes->count; i++)
        if (!strcasecmp(attributes->items[i].key, key))
            return is_absent(attributes->items[i].value) ? NULL : attributes->items[i].value;
    return NULL;
}

bool attribute_is(const struct attributes *attributes, const char *key, const char *value)
{
    return !strcasecmp(attribute(attributes, key) ?: "", value);
}

int attribute_number(const struct attributes *attributes, const char *key, uint64_t *value)
{
    const char *text = attribute(attributes, key);

    return text ? dump_number(attributes->row, COLUMN_ATTR, text, UINT64_MAX, value) : 0;
}
