/* Every out-of-memory failure with its cause, and the post-mortem of one. */
#include "analysis/dropped.h"
#include "analysis/oom_findings.h"
#include "output/holding_tables.h"
#include "output/stack_text.h"
#include "output/view_writers.h"

#include <inttypes.h>

#define DEFAULT_FAILURES 10
#define DEFAULT_BLOCKS 5

static void write_failures(struct site_sheet *page, const struct post_mortems *ooms)
{
    static const struct column columns[] = {
        {"number", "N", COLUMN_ID},
        BOOK_COLUMNS,
        {"time_ns", "TIME", COLUMN_TIME},
        {"step", "STEP", COLUMN_ID},
        {"size", "REQUEST", COLUMN_BYTES},
        {"cause", "CAUSE", COLUMN_TEXT},
        {"capacity_bytes", NULL, COLUMN_BYTES},
        {"free_bytes", NULL, COLUMN_BYTES},
        {"live_bytes", NULL, COLUMN_BYTES},
        {"cached_bytes", NULL, COLUMN_BYTES},
        {"unexplained_bytes", NULL, COLUMN_BYTES},
        SITE_COLUMNS,
    };

    sheet_table(&page->sheet, "ooms", "Out-of-memory failures", columns, COUNT_OF(columns));
    sheet_limit_rows(&page->sheet, DEFAULT_FAILURES);
    array_for_each (oom, &ooms->kept) {
        const struct device_use *use = &oom->use;

        sheet_row(&page->sheet,
                  (struct cell[]){CELL(oom->number), BOOK_CELLS(oom->site->book),
                                  time_cell(page, oom->request.failed_at), STEP_CELL(oom->step),
                                  CELL_IF(oom->request.size, oom->request.size),
                                  CELL_TEXT(oom_cause_name(oom->cause)),
                                  CELL_IF(use->capacity, use->capacity),
                                  CELL_IF(use->knows_free, use->free), CELL(use->live),
                                  CELL_IF(!use->hides_idle, use_idle(use)),
                                  CELL_IF(use_knows_unexplained(use), use_unexplained(use)),
                                  SITE_CELLS(page, oom->site)});
    }
    if (ooms->count > ooms->kept.count)
        sheet_note(&page->sheet, "Of %s failures, the first %s and the last were examined.",
                   label_count(ooms->count).text, label_count(ooms->kept.count - 1).text);
}

static void write_explanation(struct site_sheet *page, const struct post_mortem *oom,
                              const struct finding *finding)
{
    struct sheet *sheet = &page->sheet;
    const char *indent = site_sheet_is_text(page) ? "  " : "";
    uint64_t count = summary_ooms(page->summary)->count;

    if (count > 1)
        sheet_note(sheet, "What follows is about failure %" PRIu64 "; --at oom:N chooses another.",
                   oom->number);
    if (site_sheet_is_text(page)) {
        sheet_end_table(sheet);
        screen_section(&sheet->screen, "The request");
        write_site_stack(&sheet->screen, page->summary, oom->site,
                         sheet->request->options->full_stacks);
        screen_section(&sheet->screen, "The cause");
    }
    sheet_note(sheet, "%s%s.", indent, finding->text);
    array_for_each (sentence, &finding->evidence)
        sheet_note(sheet, "%s%s", indent, *sentence);
    sheet_note(sheet, "%sTry: %s", indent, finding->advice);
}

static void write_notable(struct site_sheet *page, const holding_list *holdings, bool by_size)
{
    struct notable_blocks all = {0};

    array_for_each (holding, holdings)
        notable_merge(&all, by_size ? &holding->largest : &holding->newest, by_size);
    begin_blocks(page, by_size ? "largest" : "newest",
                 by_size ? "The largest live blocks" : "The newest live blocks");
    sheet_limit_rows(&page->sheet, DEFAULT_BLOCKS);
    for (size_t i = 0; i < all.count; i++)
        write_block(page, &all.blocks[i]);
}

static int write_post_mortem(const struct view_request *request, const struct post_mortem *oom)
{
    const struct summary *summary = request->summary;
    struct moment failure = {MOMENT_OOM, oom->number};
    finding_list findings = {0};
    holding_list holdings;
    struct site_sheet page;
    int result = -1;

    if (!holders_beside(&holdings, summary, failure, oom->site->book) &&
        oom_explain(summary, oom, &findings)) {
        site_sheet_begin(&page, request, "oom");
        write_failures(&page, summary_ooms(summary));
        write_explanation(&page, oom, findings.items);
        write_holdings(&page, &holdings, "The device's books as the request failed");
        write_notable(&page, &holdings, false);
        write_notable(&page, &holdings, true);
        result = site_sheet_end(&page);
    }
    findings_free(&findings);
    holdings_free(&holdings);
    return result;
}

int oom_view(const struct view_request *request)
{
    const struct post_mortems *ooms = summary_ooms(request->summary);
    struct moment at = request->options->holders.at;
    struct site_sheet page;

    if (ooms->count || dropped_ooms(request->summary) || at.kind == MOMENT_OOM) {
        const struct post_mortem *oom = oom_numbered(request->summary, at.oom);

        return oom ? write_post_mortem(request, oom) : -1;
    }
    site_sheet_begin(&page, request, "oom");
    write_failures(&page, ooms);
    return site_sheet_end(&page);
}
