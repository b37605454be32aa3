#include "analysis/handles.h"

#include "analysis/site_line.h"
#include "base/units.h"

#define MAX_LINES 3

static bool is_stranded_in(const struct handle_site *row, const struct book *book)
{
    return row->stranded.count && row->site->book == book;
}

/* Each lost event could be the release or the map of one handle. */
static uint64_t events_lost_by(const struct summary *summary, const struct process *process)
{
    uint64_t events = 0;

    array_for_each (loss, &summary->losses)
        if (!loss->process || loss->process == process)
            events += loss->events;
    return events;
}

static int add_site(const struct summary *summary, struct finding *finding,
                    const struct handle_site *row)
{
    if (array_push(&finding->sites, row->site))
        return -1;
    if (finding->sites.count > MAX_LINES)
        return 0;
    return finding_add_evidence(
        finding, "%s created %s of them (%s), and has had newer ones mapped since%s%s.",
        site_line(summary, row->site).text, label_count(row->stranded.count).text,
        label_bytes(row->stranded.bytes).text, row->unmap_stack ? "; the unmap is at " : "",
        row->unmap_stack ? stack_line(summary, row->unmap_stack, LAYER_HAL).text : "");
}

static int add_finding(const struct summary *summary, const struct book *book,
                       finding_list *findings)
{
    const struct virtual_memory *memory = &book->process->virtual_memory;
    const struct site *largest = NULL;
    struct amount total = {0};

    array_for_each (row, &memory->sites) {
        if (!is_stranded_in(row, book))
            continue;
        largest = largest ?: row->site;
        total.count += row->stranded.count;
        total.bytes += row->stranded.bytes;
    }
    if (total.count <= events_lost_by(summary, book->process))
        return 0;
    struct finding *finding =
        finding_add(findings, FINDING_UNRELEASED_HANDLES,
                    "%s leaves %s in %s physical handle%s, neither mapped nor released",
                    site_line(summary, largest).text, label_bytes(total.bytes).text,
                    label_count(total.count).text, plural(total.count));
    if (!finding)
        return -1;
    finding->weight = total.bytes;
    finding->process = book->process;
    finding->book = book;
    array_for_each (row, &memory->sites)
        if (is_stranded_in(row, book) && add_site(summary, finding, row))
            return -1;
    return finding_advise(finding, "An unmap frees nothing: call aclrtFreePhysical once for the "
                                   "create and once for each retain, or map the old handle again. "
                                   "--view virtual lists them.");
}

int handle_findings(struct summary *summary, finding_list *findings)
{
    array_for_each (book, &summary->books)
        if ((*book)->layer == LAYER_HAL && add_finding(summary, *book, findings))
            return -1;
    return 0;
}
