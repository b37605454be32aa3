/* Commands about threads. */
#include "job.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#define MAX_THREADS 64
#define SHELF_SLOTS 8

struct swapper {
    pthread_t thread;
    unsigned long index, rounds;
};

static _Atomic(void *) shelf[SHELF_SLOTS];
static pthread_barrier_t start;

/* Leaves each new block on the shelf and frees the one that was there, usually another thread's. */
OWN_FRAME static void *swap_blocks(void *argument)
{
    const struct swapper *self = argument;

    pthread_barrier_wait(&start);
    for (unsigned long round = 0; round < self->rounds; round++) {
        /* Sizes differ but share a size class, so that any thread can get any freed address. */
        size_t size = 4096 + 32 * (1 + (self->index + round) % 64);
        void *block;
        CHECK(aclrtMallocAlign32(&block, size, ACL_MEM_MALLOC_NORMAL_ONLY));
        block = atomic_exchange(&shelf[round % SHELF_SLOTS], block);
        if (block)
            CHECK(aclrtFree(block));
        /* On few CPUs, a thread would otherwise finish within one time slice. */
        if (round % 4 == 0)
            sched_yield();
    }
    return NULL;
}

/* swap THREADS ROUNDS: no block is left. */
static long swap_between_threads(const struct arguments *arguments)
{
    struct swapper swappers[MAX_THREADS];
    unsigned long count = arguments->first < MAX_THREADS ? arguments->first : MAX_THREADS;

    CHECK(pthread_barrier_init(&start, NULL, count));
    for (unsigned long i = 0; i < count; i++) {
        swappers[i] = (struct swapper){.index = i, .rounds = arguments->second};
        CHECK(pthread_create(&swappers[i].thread, NULL, swap_blocks, &swappers[i]));
    }
    for (unsigned long i = 0; i < count; i++)
        CHECK(pthread_join(swappers[i].thread, NULL));
    CHECK(pthread_barrier_destroy(&start));
    for (int i = 0; i < SHELF_SLOTS; i++) {
        void *block = atomic_exchange(&shelf[i], NULL);
        if (block)
            CHECK(aclrtFree(block));
    }
    return 0;
}

static void *serve_after_main_thread(void *main_thread)
{
    CHECK(pthread_join(*(pthread_t *)main_thread, NULL));
    serve();
}

/* The reply, and all later ones, come from a new thread once the main thread has exited. */
static long end_main_thread(UNUSED const struct arguments *arguments)
{
    static pthread_t main_thread, successor;

    main_thread = pthread_self();
    CHECK(pthread_create(&successor, NULL, serve_after_main_thread, &main_thread));
    pthread_exit(NULL);
}

const struct command thread_commands[] = {
    {"swap", swap_between_threads},
    {"end-main-thread", end_main_thread},
    {0},
};
