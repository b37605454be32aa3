#include "base/scratch.h"

#include "base/error.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char *scratch_place(void)
{
    const char *place = getenv("TMPDIR");

    return place && *place ? place : P_tmpdir;
}

int fail_scratch(void)
{
    return fail("cannot write a temporary file in %s: %m; set TMPDIR to a folder with room",
                scratch_place());
}

int scratch_file_named(char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/msleaks-bpf-XXXXXX", scratch_place());
    int fd = mkostemp(path, O_CLOEXEC);
    return fd < 0 ? fail_scratch() : fd;
}

int scratch_file(void)
{
    char path[PATH_MAX];
    int fd = scratch_file_named(path);

    if (fd >= 0)
        unlink(path);
    return fd;
}
