#include "import/db_file.h"

#include "base/error.h"
#include "base/safe_file.h"
#include "base/scratch.h"
#include "base/util.h"
#include "import/file_kind.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define COPY_STEP (1 << 30)

/* The first three hold data. */
static const char *const suffixes[] = {"", "-wal", "-journal", "-shm"};
#define DATA_SUFFIXES 3

struct side_path {
    char text[PATH_MAX + 32];
};

static struct side_path side_path(const char *path, const char *suffix)
{
    struct side_path side;

    snprintf(side.text, sizeof(side.text), "%.*s%.16s", PATH_MAX + 8, path, suffix);
    return side;
}

static bool has_data(const char *path, const char *suffix)
{
    struct stat status;

    return !stat(side_path(path, suffix).text, &status) && status.st_size;
}

int fail_db(const char *path, sqlite3 *db)
{
    return fail("cannot read %s: %s; copy it again, with its -wal file if it has one", path,
                sqlite3_errmsg(db));
}

/* Even a read-only connection makes -wal and -shm files, unless it is told that nothing changes. */
static int open_in_place(const char *path, const char *real_path, sqlite3 **db)
{
    sqlite3_str *uri = sqlite3_str_new(NULL);

    sqlite3_str_appendall(uri, "file://");
    for (const char *next = real_path; *next; next++)
        sqlite3_str_appendf(uri, *next == '/' ? "/" : "%%%02x", (unsigned char)*next);
    sqlite3_str_appendall(uri, "?immutable=1");
    char *text = sqlite3_str_finish(uri);
    if (!text)
        return fail_no_memory();
    int status = sqlite3_open_v2(
        text, db, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
    sqlite3_free(text);
    return status ? fail_db(path, *db) : 0;
}

static int copy_file(const char *from, const char *to)
{
    int in = input_file_open(from);

    if (in < 0)
        return -1;
    int out = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ssize_t copied = out < 0 ? -1 : 1;
    while (copied > 0)
        copied = sendfile(out, in, NULL, COPY_STEP);
    int result = copied ? fail_scratch() : 0;
    if (out >= 0)
        close(out);
    close(in);
    return result;
}

/* The first query replays the log. From then on SQLite needs only its open descriptors. */
static int open_copy_at(const char *path, const char *real_path, const char *copy, sqlite3 **db)
{
    for (size_t i = 0; i < DATA_SUFFIXES; i++)
        if (has_data(real_path, suffixes[i]) &&
            copy_file(side_path(real_path, suffixes[i]).text, side_path(copy, suffixes[i]).text))
            return -1;
    if (sqlite3_open_v2(copy, db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) ||
        sqlite3_exec(*db, "BEGIN; SELECT count(*) FROM sqlite_master", NULL, NULL, NULL))
        return fail_db(path, *db);
    return 0;
}

static int open_copy(const char *path, const char *real_path, sqlite3 **db)
{
    char folder[PATH_MAX];

    snprintf(folder, sizeof(folder), "%s/msleaks-bpf-XXXXXX", scratch_place());
    if (!mkdtemp(folder))
        return fail_scratch();
    struct side_path copy = side_path(folder, "/db");
    int result = open_copy_at(path, real_path, copy.text, db);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        unlink(side_path(copy.text, suffixes[i]).text);
    rmdir(folder);
    return result;
}

int db_file_open(const char *path, sqlite3 **db)
{
    char real_path[PATH_MAX];

    *db = NULL;
    if (!regular_file_path(path, real_path))
        return fail_to_read_input(path);
    if (has_data(real_path, "-wal") || has_data(real_path, "-journal"))
        return open_copy(path, real_path, db);
    return open_in_place(path, real_path, db);
}
