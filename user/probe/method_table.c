#include "probe/method_table.h"

#include "base/error.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* For all segments together: a small file can claim any number of any size. */
#define MAX_DATA_SIZE (UINT64_C(256) << 20)
#define MAX_DATA_SEGMENTS 16
#define MAX_METHODS 256

/* The words of a PyMethodDef, and of a PyModuleDef from its name on. */
enum {
    METHOD_NAME,
    METHOD_FUNCTION,
    METHOD_WORDS = 4
};
enum {
    MODULE_NAME,
    MODULE_STATE_SIZE = 2,
    MODULE_METHODS,
    MODULE_WORDS
};

struct scan {
    struct elf_file *file;
    method_visitor visit;
    void *context;
    int memory_fd; /* -1 to read the file */
    uint64_t bias;
    const char *module_name;
    uint64_t bytes_scanned;
    unsigned segments_scanned;
};

struct name {
    char text[32];
};

static struct name name_at(const struct scan *scan, uint64_t pointer)
{
    struct name name = {0};

    elf_file_read(scan->file, pointer - scan->bias, name.text, sizeof(name.text) - 1);
    return name;
}

static int visit_method(const struct scan *scan, const uint64_t *entry)
{
    struct elf_function method = {.address = entry[METHOD_FUNCTION] - scan->bias};
    uint64_t offset;

    if (elf_file_code_offset(scan->file, method.address, &offset))
        return 0;
    struct name name = name_at(scan, entry[METHOD_NAME]);
    method.name = name.text;
    return scan->visit(scan->context, &method);
}

static int visit_module(const struct scan *scan, const uint64_t *definition)
{
    uint64_t entry[METHOD_WORDS], table = definition[MODULE_METHODS];
    int64_t state_size = (int64_t)definition[MODULE_STATE_SIZE];
    int result = 0;

    if (!table || state_size < -1 || state_size > UINT16_MAX ||
        strcmp(name_at(scan, definition[MODULE_NAME]).text, scan->module_name))
        return 0;
    for (size_t i = 0; !result && i < MAX_METHODS; i++) {
        if (pread(scan->memory_fd, entry, sizeof(entry), (off_t)(table + i * sizeof(entry))) !=
                sizeof(entry) ||
            !entry[METHOD_NAME])
            break;
        result = visit_method(scan, entry);
    }
    return result;
}

/* At least what the file holds of these bytes, and at most twice that. The rest is zeroes. */
static uint64_t stored_size(const struct elf_file *file, uint64_t address, uint64_t size)
{
    uint64_t stored = sizeof(uint64_t);
    uint8_t byte;

    while (stored < size && elf_file_read(file, address + stored, &byte, 1))
        stored *= 2;
    return MIN(stored, size);
}

static int scan_data(void *context, uint64_t address, uint64_t size)
{
    struct scan *scan = context;

    if (scan->segments_scanned++ >= MAX_DATA_SEGMENTS)
        return 0;
    size = MIN(size, MAX_DATA_SIZE - scan->bytes_scanned);
    if (scan->memory_fd < 0)
        size = stored_size(scan->file, address, size);
    scan->bytes_scanned += size;
    size_t count = size / sizeof(uint64_t);
    uint64_t *words = calloc(count + MODULE_WORDS, sizeof(*words));
    int result = 0;

    if (!words)
        return fail_no_memory();
    address = roundup(address, sizeof(*words));
    if (scan->memory_fd < 0)
        elf_file_read_relocated(scan->file, address, words, count);
    else if (pread(scan->memory_fd, words, count * sizeof(*words), (off_t)(address + scan->bias)) <
             0)
        count = 0;
    for (size_t i = 0; !result && i < count; i++)
        if (words[i])
            result =
                scan->memory_fd < 0 ? visit_method(scan, &words[i]) : visit_module(scan, &words[i]);
    free(words);
    return result;
}

int methods_in_file(struct elf_file *file, method_visitor visit, void *context)
{
    return elf_file_each_data_segment(file, scan_data, &(struct scan){file, visit, context, -1});
}

int methods_in_process(struct elf_file *file, pid_t thread, uint64_t bias, const char *module_name,
                       method_visitor visit, void *context)
{
    char path[32];

    snprintf(path, sizeof(path), "/proc/%d/mem", thread);
    struct scan scan = {file, visit, context, open(path, O_RDONLY | O_CLOEXEC), bias, module_name};
    if (scan.memory_fd < 0)
        return 0;
    int result = elf_file_each_data_segment(file, scan_data, &scan);
    close(scan.memory_fd);
    return result;
}
