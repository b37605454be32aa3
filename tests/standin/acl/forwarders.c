/* libacl_rt.so: each function is one jump, so it leaves no frame and has no return instruction. */
#include "impl.h"

#define FORWARD(name, parameters, arguments)                                                       \
    int name parameters                                                                            \
    {                                                                                              \
        return name##Impl arguments;                                                               \
    }

ACL_FUNCTIONS(FORWARD)
