/* Made-up jobs with native stacks and a step each second, and what was said of them. */
#pragma once

#include "made_job.h"

uint64_t allocate(struct sample *sample, uint64_t size, uint32_t stack);
uint32_t stack_at(struct sample *sample, uint32_t line);
void next_step(struct sample *sample);
void state_fact(struct sample *sample, const char *key, const char *value);
void assert_evidence(const struct finding *finding, const char *part);
