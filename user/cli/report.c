#include "cli/commands.h"
#include "cli/console.h"
#include "cli/inputs.h"
#include "cli/privileges.h"
#include "cli/results.h"

int run_report(const struct options *options)
{
    struct inputs inputs;

    if (inputs_open(&inputs, options, options->inputs.items, options->inputs.count))
        return console_status(-1);
    privileges_end_reading();
    struct summary *summary = results_read(&inputs.capture, &inputs.options);
    int status = console_status(summary ? results_print(stdout, summary, &inputs.options) : -1);
    if (status == EXIT_FINE)
        status = results_judge(summary);
    summary_free(summary);
    inputs_close(&inputs);
    return status;
}
