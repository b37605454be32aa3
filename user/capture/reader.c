#include "capture/reader.h"

#include "base/error.h"
#include "base/hot_path.h"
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

struct capture_reader {
    const char *path;
    int fd;
    uint64_t offset, length; /* the offset is that of the chunk being read */
    uint64_t chunk_size;     /* with its header; 0 between chunks */
    struct progress *progress;
    ZSTD_DCtx *decompressor;
    struct codec codec;
    uint8_t stored[CHUNK_MAX_STORED_SIZE];
    uint8_t records[CHUNK_MAX_SIZE];
};

static int fail_to_read(const struct capture_reader *reader)
{
    return fail("cannot read %s: %m; check the file and the disk that it is on", reader->path);
}

static int fail_damaged(const struct capture_reader *reader, const char *fault)
{
    if (reader->offset == sizeof(struct file_header))
        return fail("%s is damaged: its first chunk has %s; copy it again from where it was "
                    "recorded",
                    reader->path, fault);
    return fail("%s is damaged: the chunk at byte %" PRIu64 " has %s; copy it again, or keep the "
                "part before that with `head -c %" PRIu64 "`",
                reader->path, reader->offset, fault, reader->offset);
}

static int read_at(const struct capture_reader *reader, void *bytes, size_t size, uint64_t offset)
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

static int fail_without_records(const struct capture_reader *reader)
{
    return fail("%s is cut off before its first record; copy it again, or record again",
                reader->path);
}

static int read_file_header(struct capture_reader *reader)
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
static enum chunk_result accept_only_zeroes(struct capture_reader *reader)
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

static int unpack_chunk(struct capture_reader *reader, size_t stored_size)
{
    size_t size = ZSTD_decompressDCtx(reader->decompressor, reader->records,
                                      sizeof(reader->records), reader->stored, stored_size);

    if (ZSTD_isError(size))
        return fail_damaged(reader, "data that cannot be decompressed");
    if (size > stored_size * CHUNK_MAX_RATIO)
        return fail_damaged(reader, "data that unpacks to more than a recorder's can");
    codec_begin_chunk(&reader->codec, reader->records, size);
    return 0;
}

static enum chunk_result read_chunk(struct capture_reader *reader)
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
    if (unpack_chunk(reader, size))
        return CHUNK_FAILED;
    reader->chunk_size = sizeof(header) + size;
    return CHUNK_READ;
}

static void show_progress(const struct capture_reader *reader, uint64_t done)
{
    if (reader->progress && reader->progress->update)
        reader->progress->update(reader->progress->context, done, reader->length);
}

RARE_PATH static enum chunk_result next_chunk(struct capture_reader *reader)
{
    reader->offset += reader->chunk_size;
    if (reader->chunk_size)
        show_progress(reader, reader->offset);
    reader->chunk_size = 0;

    enum chunk_result result = read_chunk(reader);
    if (result != CHUNK_NONE_LEFT)
        return result;
    show_progress(reader, reader->length);
    return reader->codec.started ? CHUNK_NONE_LEFT : fail_without_records(reader);
}

static int begin(struct capture_reader *reader, uint64_t length, const struct capture_place *place)
{
    struct stat status;

    if (fstat(reader->fd, &status))
        return fail_to_read(reader);
    reader->length = MIN(length, (uint64_t)status.st_size);
    reader->decompressor = ZSTD_createDCtx();
    if (!reader->decompressor)
        return fail_no_memory();
    if (!place)
        return read_file_header(reader);
    reader->offset = place->offset;
    capture_reader_extend(reader, place->offset);
    codec_resume(&reader->codec, place);
    return 0;
}

static struct capture_reader *create(const char *path, int fd, uint64_t length,
                                     const struct capture_place *place)
{
    struct capture_reader *reader = malloc(sizeof(*reader));

    if (!reader) {
        fail_no_memory();
        return NULL;
    }
    /* A merge has a reader for each host, and most use little of their buffers. */
    memset(reader, 0, offsetof(struct capture_reader, codec.known.calls));
    reader->path = path;
    reader->fd = fd;
    if (!begin(reader, length, place))
        return reader;
    capture_reader_close(reader);
    return NULL;
}

struct capture_reader *capture_reader_open(const char *path, int fd, uint64_t length)
{
    return create(path, fd, length, NULL);
}

struct capture_reader *capture_reader_resume(const char *path, int fd,
                                             const struct capture_place *place)
{
    return create(path, fd, CAPTURE_WHOLE_FILE, place);
}

void capture_reader_extend(struct capture_reader *reader, uint64_t length)
{
    reader->length = MAX(reader->length, length);
}

static inline int next_record(struct capture_reader *reader, struct record *record)
{
    while (reader->codec.next == reader->codec.end) {
        enum chunk_result result = next_chunk(reader);

        if (result != CHUNK_READ)
            return result;
    }
    return codec_decode(&reader->codec, record) ? 1 : fail_damaged(reader, reader->codec.fault);
}

int capture_reader_next(struct capture_reader *reader, struct record *record)
{
    return next_record(reader, record);
}

void capture_reader_close(struct capture_reader *reader)
{
    if (reader)
        ZSTD_freeDCtx(reader->decompressor);
    free(reader);
}

int capture_read(const char *path, int fd, uint64_t *length, const struct sink *sink,
                 struct progress *progress)
{
    struct capture_reader *reader = capture_reader_open(path, fd, *length);
    struct record record;
    int result;

    *length = 0;
    if (!reader)
        return -1;
    reader->progress = progress;
    while ((result = next_record(reader, &record)) > 0 && !sink->push(sink->context, &record))
        continue;
    *length = reader->offset;
    capture_reader_close(reader);
    return result ? -1 : 0;
}
