/* What the report shows. */
#include "base/error.h"
#include "base/units.h"
#include "cli/option_table.h"

static int read_view(struct options *options, const char *text)
{
    options->view = view_by_name(text);
    if (options->view)
        return 0;
    fail("one of %s", views->name);
    for (const struct view *view = views + 1; view->name; view++)
        fail("%s, %s", error_message(), view->name);
    return -1;
}

static int read_top(struct options *options, const char *text)
{
    uint64_t count;

    if (parse_integer(text, UINT32_MAX, &count) || !count)
        return fail("a number above 0");
    options->showing.top = (unsigned)count;
    return 0;
}

const struct option_row view_options[] = {
    {"view", 0, COMMAND_REPORT, "NAME", "one of the views below", read_view},
    {"top", 0, REPORTERS, "N", "how many sites the report shows", read_top},
    {"full-stacks", 0, REPORTERS, NULL, "show every frame of those sites",
     SWITCH(showing.full_stacks)},
    {"json", 0, ALL_COMMANDS & ~COMMAND_EXPORT, NULL, "print JSON instead of text", SWITCH(json)},
    {"csv", 0, COMMAND_REPORT, NULL, "print the view's table as CSV", SWITCH(csv)},
    {0},
};
