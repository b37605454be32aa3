#include "rolling/run_file.h"

#include "base/error.h"

#include <fcntl.h>
#include <unistd.h>

static int push_to_writer(void *file, const struct record *record)
{
    return capture_writer_push(((struct run_file *)file)->writer, record);
}

static int duplicate(const struct run_file *file, int fd)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

    return copy < 0 ? fail("cannot write %s: %m; raise ulimit -n", file->path) : copy;
}

struct run_file *run_file_new(const struct folder *folder, const char *name, int fd,
                              const struct glossary *glossary)
{
    struct run_file *file = calloc(1, sizeof(*file));

    if (!file) {
        if (fd >= 0)
            close(fd);
        fail_no_memory();
        return NULL;
    }
    file->folder = folder;
    file->fd = fd;
    snprintf(file->name, sizeof(file->name), "%s", name);
    snprintf(file->path, sizeof(file->path), "%s/%s", folder->path, file->name);
    excerpt_init(&file->excerpt, glossary, (struct sink){push_to_writer, file});
    if (fd >= 0 || (!draft_begin(&file->draft, folder, name) &&
                    (file->fd = duplicate(file, fileno(file->draft.out))) >= 0))
        return file;
    run_file_free(file);
    return NULL;
}

void run_file_free(struct run_file *file)
{
    if (!file)
        return;
    capture_writer_close(file->writer);
    draft_discard(&file->draft);
    if (file->fd >= 0)
        close(file->fd);
    excerpt_free(&file->excerpt);
    free(file);
}

void run_file_remove(struct run_file *file)
{
    unlinkat(file->folder->fd, file->name, 0);
    run_file_free(file);
}

int run_file_begin(struct run_file *file, const struct start_record *start, uint32_t number)
{
    int fd = duplicate(file, file->fd);

    if (fd < 0 || !(file->writer = capture_writer_open(fd, file->path)))
        return -1;
    return push_to_writer(file, &(struct record){RECORD_START, .start = start})
               ?: push_to_writer(file, &(struct record){RECORD_SEGMENT, .serial = number});
}

int run_file_begin_copy(struct run_file *file, struct run_file *original)
{
    struct sink sink = file->excerpt.sink;

    if (run_file_flush(original) || excerpt_copy(&file->excerpt, &original->excerpt))
        return -1;
    file->excerpt.sink = sink;
    file->end = capture_writer_place(original->writer);
    return 0;
}

int run_file_publish(struct run_file *file)
{
    return draft_publish(&file->draft);
}

static int reopen(struct run_file *file)
{
    if (file->writer)
        return 0;
    int fd = duplicate(file, file->fd);
    return fd >= 0 && (file->writer = capture_writer_resume(fd, file->path, &file->end)) ? 0 : -1;
}

static int close_writer(struct run_file *file)
{
    int result = capture_writer_flush(file->writer);

    file->end = capture_writer_place(file->writer);
    result |= capture_writer_close(file->writer);
    file->writer = NULL;
    return result;
}

int run_file_flush(struct run_file *file)
{
    if (file->writer)
        return excerpt_catch_up(&file->excerpt) ?: capture_writer_flush(file->writer);
    if (!excerpt_is_behind(&file->excerpt))
        return 0;
    return reopen(file) ?: excerpt_catch_up(&file->excerpt) ?: close_writer(file);
}

int run_file_seal(struct run_file *file, const char *notice)
{
    if (reopen(file) || excerpt_catch_up(&file->excerpt) ||
        push_to_writer(file, &(struct record){RECORD_NOTICE, .notice = {notice}}) ||
        push_to_writer(file, &(struct record){RECORD_END}))
        return -1;
    return close_writer(file);
}

uint64_t run_file_size(const struct run_file *file)
{
    return file->writer ? capture_writer_size(file->writer) : file->end.offset;
}
