/* The function that every pool event goes through. It is not exported, and tests its own switch. */
#include "internal.h"

#include <cstdlib>

namespace torch_npu::profiler
{

// NOLINTBEGIN(misc-non-private-member-variables-in-classes): plain records
struct ReportData {
    std::string tag;

    explicit ReportData(std::string name) : tag(std::move(name))
    {
    }
    virtual ~ReportData() = default;
};

struct MemoryData : ReportData {
    MemoryUsage usage;

    explicit MemoryData(const MemoryUsage &given) : ReportData("torch.memory_usage"), usage(given)
    {
    }
};
// NOLINTEND(misc-non-private-member-variables-in-classes)

std::atomic<bool> memory_profiled{getenv("STANDIN_PROFILE_MEMORY") != nullptr};

__attribute__((noinline)) void upload(std::unique_ptr<ReportData> data)
{
    write_log("%s", data->tag.c_str());
}

/* With LTO it must vanish into its callers, whatever this compiler's taste. */
#ifdef INLINE_REPORT
__attribute__((always_inline))
#endif
void reportMemoryDataToNpuProfiler(const MemoryUsage &usage)
{
    if (!memory_profiled.load())
        return;
    upload(std::make_unique<MemoryData>(usage));
}

} // namespace torch_npu::profiler
