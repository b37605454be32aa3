#include "import/dump.h"

#include "import/dump_state.h"
#include "import/file_kind.h"

static int read_file(struct dump *dump, const char *path)
{
    struct row_sink rows = {dump_take_row, dump};
    enum file_kind kind;

    dump->file++;
    dump->clock = (struct dump_clock){0};
    if (file_kind_of(path, &kind))
        return -1;
    if (kind == FILE_DB)
        return dump_db_read(path, &rows);
    return dump_csv_read(path, &rows) ?: dump_clock_check(&dump->clock, path);
}

static int measure(const struct dump *dump, struct dump_extent *extent)
{
    const struct dump_process *process;

    *extent = (struct dump_extent){dump->timeline.keys.count, dump->first_ns, dump->last_ns};
    map_for_each (process, &dump->processes)
        if (array_push(&extent->pids, (uint32_t)map_key_of(process)))
            return -1;
    return 0;
}

static void dump_free(struct dump *dump)
{
    struct dump_process *process;

    map_for_each (process, &dump->processes) {
        map_clear(&process->forms);
        dump_ranges_free(&process->ranges);
    }
    map_clear(&dump->processes);
    timeline_free(&dump->timeline);
    dump_stacks_free(&dump->stacks);
    definitions_free(&dump->definitions);
}

int dump_import(const char *const *paths, size_t count, const struct sink *sink,
                struct dump_extent *extent)
{
    struct dump dump = {.processes = MAP_OF(struct dump_process), .first_ns = UINT64_MAX};
    int result = 0;

    definitions_init(&dump.definitions);
    dump_stacks_init(&dump.stacks, &dump.definitions);
    for (size_t i = 0; i < count && !result; i++)
        result = read_file(&dump, paths[i]);
    dump.first_ns = MIN(dump.first_ns, dump.last_ns);
    result = result ?: dump_replay(&dump, sink) ?: measure(&dump, extent);
    dump_free(&dump);
    return result;
}
