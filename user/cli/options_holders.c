/* The instants and marks that views of holders are about. */
#include "cli/options_holders.h"

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/option_table.h"
#include "output/view_holders.h"

#define OOM_PREFIX "oom:"

static int read_at(struct options *options, const char *text)
{
    struct moment *at = &options->showing.holders.at;

    *at = (struct moment){MOMENT_TIME};
    if (!strcmp(text, "peak"))
        at->kind = MOMENT_PEAK;
    else if (!strcmp(text, "end"))
        at->kind = MOMENT_END;
    else if (!strcmp(text, "oom") ||
             (text_starts_with(text, OOM_PREFIX) &&
              !parse_integer(text + strlen(OOM_PREFIX), UINT64_MAX, &at->oom) && at->oom))
        at->kind = MOMENT_OOM;
    else if (parse_duration(text, &at->time))
        return fail("peak, end, oom, oom:N with N from 1, or a time such as 90s");
    return 0;
}

static int read_mark(struct options *options, const char *text)
{
    options->showing.holders.mark = text;
    return 0;
}

static int read_mark_index(struct options *options, const char *text)
{
    return parse_integer(text, UINT32_MAX, &options->showing.holders.mark_index)
               ? fail("a number from 0")
               : 0;
}

static int read_idle_threshold(struct options *options, const char *text)
{
    uint64_t *threshold = &options->showing.holders.idle_threshold;

    return parse_integer(text, UINT32_MAX, threshold) || !*threshold ? fail("a number above 0") : 0;
}

const struct option_row holders_options[] = {
    {"at", 0, COMMAND_REPORT, "WHEN", "who held memory at peak, oom[:N], end or a time", read_at},
    {"mark", 0, COMMAND_REPORT, "NAME", "the mstx mark of the mark-leaks view", read_mark},
    {"mark-index", 0, COMMAND_REPORT, "N", "the first of its three marks, from 0", read_mark_index},
    {"idle-threshold", 0, COMMAND_REPORT, "N", "operators between two uses of an idle block (3000)",
     read_idle_threshold},
    {0},
};

static bool shows(const struct options *options, const char *view_name)
{
    return !strcmp(options->view->name, view_name);
}

int holders_settle_options(struct options *options)
{
    static const struct view implied = {"holders", .write = holders_or_summary_view};
    const struct holder_options *given = &options->showing.holders;

    if (options->view == views && given->at.kind)
        options->view = &implied;
    else if (options->view == views && given->mark)
        options->view = view_by_name("mark-leaks");

    if (shows(options, "oom") && given->at.kind && given->at.kind != MOMENT_OOM)
        return fail("--view oom takes only --at oom:N; use --view holders for another instant");
    if (shows(options, "details") && given->at.kind && given->at.kind != MOMENT_TIME)
        return fail("--view details takes only a time for --at, such as 90s");
    if (given->at.kind && !shows(options, "details") && !shows(options, "holders") &&
        !shows(options, "owners") && !shows(options, "fragmentation") && !shows(options, "oom"))
        return fail("--at goes with the views holders, owners, fragmentation, oom and details");
    if (shows(options, "mark-leaks") && !given->mark)
        return fail("--view mark-leaks needs the name of a mark; give it with --mark");
    if ((given->mark || given->mark_index) && !shows(options, "mark-leaks"))
        return fail("--mark and --mark-index go with --view mark-leaks");
    if (given->idle_threshold && !shows(options, "inefficient"))
        return fail("--idle-threshold goes with --view inefficient");
    return 0;
}
