/*
 * A steerable job on libplug.so. "plug SIZE DEVICE", "arena SIZE" and "strict SIZE" allocate, and
 * give 0 on failure. "free" frees the latest block, and "bad-free" fails to free an arena's.
 */
#include "plug.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <unistd.h>
#include <vector>

struct Block {
    char allocator; /* its command's first letter */
    void *address;
    size_t size;
};

static std::vector<Block> blocks;
static size_t allocations, frees, failed, live_bytes, peak_bytes;

extern "C" __attribute__((noinline)) bool take_block(char allocator, size_t size, int device)
{
    void *address = nullptr;

    try {
        if (allocator == 'p')
            address = plug_malloc(static_cast<ssize_t>(size), device, nullptr);
        else if (allocator == 's')
            address = strict_new(64, size);
        else if (arena_get("main", &address, size))
            address = nullptr;
    } catch (const std::bad_alloc &) {
        return false;
    }
    failed += !address;
    if (!address)
        return false;
    blocks.push_back({allocator, address, size});
    allocations++;
    peak_bytes = std::max(peak_bytes, live_bytes += size);
    return true;
}

static bool free_latest()
{
    Block block = blocks.back();

    if (block.allocator == 'p')
        plug_free(block.address, static_cast<ssize_t>(block.size), 0, nullptr);
    else if (block.allocator == 's')
        strict_delete(block.address);
    else
        arena_put("main", block.address);
    blocks.pop_back();
    frees++;
    live_bytes -= block.size;
    return true;
}

static bool run_command(char *line)
{
    const char *name = strsep(&line, " \n");
    size_t size = strtoul(line, &line, 0);

    if (!strcmp(name, "exit"))
        exit(static_cast<int>(size));
    if (!strcmp(name, "restart-counts"))
        return true;
    if (!strcmp(name, "free"))
        return free_latest();
    if (!strcmp(name, "bad-free"))
        return failed += arena_put(nullptr, blocks.back().address);
    return take_block(*name, size, atoi(line));
}

int main()
{
    char line[256];

    for (bool result = false;; result = run_command(line)) {
        printf("{\"pid\": %d, \"result\": %d, \"allocations\": %zu, \"frees\": %zu, \"failed\": "
               "%zu, \"live_bytes\": %zu, \"peak_bytes\": %zu}\n",
               getpid(), result, allocations, frees, failed, live_bytes, peak_bytes);
        fflush(stdout);
        if (!fgets(line, sizeof(line), stdin))
            return EXIT_SUCCESS;
    }
}
