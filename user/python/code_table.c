#include "python/code_table.h"

#include "base/error.h"
#include "python/objects.h"

#include <stdlib.h>
#include <string.h>

static int replace_text(char **field, const struct python_layout *layout, const uint8_t *object,
                        size_t size)
{
    char text[PATH_MAX];

    free(*field);
    *field = NULL;
    if (!python_decode_string(layout, object, size, text, sizeof(text)))
        return 0;
    *field = strdup(text);
    return *field ? 0 : fail_no_memory();
}

static int replace_lines(struct python_code *code, const uint8_t *object, size_t size)
{
    uint64_t length;

    free(code->lines);
    code->lines = NULL;
    code->lines_size = 0;
    code->lines_cut = true;
    if (size < PY_BYTES_DATA)
        return 0;
    memcpy(&length, object + PY_OBJECT_LENGTH, sizeof(length));
    size_t kept = MIN(length, size - PY_BYTES_DATA);
    code->lines = malloc(kept + 1);
    if (!code->lines)
        return fail_no_memory();
    memcpy(code->lines, object + PY_BYTES_DATA, kept);
    code->lines_size = kept;
    code->lines_cut = kept < length;
    return 0;
}

/* Two threads can send one object at once, so each part leaves the others as they are. */
int code_table_define(struct map *table, const struct interpreter *interpreter,
                      const struct probe_event *event, const uint8_t *object, size_t size)
{
    struct python_code *code = map_ensure(table, event->args[1]);

    if (!code)
        return -1;
    map_clear(&code->frames);
    code->frames = MAP_OF(uint32_t);
    code->first_line = (uint32_t)event->args[3];
    code->first_traceable = (uint32_t)(event->args[3] >> 32);
    if (event->args[2] == CODE_LINES)
        return replace_lines(code, object, size);
    return replace_text(event->args[2] == CODE_NAME ? &code->name : &code->file,
                        interpreter->layout, object, size);
}

void code_table_free(struct map *table)
{
    struct python_code *code;

    map_for_each (code, table) {
        free(code->name);
        free(code->file);
        free(code->lines);
        map_clear(&code->frames);
    }
    map_clear(table);
}

uint32_t python_code_line(const struct python_code *code, const struct interpreter *interpreter,
                          uint32_t position)
{
    struct line_table table = {interpreter->minor, code->lines, code->lines_size, code->lines_cut,
                               code->first_line};

    return position == FRAME_NO_POSITION ? 0 : python_line_at(&table, position);
}
