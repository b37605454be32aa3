/* What a merged capture says about itself, when its parts were not recorded alike. */
#include "base/error.h"
#include "capture/dictionary.h"
#include "capture/facts.h"
#include "capture/merge_part.h"

#include <stdarg.h>
#include <stdio.h>

/* Leaves room for a part's own times below the format's limit. */
#define MAX_OFFSET (UINT64_C(1) << 61)

// NOLINTBEGIN(bugprone-macro-parentheses): it declares `part`
#define for_each_part(part, merge)                                                                 \
    for (struct merge_part *part = (merge)->parts; (part) < (merge)->parts + (merge)->count;       \
         (part)++)
// NOLINTEND(bugprone-macro-parentheses)

static int push(const struct merge *merge, struct record record)
{
    record.time = merge->time;
    return merge->sink->push(merge->sink->context, &record);
}

int merge_notice(const struct merge *merge, bool hides_events, const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return fail_no_memory();
    int result = push(merge, (struct record){RECORD_NOTICE, .notice = {text, hides_events}});
    free(text);
    return result;
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? !strcmp(a, b) : a == b;
}

static void keep_if_common(const char **merged, const char *text)
{
    if (!same_text(*merged, text))
        *merged = NULL;
}

static void add_devices(struct device_set *all, const struct device_set *more)
{
    all->restricted &= more->restricted;
    all->host |= more->host;
    for (size_t i = 0; i < COUNT_OF(all->numbered); i++)
        all->numbered[i] |= more->numbered[i];
}

static bool has_same_devices(const struct device_set *a, const struct device_set *b)
{
    if (!a->restricted || !b->restricted)
        return a->restricted == b->restricted;
    return a->host == b->host && !memcmp(a->numbered, b->numbered, sizeof(a->numbered));
}

static void add_start(struct start_record *all, const struct start_record *start)
{
    if (start->wall_ns < all->wall_ns) {
        all->wall_ns = start->wall_ns;
        all->stamp = start->stamp;
    }
    keep_if_common(&all->host, start->host);
    keep_if_common(&all->kernel, start->kernel);
    keep_if_common(&all->architecture, start->architecture);
    keep_if_common(&all->tool_version, start->tool_version);
    keep_if_common(&all->step_on, start->step_on);
    add_devices(&all->devices, &start->devices);
    all->stacks |= start->stacks;
    all->c_depth = MAX(all->c_depth, start->c_depth);
    all->python_depth = MAX(all->python_depth, start->python_depth);
    all->python_sample_ns = MAX(all->python_sample_ns, start->python_sample_ns);
}

static int note_differences(const struct merge *merge, const struct merge_part *part,
                            const struct start_record *all)
{
    const struct start_record *own = &part->start;
    const char *name = part->input->name;

    if (all->stacks && !own->stacks &&
        merge_notice(merge, false, "%s has no stacks, so its sites do not match the others'.",
                     name))
        return -1;
    if (!has_same_devices(&all->devices, &own->devices) &&
        merge_notice(merge, false,
                     "%s was recorded with a narrower --device, so its blocks on other devices "
                     "have no stacks.",
                     name))
        return -1;
    if (own->step_on && !all->step_on &&
        merge_notice(merge, false,
                     "Only some inputs were recorded with --step-on %s, as %s was, so that rule is "
                     "not applied.",
                     own->step_on, name))
        return -1;
    if (all->python_sample_ns && !own->python_sample_ns)
        return merge_notice(merge, false, "%s has no Python samples.", name);
    return 0;
}

int merge_begin(struct merge *merge)
{
    struct start_record all = merge->parts->start;

    for_each_part(part, merge) add_start(&all, &part->start);
    merge->several_hosts = !all.host;
    if (push(merge, (struct record){RECORD_START, .start = &all}))
        return -1;
    for_each_part(part, merge)
    {
        part->offset = part->end = part->start.wall_ns - all.wall_ns;
        if (part->offset > MAX_OFFSET)
            return fail("%s began decades after another input; give it alone", part->input->name);
        if (keep_text(&part->host, part->start.host ?: part->input->host) ||
            note_differences(merge, part, &all))
            return -1;
    }
    return 0;
}

static struct merge_fact *find_fact(const struct merge_part *part, const char *key)
{
    array_for_each (fact, &part->facts)
        if (!strcmp(fact->key, key))
            return fact;
    return NULL;
}

int merge_keep_fact(struct merge_part *part, const struct fact_record *fact)
{
    struct merge_fact *kept = find_fact(part, fact->key);

    if (!kept) {
        if (array_push(&part->facts, (struct merge_fact){0}))
            return -1;
        kept = array_last(&part->facts);
        if (keep_text(&kept->key, fact->key))
            return -1;
    }
    free(kept->value);
    return keep_text(&kept->value, fact->value);
}

/* Each part is compared with the first, which keeps the work and the notices linear. */
static int note_fact(const struct merge *merge, const struct merge_part *part, const char *key)
{
    const struct merge_fact *first = find_fact(merge->parts, key), *own = find_fact(part, key);

    if (first && own && !strcmp(first->value, own->value))
        return 0;
    if (!strcmp(key, FACT_RUN_ID) && push(merge, (struct record){RECORD_FACT, .fact = {key, ""}}))
        return -1;
    if (!strcmp(key, FACT_NO_TIMES))
        return merge_notice(merge, false, "%s has no times, so none are given for any input.",
                            (own ? part : merge->parts)->input->name);
    return merge_notice(merge, false, "The inputs differ in %s: %s for %s, and %s for %s.", key,
                        first ? first->value : "none", merge->parts->input->name,
                        own ? own->value : "none", part->input->name);
}

static int note_facts(const struct merge *merge, const struct merge_part *part)
{
    array_for_each (fact, &merge->parts->facts)
        if (note_fact(merge, part, fact->key))
            return -1;
    array_for_each (fact, &part->facts)
        if (!find_fact(merge->parts, fact->key) && note_fact(merge, part, fact->key))
            return -1;
    return 0;
}

static int note_separate_times(const struct merge *merge)
{
    const struct merge_part *ends_first = merge->parts, *begins_last = merge->parts;

    for_each_part(part, merge)
    {
        if (find_fact(part, FACT_NO_TIMES))
            return 0;
        if (part->end < ends_first->end)
            ends_first = part;
        if (part->offset > begins_last->offset)
            begins_last = part;
    }
    if (begins_last->offset <= ends_first->end)
        return 0;
    return merge_notice(merge, false,
                        "%s ends before %s begins: they are different runs, or their hosts' "
                        "clocks disagree.",
                        ends_first->input->name, begins_last->input->name);
}

int merge_end(struct merge *merge)
{
    bool finished = true;

    for_each_part(part, merge)
    {
        finished &= part->finished;
        if (note_facts(merge, part) ||
            (!part->finished &&
             merge_notice(merge, true, "%s is cut off, or is still being recorded.",
                          part->input->name)))
            return -1;
    }
    if (merge->dropped_host_samples &&
        merge_notice(merge, false,
                     "Whole hosts' memory is left out, since the inputs come from several; give "
                     "one input to see it."))
        return -1;
    if (note_separate_times(merge))
        return -1;
    return finished ? push(merge, (struct record){RECORD_END}) : 0;
}
