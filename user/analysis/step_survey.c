#include "analysis/step_survey.h"

#include "analysis/carried_plan.h"
#include "analysis/loop_plan.h"
#include "analysis/optimizer_steps.h"
#include "analysis/python_calls.h"
#include "base/error.h"
#include "base/hot_path.h"
#include "ledger/steps.h"

#define MAX_WINDOWS 20

struct evidence {
    uint32_t pid;
    uint64_t start, end;
    bool attached_late, ended;
    uint64_t matches; /* marks, ranges or calls that start a step */
    struct optimizer_evidence optimizer;
    struct loop_evidence loop;
    struct python_calls python;
    bool is_carried;
    struct earlier_steps earlier;
    uint64_t allocations;
};

struct step_survey {
    const struct step_rule *rule;
    struct step_plans *plans;
    ARRAY(struct evidence *) processes; /* NULL once a process has its plan */
    struct python_watch watch;
    struct spool_store call_store;
    uint64_t position, time;
    bool second_pass;
    bool rule_is_recorded; /* otherwise the steps of earlier segments were others */
};

struct step_survey *step_survey_new(const struct step_rule *rule,
                                    const struct dictionary *dictionary, struct step_plans *plans)
{
    struct step_survey *survey = malloc(sizeof(*survey));

    if (!survey) {
        fail_no_memory();
        return NULL;
    }
    *survey = (struct step_survey){rule, plans};
    python_watch_init(&survey->watch, dictionary, rule->name);
    return survey;
}

static void evidence_free(struct evidence *evidence)
{
    if (!evidence)
        return;
    optimizer_evidence_free(&evidence->optimizer);
    loop_evidence_free(&evidence->loop);
    python_calls_free(&evidence->python);
    free(evidence);
}

void step_survey_free(struct step_survey *survey)
{
    array_for_each (evidence, &survey->processes)
        evidence_free(*evidence);
    array_free(&survey->processes);
    spool_store_free(&survey->call_store);
    python_watch_free(&survey->watch);
    free(survey);
}

static int add_process(struct step_survey *survey, const struct record *record)
{
    struct evidence *evidence = malloc(sizeof(*evidence));

    if (!evidence || array_push(&survey->processes, evidence)) {
        free(evidence);
        return fail_no_memory();
    }
    *evidence = (struct evidence){record->new_process.pid, record->time,
                                  .attached_late = record->new_process.attached_late};
    optimizer_evidence_init(&evidence->optimizer, &survey->call_store,
                            (struct moment){survey->position, record->time});
    loop_evidence_init(&evidence->loop);
    python_calls_init(&evidence->python);
    return step_plans_add(survey->plans);
}

/* 1, 2 or 5 times a power of ten. */
static uint64_t window_length(uint64_t duration)
{
    static const uint64_t digits[] = {1, 2, 5};

    for (uint64_t unit = NS_PER_MS;; unit *= 10)
        for (size_t i = 0; i < COUNT_OF(digits); i++)
            if (duration / MAX_WINDOWS < unit * digits[i])
                return unit * digits[i];
}

static void plan_by_time(struct step_plan *plan, const struct evidence *evidence, uint64_t period)
{
    plan->method = STEP_BY_TIME;
    plan->period_ns = period;
    plan->count = periods_begun(evidence->start, period, evidence->end);
}

static int plan_automatically(struct step_plan *plan, struct evidence *evidence)
{
    if (evidence->matches) {
        plan->source = STEPS_MSTX;
        plan->method = STEP_BY_MSTX_RANGE;
        plan->count = evidence->matches;
        return 0;
    }
    if (evidence->optimizer.calls.count) {
        plan->source = STEPS_OPTIMIZER;
        plan->method = STEP_BY_CUTS;
        return optimizer_plan(&evidence->optimizer, plan);
    }
    plan->source = STEPS_INFERRED;
    plan->method = STEP_BY_SITE;
    if (loop_plan(&evidence->loop, evidence->pid, plan))
        return -1;
    /* Any program loops as it starts: over its locale's files, or the entries of a folder. */
    if (!evidence->attached_late && !evidence->is_carried && loop_is_passing(&evidence->loop, plan))
        plan->count = 0;
    return 0;
}

static void plan_by_rule(struct step_plan *plan, const struct evidence *evidence,
                         const struct step_rule *rule)
{
    plan->source = STEPS_CUSTOM;
    if (rule->kind == STEP_RULE_EVERY) {
        plan_by_time(plan, evidence, rule->period_ns);
    } else if (rule->kind == STEP_RULE_PYTHON) {
        plan->method = STEP_BY_CUTS;
    } else {
        plan->method = rule->kind == STEP_RULE_MSTX ? STEP_BY_MESSAGE : STEP_BY_CALL;
        plan->message = rule->name;
        plan->count = evidence->matches;
    }
}

static int make_plan(struct step_survey *survey, size_t index)
{
    struct evidence *evidence = survey->processes.items[index];
    struct step_plan *plan = &survey->plans->by_process.items[index];

    if (!evidence->ended)
        evidence->end = survey->time;
    if (survey->rule->kind != STEP_RULE_AUTOMATIC)
        plan_by_rule(plan, evidence, survey->rule);
    else if (plan_automatically(plan, evidence))
        return -1;
    if (evidence->is_carried && survey->rule_is_recorded)
        plan_resume(plan, &evidence->earlier, &evidence->loop, evidence->allocations,
                    evidence->start, evidence->end);
    if (!plan->count) {
        plan->resumes = false;
        plan->source = STEPS_NONE;
        plan_by_time(plan, evidence, window_length(evidence->end - evidence->start));
    }
    evidence_free(evidence);
    survey->processes.items[index] = NULL;
    return 0;
}

static bool is_step_mark(const struct record *record, const char *message)
{
    return (record->kind == RECORD_MARK || record->kind == RECORD_RANGE_START) &&
           mark_starts_step(record, message);
}

/* Once a source has shown itself, those that are trusted less need no more evidence. */
static int gather_for_any_source(struct evidence *evidence, const struct record *record,
                                 uint64_t position)
{
    evidence->matches += is_step_mark(record, NULL);
    if (evidence->matches)
        return 0;
    if (optimizer_evidence_push(&evidence->optimizer, record, position))
        return -1;
    return evidence->optimizer.calls.count ? 0
                                           : loop_evidence_push(&evidence->loop, record, position);
}

static int gather_python_calls(struct step_survey *survey, struct evidence *evidence,
                               const struct record *record, struct step_plan *plan)
{
    struct sighting sighting;

    if (python_watch_sight(&survey->watch, record, &sighting))
        return -1;
    if (survey->second_pass)
        return python_calls_cut(&evidence->python, record, &sighting, survey->position, plan);
    return python_calls_learn(&evidence->python, record, &sighting);
}

/* The step that is under way at a cut begins there, for want of its earlier events. */
static void gather_carried(const struct step_survey *survey, struct evidence *evidence,
                           const struct record *record, struct step_plan *plan)
{
    struct carrier carrier;

    if (record->carried.part == CARRIED_ACTIVITY)
        evidence->earlier.allocations = carry_number(carrier_to_read(&carrier, record), 0);
    if (record->carried.part == CARRIED_STEPS) {
        evidence->is_carried = true;
        evidence->earlier.steps = carried_steps_of(record);
        plan->has_torch_ends |= evidence->earlier.steps.has_torch_ends;
    }
    evidence->optimizer.process_start = (struct moment){survey->position + 1, record->time};
    evidence->optimizer.came_round = evidence->earlier.steps.source == STEPS_OPTIMIZER;
}

static int gather(struct step_survey *survey, size_t index, const struct record *record)
{
    struct evidence *evidence = survey->processes.items[index];
    struct step_plan *plan = &survey->plans->by_process.items[index];

    if (record->kind == RECORD_RANGE_END && record->mark.source == MARK_RECORD_FUNCTION)
        plan->has_torch_ends = true;
    if (record->kind == RECORD_CARRIED)
        gather_carried(survey, evidence, record, plan);
    evidence->allocations += record->kind == RECORD_ALLOC;
    switch (survey->rule->kind) {
    case STEP_RULE_AUTOMATIC:
        return gather_for_any_source(evidence, record, survey->position);
    case STEP_RULE_PYTHON:
        return gather_python_calls(survey, evidence, record, plan);
    case STEP_RULE_MSTX:
        evidence->matches += is_step_mark(record, survey->rule->name);
        return 0;
    case STEP_RULE_SYMBOL:
        evidence->matches += record->kind == RECORD_STEP_CALL;
        return 0;
    default:
        return 0;
    }
}

static bool is_last_pass(const struct step_survey *survey)
{
    return survey->second_pass || survey->rule->kind != STEP_RULE_PYTHON;
}

/* The plan is made at once, so that a job with many short workers holds evidence for few. */
static int end_process(struct step_survey *survey, size_t index)
{
    survey->processes.items[index]->ended = true;
    survey->processes.items[index]->end = survey->time;
    return is_last_pass(survey) ? make_plan(survey, index) : 0;
}

RARE_PATH static int take_record(struct step_survey *survey, size_t index,
                                 const struct record *record)
{
    if (record->kind == RECORD_PROCESS)
        return survey->second_pass ? 0 : add_process(survey, record);
    if (index >= survey->processes.count || !survey->processes.items[index])
        return 0;
    return record->kind == RECORD_PROCESS_END ? end_process(survey, index)
                                              : gather(survey, index, record);
}

/* Allocations and frees tell nothing but their number once a better source of steps is known. */
int step_survey_push(struct step_survey *survey, const struct record *record)
{
    size_t index = (size_t)record->process - 1;
    struct evidence *evidence =
        index < survey->processes.count ? survey->processes.items[index] : NULL;

    survey->position++;
    survey->time = record->time;
    if (!evidence || (record->kind != RECORD_ALLOC && record->kind != RECORD_FREE) ||
        !(evidence->matches || evidence->optimizer.calls.count))
        return take_record(survey, index, record);
    if (record->kind == RECORD_FREE)
        return 0;
    evidence->allocations++;
    return evidence->matches
               ? 0
               : optimizer_evidence_push(&evidence->optimizer, record, survey->position);
}

void step_survey_use_carried(struct step_survey *survey)
{
    survey->rule_is_recorded = true;
}

int step_survey_end_pass(struct step_survey *survey, bool *again)
{
    *again = !is_last_pass(survey);
    for (size_t i = 0; i < survey->processes.count; i++) {
        if (*again)
            python_calls_choose_opening(&survey->processes.items[i]->python);
        else if (survey->processes.items[i] && make_plan(survey, i))
            return -1;
    }
    survey->second_pass = true;
    survey->position = 0;
    return 0;
}
