/* The toolkit's link-time stubs: the real libraries' names and symbols, but never to be run. */
#include "include/acl.h"
#include "include/hal.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define STUB(name, parameters, arguments)                                                          \
    int name parameters                                                                            \
    {                                                                                              \
        return HAL_UNSUPPORTED;                                                                    \
    }

/* NOLINTBEGIN(misc-unused-parameters) */
#ifdef STUB_HAL
STUB(halMemAlloc, (void **pointer, uint64_t size, uint64_t flag), ())
STUB(halMemFree, (void *pointer), ())
#else
ACL_FUNCTIONS(STUB)
#endif
/* NOLINTEND(misc-unused-parameters) */
