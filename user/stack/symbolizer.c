#include "stack/symbolizer.h"

#include "base/error.h"
#include "stack/debug_file.h"
#include "stack/debug_info.h"
#include "stack/demangle.h"
#include "stack/symbol_table.h"

#include <limits.h>
#include <stdio.h>

#define MAX_NAME_SIZE 8192

struct symbolizer {
    struct elf_file *file;
    struct debug_file debug;
    struct symbol_table symbols;
    struct debug_info *info;
    char name[MAX_NAME_SIZE], path[PATH_MAX]; /* of the place being visited */
};

static int load(struct symbolizer *symbolizer, int fd, const struct viewpoint *viewpoint,
                const char *path)
{
    struct elf_file *file = symbolizer->file = elf_file_open(fd);

    if (!file)
        return -1;
    if (!elf_file_has_section(file, ".debug_info"))
        symbolizer->debug = debug_file_find(file, viewpoint, path);
    struct elf_file *debug = symbolizer->debug.elf;
    symbolizer->info = debug_info_open(debug ? debug : file, viewpoint);
    return symbolizer->info ? symbol_table_build(&symbolizer->symbols, file, debug) : -1;
}

struct symbolizer *symbolizer_open(int fd, const struct viewpoint *viewpoint, const char *path)
{
    struct symbolizer *symbolizer = calloc(1, sizeof(*symbolizer));

    if (!symbolizer) {
        fail_no_memory();
        return NULL;
    }
    if (load(symbolizer, fd, viewpoint, path)) {
        symbolizer_close(symbolizer);
        return NULL;
    }
    return symbolizer;
}

void symbolizer_close(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    symbol_table_free(&symbolizer->symbols);
    debug_info_close(symbolizer->info);
    debug_file_close(&symbolizer->debug);
    elf_file_close(symbolizer->file);
    free(symbolizer);
}

static const char *readable_name(struct symbolizer *symbolizer, const char *symbol)
{
    if (!symbol)
        return NULL;
    demangle(symbol, symbolizer->name, sizeof(symbolizer->name));
    return symbolizer->name;
}

/* A reproducible build has a relative directory, which libdw has put in the name already. */
static const char *full_path(struct symbolizer *symbolizer, const char *directory, const char *file)
{
    if (!file || file[0] == '/' || !directory || directory[0] != '/')
        return file;
    while (!strncmp(file, "./", 2))
        file += 2;
    int length = snprintf(symbolizer->path, sizeof(symbolizer->path), "%s/%s", directory, file);
    return (size_t)length < sizeof(symbolizer->path) ? symbolizer->path : file;
}

int symbolizer_describe(struct symbolizer *symbolizer, uint64_t address,
                        int (*visit)(void *context, const struct source_place *place),
                        void *context)
{
    struct source_chain chain;
    int result = 0;

    if (debug_info_find(symbolizer->info, address, &chain))
        return -1;
    /* The symbol wins, so that a function has one name with debug data and without. */
    const char *symbol = symbol_table_find(&symbolizer->symbols, address, &chain.function_start);
    if (symbol)
        chain.frames[0].symbol = symbol;
    if (chain.count == 1 && !chain.frames[0].symbol && !chain.frames[0].file)
        return 0;
    for (size_t i = chain.count; !result && i--;) {
        const struct source_frame *frame = &chain.frames[i];
        struct source_place place = {.function = readable_name(symbolizer, frame->symbol),
                                     .file = full_path(symbolizer, chain.directory, frame->file),
                                     .line = frame->line,
                                     .inlined = i > 0,
                                     .function_start = i ? 0 : chain.function_start};
        result = visit(context, &place);
    }
    return result;
}

const char *symbolizer_symbol_at(struct symbolizer *symbolizer, uint64_t address, uint64_t *start)
{
    return symbol_table_find(&symbolizer->symbols, address, start);
}
