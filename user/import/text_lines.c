#include "import/text_lines.h"

#include "base/array.h"
#include "base/error.h"
#include "import/file_kind.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unistr.h>

int text_lines_open(struct text_lines *lines, const char *path)
{
    int fd = input_file_open(path);
    char head[4096];

    *lines = (struct text_lines){path};
    if (fd < 0)
        return -1;
    ssize_t size = pread(fd, head, sizeof(head), 0);
    lines->in = size < 0 ? NULL : fdopen(fd, "r");
    if (!lines->in) {
        fail_to_read_input(path);
        close(fd);
        return -1;
    }
    const char *carriage = memchr(head, '\r', (size_t)size),
               *feed = memchr(head, '\n', (size_t)size);
    lines->line_end = carriage && (!feed || feed > carriage + 1) ? '\r' : '\n';
    return 0;
}

/* A crash can leave zeroes at the end of a file, and cut a character in two. */
static void drop_torn_end(struct text_lines *lines)
{
    const uint8_t *bytes = (const uint8_t *)lines->text;
    ucs4_t character;

    while (lines->length && !bytes[lines->length - 1])
        lines->length--;
    const uint8_t *invalid = u8_check(bytes, lines->length);
    if (invalid && u8_mbtoucr(&character, invalid, lines->length - (size_t)(invalid - bytes)) == -2)
        lines->length = (size_t)(invalid - bytes);
    lines->text[lines->length] = '\0';
}

/* Unlike getdelim(), it gives up on a line that never ends. */
static int read_line(struct text_lines *lines)
{
    size_t length = 0;

    for (int byte = EOF; byte != lines->line_end && (byte = getc_unlocked(lines->in)) != EOF;) {
        if (length == MAX_ROW_SIZE)
            return fail("%s has a line of over %d MiB (line %" PRIu64 "), which is more than is "
                        "read; remove it",
                        lines->path, MAX_ROW_SIZE >> 20, lines->number + 1);
        if (length + 2 > lines->capacity &&
            array_grow(&lines->text, &lines->capacity, length + 2, 1))
            return -1;
        lines->text[length++] = (char)byte;
    }
    if (ferror_unlocked(lines->in))
        return fail_to_read_input(lines->path);
    if (!length)
        return 0;
    lines->text[length] = '\0';
    lines->length = length;
    return 1;
}

int text_lines_next(struct text_lines *lines)
{
    if (lines->is_held) {
        lines->is_held = false;
        return 1;
    }
    int more = read_line(lines);
    if (more <= 0)
        return more;
    lines->number++;
    if (lines->text[lines->length - 1] != lines->line_end)
        drop_torn_end(lines);
    if (strlen(lines->text) != lines->length || u8_check((uint8_t *)lines->text, lines->length))
        return fail("%s is not UTF-8 text (line %" PRIu64 "), nor a capture, db or snapshot; save "
                    "a CSV as \"CSV UTF-8\", or convert it with `iconv -f ENCODING -t UTF-8`",
                    lines->path, lines->number);
    return lines->length > 0;
}

void text_lines_close(struct text_lines *lines)
{
    if (lines->in)
        fclose(lines->in);
    free(lines->text);
}
