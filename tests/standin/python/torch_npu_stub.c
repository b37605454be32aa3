/* torch_npu._C, which leaves everything to libtorch_npu.so. */
#include "python_abi.h"

#pragma GCC visibility push(default)

PyObject *initModule(void);

PyObject *PyInit__C(void)
{
    return initModule();
}

#pragma GCC visibility pop
