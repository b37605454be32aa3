/* Folded stacks for flame-graph tools: per layer, the bytes live at the end and at each book's
 * peak. */
#include "analysis/site_line.h"
#include "base/text.h"
#include "output/export_job.h"
#include "output/screen.h"

#include <inttypes.h>

/* A semicolon would start another frame. */
static void write_frame(FILE *out, struct place_text name)
{
    for (char *semicolon = name.text; (semicolon = strchr(semicolon, ';'));)
        *semicolon = ',';
    putc(';', out);
    text_write_printable(out, name.text);
}

static int write_site(FILE *out, const struct summary *summary, const struct site *site,
                      uint64_t bytes)
{
    const struct stack *stack = dictionary_stack(&summary->dictionary, site->stack);
    struct places places;

    if (!bytes)
        return 0;
    if (places_of(&places, &summary->dictionary, stack, site->book->layer))
        return -1;
    fprintf(out, "pid %" PRIu32 " %s%s", site->book->process->pid,
            label_device(site->book->device).text, site_is_estimated(site) ? " (estimated)" : "");
    if (site->book->process->host) {
        struct place_text host;

        snprintf(host.text, sizeof(host.text), "on %s", site->book->process->host);
        write_frame(out, host);
    }
    for (size_t i = places.list.count; i-- > 0;)
        write_frame(out, place_describe(&places.list.items[i]));
    if (!places.list.count)
        write_frame(out, site_line(summary, site));
    fprintf(out, " %" PRIu64 "\n", bytes);
    array_free(&places.list);
    return 0;
}

static int write_file(struct export_job *job, enum layer layer, bool at_peak)
{
    const struct summary *summary = job->request->summary;
    char stem[32];

    snprintf(stem, sizeof(stem), "%s_%s", layer_name(layer), at_peak ? "peak" : "live");
    FILE *out = export_open(job, stem);
    if (!out)
        return -1;
    array_for_each (listed, &summary->sites) {
        const struct site *site = listed->site;
        struct site_figures shown = site_estimate(site);

        if (site->book->layer == layer &&
            write_site(out, summary, site, at_peak ? shown.bytes_at_peak : shown.live_bytes))
            return -1;
    }
    return 0;
}

int folded_write(struct export_job *job)
{
    unsigned done = 0;

    array_for_each (book, &job->request->summary->books) {
        enum layer layer = (*book)->layer;

        if (!(done & 1U << layer) &&
            (write_file(job, layer, false) || write_file(job, layer, true)))
            return -1;
        done |= 1U << layer;
    }
    return 0;
}
