/* A library that allocates. The tests load many copies of it. */
#include "../../standin/include/acl.h"

int plug_in_allocate(size_t size)
{
    void *block;

    return aclrtMallocAlign32(&block, size, ACL_MEM_MALLOC_NORMAL_ONLY) != 0;
}
