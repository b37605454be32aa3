/*
 * Loads the Ascend libraries only when told to, as Python does. Like the job, it replies with a
 * line of JSON when it is ready and after each command:
 *
 *   load LIBRARY   dlopens the acl library of that name or path, and opens device 0 at once
 *   keep SIZE      allocates a block and never frees it
 *   load-marks LIBRARY   dlopens mstx's library
 *   step SIZE      a marked step that allocates and frees a block, and keeps one unless SIZE is 0
 *   exit STATUS
 */
#include "../standin/include/acl.h"
#include "../standin/include/mstx.h"
#include "../standin/include/standin.h"

#include <dlfcn.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *acl, *hal, *mstx;

static void *open_library(const char *name, int flags)
{
    void *library = dlopen(name, RTLD_NOW | flags);

    if (!library)
        errx(EXIT_FAILURE, "cannot load %s", name);
    return library;
}

static void *find(void *library, const char *name)
{
    void *function = dlsym(library, name);

    if (!function)
        errx(EXIT_FAILURE, "cannot find %s", name);
    return function;
}

#define CALL(library, name, ...) ((__typeof__(name) *)find(library, #name))(__VA_ARGS__)

static void load(const char *name)
{
    acl = open_library(name, 0);
    if (CALL(acl, aclInit, NULL) || CALL(acl, aclrtSetDevice, 0))
        errx(EXIT_FAILURE, "cannot open the device");
    hal = open_library("libascend_hal.so", RTLD_NOLOAD);
}

static void keep_late(size_t size)
{
    void *block;

    if (CALL(acl, aclrtMallocAlign32, &block, size, ACL_MEM_MALLOC_NORMAL_ONLY))
        errx(EXIT_FAILURE, "cannot allocate");
}

static void step(size_t kept)
{
    uint64_t range = CALL(mstx, mstxRangeStartA, "step start", NULL);
    void *block;

    if (CALL(acl, aclrtMallocAlign32, &block, 65536, ACL_MEM_MALLOC_NORMAL_ONLY) ||
        CALL(acl, aclrtFree, block))
        errx(EXIT_FAILURE, "cannot allocate and free");
    if (kept)
        keep_late(kept);
    CALL(mstx, mstxRangeEnd, range);
}

static void reply(void)
{
    printf("{\"pid\": %d, \"books\": ", getpid());
    if (hal)
        CALL(hal, standin_print_books, stdout);
    puts(hal ? "}" : "[]}");
    fflush(stdout);
}

int main(void)
{
    char line[4096];

    for (reply(); fgets(line, sizeof(line), stdin); reply()) {
        line[strcspn(line, "\n")] = '\0';
        if (!strncmp(line, "load ", 5))
            load(line + 5);
        else if (!strncmp(line, "keep ", 5))
            keep_late(strtoul(line + 5, NULL, 0));
        else if (!strncmp(line, "load-marks ", 11))
            mstx = open_library(line + 11, 0);
        else if (!strncmp(line, "step ", 5))
            step(strtoul(line + 5, NULL, 0));
        else if (!strncmp(line, "exit ", 5))
            return (int)strtol(line + 5, NULL, 0);
        else
            errx(EXIT_FAILURE, "no command '%s'", line);
    }
    return EXIT_SUCCESS;
}
