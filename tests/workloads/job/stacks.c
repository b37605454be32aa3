/*
 * Commands that each keep a block of the given size, from a stack that is hard to unwind.
 * The result is the line of the allocation.
 */
#include "job.h"

#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define LARGE_ARRAY_BYTES (80 << 10)
#define DEEP_FRAME_BYTES 4096

/* For the functions that can take no argument and give no result. */
static volatile unsigned long wanted_size;
static volatile long kept_line;

static volatile long unwound_frames;
static jmp_buf escape;

OWN_FRAME static long keep_directly(const struct arguments *size)
{
    return KEEP(size->first);
}

OWN_FRAME static void *thread_main(UNUSED void *argument)
{
    kept_line = KEEP(wanted_size);
    return NULL;
}

static long keep_in_thread(const struct arguments *size)
{
    pthread_t thread;

    wanted_size = size->first;
    CHECK(pthread_create(&thread, NULL, thread_main, NULL));
    CHECK(pthread_join(thread, NULL));
    return kept_line;
}

/* The signal is raised on purpose and interrupts no allocation, so any call is safe here. */
OWN_FRAME static void signal_handler(UNUSED int number)
{
    kept_line = KEEP(wanted_size);
}

OWN_FRAME static long keep_in_signal_handler(const struct arguments *size)
{
    wanted_size = size->first;
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = signal_handler}, NULL));
    CHECK(raise(SIGUSR1));
    return kept_line;
}

__attribute__((always_inline)) static inline long inner_inlined(unsigned long size)
{
    return KEEP(size);
}

__attribute__((always_inline)) static inline long outer_inlined(unsigned long size)
{
    return inner_inlined(size);
}

OWN_FRAME static long keep_inlined(const struct arguments *size)
{
    return outer_inlined(size->first);
}

OWN_FRAME static long keep_in_template(const struct arguments *size)
{
    return keep_in_cxx(size->first);
}

/* A probe cannot read the array's pages, and the callers' frames lie beyond them. */
OWN_FRAME static long keep_below_untouched_array(const struct arguments *size)
{
    char array[LARGE_ARRAY_BYTES];
    uintptr_t page = (uintptr_t)getpagesize();
    uintptr_t start = ((uintptr_t)array + page - 1) / page * page;
    uintptr_t end = ((uintptr_t)array + sizeof(array)) / page * page;

    /* Earlier calls may have touched them. */
    if (end > start)
        CHECK(madvise((void *)start, end - start, MADV_DONTNEED));
    return KEEP(size->first);
}

/* keep-beside-secret TEXT: the text fills a frame above the allocation's, of 4,096 bytes. */
OWN_FRAME static long keep_beside_secret(const struct arguments *secret)
{
    volatile char copies[1024];
    size_t length = strlen(secret->text);

    for (size_t i = 0; i < sizeof(copies); i++)
        copies[i] = secret->text[i % length];
    return keep_directly(&(struct arguments){.first = 4096}) + copies[0] - secret->text[0];
}

OWN_FRAME static long descend(unsigned long size, unsigned long depth)
{
    volatile char ballast[DEEP_FRAME_BYTES];

    ballast[0] = ballast[DEEP_FRAME_BYTES - 1] = 0;
    return (depth > 1 ? descend(size, depth - 1) : KEEP(size)) + ballast[0];
}

/* keep-deep SIZE DEPTH */
OWN_FRAME static long keep_deep(const struct arguments *arguments)
{
    return descend(arguments->first, arguments->second);
}

OWN_FRAME static void visitor(void)
{
    kept_line = KEEP(wanted_size);
}

/* The outer block is twice as large, and is kept too. */
OWN_FRAME static long keep_inside_allocation(const struct arguments *size)
{
    wanted_size = size->first;
    standin_visit_next_call(visitor);
    KEEP(2 * size->first);
    return kept_line;
}

OWN_FRAME static long keep_inside_free(const struct arguments *size)
{
    void *block;

    CHECK(aclrtMallocAlign32(&block, size->first, ACL_MEM_MALLOC_NORMAL_ONLY));
    wanted_size = size->first;
    standin_visit_next_call(visitor);
    CHECK(aclrtFree(block));
    return kept_line;
}

static void jump_out(void)
{
    longjmp(escape, 1);
}

/* The abandoned call asks for twice the size, from the same depth as the next. */
OWN_FRAME static long keep_after_abandoned_call(const struct arguments *size)
{
    if (!setjmp(escape)) {
        standin_visit_next_call(jump_out);
        KEEP(2 * size->first);
    }
    return KEEP(size->first);
}

static void unwind(void)
{
    void *frames[64];

    unwound_frames = backtrace(frames, sizeof(frames) / sizeof(frames[0]));
}

/* The result is how many frames the job itself can find. A return probe hides the outer ones. */
static long unwind_inside_allocation(const struct arguments *size)
{
    standin_visit_next_call(unwind);
    KEEP(size->first);
    return unwound_frames;
}

const struct command stack_commands[] = {
    {"keep", keep_directly},
    {"keep-in-thread", keep_in_thread},
    {"keep-in-signal-handler", keep_in_signal_handler},
    {"keep-inlined", keep_inlined},
    {"keep-in-template", keep_in_template},
    {"keep-below-untouched-array", keep_below_untouched_array},
    {"keep-beside-secret", keep_beside_secret},
    {"keep-deep", keep_deep},
    {"keep-inside-allocation", keep_inside_allocation},
    {"keep-inside-free", keep_inside_free},
    {"keep-after-abandoned-call", keep_after_abandoned_call},
    {"unwind-inside-allocation", unwind_inside_allocation},
    {0},
};
