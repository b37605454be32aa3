/* A capture as JSON Lines. */
#include "activity/stacks.h"
#include "output/export_job.h"
#include "output/jsonl.h"

static struct msleaks_stack *describe(const void *dictionary, uint32_t id)
{
    return stack_describe(dictionary, id);
}

struct writing {
    struct jsonl *jsonl;
    const struct export_job *job; /* NULL for a stream */
};

static int write_record(void *context, const struct msleaks_record *record)
{
    const struct writing *writing = context;
    FILE *out = writing->jsonl->out;

    if (writing->job ? export_check(writing->job, out) : ferror_unlocked(out))
        return -1;
    return jsonl_write_record(writing->jsonl, record);
}

static int write_capture(FILE *out, const struct summary *summary, struct progress *progress,
                         const struct export_job *job)
{
    struct jsonl jsonl = {out, describe, &summary->dictionary};
    struct writing writing = {&jsonl, job};
    struct msleaks_status status = capture_status(summary);

    jsonl_begin(&jsonl, &status);
    int result = convert_capture(summary, (struct activity_sink){write_record, &writing}, progress);
    if (!result)
        jsonl_end(&jsonl, &status);
    jsonl_free(&jsonl);
    return ferror_unlocked(out) ? 0 : result;
}

int jsonl_write_capture(FILE *out, const struct summary *summary, struct progress *progress)
{
    return write_capture(out, summary, progress, NULL);
}

int jsonl_write(struct export_job *job)
{
    FILE *out = export_open(job, "events");

    if (!out || write_capture(out, job->request->summary, job->request->progress, job))
        return -1;
    return export_check(job, out);
}
