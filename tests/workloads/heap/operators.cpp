/* Every way in which C++ does. Which function a tracer sees depends on who defines the operators.
 */
#include "heap_job.h"

#include <initializer_list>
#include <new>

#ifndef __cpp_sized_deallocation
void operator delete(void *, size_t) noexcept;
void operator delete[](void *, size_t) noexcept;
void operator delete[](void *, size_t, std::align_val_t) noexcept;
#endif

long call_operators(long unused)
{
    const std::align_val_t wide{128};

    operator delete(given(operator new(5001), 5001));
    operator delete(given(operator new(5002), 5002), 5002);
    operator delete[](given(operator new[](5003), 5003));
    operator delete[](given(operator new[](5004), 5004), 5004);
    operator delete(given(operator new(5005, std::nothrow), 5005), std::nothrow);
    operator delete(given(operator new(5120, wide), 5120), wide);
    operator delete[](given(operator new[](5248, wide), 5248), 5248, wide);
    for (size_t size : {5001, 5002, 5003, 5004, 5005, 5120, 5248})
        taken(size);
    given(operator new(5006), 5006);
    kept("operator new", 5006);
    return unused;
}

/* Gives how many were caught. */
long throw_from_new(long times)
{
    static volatile size_t impossible = size_t{1} << 62;
    long caught = 0;

    while (times--) {
        try {
            operator delete(operator new(impossible));
        } catch (const std::bad_alloc &) {
            /* The exception itself is a small block. */
            given(&caught, 1);
            taken(1);
            caught++;
        }
    }
    return caught;
}
