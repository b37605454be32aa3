#include "cli/results.h"

#include "cli/console.h"

struct summary *results_read(const struct capture_file *capture, const struct options *options)
{
    struct summary_options wanted = {
        .step_on = options->step_on,
        .compares_sites = options->view->compares_sites,
        .diagnosis = options->diagnosis,
    };
    struct progress_bar bar;

    /* A recording's --device is in its capture. */
    if (options->command != COMMAND_RECORD)
        wanted.filter = options->filter;
    wanted.filter.steps = options->filter.steps;
    struct summary *summary =
        summary_build(capture->path, capture->fd, &wanted, progress_bar_start(&bar, "Reading"));

    console_clear();
    return summary;
}

void results_warn_of_steps(const struct summary *summary)
{
    if (*summary->step_warning)
        console_say("msleaks-bpf: %s", summary->step_warning);
}

static const int gate_statuses[] = {
    [GATE_PASSED] = EXIT_FINE, [GATE_UNJUDGED] = EXIT_FAILED, [GATE_TRIPPED] = EXIT_GATE};

int results_announce_gate(const char *name, enum gate_result result, const char *why)
{
    static const char *const outcomes[] = {[GATE_PASSED] = "passed",
                                           [GATE_UNJUDGED] = "could not be judged",
                                           [GATE_TRIPPED] = "tripped"};

    console_say("Gate %s %s: %s.", name, outcomes[result], why);
    return gate_statuses[result];
}

int results_judge(const struct summary *summary)
{
    enum gate_result worst = GATE_PASSED;

    array_for_each (rule, &summary->unused_rules)
        console_say("msleaks-bpf: this rule of --suppress matches no site: %s", *rule);
    array_for_each (gate, &summary->gates) {
        results_announce_gate(gate_name(gate->kind), gate->result, gate->why);
        worst = MAX(worst, gate->result);
    }
    return gate_statuses[worst];
}

struct view_request results_request(FILE *out, const struct summary *summary,
                                    const struct options *options)
{
    const char *no_colour = getenv("NO_COLOR");

    return (struct view_request){
        .out = out,
        .notes = stderr,
        .summary = summary,
        .options = &options->showing,
        .notation = options->json  ? AS_JSON
                    : options->csv ? AS_CSV
                                   : AS_TEXT,
        .colour = console_is_terminal(out) && !(no_colour && *no_colour),
        .width = console_width(out),
    };
}

int results_print(FILE *out, const struct summary *summary, const struct options *options)
{
    struct view_request request = results_request(out, summary, options);

    /* The others have a place for it. */
    if (options->json && options->view->compares_sites)
        results_warn_of_steps(summary);
    int status = options->view->write(&request);
    for (unsigned i = 0; !status && views[i].name; i++)
        if (options->vendor.analyses & 1U << i)
            status = fputc('\n', out) < 0 ? 0 : views[i].write(&request);
    return status ?: console_flush(out);
}

int results_export(struct export_request request, unsigned formats, struct export_written *written)
{
    /* Most formats are others', and have no place to say it. */
    if (formats && request.summary->sample_bytes)
        console_say("msleaks-bpf: stacks were sampled, so figures by site or line are estimates, "
                    "and lists of blocks lack some stacks");
    for (unsigned i = 0; export_formats[i].name; i++) {
        struct progress_bar bar;
        char label[64];

        if (!(formats & 1U << i))
            continue;
        size_t files_before = written->paths.count;
        snprintf(label, sizeof(label), "Writing %s", export_formats[i].name);
        request.progress = progress_bar_start(&bar, label);
        int status = export_write(&export_formats[i], &request, written);
        console_clear();
        if (status)
            return -1;
        if (written->paths.count == files_before)
            console_say("msleaks-bpf: no %s, so %s has no files",
                        export_formats[i].use == FORMAT_OF_SAMPLES ? "Python thread was sampled"
                                                                   : "allocation was recorded",
                        export_formats[i].name);
    }
    return 0;
}
