/* Making and finishing a ledger, and what it tells of itself. */
#include "base/error.h"
#include "base/sorted.h"
#include "ledger/ledger_state.h"

struct ledger *ledger_new(const struct ledger_options *options)
{
    static const struct filter everything;
    struct ledger *ledger = calloc(1, sizeof(*ledger));

    if (!ledger) {
        fail_no_memory();
        return NULL;
    }
    if (options)
        ledger->options = *options;
    if (!ledger->options.filter)
        ledger->options.filter = &everything;
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    array_for_each (process, &ledger->processes)
        if (*process)
            process_free(*process);
    array_free(&ledger->processes);
    array_free(&ledger->python_lost);
    array_free(&ledger->failed_frees.sorted);
    free(ledger);
}

int ledger_finish(struct ledger *ledger)
{
    array_for_each (process, &ledger->processes) {
        if (!(*process)->ended && ledger_retire(ledger, *process, NULL))
            return -1;
        for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
            if (ledger_book_strays(ledger, *process, layer))
                return -1;
        array_for_each (book, &(*process)->books)
            if (book_settle(*book))
                return -1;
    }
    array_sort(&ledger->failed_frees.sorted, compare_uint64);
    return 0;
}

static void add_live_bytes(struct ledger_totals *totals, const struct book *book)
{
    if (!book->visible || (book->layer != LAYER_HAL && book->layer != LAYER_TORCH_CPU))
        return;
    if (book->device == DEVICE_HOST)
        totals->live_host_bytes += book->live_bytes;
    else
        totals->live_device_bytes += book->live_bytes;
}

struct ledger_totals ledger_totals(const struct ledger *ledger)
{
    struct ledger_totals totals = ledger->totals;

    array_for_each (process, &ledger->processes)
        if (*process && !(*process)->ended)
            array_for_each (book, &(*process)->books)
                add_live_bytes(&totals, *book);
    return totals;
}

uint32_t ledger_process_count(const struct ledger *ledger)
{
    return (uint32_t)ledger->processes.count;
}

const struct process *ledger_process(const struct ledger *ledger, uint32_t id)
{
    return ledger->processes.items[id - 1];
}

const struct positions *ledger_failed_frees(const struct ledger *ledger)
{
    return &ledger->failed_frees;
}
