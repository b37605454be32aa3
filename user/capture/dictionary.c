#include "capture/dictionary.h"

#include "base/error.h"
#include "base/text.h"
#include "capture/source_texts.h"

#include <endian.h>
#include <xxhash.h>

int keep_text(char **copy, const char *text)
{
    *copy = text ? strdup(text) : NULL;
    return text && !*copy ? fail_no_memory() : 0;
}

void dictionary_init(struct dictionary *dictionary)
{
    *dictionary = (struct dictionary){
        .facts = MAP_OF(char *), .biases = MAP_OF(uint64_t), .sources = MAP_OF(struct source_text)};
}

/* Items are added before they are filled, so that dictionary_free() cleans up after a failure. */
static int add_module(struct dictionary *dictionary, const struct module_record *module)
{
    if (array_push(&dictionary->module_paths, NULL))
        return -1;
    return keep_text(array_last(&dictionary->module_paths), module->path);
}

static int add_mapping(struct dictionary *dictionary, const struct record *record)
{
    uint64_t *bias =
        map_ensure(&dictionary->biases, pack_pair(record->process, record->mapping.module));

    if (!bias)
        return -1;
    *bias = record->mapping.bias;
    return 0;
}

static int add_frame(struct dictionary *dictionary, const struct frame_record *record)
{
    struct frame frame = {
        .module = record->module,
        .module_path = dictionary_module_path(dictionary, record->module),
        .address = record->address,
    };

    return array_push(&dictionary->frames, frame);
}

static int name_frame(struct frame *frame, const struct symbol_record *record)
{
    struct symbol symbol = {
        .line = record->line, .inlined = record->inlined, .offset = record->offset};

    if (array_push(&frame->symbols, symbol) ||
        keep_text(&array_last(&frame->symbols)->function, record->function))
        return -1;
    return keep_text(&array_last(&frame->symbols)->file, record->file);
}

static int add_symbol(struct dictionary *dictionary, const struct symbol_record *record)
{
    struct frame *frame = &dictionary->frames.items[record->frame - 1];

    return frame->python ? 0 : name_frame(frame, record);
}

static int add_call_site(struct dictionary *dictionary, const struct call_site_record *record)
{
    struct frame *frame = &dictionary->frames.items[record->frame - 1];

    if (frame->call || !frame->module || frame->address < record->size)
        return 0;
    frame->call_size = record->size;
    return keep_text(&frame->call, record->text) ?: keep_text(&frame->callee, record->callee);
}

static int add_python_frame(struct dictionary *dictionary, const struct python_frame_record *record)
{
    struct frame frame = {.python = true, .first_line = record->first_line};
    struct symbol_record name = {record->id, record->function, record->file, record->line};

    if (array_push(&dictionary->frames, frame))
        return -1;
    return name_frame(array_last(&dictionary->frames), &name);
}

static int add_stack(struct dictionary *dictionary, const struct stack_record *record)
{
    size_t size = record->depth * sizeof(*record->frames);

    if (array_push(&dictionary->stacks, (struct stack){record->cut, record->python}))
        return -1;
    if (!size)
        return 0;
    struct stack *stack = array_last(&dictionary->stacks);
    stack->frames = malloc(size);
    if (!stack->frames)
        return fail_no_memory();
    memcpy(stack->frames, record->frames, size);
    stack->depth = record->depth;
    return 0;
}

static int add_name(struct dictionary *dictionary, const struct name_record *name)
{
    return array_push(&dictionary->names, NULL)
               ?: keep_text(array_last(&dictionary->names), name->text);
}

static uint64_t fact_key(uint32_t process, const char *key)
{
    return XXH3_64bits_withSeed(key, strlen(key), process);
}

static int add_fact(struct dictionary *dictionary, const struct record *record)
{
    char **value = map_ensure(&dictionary->facts, fact_key(record->process, record->fact.key));

    if (!value)
        return -1;
    free(*value);
    return keep_text(value, record->fact.value);
}

int dictionary_push(struct dictionary *dictionary, const struct record *record)
{
    switch (record->kind) {
    case RECORD_MODULE:
        return add_module(dictionary, &record->module);
    case RECORD_MAPPING:
        return add_mapping(dictionary, record);
    case RECORD_FRAME:
        return add_frame(dictionary, &record->frame);
    case RECORD_PYTHON_FRAME:
        return add_python_frame(dictionary, &record->python_frame);
    case RECORD_SYMBOL:
        return add_symbol(dictionary, &record->symbol);
    case RECORD_CALL_SITE:
        return add_call_site(dictionary, &record->call_site);
    case RECORD_SOURCE:
        return source_texts_add(&dictionary->sources, &record->source);
    case RECORD_STACK:
        return add_stack(dictionary, &record->stack);
    case RECORD_NAME:
        return add_name(dictionary, &record->name);
    case RECORD_FACT:
        return add_fact(dictionary, record);
    default:
        return 0;
    }
}

void dictionary_free(struct dictionary *dictionary)
{
    char **value;

    map_for_each (value, &dictionary->facts)
        free(*value);
    map_clear(&dictionary->facts);
    array_for_each (name, &dictionary->names)
        free(*name);
    array_free(&dictionary->names);
    array_for_each (path, &dictionary->module_paths)
        free(*path);
    array_for_each (frame, &dictionary->frames) {
        array_for_each (symbol, &frame->symbols) {
            free(symbol->function);
            free(symbol->file);
        }
        array_free(&frame->symbols);
        free(frame->call);
        free(frame->callee);
    }
    array_for_each (stack, &dictionary->stacks)
        free(stack->frames);
    array_free(&dictionary->module_paths);
    array_free(&dictionary->frames);
    array_free(&dictionary->stacks);
    map_clear(&dictionary->biases);
    source_texts_free(&dictionary->sources);
}

const char *dictionary_module_path(const struct dictionary *dictionary, uint32_t module)
{
    return module ? dictionary->module_paths.items[module - 1] : NULL;
}

const char *dictionary_name(const struct dictionary *dictionary, uint32_t name)
{
    return name ? dictionary->names.items[name - 1] : NULL;
}

const char *dictionary_fact(const struct dictionary *dictionary, uint32_t process, const char *key)
{
    char *const *value = map_find(&dictionary->facts, fact_key(process, key));

    return value ? *value : NULL;
}

const struct stack *dictionary_stack(const struct dictionary *dictionary, uint32_t stack)
{
    static const struct stack none;

    return stack ? &dictionary->stacks.items[stack - 1] : &none;
}

const struct frame *dictionary_frame(const struct dictionary *dictionary, uint32_t frame)
{
    return &dictionary->frames.items[frame - 1];
}

uint64_t dictionary_address_in(const struct dictionary *dictionary, uint32_t process,
                               const struct frame *frame)
{
    const uint64_t *bias = map_find(&dictionary->biases, pack_pair(process, frame->module));

    return frame->address + (bias ? *bias : 0);
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return XXH3_64bits_withSeed(text, strlen(text), seed);
}

static uint64_t hash_number(uint64_t number, uint64_t seed)
{
    uint64_t bytes = htole64(number);

    return XXH3_64bits_withSeed(&bytes, sizeof(bytes), seed);
}

uint64_t frame_hash(const struct frame *frame, uint64_t seed)
{
    if (!frame->python) {
        seed = hash_text(text_base_name(frame->module_path ?: ""), seed);
        if (frame->address || !frame->symbols.count)
            return hash_number(frame->address, seed);
        /* An imported frame can have a name and no address. */
        seed = hash_number(frame->symbols.items->offset, seed);
    }

    const struct symbol *name = frame->symbols.items;
    seed = hash_text(text_base_name(name->file ?: ""), seed);
    return hash_number(name->line, hash_text(name->function ?: "", seed));
}
