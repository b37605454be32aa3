/*
 * libms_tools_ext.so with no tool injected: every id is 0 and no message is ever read. The first
 * call goes through a set-up function that empties the table and calls the public function again,
 * so that a probe on the entry sees that call twice.
 */
#include "../include/mstx.h"

struct tool {
    void (*mark)(const char *message, void *stream);
    uint64_t (*range_start)(const char *message, void *stream);
    void (*range_end)(uint64_t id);
};

static struct tool tool;

static void find_no_tool(void)
{
    tool = (struct tool){0};
}

static void set_up_then_mark(const char *message, void *stream)
{
    find_no_tool();
    mstxMarkA(message, stream);
}

static uint64_t set_up_then_start_range(const char *message, void *stream)
{
    find_no_tool();
    return mstxRangeStartA(message, stream);
}

static void set_up_then_end_range(uint64_t id)
{
    find_no_tool();
    mstxRangeEnd(id);
}

static struct tool tool = {set_up_then_mark, set_up_then_start_range, set_up_then_end_range};

__attribute__((noinline)) void mstxMarkA(const char *message, void *stream)
{
    if (tool.mark)
        tool.mark(message, stream);
}

__attribute__((noinline)) uint64_t mstxRangeStartA(const char *message, void *stream)
{
    return tool.range_start ? tool.range_start(message, stream) : 0;
}

__attribute__((noinline)) void mstxRangeEnd(uint64_t id)
{
    if (tool.range_end)
        tool.range_end(id);
}
