#include "target/task_events.h"

#include "base/error.h"
#include "base/perf_ring.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BUFFER_SIZE ((size_t)256 * 1024)

struct cpu_buffer {
    int cpu, fd;
    struct perf_event_mmap_page *control;
};

struct task_events {
    ARRAY(struct cpu_buffer) buffers;
    ARRAY(struct task_event) queue; /* newest first, so that taking one is a pop */
    struct task_event taken;
};

/* The layouts of <linux/perf_event.h>'s comments. Each record but a sample ends with its time. */
union perf_record {
    struct perf_event_header header;
    struct {
        struct perf_event_header header;
        uint32_t pid, parent_pid, tid, parent_tid;
    } task;
    struct {
        struct perf_event_header header;
        uint32_t pid, tid;
        char name[16];
    } comm;
    struct {
        struct perf_event_header header;
        uint32_t pid, tid;
        uint64_t start, length, offset;
        uint32_t major, minor;
        uint64_t inode, generation;
        uint32_t protection, flags;
        char path[PATH_MAX];
    } map;
    struct __attribute__((packed)) {
        struct perf_event_header header;
        int32_t pid, tid;
        uint64_t time;
        uint32_t size;
        struct alias alias;
    } sample;
    uint8_t bytes[UINT16_MAX + 1];
};

static int watch_cpu(struct task_events *events, int cpu, int epoll_fd)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attr),
        .config = PERF_COUNT_SW_BPF_OUTPUT,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW,
        .sample_id_all = 1,
        .task = 1,
        .comm = 1,
        .comm_exec = 1,
        .mmap = 1,
        .mmap2 = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .exclude_kernel = 1,
        .watermark = 1,
        .wakeup_watermark = 1,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

    if (fd < 0 && errno == ENODEV) /* offline */
        return 0;
    if (fd < 0)
        return fail("cannot follow processes (perf_event_open: %m); run with sudo, on the host or "
                    "in a privileged container");
    if (array_push(&events->buffers, (struct cpu_buffer){cpu, fd})) {
        close(fd);
        return -1;
    }
    array_last(&events->buffers)->control = perf_ring_map(fd, BUFFER_SIZE);
    if (!array_last(&events->buffers)->control ||
        epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}))
        return fail("cannot map a buffer for process events: %m; run with sudo or raise ulimit -l");
    return 0;
}

struct task_events *task_events_open(int epoll_fd)
{
    struct task_events *events = calloc(1, sizeof(*events));

    if (!events) {
        fail_no_memory();
        return NULL;
    }
    for (int cpu = 0, cpus = (int)sysconf(_SC_NPROCESSORS_CONF); cpu < cpus; cpu++) {
        if (watch_cpu(events, cpu, epoll_fd)) {
            task_events_close(events);
            return NULL;
        }
    }
    return events;
}

void task_events_close(struct task_events *events)
{
    if (!events)
        return;
    array_for_each (buffer, &events->buffers) {
        perf_ring_unmap(buffer->control, BUFFER_SIZE);
        close(buffer->fd);
    }
    array_for_each (event, &events->queue)
        free(event->text);
    free(events->taken.text);
    array_free(&events->buffers);
    array_free(&events->queue);
    free(events);
}

int task_events_each_cpu(const struct task_events *events,
                         int (*visit)(void *context, int cpu, int fd), void *context)
{
    array_for_each (buffer, &events->buffers)
        if (visit(context, buffer->cpu, buffer->fd))
            return -1;
    return 0;
}

static int enqueue_alias(struct task_events *events, const union perf_record *record)
{
    return array_push(&events->queue,
                      (struct task_event){TASK_ALIAS, record->sample.time,
                                          MAX(record->sample.pid, 0), record->sample.tid,
                                          .alias = record->sample.alias});
}

static int enqueue(struct task_events *events, union perf_record *record)
{
    struct task_event event = {.pid = (pid_t)record->task.pid, .tid = (pid_t)record->comm.tid};
    const char *text = NULL;

    memcpy(&event.time, record->bytes + record->header.size - sizeof(event.time),
           sizeof(event.time));
    if (record->header.type == PERF_RECORD_FORK && record->task.pid == record->task.tid) {
        event.kind = TASK_FORK;
        event.tid = event.pid;
        event.parent = (pid_t)record->task.parent_pid;
    } else if (record->header.type == PERF_RECORD_EXIT) {
        event.kind = TASK_THREAD_EXIT;
        event.tid = (pid_t)record->task.tid;
    } else if (record->header.type == PERF_RECORD_COMM &&
               record->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
        event.kind = TASK_EXEC;
        text = record->comm.name;
    } else if (record->header.type == PERF_RECORD_MMAP2) {
        event.kind = TASK_MAP;
        event.region =
            (struct code_region){record->map.start, record->map.start + record->map.length,
                                 record->map.offset, record->map.inode};
        procfs_trim_path(record->map.path);
        text = strcmp(record->map.path, "//anon") ? record->map.path : "";
    } else if (record->header.type == PERF_RECORD_LOST) {
        event.kind = TASK_EVENTS_LOST;
    } else {
        return 0;
    }
    if (event.kind != TASK_EVENTS_LOST && event.pid <= 0) /* outside our pid namespace */
        return 0;

    if (array_push(&events->queue, event))
        return -1;
    struct task_event *queued = array_last(&events->queue);
    if (text && !(queued->region.path = queued->text = strdup(text))) {
        events->queue.count--;
        return fail_no_memory();
    }
    return 0;
}

static int collect_cpu(struct task_events *events, struct perf_event_mmap_page *control)
{
    uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = control->data_tail;
    union perf_record record;
    int status = 0;

    for (; !status && tail < head; tail += record.header.size) {
        perf_ring_copy(control, &record, tail, sizeof(record.header));
        perf_ring_copy(control, &record, tail, record.header.size);
        status = record.header.type == PERF_RECORD_SAMPLE ? enqueue_alias(events, &record)
                                                          : enqueue(events, &record);
    }
    __atomic_store_n(&control->data_tail, tail, __ATOMIC_RELEASE);
    return status;
}

static int newest_first(const void *left, const void *right)
{
    const struct task_event *a = left, *b = right;

    /* A coarse clock can tie them; the kinds are listed in the order of a program's start. */
    return a->time != b->time ? COMPARE(b->time, a->time) : COMPARE(b->kind, a->kind);
}

int task_events_collect(struct task_events *events)
{
    size_t before = events->queue.count;

    array_for_each (buffer, &events->buffers)
        if (collect_cpu(events, buffer->control))
            return -1;
    if (events->queue.count != before)
        array_sort(&events->queue, newest_first);
    return 0;
}

const struct task_event *task_events_next(struct task_events *events, uint64_t time)
{
    if (!events->queue.count || array_last(&events->queue)->time > time)
        return NULL;
    free(events->taken.text);
    events->taken = events->queue.items[--events->queue.count];
    return &events->taken;
}
