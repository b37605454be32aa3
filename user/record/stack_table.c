#include "record/stack_table.h"

#include "stack/unwind.h"

#include <xxhash.h>

/* A thread's outermost frame can move a little, as from the loader's start-up to main's. */
#define STACK_TOP_MARGIN 256

struct interned_stack {
    uint64_t hash_high;
    uint32_t id;
    uint32_t newest_frame; /* of the file that came last, and so is likely to go first */
};

struct walk {
    struct stack_table *table;
    struct live_process *process;
    uint64_t time;
    bool failed;
};

int stack_table_start(struct stack_table *table, struct journal *journal, struct programs *programs,
                      bool takes_shortcuts)
{
    table->journal = journal;
    table->programs = programs;
    table->stacks = MAP_OF(struct interned_stack);
    table->anonymous_places = MAP_OF(struct code_place);
    return known_stacks_start(&table->known, programs, takes_shortcuts)
               ?: namer_start(&table->namer);
}

void stack_table_free(struct stack_table *table)
{
    namer_free(&table->namer);
    known_stacks_free(&table->known);
    array_free(&table->frame_roles);
    map_clear(&table->stacks);
    map_clear(&table->anonymous_places);
}

uint32_t stack_table_new_frame(struct stack_table *table, enum frame_role role)
{
    return array_push(&table->frame_roles, (uint8_t)role) ? 0 : (uint32_t)table->frame_roles.count;
}

static enum frame_role role_of(const struct module *module, uint64_t address)
{
    if (!module || module->library != LIBRARY_PYTHON)
        return FRAME_ORDINARY;
    return address - module->interpreter.eval_start < module->interpreter.eval_size
               ? FRAME_EVALUATOR
               : FRAME_INTERPRETER;
}

static uint64_t place_key(uint64_t address, bool is_return_address)
{
    return address ^ (uint64_t)is_return_address << 63;
}

/* Shared by all the processes that map the module. */
static const struct code_place *place_in_module(const struct walk *walk, struct module *module,
                                                uint64_t address, bool is_return_address)
{
    struct stack_table *table = walk->table;
    struct code_place *place = map_ensure(module ? &module->places : &table->anonymous_places,
                                          place_key(address, is_return_address));

    if (!place || place->frame)
        return place;
    if (module && journal_introduce_module(table->journal, module))
        return NULL;
    place->frame = stack_table_new_frame(table, role_of(module, address - is_return_address));
    struct record record = {.kind = RECORD_FRAME,
                            .frame = {place->frame, module ? module->id : 0, address}};
    if (!place->frame || journal_write(table->journal, NULL, 0, &record))
        return NULL;
    if (!module || !module->elf || module_was_overwritten(module))
        return place;
    unwind_rule_at(module->elf, address - is_return_address, &place->rule);
    return namer_request(&table->namer, module, &record.frame, is_return_address,
                         sources_viewpoint(&table->namer.sources, walk->process, walk->time))
               ? NULL
               : place;
}

static bool find_place(void *context, uint64_t pc, bool is_return_address, struct code_place *place)
{
    struct walk *walk = context;
    uint64_t key = place_key(pc, is_return_address);
    struct code_place *cached = map_find(&walk->process->places, key);

    if (!cached) {
        const struct mapping *mapping =
            live_process_mapping_at(walk->process, pc - is_return_address);
        if (!mapping)
            return false;
        const struct code_place *shared =
            place_in_module(walk, mapping->module, pc - mapping->bias, is_return_address);
        cached = shared ? map_ensure(&walk->process->places, key) : NULL;
        if (!cached) {
            walk->failed = true;
            return false;
        }
        *cached = *shared;
    }
    *place = *cached;
    return true;
}

/* Past the end of its page there may be nothing to read. */
static uint64_t with_margin(uint64_t top)
{
    return MIN(top + STACK_TOP_MARGIN, roundup(top, 4096));
}

void stack_table_expect(struct stack_table *table, const struct live_process *process)
{
    uint64_t start = procfs_stack_start(process->pid);

    /* The argument count lies there, so that its page is in memory. */
    if (start)
        programs_set_stack_top(table->programs, process->pid,
                               with_margin(start + sizeof(uint64_t)));
}

/* Tells the kernel side where this thread's stack ends, so that it copies no more than that. */
static int correct_stack_top(struct stack_table *table, struct live_process *process,
                             const struct probe_event *event, const struct unwound_stack *unwound)
{
    const struct probe_stack *stack = (const void *)(event + 1);
    uint64_t top = unwound->cut ? 0 : with_margin(unwound->top);

    if (unwound->cut ? !unwound->ran_out || !stack->top
                     : stack->top && stack->top <= top + STACK_TOP_MARGIN)
        return 0;
    struct thread_state *thread = map_ensure(&process->threads, event->tid);
    if (!thread)
        return -1;
    if (event->time > thread->stack_top_set_at) {
        programs_set_stack_top(table->programs, (pid_t)event->tid, top);
        thread->stack_top_set_at = monotonic_ns();
    }
    return 0;
}

int stack_table_intern(struct stack_table *table, struct stack_record *stack)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(stack->frames, stack->depth * sizeof(uint32_t),
                                               pack_pair(stack->cut, stack->python));
    struct interned_stack *known;

    while ((known = map_ensure(&table->stacks, hash.low64)) && known->id &&
           known->hash_high != hash.high64)
        hash.low64++;
    if (!known)
        return -1;
    stack->id = known->id;
    if (stack->id)
        return 0;
    stack->id = ++table->stack_count;
    *known = (struct interned_stack){hash.high64, stack->id};
    for (size_t i = 0; i < stack->depth; i++)
        known->newest_frame = MAX(known->newest_frame, stack->frames[i]);
    return journal_write(table->journal, NULL, 0, &(struct record){RECORD_STACK, .stack = *stack});
}

int stack_table_forget(struct stack_table *table, const struct module *module)
{
    struct map frames = MAP_OF(bool);
    ARRAY(uint64_t) dead = {0};
    const struct code_place *place;
    const struct interned_stack *known;
    int status = 0;

    if (!module->places.count)
        return 0;
    map_for_each (place, &module->places)
        status = map_ensure(&frames, place->frame) ? status : -1;
    map_for_each (known, &table->stacks)
        if (!status && map_find(&frames, known->newest_frame))
            status = array_push(&dead, map_key_of(known));
    array_for_each (key, &dead)
        map_remove(&table->stacks, *key);
    array_free(&dead);
    map_clear(&frames);
    return status ?: namer_forget(&table->namer, module);
}

/* Another CPU wrote the copy, and the walk would otherwise wait for its cache lines one by one. */
static void prefetch(const struct probe_stack *stack)
{
    const size_t line = 64, most = 16384;

    for (size_t at = 0; at < MIN(stack->size, most); at += line)
        __builtin_prefetch((const char *)(stack + 1) + at);
}

static const struct probe_known_stack *known_stack_of(const struct probe_event *event)
{
    return event->flags & EVENT_KNOWN_STACK ? (const void *)(event + 1) : NULL;
}

const struct probe_stack *stack_table_copy_of(struct stack_table *table,
                                              const struct probe_event *event)
{
    const struct probe_known_stack *known = known_stack_of(event);

    return known ? known_stacks_rebuild(&table->known, known->name) : (const void *)(event + 1);
}

uint64_t stack_pointer_of(const struct probe_event *event)
{
    if (known_stack_of(event))
        return known_stack_of(event)->sp;
    return event->flags & EVENT_STACK ? ((const struct probe_stack *)(event + 1))->sp : 0;
}

static int unwind_copy(struct walk *walk, const struct probe_event *event,
                       struct unwound_stack *native)
{
    const struct probe_stack *copy = (const void *)(event + 1);

    prefetch(copy);
    unwind_stack(copy, event->flags & EVENT_FROM_CALLER, find_place, walk, native);
    if (walk->failed || correct_stack_top(walk->table, walk->process, event, native))
        return -1;
    return known_stacks_learn(&walk->table->known, event, &native->evidence);
}

static int remember_frames(struct live_process *process, uint64_t name,
                           const struct unwound_stack *native)
{
    if (process->recalled.count >= KNOWN_NAMES)
        live_process_forget_stacks(process);
    size_t start = process->recalled_frames.count, end = start + 1 + native->depth;
    uint32_t *index =
        array_reserve(&process->recalled_frames, end) ? NULL : map_ensure(&process->recalled, name);
    if (!index)
        return -1;
    *index = (uint32_t)start;
    process->recalled_frames.items[start] = native->depth;
    memcpy(&process->recalled_frames.items[start + 1], native->frames,
           native->depth * sizeof(uint32_t));
    process->recalled_frames.count = end;
    return 0;
}

/* A name stands for addresses. Which code they are in is asked anew of each process. */
static int recall(struct walk *walk, const struct probe_event *event, struct unwound_stack *native)
{
    struct known_stacks *known = &walk->table->known;
    uint64_t name = known_stack_of(event)->name;
    const uint32_t *index = map_find(&walk->process->recalled, name);

    native->depth = 0;
    native->cut = false;
    if (!known_stacks_use(known, name, event->time))
        return 0;
    if (index) {
        const uint32_t *kept = &walk->process->recalled_frames.items[*index];
        native->depth = *kept;
        memcpy(native->frames, kept + 1, *kept * sizeof(uint32_t));
        return 0;
    }
    unwind_stack(known_stacks_rebuild(known, name), event->flags & EVENT_FROM_CALLER, find_place,
                 walk, native);
    if (walk->failed)
        return -1;
    if (!native->cut)
        return remember_frames(walk->process, name, native);
    /* Other code is there now, and needs other words. */
    known_stacks_withdraw(known, name);
    return 0;
}

static int unwind(struct stack_table *table, struct live_process *process,
                  const struct probe_event *event, const struct python_stack *python,
                  bool skips_first, uint32_t *id)
{
    uint32_t merged[UNWIND_MAX_DEPTH + PYTHON_MAX_FRAMES];
    struct walk walk = {table, process, event->time};
    struct unwound_stack native;

    *id = 0;
    if (known_stack_of(event) ? recall(&walk, event, &native) : unwind_copy(&walk, event, &native))
        return -1;
    if (!native.depth && !native.cut)
        return 0;
    struct stack_record stack = {0, native.cut, native.depth, native.frames, python->part};
    if (python->depth) {
        stack.frames = merged;
        stack.depth =
            merge_stacks(native.frames, native.depth, table->frame_roles.items, python, merged);
    }
    if (skips_first && stack.depth) {
        stack.frames++;
        stack.depth--;
    }
    int status = stack_table_intern(table, &stack);
    *id = stack.id;
    return status;
}

int stack_table_unwind(struct stack_table *table, struct live_process *process,
                       const struct probe_event *event, const struct python_stack *python,
                       uint32_t *id)
{
    return unwind(table, process, event, python, false, id);
}

int stack_table_unwind_caller(struct stack_table *table, struct live_process *process,
                              const struct probe_event *event, const struct python_stack *python,
                              uint32_t *id)
{
    return unwind(table, process, event, python, true, id);
}

int stack_table_of_caller(struct stack_table *table, struct live_process *process,
                          uint64_t return_address, uint32_t *id)
{
    struct walk walk = {table, process};
    struct code_place place;
    struct stack_record stack = {.cut = true, .depth = 1, .frames = &place.frame};

    if (find_place(&walk, return_address, true, &place) ? stack_table_intern(table, &stack)
                                                        : walk.failed)
        return -1;
    *id = stack.id;
    return 0;
}
