#include "ledger/step_choice.h"

#include "base/error.h"
#include "base/units.h"

#include <stdio.h>

int step_choice_add(struct step_choice *choice, const char *text)
{
    const char *dash = strchrnul(text, '-');
    uint64_t first, last = UINT32_MAX;
    char start[24];

    snprintf(start, sizeof(start), "%.*s", (int)(dash - text), text);
    if (parse_integer(start, UINT32_MAX, &first) || !first ||
        (*dash && dash[1] && parse_integer(dash + 1, UINT32_MAX, &last)) || last < first)
        return fail("steps counted from 1, such as 7, 3-5 or 10-");
    return array_push(&choice->spans, (struct step_span){first, *dash ? last : first});
}

static uint64_t count_between(uint64_t first, uint64_t last)
{
    return last < first ? 0 : last - first + 1;
}

uint64_t step_choice_count(const struct step_choice *choice, uint64_t first, uint64_t last)
{
    uint64_t count = 0;

    array_for_each (span, &choice->spans)
        count += count_between(MAX(first, span->first), MIN(last, span->last));
    return choice->spans.count ? count : count_between(first, last);
}
