#include "record/stack_table.h"

#include "stack/unwind.h"

#include <xxhash.h>

/* A thread's outermost frame can move a little, as from the loader's start-up to main's. */
#define STACK_TOP_MARGIN 256

struct known_stack {
    uint64_t hash_high;
    uint32_t id;
};

struct walk {
    struct stack_table *table;
    struct live_process *process;
    bool failed;
};

int stack_table_start(struct stack_table *table, struct journal *journal, struct programs *programs)
{
    table->journal = journal;
    table->programs = programs;
    table->stacks = MAP_OF(struct known_stack);
    table->anonymous_places = MAP_OF(struct code_place);
    return namer_start(&table->namer);
}

void stack_table_free(struct stack_table *table)
{
    namer_free(&table->namer);
    map_clear(&table->stacks);
    map_clear(&table->anonymous_places);
}

static uint64_t place_key(uint64_t address, bool is_return_address)
{
    return address ^ (uint64_t)is_return_address << 63;
}

/* Shared by all the processes that map the module. */
static const struct code_place *place_in_module(struct stack_table *table, struct module *module,
                                                uint64_t address, bool is_return_address)
{
    struct code_place *place = map_ensure(module ? &module->places : &table->anonymous_places,
                                          place_key(address, is_return_address));

    if (!place || place->frame)
        return place;
    if (module && journal_introduce_module(table->journal, module))
        return NULL;
    place->frame = ++table->frame_count;
    struct record record = {.kind = RECORD_FRAME,
                            .frame = {place->frame, module ? module->id : 0, address}};
    if (journal_write(table->journal, NULL, 0, &record))
        return NULL;
    if (!module || !module->elf || module_was_overwritten(module))
        return place;
    unwind_rule_at(module->elf, address - is_return_address, &place->rule);
    return namer_request(&table->namer, module, &record.frame, is_return_address) ? NULL : place;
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
            place_in_module(walk->table, mapping->module, pc - mapping->bias, is_return_address);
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

/* Tells the kernel side where this thread's stack ends, so that it copies no more than that. */
static int correct_stack_top(struct stack_table *table, struct live_process *process,
                             const struct probe_event *event, const struct unwound_stack *unwound)
{
    const struct probe_stack *stack = (const void *)(event + 1);
    /* Past the end of its page there may be nothing to read. */
    uint64_t top =
        unwound->cut ? 0 : MIN(unwound->top + STACK_TOP_MARGIN, roundup(unwound->top, 4096));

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

int stack_table_intern(struct stack_table *table, struct live_process *process,
                       const struct probe_event *event, uint32_t *id)
{
    struct walk walk = {table, process};
    struct unwound_stack unwound;

    unwind_stack((const void *)(event + 1), event->flags & EVENT_FROM_CALLER, find_place, &walk,
                 &unwound);
    if (walk.failed || correct_stack_top(table, process, event, &unwound))
        return -1;

    XXH128_hash_t hash =
        XXH3_128bits_withSeed(unwound.frames, unwound.depth * sizeof(uint32_t), unwound.cut);
    struct known_stack *known;
    while ((known = map_ensure(&table->stacks, hash.low64)) && known->id &&
           known->hash_high != hash.high64)
        hash.low64++;
    if (!known)
        return -1;
    if (known->id) {
        *id = known->id;
        return 0;
    }
    *id = ++table->stack_count;
    *known = (struct known_stack){hash.high64, *id};
    struct record record = {.kind = RECORD_STACK,
                            .stack = {*id, unwound.cut, unwound.depth, unwound.frames}};
    return journal_write(table->journal, NULL, 0, &record);
}
