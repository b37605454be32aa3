/* Opens someone else's SQLite file without touching it or its folder. */
#pragma once

#include <sqlite3.h>

/* Close the database either way. */
int db_file_open(const char *path, sqlite3 **db);
int fail_db(const char *path, sqlite3 *db);
