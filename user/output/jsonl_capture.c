/* A capture as JSON Lines. */
#include "activity/stacks.h"
#include "output/export_job.h"
#include "output/jsonl.h"

static struct msleaks_stack *describe(const void *dictionary, uint32_t id)
{
    return stack_describe(dictionary, id);
}

static int write_record(void *context, const struct msleaks_record *record)
{
    struct jsonl *jsonl = context;

    return ferror_unlocked(jsonl->out) ? -1 : jsonl_write_record(jsonl, record);
}

int jsonl_write_capture(FILE *out, const struct summary *summary, struct progress *progress)
{
    struct jsonl jsonl = {out, describe, &summary->dictionary};
    struct msleaks_status status = capture_status(summary);

    jsonl_begin(&jsonl, &status);
    int result = convert_capture(summary, (struct activity_sink){write_record, &jsonl}, progress);
    if (!result)
        jsonl_end(&jsonl, &status);
    jsonl_free(&jsonl);
    return ferror_unlocked(out) ? 0 : result;
}

int jsonl_write(struct export_job *job)
{
    FILE *out = export_open(job, "events");

    if (!out || jsonl_write_capture(out, job->request->summary, job->request->progress))
        return -1;
    return export_check(job, out);
}
