/*
 * The input is a command line with a word on each line, and after a zero byte the file of
 * --suppress. A valid command that reads is also run, on a capture of ours and never on its paths.
 */
#include "analysis/suppression.h"
#include "harness.h"
#include "made_capture.h"
#include "probe/api_choice.h"
#include "probe/custom_probe.h"
#include "program.h"

#include <unistd.h>

#define RULES "rules"

// NOLINTBEGIN(bugprone-reserved-identifier): the names are those of ld --wrap
int __real_suppressions_read(suppression_list *rules, const char *path);

int __wrap_suppressions_read(suppression_list *rules, const char *path)
{
    (void)path;
    return __real_suppressions_read(rules, RULES);
}
// NOLINTEND(bugprone-reserved-identifier)

static void run_on_made_capture(struct options *options)
{
    made_capture_ensure();
    array_for_each (input, &options->inputs)
        *input = MADE_CAPTURE;
    if (strcmp(options->output, OUTPUT_TO_STDOUT) != 0)
        options->output = PROGRAM_OUTPUT;
    program_run(options);
}

static bool run(const uint8_t *data, size_t size)
{
    char *words = strndup((const char *)data, size);
    size_t rules = MIN(strlen(words) + 1, size), rows = catalogue_size;
    struct options options;

    close(fuzz_file(RULES, data + rules, size - rules));
    if (!program_parse(&options, words, "\n") && options.command & READERS && !options.help &&
        !options.version)
        run_on_made_capture(&options);
    options_free(&options);
    free(words);

    catalogue_size = rows;
    custom_probe_count = api_choice.glob_count = 0;
    return true;
}

const struct fuzz_target options_target = {"options", run, fuzz_mutate_text};
