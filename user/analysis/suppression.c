#include "analysis/suppression.h"

#include "analysis/short_name.h"
#include "analysis/summary.h"
#include "base/error.h"

#include <fnmatch.h>

enum match {
    NOT_TRIED,
    MATCHES,
    DIFFERS
};

/* A name with brackets, such as operator[], also matches as it is spelled. */
static bool matches(const char *pattern, const char *text)
{
    return !strcmp(pattern, text) || !fnmatch(pattern, text, 0);
}

/* The whole text, or what follows any separator in it. */
static bool matches_tail(const char *pattern, const char *text, char separator)
{
    for (; text; text = strchr(text, separator), text = text ? text + 1 : NULL)
        if (matches(pattern, text))
            return true;
    return false;
}

static bool matches_function(const char *pattern, const struct frame *frame, const char *function)
{
    char name[512];

    if (!function || frame->python)
        return matches_tail(pattern, function, '.');
    shorten_function_name(function, name, sizeof(name));
    return matches(pattern, function) || matches_tail(pattern, name, ':');
}

static bool matches_frame(const struct suppression *rule, const struct frame *frame)
{
    array_for_each (symbol, &frame->symbols) {
        if ((!rule->line || rule->line == symbol->line) &&
            matches_tail(rule->pattern, symbol->file, '/'))
            return true;
        if (!rule->line && matches_function(rule->pattern, frame, symbol->function))
            return true;
    }
    return !rule->line && matches_tail(rule->pattern, frame->module_path, '/');
}

static bool matches_site(const struct suppression *rule, const struct dictionary *dictionary,
                         const struct listed_site *listed, uint8_t *by_frame)
{
    const struct stack *stack = dictionary_stack(dictionary, listed->site->stack);

    if (!rule->pattern)
        return rule->id == listed->id;
    for (uint32_t i = 0; i < stack->depth; i++) {
        uint32_t frame = stack->frames[i];

        if (by_frame[frame] == NOT_TRIED)
            by_frame[frame] =
                matches_frame(rule, dictionary_frame(dictionary, frame)) ? MATCHES : DIFFERS;
        if (by_frame[frame] == MATCHES)
            return true;
    }
    return false;
}

static int apply_rule(struct summary *summary, const struct suppression *rule)
{
    uint8_t *by_frame = calloc(summary->dictionary.frames.count + 1, 1);
    bool used = false;

    if (!by_frame)
        return fail_no_memory();
    array_for_each (listed, &summary->sites)
        if (matches_site(rule, &summary->dictionary, listed, by_frame))
            used = listed->judgement.suppressed = true;
    free(by_frame);
    return used ? 0 : array_push(&summary->unused_rules, rule->label);
}

int suppressions_apply(struct summary *summary)
{
    array_for_each (rule, &summary->options.diagnosis.suppressions)
        if (apply_rule(summary, rule))
            return -1;
    return 0;
}
