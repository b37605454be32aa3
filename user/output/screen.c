#include "output/screen.h"

#include "base/text.h"
#include "capture/record.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistr.h>
#include <uniwidth.h>

#define ELLIPSIS "..."
#define HANGING_INDENT 2

static const char *const style_codes[] = {
    [STYLE_HEADING] = "1",
    [STYLE_DIM] = "2",
    [STYLE_CODE] = "1;36",
    [STYLE_WARNING] = "33",
};

__attribute__((format(printf, 2, 0))) static char *
format_printable(struct screen *screen, const char *format, va_list args)
{
    char *raw, *printable = NULL;
    size_t size;

    if (vasprintf(&raw, format, args) < 0) {
        screen->failed = true;
        return NULL;
    }
    FILE *out = open_memstream(&printable, &size);
    if (out)
        text_write_printable(out, raw);
    free(raw);
    if (out && !fclose(out))
        return printable;
    free(printable);
    screen->failed = true;
    return NULL;
}

/* How many bytes of valid text fit into the columns. */
static size_t fitting_length(const char *text, size_t columns)
{
    const uint8_t *next = (const uint8_t *)text, *after;
    ucs4_t character;

    for (size_t used = 0; (after = u8_next(&character, next)); next = after) {
        int width = uc_width(character, "UTF-8");

        used += (size_t)MAX(width, 0);
        if (used > columns)
            break;
    }
    return (size_t)(next - (const uint8_t *)text);
}

static void write_line(const struct screen *screen, enum style style, size_t indent,
                       const char *text, size_t length, const char *suffix)
{
    bool styled = screen->colour && style != STYLE_PLAIN;

    if (styled)
        fprintf(screen->out, "\033[%sm", style_codes[style]);
    fprintf(screen->out, "%*s%.*s%s%s\n", (int)indent, "", (int)length, text, suffix,
            styled ? "\033[0m" : "");
}

void screen_line(struct screen *screen, enum style style, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *text = format_printable(screen, format, args);
    va_end(args);
    if (!text)
        return;
    if (text[fitting_length(text, screen->width)])
        write_line(screen, style, 0, text, fitting_length(text, screen->width - strlen(ELLIPSIS)),
                   ELLIPSIS);
    else
        write_line(screen, style, 0, text, strlen(text), "");
    free(text);
}

/* A word that is longer than the line stays whole, so that a path can still be copied. */
static size_t length_to_break(const char *text, size_t columns)
{
    size_t length = fitting_length(text, columns), margin = strspn(text, " ");

    for (size_t end = length; end > margin; end--)
        if (!text[end] || text[end] == ' ')
            return end;
    return margin + strcspn(text + margin, " ");
}

void screen_wrapped(struct screen *screen, enum style style, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *text = format_printable(screen, format, args);
    va_end(args);
    if (!text)
        return;
    size_t hanging = MIN(strspn(text, " ") + HANGING_INDENT, screen->width / 2), indent = 0;
    for (const char *rest = text; *rest; indent = hanging) {
        size_t length = length_to_break(rest, screen->width - indent);

        write_line(screen, style, indent, rest, length, "");
        rest += length + strspn(rest + length, " ");
    }
    free(text);
}

void screen_section(struct screen *screen, const char *title)
{
    putc('\n', screen->out);
    screen_line(screen, STYLE_HEADING, "%s", title);
}

struct label label_device(int32_t device)
{
    struct label label;

    if (device >= 0)
        snprintf(label.text, sizeof(label.text), "npu%d", device);
    else
        snprintf(label.text, sizeof(label.text), "%s", device == DEVICE_HOST ? "host" : "unknown");
    return label;
}
