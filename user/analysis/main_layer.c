#include "analysis/main_layer.h"

enum layer main_layer(const struct summary *summary, const struct process *process)
{
    static const enum layer preferred[LAYER_COUNT] = {
        LAYER_PTA,           LAYER_MINDSPORE, LAYER_CUSTOM,    LAYER_HAL,  LAYER_RT_POOL,
        LAYER_PTA_WORKSPACE, LAYER_ATB,       LAYER_TORCH_CPU, LAYER_HEAP,
    };
    unsigned present = 0;

    array_for_each (book, &summary->books)
        if ((*book)->allocations && (!process || (*book)->process == process))
            present |= 1U << (*book)->layer;
    for (size_t i = 0; i < LAYER_COUNT; i++)
        if (present & 1U << preferred[i])
            return preferred[i];
    return LAYER_HAL;
}
