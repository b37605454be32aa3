#include "hotspots/weights.h"

#include "analysis/api_stats.h"
#include "analysis/main_layer.h"
#include "capture/facts.h"

struct scales {
    struct map *weights;
    struct hotspots *map;
    const struct dictionary *dictionary;
};

static int add(const struct scales *scales, uint32_t stack, enum layer layer,
               struct hot_figures figures)
{
    struct hot_figures *weight = map_ensure(scales->weights, pack_pair(stack, layer));

    if (!weight)
        return -1;
    hot_figures_add(weight, &figures);
    hot_figures_add(&scales->map->total, &figures);
    return 0;
}

/* A call's time includes that of the calls inside it, so only outermost ones bring any. */
static int on_event(void *context, const struct event *event)
{
    const struct scales *scales = context;
    const struct api_record *call = &event->record->api;
    struct hot_figures figures = {0};

    if (event->record->kind != RECORD_API_CALL)
        return 0;
    bool returned = call->ending == API_RETURNED;
    bool did_work = !call->repeats_parent && !(returned && call->status);
    figures.of[HOT_LAUNCHES] = did_work && call->category == API_LAUNCH;
    figures.of[HOT_COPIED_BYTES] = did_work && call->category == API_COPY ? call->bytes : 0;
    figures.of[HOT_API_NS] = returned && !call->parent ? event->record->time - call->start : 0;
    scales->map->untimed_calls += !returned && !call->parent;
    if (!figures.of[HOT_LAUNCHES] && !figures.of[HOT_COPIED_BYTES] && !figures.of[HOT_API_NS])
        return 0;
    scales->map->shallow_calls += dictionary_stack(scales->dictionary, call->stack)->depth == 1;
    return add(scales, call->stack, LAYER_HAL, figures);
}

int weigh_stacks(struct map *weights, struct hotspots *map, const struct summary *summary,
                 struct progress *progress)
{
    struct scales scales = {weights, map, &summary->dictionary};
    uint32_t chosen = summary->options.filter.layers;

    map->layer = main_layer(summary, NULL);
    if (!filter_has_layer(&summary->options.filter, map->layer))
        map->layer = (enum layer)__builtin_ctz(chosen);
    map->has_calls = api_was_recorded(summary);
    map->is_estimated = summary->sample_bytes;
    map->has_sources = dictionary_fact(&summary->dictionary, 0, FACT_SOURCES);
    array_for_each (listed, &summary->sites) {
        const struct site *site = listed->site;
        struct site_figures shown = site_estimate(site);
        struct hot_figures figures = {{shown.allocations, shown.allocated_bytes, shown.live_bytes}};

        if (!shown.allocations)
            continue;
        if (site->book->layer != map->layer)
            map->other_layers |= 1U << site->book->layer;
        else if (add(&scales, site->stack, map->layer, figures))
            return -1;
    }
    return map->has_calls
               ? summary_replay(summary, &(struct observer){on_event, .context = &scales}, progress)
               : 0;
}
