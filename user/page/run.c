/* What was recorded, what was not seen, and what was found. */
#include "analysis/capacity.h"
#include "analysis/main_layer.h"
#include "analysis/moment.h"
#include "analysis/oom.h"
#include "base/error.h"
#include "capture/facts.h"
#include "ledger/carry.h"
#include "output/json_parts.h"
#include "output/terminal_views.h"
#include "page/document.h"
#include "page/page.h"

#include <limits.h>

#define MOST_GAPS 2000

/* In the terminal's words, one to a line, under their title. */
static void add_unseen(struct json *json, cJSON *run)
{
    char *text = NULL;
    size_t size;
    struct screen screen = {open_memstream(&text, &size), .width = INT_MAX};

    if (screen.out)
        view_unseen(&screen, json->summary);
    json->failed |= !screen.out || fclose(screen.out) || screen.failed;
    json_add_text(json, run, "unseen", text);
    free(text);
}

static bool is_filtered(const struct filter *filter)
{
    return filter->pids.count || filter->ranks.count || filter->layers ||
           filter->devices.restricted || filter_limits_time(filter);
}

static cJSON *run_item(struct json *json)
{
    const struct summary *summary = json->summary;
    const struct dropped *dropped = ledger_dropped(summary->ledger);
    cJSON *run = cJSON_CreateObject();

    json_add_text(json, run, "version", summary->start.tool_version);
    json_add_text(json, run, "host", summary->start.host);
    json_add_text(json, run, "origin", dictionary_fact(&summary->dictionary, 0, FACT_ORIGIN));
    json_add_integer(json, run, "startedMs", summary->start.wall_ns / NS_PER_MS);
    json_add_integer(json, run, "from", page_start(summary));
    json_add_integer(json, run, "to", page_end(summary));
    json_add_integer_if(json, run, "droppedUntil", dropped->any, dropped->until);
    json_add_bool(json, run, "hasTimes", summary_has_times(summary));
    json_add_bool(json, run, "complete", summary_is_complete(summary));
    json_add_bool(json, run, "filtered", is_filtered(&summary->options.filter));
    json_add_integer(json, run, "events", summary->totals.events);
    json_add_integer(json, run, "steps", summary->step_count);
    json_add_text(json, run, "stepSource", step_source_name(summary->step_source));
    json_add_text(json, run, "stepWarning", summary->step_warning);
    json_add_text(json, run, "scope", summary->scope);
    json_add_bool(json, run, "sampled", summary->sample_bytes);
    add_unseen(json, run);
    return run;
}

static cJSON *process_item(struct json *json, const struct process *process)
{
    cJSON *item = cJSON_CreateObject();

    json_add_integer(json, item, "id", process->id);
    json_add_integer(json, item, "pid", process->pid);
    json_add_integer_if(json, item, "rank", process->rank >= 0, (uint64_t)process->rank);
    json_add_text(json, item, "command", process->command);
    json_add_bool(json, item, "scanned", process->scan.done);
    return item;
}

static cJSON *book_item(struct json *json, const struct book *book, enum layer main)
{
    cJSON *item = cJSON_CreateObject();
    struct outlook outlook;
    bool has_outlook = outlook_of(json->summary, book, &outlook);

    json_add_book_key(json, item, book);
    json_add_bool(json, item, "isMain", book->layer == main);
    json_add_integer(json, item, "allocations", book->allocations);
    json_add_integer(json, item, "live", book->live_bytes);
    json_add_integer(json, item, "peak", book->peak_bytes);
    json_add_integer(json, item, "keptPeak", book->kept_peak_bytes);
    json_add_integer(json, item, "peakTime", book->peak_time);
    json_add_integer_if(json, item, "capacity", has_outlook, has_outlook ? outlook.capacity : 0);
    return item;
}

static void write_gap(struct json *json, uint32_t pid, uint64_t from, uint64_t to, const char *what)
{
    cJSON *item = cJSON_CreateObject();

    json_add_integer_if(json, item, "pid", pid, pid);
    json_add_integer(json, item, "from", from);
    json_add_integer(json, item, "to", to);
    json_add_text(json, item, "what", what);
    json_write_item(json, item);
}

/* Where there are very many losses, neighbours are shaded as one. */
static void write_gaps(struct json *json)
{
    const struct summary *summary = json->summary;
    size_t stride = summary->losses.count / MOST_GAPS + 1;

    json_begin_list(json, "gaps");
    if (ledger_dropped(summary->ledger)->any)
        write_gap(json, 0, 0, ledger_dropped(summary->ledger)->until,
                  "events dropped: only the blocks that outlived this are drawn");
    for (size_t i = 0; i < summary->losses.count; i += stride) {
        struct loss loss = summary->losses.items[i];

        for (size_t j = i + 1; j < MIN(i + stride, summary->losses.count); j++) {
            const struct loss *next = &summary->losses.items[j];

            loss = (struct loss){.from = MIN(loss.from, next->from), .to = MAX(loss.to, next->to)};
        }
        write_gap(json, loss.process ? loss.process->pid : 0, loss.from, loss.to, "events lost");
    }
    array_for_each (gap, &summary->gaps)
        write_gap(json, gap->pid, gap->from, gap->to, "a library had no probes yet");
    json_end_list(json);
}

int page_write_run(struct page *page)
{
    const struct summary *summary = page->summary;
    enum layer main = main_layer(summary, NULL);
    struct json *json = page->json;

    document_add(json, "run", run_item(json));
    write_gaps(json);
    json_begin_list(json, "processes");
    array_for_each (process, &summary->processes)
        json_write_item(json, process_item(json, *process));
    json_end_list(json);

    json_begin_list(json, "books");
    array_for_each (book, &summary->books) {
        uint32_t *index = map_ensure(&page->book_indexes, (uintptr_t)*book);

        if (!index)
            return -1;
        *index = (uint32_t)(book - summary->books.items);
        json_write_item(json, book_item(json, *book, main));
    }
    json_end_list(json);
    return 0;
}

static cJSON *finding_item(const struct page *page, const struct finding *finding)
{
    const struct process *process = finding->book ? finding->book->process : finding->process;
    struct json *json = page->json;
    cJSON *item = cJSON_CreateObject();

    json_add_text(json, item, "kind", finding_kind_name(finding->kind));
    json_add_text(json, item, "text", finding->text);
    json_add_text(json, item, "advice", finding->advice);
    json_add_bool(json, item, "suppressed", finding->suppressed);
    json_add_integer(json, item, "process", process ? process->id : 0);
    json_add_signed(json, item, "book", page_book_index(page, finding->book));
    cJSON *evidence = json_add(json, item, "evidence", cJSON_CreateArray());
    array_for_each (sentence, &finding->evidence)
        json_add(json, evidence, NULL, json_create_text(*sentence));
    cJSON *sites = json_add(json, item, "sites", cJSON_CreateArray());
    array_for_each (site, &finding->sites)
        if (page_site_index(page, *site) >= 0)
            json_add_signed(json, sites, NULL, page_site_index(page, *site));
    return item;
}

static cJSON *oom_item(struct json *json, const struct post_mortem *oom)
{
    cJSON *item = cJSON_CreateObject();

    json_add_book_key(json, item, oom->site->book);
    json_add_integer(json, item, "time", oom->request.failed_at);
    json_add_integer_if(json, item, "size", oom->request.size, oom->request.size);
    return item;
}

int page_write_findings(struct page *page)
{
    struct json *json = page->json;

    json_begin_list(json, "findings");
    array_for_each (finding, &page->summary->findings)
        json_write_item(json, finding_item(page, finding));
    json_end_list(json);

    json_begin_list(json, "ooms");
    array_for_each (oom, &summary_ooms(page->summary)->kept)
        json_write_item(json, oom_item(json, oom));
    json_end_list(json);
    return 0;
}
