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
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define COPY_STEP (1 << 30)

/* The pages of a damaged file can be linked so that a scan meets each many times. */
#define BYTES_PER_PROGRESS_CALL 100
#define STEPS_PER_PROGRESS_CALL 1000
#define SPARE_PROGRESS_CALLS 100
#define MAX_SQL_SIZE (64 << 10)

/* It ends a journal only after the name of a super-journal. */
#define JOURNAL_MAGIC "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7"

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

static uint64_t size_of(const char *path, const char *suffix)
{
    struct stat status;

    return stat(side_path(path, suffix).text, &status) ? 0 : (uint64_t)status.st_size;
}

int fail_db(const struct db_input *input)
{
    int code = sqlite3_errcode(input->db);

    if (code == SQLITE_INTERRUPT)
        return fail("%s gives more rows than a file of its size can hold; copy it again",
                    input->path);
    if (code == SQLITE_TOOBIG)
        return fail("%s has a cell of over %d MiB, which is more than is read; remove that row",
                    input->path, MAX_ROW_SIZE >> 20);
    return fail("cannot read %s: %s; copy it again, with its -wal file if it has one", input->path,
                sqlite3_errmsg(input->db));
}

static int spend_steps(void *context)
{
    struct db_input *input = context;

    return ++input->progress_calls > SPARE_PROGRESS_CALLS + input->size / BYTES_PER_PROGRESS_CALL;
}

/* A schema can hold programs. None is run, and a scan must end. */
static int open_guarded(struct db_input *input, const char *name, int flags)
{
    if (sqlite3_open_v2(name, &input->db, flags | SQLITE_OPEN_NOMUTEX, NULL) ||
        sqlite3_db_config(input->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL) ||
        sqlite3_db_config(input->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL) ||
        sqlite3_drop_modules(input->db, NULL))
        return fail_db(input);
    sqlite3_limit(input->db, SQLITE_LIMIT_LENGTH, MAX_ROW_SIZE);
    sqlite3_limit(input->db, SQLITE_LIMIT_SQL_LENGTH, MAX_SQL_SIZE);
    sqlite3_progress_handler(input->db, STEPS_PER_PROGRESS_CALL, spend_steps, input);
    return sqlite3_exec(input->db, "PRAGMA cell_size_check = ON", NULL, NULL, NULL) ? fail_db(input)
                                                                                    : 0;
}

/* Even a read-only connection makes -wal and -shm files, unless it is told that nothing changes. */
static int open_in_place(struct db_input *input, const char *real_path)
{
    sqlite3_str *uri = sqlite3_str_new(NULL);

    sqlite3_str_appendall(uri, "file://");
    for (const char *next = real_path; *next; next++)
        sqlite3_str_appendf(uri, *next == '/' ? "/" : "%%%02x", (unsigned char)*next);
    sqlite3_str_appendall(uri, "?immutable=1");
    char *text = sqlite3_str_finish(uri);
    if (!text)
        return fail_no_memory();
    int result = open_guarded(input, text, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI);
    sqlite3_free(text);
    return result;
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

/* SQLite would delete whichever file such a journal names, once it had rolled it back. */
static int refuse_super_journal(const struct db_input *input, const char *copy)
{
    char end[sizeof(JOURNAL_MAGIC) - 1];
    uint64_t size = size_of(copy, "-journal");

    if (size < sizeof(end))
        return 0;
    int fd = input_file_open(side_path(copy, "-journal").text);
    if (fd < 0)
        return -1;
    bool is_plain = pread(fd, end, sizeof(end), (off_t)(size - sizeof(end))) == sizeof(end) &&
                    memcmp(end, JOURNAL_MAGIC, sizeof(end)) != 0;
    close(fd);
    return is_plain ? 0
                    : fail("the -journal file of %s names another file, as a dump's never does; "
                           "move it away",
                           input->path);
}

/* The first query replays the log. From then on SQLite needs only its open descriptors. */
static int open_copy_at(struct db_input *input, const char *real_path, const char *copy)
{
    for (size_t i = 0; i < DATA_SUFFIXES; i++)
        if (size_of(real_path, suffixes[i]) &&
            copy_file(side_path(real_path, suffixes[i]).text, side_path(copy, suffixes[i]).text))
            return -1;
    if (refuse_super_journal(input, copy) || open_guarded(input, copy, SQLITE_OPEN_READWRITE))
        return -1;
    return sqlite3_exec(input->db, "BEGIN; SELECT 1 FROM sqlite_master", NULL, NULL, NULL)
               ? fail_db(input)
               : 0;
}

static int open_copy(struct db_input *input, const char *real_path)
{
    char folder[PATH_MAX];

    snprintf(folder, sizeof(folder), "%s/msleaks-bpf-XXXXXX", scratch_place());
    if (!mkdtemp(folder))
        return fail_scratch();
    struct side_path copy = side_path(folder, "/db");
    int result = open_copy_at(input, real_path, copy.text);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        unlink(side_path(copy.text, suffixes[i]).text);
    rmdir(folder);
    return result;
}

int db_file_open(struct db_input *input, const char *path)
{
    char real_path[PATH_MAX];

    *input = (struct db_input){path};
    if (!regular_file_path(path, real_path))
        return fail_to_read_input(path);
    uint64_t logged = size_of(real_path, "-wal") + size_of(real_path, "-journal");
    input->size = size_of(real_path, "") + logged;
    return logged ? open_copy(input, real_path) : open_in_place(input, real_path);
}
