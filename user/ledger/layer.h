/* The allocators whose blocks are booked. */
#pragma once

#include "capture/record.h"

const char *layer_name(enum layer layer);
/* Gives -1, with no message, for an unknown name. */
int layer_by_name(const char *name, enum layer *layer);

static inline bool layer_is_host_only(enum layer layer)
{
    return layer == LAYER_TORCH_CPU || layer == LAYER_HEAP;
}

/* It carves its blocks out of larger ones. */
static inline bool layer_is_pool(enum layer layer)
{
    return layer != LAYER_HAL && !layer_is_host_only(layer);
}

/* The vendor's name for the CANN module that a HAL block was allocated for. */
const char *owner_module_name(uint8_t owner_module);
