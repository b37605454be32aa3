/* libacl_rt.so's share of api.h. */
#include "impl.h"

#define FORWARD(name, parameters, arguments)                                                       \
    int name parameters                                                                            \
    {                                                                                              \
        return name##Impl arguments;                                                               \
    }

ACL_WORK_FUNCTIONS(FORWARD)
