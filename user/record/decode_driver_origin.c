/*
 * Which function the job called for a block. A probe on acl gives its name and size, but cannot
 * see that call end. The stack says whether the thread is still in it, and names the rt functions.
 */
#include "calls/driver.h"
#include "record/driver_state.h"
#include "stack/unwind.h"

#include <stdio.h>

#define IMPL_SUFFIX "Impl"

static const char *const toolkit_files[] = {"libruntime*", "libacl_rt*", "libascendcl*"};

enum door {
    DOOR_UNKNOWN, /* the stack ends inside the Ascend libraries */
    DOOR_HAL,
    DOOR_RT,
    DOOR_ACL, /* or a function with no name, to which one of acl's may have jumped */
};

/* Where a stack enters the Ascend libraries. */
struct entrance {
    enum door door;
    enum asker asker;
    uint32_t api;
    uint64_t caller;
};

struct function_name {
    uint32_t id;
    enum door door;
};

struct walk {
    const struct live_process *process;
    const struct mapping *inside, *outside; /* of the frames on each side of the entrance */
    uint64_t inside_pc, outside_pc;
};

struct name_search {
    uint64_t address;
    char name[128];
};

static bool is_ascend_library(const struct module *module)
{
    const char *slash = strrchr(module->path, '/');

    for (size_t i = 0; i < COUNT_OF(toolkit_files); i++)
        if (file_name_matches(slash ? slash + 1 : module->path, toolkit_files[i]) ||
            file_name_matches(module->soname, toolkit_files[i]))
            return true;
    return module->library == LIBRARY_HAL;
}

/* Ends the walk at the first frame that is not in an Ascend library. */
static bool find_ascend_place(void *context, uint64_t pc, bool is_return_address,
                              struct code_place *place)
{
    struct walk *walk = context;
    const struct mapping *mapping = live_process_mapping_at(walk->process, pc - is_return_address);

    if (!mapping || walk->outside)
        return false;
    const struct module *module = mapping->module;
    if (!module || !is_ascend_library(module)) {
        walk->outside = mapping;
        walk->outside_pc = pc;
        return false;
    }
    if (!module->elf || module_was_overwritten(module))
        return false;
    walk->inside = mapping;
    walk->inside_pc = pc - is_return_address;
    *place = (struct code_place){0};
    unwind_rule_at(module->elf, walk->inside_pc - mapping->bias, &place->rule);
    return true;
}

static int take_if_around(void *context, const struct elf_function *function)
{
    struct name_search *search = context;
    size_t length = strlen(function->name), suffix = strlen(IMPL_SUFFIX);

    if (!function->exported || search->address - function->address >= function->size)
        return 0;
    if (length > suffix && !strcmp(function->name + length - suffix, IMPL_SUFFIX))
        length -= suffix;
    snprintf(search->name, sizeof(search->name), "%.*s", (int)length, function->name);
    return 1;
}

static const struct function_name *name_inside(const struct call *call, const struct walk *walk)
{
    struct driver_state *state = call->state;
    struct function_name *known = map_ensure(&state->names, walk->inside_pc);
    struct name_search search = {walk->inside_pc - walk->inside->bias};

    if (!known || known->door != DOOR_UNKNOWN)
        return known;
    if (walk->inside->module->library == LIBRARY_HAL) {
        known->door = DOOR_HAL;
        return known;
    }
    elf_file_each_function(walk->inside->module->elf, take_if_around, &search);
    known->door = strncmp(search.name, "rt", 2) ? DOOR_ACL : DOOR_RT;
    bool is_api = known->door == DOOR_RT || !strncmp(search.name, "acl", 3);
    return journal_name(call->decoder->journal, is_api ? search.name : NULL, &known->id) ? NULL
                                                                                         : known;
}

static enum asker asker_in(const struct module *module)
{
    return module && (module->library == LIBRARY_TORCH_NPU || module->library == LIBRARY_MINDSPORE)
               ? ASKER_POOL
               : ASKER_OTHER;
}

/* Walks each distinct stack once. */
static int find_entrance(const struct call *call, uint32_t stack, struct entrance *entrance)
{
    struct driver_state *state = call->state;
    const struct entrance *known = map_find(&state->entrances, stack);

    if (known) {
        *entrance = *known;
        return 0;
    }
    if (!state->entrances.slot_words) {
        state->entrances = MAP_OF(struct entrance);
        state->names = MAP_OF(struct function_name);
    }
    struct walk walk = {call->process};
    struct unwound_stack frames;
    unwind_stack(stack_table_copy_of(call->decoder->stack_table, call->event), true,
                 find_ascend_place, &walk, &frames);
    if (walk.inside && walk.outside) {
        const struct function_name *name = name_inside(call, &walk);
        if (!name)
            return -1;
        *entrance = (struct entrance){name->door, asker_in(walk.outside->module), name->id,
                                      walk.outside_pc};
    }
    struct entrance *kept = map_ensure(&state->entrances, stack);
    if (kept)
        *kept = *entrance;
    return kept ? 0 : -1;
}

int call_add_origin(const struct call *call, bool is_jobs_own, struct memory_record *memory,
                    struct hal_request *request)
{
    const __u64 *args = call->event->args;
    struct entrance entrance = {0};

    if (call_add_stack(call, memory) ||
        (memory->stack && find_entrance(call, memory->stack, &entrance)))
        return -1;
    bool in_acl_call =
        args[ASKED_SIZE_ARG] && entrance.door != DOOR_HAL && entrance.door != DOOR_RT;
    if (request) {
        request->asker = args[ASKED_ROW_ARG] & ASKED_INSIDE_POOL ? ASKER_OPEN_POOL : entrance.asker;
        request->id = in_acl_call                 ? args[ASKED_TIME_ARG]
                      : entrance.door == DOOR_HAL ? call->event->time
                                                  : entrance.caller;
    }
    if (!in_acl_call) {
        memory->api = is_jobs_own ? entrance.api : 0;
        return 0;
    }
    memory->requested = args[ASKED_SIZE_ARG];
    return journal_name(call->decoder->journal, catalogue[(uint16_t)args[ASKED_ROW_ARG]].symbol,
                        &memory->api);
}
