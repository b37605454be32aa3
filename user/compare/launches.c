#include "compare/launches.h"

#include "analysis/main_layer.h"
#include "base/error.h"
#include "compare/align.h"

#include <xxhash.h>

struct side {
    ARRAY(const struct anchor *) anchors;
    name_hashes names;
};

static int gather(struct side *side, const struct anchors *anchors, int32_t device)
{
    array_for_each (anchor, &anchors->list)
        if (anchor->device == device &&
            (array_push(&side->anchors, anchor) ||
             array_push(&side->names, XXH3_64bits(anchor->name, strlen(anchor->name)))))
            return -1;
    return 0;
}

static int align_device(struct launch_comparison *comparison, int32_t device)
{
    struct side base = {0}, new = {0};
    alignment steps = {0};
    size_t b = 0, n = 0;
    int status = gather(&base, &comparison->base, device) ?: gather(&new, &comparison->new, device) ?:
                 align_names(&base.names, &new.names, &steps);

    array_for_each (step, &steps) {
        struct anchor_pair pair = {0};

        if (*step != ONLY_IN_NEW && b < base.anchors.count)
            pair.base = base.anchors.items[b++];
        if (*step != ONLY_IN_BASE && n < new.anchors.count)
            pair.new = new.anchors.items[n++];
        status = status ?: array_push(&comparison->pairs, pair);
    }
    array_free(&steps);
    array_free(&base.anchors);
    array_free(&base.names);
    array_free(&new.anchors);
    array_free(&new.names);
    return status;
}

static int fail_without_anchors(const struct summary *summary,
                                const struct compare_options *options)
{
    return fail("%s has no %s to compare; try --level %s", summary->path,
                options->levels & LEVEL_KERNEL ? "kernel launches" : "operators",
                options->levels & LEVEL_KERNEL ? "op or --level site" : "kernel or --level site");
}

int launches_compare(struct launch_comparison *comparison, const struct summary *base,
                     const struct summary *new, const struct compare_options *options)
{
    bool used[MAX_DEVICES - DEVICE_UNKNOWN] = {0};
    enum layer layer = main_layer(base, NULL);

    if (base->books.count && new->books.count && layer != main_layer(new, NULL))
        return fail("the base's memory is in layer %s, and the new run's in %s; choose one that "
                    "both have with --layer",
                    layer_name(layer), layer_name(main_layer(new, NULL)));
    /* The vendor looks only at these two, and so gives zeroes for any other job. */
    comparison->layer = options->vendor_rule && layer != LAYER_MINDSPORE ? LAYER_PTA : layer;
    if (anchors_read(&comparison->base, base, comparison->layer, options) ||
        anchors_read(&comparison->new, new, comparison->layer, options))
        return -1;
    if (!comparison->base.list.count || !comparison->new.list.count)
        return fail_without_anchors(comparison->base.list.count ? new : base, options);
    array_for_each (anchor, &comparison->base.list)
        used[anchor->device - DEVICE_UNKNOWN] = true;
    array_for_each (anchor, &comparison->new.list)
        used[anchor->device - DEVICE_UNKNOWN] = true;
    for (int32_t device = DEVICE_UNKNOWN; device < MAX_DEVICES; device++)
        if (used[device - DEVICE_UNKNOWN] && align_device(comparison, device))
            return -1;
    return 0;
}

void launch_comparison_free(struct launch_comparison *comparison)
{
    anchors_free(&comparison->base);
    anchors_free(&comparison->new);
    array_free(&comparison->pairs);
}
