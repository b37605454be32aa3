/* Kernel launches, and the calls that give them names. */
#include "calls/launches.h"
#include "record/kernel_names.h"
#include "record/operators.h"

/* Above this, a return address has its signature. */
#define ADDRESS_END (UINT64_C(1) << 48)
/* The driver's ranges are far above this. Most counts and sizes are below, even two to a word. */
#define LOWEST_DEVICE_ADDRESS (UINT64_C(1) << 40)

enum caller {
    CALLER_NEW,
    CALLER_OUTSIDE,
    CALLER_ENTRY_POINT,
};

struct last_launch {
    uint64_t caller, kernel, stream;
    const struct catalogue_row *row;
};

struct launches {
    bool ready, warned;
    struct kernel_names names;
    struct operators operators;
    struct map callers;       /* enum caller, by return address */
    struct map last_launches; /* by thread */
};

static enum caller classify_caller(const struct live_process *process, uint64_t address)
{
    const struct mapping *mapping = live_process_mapping_at(process, address);
    const struct module *module = mapping ? mapping->module : NULL;

    if (!module || module->library != LIBRARY_RUNTIME || !module->elf)
        return CALLER_OUTSIDE;
    for (size_t i = 0; i < launch_calls.row_count; i++) {
        const struct catalogue_row *row = &launch_calls.rows[i];
        uint64_t size;
        uint64_t start =
            IS_LAUNCH(row->kind) ? elf_file_export(module->elf, row->symbol, &size) : 0;

        if (start && address - 1 - mapping->bias - start < size)
            return CALLER_ENTRY_POINT;
    }
    return CALLER_OUTSIDE;
}

static bool is_repeat(const struct last_launch *last, const struct last_launch *now)
{
    return last->row && last->row != now->row && last->caller == now->caller &&
           last->kernel == now->kernel && last->stream == now->stream;
}

/*
 * Gives 1 if another entry point has passed this launch on. After a call, the return address is in
 * that entry point. After a jump, it is the one that the other had, and so are kernel and stream.
 */
static int was_counted(struct launches *launches, const struct call *call)
{
    const __u64 *args = call->event->args;
    struct last_launch now = {args[CONTEXT_ARG] % ADDRESS_END, args[LAUNCH_KERNEL],
                              args[LAUNCH_STREAM], call->row};
    struct last_launch *last = map_ensure(&launches->last_launches, call->event->tid);
    enum caller *caller = map_ensure(&launches->callers, now.caller);

    if (!last || !caller)
        return -1;
    if (*caller == CALLER_NEW)
        *caller = classify_caller(call->process, now.caller);
    if (*caller == CALLER_ENTRY_POINT || is_repeat(last, &now))
        return 1;
    *last = now;
    return 0;
}

static struct launch_record read_launch(const struct call *call)
{
    const __u64 *args = call->event->args;
    uint16_t kind = call->row->kind;
    bool has_stream = call_shape_of(call->row)->argument_count > LAUNCH_STREAM;
    struct launch_record launch = {
        .stream = has_stream ? args[LAUNCH_STREAM] : STREAM_UNKNOWN,
        .blocks = kind == CALL_NAMED_LAUNCH ? 0 : (uint32_t)args[LAUNCH_BLOCKS],
        .is_graph = kind == CALL_GRAPH_LAUNCH,
    };

    if (IS_FUNCTION_LAUNCH(kind))
        launch.handle = args[LAUNCH_FUNCTION];
    else if (kind <= CALL_BINARY_LAUNCH_EX || launch.is_graph)
        launch.handle = args[LAUNCH_KERNEL];
    return launch;
}

static bool offer_name(struct launch_record *launch, enum kernel_naming naming, const char *name)
{
    if (!name || !*name)
        return false;
    launch->naming = naming;
    launch->name = name;
    return true;
}

/* `text` is what came with the event. */
static void name_launch(const struct launches *launches, const struct call *call, const char *text,
                        struct launch_record *launch)
{
    uint16_t kind = call->row->kind;
    const char *registered = NULL;

    if (IS_FUNCTION_LAUNCH(kind) ? is_identifier(text) && offer_name(launch, NAMED_BY_HANDLE, text)
                                 : offer_name(launch, NAMED_BY_CALL, text))
        return;
    if (kind == CALL_BINARY_LAUNCH_EX)
        registered =
            kernel_name_of_key(&launches->names, launch->handle, call->event->args[LAUNCH_KEY]);
    else if (launch->handle && !launch->is_graph)
        registered = kernel_name_of_handle(&launches->names, launch->handle);
    if (!offer_name(launch, NAMED_BY_REGISTRATION, registered) && !launch->is_graph)
        offer_name(launch, NAMED_BY_OPERATOR,
                   operators_enclosing(&launches->operators, call, launch->stream));
}

static bool is_new_address(const uint64_t *words, size_t index)
{
    if (words[index] < LOWEST_DEVICE_ADDRESS || words[index] >= ADDRESS_END)
        return false;
    for (size_t i = 0; i < index; i++)
        if (words[i] == words[index])
            return false;
    return true;
}

static int write_accesses(struct launches *launches, const struct call *call, const char *name)
{
    struct journal *journal = call->decoder->journal;
    size_t size;
    const uint64_t *words = call_peek(call, PEEK_ARGUMENTS, &size);
    uint32_t by;

    if (!words && launches->warned)
        return 0;
    if (!words) {
        launches->warned = true;
        return journal_write_notice(journal, false,
                                    "some launches of process %d have no accesses: their arguments "
                                    "were in device memory, or the ring was full",
                                    call->process->pid);
    }
    if (journal_name(journal, name, &by))
        return -1;
    for (size_t i = 0; i < size / sizeof(*words); i++) {
        struct access_record access = {.inferred = true, .address = words[i], .by = by};

        if (is_new_address(words, i) &&
            call_write(call, &(struct record){RECORD_ACCESS, .access = access}))
            return -1;
    }
    return 0;
}

static int write_launch(struct launches *launches, const struct call *call)
{
    struct record record = {RECORD_LAUNCH, .launch = read_launch(call)};
    char text[PROBE_TEXT_SIZE];
    int counted = was_counted(launches, call);

    if (counted)
        return MIN(counted, 0);
    name_launch(launches, call, call_text(call, text), &record.launch);
    if (call_write(call, &record))
        return -1;
    return call->event->status == LAUNCH_HAS_ARGUMENTS
               ? write_accesses(launches, call, record.launch.name)
               : 0;
}

static int decode(const struct call *call)
{
    struct launches *launches = call->state;

    if (!launches->ready) {
        *launches = (struct launches){true, .callers = MAP_OF(enum caller),
                                      .last_launches = MAP_OF(struct last_launch)};
        kernel_names_init(&launches->names);
        operators_init(&launches->operators);
    }
    if (IS_LAUNCH(call->row->kind))
        return write_launch(launches, call);
    return call->row->library == LIBRARY_RUNTIME ? kernel_names_decode(&launches->names, call)
                                                 : operators_decode(&launches->operators, call);
}

static int settle(const struct decoder *decoder, struct live_process *process, void *state,
                  uint64_t time, bool is_last)
{
    struct launches *launches = state;

    return is_last ? operators_end_all(&launches->operators, decoder, process, time) : 0;
}

static void release(void *state)
{
    struct launches *launches = state;

    kernel_names_free(&launches->names);
    operators_free(&launches->operators);
    map_clear(&launches->callers);
    map_clear(&launches->last_launches);
}

const struct family_decoder launch_decoder = {decode, sizeof(struct launches), settle, release};
