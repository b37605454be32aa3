/*
 * mstx as its default header gives it: compiled into the caller, with a copy of each function in
 * every source file. With no tool injected every id is 0. The first call goes through a set-up
 * function that empties the table and makes the call again.
 */
#pragma once

#include <stdint.h>

struct mstx_tool {
    void (*mark)(const char *message, void *stream);
    uint64_t (*range_start)(const char *message, void *stream);
    void (*range_end)(uint64_t id);
};

extern struct mstx_tool mstx_tool;

static inline void mstxMarkA(const char *message, void *stream)
{
    if (mstx_tool.mark)
        mstx_tool.mark(message, stream);
}

static inline uint64_t mstxRangeStartA(const char *message, void *stream)
{
    return mstx_tool.range_start ? mstx_tool.range_start(message, stream) : 0;
}

static inline void mstxRangeEnd(uint64_t id)
{
    if (mstx_tool.range_end)
        mstx_tool.range_end(id);
}

static inline void set_up_then_mark(const char *message, void *stream)
{
    mstx_tool = (struct mstx_tool){0};
    mstxMarkA(message, stream);
}

static inline uint64_t set_up_then_start_range(const char *message, void *stream)
{
    mstx_tool = (struct mstx_tool){0};
    return mstxRangeStartA(message, stream);
}

static inline void set_up_then_end_range(uint64_t id)
{
    mstx_tool = (struct mstx_tool){0};
    mstxRangeEnd(id);
}

/* NOLINTNEXTLINE(misc-definitions-in-headers): weak, so that the source files share one. */
__attribute__((weak)) struct mstx_tool mstx_tool = {set_up_then_mark, set_up_then_start_range,
                                                    set_up_then_end_range};
