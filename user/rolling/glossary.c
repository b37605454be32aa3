#include "rolling/glossary.h"

#include "base/hash.h"
#include "capture/references.h"

#include <xxhash.h>

void glossary_init(struct glossary *glossary)
{
    *glossary = (struct glossary){.ids = MAP_OF(uint32_t)};
    dictionary_init(&glossary->dictionary);
}

void glossary_free(struct glossary *glossary)
{
    dictionary_free(&glossary->dictionary);
    array_for_each (build_id, &glossary->build_ids)
        free(*build_id);
    array_free(&glossary->build_ids);
    map_clear(&glossary->ids);
    array_free(&glossary->frames);
}

bool is_definition(enum record_kind kind)
{
    switch (kind) {
    case RECORD_MODULE_SERIAL:
    case RECORD_MODULE:
    case RECORD_FRAME:
    case RECORD_PYTHON_FRAME:
    case RECORD_SYMBOL:
    case RECORD_CALL_SITE:
    case RECORD_SOURCE:
    case RECORD_STACK:
    case RECORD_NAME:
        return true;
    default:
        return false;
    }
}

static void translate(const id_list *ids, uint32_t *id)
{
    if (id && *id)
        *id = ids->items[*id - 1];
}

void scope_translate(const struct scope *scope, struct record *record)
{
    struct references references = record_references(record);

    translate(&scope->modules, references.module);
    translate(&scope->frames, references.frame);
    translate(&scope->stacks, references.stack);
    for (size_t i = 0; i < MAX_NAME_REFERENCES && references.names[i]; i++)
        translate(&scope->names, references.names[i]);
}

void scope_free(struct scope *scope)
{
    array_free(&scope->modules);
    array_free(&scope->frames);
    array_free(&scope->stacks);
    array_free(&scope->names);
}

/* `count` is of those that the dictionary has of the kind. */
static int intern(struct glossary *glossary, const struct record *record, uint64_t hash,
                  size_t count, id_list *ids)
{
    uint32_t *id = map_ensure(&glossary->ids, hash_number(record->kind, hash));

    if (!id || (!*id && dictionary_push(&glossary->dictionary, record)))
        return -1;
    *id = *id ?: (uint32_t)count + 1;
    return array_push(ids, *id);
}

/* Without a build id, nothing but a serial says that two files of one path are the same. */
static int take_module(struct glossary *glossary, struct scope *scope, const struct record *record)
{
    const struct module_record *module = &record->module;
    size_t count = glossary->build_ids.count;
    uint64_t hash = hash_text(module->build_id, hash_text(module->path, 0));

    if (!module->build_id)
        hash = hash_number(scope->module_serial ?: pack_pair(1, (uint32_t)count), hash);
    scope->module_serial = 0;
    if (intern(glossary, record, hash, count, &scope->modules))
        return -1;
    if (*array_last(&scope->modules) <= count)
        return 0;
    return array_push(&glossary->build_ids, NULL)
               ?: keep_text(array_last(&glossary->build_ids), module->build_id);
}

static int take_stack(struct glossary *glossary, struct scope *scope, struct record *record)
{
    struct stack_record *stack = &record->stack;

    if (array_reserve(&glossary->frames, stack->depth + 1))
        return -1;
    for (uint32_t i = 0; i < stack->depth; i++)
        glossary->frames.items[i] = scope->frames.items[stack->frames[i] - 1];
    stack->frames = glossary->frames.items;
    uint64_t hash = XXH3_64bits_withSeed(stack->frames, stack->depth * sizeof(uint32_t),
                                         pack_pair(stack->cut, stack->python));
    return intern(glossary, record, hash, glossary->dictionary.stacks.count, &scope->stacks);
}

static uint64_t hash_python_frame(const struct python_frame_record *frame)
{
    return hash_text(frame->file,
                     hash_text(frame->function, pack_pair(frame->line, frame->first_line)));
}

/* A frame's symbols come together. Those of a frame that is defined again are known already. */
static int take_symbol(struct glossary *glossary, struct scope *scope, uint32_t own_frame,
                       const struct record *record)
{
    if (own_frame != scope->naming &&
        dictionary_frame(&glossary->dictionary, record->symbol.frame)->symbols.count) {
        scope->naming = 0;
        return 0;
    }
    scope->naming = own_frame;
    glossary->revision++;
    return dictionary_push(&glossary->dictionary, record);
}

int glossary_take(struct glossary *glossary, struct scope *scope, const struct record *record)
{
    struct dictionary *dictionary = &glossary->dictionary;
    struct record own = *record;

    scope_translate(scope, &own);
    switch (record->kind) {
    case RECORD_MODULE_SERIAL:
        scope->module_serial = record->serial;
        return 0;
    case RECORD_MODULE:
        return take_module(glossary, scope, record);
    case RECORD_FRAME:
        translate(&scope->modules, &own.frame.module);
        return intern(glossary, &own, hash_number(own.frame.address, own.frame.module),
                      dictionary->frames.count, &scope->frames);
    case RECORD_PYTHON_FRAME:
        return intern(glossary, record, hash_python_frame(&record->python_frame),
                      dictionary->frames.count, &scope->frames);
    case RECORD_STACK:
        return take_stack(glossary, scope, &own);
    case RECORD_NAME:
        return intern(glossary, record, hash_text(record->name.text, 0), dictionary->names.count,
                      &scope->names);
    case RECORD_SYMBOL:
        return take_symbol(glossary, scope, record->symbol.frame, &own);
    default:
        glossary->revision++;
        return dictionary_push(dictionary, &own);
    }
}
