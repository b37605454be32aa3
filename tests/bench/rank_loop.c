/*
 * One rank of a busy job. For each number on stdin, it allocates and frees that many times, at the
 * rate a second that its argument gives, and prints the nanoseconds. Its stacks are the size of
 * PyTorch's: 50 frames over 10 to 30 KB, and each call takes one of many paths at random.
 */
#include "../standin/include/hal.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define DEPTH 46 /* with main's callers and the HAL's function, 50 */
#define PATHS 1000
#define CHOICES 4 /* of neighbouring sizes, for each frame of a path */
#define LIVE_BLOCKS 64
#define BLOCK_BYTES 4096
#define NS_PER_SECOND 1000000000LL

struct path {
    unsigned smallest_frame;
    uint64_t choices;
    int depth;
};

static inline int next_frame(struct path *path);

/* The locals change with every call, as real ones do. */
#define DEFINE_FRAME(n)                                                                            \
    __attribute__((noinline)) static int frame_##n(struct path *path)                              \
    {                                                                                              \
        static unsigned calls;                                                                     \
        volatile unsigned locals[42 + 7 * (n)];                                                    \
        locals[0] = ++calls;                                                                       \
        return next_frame(path) + !locals[0];                                                      \
    }
#define LIST_FRAME(n) frame_##n,
#define EACH_FRAME(X)                                                                              \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16)

EACH_FRAME(DEFINE_FRAME)
static int (*const frames[])(struct path *) = {EACH_FRAME(LIST_FRAME)};
#define FRAME_SIZES (sizeof(frames) / sizeof(*frames))

static int replace_oldest_block(void)
{
    static void *blocks[LIVE_BLOCKS];
    static unsigned turn;
    void **block = &blocks[turn++ % LIVE_BLOCKS];

    if ((*block && halMemFree(*block)) ||
        halMemAlloc(block, BLOCK_BYTES, HAL_DEVICE_FLAG(0, MODULE_APP)))
        abort();
    return 0;
}

__attribute__((always_inline)) static inline int next_frame(struct path *path)
{
    if (++path->depth > DEPTH)
        return replace_oldest_block();
    path->choices = path->choices * 6364136223846793005ULL + 1;
    return frames[path->smallest_frame + (path->choices >> 33) % CHOICES](path);
}

static long long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static long long time_allocations(long count, long rate)
{
    long long start = now();

    for (long i = 1; i <= count; i++) {
        unsigned number = (unsigned)random() % PATHS;
        long long due = start + i * NS_PER_SECOND / rate;

        next_frame(&(struct path){number % (FRAME_SIZES - CHOICES + 1), number, 0});
        /* In bursts of about a millisecond, or waking up would be most of the machine's work. */
        if (i % (rate / 1000 + 1) == 0)
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                            &(struct timespec){due / NS_PER_SECOND, due % NS_PER_SECOND}, NULL);
    }
    return now() - start;
}

int main(int argc, char **argv)
{
    long rate = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    char line[32];

    if (rate <= 0) {
        fputs("usage: rank_loop ALLOCATIONS_PER_SECOND\n", stderr);
        return 2;
    }
    while (fgets(line, sizeof(line), stdin)) {
        printf("%lld\n", time_allocations(strtol(line, NULL, 10), rate));
        fflush(stdout);
    }
    return EXIT_SUCCESS;
}
