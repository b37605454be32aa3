/* Generated jobs without marks: loops must be counted, and chance must not pass for one. */
#include "sample_capture.h"

#include <math.h>

#define ITERATIONS 400
#define SITES 2048
#define SLOTS 64
#define MAX_LAYERS 48
#define MAIN_TID 41
#define DEFAULT_SEEDS 10 /* SEEDS in the environment asks for more */

/* Ranges of stack ids. */
enum {
    BATCH = 1,
    OUTPUT,
    LEAK,
    CHORE = 10,
    LAYER = 20,
    EVALUATION = 40,
    WEIGHTS = 60,
    HEARTBEAT = 70,
    NOISE = 80,
};

enum trait {
    SINGLE_SITE = 1 << 0,
    LAYERS = 1 << 1,
    CHORES = 1 << 2,
    VARYING_SIZES = 1 << 3,
    VARYING_LENGTHS = 1 << 4,
    LONG_TAIL = 1 << 5,
    START_UP = 1 << 6,
    BACKGROUND = 1 << 7,
    LEAKS = 1 << 8,
    EVALUATES = 1 << 9,
    NO_BATCH = 1 << 10, /* no block lives through the iteration */
};

struct job {
    struct sample *sample;
    uint64_t seed, last_address;
    unsigned traits;
    unsigned layers, sites_per_layer;
    unsigned slot_count;
    uint64_t slots[SLOTS];
};

static unsigned draw(struct job *job, unsigned limit)
{
    return (sample_random(&job->seed) >> 16) % limit;
}

static uint64_t allocate_quietly(struct job *job, uint32_t site)
{
    uint64_t size = job->traits & VARYING_SIZES ? 1 + draw(job, 1 << 16) : site;

    sample_alloc(job->sample, 0, ++job->last_address, size, site);
    return job->last_address;
}

static void replace_a_slot(struct job *job, uint32_t site)
{
    uint64_t *slot = &job->slots[draw(job, job->slot_count)];

    if (*slot)
        sample_free(job->sample, *slot);
    *slot = allocate_quietly(job, site);
}

static uint64_t allocate(struct job *job, uint32_t site)
{
    if (job->traits & BACKGROUND && !draw(job, 2)) {
        job->sample->tid = MAIN_TID + 1 + draw(job, 3);
        if (job->sample->tid == MAIN_TID + 1)
            sample_free(job->sample, allocate_quietly(job, HEARTBEAT));
        else
            replace_a_slot(job, NOISE + draw(job, 5));
        job->sample->tid = MAIN_TID;
    }
    return allocate_quietly(job, site);
}

static void use_briefly(struct job *job, uint32_t site)
{
    sample_free(job->sample, allocate(job, site));
}

static void run_layers(struct job *job, uint32_t first_site)
{
    uint64_t activations[MAX_LAYERS];
    unsigned count = job->layers;

    for (unsigned layer = 0; layer < count; layer++) {
        activations[layer] = allocate(job, first_site);
        for (unsigned i = 1; i < job->sites_per_layer; i++)
            use_briefly(job, first_site + i);
    }
    while (count)
        sample_free(job->sample, activations[--count]);
}

static unsigned draw_length(struct job *job)
{
    if (job->traits & LONG_TAIL)
        return 1 + (unsigned)(-8 * log((1 + draw(job, 10000)) / 10000.0));
    return job->traits & VARYING_LENGTHS ? 1 + draw(job, 16) : 1;
}

static void run_body(struct job *job)
{
    uint64_t batch = allocate(job, BATCH);

    if (job->traits & NO_BATCH)
        sample_free(job->sample, batch);
    for (unsigned tokens = draw_length(job); tokens; tokens--) {
        if (job->traits & LAYERS)
            run_layers(job, LAYER);
        else
            use_briefly(job, LAYER);
    }
    use_briefly(job, OUTPUT);
    if (!(job->traits & NO_BATCH))
        sample_free(job->sample, batch);
}

static void run_loop(struct job *job)
{
    unsigned chore_phase = draw(job, 10), chore_sites = 1 + draw(job, 5);

    for (unsigned weights = job->traits & START_UP ? 50 + draw(job, 1500) : 0; weights; weights--)
        allocate(job, WEIGHTS + weights % job->sites_per_layer);
    for (unsigned i = 0; i < ITERATIONS; i++) {
        if (!(job->traits & SINGLE_SITE))
            run_body(job);
        else if (!(job->traits & LEAKS))
            use_briefly(job, BATCH);
        if (job->traits & LEAKS)
            allocate(job, LEAK);
        for (unsigned j = 0; job->traits & CHORES && i % 10 == chore_phase && j < chore_sites; j++)
            use_briefly(job, CHORE + j);
        if (job->traits & EVALUATES && i % 10 == chore_phase)
            run_layers(job, EVALUATION);
    }
}

static struct job begin_job_with(void **state, uint64_t seed, unsigned traits, uint32_t sites)
{
    static const unsigned layer_counts[] = {2, 3, 4, 6, 8, 12, 24, 32};

    assert_int_equal(sample_set_up(state), 0);
    struct job job = {*state, seed * 0x9e3779b97f4a7c15, .traits = traits, .slot_count = SLOTS};
    for (uint32_t site = 1; site <= sites; site++)
        sample_stack(*state, false, (uint32_t[]){sample_frame(*state, 0, site, NULL, NULL, 0), 0});
    sample_process(*state, MAIN_TID, -1, "job");
    job.layers = layer_counts[draw(&job, COUNT_OF(layer_counts))];
    job.sites_per_layer = 1 + draw(&job, 4);
    return job;
}

static struct job begin_job(void **state, uint64_t seed, unsigned traits)
{
    return begin_job_with(state, seed, traits, SITES);
}

static uint32_t end_job(void **state)
{
    const struct summary *summary = sample_summary(*state, NULL);
    uint32_t count = summary->step_count;

    assert_int_equal(summary->step_source, count ? STEPS_INFERRED : STEPS_NONE);
    assert_int_equal(sample_tear_down(state), 0);
    return count;
}

static unsigned seed_count(void)
{
    const char *text = getenv("SEEDS");

    return text ? (unsigned)strtoul(text, NULL, 10) : DEFAULT_SEEDS;
}

static unsigned count_misses(const char *name, unsigned hits)
{
    if (getenv("SEEDS") || hits < seed_count())
        print_message("%-44s %u of %u\n", name, hits, seed_count());
    return seed_count() - hits;
}

static void loops_are_counted(void **state)
{
    static const struct {
        const char *name;
        unsigned traits;
    } shapes[] = {
        {"three sites", 0},
        {"one site", SINGLE_SITE},
        {"one site that leaks", SINGLE_SITE | LEAKS},
        {"one site, varying sizes", SINGLE_SITE | VARYING_SIZES},
        {"one site, chores", SINGLE_SITE | CHORES},
        {"one site, start-up, threads", SINGLE_SITE | START_UP | BACKGROUND},
        {"layers", LAYERS},
        {"layers, no batch", LAYERS | NO_BATCH},
        {"chores", CHORES},
        {"layers, chores, evaluation", LAYERS | CHORES | EVALUATES},
        {"varying lengths", VARYING_LENGTHS | VARYING_SIZES},
        {"varying lengths, no batch", VARYING_LENGTHS | NO_BATCH},
        {"long-tailed lengths, layers", LONG_TAIL | LAYERS},
        {"long-tailed lengths, no batch", LONG_TAIL | NO_BATCH},
        {"start-up", START_UP},
        {"threads", BACKGROUND},
        {"everything", LAYERS | CHORES | EVALUATES | VARYING_SIZES | VARYING_LENGTHS | START_UP |
                           BACKGROUND | LEAKS},
    };
    unsigned misses = 0;

    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        unsigned hits = 0;

        for (unsigned seed = 1; seed <= seed_count(); seed++) {
            struct job job = begin_job(state, seed, shapes[i].traits);

            run_loop(&job);
            hits += abs((int)end_job(state) - ITERATIONS) <= 2;
        }
        misses += count_misses(shapes[i].name, hits);
    }
    assert_int_equal(misses, 0);
}

enum freeing {
    FREES_ANY_BLOCK,
    FREES_AT_ONCE,
    FREES_NOTHING,
};

struct randomness {
    const char *name;
    unsigned actions, sites_per_action;
    enum freeing freeing;
    bool skewed;
    unsigned traits;
};

static void run_at_random(struct job *job, const struct randomness *kind)
{
    for (unsigned i = 0; job->traits & START_UP && i < 200; i++)
        allocate(job, SITES);
    for (unsigned count = 1000 + draw(job, 4000); count; count--) {
        unsigned action = draw(job, kind->skewed ? 1 + draw(job, kind->actions) : kind->actions);

        for (unsigned i = 0; i < kind->sites_per_action; i++) {
            uint32_t site = 1 + action * kind->sites_per_action + i;

            if (kind->freeing == FREES_ANY_BLOCK)
                replace_a_slot(job, site);
            else if (kind->freeing == FREES_AT_ONCE)
                use_briefly(job, site);
            else
                allocate(job, site);
        }
    }
}

static void chance_is_given_no_steps(void **state)
{
    static const struct randomness kinds[] = {
        {"random: one site", 1, 1},
        {"random: 2 sites", 2, 1},
        {"random: 2 sites, freed at once", 2, 1, FREES_AT_ONCE},
        {"random: 2 sites, never freed", 2, 1, FREES_NOTHING},
        {"random: 3 sites, skewed", 3, 1, .skewed = true},
        {"random: 6 sites", 6, 1},
        {"random: 6 sites, after a start-up", 6, 1, .traits = START_UP},
        {"random: 50 sites, skewed", 50, 1, FREES_AT_ONCE, true},
        {"random: 200 sites", 200, 1},
        {"random: 2,000 sites", 2000, 1},
        {"random: 2 actions of 5 sites", 2, 5, FREES_AT_ONCE},
        {"random: 20 actions of 3 sites", 20, 3},
    };
    unsigned misses = 0;

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        unsigned hits = 0;

        for (unsigned seed = 1; seed <= seed_count(); seed++) {
            struct job job = begin_job(state, seed, VARYING_SIZES | kinds[i].traits);

            run_at_random(&job, &kinds[i]);
            hits += !end_job(state);
        }
        misses += count_misses(kinds[i].name, hits);
    }
    assert_int_equal(misses, 0);
}

/* While its slots fill, few blocks are freed, and the live ones grow ever more slowly. */
static void a_short_churn_is_no_leak(void **state)
{
    for (unsigned seed = 1; seed <= 1000; seed++) {
        struct job job = begin_job_with(state, seed, VARYING_SIZES, 1);

        job.slot_count = 24;
        for (int round = 0; round < 50; round++)
            replace_a_slot(&job, BATCH);
        assert_int_not_equal(sample_summary(*state, NULL)->sites.items->judgement.verdict,
                             VERDICT_LEAK);
        assert_int_equal(end_job(state), 0);
    }
}

static void start_up_and_teardown_are_in_no_step(void **state)
{
    struct job job = begin_job(state, 1, LAYERS | LEAKS);
    uint64_t weights = allocate(&job, WEIGHTS);

    run_loop(&job);
    sample_free(job.sample, weights);
    allocate(&job, CHORE);

    const struct book *book = sample_summary(*state, NULL)->books.items[0];
    assert_int_equal(book->steps.rows.count, ITERATIONS);
    array_for_each (row, &book->steps.rows)
        assert_int_equal(turnover_retained(row->turnover), LEAK);
    end_job(state);
}

static void a_tight_loop_shares_rows(void **state)
{
    struct job job = begin_job(state, 1, 0);

    for (int i = 0; i < 3 * MAX_STEP_ROWS; i++)
        use_briefly(&job, BATCH);

    const struct step_table *table = &sample_summary(*state, NULL)->books.items[0]->steps;
    assert_int_equal(table->rows.count, MAX_STEP_ROWS);
    assert_int_equal(table->rows.items[1].step, 4);
    assert_int_equal(table->rows.items[1].last_step, 6);
    assert_int_equal(table->rows.items[1].turnover.allocated, 3 * BATCH);
    assert_int_equal(end_job(state), 3 * MAX_STEP_ROWS);
}

static void allocations_without_stacks_are_no_pattern(void **state)
{
    struct job job = begin_job(state, 1, 0);

    for (int i = 0; i < ITERATIONS; i++)
        use_briefly(&job, 0);
    assert_int_equal(end_job(state), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loops_are_counted),
        cmocka_unit_test(chance_is_given_no_steps),
        cmocka_unit_test(a_short_churn_is_no_leak),
        cmocka_unit_test(start_up_and_teardown_are_in_no_step),
        cmocka_unit_test(a_tight_loop_shares_rows),
        cmocka_unit_test(allocations_without_stacks_are_no_pattern),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
