#include "analysis/owners.h"

#include "analysis/owner_rules.h"
#include "base/text.h"

#define OPTIMIZER_RANGE "Optimizer."
#define TEMPORARIES "temporaries"

static const char *const owner_names[] = {
    [PURPOSE_UNKNOWN] = OWNER_OTHER,          [PURPOSE_WEIGHTS] = "weights",
    [PURPOSE_GRADIENT_BUCKETS] = "gradients", [PURPOSE_FORWARD] = "activations",
    [PURPOSE_BACKWARD] = "gradients",         [PURPOSE_OPTIMIZER] = "optimizer state",
    [PURPOSE_KV_CACHE] = "KV cache",          [PURPOSE_GATHERED_SHARDS] = "gathered shards",
};

struct known_purpose {
    bool known;
    struct stack_purpose of_stack;
};

struct question {
    struct owner_receiver receiver;
    enum purpose purpose;
    uint64_t bytes;
};

/* The backward pass or optimizer's step that a process is in. */
struct pass {
    enum purpose kind; /* PURPOSE_UNKNOWN between them */
    uint64_t first_block;
    struct map questions; /* by block id */
};

void owners_init(struct owner_tracker *tracker, const struct summary *summary)
{
    *tracker = (struct owner_tracker){summary, MAP_OF(struct known_purpose), MAP_OF(struct pass),
                                      MAP_OF(const char *)};
}

void owners_free(struct owner_tracker *tracker)
{
    struct pass *pass;

    map_for_each (pass, &tracker->passes)
        map_clear(&pass->questions);
    map_clear(&tracker->passes);
    map_clear(&tracker->purposes);
    map_clear(&tracker->given);
}

static bool holds_tensors(enum layer layer)
{
    return layer == LAYER_PTA || layer == LAYER_MINDSPORE || layer == LAYER_TORCH_CPU;
}

static const struct stack_purpose *purpose_of(struct owner_tracker *tracker, uint32_t stack)
{
    struct known_purpose *entry = map_ensure(&tracker->purposes, stack);

    if (entry && !entry->known)
        *entry = (struct known_purpose){true, stack_purpose(&tracker->summary->dictionary, stack)};
    return entry ? &entry->of_stack : NULL;
}

static int answer(const struct question *question, const char *owner)
{
    const struct owner_receiver *receiver = &question->receiver;

    return receiver->receive(receiver->context, receiver->key, owner, question->bytes);
}

/* Unless it `finished`, nothing shows what would have outlived it. */
static int end_pass(struct pass *pass, bool finished)
{
    const struct question *question;

    if (!pass || !pass->kind)
        return 0;
    map_for_each (question, &pass->questions)
        if (answer(question, finished ? owner_names[question->purpose] : OWNER_OTHER))
            return -1;
    map_clear(&pass->questions);
    pass->kind = PURPOSE_UNKNOWN;
    return 0;
}

static int on_tensor(struct owner_tracker *tracker, const struct process *process,
                     const struct block *block)
{
    const struct stack_purpose *purpose = purpose_of(tracker, block->site->stack);
    struct pass *pass = map_ensure(&tracker->passes, process->id);

    if (!purpose || !pass)
        return -1;
    /* A data loader's thread, or a stack that was lost or cut, says nothing about the pass. */
    const struct stack *stack = dictionary_stack(&tracker->summary->dictionary, block->site->stack);
    bool is_telling =
        purpose->pass || (stack->depth && !stack->cut && stack->python != PYTHON_LOST &&
                          (purpose->purpose || block->tid == process->pid));
    if (!is_telling || purpose->pass == pass->kind)
        return 0;
    if (end_pass(pass, true))
        return -1;
    *pass = (struct pass){purpose->pass, block->id, MAP_OF(struct question)};
    return 0;
}

static int on_allocation(struct owner_tracker *tracker, const struct event *event)
{
    const struct memory_record *call = &event->record->memory;
    const char *name = dictionary_name(&tracker->summary->dictionary, call->owner);

    if (!name && call->layer == LAYER_HAL)
        name = owner_module_name(call->owner_module);
    if (name) {
        const char **given = map_ensure(&tracker->given, event->block->id);

        if (!given)
            return -1;
        *given = name;
    }
    return holds_tensors(call->layer) ? on_tensor(tracker, event->process, event->block) : 0;
}

static int on_free(struct owner_tracker *tracker, const struct block *block)
{
    struct pass *pass = map_find(&tracker->passes, block->site->book->process->id);
    const struct question *question =
        pass && pass->kind ? map_find(&pass->questions, block->id) : NULL;

    map_remove(&tracker->given, block->id);
    if (!question)
        return 0;
    int result = answer(question, TEMPORARIES);
    map_remove(&pass->questions, block->id);
    return result;
}

static bool starts_optimizer_call(const struct record *record)
{
    return is_torch_range(record) && record->kind == RECORD_RANGE_START && record->mark.message &&
           text_starts_with(record->mark.message, OPTIMIZER_RANGE);
}

int owners_follow(struct owner_tracker *tracker, const struct event *event)
{
    if (starts_optimizer_call(event->record))
        return owners_step_ended(tracker, event->process);
    if (!event->block)
        return 0;
    if (event->replaced && on_free(tracker, event->replaced))
        return -1;
    if (event->record->kind == RECORD_ALLOC)
        return on_allocation(tracker, event);
    return event->record->kind == RECORD_FREE ? on_free(tracker, event->block) : 0;
}

int owners_step_ended(struct owner_tracker *tracker, const struct process *process)
{
    return end_pass(map_find(&tracker->passes, process->id), true);
}

int owners_ask(struct owner_tracker *tracker, const struct block *block,
               struct owner_receiver receiver)
{
    const struct book *book = block->site->book;
    const char *const *given = map_find(&tracker->given, block->id);
    struct question question = {receiver, .bytes = block->size};

    if (given)
        return answer(&question, *given);
    if (!holds_tensors(book->layer))
        return answer(&question, book->layer == LAYER_PTA_WORKSPACE ? "workspace" : OWNER_OTHER);
    if (block->site->unsampled)
        return answer(&question, "unsampled");

    const struct stack_purpose *purpose = purpose_of(tracker, block->site->stack);
    struct pass *pass = map_find(&tracker->passes, book->process->id);
    if (!purpose)
        return -1;
    question.purpose = purpose->purpose;
    if (!pass || !pass->kind || pass->kind != purpose->purpose || block->id < pass->first_block)
        return answer(&question, owner_names[purpose->purpose]);
    struct question *kept = map_ensure(&pass->questions, block->id);
    if (!kept)
        return -1;
    *kept = question;
    return 0;
}

int owners_finish(struct owner_tracker *tracker)
{
    struct pass *pass;

    map_for_each (pass, &tracker->passes)
        if (end_pass(pass, false))
            return -1;
    return 0;
}
