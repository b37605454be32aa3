/* The vendor's table in a new SQLite file. */
#pragma once

#include "output/stack_columns.h"

struct db_table {
    struct sqlite3 *db;
    struct sqlite3_stmt *insert;
    int fd; /* of a file with no name: SQLite would follow paths in a folder that is not root's */
    uint64_t last_ns;
};

/* Close it either way. */
int db_table_open(struct db_table *table);
/* Rows get distinct times, since Insight replays by time alone. */
int db_table_add(struct db_table *table, const struct vendor_row *row, struct stack_cells stacks);
int db_table_copy_to(struct db_table *table, FILE *out);
void db_table_close(struct db_table *table);
