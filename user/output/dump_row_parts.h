/* What the makers of dump rows share. */
#pragma once

#include "output/dump_rows.h"

static inline void row_add_number(struct vendor_row *row, const char *key, uint64_t number)
{
    row->values[row->value_count++] = (struct row_value){key, VALUE_NUMBER, .number = number};
}

static inline void row_add_address(struct vendor_row *row, const char *key, uint64_t address)
{
    row->values[row->value_count++] = (struct row_value){key, VALUE_ADDRESS, .number = address};
}

/* Adds nothing for NULL. */
static inline void row_add_text(struct vendor_row *row, const char *key, const char *text)
{
    if (text)
        row->values[row->value_count++] = (struct row_value){key, VALUE_TEXT, .text = text};
}

static inline void row_set_kind(struct vendor_row *row, const char *event, const char *type)
{
    row->event = event;
    row->type = type;
}

/* Fills in the row of an event that is about memory. Any other keeps a NULL `event`. */
void row_of_memory_event(struct vendor_row *row, const struct dictionary *names,
                         const struct event *event);
