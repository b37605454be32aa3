#include "import/file_kind.h"

#include "base/error.h"
#include "base/safe_file.h"
#include "base/text.h"
#include "capture/format.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

int fail_to_read_input(const char *path)
{
    return fail("cannot read %s: %m; check the path, and that it is yours to read", path);
}

int input_file_open(const char *path)
{
    int fd = open_regular_file(path);

    if (fd < 0 && errno == STRANGERS_LINK)
        return fail("will not read %s as root: another user's symlink leads to a file that is not "
                    "theirs; if you mean that file, give its own path",
                    path);
    if (fd < 0 && errno == EINVAL)
        return fail("%s is not a regular file; save it to one first", path);
    return fd < 0 ? fail_to_read_input(path) : fd;
}

int file_kind_of(const char *path, enum file_kind *kind)
{
    char head[17] = "";
    int fd = input_file_open(path);

    if (fd < 0)
        return -1;
    ssize_t size = read(fd, head, sizeof(head) - 1);
    if (size < 0)
        fail_to_read_input(path);
    close(fd);
    if (size <= 0)
        return size ? -1 : fail("%s is empty; copy it again, or record again", path);
    if (text_starts_with(head, "PK\3\4"))
        return fail(
            "%s is a workbook or a zip archive; unpack it, or give the CSV or db as it was written",
            path);
    if (!strcmp(text_base_name(path), "visualize_data.bin"))
        return fail("%s holds hot spots, and no allocations; read it with `hotspots`", path);
    if (text_starts_with(head, "\x1f\x8b"))
        return fail("%s is compressed; unpack it with gunzip first", path);
    if (!memcmp(head, CAPTURE_MAGIC, size < 5 ? (size_t)size : 5))
        *kind = FILE_CAPTURE;
    else if (text_starts_with(head, "SQLite format 3"))
        *kind = FILE_DB;
    else
        *kind = text_starts_with(head, "\x80") ? FILE_PICKLE : FILE_TEXT;
    return 0;
}
