#include "harness.h"

#include "base/error.h"

#include <ctype.h>
#include <elf.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* No input of a fuzzer is a thousandth of this, so a larger output has expanded without bound. */
#define MAX_FILE_SIZE (256 << 20)

static char scratch[PATH_MAX];

const struct fuzz_target *fuzz_target_named(const char *name)
{
    static const struct fuzz_target *const targets[] = {
        &capture_target, &csv_target,    &db_target,           &snapshot_target, &bin_target,
        &summary_target, &unwind_target, &instructions_target, &python_target,   &options_target,
    };

    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (!strcmp(targets[i]->name, name))
            return targets[i];
    return NULL;
}

void fuzz_fail(const char *file, int line, const char *condition)
{
    dprintf(STDERR_FILENO, "%s:%d: it is not so that %s (the last error: %s)\n", file, line,
            condition, error_message());
    abort();
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

void fuzz_remove(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void remove_scratch(void)
{
    fuzz_remove(scratch);
}

void fuzz_enter_scratch(void)
{
    snprintf(scratch, sizeof(scratch), "%s/msleaks-fuzz-XXXXXX", getenv("TMPDIR") ?: P_tmpdir);
    require(mkdtemp(scratch) && !chdir(scratch) && !atexit(remove_scratch));
    require(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){MAX_FILE_SIZE, MAX_FILE_SIZE}));
}

int fuzz_create(const char *name)
{
    unlink(name);
    int fd = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    require(fd >= 0);
    return fd;
}

int fuzz_file(const char *name, const uint8_t *data, size_t size)
{
    int fd = fuzz_create(name);

    require(write(fd, data, size) == (ssize_t)size);
    return fd;
}

bool fuzz_is_elf(const uint8_t *data, size_t size)
{
    return size >= SELFMAG && !memcmp(data, ELFMAG, SELFMAG);
}

uint64_t fuzz_take(const uint8_t **data, size_t *size, size_t width)
{
    uint64_t number = 0;

    width = MIN(width, *size);
    memcpy(&number, *data, width);
    *data += width;
    *size -= width;
    return number;
}

uint64_t fuzz_edge_number(unsigned *seed)
{
    static const uint8_t bits[] = {0, 1, 2, 3, 8, 16, 20, 31, 32, 40, 53, 61, 62, 63, 64};
    unsigned shift = bits[(size_t)rand_r(seed) % COUNT_OF(bits)];

    return (shift < 64 ? UINT64_C(1) << shift : 0) + (uint64_t)(rand_r(seed) % 3) - 1;
}

size_t fuzz_splice(uint8_t *data, size_t size, size_t room, size_t start, size_t end,
                   const void *bytes, size_t count)
{
    if (size - (end - start) + count > room)
        return size;
    memmove(data + start + count, data + end, size - end);
    memcpy(data + start, bytes, count);
    return size - (end - start) + count;
}

size_t fuzz_mutate_text(uint8_t *data, size_t size, size_t room, unsigned seed, plain_mutator plain)
{
    char digits[24];

    if (!size || rand_r(&seed) % 3)
        return plain(data, size, room);
    size_t start = (size_t)rand_r(&seed) % size;
    while (start < size && !isdigit(data[start]))
        start++;
    size_t end = start;
    while (end < size && isdigit(data[end]))
        end++;
    int count = snprintf(digits, sizeof(digits), "%" PRIu64, fuzz_edge_number(&seed));
    return fuzz_splice(data, size, room, start, end, digits, (size_t)count);
}
