/* libFuzzer's entry points. $FUZZ_TARGET chooses the target, and paths must be absolute. */
#include "harness.h"

#include <stdlib.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static const struct fuzz_target *target;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    target = fuzz_target_named(getenv("FUZZ_TARGET") ?: "");
    require(target);
    fuzz_enter_scratch();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    target->run(data, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    return target->mutate ? target->mutate(data, size, room, seed, LLVMFuzzerMutate)
                          : LLVMFuzzerMutate(data, size, room);
}
