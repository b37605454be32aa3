#include "rolling/excerpt.h"

#include "capture/codec.h"
#include "capture/references.h"
#include "rolling/excerpt_sources.h"

void excerpt_init(struct excerpt *excerpt, const struct glossary *glossary, struct sink sink)
{
    *excerpt = (struct excerpt){glossary, sink, .sources = MAP_OF(struct told_source),
                                .own_processes = MAP_OF(uint32_t)};
}

void excerpt_free(struct excerpt *excerpt)
{
    scope_free(&excerpt->scope);
    scope_free(&excerpt->own);
    array_free(&excerpt->told);
    map_clear(&excerpt->sources);
    array_free(&excerpt->processes);
    map_clear(&excerpt->own_processes);
}

int excerpt_copy(struct excerpt *copy, const struct excerpt *excerpt)
{
    const struct told_source *source;

    excerpt_init(copy, excerpt->glossary, (struct sink){0});
    for (size_t i = 0; i < excerpt->told.count; i++)
        if (array_push(&copy->scope.frames, excerpt->scope.frames.items[i]) ||
            array_push(&copy->told, excerpt->told.items[i]))
            return -1;
    map_for_each (source, &excerpt->sources) {
        struct told_source *same = map_ensure(&copy->sources, map_key_of(source));

        if (!same)
            return -1;
        *same = *source;
    }
    return 0;
}

static int send(const struct excerpt *excerpt, struct record record)
{
    record.time = excerpt->time;
    return excerpt->sink.push(excerpt->sink.context, &record);
}

static uint32_t known_id(const id_list *own, uint32_t id)
{
    return id <= own->count ? own->items[id - 1] : 0;
}

/* Gives the next of the file's own ids, or 0 when memory runs out. */
static uint32_t new_id(id_list *own, id_list *scope, uint32_t id)
{
    while (own->count < id)
        if (array_push(own, 0))
            return 0;
    return array_push(scope, id) ? 0 : (own->items[id - 1] = (uint32_t)scope->count);
}

/* Each use_ function turns the run's id into the file's. */
static int use_module(struct excerpt *excerpt, uint32_t *id)
{
    const struct glossary *glossary = excerpt->glossary;
    uint32_t module = *id;

    if (!module || (*id = known_id(&excerpt->own.modules, module)))
        return 0;
    const char *path = dictionary_module_path(&glossary->dictionary, module);
    const char *build_id = glossary->build_ids.items[module - 1];
    *id = new_id(&excerpt->own.modules, &excerpt->scope.modules, module);
    if (!*id ||
        (!build_id && send(excerpt, (struct record){RECORD_MODULE_SERIAL, .serial = module})))
        return -1;
    return send(excerpt, (struct record){RECORD_MODULE, .module = {*id, path, build_id}});
}

static const struct frame *frame_of(const struct excerpt *excerpt, size_t index)
{
    return dictionary_frame(&excerpt->glossary->dictionary, excerpt->scope.frames.items[index]);
}

static int describe(struct excerpt *excerpt, size_t index)
{
    const struct frame *frame = frame_of(excerpt, index);
    struct told *told = &excerpt->told.items[index];
    uint32_t id = (uint32_t)index + 1;

    for (; told->symbols < frame->symbols.count; told->symbols++) {
        const struct symbol *symbol = &frame->symbols.items[told->symbols];
        struct symbol_record name = {id,           symbol->function, symbol->file,
                                     symbol->line, symbol->inlined,  symbol->offset};

        if (excerpt_want_source(excerpt, symbol->file) ||
            (!frame->python && send(excerpt, (struct record){RECORD_SYMBOL, .symbol = name})))
            return -1;
    }
    if (told->call_site || !frame->call)
        return 0;
    told->call_site = true;
    return send(excerpt,
                (struct record){RECORD_CALL_SITE,
                                .call_site = {id, frame->call_size, frame->call, frame->callee}});
}

static int use_frame(struct excerpt *excerpt, uint32_t *id)
{
    uint32_t run_id = *id;

    if ((*id = known_id(&excerpt->own.frames, run_id)))
        return 0;
    const struct frame *frame = dictionary_frame(&excerpt->glossary->dictionary, run_id);
    const struct symbol *name = frame->symbols.items;
    uint32_t module = frame->module;
    *id = new_id(&excerpt->own.frames, &excerpt->scope.frames, run_id);
    if (!*id || array_push(&excerpt->told, (struct told){0}) || use_module(excerpt, &module))
        return -1;
    struct record record = {RECORD_FRAME, .frame = {*id, module, frame->address}};
    if (frame->python)
        record =
            (struct record){RECORD_PYTHON_FRAME, .python_frame = {*id, name->function, name->file,
                                                                  name->line, frame->first_line}};
    return send(excerpt, record) ?: describe(excerpt, *id - 1);
}

static int define_stack(struct excerpt *excerpt, uint32_t run_id, uint32_t *id)
{
    const struct stack *stack = dictionary_stack(&excerpt->glossary->dictionary, run_id);
    id_list frames = {0};
    int result = 0;

    for (uint32_t i = 0; i < stack->depth && !result; i++)
        result = array_push(&frames, stack->frames[i]) ?: use_frame(excerpt, array_last(&frames));
    if (!result && (*id = new_id(&excerpt->own.stacks, &excerpt->scope.stacks, run_id)))
        result =
            send(excerpt, (struct record){RECORD_STACK, .stack = {*id, stack->cut, stack->depth,
                                                                  frames.items, stack->python}});
    array_free(&frames);
    return *id ? result : -1;
}

static int use_stack(struct excerpt *excerpt, uint32_t *id)
{
    uint32_t stack = *id;

    if (!stack || (*id = known_id(&excerpt->own.stacks, stack)))
        return 0;
    return define_stack(excerpt, stack, id);
}

static int use_name(struct excerpt *excerpt, uint32_t *id)
{
    uint32_t name = *id;

    if (!name || (*id = known_id(&excerpt->own.names, name)))
        return 0;
    const char *text = dictionary_name(&excerpt->glossary->dictionary, name);
    *id = new_id(&excerpt->own.names, &excerpt->scope.names, name);
    return *id ? send(excerpt, (struct record){RECORD_NAME, .name = {*id, text}}) : -1;
}

static int add_process(struct excerpt *excerpt, uint32_t process)
{
    uint32_t *own = map_ensure(&excerpt->own_processes, process);

    if (!own || array_push(&excerpt->processes, process))
        return -1;
    *own = (uint32_t)excerpt->processes.count;
    return 0;
}

/* 0 for one that ended before the file began. */
static uint32_t own_process(struct excerpt *excerpt, uint32_t process)
{
    if (process != excerpt->latest) {
        const uint32_t *own = map_find(&excerpt->own_processes, process);

        excerpt->latest = process;
        excerpt->own_latest = own ? *own : 0;
    }
    return excerpt->own_latest;
}

/* Word of a loss or a kill can come after a process's end, and so after a cut. */
static int push_orphan(struct excerpt *excerpt, const struct record *record)
{
    static const char killed[] =
        "A process that had just ended was killed for want of host memory.";

    if (record->kind == RECORD_OOM_KILL)
        return send(excerpt, (struct record){RECORD_NOTICE, .notice = {killed, true}});
    return record->kind == RECORD_LOSS ? send(excerpt, *record) : 0;
}

int excerpt_push(struct excerpt *excerpt, struct record *record)
{
    struct references references = record_references(record);

    excerpt->time = record->time;
    if (record->kind == RECORD_PROCESS && add_process(excerpt, record->process))
        return -1;
    if (record->process && !(record->process = own_process(excerpt, record->process)))
        return push_orphan(excerpt, record);
    if ((references.stack && use_stack(excerpt, references.stack)) ||
        (references.module && use_module(excerpt, references.module)))
        return -1;
    for (size_t i = 0; i < MAX_NAME_REFERENCES && references.names[i]; i++)
        if (use_name(excerpt, references.names[i]))
            return -1;
    return excerpt->sink.push(excerpt->sink.context, record);
}

bool excerpt_is_behind(struct excerpt *excerpt)
{
    if (excerpt->revision == excerpt->glossary->revision)
        return false;
    for (size_t i = 0; i < excerpt->told.count; i++) {
        const struct frame *frame = frame_of(excerpt, i);
        const struct told *told = &excerpt->told.items[i];

        if (told->symbols < frame->symbols.count || (frame->call && !told->call_site))
            return true;
    }
    if (excerpt_lacks_sources(excerpt))
        return true;
    excerpt->revision = excerpt->glossary->revision;
    return false;
}

int excerpt_catch_up(struct excerpt *excerpt)
{
    if (excerpt->revision == excerpt->glossary->revision)
        return 0;
    excerpt->revision = excerpt->glossary->revision;
    for (size_t i = 0; i < excerpt->told.count; i++)
        if (describe(excerpt, i))
            return -1;
    return excerpt_send_sources(excerpt);
}
