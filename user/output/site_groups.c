#include "output/site_groups.h"

#include "analysis/places.h"

/* With none of the user's code in it, a stack is known by its Python frames, or else by itself. */
static uint64_t group_key(const struct dictionary *dictionary, const struct site *site)
{
    const struct stack *stack = dictionary_stack(dictionary, site->stack);
    uint64_t book = (uintptr_t)site->book, user = book, library = book;

    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = dictionary_frame(dictionary, stack->frames[i]);
        enum place_role role = frame_role(frame);

        if (role == PLACE_PYTHON_USER)
            user = frame_hash(frame, user);
        else if (role == PLACE_PYTHON_LIBRARY)
            library = frame_hash(frame, library);
    }
    if (user != book)
        return user;
    return library != book ? library : (uintptr_t)site;
}

/* The last step's batch is also freed after that step, and was never held. */
static bool held_until_teardown(const struct listed_site *listed)
{
    return listed->judgement.verdict != VERDICT_TRANSIENT;
}

static uint64_t held_bytes(const struct listed_site *listed)
{
    struct site_figures figures = site_estimate(listed->site);

    return figures.live_bytes + held_until_teardown(listed) * figures.teardown_bytes;
}

static int add_site(struct site_groups *groups, const struct summary *summary, size_t *number,
                    size_t order)
{
    const struct listed_site *listed = &summary->sites.items[order];
    const struct site *site = listed->site;
    struct site_figures figures = site_estimate(site);

    if (!*number && array_push(&groups->list, (struct site_group){site, order}))
        return -1;
    *number = *number ?: groups->list.count;

    struct site_group *group = &groups->list.items[*number - 1];
    if (held_bytes(listed) > held_bytes(summary_listed(summary, group->largest)))
        group->largest = site;
    group->stacks++;
    group->holders += held_bytes(listed) > 0;
    group->allocations += figures.allocations;
    group->held_blocks +=
        figures.live_blocks + held_until_teardown(listed) * figures.teardown_blocks;
    group->held_bytes += held_bytes(listed);
    group->live_bytes += figures.live_bytes;
    group->bytes_at_peak += figures.bytes_at_peak;
    group->live_steps = MAX(group->live_steps, site->live_steps);
    return 0;
}

static int compare_groups(const void *left, const void *right)
{
    const struct site_group *a = left, *b = right;

    return COMPARE(b->held_bytes, a->held_bytes) ?: COMPARE(b->bytes_at_peak, a->bytes_at_peak) ?:
           COMPARE(a->order, b->order);
}

int site_groups_of(struct site_groups *groups, const struct summary *summary)
{
    struct map numbers = MAP_OF(size_t);
    int result = 0;

    *groups = (struct site_groups){0};
    for (size_t i = 0; i < summary->sites.count && !result; i++) {
        const struct site *site = summary->sites.items[i].site;
        /* The pool's own sites hold the same memory, and say more. */
        if (summary->sites.items[i].judgement.verdict == VERDICT_CACHE && site->pool->visible)
            continue;
        size_t *number = map_ensure(&numbers, group_key(&summary->dictionary, site));

        result = number ? add_site(groups, summary, number, i) : -1;
    }
    map_clear(&numbers);
    array_sort(&groups->list, compare_groups);
    return result;
}
