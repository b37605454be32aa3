#include "import/text_lines.h"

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

int text_lines_next(struct text_lines *lines)
{
    if (lines->is_held) {
        lines->is_held = false;
        return 1;
    }
    ssize_t length = getdelim(&lines->text, &lines->capacity, lines->line_end, lines->in);
    if (length <= 0)
        return feof(lines->in) ? 0 : fail_to_read_input(lines->path);
    lines->number++;
    lines->length = (size_t)length;
    if (lines->text[length - 1] != lines->line_end)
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
