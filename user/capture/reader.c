#include "capture/reader.h"

#include "base/error.h"
#include "capture/codec.h"
#include "capture/format.h"
#include "capture/writer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum chunk_result {
    CHUNK_FAILED = -1,
    CHUNK_NONE_LEFT,
    CHUNK_READ
};

struct reader {
    const char *path;
    int fd;
    uint64_t offset, length; /* the offset is that of the chunk being read */
    const struct sink *sink;
    ZSTD_DCtx *decompressor;
    struct codec codec;
    uint8_t stored[CHUNK_MAX_STORED_SIZE];
    uint8_t records[CHUNK_MAX_SIZE];
};

static int fail_to_read(const struct reader *reader)
{
    return fail("cannot read %s: %m; check the file and the disk that it is on", reader->path);
}

static int fail_damaged(const struct reader *reader, const char *fault)
{
    if (reader->offset == sizeof(struct file_header))
        return fail("%s is damaged: its first chunk has %s; copy it again from where it was "
                    "recorded",
                    reader->path, fault);
    return fail("%s is damaged: the chunk at byte %" PRIu64 " has %s; copy it again, or keep the "
                "part before that with `head -c %" PRIu64 "`",
                reader->path, reader->offset, fault, reader->offset);
}

static int read_at(const struct reader *reader, void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pread(reader->fd, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (count > 0)
            done += (size_t)count;
        else if (!count)
            return fail("%s shrank while it was being read; try again on a copy", reader->path);
        else if (errno != EINTR)
            return fail_to_read(reader);
    }
    return 0;
}

static int fail_without_records(const struct reader *reader)
{
    return fail("%s is cut off before its first record; copy it again, or record again",
                reader->path);
}

static int read_file_header(struct reader *reader)
{
    struct file_header header = {0};
    size_t size = MIN(sizeof(header), reader->length);

    if (!size)
        return fail("%s is empty; copy it again, or record again", reader->path);
    if (read_at(reader, &header, size, 0))
        return -1;
    if (memcmp(header.magic, CAPTURE_MAGIC, MIN(size, sizeof(header.magic))))
        return fail("%s is not a capture; give the leaks_capture_*.mslk file of a recording",
                    reader->path);
    if (size < sizeof(header))
        return fail_without_records(reader);
    uint32_t version = le32toh(header.version);
    if (version != CAPTURE_FORMAT_VERSION)
        return fail("%s has format version %u and this msleaks-bpf reads version %d; use %s",
                    reader->path, version, CAPTURE_FORMAT_VERSION,
                    version ? "a newer msleaks-bpf" : "another copy of the file");
    reader->offset = sizeof(header);
    return 0;
}

/* After a crash, a file system can leave zeroes where the last writes should have been. */
static enum chunk_result accept_only_zeroes(struct reader *reader)
{
    for (uint64_t offset = reader->offset; offset < reader->length;) {
        size_t size = MIN(sizeof(reader->stored), reader->length - offset);
        if (read_at(reader, reader->stored, size, offset))
            return CHUNK_FAILED;
        for (size_t i = 0; i < size; i++)
            if (reader->stored[i])
                return fail_damaged(reader, "a wrong size");
        offset += size;
    }
    return CHUNK_NONE_LEFT;
}

static int push_records(struct reader *reader, size_t stored_size)
{
    struct codec *codec = &reader->codec;
    size_t size = ZSTD_decompressDCtx(reader->decompressor, reader->records,
                                      sizeof(reader->records), reader->stored, stored_size);

    if (ZSTD_isError(size))
        return fail_damaged(reader, "data that cannot be decompressed");
    codec_begin_chunk(codec, reader->records, size);
    while (codec->next < codec->end) {
        struct record record;

        if (!codec_decode(codec, &record))
            return fail_damaged(reader, codec->fault);
        if (reader->sink->push(reader->sink->context, &record))
            return -1;
    }
    return 0;
}

static enum chunk_result read_chunk(struct reader *reader)
{
    uint64_t remaining = reader->length - reader->offset;
    struct chunk_header header;

    if (remaining < sizeof(header))
        return CHUNK_NONE_LEFT;
    if (read_at(reader, &header, sizeof(header), reader->offset))
        return CHUNK_FAILED;
    uint32_t size = le32toh(header.stored_size);
    if (size > sizeof(reader->stored) ||
        le32toh(header.size_check) != chunk_size_check(size, reader->offset))
        return accept_only_zeroes(reader);
    if (size > remaining - sizeof(header))
        return CHUNK_NONE_LEFT;
    if (read_at(reader, reader->stored, size, reader->offset + sizeof(header)))
        return CHUNK_FAILED;
    if (header.checksum != chunk_header_for(reader->stored, size, reader->offset).checksum)
        return fail_damaged(reader, "a wrong checksum");
    if (push_records(reader, size))
        return CHUNK_FAILED;
    reader->offset += sizeof(header) + size;
    return CHUNK_READ;
}

static int read_file(struct reader *reader, struct progress *progress)
{
    enum chunk_result result;
    struct stat status;

    if (fstat(reader->fd, &status))
        return fail_to_read(reader);
    reader->length = MIN(reader->length, (uint64_t)status.st_size);
    if (read_file_header(reader))
        return -1;
    do {
        result = read_chunk(reader);
        if (result == CHUNK_FAILED)
            return -1;
        if (progress && progress->update)
            progress->update(progress->context,
                             result == CHUNK_READ ? reader->offset : reader->length,
                             reader->length);
    } while (result == CHUNK_READ);
    return reader->codec.started ? 0 : fail_without_records(reader);
}

int capture_read(const char *path, int fd, uint64_t *length, const struct sink *sink,
                 struct progress *progress)
{
    struct reader *reader = calloc(1, sizeof(*reader));

    if (!reader)
        return fail_no_memory();
    reader->path = path;
    reader->fd = fd;
    reader->length = *length;
    reader->sink = sink;
    reader->decompressor = ZSTD_createDCtx();
    int result = reader->decompressor ? read_file(reader, progress) : fail_no_memory();
    *length = reader->offset;
    ZSTD_freeDCtx(reader->decompressor);
    free(reader);
    return result;
}
