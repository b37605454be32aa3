/* How torch_npu hands its operators to the thread that launches them. */
#pragma once

#include <functional>
#include <string>

#pragma GCC visibility push(default)

namespace at_npu::native
{

/* With `sync` the operator runs at once, and a failure is thrown as c10::Error. */
struct OpCommand {
    static void RunOpApi(const std::string &name, std::function<int()> run, bool sync);
    static void RunOpApiV2(const std::string &name, const std::function<int()> &run, bool sync);
};

} // namespace at_npu::native

/* Beyond the real library: acl_thread lags until this call, which waits for it to catch up. */
void standin_drain_queue();

#pragma GCC visibility pop
