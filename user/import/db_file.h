/* Opens someone else's SQLite file without touching it or its folder. */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

struct db_input {
    const char *path;
    sqlite3 *db;
    uint64_t size; /* with its logs */
    uint64_t progress_calls;
};

/* Close the database either way. */
int db_file_open(struct db_input *input, const char *path);
int fail_db(const struct db_input *input);
