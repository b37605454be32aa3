#include "base/error.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/privileges.h"

#include <fcntl.h>
#include <unistd.h>

const struct command_row command_rows[] = {
    {"record", COMMAND_RECORD, "[record] (-p PID[,PID...] | --all-npus | -- COMMAND...) [OPTIONS]",
     "Trace, write the files and print the report. Needs root.", run_record},
    {"top", COMMAND_TOP, "top [-p PID[,PID...]] [OPTIONS]",
     "Show the memory of every NPU job, or of these, as it changes. Needs root.", run_record},
    {"report", COMMAND_REPORT, "report INPUT... [OPTIONS]",
     "Report on a capture, or on the newest run in an output folder.", run_report},
    {"export", COMMAND_EXPORT, "export INPUT... --format LIST [OPTIONS]",
     "Write a capture in other formats.", run_export},
    {"compare", COMMAND_COMPARE, "compare BASE NEW [OPTIONS]",
     "Say what changed between two runs, or two steps of one.", run_compare},
    {"hotspots", COMMAND_HOTSPOTS, "hotspots INPUT... [OPTIONS]",
     "Annotate source lines and their calls, or show a visualize_data.bin.", run_hotspots},
    {"doctor", COMMAND_DOCTOR, "doctor [-p PID] [--json]",
     "Say what can be traced here, and how to mend the rest.", run_doctor},
    {0},
};

static int run(const struct options *options)
{
    const struct command_row *row = command_rows;

    if (options->help)
        return run_help(options);
    if (options->version) {
        print_version();
        print_backend(options->record.backend);
        return console_status(console_flush(stdout));
    }
    if (options->command & READERS && privileges_keep_only_reading(options))
        return console_status(-1);
    while (row->command != options->command)
        row++;
    return row->run(options);
}

/* Else a file of ours would take a closed one's number, and messages would be written into it. */
static void reserve_standard_descriptors(void)
{
    int fd;

    do
        fd = open("/dev/null", O_PATH | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    close(fd);
}

int main(int argc, char **argv)
{
    struct options options;
    int status = EXIT_USAGE;

    reserve_standard_descriptors();
    if (options_parse(&options, argc, argv))
        console_say("msleaks-bpf: %s (see --help)", error_message());
    else
        status = run(&options);
    options_free(&options);
    return status;
}
