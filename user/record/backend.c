#include "record/backend.h"

#include "base/error.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const names[] = {"auto", "ring", "perf"};

const char *backend_name(enum backend backend)
{
    return names[backend];
}

int backend_parse(const char *name, enum backend *backend)
{
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!strcmp(name, names[i])) {
            *backend = (enum backend)i;
            return 0;
        }
    }
    return fail("auto, ring or perf");
}

/* Upstream, the ring buffer came after everything else that its programs use. */
static int ring_buffer_error(void)
{
    int fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, NULL, 0, 0, (uint32_t)getpagesize(), NULL);

    if (fd < 0)
        return errno;
    close(fd);
    return 0;
}

int backend_choose(enum backend *backend)
{
    const char *named = getenv("MSLEAKS_BACKEND");

    if (*backend == BACKEND_AUTO && named && *named && backend_parse(named, backend))
        return fail("MSLEAKS_BACKEND must be auto, ring or perf");
    if (*backend == BACKEND_PERF)
        return 0;

    int error = ring_buffer_error();
    if (error == EINVAL && *backend == BACKEND_RING)
        return fail("this kernel has no BPF ring buffer, which came with Linux 5.8; use --backend "
                    "perf");
    if (error == EPERM && *backend == BACKEND_AUTO)
        return fail(NOT_ALLOWED_TO_LOAD);
    *backend = error == EINVAL ? BACKEND_PERF : BACKEND_RING;
    return 0;
}
