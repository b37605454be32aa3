/* Marks, ranges and steps. */
#include "calls/marks.h"
#include "record/decode.h"

/*
 * The first call into mstx sets the library up and then enters the same function again, before
 * the first has returned. Gives 1 for an entry that is a call of the job's own, and otherwise 0.
 */
static int is_mstx_call(struct live_process *process, const struct probe_event *event)
{
    struct thread_state *thread = map_ensure(&process->threads, event->tid);

    if (!thread)
        return -1;
    bool is_entry = !(event->flags & EVENT_RESULT);
    bool repeats = thread->mstx == MSTX_IN_FIRST_CALL && thread->first_mstx_row == event->row;
    thread->mstx = is_entry && thread->mstx == MSTX_NOT_CALLED ? MSTX_IN_FIRST_CALL : MSTX_SET_UP;
    thread->first_mstx_row = event->row;
    return is_entry && !repeats;
}

static int write_label(const struct call *call, struct record *record)
{
    struct python_frames *frames = call->decoder->python_frames;
    const struct python_stack *python = python_frames_of(frames, call->process, call->event);

    record->mark.source = MARK_RECORD_FUNCTION;
    if (python_frames_intern(frames, python, &record->mark.stack) || call_write(call, record))
        return -1;
    if (!(call->event->flags & EVENT_NO_END))
        return 0;
    return call_write(call,
                      &(struct record){RECORD_RANGE_END, .mark.source = MARK_RECORD_FUNCTION});
}

static int write_mark(const struct call *call, enum record_kind kind)
{
    char text[PROBE_TEXT_SIZE];
    const char *message = call_text(call, text);
    struct record record = {kind,
                            .mark = {message, .unreadable = call->event->args[0] && !message}};

    return call->row->kind == CALL_LABEL_START ? write_label(call, &record)
                                               : call_write(call, &record);
}

static int decode(const struct call *call)
{
    int is_call = call->row->library == LIBRARY_MSTX ? is_mstx_call(call->process, call->event) : 1;

    if (is_call <= 0)
        return is_call;
    switch (call->row->kind) {
    case CALL_MARK:
    case CALL_PYTHON_MARK:
        return write_mark(call, RECORD_MARK);
    case CALL_RANGE_START:
    case CALL_PYTHON_RANGE_START:
    case CALL_LABEL_START:
        return write_mark(call, RECORD_RANGE_START);
    case CALL_RANGE_END:
    case CALL_PYTHON_RANGE_END:
        return call_write(call, &(struct record){RECORD_RANGE_END, .mark.source = MARK_MSTX});
    case CALL_LABEL_END:
        return call_write(call,
                          &(struct record){RECORD_RANGE_END, .mark.source = MARK_RECORD_FUNCTION});
    case CALL_STEP:
        return call_write(call, &(struct record){RECORD_STEP_CALL});
    default: /* the death of a code object is handled in the kernel */
        return 0;
    }
}

const struct family_decoder mark_decoder = {decode};
