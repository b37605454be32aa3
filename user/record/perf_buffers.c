#include "record/perf_buffers.h"

#include "base/error.h"
#include "base/perf_ring.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A job's calls come from a few CPUs at a time, so on a large host each gets more than its share.
 */
#define MOST_SHARERS 16
#define LEAST_SIZE ((uint64_t)64 * 1024)
/* The recorder is woken, and gives space back, for each such part of a buffer. */
#define PARTS 16

struct __attribute__((packed)) sample {
    struct perf_event_header header;
    union {
        struct __attribute__((packed)) {
            uint32_t size;
            struct piece piece;
        };
        struct __attribute__((packed)) {
            uint64_t id, count;
        } lost;
    };
};

#define PIECE_START (offsetof(struct sample, piece) + sizeof(struct piece))

static int open_cpu(struct perf_buffers *buffers, uint32_t cpu, int buffers_fd)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attr),
        .config = PERF_COUNT_SW_BPF_OUTPUT,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_RAW,
        .watermark = 1,
        .wakeup_watermark = (uint32_t)(buffers->size / PARTS),
    };

    if (array_reserve(&buffers->all, buffers->all.count + 1))
        return -1;
    int fd = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 && errno == ENODEV) /* offline */
        return 0;
    if (fd < 0)
        return fail("cannot open an event buffer (perf_event_open: %m); run with sudo, on the host "
                    "or in a privileged container");
    struct perf_buffer *buffer = &buffers->all.items[buffers->all.count++];
    *buffer = (struct perf_buffer){cpu, fd, perf_ring_map(fd, buffers->size)};
    if (!buffer->control)
        return fail("cannot map an event buffer: %m; try a smaller --buffer, or raise ulimit -l");
    return bpf_map_update_elem(buffers_fd, &cpu, &fd, BPF_ANY)
               ? fail("cannot connect the probes to the event buffer of CPU %u: %m", cpu)
               : 0;
}

int perf_buffers_open(struct perf_buffers *buffers, uint64_t size, int buffers_fd,
                      int bytes_read_fd)
{
    long cpus = sysconf(_SC_NPROCESSORS_CONF);

    for (long sharers = 2; sharers <= MIN(cpus, MOST_SHARERS) && size > LEAST_SIZE; sharers *= 2)
        size /= 2;
    *buffers = (struct perf_buffers){.size = size, .bytes_read_fd = bytes_read_fd};
    for (uint32_t cpu = 0; cpu < cpus; cpu++)
        if (open_cpu(buffers, cpu, buffers_fd))
            return -1;
    return array_reserve(&buffers->ready, buffers->all.count);
}

void perf_buffers_close(struct perf_buffers *buffers)
{
    array_for_each (buffer, &buffers->all) {
        perf_ring_unmap(buffer->control, buffers->size);
        close(buffer->fd);
        for (size_t i = 0; i < ERRANDS; i++)
            free(buffer->records[i]);
    }
    array_free(&buffers->all);
    array_free(&buffers->ready);
}

int perf_buffers_watch(const struct perf_buffers *buffers, int epoll_fd)
{
    array_for_each (buffer, &buffers->all)
        if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, buffer->fd, &(struct epoll_event){EPOLLIN}))
            return fail("cannot wait on an event buffer: %m");
    return 0;
}

/* The kernel first, so that the probes never see room that it does not. */
static void release(const struct perf_buffers *buffers, struct perf_buffer *buffer)
{
    if (buffer->released == buffer->position)
        return;
    buffer->released = buffer->position;
    __atomic_store_n(&buffer->control->data_tail, buffer->position, __ATOMIC_RELEASE);
    bpf_map_update_elem(buffers->bytes_read_fd, &buffer->cpu, &buffer->position, BPF_ANY);
}

static void pass(const struct perf_buffers *buffers, struct perf_buffer *buffer,
                 const struct sample *sample)
{
    buffer->position += sample->header.size;
    if (buffer->position - buffer->released >= buffers->size / PARTS)
        release(buffers, buffer);
}

/* Gives the record that the piece is now part of. */
static uint8_t *place_piece(struct perf_buffer *buffer, const struct sample *sample)
{
    uint8_t **record = &buffer->records[sample->piece.errand % ERRANDS];

    if (sample->piece.offset + (uint64_t)sample->piece.size > LARGEST_RECORD) {
        fail("a probe sent a record of more than %zu bytes; please report this", LARGEST_RECORD);
        return NULL;
    }
    if (!*record && !(*record = malloc(LARGEST_RECORD))) {
        fail_no_memory();
        return NULL;
    }
    perf_ring_copy(buffer->control, *record + sample->piece.offset, buffer->position + PIECE_START,
                   sample->piece.size);
    return *record;
}

/* Moves on to the last piece of the next record. Gives 1 if there is one that is due. */
static int seek_record(struct perf_buffers *buffers, struct perf_buffer *buffer, uint64_t until)
{
    for (struct sample sample; buffer->position < buffer->end; pass(buffers, buffer, &sample)) {
        perf_ring_copy(buffer->control, &sample, buffer->position, sizeof(sample));
        if (sample.header.type == PERF_RECORD_LOST)
            buffers->dropped += sample.lost.count;
        if (sample.header.type != PERF_RECORD_SAMPLE)
            continue;
        if (sample.piece.offset && !place_piece(buffer, &sample))
            return -1;
        if (!sample.piece.offset) {
            perf_ring_copy(buffer->control, &buffer->time,
                           buffer->position + PIECE_START + offsetof(struct probe_event, time),
                           sizeof(buffer->time));
            if (buffer->time <= until)
                return 1;
            break;
        }
    }
    release(buffers, buffer);
    return 0;
}

static int visit_record(struct perf_buffers *buffers, struct perf_buffer *buffer,
                        record_visitor *visit, void *context)
{
    struct sample sample;

    perf_ring_copy(buffer->control, &sample, buffer->position, sizeof(sample));
    const uint8_t *record = place_piece(buffer, &sample);
    if (!record)
        return -1;
    pass(buffers, buffer, &sample);
    return visit(context, record, sample.piece.record_size);
}

/* Few CPUs have records at once, even on a large host. */
static struct perf_buffer **earliest(const struct perf_buffers *buffers)
{
    struct perf_buffer **first = buffers->ready.items;

    array_for_each (other, &buffers->ready)
        if ((*other)->time < (*first)->time)
            first = other;
    return first;
}

int perf_buffers_drain(struct perf_buffers *buffers, uint64_t until, record_visitor *visit,
                       void *context)
{
    buffers->ready.count = 0;
    array_for_each (buffer, &buffers->all) {
        buffer->end = __atomic_load_n(&buffer->control->data_head, __ATOMIC_ACQUIRE);
        int found = seek_record(buffers, buffer, until);
        if (found < 0)
            return -1;
        if (found)
            buffers->ready.items[buffers->ready.count++] = buffer;
    }
    while (buffers->ready.count) {
        struct perf_buffer **next = earliest(buffers);
        int found =
            visit_record(buffers, *next, visit, context) ? -1 : seek_record(buffers, *next, until);

        if (found < 0)
            return -1;
        if (!found)
            *next = buffers->ready.items[--buffers->ready.count];
    }
    return 0;
}
