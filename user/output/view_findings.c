/* What is wrong, worst first, and what the verdicts cover. */
#include "analysis/site_line.h"
#include "output/stack_text.h"
#include "output/terminal_views.h"

#include <ctype.h>
#include <inttypes.h>

#define INDENT "     "
#define MAX_UNJUDGED 3

static struct label label_kind(enum finding_kind kind)
{
    struct label label;

    snprintf(label.text, sizeof(label.text), "%s", finding_kind_name(kind));
    for (char *letter = label.text; *letter; letter++)
        *letter = (char)(*letter == '_' ? ' ' : toupper(*letter));
    return label;
}

static void write_whereabouts(struct screen *screen, const struct summary *summary,
                              const struct finding *finding)
{
    const struct book *book = finding->book;
    const struct process *process = book ? book->process : finding->process;
    char rank[24] = "", where[64] = "", site[64] = "";

    if (!process)
        return;
    if (process->rank >= 0)
        snprintf(rank, sizeof(rank), "rank %d, ", process->rank);
    if (book)
        snprintf(where, sizeof(where), ", %s, %s", label_device(book->device).text,
                 layer_name(book->layer));
    if (finding->sites.count) {
        int length = snprintf(site, sizeof(site), ", site %016" PRIx64,
                              summary_site_id(summary, finding->sites.items[0]));
        size_t others = 0;

        for (size_t i = 1; i < finding->sites.count; i++)
            others += finding->sites.items[i]->book == finding->sites.items[0]->book;
        if (others)
            snprintf(site + length, sizeof(site) - (size_t)length, " and %zu more", others);
    }
    screen_line(screen, STYLE_DIM, INDENT "(%spid %s%s%s)", rank, label_pid(process).text, where,
                site);
}

static void write_finding(struct screen *screen, const struct summary *summary, size_t number,
                          const struct finding *finding, bool full_stacks)
{
    if (number > 1)
        putc('\n', screen->out);
    screen_wrapped(screen, STYLE_WARNING, "%3zu. %s: %s", number, label_kind(finding->kind).text,
                   finding->text);
    array_for_each (sentence, &finding->evidence)
        screen_wrapped(screen, STYLE_PLAIN, INDENT "%s", *sentence);
    if (finding->sites.count)
        write_site_stack(screen, summary, finding->sites.items[0], full_stacks);
    write_whereabouts(screen, summary, finding);
    if (finding->freeing_stack && full_stacks) {
        struct site freer = {.book = finding->sites.items[0]->book,
                             .stack = finding->freeing_stack};

        screen_line(screen, STYLE_PLAIN, INDENT "Freed by:");
        write_site_stack(screen, summary, &freer, true);
    }
    if (finding->advice)
        screen_wrapped(screen, STYLE_PLAIN, INDENT "Try: %s", finding->advice);
}

/* Several stacks and ranks can share a line. */
static bool is_named(const struct place_text *named, size_t count, const struct place_text *line)
{
    for (size_t i = 0; i < count; i++)
        if (!strcmp(named[i].text, line->text))
            return true;
    return false;
}

static void write_unjudged(struct screen *screen, const struct summary *summary)
{
    struct place_text named[MAX_UNJUDGED];
    size_t count = 0, others = 0;

    array_for_each (listed, &summary->sites) {
        const struct judgement *judgement = &listed->judgement;

        if (!judgement->may_leak || judgement->suppressed)
            continue;
        struct place_text line = site_line(summary, listed->site);
        if (is_named(named, count, &line))
            continue;
        if (count == MAX_UNJUDGED) {
            others++;
            continue;
        }
        named[count++] = line;
        screen_wrapped(screen, STYLE_WARNING, "  Cannot tell whether %s leaks: %s.", line.text,
                       judgement->reason);
    }
    if (others)
        screen_line(screen, STYLE_DIM, "  ... and %s more like that: see --json",
                    label_count(others).text);
}

void view_findings(struct screen *screen, const struct summary *summary, unsigned top,
                   bool full_stacks)
{
    size_t count = 0;

    array_for_each (finding, &summary->findings)
        count += !finding->suppressed;
    if (!count && !summary->books.count)
        return;
    screen_section(screen, count ? "Findings" : "No findings");
    for (size_t i = 0; i < MIN(count, top); i++)
        write_finding(screen, summary, i + 1, &summary->findings.items[i], full_stacks);
    if (count)
        putc('\n', screen->out);
    if (count > top)
        screen_line(screen, STYLE_DIM, "  ... and %s more: see --top or --json",
                    label_count(count - top).text);
    write_unjudged(screen, summary);
    screen_wrapped(screen, STYLE_PLAIN, "  %s.", summary->scope);
}

void view_device_memory(struct screen *screen, const struct summary *summary)
{
    const struct device_memory *fullest = NULL;
    const struct process *asker = NULL;

    array_for_each (process, &summary->processes) {
        array_for_each (memory, &(*process)->device_memory) {
            if (memory->total > memory->free && summary_has_device(summary, memory->device) &&
                (!fullest || memory->free < fullest->free)) {
                fullest = memory;
                asker = *process;
            }
        }
    }
    if (!fullest)
        return;
    uint64_t used = fullest->total - fullest->free;
    screen_wrapped(screen, STYLE_PLAIN,
                   "  At %s the driver had %s of %s in use on %s. The traced blocks of pid %s "
                   "explain %s (%.0f%%).",
                   label_duration(fullest->time).text, label_bytes(used).text,
                   label_bytes(fullest->total).text, label_device(fullest->device).text,
                   label_pid(asker).text, label_bytes(fullest->traced_bytes).text,
                   100 * (double)fullest->traced_bytes / (double)used);
}
