/* What the report shows. */
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/option_table.h"

#define MARK_PREFIX "mark:"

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

static int read_marker(struct options *options, const char *text)
{
    struct marker_choice *markers = &options->showing.markers;
    char item[64];
    uint64_t time;

    if (text_starts_with(text, MARK_PREFIX))
        return array_push(&markers->marks, text + strlen(MARK_PREFIX));
    while (text_next_item(&text, ",", item, sizeof(item))) {
        if (parse_duration(item, &time))
            return fail("times such as 10s,2m, or " MARK_PREFIX "NAME");
        if (array_push(&markers->times, time))
            return -1;
    }
    return 0;
}

static bool is_hexadecimal(const char *text)
{
    size_t digits = strspn(text, "0123456789abcdefABCDEF");

    return digits && digits <= 16 && !text[digits];
}

static int read_site(struct options *options, const char *text)
{
    options->showing.stack.site = text;
    return is_hexadecimal(text) ? 0 : fail("a site's id, or its first hexadecimal digits");
}

static int read_block(struct options *options, const char *text)
{
    struct stack_choice *choice = &options->showing.stack;

    choice->block_is_address = !strncasecmp(text, "0x", 2) && is_hexadecimal(text + 2);
    if (choice->block_is_address)
        choice->block = strtoull(text, NULL, 16);
    else if (parse_integer(text, UINT64_MAX, &choice->block))
        choice->block = 0;
    return choice->block ? 0 : fail("a block's number, or its address such as 0x12c0");
}

static int read_api_grouping(struct options *options, const char *text)
{
    static const char *const words[] = {
        [API_BY_PROCESS] = "process", [API_BY_THREAD] = "thread", [API_BY_STEP] = "step"};

    for (enum api_grouping grouping = API_BY_PROCESS; grouping < COUNT_OF(words); grouping++) {
        if (!strcmp(text, words[grouping])) {
            options->showing.api_grouping = grouping;
            return 0;
        }
    }
    return fail("process, thread or step");
}

const struct option_row view_options[] = {
    {"view", 0, COMMAND_REPORT, "NAME", "one of the views below", read_view},
    {"marker", 0, COMMAND_REPORT, "WHERE",
     "for --view ranges: times, or mark:NAME for each such mstx mark", read_marker},
    {"site", 0, COMMAND_REPORT, "ID", "for --view stack: a site's id, or its start", read_site},
    {"block", 0, COMMAND_REPORT, "N", "for --view stack: a block's number or address", read_block},
    {"api-by", 0, COMMAND_REPORT, "WHAT", "for --view api: rows by process, thread or step",
     read_api_grouping},
    {"top", 0, COMMAND_TOP | REPORTERS | COMMAND_COMPARE | COMMAND_HOTSPOTS, "N",
     "how many sites, files or rows the report shows", read_top},
    {"full-stacks", 0, REPORTERS, NULL, "show every frame of those sites",
     SWITCH(showing.full_stacks)},
    {"json", 0, ALL_COMMANDS & ~(COMMAND_EXPORT | COMMAND_TOP), NULL, "print JSON instead of text",
     SWITCH(json)},
    {"csv", 0, COMMAND_REPORT, NULL, "print the view's table as CSV", SWITCH(csv)},
    {0},
};
