#include "target/file_anchor.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define PAGE_FRAME_MASK ((UINT64_C(1) << 55) - 1)
/* The kernel can move or drop a page between two looks. */
#define COMPARISONS 4

static void *map_first_page(int fd)
{
    void *page = mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);

    return page == MAP_FAILED ? NULL : page;
}

/* 0 if unknown. */
static uint64_t frame_of(void *page)
{
    int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    uint64_t entry = 0;

    if (pagemap < 0)
        return 0;
    /* This brings the page in. A read would too, but kills us if the file has been cut short. */
    mlock(page, 1);
    ssize_t got = pread(pagemap, &entry, sizeof(entry),
                        (off_t)((uintptr_t)page / (size_t)getpagesize() * sizeof(entry)));
    munlock(page, 1);
    close(pagemap);
    return got == sizeof(entry) && entry & PAGE_IS_PRESENT ? entry & PAGE_FRAME_MASK : 0;
}

void *file_anchor_open(int fd)
{
    void *anchor = map_first_page(fd);

    if (anchor && frame_of(anchor))
        return anchor;
    file_anchor_close(anchor);
    return NULL;
}

void file_anchor_close(void *anchor)
{
    if (anchor)
        munmap(anchor, 1);
}

bool file_anchor_holds(void *anchor, int fd)
{
    void *page = map_first_page(fd);
    bool same = false;

    for (int i = 0; page && !same && i < COMPARISONS; i++) {
        uint64_t frame = frame_of(page);
        same = frame && frame == frame_of(anchor);
    }
    file_anchor_close(page);
    return same;
}
