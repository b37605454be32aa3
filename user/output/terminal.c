#include "output/terminal.h"

#include "analysis/moment.h"
#include "analysis/site_line.h"
#include "base/error.h"
#include "output/steps_json.h"
#include "output/summary_json.h"
#include "output/terminal_views.h"
#include "output/view_api.h"
#include "output/view_writers.h"

#define DEFAULT_WIDTH 100
#define MIN_WIDTH 80 /* the tables need it */
#define DEFAULT_TOP_SITES 5

static struct place_text describe_span(const struct summary *summary)
{
    const struct filter *filter = &summary->options.filter;
    struct label whole = label_duration(summary->duration_ns);
    struct place_text span = {"without times"};

    if (summary_has_times(summary) && (filter->from.text || filter->to.text))
        snprintf(span.text, sizeof(span.text), "%s, shown from %s to %s", whole.text,
                 filter->from.text ? label_duration(filter->from.time).text : "the start",
                 filter->to.time < summary->duration_ns && filter->to.text
                     ? label_duration(filter->to.time).text
                     : "the end");
    else if (summary_has_times(summary))
        snprintf(span.text, sizeof(span.text), "%s", whole.text);
    return span;
}

static void write_headline(struct screen *screen, const struct summary *summary)
{
    size_t processes = summary->processes.count;
    uint64_t events = summary->totals.events;

    screen_line(screen, STYLE_HEADING, "Recorded %s: %s event%s, %s process%s, %s step%s",
                describe_span(summary).text, label_count(events).text, plural(events),
                label_count(processes).text, processes == 1 ? "" : "es",
                summary->step_count ? label_count(summary->step_count).text : "no",
                plural(summary->step_count));
}

static void write_step_source(struct screen *screen, const struct summary *summary)
{
    static const char *const explanations[] = {
        [STEPS_NONE] = "time windows stand in. --step-on says what a step is",
        [STEPS_INFERRED] = "from the repeating pattern of allocations. --step-on overrides",
        [STEPS_CUSTOM] = "--step-on ",
        [STEPS_OPTIMIZER] = "each ends with PyTorch's optimizer step",
        [STEPS_MSTX] = ("the job's \"" STEP_MESSAGE "\" ranges"),
    };
    enum step_source source = summary->step_source;

    if (source == STEPS_NONE && !summary_has_times(summary))
        screen_line(screen, STYLE_DIM, "Steps: none, so only the order of events is known");
    else
        screen_line(screen, STYLE_DIM, "Steps: %s, %s%s", step_source_name(source),
                    explanations[source], source == STEPS_CUSTOM ? summary->step_on : "");
    if (*summary->step_warning)
        screen_wrapped(screen, STYLE_WARNING, "%s", summary->step_warning);
    else if (summary->options.filter.steps.spans.count)
        screen_line(screen, STYLE_DIM,
                    "Books and sites have only the blocks allocated in --steps.");
}

static bool is_filtered(const struct summary *summary)
{
    const struct filter *filter = &summary->options.filter;

    return filter->pids.count || filter->ranks.count || filter->layers ||
           filter->devices.restricted || filter_limits_time(filter);
}

static void explain_no_memory_events(struct screen *screen, const struct summary *summary)
{
    screen_section(screen, is_filtered(summary) ? "No allocation or free matches the filters"
                                                : "No allocation or free was recorded");
    if (is_filtered(summary))
        screen_wrapped(screen, STYLE_PLAIN, "  Check them against a report without any.");
    if (summary->start.devices.restricted)
        screen_wrapped(screen, STYLE_PLAIN,
                       "  The recording kept only what --device chose. It takes the driver's ids, "
                       "which ASCEND_RT_VISIBLE_DEVICES does not renumber.");
    if (!is_filtered(summary))
        screen_wrapped(screen, STYLE_PLAIN,
                       "  Check that the job was running and uses libascend_hal.so or PyTorch's "
                       "libc10.so. A job whose memory pool has stopped growing makes no driver "
                       "calls: record for longer, or from its start.");
}

int terminal_report(FILE *out, const struct summary *summary,
                    const struct terminal_options *options)
{
    struct screen screen = {
        .out = out,
        .colour = options->colour,
        .width = options->width ? MAX(options->width, MIN_WIDTH) : DEFAULT_WIDTH,
    };

    write_headline(&screen, summary);
    write_step_source(&screen, summary);
    if (!summary->books.count)
        explain_no_memory_events(&screen, summary);
    if (options->by_step) {
        view_step_details(&screen, summary);
    } else {
        view_findings(&screen, summary, options->top_sites ?: DEFAULT_TOP_SITES,
                      options->full_stacks);
        view_books(&screen, summary);
        view_device_memory(&screen, summary);
        view_ranks(&screen, summary);
        view_sites(&screen, summary, options->top_sites ?: DEFAULT_TOP_SITES, options->full_stacks);
        view_steps(&screen, summary);
        if (view_api_overview(&screen, summary))
            return -1;
    }
    view_unseen(&screen, summary);
    return screen.failed ? fail_no_memory() : 0;
}

static int write_report(const struct view_request *request, bool by_step)
{
    struct terminal_options options = {request->colour, request->width, request->options->top,
                                       request->options->full_stacks, by_step};

    if (request->notation == AS_CSV)
        return fail("this view is no single table; use --json, or --csv with another --view");
    if (request->notation == AS_JSON)
        return (by_step ? steps_json_write : summary_json_write)(request->out, request->summary);
    return terminal_report(request->out, request->summary, &options);
}

int overview_view(const struct view_request *request)
{
    return write_report(request, false);
}

int steps_view(const struct view_request *request)
{
    return write_report(request, true);
}
