#include "ledger/time_range.h"

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/dictionary.h"

#include <stdio.h>

#define MARK_PREFIX "mark:"
#define EXPECTED "a time such as 90s, mark:NAME, or mark:NAME:N with N from 1"

int instant_parse(struct instant *instant, const char *text)
{
    uint64_t occurrence = 1;

    *instant = (struct instant){text};
    if (!text_starts_with(text, MARK_PREFIX))
        return parse_duration(text, &instant->time) ? fail(EXPECTED) : 0;
    instant->mark = text + strlen(MARK_PREFIX);
    const char *colon = strrchr(instant->mark, ':');
    bool is_numbered = colon && !parse_integer(colon + 1, UINT32_MAX, &occurrence);
    instant->mark_length = is_numbered ? (size_t)(colon - instant->mark) : strlen(instant->mark);
    instant->occurrence = is_numbered ? (uint32_t)occurrence : 1;
    return instant->mark_length && instant->occurrence ? 0 : fail(EXPECTED);
}

static int remember_name(struct mark_search *search, const char *name)
{
    for (size_t i = 0; i < MAX_LISTED_MARKS; i++) {
        if (!search->names[i])
            return keep_text(&search->names[i], name);
        if (!strcmp(search->names[i], name))
            break;
    }
    return 0;
}

/* Every rank makes the same marks, so the first to reach the count gives the time. */
static int on_mark(struct mark_search *search, const struct record *record)
{
    struct instant *instants[] = {&search->filter->from, &search->filter->to};
    struct mark_counts *counts = &search->processes.items[record->process - 1];
    const char *name = record->mark.message;

    if (!counts->visible || !name || record->mark.source != MARK_MSTX)
        return 0;
    for (size_t i = 0; i < COUNT_OF(instants); i++) {
        struct instant *instant = instants[i];

        if (!instant->mark || search->most_seen[i] == instant->occurrence ||
            strncmp(name, instant->mark, instant->mark_length) || name[instant->mark_length])
            continue;
        counts->seen[i]++;
        search->most_seen[i] = MAX(search->most_seen[i], counts->seen[i]);
        instant->time = record->time;
    }
    return remember_name(search, name);
}

int mark_search_push(struct mark_search *search, const struct record *record)
{
    const struct filter *filter = search->filter;

    if (!filter->from.mark && !filter->to.mark)
        return 0;
    if (record->kind == RECORD_PROCESS)
        return array_push(&search->processes,
                          (struct mark_counts){filter_has_process(filter, record->new_process.pid,
                                                                  record->new_process.rank)});
    if (record->kind == RECORD_MARK || record->kind == RECORD_RANGE_START)
        return on_mark(search, record);
    return 0;
}

static int check_mark(const struct mark_search *search, const char *option,
                      const struct instant *instant, uint32_t seen)
{
    char names[MAX_LISTED_MARKS * 48] = "";
    int length = 0;

    if (!instant->mark || seen == instant->occurrence)
        return 0;
    if (seen)
        return fail("%s %s: no process makes that mark more than %u time%s", option, instant->text,
                    seen, plural(seen));
    if (!search->names[0])
        return fail("%s %s: the capture has no mstx marks or ranges; give a time such as 90s",
                    option, instant->text);
    for (size_t i = 0; i < MAX_LISTED_MARKS && search->names[i]; i++)
        length += snprintf(names + length, sizeof(names) - (size_t)length, "%s\"%.40s\"",
                           i ? ", " : "", search->names[i]);
    return fail("%s %s: no mstx mark or range has that name; some that are there: %s", option,
                instant->text, names);
}

int mark_search_check(const struct mark_search *search, uint64_t last_time)
{
    const struct instant *from = &search->filter->from, *to = &search->filter->to;

    if (check_mark(search, "--from", from, search->most_seen[0]) ||
        check_mark(search, "--to", to, search->most_seen[1]))
        return -1;
    if (from->time > last_time)
        return fail("--from %s is after the capture's end, at %s; times count from its start",
                    from->text, label_duration(last_time).text);
    if (from->time > filter_end_time(search->filter))
        return fail("--from %s (at %s) is after --to %s (at %s); swap them", from->text,
                    label_duration(from->time).text, to->text, label_duration(to->time).text);
    return 0;
}

void mark_search_free(struct mark_search *search)
{
    for (size_t i = 0; i < MAX_LISTED_MARKS; i++)
        free(search->names[i]);
    array_free(&search->processes);
}
