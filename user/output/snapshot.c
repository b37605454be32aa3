/* A memory snapshot for PyTorch's viewer, of each process's main layer. */
#include "analysis/main_layer.h"
#include "analysis/site_line.h"
#include "output/export_job.h"
#include "output/process_stem.h"
#include "output/snapshot_parts.h"

typedef ARRAY(struct final_state) state_list;

static void write_frame(struct pickler *pickler, const struct frame *frame,
                        const struct symbol *symbol)
{
    pickle_begin_dictionary(pickler);
    pickle_text_field(pickler, "name",
                      symbol->function ?: place_describe(&(struct place){frame, symbol}).text);
    pickle_text_field(pickler, "filename", symbol->file ?: frame->module_path ?: "??");
    pickle_number_field(pickler, "line", symbol->line);
    pickle_end_dictionary(pickler);
}

void snapshot_write_frames(struct pickler *pickler, const struct dictionary *dictionary,
                           uint32_t stack_id)
{
    const struct stack *stack = dictionary_stack(dictionary, stack_id);

    pickle_text(pickler, "frames");
    if (pickle_recall(pickler, stack_id))
        return;
    pickle_begin_list(pickler);
    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = dictionary_frame(dictionary, stack->frames[i]);

        array_for_each (symbol, &frame->symbols)
            write_frame(pickler, frame, symbol);
        if (!frame->symbols.count)
            write_frame(pickler, frame, &(struct symbol){0});
    }
    pickle_end_list(pickler);
    pickle_remember(pickler, stack_id);
}

/* Host memory takes device 0's place, but only if the layer is on no device. */
static int choose_books(const struct summary *summary, const struct process *process,
                        state_list *states)
{
    enum layer layer = main_layer(summary, process);

    array_for_each (book, &summary->books) {
        if ((*book)->process != process || (*book)->layer != layer || !(*book)->allocations)
            continue;
        if (states->count && array_last(states)->book->device < 0)
            states->count--;
        if ((!states->count || (*book)->device >= 0) &&
            array_push(states, (struct final_state){*book}))
            return -1;
    }
    return 0;
}

static int write_snapshot(struct export_job *job, const struct process *process, state_list *states)
{
    const struct summary *summary = job->request->summary;
    struct pickler pickler;
    uint32_t device = 0;
    char stem[64];
    int status = 0;

    snprintf(stem, sizeof(stem), "snapshot_%s", process_stem(summary, process).text);
    FILE *out = export_open(job, stem);
    if (!out)
        return -1;
    pickle_begin(&pickler, out);
    pickle_begin_dictionary(&pickler);
    if (summary->sample_bytes)
        pickle_number_field(&pickler, "sample_stacks_bytes", summary->sample_bytes);
    pickle_text(&pickler, "device_traces");
    pickle_begin_list(&pickler);
    array_for_each (state, states) {
        while (device++ < snapshot_device(state->book)) {
            pickle_begin_list(&pickler);
            pickle_end_list(&pickler);
        }
        status = status ?: snapshot_write_history(&pickler, summary, state, job->request->progress);
    }
    pickle_end_list(&pickler);
    pickle_text(&pickler, "segments");
    pickle_begin_list(&pickler);
    array_for_each (state, states)
        snapshot_write_segments(&pickler, summary, state);
    pickle_end_list(&pickler);
    pickle_end_dictionary(&pickler);
    return pickle_end(&pickler) || status ? -1 : export_publish(job);
}

int snapshot_write(struct export_job *job)
{
    const struct summary *summary = job->request->summary;

    array_for_each (process, &summary->processes) {
        state_list states = {0};
        int status = choose_books(summary, *process, &states);

        if (!status && states.count)
            status = write_snapshot(job, *process, &states);
        array_for_each (state, &states) {
            array_free(&state->segments);
            array_free(&state->blocks);
        }
        array_free(&states);
        if (status)
            return -1;
    }
    return 0;
}
