/* The order in which every list gives books and sites. */
#pragma once

#include "ledger/book.h"

/* By process, layer and device. */
int book_order(const struct book *a, const struct book *b);
/* The order of sites whose figures are equal, so that a report is the same each time. */
int site_order(const struct site *a, const struct site *b);
/* One visible book speaks for each of a process's devices. */
bool book_is_first_on_device(const struct book *book);
