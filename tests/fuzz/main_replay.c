/*
 * Usage: replay FILE...
 * Gives each file, unpacked with zlib, to the target that its folder is named after.
 */
#include "harness.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <zlib.h>

#define MAX_INPUT_SIZE (1 << 20)
/* For all of them, which need about a second. A hang is a finding too. */
#define MAX_CPU_SECONDS 60

static void replay(char *path)
{
    uint8_t *data = malloc(MAX_INPUT_SIZE);
    gzFile file = gzopen(path, "r");
    int size = gzread(file, data, MAX_INPUT_SIZE);

    fprintf(stderr, "replaying %s\n", path);
    require(size > 0 && !gzclose(file));
    const struct fuzz_target *target = fuzz_target_named(basename(dirname(path)));
    require(target);
    /* So that a read past its end shows. */
    data = realloc(data, (size_t)size);
    require(target->run(data, (size_t)size));
    free(data);
}

int main(int argc, char **argv)
{
    require(argc > 1);
    require(!setrlimit(RLIMIT_CPU, &(struct rlimit){MAX_CPU_SECONDS, MAX_CPU_SECONDS}));
    fuzz_enter_scratch();
    for (int i = 1; i < argc; i++)
        replay(argv[i]);
    return 0;
}
