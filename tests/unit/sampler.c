#include "sampler.h"

#include "capture/facts.h"
#include "stack_draw.h"

#include <inttypes.h>
#include <stdio.h>

struct sampler sampler_begin(struct sample *sample, uint64_t bytes, uint64_t seed)
{
    uint32_t process = sample->process;
    char text[24];

    snprintf(text, sizeof(text), "%" PRIu64, bytes);
    sample->process = 0;
    if (bytes)
        sample_push(sample, (struct record){RECORD_FACT, .fact = {FACT_SAMPLE_STACKS, text}});
    sample->process = process;
    return (struct sampler){sample, bytes, seed * UINT64_C(0xd1342543de82ef95) | 1};
}

void sampler_alloc(struct sampler *sampler, uint64_t address, uint64_t size, uint32_t stack)
{
    struct memory_record call = {LAYER_HAL, 0, address, size};
    uint32_t mask = draw_mask(sampler->bytes, size);

    call.unsampled = sample_random(&sampler->seed) >> 32 & mask;
    if (!call.unsampled) {
        call.stack = stack;
        call.stack_odds = (uint8_t)__builtin_popcount(mask);
    }
    sample_push(sampler->sample, (struct record){RECORD_ALLOC, .memory = call});
}
