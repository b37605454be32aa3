/*
 * The input is an interpreter's ELF file. Or it is a minor version, a part of a code object, that
 * object's first line, a position in it, and then the part's bytes.
 */
#include "harness.h"
#include "python/code_table.h"
#include "python/objects.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void identify(const uint8_t *data, size_t size)
{
    int fd = fuzz_file("input", data, size);
    struct elf_file *file = elf_file_open(fd);
    struct interpreter interpreter;

    if (file && interpreter_identify(file, &interpreter)) {
        require(!interpreter.layout != !interpreter.problem);
        interpreter_code_destructor(file, &interpreter);
    }
    if (file)
        elf_file_close(file);
    close(fd);
}

static void decode_into_small_buffer(const struct python_layout *layout, const uint8_t *data,
                                     size_t size, size_t room)
{
    char *text = malloc(room);

    if (python_decode_string(layout, data, size, text, room))
        require(strlen(text) < room);
    free(text);
}

static bool run(const uint8_t *data, size_t size)
{
    static const struct python_layout older = {.ascii_data = 48, .compact_data = 72},
                                      newer = {.ascii_data = 40, .compact_data = 56};
    struct map table = CODE_TABLE;

    if (fuzz_is_elf(data, size)) {
        identify(data, size);
        return true;
    }
    unsigned minor = 8 + fuzz_take(&data, &size, 1) % 7;
    struct interpreter interpreter = {minor, minor < 12 ? &older : &newer};
    uint64_t part = fuzz_take(&data, &size, 1) % (CODE_LINES + 1);
    struct probe_event event = {.args = {0, 8, part, fuzz_take(&data, &size, 4)}};
    uint32_t position = (uint32_t)fuzz_take(&data, &size, 4);

    /* The second replaces the first. */
    require(!code_table_define(&table, &interpreter, &event, data, size / 2));
    require(!code_table_define(&table, &interpreter, &event, data, size));
    require(python_code_line(map_find(&table, event.args[1]), &interpreter, position) <= INT32_MAX);
    code_table_free(&table);
    decode_into_small_buffer(interpreter.layout, data, size, 1 + position % 16);
    return true;
}

const struct fuzz_target python_target = {"python", run};
