#include "op_command.h"

#include "torch_npu.h"

#include <cstdlib>
#include <pthread.h>
#include <vector>

static std::vector<std::function<int()>> queue;

__attribute__((noinline)) static void submit(const std::string &name,
                                             const std::function<int()> &run, bool sync)
{
    if (!sync)
        queue.push_back(run);
    else if (run())
        throw c10::Error(name + " failed");
}

void at_npu::native::OpCommand::RunOpApi(const std::string &name, std::function<int()> run,
                                         bool sync)
{
    submit(name, std::function<int()>(std::move(run)), sync);
}

void at_npu::native::OpCommand::RunOpApiV2(const std::string &name, const std::function<int()> &run,
                                           bool sync)
{
    submit(name, std::function<int()>(run), sync);
}

static void *consume(void *)
{
    pthread_setname_np(pthread_self(), "acl_thread");
    for (const auto &run : queue)
        if (run())
            abort();
    return nullptr;
}

void standin_drain_queue()
{
    pthread_t thread;

    if (pthread_create(&thread, nullptr, consume, nullptr) || pthread_join(thread, nullptr))
        abort();
    queue.clear();
}
