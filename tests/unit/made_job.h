/* Made-up jobs with a pool, and their views. */
#pragma once

#include "output/view.h"
#include "sample_capture.h"

/* A pool on device 0 of the sample's current process. It keeps the totals that its records carry.
 */
struct made_pool {
    struct sample *sample;
    enum layer layer;
    uint64_t allocated, reserved;
    bool lacks_totals;
};

/* A stack of one line of train.py. */
uint32_t made_line(struct sample *sample, uint32_t line);
void made_late_process(struct sample *sample, uint32_t pid);
void made_step_start(struct sample *sample);

/* From the HAL. */
void made_segment(struct made_pool *pool, uint64_t address, uint64_t size);
void made_tensor(struct made_pool *pool, uint64_t address, uint64_t size, uint32_t stack);
void made_release(struct made_pool *pool, uint64_t address, uint64_t size);

/* Device 0 refuses a request now. */
void made_oom(struct sample *sample, enum layer layer, uint64_t size, uint32_t stack);
void made_device_memory(struct sample *sample, uint64_t total, uint64_t free);

/* What a view of the sample's latest summary prints, or NULL if it fails. It lasts until the next.
 */
const char *made_view(const struct sample *sample, const char *name, enum notation notation,
                      struct holder_options options);
