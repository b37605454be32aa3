#include "output/db_table.h"

#include "base/error.h"
#include "base/scratch.h"
#include "base/text.h"

#include <sqlite3.h>
#include <unistd.h>

#define SCHEMA                                                                                     \
    "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;"                                  \
    "CREATE TABLE leaks_dump (\"ID\" INTEGER, \"Event\" TEXT, \"Event Type\" TEXT, "               \
    "\"Name\" TEXT, \"Timestamp(ns)\" INTEGER, \"Process Id\" INTEGER, \"Thread Id\" INTEGER, "    \
    "\"Device Id\" TEXT, \"Ptr\" TEXT, \"Attr\" TEXT, \"Call Stack(Python)\" TEXT, "               \
    "\"Call Stack(C)\" TEXT)"
#define INSERT "INSERT INTO leaks_dump VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
#define REMEDY "make room there, or set TMPDIR to another folder"

static int fail_to_build(const struct db_table *table)
{
    return fail("cannot build the db in %s: %s; " REMEDY, scratch_place(),
                sqlite3_errmsg(table->db));
}

int db_table_open(struct db_table *table)
{
    char path[PATH_MAX];

    *table = (struct db_table){.fd = scratch_file_named(path)};
    if (table->fd < 0)
        return -1;
    bool failed =
        sqlite3_open_v2(path, &table->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOFOLLOW, NULL) ||
        sqlite3_exec(table->db, SCHEMA, NULL, NULL, NULL) ||
        sqlite3_prepare_v2(table->db, INSERT, -1, &table->insert, NULL);
    unlink(path);
    return failed ? fail_to_build(table) : 0;
}

/* Compact, and every value a string: Insight searches the text, and reads a number as 0. */
static char *attributes_of(const struct vendor_row *row)
{
    char *text = NULL, buffer[ROW_TEXT_SIZE];
    size_t size;
    FILE *out = open_memstream(&text, &size);

    if (!out)
        return NULL;
    putc('{', out);
    for (size_t i = 0; i < row->value_count; i++) {
        fprintf(out, "%s\"%s\":", i ? "," : "", row->values[i].key);
        text_write_json(out, row_value_text(&row->values[i], buffer));
    }
    putc('}', out);
    fclose(out);
    return text;
}

int db_table_add(struct db_table *table, const struct vendor_row *row, struct stack_cells stacks)
{
    char device[ROW_TEXT_SIZE], pointer[ROW_TEXT_SIZE];
    char *attributes = attributes_of(row), *name = text_copy_valid(row->name ?: "N/A");
    sqlite3_stmt *insert = table->insert;
    const char *const texts[] = {
        [2] = row->event,
        [3] = row->type,
        [4] = name,
        [8] = row_device_text(row, device),
        [9] = row_pointer_text(row, pointer),
        [10] = attributes,
        [11] = stacks.python ?: "",
        [12] = stacks.native ?: "",
    };

    table->last_ns = MAX(MIN(row->wall_ns, INT64_MAX / 2), table->last_ns + 1);
    sqlite3_bind_int64(insert, 1, (int64_t)row->id);
    sqlite3_bind_int64(insert, 5, (int64_t)table->last_ns);
    sqlite3_bind_int64(insert, 6, row->pid);
    sqlite3_bind_int64(insert, 7, row->tid);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i])
            sqlite3_bind_text(insert, (int)i, texts[i], -1, SQLITE_STATIC);
    int status = !attributes || !name                  ? fail_no_memory()
                 : sqlite3_step(insert) != SQLITE_DONE ? fail_to_build(table)
                                                       : 0;
    sqlite3_reset(insert);
    free(attributes);
    free(name);
    return status;
}

int db_table_copy_to(struct db_table *table, FILE *out)
{
    char bytes[1 << 16];
    ssize_t size;

    if (sqlite3_exec(table->db, "COMMIT", NULL, NULL, NULL))
        return fail_to_build(table);
    while ((size = read(table->fd, bytes, sizeof(bytes))) > 0)
        fwrite(bytes, 1, (size_t)size, out);
    return size ? fail("cannot read back the db in %s: %m", scratch_place()) : 0;
}

void db_table_close(struct db_table *table)
{
    sqlite3_finalize(table->insert);
    sqlite3_close(table->db);
    if (table->fd >= 0)
        close(table->fd);
}
