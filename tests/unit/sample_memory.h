/* Pool, handle and mapping calls for hand-written captures. */
#pragma once

#include "sample_capture.h"

#define TOTALS(allocated, reserved) ((struct pool_totals){true, allocated, reserved, allocated})
#define NO_TOTALS ((struct pool_totals){0})

void sample_call(struct sample *sample, enum record_kind kind, struct memory_record call);
void sample_virtual(struct sample *sample, enum virtual_call call, uint64_t address, uint64_t size,
                    uint64_t handle);
/* These are on device 0. */
void sample_create_handle(struct sample *sample, uint64_t handle, uint64_t size, uint32_t stack);
void sample_release_handle(struct sample *sample, uint64_t handle);
void sample_pool_call(struct sample *sample, enum record_kind kind, enum layer layer,
                      uint64_t address, uint64_t size, struct pool_totals totals);
/* `kind` is an allocation, a free or a failed free of anonymous pages. */
void sample_pages(struct sample *sample, enum record_kind kind, uint64_t address, uint64_t size);

/* In the first process of the sample's latest summary. It must be there. */
const struct book *sample_book(const struct sample *sample, enum layer layer, int32_t device);
