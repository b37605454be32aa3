/* Devices, streams, errors and the figures that tests read. */
#include "internal.h"

#include <cinttypes>
#include <cstdarg>
#include <cstdlib>

Figures figures[WORKSPACE + 1][DEVICE_COUNT];
thread_local int current_device;
thread_local uintptr_t current_stream = 0x1000;
bool debug_log_on = getenv("ASCEND_GLOBAL_LOG_LEVEL") != nullptr;

void write_log(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

void throw_out_of_memory(const char *who_tried, size_t size, int device)
{
    const int hbm = 1;
    size_t free = 0, total = 0;
    char text[256];

    aclrtGetMemInfo(hbm, &free, &total);
    snprintf(text, sizeof(text),
             "NPU out of memory. %s to allocate %.2f MiB (NPU %d; %zu MiB total capacity; %zu MiB "
             "free)",
             who_tried, static_cast<double>(size) / MIB, device, total / MIB, free / MIB);
    throw c10::Error(text);
}

void c10_npu::SetDevice(int device)
{
    if (device < 0 || device >= DEVICE_COUNT || aclrtSetDevice(device))
        throw c10::Error("Invalid device");
    current_device = device;
}

void c10_npu::SetStream(uintptr_t stream)
{
    current_stream = stream;
}

uint64_t count_allocation(Figures &pool, size_t size, size_t requested)
{
    pool.allocations++;
    pool.live_bytes += size;
    pool.requested_bytes += requested;
    pool.peak_bytes = std::max(pool.peak_bytes, pool.live_bytes);
    return pool.epoch;
}

void count_free(Figures &pool, uint64_t block_epoch, size_t size, size_t requested)
{
    if (block_epoch != pool.epoch) {
        pool.unmatched_frees++;
        return;
    }
    pool.frees++;
    pool.live_bytes -= size;
    pool.requested_bytes -= requested;
}

void standin_restart_pool_counts()
{
    for (auto &component : figures)
        for (Figures &pool : component)
            pool = {pool.totals, pool.epoch + 1};
}

void standin_print_pools(FILE *stream)
{
    const char *separator = "";

    fputc('[', stream);
    for (component which : {CACHING, WORKSPACE}) {
        for (int device = 0; device < DEVICE_COUNT; device++) {
            const Figures &pool = figures[which][device];
            if (!pool.allocations && !pool.unmatched_frees && !pool.totals.reserved)
                continue;
            fprintf(stream,
                    "%s{\"layer\": \"%s\", \"device\": %d, \"allocations\": %" PRIu64
                    ", \"frees\": %" PRIu64 ", \"unmatched_frees\": %" PRIu64
                    ", \"live_blocks\": %" PRIu64 ", \"live_bytes\": %" PRIu64
                    ", \"peak_bytes\": %" PRIu64 ", \"requested_bytes\": %" PRIu64
                    ", \"allocated\": %" PRId64 ", \"reserved\": %" PRId64 ", \"active\": %" PRId64
                    "}",
                    separator, which == CACHING ? "pta" : "pta_workspace", device, pool.allocations,
                    pool.frees, pool.unmatched_frees, pool.allocations - pool.frees,
                    pool.live_bytes, pool.peak_bytes, pool.requested_bytes, pool.totals.allocated,
                    pool.totals.reserved, pool.totals.active);
            separator = ", ";
        }
    }
    fputc(']', stream);
}
