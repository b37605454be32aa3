#include "capture/writer.h"

#include "base/error.h"
#include "capture/codec.h"
#include "capture/format.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#define COMPRESSION_LEVEL 1

struct capture_writer {
    int fd;
    int write_errno; /* after a failed write nothing more is added, so the file is only cut off */
    uint64_t size;
    char path[PATH_MAX];
    ZSTD_CCtx *compressor;
    struct codec codec;
    uint8_t records[CHUNK_MAX_SIZE];
    struct {
        struct chunk_header header;
        uint8_t stored[CHUNK_MAX_STORED_SIZE];
    } chunk;
};

static int fail_to_write(const struct capture_writer *writer)
{
    errno = writer->write_errno;
    return fail("cannot write %s: %m; make room there or choose another folder with -o",
                writer->path);
}

static int append(struct capture_writer *writer, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size && !writer->write_errno;) {
        ssize_t written = write(writer->fd, (const char *)bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            writer->write_errno = errno;
    }
    if (writer->write_errno)
        return fail_to_write(writer);
    writer->size += size;
    return 0;
}

static void destroy(struct capture_writer *writer)
{
    ZSTD_freeCCtx(writer->compressor);
    free(writer);
}

static struct capture_writer *create(int fd, const char *path)
{
    struct capture_writer *writer = calloc(1, sizeof(*writer));

    if (!writer || !(writer->compressor = ZSTD_createCCtx())) {
        close(fd);
        free(writer);
        fail_no_memory();
        return NULL;
    }
    writer->fd = fd;
    snprintf(writer->path, sizeof(writer->path), "%s", path);
    codec_begin_chunk(&writer->codec, writer->records, sizeof(writer->records));
    return writer;
}

static struct capture_writer *give_up(struct capture_writer *writer)
{
    close(writer->fd);
    destroy(writer);
    return NULL;
}

struct capture_writer *capture_writer_open(int fd, const char *path)
{
    struct file_header header = {CAPTURE_MAGIC, htole32(CAPTURE_FORMAT_VERSION)};
    struct capture_writer *writer = create(fd, path);

    return writer && append(writer, &header, sizeof(header)) ? give_up(writer) : writer;
}

struct capture_writer *capture_writer_resume(int fd, const char *path,
                                             const struct capture_place *place)
{
    struct capture_writer *writer = create(fd, path);

    if (!writer)
        return NULL;
    writer->size = place->offset;
    codec_resume(&writer->codec, place);
    if (lseek(fd, (off_t)place->offset, SEEK_SET) >= 0)
        return writer;
    writer->write_errno = errno;
    fail_to_write(writer);
    return give_up(writer);
}

struct capture_place capture_writer_place(const struct capture_writer *writer)
{
    return (struct capture_place){writer->size, writer->codec.latest_time, writer->codec.defined};
}

size_t capture_writer_pending(const struct capture_writer *writer)
{
    return (size_t)(writer->codec.next - writer->records);
}

int capture_writer_push(struct capture_writer *writer, const struct record *record)
{
    if (!codec_encode(&writer->codec, record))
        return fail("cannot store a record of kind %d, which has %s; please report this bug",
                    record->kind, writer->codec.fault);
    /* With the start in a chunk of its own, a capture can be opened from its first moment. */
    if (capture_writer_pending(writer) >= CHUNK_TARGET_SIZE || record->kind == RECORD_START)
        return capture_writer_flush(writer);
    return 0;
}

/* Adds a frame that zstd passes over. Gives the new size. */
static size_t pad(uint8_t *stored, size_t size, size_t least)
{
    if (size >= least)
        return size;
    uint32_t header[] = {htole32(ZSTD_MAGIC_SKIPPABLE_START), htole32((uint32_t)(least - size))};

    memset(mempcpy(stored + size, header, sizeof(header)), 0, least - size);
    return least + sizeof(header);
}

int capture_writer_flush(struct capture_writer *writer)
{
    size_t size = capture_writer_pending(writer);

    if (!size)
        return writer->write_errno ? fail_to_write(writer) : 0;
    codec_begin_chunk(&writer->codec, writer->records, sizeof(writer->records));
    size_t least = howmany(size, CHUNK_MAX_RATIO);
    size = ZSTD_compressCCtx(writer->compressor, writer->chunk.stored, sizeof(writer->chunk.stored),
                             writer->records, size, COMPRESSION_LEVEL);
    if (ZSTD_isError(size)) {
        writer->write_errno = ENOMEM;
        return fail_no_memory();
    }
    size = pad(writer->chunk.stored, size, least);
    writer->chunk.header = chunk_header_for(writer->chunk.stored, (uint32_t)size, writer->size);
    return append(writer, &writer->chunk, sizeof(writer->chunk.header) + size);
}

uint64_t capture_writer_size(const struct capture_writer *writer)
{
    return writer->size;
}

int capture_writer_close(struct capture_writer *writer)
{
    if (!writer)
        return 0;
    int result = capture_writer_flush(writer);
    if (close(writer->fd) && !result) {
        writer->write_errno = errno;
        result = fail_to_write(writer);
    }
    destroy(writer);
    return result;
}
