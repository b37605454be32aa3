#include "cli/commands.h"
#include "cli/console.h"
#include "cli/results.h"

#include <unistd.h>

int run_report(const struct options *options)
{
    struct capture_file capture;

    if (capture_file_open(&capture, options->inputs.items[0]))
        return console_status(-1);
    struct summary *summary = results_read(&capture, options);
    int status = summary ? results_print(stdout, summary, options) : -1;
    summary_free(summary);
    close(capture.fd);
    return console_status(status);
}
