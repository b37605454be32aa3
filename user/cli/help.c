#include "base/error.h"
#include "capture/writer.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/option_table.h"

#include <version.h>

void print_version(void)
{
    printf("msleaks-bpf %s (commit %s, capture format %d)\n", VERSION, COMMIT,
           CAPTURE_FORMAT_VERSION);
}

void print_backend(enum backend backend)
{
    if (backend_choose(&backend))
        printf("back end: unknown (%s)\n", error_message());
    else
        printf("back end: %s\n", backend_name(backend));
}

static void print_option(const struct option_row *row)
{
    char spelling[64];

    snprintf(spelling, sizeof(spelling), row->value_is_optional ? "--%s[=%s]" : "--%s %s",
             row->name, row->value ? row->value : "");
    if (row->letter)
        printf("  -%c, %-20s %s\n", row->letter, spelling, row->help);
    else
        printf("      %-20s %s\n", spelling, row->help);
}

static void print_views(void)
{
    puts("\nViews:");
    for (const struct view *view = views; view->name; view++)
        printf("  %-14s %s\n", view->name, view->purpose);
}

static void print_formats(void)
{
    fputs("\nFormats (a recording writes those with * unless told otherwise):\n ", stdout);
    for (const struct export_format *format = export_formats; format->name; format++)
        printf(" %s%s", format->name, format->use == FORMAT_BY_DEFAULT ? "*" : "");
    putchar('\n');
}

int run_help(const struct options *options)
{
    bool overview = options->command == COMMAND_RECORD;

    if (overview)
        puts("Traces the Ascend NPU memory of a running job, and says which code holds it.\n");
    puts("Usage:");
    for (const struct command_row *row = command_rows; row->name; row++)
        if (overview || row->command == options->command)
            printf("  msleaks-bpf %s\n      %s\n", row->usage, row->purpose);
    puts(overview ? "\nOptions for recording (each other command has its own --help):"
                  : "\nOptions:");
    for (size_t i = 0; option_row_at(i); i++)
        if (option_row_at(i)->commands & options->command && option_row_at(i)->help)
            print_option(option_row_at(i));
    if (options->command == COMMAND_REPORT)
        print_views();
    if (options->command & (COMMAND_RECORD | COMMAND_EXPORT))
        print_formats();
    puts("\nExit status: 0 fine, 1 could not do the job or judge a gate, 2 wrong usage, 3 a gate "
         "tripped.");
    if (overview)
        puts("A launched command's own non-zero status comes first.");
    return console_status(console_flush(stdout));
}
