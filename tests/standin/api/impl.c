/* What the acl functions of api.h do. */
#include "impl.h"

#include "../launch/launch.h"

int IMPL(aclrtMemcpy)(void *to, size_t room, const void *from, size_t size, int kind)
{
    if (size > room)
        return ACL_ERROR_INVALID_PARAM;
    return report_work(rtMemcpy(to, room, from, size, kind));
}

int IMPL(aclrtMemcpyAsync)(void *to, size_t room, const void *from, size_t size, int kind,
                           void *stream)
{
    return report_work(rtMemcpyAsync(to, room, from, size, kind, stream));
}

int IMPL(aclrtMemcpy2dAsync)(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                             size_t width, size_t height, int kind, void *stream)
{
    int status = 0;

    for (size_t row = 0; !status && row < height; row++)
        status = rtMemcpyAsync((char *)to + row * to_pitch, to_pitch,
                               (const char *)from + row * from_pitch, width, kind, stream);
    return report_work(status);
}

int IMPL(aclrtMemsetAsync)(void *to, size_t room, int32_t value, size_t size, void *stream)
{
    return report_work(rtMemsetAsync(to, room, (uint32_t)value, size, stream));
}

int IMPL(aclrtLaunchKernel)(void *function, uint32_t blocks, const void *args, size_t size,
                            void *stream)
{
    rtArgsEx_t described = {.args = (void *)args, .size = (uint32_t)size};

    return report_work(rtLaunchKernelByFuncHandleV3(function, blocks, &described, stream, NULL));
}

int IMPL(aclrtCreateStream)(void **stream)
{
    return report_work(rtStreamCreate(stream, 0));
}

int IMPL(aclrtSynchronizeStream)(void *stream)
{
    return report_work(rtStreamSynchronize(stream));
}

int IMPL(aclrtRecordEvent)(void *event, void *stream)
{
    return report_work(rtEventRecord(event, stream));
}

int IMPL(aclrtDestroyEvent)(void *event)
{
    return report_work(rtEventDestroy(event));
}
