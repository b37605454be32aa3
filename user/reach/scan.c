#include "reach/scan.h"

#include "base/error.h"
#include "base/text.h"
#include "probe/catalogue.h"
#include "target/host_memory.h"
#include "target/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define PIECE_SIZE (UINT64_C(1) << 20)
#define PAGES_AT_ONCE 4096
#define PAGE_PRESENT (UINT64_C(1) << 63)
#define PAGE_SWAPPED (UINT64_C(1) << 62)
/* x86-64 lets a function keep this much below the stack pointer. */
#define RED_ZONE 128

struct area {
    struct memory_region region;
    bool has_own_pages, has_pages, is_io;
    bool follows_guard;
};

struct reader {
    struct scan *scan;
    int memory_fd, pagemap_fd;
    uint64_t page_size;
    uint64_t *piece;
};

static int fail_as_killed(void)
{
    return fail("it was killed during the scan");
}

/* Reading a device's memory can hang the machine. What is not surely ordinary counts as one. */
static bool is_device(pid_t thread, const struct area *area)
{
    const char *name = area->region.path;
    struct statx file;
    char path[96];

    if (area->is_io)
        return true;
    if (!*name || !strcmp(name, "[heap]") || !strcmp(name, "[stack]") ||
        text_starts_with(name, "[anon") || !strcmp(name, "/dev/zero"))
        return false;
    snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, thread,
             area->region.start, area->region.end);
    if (*name != '/' || text_starts_with(name, "/dmabuf") || text_starts_with(name, "/sys/"))
        return true;
    /* A file that cannot be examined is taken by its name, since its data may hold roots. */
    return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &file)
               ? text_starts_with(name, "/dev/")
               : !S_ISREG(file.stx_mode);
}

/* A file's pages hold no pointer until the process has written to them. */
static bool can_hold_pointers(const struct area *area)
{
    const char *permissions = area->region.permissions;

    if (permissions[3] == 's')
        return permissions[1] == 'w' && area->has_pages;
    return area->has_own_pages && !(permissions[2] == 'x' && permissions[1] != 'w');
}

/* Below a stack pointer lies only what calls that have returned left there. */
static uint64_t first_live_address(const struct scan *scan, const struct area *area)
{
    const struct memory_region *region = &area->region;
    const struct thread_registers *lowest = NULL;

    array_for_each (thread, &scan->registers)
        if (thread->sp >= region->start && thread->sp < region->end &&
            (!lowest || thread->sp < lowest->sp))
            lowest = thread;
    /* A coroutine's or a signal handler's stack can be in the middle of other data. */
    bool is_stack = lowest && (!strcmp(region->path, "[stack]") ||
                               (area->follows_guard && lowest->thread_pointer > lowest->sp &&
                                lowest->thread_pointer < region->end));
    return is_stack ? MAX(region->start, (lowest->sp - RED_ZONE) & ~UINT64_C(7)) : region->start;
}

static int read_pages(struct reader *reader, uint64_t start, uint64_t end, bool present,
                      bool of_libc)
{
    while (start < end) {
        ssize_t got =
            pread(reader->memory_fd, reader->piece, MIN(end - start, PIECE_SIZE), (off_t)start);

        if (!got)
            return fail_as_killed();
        if (got < 0 && present)
            return fail("its memory at %#" PRIx64 " cannot be read: %m", start);
        /* A guard page is listed as swapped. */
        if (got < 0) {
            start = roundup(start + 1, reader->page_size);
            continue;
        }
        if (graph_add_memory(&reader->scan->graph, start, reader->piece,
                             (size_t)got / sizeof(uint64_t), of_libc))
            return -1;
        reader->scan->bytes_read += (uint64_t)got;
        start += (uint64_t)got;
    }
    return 0;
}

/* Only pages that exist are read, so that the scan makes the process no larger. */
static int read_area(struct reader *reader, const struct area *area)
{
    uint64_t start = first_live_address(reader->scan, area), size = reader->page_size;
    bool of_libc = file_name_matches(text_base_name(area->region.path), "libc");
    const uint64_t kinds = PAGE_PRESENT | PAGE_SWAPPED;
    uint64_t entries[PAGES_AT_ONCE];

    for (uint64_t page = start / size, count; page < area->region.end / size; page += count) {
        count = MIN(area->region.end / size - page, PAGES_AT_ONCE);
        if (pread(reader->pagemap_fd, entries, count * sizeof(*entries),
                  (off_t)(page * sizeof(*entries))) != (ssize_t)(count * sizeof(*entries)))
            return fail_as_killed();
        for (uint64_t first = 0, end = 0; first < count; first = end) {
            while (end < count && (entries[end] & kinds) == (entries[first] & kinds))
                end++;
            if (entries[first] & kinds &&
                read_pages(reader, MAX(start, (page + first) * size), (page + end) * size,
                           entries[first] & PAGE_PRESENT, of_libc))
                return -1;
        }
    }
    return 0;
}

static bool counts_any(const char *line, const char *label)
{
    return text_starts_with(line, label) && strtoull(line + strlen(label), NULL, 10);
}

/* In smaps, a region's line is followed by its figures, and its flags come last. */
static int read_areas(struct reader *reader, char *smaps)
{
    struct area area = {.region.path = ""};

    for (char *line; (line = strsep(&smaps, "\n"));) {
        struct memory_region region;

        if (procfs_parse_region(line, &region)) {
            area = (struct area){region,
                                 .follows_guard = area.region.end == region.start &&
                                                  text_starts_with(area.region.permissions, "---")};
            continue;
        }
        area.has_own_pages |= counts_any(line, "Anonymous:") || counts_any(line, "Swap:") ||
                              counts_any(line, "Private_Hugetlb:") ||
                              counts_any(line, "Shared_Hugetlb:");
        area.has_pages |= area.has_own_pages || counts_any(line, "Rss:");
        if (!text_starts_with(line, "VmFlags:"))
            continue;
        area.is_io = strstr(line, " io") || strstr(line, " pf") || strstr(line, " mm");
        if (can_hold_pointers(&area) && !is_device(reader->scan->thread, &area) &&
            read_area(reader, &area))
            return -1;
    }
    return 0;
}

static int read_process(struct reader *reader)
{
    pid_t thread = reader->scan->thread;
    struct process_sample_record left = {0};

    if ((reader->memory_fd = procfs_open(thread, "mem", O_RDONLY)) < 0 ||
        (reader->pagemap_fd = procfs_open(thread, "pagemap", O_RDONLY)) < 0)
        return fail("its memory cannot be opened: %m");
    char *smaps = procfs_read(thread, "smaps", NULL);
    int status = smaps ? read_areas(reader, smaps) : fail("its memory map cannot be read: %m");
    free(smaps);
    host_memory_read_sizes(thread, &left);
    return status ?: left.vss ? 0 : fail_as_killed();
}

int scan_run(struct scan *scan)
{
    struct reader reader = {scan, -1, -1, (uint64_t)getpagesize(), malloc(PIECE_SIZE)};

    if (!reader.piece)
        return fail_no_memory();
    graph_begin(&scan->graph);
    array_for_each (thread, &scan->registers)
        graph_add_roots(&scan->graph, thread->words, REGISTER_WORDS);
    int status = read_process(&reader) ?: graph_finish(&scan->graph);
    if (reader.memory_fd >= 0)
        close(reader.memory_fd);
    if (reader.pagemap_fd >= 0)
        close(reader.pagemap_fd);
    free(reader.piece);
    return status;
}

void scan_free(struct scan *scan)
{
    array_free(&scan->registers);
    graph_free(&scan->graph);
}
