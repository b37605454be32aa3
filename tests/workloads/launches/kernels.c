/* An object file stands for a device binary: both are ELF files with a function for each kernel. */
#include "kernels.h"

#define KERNEL(function, symbol)                                                                   \
    void function(void) __asm__(symbol);                                                           \
    void function(void)                                                                            \
    {                                                                                              \
    }

#ifdef SECOND
KERNEL(other, OTHER)
#else
KERNEL(add, ADD)
KERNEL(matmul_cube, MATMUL "_mix_aic")
KERNEL(matmul_vector, MATMUL "_mix_aiv")
KERNEL(fused, LONG_NAME)
#endif
