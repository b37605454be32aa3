#include "output/leakdiag_log.h"

#include "base/text.h"

#include <inttypes.h>

/* Readers of these logs know this version's layout. */
#define LOG_VERSION "1.25.28.2201"

struct held {
    const struct site *site;
    uint64_t size;
};

struct gathering {
    enum layer layer;
    ARRAY(struct held) blocks;
};

static int gather(void *context, const struct block *block)
{
    struct gathering *gathering = context;
    const struct book *book = block->site->book;

    if (book->layer != gathering->layer || !book->visible || !block_is_chosen(block))
        return 0;
    return array_push(&gathering->blocks, (struct held){block->site, block->size});
}

static uint64_t stack_key(const struct held *block)
{
    return site_key(block->site->stack, block->site->unsampled);
}

static int by_stack_and_size(const void *left, const void *right)
{
    const struct held *a = left, *b = right;

    return COMPARE(stack_key(a), stack_key(b)) ?: COMPARE(a->size, b->size);
}

static int by_device(const void *left, const void *right)
{
    return COMPARE(((const struct held *)left)->site->book->device,
                   ((const struct held *)right)->site->book->device);
}

static void write_attribute(FILE *out, const char *name, const char *text)
{
    fprintf(out, " %s=\"", name);
    text_write_xml(out, text ?: "");
    putc('"', out);
}

/* Counts and sizes are decimal with one leading zero. */
static void write_statistics(FILE *out, struct held *blocks, size_t count)
{
    fputs("<STACKSTATS>\n", out);
    for (size_t first = 0, i = 1; i <= count; i++) {
        if (i < count && blocks[i].size == blocks[first].size)
            continue;
        fprintf(out, "<SIZESTAT size=\"0%" PRIu64 "\" numallocs=\"0%zu\"/>\n", blocks[first].size,
                i - first);
        first = i;
    }
    qsort(blocks, count, sizeof(*blocks), by_device);
    for (size_t first = 0, i = 1; i <= count; i++) {
        if (i < count && !by_device(&blocks[i], &blocks[first]))
            continue;
        fprintf(out, "<HEAPSTAT handle=\"%" PRIx32 "\" numallocs=\"0%zu\"/>\n",
                (uint32_t)blocks[first].site->book->device, i - first);
        first = i;
    }
    fputs("</STACKSTATS>\n", out);
}

static void write_frame(FILE *out, unsigned number, const struct frame *frame,
                        const struct symbol *symbol, uint64_t address)
{
    fprintf(out, "<FRAME num=\"%u\"", number);
    write_attribute(out, "dll",
                    frame->python ? "python" : text_base_name(frame->module_path ?: ""));
    write_attribute(out, "function", symbol->function);
    fprintf(out, " offset=\"0x%" PRIX64 "\"", symbol->offset);
    write_attribute(out, "filename", symbol->file);
    if (symbol->line)
        fprintf(out, " line=\"%" PRIu32 "\"", symbol->line);
    else
        fputs(" line=\"\"", out);
    fprintf(out, " addr=\"0x%" PRIX64 "\"/>\n", address);
}

static void write_frames(FILE *out, const struct dictionary *dictionary, const struct site *site)
{
    const struct stack *stack = dictionary_stack(dictionary, site->stack);
    unsigned number = 0;

    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = dictionary_frame(dictionary, stack->frames[i]);
        uint64_t address = dictionary_address_in(dictionary, site->book->process->id, frame);

        array_for_each (symbol, &frame->symbols)
            write_frame(out, number++, frame, symbol, address);
        if (!frame->symbols.count)
            write_frame(out, number++, frame, &(struct symbol){0}, address);
    }
}

static void write_stack(FILE *out, const struct summary *summary, struct held *blocks, size_t count)
{
    const struct site *site = blocks->site;
    uint64_t bytes = 0;

    for (size_t i = 0; i < count; i++)
        bytes += blocks[i].size;
    fprintf(out, "<STACK numallocs=\"0%zu\" size=\"0%" PRIu64 "\" totalsize=\"0%" PRIu64 "\">\n",
            count, bytes / count, bytes);
    write_statistics(out, blocks, count);
    write_frames(out, &summary->dictionary, site);
    fprintf(out, "<STACKID>%08" PRIX64 "</STACKID>\n</STACK>\n",
            summary_site_id(summary, site) >> 32);
}

static void write_summary(FILE *out, const struct summary *summary, const struct process *process,
                          enum layer layer, uint64_t time)
{
    fputs("<SUMMARY_INFO>\n<FILENAME>", out);
    text_write_xml(out, process->command ?: "");
    fprintf(out, "</FILENAME>\n<PID>%" PRIu32 "</PID>\n<OS", process->pid);
    write_attribute(out, "ver", summary->start.kernel);
    fprintf(out,
            " sp=\"\" name=\"Linux\"/>\n<LEAKDIAG_SETTINGS>\n<ALLOCATOR num=\"%d\" state=\"on\" "
            "layer=\"%s\"/>\n</LEAKDIAG_SETTINGS>\n",
            layer, layer_name(layer));
    fprintf(out, "<CAPTURE time_ns=\"%" PRIu64 "\" step=\"%" PRIu32 "\" complete=\"%s\"%s/>\n",
            time, steps_are_windows(&process->steps) ? 0 : process->steps.latest,
            summary_is_complete(summary) ? "true" : "false",
            summary->sample_bytes ? " stacks=\"sampled\"" : "");
    fputs("</SUMMARY_INFO>\n", out);
}

int leakdiag_log_write(FILE *out, const struct summary *summary, const struct process *process,
                       enum layer layer, uint64_t time)
{
    struct gathering gathering = {layer};
    int status = process_walk_blocks(process, gather, &gathering);
    struct held *blocks = gathering.blocks.items;
    size_t count = status ? 0 : gathering.blocks.count;

    array_sort(&gathering.blocks, by_stack_and_size);
    fputs("<?xml version=\"1.0\"?>\n<logdata>\n<LEAKS ver=\"" LOG_VERSION "\">\n", out);
    for (size_t first = 0, i = 1; i <= count; i++) {
        if (i < count && stack_key(&blocks[i]) == stack_key(&blocks[first]))
            continue;
        write_stack(out, summary, &blocks[first], i - first);
        first = i;
    }
    fputs("</LEAKS>\n", out);
    write_summary(out, summary, process, layer, time);
    fputs("</logdata>\n", out);
    array_free(&gathering.blocks);
    return status;
}
