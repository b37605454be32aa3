#include "compare/run.h"

#include "base/text.h"

#include <xxhash.h>

int run_site_add_frame(struct run_site *site, const char *function, const char *file, uint32_t line)
{
    const char *texts[] = {function ?: "", text_base_name(file ?: "")};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        site->shape = XXH3_64bits_withSeed(texts[i], strlen(texts[i]), site->shape);
    return array_push(&site->lines, line);
}

static int add_frames(struct run_site *site, const struct dictionary *dictionary, bool python)
{
    const struct stack *stack = dictionary_stack(dictionary, site->site->stack);

    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = dictionary_frame(dictionary, stack->frames[i]);

        if (frame->python != python)
            continue;
        array_for_each (symbol, &frame->symbols)
            if (run_site_add_frame(site, symbol->function, symbol->file, symbol->line))
                return -1;
        if (!frame->symbols.count && run_site_add_frame(site, NULL, NULL, 0))
            return -1;
    }
    return 0;
}

static int add_site(struct run_book *book, const struct summary *summary, const struct site *site)
{
    const struct listed_site *listed = summary_listed(summary, site);
    struct site_figures shown = site_estimate(site);

    if (!listed || site->unsampled)
        return 0;
    struct run_site added = {listed->id,
                             .line = site_line(summary, site),
                             .allocations = shown.allocations,
                             .live_bytes = shown.live_bytes,
                             .bytes_at_peak = shown.bytes_at_peak,
                             .site = site};
    return array_push(&book->sites, added)
               ?: add_frames(array_last(&book->sites), &summary->dictionary, false)
               ?: add_frames(array_last(&book->sites), &summary->dictionary, true);
}

int run_of_summary(struct run *run, const struct summary *summary)
{
    run->summary = summary;
    run->complete = summary_is_complete(summary);
    run->sample_bytes = summary->sample_bytes;
    array_for_each (listed, &summary->books) {
        const struct book *book = *listed;
        const struct process *process = book->process;

        if (!book->allocations)
            continue;
        if (array_push(&run->books,
                       (struct run_book){process->id, process->pid, process->rank, book->device,
                                         book->layer, book->live_bytes, book->peak_bytes,
                                         process->attached_late, .host = process->host}))
            return -1;
        array_for_each (site, &book->sites)
            if (add_site(array_last(&run->books), summary, *site))
                return -1;
    }
    return 0;
}

void run_free(struct run *run)
{
    array_for_each (book, &run->books) {
        array_for_each (site, &book->sites)
            array_free(&site->lines);
        array_free(&book->sites);
    }
    array_free(&run->books);
}
