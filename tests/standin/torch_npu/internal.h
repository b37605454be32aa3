/* What the parts of the library share. -DOLD_LAYOUT builds a release up to 7.0.0. */
#pragma once

#include "torch_npu.h"

extern "C" {
#include "../include/acl.h"
}

constexpr int DEVICE_COUNT = 8;
constexpr int8_t DEVICE_TYPE_NPU = 20;
constexpr size_t MIB = 1 << 20;
constexpr size_t PADDING = 32;

constexpr size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

enum component : uint8_t {
    CACHING,
    WORKSPACE
};

enum usage_kind : uint8_t {
    USAGE_MALLOC,
    USAGE_FREE,
    USAGE_BLOCK_FREE
};

struct Totals {
    int64_t allocated, reserved, active;
};

namespace torch_npu::profiler
{

struct MemoryUsage {
    int8_t device_type, device_index;
#ifndef OLD_LAYOUT
    uint8_t component;
#endif
    uint8_t kind, caller;
    int64_t address, size;
    Totals totals;
    uintptr_t stream;
};

void reportMemoryDataToNpuProfiler(const MemoryUsage &usage);

} // namespace torch_npu::profiler

/* Inlined, so that the report function has as many callers as the real one. */
__attribute__((always_inline)) inline void report(component which, usage_kind kind, int device,
                                                  uintptr_t address, size_t size,
                                                  const Totals &totals, uintptr_t stream)
{
    auto bytes = static_cast<int64_t>(size);

    (void)which;
    torch_npu::profiler::reportMemoryDataToNpuProfiler(
        {DEVICE_TYPE_NPU, static_cast<int8_t>(device),
#ifndef OLD_LAYOUT
         which,
#endif
         kind, 0, static_cast<int64_t>(address), kind == USAGE_MALLOC ? bytes : -bytes, totals,
         stream});
}

/* One pool of one device, as the tests see it. */
struct Figures {
    Totals totals;
    /* Since the counts were restarted. A block knows in which epoch it was counted. */
    uint64_t epoch, allocations, frees, unmatched_frees;
    uint64_t live_bytes, peak_bytes, requested_bytes;
};

uint64_t count_allocation(Figures &pool, size_t size, size_t requested);
void count_free(Figures &pool, uint64_t block_epoch, size_t size, size_t requested);

extern Figures figures[WORKSPACE + 1][DEVICE_COUNT];
extern thread_local int current_device;
extern thread_local uintptr_t current_stream;

extern bool debug_log_on;
void write_log(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define LOG_DEBUG(...) (debug_log_on ? write_log("[PTA]:" __VA_ARGS__) : (void)0)

[[noreturn]] void throw_out_of_memory(const char *who_tried, size_t size, int device);
void empty_workspaces();
