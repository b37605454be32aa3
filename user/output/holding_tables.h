/* Who held memory at an instant, as tables. */
#pragma once

#include "analysis/holders.h"
#include "output/site_sheet.h"

#define OLDER_BLOCKS "(blocks from before the attach)"

/* The books, then their sites and owners. Text has those two for each book, and others once. */
void write_holdings(struct site_sheet *page, const holding_list *holdings, const char *title);
