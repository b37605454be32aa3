/* The rows of a dump's CSV, as the vendor wrote it or as a spreadsheet saved it. */
#include "base/array.h"
#include "base/error.h"
#include "import/dump_quotes.h"
#include "import/dump_row.h"
#include "import/file_kind.h"
#include "import/text_lines.h"

#include <csv.h>
#include <inttypes.h>

#define SEPARATORS ",;\t|"
#define MAX_LINES_ABOVE_HEADER 100
#define MAX_MARK_SIZE (64 << 10)
#define MAX_MARK_LINES 1000
#define PARSER_BLOCK_SIZE (64 << 10)

typedef ARRAY(char) buffer;

struct csv_reader {
    struct text_lines lines;
    struct csv_parser parser;
    const struct row_sink *sink;
    struct dump_header header;
    struct dump_row row;
    char separator;
    bool has_vendor_order;
    bool in_row; /* the parser has been given a part of one */
    size_t row_size;
    bool is_ending;
    int result;

    buffer texts; /* of the row's fields, each with its terminator */
    size_t starts[MAX_FIELDS], field_count;
    bool has_text, has_surplus;
    buffer joined; /* the lines of one mark */
};

static int append(buffer *to, const char *text, size_t length)
{
    if (array_reserve(to, to->count + length + 1))
        return -1;
    if (length)
        memcpy(to->items + to->count, text, length);
    to->count += length;
    to->items[to->count] = '\0';
    return 0;
}

static void on_header_field(void *text, size_t length, void *header)
{
    dump_header_add(header, length ? text : "");
}

static int start_parser(struct csv_parser *parser, char separator)
{
    if (csv_init(parser, CSV_APPEND_NULL | CSV_REPALL_NL))
        return fail_no_memory();
    csv_set_delim(parser, (unsigned char)separator);
    csv_set_blk_size(parser, PARSER_BLOCK_SIZE);
    return 0;
}

static int try_header(struct csv_reader *reader, char separator)
{
    struct csv_parser parser;

    if (start_parser(&parser, separator))
        return -1;
    dump_header_init(&reader->header);
    csv_parse(&parser, reader->lines.text, reader->lines.length, on_header_field, NULL,
              &reader->header);
    csv_fini(&parser, on_header_field, NULL, &reader->header);
    csv_free(&parser);
    reader->separator = separator;
    return dump_header_is_recognised(&reader->header);
}

static int find_header(struct csv_reader *reader)
{
    int found = 0, more = 1;

    while (!found && reader->lines.number <= MAX_LINES_ABOVE_HEADER &&
           (more = text_lines_next(&reader->lines)) > 0)
        for (const char *separator = SEPARATORS; *separator && !found; separator++)
            found = try_header(reader, *separator);
    if (more < 0 || found < 0)
        return -1;
    if (!found)
        return fail("%s is not a capture, an msLeaks dump or a snapshot: it has no header such as "
                    "ID,Event,Event Type,...; give one of those, or the folder that holds it",
                    reader->lines.path);
    reader->row.number = reader->lines.number;
    reader->has_vendor_order = reader->separator == ',';
    for (int column = 0; column <= COLUMN_ATTR; column++)
        reader->has_vendor_order &= reader->header.field_of[column] == column;
    return dump_header_check(&reader->header, reader->lines.path);
}

static void on_field(void *text, size_t length, void *context)
{
    struct csv_reader *reader = context;

    reader->in_row = true;
    reader->has_text |= length > 0;
    if (reader->field_count == reader->header.field_count) {
        reader->has_surplus |= length > 0;
        return;
    }
    reader->starts[reader->field_count++] = reader->texts.count;
    if (append(&reader->texts, text, length))
        reader->result = -1;
    else
        reader->texts.count++;
}

/* A spreadsheet can leave out a row's last cells if they are empty. */
static int deliver(struct csv_reader *reader)
{
    struct dump_row *row = &reader->row;
    char *empty = reader->texts.items + reader->texts.count - 1;

    if (reader->has_surplus)
        return fail("%s, row %" PRIu64 ": it has more cells than the header, so a separator in a "
                    "value has lost its quotes; give the dump as it was written",
                    row->path, row->number);
    row->is_torn = reader->is_ending && reader->field_count < reader->header.field_count;
    for (size_t column = 0; column < COLUMN_COUNT; column++) {
        size_t field = (size_t)reader->header.field_of[column];

        row->cells[column] =
            field < reader->field_count ? reader->texts.items + reader->starts[field] : empty;
    }
    return reader->sink->take(reader->sink->context, row);
}

static void on_row_end(int terminator, void *context)
{
    struct csv_reader *reader = context;

    (void)terminator;
    if (!reader->result && reader->has_text)
        reader->result = deliver(reader);
    reader->texts.count = reader->field_count = 0;
    reader->in_row = reader->has_text = reader->has_surplus = false;
}

static int feed(struct csv_reader *reader, const char *text, size_t length)
{
    if (csv_parse(&reader->parser, text, length, on_field, on_row_end, reader) != length)
        return fail_no_memory();
    return reader->result;
}

static int feed_mended(struct csv_reader *reader, const char *row, const struct raw_name *name)
{
    if (feed(reader, row, (size_t)(name->field - row)) || feed(reader, "\"", 1))
        return -1;
    for (const char *next = name->start; next < name->end; next++)
        if (feed(reader, next, 1) || (*next == '"' && feed(reader, next, 1)))
            return -1;
    return feed(reader, "\"", 1) ?: feed(reader, name->rest, strlen(name->rest));
}

/* Gathers the lines of a mark, until its end shows or the next row begins. */
static int join_lines(struct csv_reader *reader, struct raw_name *name)
{
    struct text_lines *lines = &reader->lines;
    buffer *joined = &reader->joined;

    joined->count = 0;
    if (append(joined, lines->text, lines->length))
        return -1;
    for (uint64_t last = lines->number + MAX_MARK_LINES;
         name->state == NAME_GOES_ON && joined->count < MAX_MARK_SIZE && lines->number < last;) {
        int more = text_lines_next(lines);

        lines->is_held = more > 0 && looks_like_row(lines->text, ',');
        if (more <= 0 || lines->is_held)
            return more < 0 ? -1 : 0;
        if (append(joined, lines->text, lines->length))
            return -1;
        *name = find_raw_name(joined->items);
    }
    return 0;
}

static int begin_row(struct csv_reader *reader)
{
    const char *text = reader->lines.text;
    struct raw_name name = reader->has_vendor_order ? find_raw_name(text) : (struct raw_name){0};

    reader->row.number++;
    reader->row_size = reader->lines.length;
    reader->in_row = true;
    if (name.state == NAME_GOES_ON) {
        if (join_lines(reader, &name))
            return -1;
        text = reader->joined.items;
    }
    return name.state == NAME_IS_RAW ? feed_mended(reader, text, &name)
                                     : feed(reader, text, strlen(text));
}

static int continue_row(struct csv_reader *reader)
{
    if (looks_like_row(reader->lines.text, reader->separator))
        return fail("%s, row %" PRIu64
                    ": a quote is still open where the next row begins (line %" PRIu64
                    "); mend the row, or remove it",
                    reader->row.path, reader->row.number, reader->lines.number);
    if ((reader->row_size += reader->lines.length) > MAX_ROW_SIZE)
        return fail("%s, row %" PRIu64 ": a quote is still open after %d MiB; mend the row, or "
                    "remove it",
                    reader->row.path, reader->row.number, MAX_ROW_SIZE >> 20);
    return feed(reader, reader->lines.text, reader->lines.length);
}

/* A last row without a line end is whole only if it has every cell, and no quote is open. */
static int end_file(struct csv_reader *reader)
{
    if (!reader->in_row)
        return 0;
    reader->is_ending = true;
    if (feed(reader, "\n", 1) || !reader->in_row)
        return reader->result;
    reader->row.is_torn = true;
    return reader->sink->take(reader->sink->context, &reader->row);
}

static int read_rows(struct csv_reader *reader)
{
    int more;

    if (find_header(reader) || start_parser(&reader->parser, reader->separator))
        return -1;
    while ((more = text_lines_next(&reader->lines)) > 0)
        if (reader->in_row ? continue_row(reader) : begin_row(reader))
            return -1;
    return more ? -1 : end_file(reader);
}

int dump_csv_read(const char *path, const struct row_sink *sink)
{
    struct csv_reader reader = {.sink = sink, .row = {path, &reader.header}};
    int result = text_lines_open(&reader.lines, path) ?: read_rows(&reader);

    if (reader.parser.free_func)
        csv_free(&reader.parser);
    text_lines_close(&reader.lines);
    array_free(&reader.texts);
    array_free(&reader.joined);
    return result;
}
