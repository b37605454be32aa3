/* Three allocators of a user's own, for --probe. */
#pragma once

#include <cstddef>
#include <sys/types.h>

extern "C" {

/* PyTorch's pluggable prototype. It needs libascendcl.so to be loaded, and gives null on failure.
 */
void *plug_malloc(ssize_t size, int device, void *stream);
void plug_free(void *address, ssize_t size, int device, void *stream);

/* Host memory. Both give 0, or else a status. A failed `get` leaves rubbish in `out`. */
int arena_get(const char *arena, void **out, size_t size);
int arena_put(const char *arena, void *address);

/* Host memory. The first throws std::bad_alloc. */
void *strict_new(int alignment, size_t size);
void strict_delete(void *address);
}
