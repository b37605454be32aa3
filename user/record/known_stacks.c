#include "record/known_stacks.h"

#include "base/error.h"

#include <xxhash.h>

#define SWEEP_PERIOD_NS (1000 * NS_PER_MS)
/* Most stacks that stay away this long were of a thread that has ended. */
#define IDLE_NS (30 * SWEEP_PERIOD_NS)
/* A job with more stacks than the tables hold should not spend its time replacing them. */
#define EVICTIONS_PER_SWEEP 1024

struct known_stack {
    struct stack_words *words;
    uint64_t used_at;
    uint64_t withdrawn_at; /* 0 while probes know it. Events that name it can still be under way */
};

int known_stacks_start(struct known_stacks *known, struct programs *programs, bool teaches)
{
    *known = (struct known_stacks){
        .programs = programs,
        .index = teaches ? programs_known_index(programs) : NULL,
        .shape_hashes = calloc(KNOWN_SHAPES, sizeof(uint64_t)),
        .stacks = MAP_OF(struct known_stack),
        .rebuilt = malloc(sizeof(struct probe_stack) + PROBE_MAX_STACK),
    };
    return known->shape_hashes && known->rebuilt ? 0 : fail_no_memory();
}

void known_stacks_free(struct known_stacks *known)
{
    struct known_stack *stack;

    map_for_each (stack, &known->stacks)
        free(stack->words);
    map_clear(&known->stacks);
    free(known->shape_hashes);
    free(known->rebuilt);
}

static __u64 *find_way(__u64 *ways, uint64_t value)
{
    for (size_t way = 0; way < KNOWN_WAYS; way++)
        if (ways[way] == value)
            return &ways[way];
    return NULL;
}

static __u64 *ways_of_name(const struct known_stacks *known, uint64_t name)
{
    return &known->index->names[KNOWN_FIRST_WAY(name, KNOWN_NAMES)];
}

/* An empty one, or else one whose turn it is. NULL if too many have been emptied of late. */
static __u64 *choose_way(struct known_stacks *known, __u64 *ways)
{
    __u64 *empty = find_way(ways, 0);

    if (empty || known->evictions == EVICTIONS_PER_SWEEP)
        return empty;
    return &ways[(known->swept_at + known->evictions++) % KNOWN_WAYS];
}

void known_stacks_withdraw(struct known_stacks *known, uint64_t name)
{
    struct known_stack *stack = map_find(&known->stacks, name);

    if (!stack || stack->withdrawn_at)
        return;
    __atomic_store_n(find_way(ways_of_name(known, name), name), 0, __ATOMIC_SEQ_CST);
    stack->withdrawn_at = monotonic_ns();
}

/* `time` is an event's, and so says how far the ring has been read. */
static int sweep(struct known_stacks *known, uint64_t time)
{
    ARRAY(uint64_t) forgotten = {0};
    struct known_stack *stack;
    int status = 0;

    known->swept_at = time;
    known->evictions = 0;
    map_for_each (stack, &known->stacks) {
        if (!stack->withdrawn_at && time > stack->used_at + IDLE_NS)
            known_stacks_withdraw(known, map_key_of(stack));
        else if (stack->withdrawn_at && time > stack->withdrawn_at + 2 * SWEEP_PERIOD_NS)
            status = status ?: array_push(&forgotten, map_key_of(stack));
    }
    array_for_each (name, &forgotten) {
        free(((struct known_stack *)map_find(&known->stacks, *name))->words);
        map_remove(&known->stacks, *name);
    }
    array_free(&forgotten);
    return status;
}

static int teach_shape(struct known_stacks *known, uint64_t origin, const struct stack_shape *shape)
{
    uint64_t hash = XXH3_64bits_withSeed(shape, sizeof(*shape), origin);
    size_t first = KNOWN_FIRST_WAY(origin, KNOWN_SHAPES);

    for (size_t place = first; place < first + KNOWN_WAYS; place++)
        if (known->shape_hashes[place] == hash)
            return 0;
    __u64 *way = choose_way(known, &known->index->origins[first]);
    if (!way)
        return 0;
    uint32_t place = (uint32_t)(way - known->index->origins);
    known->shape_hashes[place] = hash;
    if (programs_set_shape(known->programs, place, shape))
        return -1;
    __atomic_store_n(way, origin, __ATOMIC_RELEASE);
    return 0;
}

static int teach_name(struct known_stacks *known, uint64_t name, const struct probe_event *event,
                      const struct unwind_evidence *evidence)
{
    __u64 *ways = ways_of_name(known, name);
    __u64 *way = find_way(ways, name) ? NULL : choose_way(known, ways);

    if (!way)
        return 0;
    known_stacks_withdraw(known, *way);
    struct known_stack *stack = map_ensure(&known->stacks, name);
    if (!stack)
        return -1;
    *stack = (struct known_stack){
        stack->words ?: stack_words_keep((const void *)(event + 1), evidence), event->time};
    if (!stack->words) {
        map_remove(&known->stacks, name);
        return -1;
    }
    __atomic_store_n(way, name, __ATOMIC_RELEASE);
    return 0;
}

int known_stacks_learn(struct known_stacks *known, const struct probe_event *event,
                       struct unwind_evidence *evidence)
{
    const struct probe_stack *copy = (const void *)(event + 1);
    struct stack_shape shape;

    if (!known->index || !stack_shape_from(evidence, &shape))
        return 0;
    if (event->time > known->swept_at + SWEEP_PERIOD_NS && sweep(known, event->time))
        return -1;
    uint64_t origin = stack_origin(copy, !!(event->flags & EVENT_FROM_CALLER));
    return teach_name(known, stack_shape_name(&shape, origin, copy), event, evidence)
               ?: teach_shape(known, origin, &shape);
}

bool known_stacks_use(struct known_stacks *known, uint64_t name, uint64_t time)
{
    struct known_stack *stack = map_find(&known->stacks, name);

    if (stack)
        stack->used_at = time;
    return stack;
}

const struct probe_stack *known_stacks_rebuild(struct known_stacks *known, uint64_t name)
{
    const struct known_stack *stack = map_find(&known->stacks, name);

    if (stack)
        stack_words_restore(stack->words, known->rebuilt);
    return stack ? known->rebuilt : NULL;
}
