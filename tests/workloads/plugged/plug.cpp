#include "plug.h"

#include <cstdlib>
#include <dlfcn.h>
#include <new>

static constexpr size_t LARGEST = 1 << 30;
/* Work after each call keeps it from being a jump into another library. */
static volatile long calls;

template <typename... Arguments> static int call_acl(const char *name, Arguments... arguments)
{
    int status = reinterpret_cast<int (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name))(arguments...);

    calls = calls + 1;
    return status;
}

void *plug_malloc(ssize_t size, int device, void * /*stream*/)
{
    void *address;

    return call_acl("aclrtSetDevice", device) || call_acl("aclrtMalloc", &address, size, 0)
               ? nullptr
               : address;
}

void plug_free(void *address, ssize_t /*size*/, int /*device*/, void * /*stream*/)
{
    call_acl("aclrtFree", address);
}

int arena_get(const char *arena, void **out, size_t size)
{
    *out = size > LARGEST ? const_cast<char *>(arena) : malloc(size);
    return size > LARGEST ? 2 : 0;
}

int arena_put(const char *arena, void *address)
{
    if (!arena)
        return 1;
    free(address);
    return 0;
}

void *strict_new(int /*alignment*/, size_t size)
{
    if (size > LARGEST)
        throw std::bad_alloc();
    void *address = malloc(size);
    calls = calls + 1;
    return address;
}

void strict_delete(void *address)
{
    free(address);
}
