#include "base/error.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/inputs.h"
#include "cli/privileges.h"
#include "cli/results.h"
#include "output/compare_outputs.h"
#include "page/compare_page.h"

#include <inttypes.h>
#include <sys/stat.h>

#define SUBFOLDER "compare"

struct side {
    struct inputs inputs;
    bool is_open;
    struct summary *summary;
};

static int open_side(struct side *side, struct run *run, const struct options *options,
                     size_t index)
{
    run->name = options->inputs.items[index];
    if (is_stored_summary(run->name))
        return index || options->compare.levels != LEVEL_SITE
                   ? fail("%s is a summary, which can only be the base of a comparison by site; "
                          "give its capture",
                          run->name)
                   : run_of_stored_summary(run, run->name, &options->filter);
    if (inputs_open(&side->inputs, options, &run->name, 1))
        return -1;
    side->is_open = true;
    return 0;
}

static int read_side(struct side *side, struct run *run)
{
    if (!side->is_open)
        return 0;
    side->summary = results_read(&side->inputs.capture, &side->inputs.options);
    if (side->summary && *side->summary->step_warning)
        return fail("%s: %s", run->name, side->summary->step_warning);
    return side->summary ? run_of_summary(run, side->summary) : -1;
}

static void close_side(struct side *side)
{
    summary_free(side->summary);
    if (side->is_open)
        inputs_close(&side->inputs);
}

static struct export_path file_name(uint64_t stamp, const char *extension)
{
    struct export_path name;

    snprintf(name.text, sizeof(name.text), "memory_compare_%014" PRIu64 ".%s", stamp, extension);
    return name;
}

static int write_csv(FILE *out, const struct compared *compared)
{
    compare_csv_write(out, compared);
    return 0;
}

static int write_file(const struct folder *folder, const char *name,
                      int (*write)(FILE *out, const struct compared *compared),
                      const struct compared *compared)
{
    struct draft draft;

    if (draft_begin(&draft, folder, name))
        return -1;
    if (write(draft.out, compared)) {
        draft_discard(&draft);
        return -1;
    }
    if (draft_publish(&draft))
        return -1;
    console_say("Wrote %s/%s.", folder->path, name);
    return 0;
}

static int write_formats(const struct folder *folder, unsigned formats,
                         const struct compared *compared)
{
    unsigned csv = export_format_bit("csv"), page = export_format_bit("html");
    uint64_t stamp = present_stamp();

    while (folder_has(folder, file_name(stamp, "csv").text) ||
           folder_has(folder, file_name(stamp, "html").text))
        stamp = next_stamp(stamp);
    if (formats & csv && write_file(folder, file_name(stamp, "csv").text, write_csv, compared))
        return -1;
    return formats & page
               ? write_file(folder, file_name(stamp, "html").text, compare_page_write, compared)
               : 0;
}

static int write_files(const struct options *options, const struct compared *compared)
{
    unsigned formats = options->formats_given ? options->formats : ~0U;
    struct folder top, folder;

    if (!formats)
        return 0;
    umask(OUTPUT_UMASK);
    if (folder_open(&top, NULL, options->output))
        return -1;
    int status = folder_open(&folder, &top, SUBFOLDER) ?: write_formats(&folder, formats, compared);
    folder_close(&folder);
    folder_close(&top);
    return status;
}

/* The comparison is printed and judged even if its file could not be written. */
static int deliver(const struct options *options, const struct compared *compared)
{
    const struct comparison *runs = compared->runs;
    struct view_request request = results_request(stdout, runs->new.summary, options);
    int files = console_status(write_files(options, compared));
    int report = console_status(compare_view(&request, compared) ?: console_flush(stdout));
    int gate = options->compare.max_growth.text
                   ? results_announce_gate("max-growth", runs->gate, runs->gate_why)
                   : EXIT_FINE;

    return files ?: report ?: gate;
}

int run_compare(const struct options *options)
{
    const struct compare_options *wanted = &options->compare;
    struct launch_comparison launches = {0};
    struct comparison runs = {0};
    struct compared compared = {wanted, &runs, wanted->levels == LEVEL_SITE ? NULL : &launches};
    struct side base = {0}, new = {0};
    bool failed =
        open_side(&base, &runs.base, options, 0) || open_side(&new, &runs.new, options, 1);

    privileges_end_reading();
    failed = failed || read_side(&base, &runs.base) || read_side(&new, &runs.new) ||
             comparison_match(&runs) ||
             (compared.launches && launches_compare(&launches, base.summary, new.summary, wanted));

    if (!failed && wanted->max_growth.text)
        comparison_judge(&runs, &wanted->max_growth);
    int status = failed ? console_status(-1) : deliver(options, &compared);
    launch_comparison_free(&launches);
    comparison_free(&runs);
    close_side(&base);
    close_side(&new);
    return status;
}
