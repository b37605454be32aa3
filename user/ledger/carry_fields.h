/* The numbers of each carried part of the books, for both storing and reading them. */
#pragma once

#include "ledger/carry.h"

/* The tables that CARRIED_ADDRESS has a key and a number of. */
enum address_table {
    TABLE_RESERVATIONS = 0,
    TABLE_IPC = 1,
    TABLE_VACATED = 2,
    TABLE_REPINNED = 3,
    ADDRESS_TABLE_COUNT
};

/* A book of the same process. */
struct book_name {
    bool known;
    enum layer layer;
    int32_t device;
};

struct map *address_table_of(struct virtual_memory *memory, enum address_table table);

void carry_steps(struct carrier *carrier, struct carried_steps *steps);
void carry_range(struct carrier *carrier, enum mark_source *source, struct range *range);
void carry_process(struct carrier *carrier, struct process *process);
void carry_device_memory(struct carrier *carrier, struct device_memory *memory);
void carry_book_name(struct carrier *carrier, struct book_name *name);
void carry_book(struct carrier *carrier, struct book *book);
void carry_site(struct carrier *carrier, struct site *site, struct book_name *pool);
/* `is_part` says that it has the id of the block before: both are parts of one mapping. */
void carry_block(struct carrier *carrier, struct block *block, bool *is_part);
/* `book` is that of an unmatched free. The block that went follows, if `has_block`. */
void carry_last_free(struct carrier *carrier, struct last_free *last, enum block_form *form,
                     struct book_name *book, bool *has_block);
/* The record names the HAL site, if `has_site`. */
void carry_segment(struct carrier *carrier, struct segment *segment, struct book_name *pool,
                   bool *has_site);
void carry_virtual(struct carrier *carrier, struct virtual_memory *memory);
void carry_handle(struct carrier *carrier, struct handle *handle);
void carry_mapping(struct carrier *carrier, struct mapping *mapping);
