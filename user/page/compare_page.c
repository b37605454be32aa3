#include "page/compare_page.h"

#include "output/json_parts.h"
#include "output/screen.h"
#include "page/document.h"
#include "page/page.h"

#define MOST_LAUNCHES 20000

static cJSON *run_item(struct json *json, const struct run *run)
{
    cJSON *item = cJSON_CreateObject();

    json_add_text(json, item, "name", run->name);
    json_add_bool(json, item, "complete", run->complete);
    json_add_bool(json, item, "sampled", run->sample_bytes);
    return item;
}

static void add_book_side(struct json *json, cJSON *item, const char *key,
                          const struct run_book *book)
{
    if (!book)
        return;
    cJSON *side = json_add(json, item, key, cJSON_CreateObject());
    json_add_integer(json, side, "pid", book->pid);
    json_add_integer(json, side, "live", book->live_bytes);
    json_add_integer(json, side, "atPeak", book->peak_bytes);
}

static cJSON *book_item(struct json *json, const struct book_pair *pair)
{
    const struct run_book *either = pair->new ?: pair->base;
    cJSON *item = cJSON_CreateObject();

    json_add_integer_if(json, item, "rank", either->rank >= 0, (uint64_t)either->rank);
    json_add_text(json, item, "layer", layer_name(either->layer));
    json_add_text(json, item, "device", label_device(either->device).text);
    add_book_side(json, item, "base", pair->base);
    add_book_side(json, item, "new", pair->new);
    return item;
}

static void add_site_side(struct json *json, cJSON *item, const char *key,
                          const struct run_site *site)
{
    if (!site)
        return;
    cJSON *side = json_add(json, item, key, cJSON_CreateObject());
    json_add_site_id(json, side, site->id);
    json_add_integer(json, side, "allocations", site->allocations);
    json_add_integer(json, side, "live", site->live_bytes);
    json_add_integer(json, side, "atPeak", site->bytes_at_peak);
}

static cJSON *site_item(struct stacks *stacks, const struct comparison *runs,
                        const struct site_pair *pair)
{
    const struct run_site *either = pair->new ?: pair->base;
    struct json *json = stacks->json;
    cJSON *item = cJSON_CreateObject();

    array_for_each (books, &runs->books)
        if (books->new == pair->book || books->base == pair->book)
            json_add_integer(json, item, "book", (uint64_t)(books - runs->books.items));
    json_add_integer(json, item, "line", stacks_text(stacks, either->line.text));
    add_site_side(json, item, "base", pair->base);
    add_site_side(json, item, "new", pair->new);
    if (either->site)
        stacks_add(stacks, item, (pair->new ? &runs->new : &runs->base)->summary, either->site);
    else
        json_add_text(json, item, "stackNote", "it is only in the stored summary");
    return item;
}

static cJSON *launch_item(struct json *json, const struct anchor_pair *pair, size_t row)
{
    const struct anchor *either = pair->new ?: pair->base;
    cJSON *item = cJSON_CreateObject();

    json_add_integer(json, item, "row", row);
    json_add_text(json, item, "device", either ? label_device(either->device).text : NULL);
    json_add_text(json, item, "name", either ? either->name : NULL);
    if (pair->base)
        json_add_signed(json, item, "base", pair->base->bytes);
    if (pair->new)
        json_add_signed(json, item, "new", pair->new->bytes);
    return item;
}

/* Only those that differ. */
static void write_launches(struct json *json, const struct launch_comparison *launches)
{
    size_t differing = 0;

    json_begin_list(json, "launches");
    array_for_each (pair, &launches->pairs)
        if ((!pair->base != !pair->new || anchor_pair_change(pair)) && differing++ < MOST_LAUNCHES)
            json_write_item(json,
                            launch_item(json, pair, (size_t)(pair - launches->pairs.items) + 1));
    json_end_list(json);
    fprintf(json->out, ",\"launchCount\":%zu,\"launchLayer\":\"%s\"", differing,
            layer_name(launches->layer));
}

static int write_members(struct json *json, void *context)
{
    const struct compared *compared = context;
    const struct comparison *runs = compared->runs;
    struct stacks stacks = STACKS_OF(json);

    document_add(json, "base", run_item(json, &runs->base));
    document_add(json, "new", run_item(json, &runs->new));
    if (compared->options->max_growth.text) {
        document_add(json, "gate", json_create_text(gate_result_name(runs->gate)));
        document_add(json, "gateWhy", json_create_text(runs->gate_why));
    }
    json_begin_list(json, "books");
    array_for_each (pair, &runs->books)
        json_write_item(json, book_item(json, pair));
    json_end_list(json);

    json_begin_list(json, "sites");
    for (size_t i = 0; i < MIN(runs->sites.count, page_default_limits.sites); i++)
        json_write_item(json, site_item(&stacks, runs, &runs->sites.items[i]));
    json_end_list(json);
    fprintf(json->out, ",\"siteCount\":%zu", runs->sites.count);
    if (compared->launches)
        write_launches(json, compared->launches);
    stacks_write(&stacks);
    stacks_free(&stacks);
    return 0;
}

int compare_page_write(FILE *out, const struct compared *compared)
{
    struct compared copy = *compared;

    return document_write(out, compared->runs->new.summary, "compare", write_members, &copy);
}
