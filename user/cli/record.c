#include "base/units.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/privileges.h"
#include "cli/recording.h"
#include "cli/results.h"
#include "cli/signals.h"
#include "cli/stream.h"
#include "cli/top.h"
#include "output/summary_json.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <version.h>

/* Past this, formats that were not asked for by name would take minutes and gigabytes. */
#define MAX_EVENTS_FOR_DEFAULT_FORMATS 5000000
#define USUAL_DESCRIPTORS 2000
#define PYTHON_SAMPLE_NS (5 * NS_PER_MS)

static int write_summary(const struct summary *summary, const struct folder *folder,
                         struct export_written *written)
{
    struct export_path name = summary_name(summary->start.stamp);
    struct draft draft;

    if (draft_begin(&draft, folder, name.text))
        return -1;
    if (summary_json_write(draft.out, summary)) {
        draft_discard(&draft);
        return -1;
    }
    return draft_publish(&draft) ? -1 : array_push(&written->paths, name);
}

static unsigned formats_to_write(const struct summary *summary, const struct options *options)
{
    unsigned samples = options->python_trace ? export_formats_with(FORMAT_OF_SAMPLES) : 0;

    if (options->formats_given)
        return options->formats;
    if (summary->totals.events <= MAX_EVENTS_FOR_DEFAULT_FORMATS)
        return export_formats_with(FORMAT_BY_DEFAULT) | samples;
    console_say("With %s events, the CSV and the trace were skipped. To write them:",
                label_count(summary->totals.events).text);
    console_say("  msleaks-bpf export '%s' --format csv,trace -o '%s'", summary->path,
                options->output);
    return export_format_bit("html") | samples;
}

/* The tracers of one run end together, and their links would mix. The last to have begun links. */
static bool owns_latest(const struct folder *folder, uint64_t stamp, const struct options *options)
{
    struct export_path newest;
    char path[32];

    /* The way to it may be closed to us by now. */
    snprintf(path, sizeof(path), "/proc/self/fd/%d", folder->fd);
    return !options->live.run_id || !newest_capture(path, &newest) ||
           !strcmp(newest.text, capture_name(stamp).text);
}

static int write_files(const struct summary *summary, const struct capture_file *capture,
                       const struct folder *folder, const struct options *options)
{
    struct export_request request = {summary,
                                     folder,
                                     summary->start.stamp,
                                     options->c_depth,
                                     options->python_depth,
                                     .logs = options->logs,
                                     .rows_left_out = vendor_rows_left_out(&options->vendor)};
    struct export_written written = {0};
    bool failed = array_push(&written.paths, capture->name) ||
                  write_summary(summary, folder, &written) ||
                  results_export(request, formats_to_write(summary, options), &written);
    bool links = !failed && owns_latest(folder, request.stamp, options);

    failed = failed || (links && link_latest(folder, &written));
    if (!failed && !links)
        console_say("Wrote %s/%s and %zu more file%s.", folder->path, capture->name.text,
                    written.paths.count - 1, plural(written.paths.count - 1));
    else if (!failed)
        console_say("Wrote %s/%s and %zu more file%s; %s/latest/ links to them.", folder->path,
                    capture->name.text, written.paths.count - 1, plural(written.paths.count - 1),
                    folder->path);
    array_free(&written.paths);
    return failed ? -1 : 0;
}

/* The report is printed even if a file could not be written. */
static int deliver(const struct capture_file *capture, const struct folder *folder,
                   const struct options *options)
{
    struct summary *summary = results_read(capture, options);

    if (!summary)
        return console_status(-1);
    int files = console_status(write_files(summary, capture, folder, options));
    int report = console_status(results_print(options->launch ? stderr : stdout, summary, options));
    int gates = results_judge(summary);
    summary_free(summary);
    return files ?: report ?: gates;
}

static int record_into_folder(struct session *session, struct start_record *settings,
                              const struct options *options, const struct user_context *user,
                              struct launch *launch)
{
    struct capture_file capture;
    struct folder folder;
    bool began;

    if (folder_open(&folder, NULL, options->output) || capture_file_create(&capture, &folder)) {
        folder_close(&folder);
        return console_status(-1);
    }
    settings->stamp = capture.stamp;
    int status =
        console_status(record_until_stopped(session, &capture, &folder, options, launch, &began));
    if (!began)
        capture_file_remove(&capture, &folder);
    int delivery = began ? console_status(privileges_end_after_tracing(user, &folder))
                               ?: deliver(&capture, &folder, options)
                         : EXIT_FINE;
    close(capture.fd);
    folder_close(&folder);
    return status ?: delivery;
}

/* Each mapped file and each probe is a descriptor. */
static void raise_file_limit(void)
{
    struct rlimit limit;

    if (!getrlimit(RLIMIT_NOFILE, &limit))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    /* Once there are threads, each doubling of the table waits tens of milliseconds for RCU. */
    close(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, USUAL_DESCRIPTORS));
}

/* A command can set it for itself, as in `env LD_LIBRARY_PATH=... job`. */
static const char *variable_for_job(const struct options *options, const struct user_context *user,
                                    const char *name)
{
    size_t length = strlen(name);

    for (char **word = options->launch; word && *word; word++)
        if (!strncmp(*word, name, length) && (*word)[length] == '=')
            return *word + length + 1;
    return user_context_variable(user, name);
}

static int record_from(struct viewpoint *viewpoint, const struct options *options,
                       const struct user_context *user, struct launch *launch)
{
    struct utsname host;
    struct session_options wanted = {
        .roots = launch ? (pid_list){&launch->pid, 1} : options->pids,
        .launched = launch,
        .preload = variable_for_job(options, user, "LD_PRELOAD"),
        .take_marker = signals_take_marker,
        .run_id = options->live.run_id,
        .ring_size = options->buffer_size,
        .full_command = options->full_command,
        .no_return_probes = options->no_return_probes,
        .extras = &options->record,
        .settings = {.host = host.nodename,
                     .kernel = host.release,
                     .architecture = host.machine,
                     .tool_version = VERSION,
                     .devices = options->filter.devices,
                     .stacks = !options->no_stacks,
                     .c_depth = options->c_depth,
                     .python_depth = options->python_depth,
                     .step_on = options->step_on,
                     .python_sample_ns = options->python_trace ? PYTHON_SAMPLE_NS : 0},
    };

    uname(&host);
    if (!options->pids.count)
        wanted.foresight = (struct foresight){
            viewpoint, variable_for_job(options, user, "LD_LIBRARY_PATH"),
            variable_for_job(options, user, "PYTHONPATH"), launch ? launch->program : NULL};
    umask(OUTPUT_UMASK);
    raise_file_limit();
    privileges_listen();
    struct session *session =
        signals_start(launch ? launch->pid : 0) ? NULL : session_open(&wanted);
    if (!session)
        return console_status(-1);
    if (options->command == COMMAND_TOP)
        return top_show(session, options);
    int status = record_into_folder(session, &wanted.settings, options, user, launch);
    session_free(session);
    int streamed = console_status(stream_close());
    return streamed ?: status;
}

static int record(const struct options *options, const struct user_context *user,
                  struct launch *launch)
{
    struct viewpoint *viewpoint = viewpoint_of_ours(launch ? user : NULL);
    int status = record_from(viewpoint, options, user, launch);

    viewpoint_release(viewpoint);
    return status;
}

static int launch_and_record(const struct options *options, const struct user_context *user)
{
    struct launch launch;

    if (launch_prepare(&launch, options->launch, user))
        return console_status(-1);
    int status = record(options, user, &launch);
    int command_status = launch_wait(&launch);
    return command_status ? command_status : status;
}

int run_record(const struct options *options)
{
    struct user_context user;
    int status = console_status(user_context_load(&user) ?: options->stream ? stream_open() : 0);

    if (status == EXIT_FINE)
        status = options->launch ? launch_and_record(options, &user) : record(options, &user, NULL);
    user_context_free(&user);
    return status;
}
