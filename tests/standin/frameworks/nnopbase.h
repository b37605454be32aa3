/* libnnopbase.so: what the second phase of an aclnn operator calls. */
#pragma once

#include <cstdint>
#include <functional>

struct aclOpExecutor {
    std::function<int(void *stream)> launch;
    const char *name = nullptr;
};

#pragma GCC visibility push(default)

/* A built-in operator calls these two. */
void InitL2Phase2Context(const char *name, aclOpExecutor *executor);
int CommonOpExecutorRun(void *workspace, uint64_t size, aclOpExecutor *executor, void *stream);
/* A generated one calls only this. */
extern "C" int NnopbaseRunWithWorkspace(void *executor, void *stream, void *workspace,
                                        uint64_t size);

#pragma GCC visibility pop
