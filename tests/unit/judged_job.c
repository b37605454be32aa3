#include "judged_job.h"

#include "capture/facts.h"

static uint64_t last_address;

uint64_t allocate(struct sample *sample, uint64_t size, uint32_t stack)
{
    sample_alloc(sample, 0, last_address += 4 * GIB, size, stack);
    return last_address;
}

uint32_t stack_at(struct sample *sample, uint32_t line)
{
    uint32_t module = sample_module(sample, "/opt/libjob.so");

    return sample_stack(sample, false,
                        (uint32_t[]){sample_frame(sample, module, line, "work", "job.c", line), 0});
}

void next_step(struct sample *sample)
{
    sample->time += NS_PER_SECOND - sample->time % NS_PER_SECOND;
    sample_range_start(sample, STEP_MESSAGE);
}

void state_fact(struct sample *sample, const char *key, const char *value)
{
    sample_push(sample, (struct record){RECORD_FACT, .fact = {key, value}});
}

void assert_evidence(const struct finding *finding, const char *part)
{
    array_for_each (sentence, &finding->evidence)
        if (strstr(*sentence, part))
            return;
    fail_msg("no evidence has \"%s\"", part);
}
