#include "page/stacks.h"

#include "analysis/site_line.h"
#include "page/document.h"

#include <inttypes.h>
#include <xxhash.h>

/* A C++ name can run to many kilobytes. */
#define LONGEST_TEXT 1024

uint32_t stacks_text(struct stacks *stacks, const char *text)
{
    if (!text)
        return 0;
    size_t length = strlen(text);
    uint32_t *number = map_ensure(&stacks->text_numbers, XXH3_64bits(text, length));
    char *copy;

    if (number && *number)
        return *number;
    if (!number || array_reserve(&stacks->texts, stacks->texts.count + 1) ||
        asprintf(&copy, "%.*s%s", LONGEST_TEXT, text, length > LONGEST_TEXT ? "..." : "") < 0) {
        stacks->json->failed = true;
        return 0;
    }
    stacks->texts.items[stacks->texts.count++] = copy;
    return *number = (uint32_t)stacks->texts.count;
}

static uint32_t place_index(struct stacks *stacks, const struct place *place, uint64_t address)
{
    const struct frame *frame = place->frame;
    const struct symbol *symbol = place->symbol;
    const uint64_t key[] = {(uintptr_t)frame, (uintptr_t)symbol, address, place->role};
    uint32_t *number = map_ensure(&stacks->place_indexes, XXH3_64bits(key, sizeof(key)));
    char digits[24];

    if (number && *number)
        return *number - 1;
    snprintf(digits, sizeof(digits), "0x%" PRIx64, address);
    struct stored_place stored = {
        .label = stacks_text(stacks, place_describe(place).text),
        .function = stacks_text(stacks, symbol->function),
        .file = stacks_text(stacks, symbol->file),
        .binary = stacks_text(stacks, frame->module_path),
        .address = stacks_text(stacks, frame->python || !address ? NULL : digits),
        .line = symbol->line,
        .role = place->role,
    };
    if (!number || array_push(&stacks->places, stored)) {
        stacks->json->failed = true;
        return 0;
    }
    *number = (uint32_t)stacks->places.count;
    return *number - 1;
}

void stacks_add(struct stacks *stacks, cJSON *item, const struct summary *summary,
                const struct site *site)
{
    const struct dictionary *dictionary = &summary->dictionary;
    const struct stack *stack = dictionary_stack(dictionary, site->stack);
    struct json *json = stacks->json;
    cJSON *list = json_add(json, item, "stack", cJSON_CreateArray());
    struct places places;

    if (places_of(&places, dictionary, stack, site->book->layer)) {
        json->failed = true;
        return;
    }
    array_for_each (place, &places.list) {
        uint64_t address = dictionary_address_in(dictionary, site->book->process->id, place->frame);

        json_add_integer(json, list, NULL, place_index(stacks, place, address));
    }
    if (*places.via)
        json_add_text(json, item, "via", places.via);
    if (!stack->depth)
        json_add_text(json, item, "stackNote", site_without_stack(summary, site).text);
    else if (stack->cut || stack->python == PYTHON_CUT)
        json_add_text(json, item, "stackNote", "the outermost frames are missing");
    array_free(&places.list);
}

void stacks_write(const struct stacks *stacks)
{
    struct json *json = stacks->json;

    json_begin_list(json, "texts");
    json_write_item(json, cJSON_CreateNull());
    array_for_each (text, &stacks->texts)
        json_write_item(json, json_create_text(*text));
    json_end_list(json);

    fprintf(json->out, ",\"places\":{\"count\":%zu", stacks->places.count);
    WRITE_COLUMN(json, "label", place, &stacks->places, place->label);
    WRITE_COLUMN(json, "function", place, &stacks->places, place->function);
    WRITE_COLUMN(json, "file", place, &stacks->places, place->file);
    WRITE_COLUMN(json, "binary", place, &stacks->places, place->binary);
    WRITE_COLUMN(json, "address", place, &stacks->places, place->address);
    WRITE_COLUMN(json, "line", place, &stacks->places, place->line);
    WRITE_COLUMN(json, "role", place, &stacks->places, place->role);
    fputc('}', json->out);
}

void stacks_free(struct stacks *stacks)
{
    array_for_each (text, &stacks->texts)
        free(*text);
    array_free(&stacks->texts);
    array_free(&stacks->places);
    map_clear(&stacks->text_numbers);
    map_clear(&stacks->place_indexes);
}
