#include "nnopbase.h"

static const int INVALID_PARAMETER = 161002, RUNTIME_ERROR = 361001;

void InitL2Phase2Context(const char *name, aclOpExecutor *executor)
{
    executor->name = name;
}

int CommonOpExecutorRun(void *workspace, uint64_t size, aclOpExecutor *executor, void *stream)
{
    if (!executor->name || (size && !workspace))
        return INVALID_PARAMETER;
    return executor->launch(stream) ? RUNTIME_ERROR : 0;
}

int NnopbaseRunWithWorkspace(void *executor, void *stream, void *workspace, uint64_t size)
{
    if (size && !workspace)
        return INVALID_PARAMETER;
    return static_cast<aclOpExecutor *>(executor)->launch(stream) ? RUNTIME_ERROR : 0;
}
