/* libhccl.so. A collective queues tasks of its own through the runtime. */
#include "api.h"

// NOLINTBEGIN(misc-unused-parameters): the prototypes are what is imitated
#pragma GCC diagnostic ignored "-Wunused-parameter"

int HcclAllReduce(void *from, void *to, uint64_t count, int type, int op, void *group, void *stream)
{
    return report_work(rtEventRecord(group, stream));
}

int HcclSend(void *from, uint64_t count, int type, uint32_t rank, void *group, void *stream)
{
    return report_work(standin_work());
}
// NOLINTEND(misc-unused-parameters)
