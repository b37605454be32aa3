/* Uses MindSpore's pool in each of its ways. */
#include "../../standin/frameworks/mindspore.h"
#include "conversation.h"

#include <stdexcept>

using mindspore::device::AbstractDynamicMemPool;

#define OWN_FRAME extern "C" __attribute__((noinline))

static AbstractDynamicMemPool pool;
static std::vector<void *> held;

static char *allocate(size_t size)
{
    void *block = pool.AllocTensorMem(size, false, false, 0);

    CHECK(!block);
    return static_cast<char *>(block);
}

OWN_FRAME void hold_tensors()
{
    for (size_t size : {0, 1000, 4096})
        held.push_back(allocate(size));
}

static void release_tensors()
{
    for (void *block : held)
        pool.FreeTensorMem(block);
    note("'released': %zu", held.size());
    held.clear();
}

/* Both frees, and then both again, when the pool no longer knows the addresses. */
static void churn()
{
    char *one = allocate(2000), *other = allocate(3000);

    for (int i = 0; i < 2; i++) {
        pool.FreeTensorMem(one);
        pool.DoFreeTensorMem(other);
    }
    pool.FreeTensorMem(nullptr);
}

OWN_FRAME void keep_continuous_parts()
{
    std::vector<void *> parts = pool.AllocContinuousTensorMem({1024, 700, 5120}, 0);

    pool.FreeTensorMem(parts[0]);
    pool.FreeTensorMem(pool.AllocContinuousTensorMem({100}, 0).at(0));
}

OWN_FRAME void keep_pieces()
{
    char *one = allocate(16384), *other = allocate(8192), *whole = allocate(512);

    pool.FreePartTensorMems({one, other, whole}, {one + 1024, one + 8192, one + 8192, other},
                            {1536, 8192, 8192, 2560});
    pool.FreeTensorMem(one + 8192);
}

OWN_FRAME void ask_too_much()
{
    size_t size = 2 * AbstractDynamicMemPool::SEGMENT_SIZE;

    CHECK(pool.AllocTensorMem(size, false, false, 0));
    note("'refused': %zu", size);
}

static void throw_and_catch()
{
    try {
        pool.AllocTensorMem(512, false, false, 7);
        abort();
    } catch (const std::runtime_error &) {
        note("'caught': 1");
    }
}

static void bypass()
{
    pool.FreeTensorMem(pool.AllocMemBuf(512));
}

static void list_blocks()
{
    for (const auto &[address, size] : pool.used_blocks())
        note("'block': %lu, 'size': %zu", number(address), size);
}

int main()
{
    return converse({{"hold", hold_tensors},
                     {"release", release_tensors},
                     {"churn", churn},
                     {"continuous", keep_continuous_parts},
                     {"pieces", keep_pieces},
                     {"too-much", ask_too_much},
                     {"throw", throw_and_catch},
                     {"bypass", bypass},
                     {"blocks", list_blocks}});
}
