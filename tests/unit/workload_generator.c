/*
 * A job takes turns: marked steps, or requests that come at random, each on a new thread. Every
 * site acts out one cause in each turn. Nothing here knows the rules that judge them.
 */
#include "workload_generator.h"

#include "sampler.h"

#include <math.h>

#define UNSEEN_TURNS 20 /* before a late attach */

const struct cause_row causes[CAUSE_COUNT] = {
    [CAUSE_STEADY_LEAK] = {"4 KB kept each turn", VERDICT_LEAK, 1},
    [CAUSE_TENTH_STEP_LEAK] = {"A block kept every tenth turn", VERDICT_LEAK, 1},
    [CAUSE_VARYING_LEAK] = {"Blocks of varying size and number kept", VERDICT_LEAK, 1},
    [CAUSE_RANDOM_LEAK] = {"A block kept in a random 30 to 80% of turns", VERDICT_LEAK, 1},
    [CAUSE_LATE_LEAK] = {"A leak that starts in mid-run", VERDICT_LEAK, 1},
    [CAUSE_GROWING_BUFFER] = {"One buffer, copied to a larger one", VERDICT_LEAK, 1},
    [CAUSE_ACTIVATIONS] = {"Activations", VERDICT_TRANSIENT, 16},
    [CAUSE_CARRIED_OVER] = {"A result held until the next turn", VERDICT_TRANSIENT, 4},
    [CAUSE_EVALUATION] = {"Evaluation now and then", VERDICT_TRANSIENT, 3},
    [CAUSE_WEIGHTS] = {"Weights", VERDICT_STARTUP, 6},
    [CAUSE_WARM_UP] = {"Warm-up for 1 to 5 turns", VERDICT_STARTUP, 3},
    [CAUSE_QUEUE] = {"A queue with a limit", VERDICT_BOUNDED, 3},
    [CAUSE_BACKLOG] = {"A queue that fills and drains at random", VERDICT_BOUNDED, 2},
    [CAUSE_EVICTING_CACHE] = {"A cache that evicts at random", VERDICT_BOUNDED, 2},
    [CAUSE_MEMO_TABLE] = {"A table of a few keys, never evicted", VERDICT_BOUNDED, 2},
    [CAUSE_MADE_ONCE] = {"A buffer made once in mid-run", VERDICT_BOUNDED, 2},
    [CAUSE_LEVELLING_POOL] = {"A pool that grows, then levels off", VERDICT_BOUNDED, 3},
    [CAUSE_WORKSPACE] = {"A workspace, remade for each record size", VERDICT_BOUNDED, 2},
    [CAUSE_PERIODIC_GARBAGE] = {"Garbage collected periodically", VERDICT_LATE_RELEASE, 3},
    [CAUSE_IRREGULAR_GARBAGE] = {"Garbage collected irregularly", VERDICT_LATE_RELEASE, 2},
};

struct actor {
    enum cause cause;
    uint32_t stack;
    uint64_t size;
    bool varies;
    bool churns; /* the same stack also makes large blocks that last only a moment */
    int limit, when, next;
    double chance;
    uint64_t largest, keys_seen, kept_bytes;
    ARRAY(uint64_t) held, scratch; /* addresses, oldest first */
};

struct job {
    struct sample *sample;
    uint64_t seed, next_address, turn_ns;
    int turns;
    bool has_steps, is_seen;
    struct sampler sampler;
    uint64_t frees_to_lose, frees_lost, losing_since;
    struct actor actors[MAX_GENERATED_SITES];
    size_t actor_count;
};

static int between(struct job *job, int low, int high)
{
    return low + (int)(sample_random(&job->seed) % (uint64_t)(high - low + 1));
}

static double fraction(struct job *job)
{
    return between(job, 1, 999999) / 1e6;
}

/* Each power of two is as likely as the next. */
static double scaled(struct job *job, double low, double high)
{
    return low * pow(high / low, fraction(job));
}

static uint64_t draw_size(struct job *job, const struct actor *actor)
{
    return actor->varies ? (uint64_t)((double)actor->size * scaled(job, 0.2, 5)) : actor->size;
}

static uint64_t allocate(struct job *job, const struct actor *actor, uint64_t size)
{
    job->next_address += size + 512;
    if (job->is_seen)
        sampler_alloc(&job->sampler, job->next_address - size, size, actor->stack);
    return job->next_address - size;
}

static void report_loss(struct job *job)
{
    if (job->frees_lost)
        sample_push(job->sample,
                    (struct record){RECORD_LOSS, .loss = {job->frees_lost, job->losing_since}});
    job->frees_lost = job->frees_to_lose = 0;
}

static void release(struct job *job, uint64_t address)
{
    if (job->is_seen && !job->frees_to_lose)
        sample_free(job->sample, address);
    else if (job->is_seen && ++job->frees_lost == job->frees_to_lose)
        report_loss(job);
}

static void keep_sized(struct job *job, struct actor *actor, uint64_t size)
{
    uint64_t address = allocate(job, actor, size);

    actor->kept_bytes += job->is_seen ? size : 0;
    assert_int_equal(array_push(&actor->held, address), 0);
}

static void keep(struct job *job, struct actor *actor, int count)
{
    while (count-- > 0)
        keep_sized(job, actor, draw_size(job, actor));
}

static void drop(struct job *job, struct actor *actor, size_t index)
{
    uint64_t *held = actor->held.items;

    release(job, held[index]);
    memmove(held + index, held + index + 1, (--actor->held.count - index) * sizeof(*held));
}

static void drop_down_to(struct job *job, struct actor *actor, int count)
{
    while ((int)actor->held.count > count)
        drop(job, actor, 0);
}

static void use_briefly(struct job *job, struct actor *actor, int count)
{
    while (count-- > 0) {
        uint64_t address = allocate(job, actor, (uint64_t)scaled(job, 1e6, 1e9));

        assert_int_equal(array_push(&actor->scratch, address), 0);
    }
}

static void replace(struct job *job, struct actor *actor, uint64_t size)
{
    keep_sized(job, actor, size);
    drop_down_to(job, actor, 1);
}

static void act_leaking(struct job *job, struct actor *actor, int turn)
{
    switch (actor->cause) {
    case CAUSE_STEADY_LEAK:
        return keep_sized(job, actor, 4 * KIB);
    case CAUSE_TENTH_STEP_LEAK:
        return keep(job, actor, (turn + actor->when) % 10 == 0);
    case CAUSE_VARYING_LEAK:
        return keep(job, actor, between(job, 1, 3));
    case CAUSE_RANDOM_LEAK:
        return keep(job, actor, fraction(job) < actor->chance);
    case CAUSE_LATE_LEAK:
        return keep(job, actor, turn >= actor->when);
    default:
        return replace(job, actor, actor->largest += draw_size(job, actor));
    }
}

static void act_bounded(struct job *job, struct actor *actor, int turn)
{
    int held = (int)actor->held.count;
    uint64_t draw;

    switch (actor->cause) {
    case CAUSE_QUEUE:
        keep(job, actor, 1);
        return drop_down_to(job, actor, actor->limit);
    case CAUSE_BACKLOG:
        draw = (uint64_t)between(job, 0, 3);
        keep(job, actor, MIN((int)draw, actor->limit - held));
        draw = (uint64_t)between(job, 0, 2);
        return drop_down_to(job, actor, MAX((int)actor->held.count - (int)draw, 0));
    case CAUSE_EVICTING_CACHE:
        if (fraction(job) > actor->chance)
            return;
        if (held == actor->limit)
            drop(job, actor, (size_t)between(job, 0, held - 1));
        return keep(job, actor, 1);
    case CAUSE_MEMO_TABLE:
        draw = UINT64_C(1) << between(job, 0, actor->limit - 1);
        keep(job, actor, !(actor->keys_seen & draw));
        actor->keys_seen |= draw;
        return;
    case CAUSE_MADE_ONCE:
        return keep(job, actor, turn == actor->when);
    case CAUSE_LEVELLING_POOL:
        return keep(job, actor, turn <= actor->when && fraction(job) < actor->chance);
    default:
        draw = actor->size * (uint64_t)between(job, 1, 64);
        if (draw > actor->largest)
            replace(job, actor, actor->largest = draw);
    }
}

static void act_collected(struct job *job, struct actor *actor, int turn)
{
    bool is_regular = actor->cause == CAUSE_PERIODIC_GARBAGE;

    keep(job, actor, is_regular ? 1 : between(job, 0, 3));
    if (turn < actor->next)
        return;
    drop_down_to(job, actor, !is_regular); /* a block that is still in use survives */
    actor->next = turn + (is_regular ? actor->limit : between(job, actor->limit / 2, actor->limit));
}

static void act(struct job *job, struct actor *actor, int turn, int age)
{
    use_briefly(job, actor, actor->churns);
    if (causes[actor->cause].verdict == VERDICT_LEAK)
        act_leaking(job, actor, turn);
    else if (causes[actor->cause].verdict == VERDICT_BOUNDED)
        act_bounded(job, actor, turn);
    else if (causes[actor->cause].verdict == VERDICT_LATE_RELEASE)
        act_collected(job, actor, turn);
    else if (actor->cause == CAUSE_ACTIVATIONS)
        use_briefly(job, actor, between(job, 1, 3));
    else if (actor->cause == CAUSE_EVALUATION)
        use_briefly(job, actor, turn % 10 ? 0 : 4);
    else if (actor->cause == CAUSE_CARRIED_OVER)
        replace(job, actor, draw_size(job, actor));
    else if (actor->cause == CAUSE_WARM_UP)
        keep(job, actor, age < actor->limit ? 2 : 0);
}

static enum cause draw_cause(struct job *job, bool no_leaks)
{
    for (;;) {
        enum cause cause = (enum cause)between(job, 0, CAUSE_COUNT - 1);

        if ((unsigned)between(job, 1, 16) <= causes[cause].odds &&
            !(no_leaks && causes[cause].verdict == VERDICT_LEAK))
            return cause;
    }
}

/* Limits and periods are such that the run is long enough to show them. */
static int draw_limit(struct job *job, enum cause cause)
{
    int turns = job->turns;

    switch (cause) {
    case CAUSE_WARM_UP:
        return between(job, 1, 5);
    case CAUSE_MEMO_TABLE:
        return between(job, 3, MIN(64, turns / 6));
    case CAUSE_PERIODIC_GARBAGE:
    case CAUSE_IRREGULAR_GARBAGE:
        if (!job->has_steps)
            return between(job, turns / 10, turns / 3);
        return turns >= 60 && between(job, 0, 1) ? 25 : between(job, 8, MIN(50, turns / 3));
    case CAUSE_QUEUE:
        return (int)scaled(job, 3, turns * 0.7);
    default:
        return (int)scaled(job, 4, turns * 0.2);
    }
}

static void cast(struct job *job, struct workload *workload, bool no_leaks)
{
    uint32_t module = sample_module(job->sample, "/opt/job/libjob.so");

    workload->site_count = job->actor_count = (size_t)between(job, 8, MAX_GENERATED_SITES);
    for (size_t i = 0; i < job->actor_count; i++) {
        uint32_t frame =
            sample_frame(job->sample, module, 16 * i, "work", "job.c", (uint32_t)i + 1);
        struct actor *actor = &job->actors[i];

        actor->cause = i ? draw_cause(job, no_leaks) : CAUSE_ACTIVATIONS;
        actor->stack = sample_stack(job->sample, false, (uint32_t[]){frame, 0});
        actor->size = (uint64_t)scaled(job, 512, 64e6);
        actor->varies = between(job, 0, 1) || actor->cause == CAUSE_VARYING_LEAK;
        actor->churns = !between(job, 0, 3) && causes[actor->cause].verdict != VERDICT_STARTUP;
        actor->limit = draw_limit(job, actor->cause);
        actor->next = between(job, 1, actor->limit);
        actor->when = between(job, job->turns * 3 / 10, job->turns * 7 / 10);
        actor->chance = 0.3 + fraction(job) / 2;
        workload->cause_by_stack[actor->stack] = actor->cause;
    }
}

static void tear_down(struct job *job)
{
    for (size_t i = 0; i < job->actor_count; i++)
        drop_down_to(job, &job->actors[i], 0);
}

static void take_turn(struct job *job, int turn, int age, bool tears_down)
{
    struct sample *sample = job->sample;
    double pause = job->has_steps ? 0.1 : -log(fraction(job));

    sample->time += (uint64_t)((double)job->turn_ns * pause);
    sample->tid += !job->has_steps;
    if (job->has_steps && job->is_seen)
        sample_range_start(sample, STEP_MESSAGE);
    for (size_t i = 0; i < job->actor_count; i++)
        act(job, &job->actors[i], turn, age);
    sample->time += (uint64_t)((double)job->turn_ns * scaled(job, 0.5, 2));
    for (size_t i = 0; i < job->actor_count; i++)
        while (job->actors[i].scratch.count)
            release(job, job->actors[i].scratch.items[--job->actors[i].scratch.count]);
    if (tears_down)
        tear_down(job);
    if (job->has_steps && job->is_seen)
        sample_range_end(sample);
}

static void run(struct job *job, bool attached_late, bool loses_frees)
{
    enum {
        NEVER,
        AFTER_THE_LAST_TURN,
        IN_THE_LAST_TURN
    } teardown = between(job, 0, 2);
    int first = attached_late ? 1 - UNSEEN_TURNS : 1;

    job->is_seen = !attached_late;
    for (size_t i = 0; i < job->actor_count; i++)
        if (job->actors[i].cause == CAUSE_WEIGHTS)
            keep(job, &job->actors[i], between(job, 1, 60));
    for (int turn = first; turn <= job->turns; turn++) {
        job->is_seen = turn > 0;
        if (loses_frees && !job->frees_to_lose && turn > 0 && fraction(job) < 6.0 / job->turns) {
            job->frees_to_lose = (uint64_t)scaled(job, 1, 3000);
            job->losing_since = job->sample->time;
        }
        take_turn(job, turn, turn - first, turn == job->turns && teardown == IN_THE_LAST_TURN);
    }
    job->sample->time += job->turn_ns;
    if (teardown == AFTER_THE_LAST_TURN)
        tear_down(job);
    report_loss(job);
}

struct workload workload_generate(struct sample *sample, uint64_t seed,
                                  struct workload_wishes wishes)
{
    struct job job = {sample, seed * UINT64_C(0x9e3779b97f4a7c15) | 1, .next_address = 1 << 20};
    struct workload workload = {.has_steps = between(&job, 0, 3)};

    workload.attached_late = !between(&job, 0, 4);
    job.has_steps = workload.has_steps;
    job.turns = (int)(job.has_steps ? scaled(&job, 40, 600) : scaled(&job, 200, 1000));
    job.turn_ns = (uint64_t)scaled(&job, 5e6, 60e9);
    sample->process = ++sample->process_count;
    sample->tid = 100;
    sample_push(sample, (struct record){RECORD_PROCESS,
                                        .new_process = {100, .rank = -1,
                                                        .attached_late = workload.attached_late}});
    job.sampler = sampler_begin(sample, wishes.sample_bytes, seed);
    cast(&job, &workload, wishes.no_leaks);
    run(&job, workload.attached_late, wishes.loses_frees);
    sample_end(sample);
    for (size_t i = 0; i < job.actor_count; i++) {
        const struct actor *actor = &job.actors[i];

        if (causes[actor->cause].verdict == VERDICT_LEAK)
            workload.leaked_by_stack[actor->stack] = actor->largest ?: actor->kept_bytes;
        array_free(&job.actors[i].held);
        array_free(&job.actors[i].scratch);
    }
    return workload;
}
