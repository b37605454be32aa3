/* The rows of a dump's SQLite file. */
#include "base/array.h"
#include "base/error.h"
#include "base/expansion.h"
#include "import/db_file.h"
#include "import/dump_row.h"

/* A view of that name, or a column that is computed, would be a program. */
#define FIND_TABLE                                                                                 \
    "SELECT 'SELECT * FROM ' || t.name, (SELECT max(hidden) FROM pragma_table_xinfo(t.name)) "     \
    "FROM sqlite_master t WHERE type = 'table' AND "                                               \
    "lower(name) IN ('memscope_dump', 'leaks_dump') ORDER BY lower(name) DESC"

/* For each byte of the file. A number grows a little; a column's default is in every row. */
#define TEXT_EXPANSION 8

struct db_reader {
    struct db_input input;
    uint64_t text_size;
    sqlite3_stmt *rows;
    struct dump_header header;
    ARRAY(char) cells[COLUMN_COUNT];
};

static int select_rows(struct db_reader *reader)
{
    sqlite3_stmt *find = NULL;
    int status =
        sqlite3_prepare_v2(reader->input.db, FIND_TABLE, -1, &find, NULL) ?: sqlite3_step(find);
    int result = 0;

    if (status == SQLITE_DONE)
        result = fail("%s has no table leaks_dump or memscope_dump; give an msLeaks dump, with its "
                      "-wal file if it has one",
                      reader->input.path);
    else if (status == SQLITE_ROW && sqlite3_column_int(find, 1))
        result = fail("%s has a column that is computed; give the dump as it was written",
                      reader->input.path);
    else if (status != SQLITE_ROW ||
             sqlite3_prepare_v2(reader->input.db, (const char *)sqlite3_column_text(find, 0), -1,
                                &reader->rows, NULL))
        result = fail_db(&reader->input);
    sqlite3_finalize(find);
    return result;
}

/* The vendor stores marks and stacks with the quotes that they would have in its CSV. */
static bool keeps_quotes(const struct dump_row *row, enum dump_column column)
{
    return column >= COLUMN_PYTHON_STACK ||
           (column == COLUMN_NAME && !strcasecmp(row->cells[COLUMN_EVENT], "MSTX"));
}

static int read_cell(struct db_reader *reader, struct dump_row *row, enum dump_column column)
{
    int field = reader->header.field_of[column];
    const char *text = field < 0 ? NULL : (const char *)sqlite3_column_text(reader->rows, field);
    size_t length = text ? strlen(text) : 0;

    if (length >= 2 && text[0] == '"' && text[length - 1] == '"' && keeps_quotes(row, column)) {
        text++;
        length -= 2;
    }
    if ((reader->text_size += length) > expansion_limit(reader->input.size, TEXT_EXPANSION))
        return fail("%s gives more text than a file of its size can hold; give the dump as it was "
                    "written",
                    reader->input.path);
    if (array_reserve(&reader->cells[column], length + 1))
        return -1;
    row->cells[column] = reader->cells[column].items;
    *(char *)mempcpy(row->cells[column], text ?: "", length) = '\0';
    return 0;
}

static int read_rows(struct db_reader *reader, const struct row_sink *sink)
{
    struct dump_row row = {reader->input.path, &reader->header};
    int status;

    dump_header_init(&reader->header);
    for (int i = 0; i < sqlite3_column_count(reader->rows); i++)
        dump_header_add(&reader->header, sqlite3_column_name(reader->rows, i) ?: "");
    if (dump_header_check(&reader->header, reader->input.path))
        return -1;
    while ((status = sqlite3_step(reader->rows)) == SQLITE_ROW) {
        row.number++;
        for (enum dump_column column = 0; column < COLUMN_COUNT; column++)
            if (read_cell(reader, &row, column))
                return -1;
        if (sink->take(sink->context, &row))
            return -1;
    }
    return status == SQLITE_DONE ? 0 : fail_db(&reader->input);
}

int dump_db_read(const char *path, const struct row_sink *sink)
{
    struct db_reader reader = {0};
    int result = db_file_open(&reader.input, path) ?: select_rows(&reader) ?: read_rows(&reader, sink);

    sqlite3_finalize(reader.rows);
    sqlite3_close(reader.input.db);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        array_free(&reader.cells[i]);
    return result;
}
