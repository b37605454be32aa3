/* When LeakDiag logs are taken, and what they are called. */
#include "base/error.h"
#include "base/text.h"
#include "output/export_job.h"
#include "output/leakdiag_log.h"
#include "output/process_stem.h"

#include <ctype.h>

#define MAX_LOGS_PER_PROCESS 10000

struct schedule {
    unsigned logs;
    uint64_t due;
};

struct logger {
    struct export_job *job;
    const struct summary *summary;
    struct schedule *schedules; /* by process id */
};

static void name_program(const struct process *process, char name[static 17])
{
    char word[256];

    text_next_item(&(const char *){process->command ?: "process"}, " ", word, sizeof(word));
    snprintf(name, 17, "%.16s", text_base_name(word));
    for (char *letter = name; *letter; letter++)
        if (!isalnum((unsigned char)*letter))
            *letter = '_';
}

static int write_logs(struct logger *logger, const struct process *process, uint64_t time)
{
    const struct process *final = ledger_process(logger->summary->ledger, process->id);
    unsigned number = ++logger->schedules[process->id].logs, done = 0;
    char program[17], stem[128];

    name_program(process, program);
    array_for_each (book, &final->books) {
        enum layer layer = (*book)->layer;

        if (!(*book)->visible || done & 1U << layer)
            continue;
        done |= 1U << layer;
        snprintf(stem, sizeof(stem), "%s_%s_%s_LDlog_sess_%u", program,
                 process_stem(logger->summary, final).text, layer_name(layer), number);
        FILE *out = export_open(logger->job, stem);
        if (!out || leakdiag_log_write(out, logger->summary, process, layer, time) ||
            export_publish(logger->job))
            return -1;
    }
    return 0;
}

static int on_step_ended(void *context, const struct process *process, const struct step *step,
                         uint64_t time)
{
    struct logger *logger = context;

    return logger->job->request->logs.each_step && step->chosen ? write_logs(logger, process, time)
                                                                : 0;
}

/* Nothing changes between calls, so a log is taken at the first call after it is due. */
static int on_event(void *context, const struct event *event)
{
    struct logger *logger = context;
    uint64_t period = logger->job->request->logs.period_ns, time = event->record->time;

    if (!period || !event->block)
        return 0;
    struct schedule *schedule = &logger->schedules[event->process->id];
    bool is_due = schedule->due && time >= schedule->due;
    schedule->due = (time / period + 1) * period;
    return is_due ? write_logs(logger, event->process, time) : 0;
}

static int on_process_ending(void *logger, const struct process *process, uint64_t time)
{
    return process->visible ? write_logs(logger, process, time) : 0;
}

static int check_schedule(const struct summary *summary, struct log_schedule logs)
{
    const struct filter *filter = &summary->options.filter;
    uint64_t end = MIN(summary->duration_ns, filter_end_time(filter));
    uint64_t steps = filter->steps.spans.count
                         ? step_choice_count(&filter->steps, 1, summary->step_count)
                         : summary->step_count;

    if (logs.each_step && !summary->step_count)
        return fail("%s has no steps for --leakdiag-every step; give a time, or --step-on",
                    summary->path);
    if ((logs.each_step && steps > MAX_LOGS_PER_PROCESS) ||
        (logs.period_ns &&
         (end - MIN(filter->from.time, end)) / logs.period_ns > MAX_LOGS_PER_PROCESS))
        return fail("--leakdiag-every would write over %d logs for a process; give a longer time, "
                    "or choose a part with --steps, --from and --to",
                    MAX_LOGS_PER_PROCESS);
    return 0;
}

int leakdiag_write(struct export_job *job)
{
    const struct summary *summary = job->request->summary;
    struct logger logger = {job, summary};
    struct observer observer = {.event = on_event,
                                .step_ended = on_step_ended,
                                .process_ending = on_process_ending,
                                .context = &logger};

    if (check_schedule(summary, job->request->logs))
        return -1;
    logger.schedules = calloc(ledger_process_count(summary->ledger) + 1, sizeof(struct schedule));
    int status = logger.schedules ? summary_replay(summary, &observer, job->request->progress)
                                  : fail_no_memory();
    free(logger.schedules);
    return status;
}
