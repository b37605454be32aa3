#include "analysis/stack_limits.h"

#include "base/error.h"
#include "base/expansion.h"
#include "base/units.h"

#define MAX_STACK_TEXT (UINT64_C(32) << 20)
/* What is written beside the names of each: an address, a line, punctuation. */
#define PLACE_SIZE 64

static uint64_t size_of_frame(const struct frame *frame)
{
    uint64_t place = PLACE_SIZE + strlen(frame->module_path ?: "");
    uint64_t size = place * MAX(frame->symbols.count, 1);

    array_for_each (symbol, &frame->symbols)
        size += strlen(symbol->function ?: "") + strlen(symbol->file ?: "");
    return size;
}

static int refuse(const struct summary *summary, const char *what, uint64_t limit)
{
    return fail("%s has %s over %s of text, which is more than is read; record again with "
                "--no-stacks",
                summary->path, what, label_bytes(limit).text);
}

/* Both lists are by id. */
static int measure_stacks(const struct summary *summary, uint64_t *frames, uint64_t *stacks)
{
    array_for_each (frame, &summary->dictionary.frames)
        frames[frame - summary->dictionary.frames.items + 1] = size_of_frame(frame);
    array_for_each (stack, &summary->dictionary.stacks) {
        stacks++;
        for (uint32_t i = 0; i < stack->depth; i++)
            if ((*stacks += frames[stack->frames[i]]) > MAX_STACK_TEXT)
                return refuse(summary, "a stack of", MAX_STACK_TEXT);
    }
    return 0;
}

static int check_sites(const struct summary *summary, const uint64_t *stacks)
{
    uint64_t limit = expansion_limit(summary->length, CAPTURE_EXPANSION), total = 0;

    for (uint32_t id = 1; id <= ledger_process_count(summary->ledger); id++)
        array_for_each (book, &ledger_process(summary->ledger, id)->books)
            array_for_each (site, &(*book)->sites)
                if ((total += stacks[(*site)->stack]) > limit)
                    return refuse(summary, "sites whose stacks come to", limit);
    return 0;
}

int check_stack_limits(const struct summary *summary)
{
    uint64_t *frames = calloc(summary->dictionary.frames.count + 1, sizeof(*frames));
    uint64_t *stacks = calloc(summary->dictionary.stacks.count + 1, sizeof(*stacks));
    int result = frames && stacks
                     ? measure_stacks(summary, frames, stacks) ?: check_sites(summary, stacks)
                     : fail_no_memory();

    free(frames);
    free(stacks);
    return result;
}
