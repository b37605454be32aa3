#include "scratch_folder.h"

#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

void scratch_open(struct folder *folder)
{
    char path[] = "/tmp/msleaks-unit-XXXXXX";

    assert_non_null(mkdtemp(path));
    assert_int_equal(folder_open(folder, NULL, path), 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

void scratch_remove(struct folder *folder)
{
    folder_close(folder);
    assert_int_equal(nftw(folder->path, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

char *scratch_read(const struct folder *folder, const char *path)
{
    int fd = open_handle(openat(folder->fd, path, O_PATH));
    struct stat status;

    assert_int_equal(fstat(fd, &status), 0);
    char *text = calloc(1, (size_t)status.st_size + 1);
    assert_int_equal(read(fd, text, (size_t)status.st_size), status.st_size);
    close(fd);
    return text;
}
