/* One pass over the events, for the blocks' lifetimes and for what is drawn on the time axis. */
#include "page/document.h"
#include "page/lifetimes.h"

#define MOST_MARKS 5000
#define MOST_STEPS 40000

struct step_span_row {
    uint32_t process, number;
    uint64_t from, to;
};

enum mark_kind {
    MARK_OF_JOB,
    MARK_OF_USER,
    MARK_OF_EXIT,
    MARK_OF_KILL,
};

struct mark_row {
    enum mark_kind kind;
    uint32_t process, text;
    uint64_t time;
};

struct history_pass {
    struct page *page;
    struct lifetimes lifetimes;
    ARRAY(struct step_span_row) steps;
    ARRAY(struct mark_row) marks;
    uint64_t step_stride, job_marks;
};

static int add_mark(struct history_pass *pass, const struct record *record, enum mark_kind kind,
                    const char *text)
{
    if (kind == MARK_OF_JOB && ++pass->job_marks > MOST_MARKS)
        return 0;
    return array_push(&pass->marks,
                      (struct mark_row){kind, record->process,
                                        stacks_text(&pass->page->stacks, text), record->time});
}

static int on_event(void *context, const struct event *event)
{
    struct history_pass *pass = context;
    const struct record *record = event->record;
    const struct block *gone = record->kind == RECORD_FREE ? event->block : event->replaced;

    if (gone)
        return lifetimes_add(&pass->lifetimes, gone, block_address(gone), record->time,
                             event->parts_left);
    switch (record->kind) {
    case RECORD_MARK:
    case RECORD_RANGE_START:
        if (record->mark.source != MARK_MSTX || event->range.step)
            return 0;
        return add_mark(pass, record, MARK_OF_JOB, record->mark.message);
    case RECORD_MARKER:
        return add_mark(pass, record, MARK_OF_USER, NULL);
    case RECORD_PROCESS_END:
        return add_mark(pass, record, MARK_OF_EXIT, NULL);
    case RECORD_OOM_KILL:
        return add_mark(pass, record, MARK_OF_KILL, NULL);
    case RECORD_REGION:
        pass->page->has_maps = true;
        return 0;
    default:
        return 0;
    }
}

static int on_step_ended(void *context, const struct process *process, const struct step *step,
                         uint64_t time)
{
    struct history_pass *pass = context;

    if (step->number % pass->step_stride)
        return 0;
    return array_push(&pass->steps,
                      (struct step_span_row){process->id, step->number, step->start, time});
}

static int on_block_left(void *context, const struct block *block, uint64_t address, uint64_t time)
{
    (void)time;
    return lifetimes_add(&((struct history_pass *)context)->lifetimes, block, address, NEVER, 0);
}

static void write_axis(const struct history_pass *pass)
{
    struct json *json = pass->page->json;

    fprintf(json->out, ",\"steps\":{\"stride\":%ju", (uintmax_t)pass->step_stride);
    WRITE_COLUMN(json, "process", step, &pass->steps, step->process);
    WRITE_COLUMN(json, "number", step, &pass->steps, step->number);
    WRITE_COLUMN(json, "from", step, &pass->steps, step->from);
    WRITE_COLUMN(json, "length", step, &pass->steps, step->to - step->from);
    fprintf(json->out, "},\"marks\":{\"leftOut\":%ju",
            (uintmax_t)(pass->job_marks - MIN(pass->job_marks, MOST_MARKS)));
    WRITE_COLUMN(json, "kind", mark, &pass->marks, mark->kind);
    WRITE_COLUMN(json, "process", mark, &pass->marks, mark->process);
    WRITE_COLUMN(json, "text", mark, &pass->marks, mark->text);
    WRITE_COLUMN(json, "time", mark, &pass->marks, mark->time);
    fputc('}', json->out);
}

int page_write_history(struct page *page)
{
    struct history_pass pass = {page, lifetimes_new(page)};
    struct observer observer = {on_event, on_step_ended, on_block_left, &pass};
    uint64_t steps = 0;

    array_for_each (process, &page->summary->processes)
        steps += steps_count(&(*process)->steps);
    pass.step_stride = steps / MOST_STEPS + 1;
    int status = summary_replay(page->summary, &observer, page->progress)
                     ?: lifetimes_write(&pass.lifetimes);
    write_axis(&pass);
    lifetimes_free(&pass.lifetimes);
    array_free(&pass.steps);
    array_free(&pass.marks);
    return status;
}
