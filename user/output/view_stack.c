#include "analysis/site_line.h"
#include "base/error.h"
#include "output/sheet.h"
#include "output/view_writers.h"

#include <inttypes.h>

static const struct column columns[] = {
    {"frame", "#", COLUMN_ID}, {"address", "ADDRESS", COLUMN_ADDRESS},
    {"function", "FUNCTION"},  {"binary", "BINARY"},
    {"file", "FILE"},          {"line", "LINE", COLUMN_ID},
};

struct search {
    const struct summary *summary;
    const struct stack_choice *choice;
    const struct site *site; /* the summary's */
};

/* Of the blocks that have had an address, the latest is chosen. */
static int on_event(void *context, const struct event *event)
{
    struct search *search = context;
    const struct block *block = event->block;

    if (event->record->kind != RECORD_ALLOC || !block ||
        search->choice->block !=
            (search->choice->block_is_address ? block_address(block) : block->id))
        return 0;
    const struct process *process = ledger_process(search->summary->ledger, event->process->id);
    const struct book *book = process_find_book(process, event->book->layer, event->book->device);
    search->site = *(struct site **)map_find(&book->site_by_stack,
                                             site_key(block->site->stack, block->site->unsampled));
    return 0;
}

static int find_block(struct search *search)
{
    if (summary_replay(search->summary, &(struct observer){.event = on_event, .context = search},
                       NULL))
        return -1;
    return search->site ? 0 : fail("no such block was allocated; --view persistent lists blocks");
}

static int find_site(struct search *search)
{
    const char *wanted = search->choice->site;
    const struct listed_site *found = NULL;

    array_for_each (listed, &search->summary->sites) {
        char id[17];

        snprintf(id, sizeof(id), "%016" PRIx64, listed->id);
        if (strncasecmp(id, wanted, strlen(wanted)))
            continue;
        if (found && found->id != listed->id)
            return fail("several sites' ids start with %s; give more digits", wanted);
        found = found ?: listed;
    }
    search->site = found ? found->site : NULL;
    return found ? 0 : fail("no site's id starts with %s; report --json lists them", wanted);
}

static void write_frame(struct sheet *sheet, const struct site *site, const struct frame *frame,
                        const struct symbol *symbol)
{
    const struct dictionary *dictionary = &sheet->request->summary->dictionary;
    uint64_t address = dictionary_address_in(dictionary, site->book->process->id, frame);

    sheet_row(sheet, (struct cell[]){CELL(sheet->rows), CELL_IF(!frame->python, address),
                                     CELL_TEXT(symbol->function),
                                     CELL_TEXT(frame->python ? "(Python)" : frame->module_path),
                                     CELL_TEXT(symbol->file), CELL_IF(symbol->line, symbol->line)});
}

int stack_view(const struct view_request *request)
{
    const struct summary *summary = request->summary;
    struct search search = {summary, &request->options->stack};
    struct sheet sheet;
    char title[256];

    if ((search.choice->site ? find_site(&search) : find_block(&search)) || !search.site)
        return -1;
    const struct stack *stack = dictionary_stack(&summary->dictionary, search.site->stack);
    snprintf(title, sizeof(title), "Site %016" PRIx64 " in process %s, innermost frame first",
             summary_site_id(summary, search.site), label_pid(search.site->book->process).text);
    sheet_begin(&sheet, request, "stack");
    sheet_table(&sheet, "frames", title, columns, COUNT_OF(columns));
    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = dictionary_frame(&summary->dictionary, stack->frames[i]);

        array_for_each (symbol, &frame->symbols)
            write_frame(&sheet, search.site, frame, symbol);
        if (!frame->symbols.count)
            write_frame(&sheet, search.site, frame, &(struct symbol){0});
    }
    if (!stack->depth)
        sheet_note(&sheet, "It has no stack: %s.", site_without_stack(summary, search.site).text);
    if (stack->cut || stack->python == PYTHON_CUT)
        sheet_note(&sheet, "The outermost frames are missing.");
    return sheet_end(&sheet);
}
