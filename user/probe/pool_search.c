#include "probe/pool_search.h"

#include "base/error.h"
#include "calls/torch_npu.h"
#include "probe/code_range.h"
#include "probe/pool_anchor.h"
#include "stack/debug_file.h"
#include "target/process_memory.h"

#include <inttypes.h>

#define REPORT_SYMBOL "_ZN9torch_npu8profiler29reportMemoryDataToNpuProfilerERKNS0_11MemoryUsageE"
#define ALLOCATOR_SYMBOL "_ZN7c10_npu19NPUCachingAllocator9allocatorE"
/* After the two destructors. */
#define ALLOCATE_SLOT 2

uint64_t pool_report_offset;

int pool_check_function(struct elf_file *file, uint64_t address, const char *what)
{
    struct code_range range;
    uint64_t offset;

    if (elf_file_code_offset(file, address, &offset))
        return fail("%s is outside the library's code", what);
    if (!code_range_at(file, address, &range) || range.start != address)
        return fail("%s, %#" PRIx64 ", is not the start of a function", what, address);
    return 0;
}

static bool find_in_debug_file(struct elf_file *file, const struct viewpoint *viewpoint,
                               const char *path, uint64_t *address)
{
    struct debug_file debug = debug_file_find(file, viewpoint, path);

    *address = debug.elf ? elf_file_function_named(debug.elf, REPORT_SYMBOL) : 0;
    debug_file_close(&debug);
    return *address && !pool_check_function(file, *address, "the debug file's symbol");
}

int pool_find_report(struct elf_file *file, const struct viewpoint *viewpoint, const char *path,
                     uint16_t *kind, uint64_t *address)
{
    *kind = CALL_REPORT_BY_OFFSET;
    if ((*address = pool_report_offset))
        return pool_check_function(file, *address, "the --torch-npu-offset");
    *kind = CALL_REPORT_BY_SYMBOL;
    if ((*address = elf_file_function_named(file, REPORT_SYMBOL)))
        return 0;
    *kind = CALL_REPORT_BY_DEBUG_FILE;
    if (find_in_debug_file(file, viewpoint, path, address))
        return 0;
    *kind = CALL_REPORT_BY_ANCHOR;
    return pool_anchor_find(file, address);
}

int pool_find_allocate(struct elf_file *file, pid_t thread, uint64_t bias, uint64_t *address)
{
    uint64_t pointer = elf_file_export(file, ALLOCATOR_SYMBOL, NULL), object, vtable, function;

    if (!pointer)
        return fail("the library exports no allocator");
    if (!process_read_word(thread, bias + pointer, &object) ||
        !process_read_word(thread, object, &vtable) ||
        !process_read_word(thread, vtable + ALLOCATE_SLOT * sizeof(function), &function))
        return fail("the process's allocator cannot be read");
    *address = function - bias;
    return pool_check_function(file, *address, "the allocator's allocate()");
}

const char *pool_route_name(uint16_t kind)
{
    static const char *const names[] = {
        [KIND_INDEX(CALL_REPORT_BY_OFFSET)] = "report function, by the given offset",
        [KIND_INDEX(CALL_REPORT_BY_SYMBOL)] = "report function, by symbol",
        [KIND_INDEX(CALL_REPORT_BY_DEBUG_FILE)] = "report function, by debug file",
        [KIND_INDEX(CALL_REPORT_BY_ANCHOR)] = "report function, by anchor text",
        [KIND_INDEX(CALL_POOL_ALLOCATE)] = "allocator pointer",
    };

    return names[KIND_INDEX(kind)];
}
