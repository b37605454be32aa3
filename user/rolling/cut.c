#include "rolling/cut.h"

#include "base/error.h"
#include "rolling/fold.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

static const char state_name[] = "the state of the next segment";

struct state_writer {
    struct cut_in_progress *cut;
    struct capture_writer *writer;
    struct map processes; /* its own id for each of the segment's */
};

/* The state has the ids of the segment that it sums up, but for processes, which it defines. */
static struct capture_place place_of_state(const struct cut_in_progress *cut)
{
    struct capture_place place = {.defined = cut->place.defined};

    place.defined.processes = 0;
    return place;
}

static int push_to_state(void *context, const struct record *record)
{
    struct state_writer *state = context;
    id_list *carried = &state->cut->carried;
    uint32_t *process = map_ensure(&state->processes, record->process);
    struct record own = *record;

    if (!process || (record->kind == RECORD_PROCESS && array_push(carried, record->process)))
        return -1;
    if (record->kind == RECORD_PROCESS)
        *process = (uint32_t)carried->count;
    own.process = *process;
    return capture_writer_push(state->writer, &own);
}

static void fold(struct job *job, void *unused)
{
    struct cut_in_progress *cut = (struct cut_in_progress *)job;
    struct capture_place place = place_of_state(cut);
    struct capture_writer *writer =
        capture_writer_resume(fcntl(cut->state_fd, F_DUPFD_CLOEXEC, 0), state_name, &place);
    struct state_writer state = {cut, writer, MAP_OF(uint32_t)};

    (void)unused;
    if (!writer ||
        fold_segment(cut->from->path, cut->from->fd, cut->place.offset, &cut->abandoned,
                     &(struct sink){push_to_state, &state}) ||
        capture_writer_flush(writer))
        snprintf(cut->error, sizeof(cut->error), "%s", error_message());
    cut->state_length = writer ? capture_writer_size(writer) : 0;
    capture_writer_close(writer);
    map_clear(&state.processes);
    malloc_trim(0); /* the books were as large as a report's */
}

static int copy_start(const struct cut_in_progress *cut, uint32_t number)
{
    struct capture_reader *reader =
        capture_reader_open(cut->from->path, cut->from->fd, cut->place.offset);
    struct record first;
    bool failed = !reader || capture_reader_next(reader, &first) <= 0 ||
                  run_file_begin(cut->to, first.start, number);

    capture_reader_close(reader);
    return failed ? -1 : 0;
}

static int start(struct cut_in_progress *cut, uint32_t number)
{
    struct run_file *from = cut->from;

    if (cut->state_fd < 0)
        return fail("cannot hold %s: %m; raise ulimit -n", state_name);
    if (capture_writer_push(from->writer, &(struct record){RECORD_CUT}) ||
        capture_writer_flush(from->writer))
        return -1;
    cut->place = capture_writer_place(from->writer);
    if (copy_start(cut, number) || worker_start(&cut->worker, fold, NULL))
        return -1;
    worker_submit(&cut->worker, &cut->job);
    return 0;
}

struct cut_in_progress *cut_begin(struct run_file *from, struct run_file *to, uint32_t number)
{
    struct cut_in_progress *cut = calloc(1, sizeof(*cut));

    if (!cut) {
        run_file_free(to);
        fail_no_memory();
        return NULL;
    }
    cut->from = from;
    cut->to = to;
    cut->state_fd = memfd_create("msleaks-bpf-state", MFD_CLOEXEC);
    if (!start(cut, number))
        return cut;
    cut_free(cut);
    return NULL;
}

static int open_readers(struct cut_in_progress *cut)
{
    struct capture_place place = place_of_state(cut);

    if (*cut->error)
        return fail("cannot begin %s: %s", cut->to->path, cut->error);
    cut->state = capture_reader_resume(state_name, cut->state_fd, &place);
    cut->tail = capture_reader_resume(cut->from->path, cut->from->fd, &cut->place);
    if (!cut->state || !cut->tail)
        return -1;
    capture_reader_extend(cut->state, cut->state_length);
    return 0;
}

/* Gives 1 if the reader ran out. */
static int copy(struct cut_in_progress *cut, struct capture_reader *reader, uint64_t *records)
{
    const struct excerpt *from = &cut->from->excerpt;
    struct record record;

    for (; *records; --*records) {
        int more = capture_reader_next(reader, &record);

        if (more <= 0)
            return more ? -1 : 1;
        if (is_definition(record.kind))
            continue;
        if (record.process && reader == cut->state)
            record.process = cut->carried.items[record.process - 1];
        if (record.process)
            record.process = from->processes.items[record.process - 1];
        scope_translate(&from->scope, &record);
        if (excerpt_push(&cut->to->excerpt, &record))
            return -1;
    }
    return 0;
}

int cut_advance(struct cut_in_progress *cut, uint64_t records)
{
    if (!cut->state && !worker_collect(&cut->worker))
        return 0;
    if (!cut->state && open_readers(cut))
        return -1;
    if (!cut->carried_size) {
        int done = copy(cut, cut->state, &records);

        if (done <= 0 || run_file_flush(cut->to))
            return done ? -1 : 0;
        cut->carried_size = run_file_size(cut->to);
    }
    if (capture_writer_flush(cut->from->writer))
        return -1;
    capture_reader_extend(cut->tail, run_file_size(cut->from));
    return copy(cut, cut->tail, &records);
}

void cut_free(struct cut_in_progress *cut)
{
    if (!cut)
        return;
    cut->abandoned = true;
    worker_stop(&cut->worker);
    capture_reader_close(cut->state);
    capture_reader_close(cut->tail);
    if (cut->state_fd >= 0)
        close(cut->state_fd);
    run_file_free(cut->to);
    array_free(&cut->carried);
    free(cut);
}
