/* Every way in which C gets and returns memory. */
#include "heap_job.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#define MIB (1L << 20)
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)
#define CHURNERS 4

static volatile size_t impossible = (size_t)1 << 62;
/* Hides from the compiler that a block outlives a realloc that fails. */
static void *(*volatile resize)(void *, size_t) = realloc;

static void keep(const char *function, void *block, size_t size)
{
    given(block, size);
    kept(function, size);
}

static void release(void *block, size_t size)
{
    free(block);
    taken(size);
}

static void *resized(void *block, size_t from, size_t to)
{
    taken(from);
    return given(resize(block, to), to);
}

static void call_reallocs(void)
{
    void *block = given(resize(NULL, 5000), 5000);

    block = resized(block, 5000, 4999);
    block = resized(block, 4999, 100);
    block = resized(block, 100, 40 * MIB);
    block = resized(block, 40 * MIB, 80 * MIB);
    REQUIRE(!resize(block, impossible));
    refused();
    block = resized(block, 80 * MIB, 6000);
    REQUIRE(!resize(block, 0));
    taken(6000);

    block = given(reallocarray(NULL, 10, 700), 7000);
    taken(7000);
    block = given(reallocarray(block, 10, 701), 7010);
    REQUIRE(!resize(block, impossible));
    refused();
    kept("reallocarray", 7010);
    keep("realloc", resize(NULL, 7020), 7020);
}

long call_each_form(long unused)
{
    void *block;

    free(NULL);
    // NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): programs do this
    release(given(malloc(0), 0), 0);
    release(given(malloc(64 * MIB), 64 * MIB), 64 * MIB);
    keep("malloc", malloc(10), 10);
    keep("malloc", malloc(40 * MIB), 40 * MIB);
    keep("aligned_alloc", aligned_alloc(8, 8008), 8008);
    keep("aligned_alloc", aligned_alloc(256, 8192), 8192);
    REQUIRE(!posix_memalign(&block, 8, 9000));
    keep("posix_memalign", block, 9000);
    REQUIRE(!posix_memalign(&block, 4096, 9001));
    keep("posix_memalign", block, 9001);
    release(given(memalign(64, 9002), 9002), 9002);
    release(given(valloc(9003), 9003), 9003);
    call_reallocs();

    REQUIRE(!malloc(impossible));
    REQUIRE(posix_memalign(&block, 3, 9004) == EINVAL);
    refused();
    refused();
    return unused;
}

/* Apart, since it can end in a jump to memset, where only a return probe sees its result. */
long call_calloc(long unused)
{
    keep("calloc", calloc(30, 200), 6000);
    REQUIRE(!calloc(impossible, 16));
    refused();
    return unused;
}

static char *map(void *address, long size, int protection, int flags, int fd)
{
    char *pages = mmap(address, (size_t)size, protection, flags, fd, 0);

    REQUIRE(pages != MAP_FAILED);
    return pages;
}

/* Sizes are in MiB, so that they are whole pages on any system. */
long map_and_unmap(long unused)
{
    int file = open("/proc/self/exe", O_RDONLY);
    char *pages = map(NULL, 10 * MIB, READ_WRITE, ANONYMOUS, -1);

    REQUIRE(!munmap(pages + 2 * MIB, 3 * MIB) && munmap(pages + 1, MIB));
    REQUIRE(mremap(pages, MIB, 4 * MIB, 0) == MAP_FAILED);
    kept("mmap", 2 * MIB);
    map(pages + 9 * MIB, MIB, PROT_READ, MAP_PRIVATE | MAP_FIXED, file);
    kept("mmap", 4 * MIB);

    pages = map(NULL, getpagesize(), READ_WRITE, ANONYMOUS, -1);
    REQUIRE(mremap(pages, (size_t)getpagesize(), 7 * MIB, MREMAP_MAYMOVE) != MAP_FAILED);
    kept("mremap", 7 * MIB);

    pages = map(NULL, 1024 * MIB, PROT_NONE, ANONYMOUS | MAP_NORESERVE, -1);
    map(pages + MIB, 9 * MIB, READ_WRITE, ANONYMOUS | MAP_FIXED, -1);
    kept("mmap", 9 * MIB);

    REQUIRE(!munmap(map(NULL, 3 * MIB, READ_WRITE, ANONYMOUS, -1), 3 * MIB));
    REQUIRE(!munmap(map(NULL, MIB, PROT_READ, MAP_PRIVATE, file), MIB));
    close(file);
    return unused;
}

static void map_in_handler(int number)
{
    int error = errno;

    (void)number;
    REQUIRE(!munmap(given(map(NULL, MIB, READ_WRITE, ANONYMOUS, -1), MIB), MIB));
    taken(MIB);
    errno = error;
}

static struct {
    pthread_barrier_t barrier;
    _Atomic(size_t *) passed;
    long rounds;
} churn;

/* Threads free each other's blocks, so that an address is in use again at once. */
static void *churner(void *unused)
{
    for (;;) {
        pthread_barrier_wait(&churn.barrier);
        for (long i = 0; i < churn.rounds; i++) {
            size_t size = i % 3 ? 48 : 8000, *block = given(malloc(size), size);

            *block = size;
            block = atomic_exchange(&churn.passed, block);
            if (block)
                release(block, *block);
        }
        pthread_barrier_wait(&churn.barrier);
    }
    return unused;
}

/* The first call starts the threads, for which the C library allocates. */
long churn_in_threads(long rounds)
{
    static pthread_t threads[CHURNERS];
    struct sigaction action = {.sa_handler = map_in_handler, .sa_flags = SA_RESTART};

    if (!*threads) {
        pthread_barrier_init(&churn.barrier, NULL, CHURNERS + 1);
        for (int i = 0; i < CHURNERS; i++)
            REQUIRE(!pthread_create(&threads[i], NULL, churner, NULL));
    }
    churn.rounds = rounds;
    REQUIRE(!sigaction(SIGPROF, &action, NULL));
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    pthread_barrier_wait(&churn.barrier);
    pthread_barrier_wait(&churn.barrier);
    setitimer(ITIMER_PROF, &(struct itimerval){{0}}, NULL);
    size_t *last = atomic_exchange(&churn.passed, NULL);
    if (last)
        release(last, *last);
    return rounds;
}

/* Loses one block of that size, and keeps a second one larger, through a small block. */
long lose(long size)
{
    static void **volatile holder;
    void **next = malloc(2 * sizeof(void *));

    next[0] = holder;
    next[1] = calloc(1, (size_t)size + 1);
    holder = next;
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the leak is its purpose
    return !calloc(1, (size_t)size);
}

/* The only pointer to the first block is in a kernel's buffer, and to the second in shared memory.
 */
long hide_pointers(long size)
{
    struct perf_event_attr attributes = {PERF_TYPE_SOFTWARE, sizeof(attributes),
                                         PERF_COUNT_SW_DUMMY};
    int event = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
    int file = memfd_create("shared", 0);

    REQUIRE(event >= 0 && !ftruncate(file, MIB));
    ((void **)map(NULL, getpagesize(), READ_WRITE, MAP_SHARED, event))[400] =
        calloc(1, (size_t)size);
    ((void **)map(NULL, MIB, READ_WRITE, MAP_SHARED, file))[400] = calloc(1, (size_t)size + 1);
    return 0;
}

long touch(long mebibytes)
{
    memset(map(NULL, mebibytes * MIB, READ_WRITE, ANONYMOUS, -1), 1, (size_t)(mebibytes * MIB));
    return mebibytes;
}

/* Stops by itself at that many MiB, should nothing else stop it. */
long eat(long mebibytes)
{
    for (long i = 0; i < mebibytes; i++)
        touch(1);
    return mebibytes;
}
