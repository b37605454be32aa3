#include "cli/results.h"

#include "cli/console.h"
#include "output/summary_json.h"
#include "output/terminal.h"

struct summary *results_read(const struct capture_file *capture, const struct filter *filter)
{
    struct progress_bar bar;
    struct summary *summary =
        summary_build(capture->path, capture->fd, filter, progress_bar_start(&bar, "Reading"));

    console_clear();
    return summary;
}

int results_print(FILE *out, const struct summary *summary, const struct options *options)
{
    const char *no_colour = getenv("NO_COLOR");
    struct terminal_options terminal = {
        .colour = console_is_terminal(out) && !(no_colour && *no_colour),
        .width = console_width(out),
        .top_sites = options->top_sites,
        .full_stacks = options->full_stacks,
    };

    if (options->json ? summary_json_write(out, summary) : terminal_report(out, summary, &terminal))
        return -1;
    return console_flush(out);
}

int results_export(struct export_request request, unsigned formats, struct export_written *written)
{
    for (unsigned i = 0; export_formats[i].name; i++) {
        struct progress_bar bar;
        char label[64];

        if (!(formats & 1U << i))
            continue;
        snprintf(label, sizeof(label), "Writing %s", export_formats[i].name);
        request.progress = progress_bar_start(&bar, label);
        int status = export_write(&export_formats[i], &request, written);
        console_clear();
        if (status)
            return -1;
    }
    return 0;
}
