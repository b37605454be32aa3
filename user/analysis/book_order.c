#include "analysis/book_order.h"

#include "base/util.h"
#include "ledger/process.h"

int book_order(const struct book *a, const struct book *b)
{
    /* As unsigned numbers, the host and the unknown device come after the NPUs. */
    return COMPARE(a->process->id, b->process->id) ?: COMPARE(a->layer, b->layer) ?:
           COMPARE((uint32_t)a->device, (uint32_t)b->device);
}

int site_order(const struct site *a, const struct site *b)
{
    return book_order(a->book, b->book) ?: COMPARE(a->stack, b->stack) ?: COMPARE(a->unsampled, b->unsampled);
}

bool book_is_first_on_device(const struct book *book)
{
    array_for_each (other, &book->process->books)
        if ((*other)->visible && (*other)->device == book->device)
            return *other == book;
    return false;
}
