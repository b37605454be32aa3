#include "output/steps_json.h"

#include "base/error.h"
#include "output/json_parts.h"

static void add_change(struct json *json, cJSON *changes, const struct site_change *change)
{
    cJSON *item = json_add(json, changes, NULL, cJSON_CreateObject());

    json_add_site_id(json, item, summary_site_id(json->summary, change->site));
    json_add_integer(json, item, "allocated_bytes", change->now.allocated);
    json_add_integer(json, item, "freed_bytes", change->now.freed);
    json_add_integer(json, item, "allocated_bytes_before", change->before.allocated);
    json_add_integer(json, item, "freed_bytes_before", change->before.freed);
}

static cJSON *book_item(struct json *json, const struct book *book)
{
    cJSON *item = cJSON_CreateObject();

    json_add_book_key(json, item, book);
    json_add_step_source(json, item, &book->process->steps);
    cJSON *rows = json_add(json, item, "steps", cJSON_CreateArray());
    array_for_each (row, &book->steps.rows) {
        cJSON *step = json_add_step_row(json, rows, row);

        json_add_integer(json, step, "changed_site_count", row->changed_sites);
        cJSON *changes = json_add(json, step, "changed_sites", cJSON_CreateArray());
        for (size_t i = 0; i < MIN(row->changed_sites, MAX_SITE_CHANGES); i++)
            add_change(json, changes, &book->steps.changes.items[row->first_change + i]);
    }
    return item;
}

static cJSON *site_item(struct json *json, const struct site *site)
{
    cJSON *item = cJSON_CreateObject();

    json_add_site_id(json, item, summary_site_id(json->summary, site));
    json_add_book_key(json, item, site->book);
    json_add_stacks(json, item, site);
    return item;
}

/* Each stack is written once, however many steps name its site. */
static void write_changed_sites(struct json *json, const struct book *book)
{
    struct map written = MAP_OF(bool);

    array_for_each (change, &book->steps.changes) {
        bool *is_written = map_ensure(&written, (uintptr_t)change->site);

        json->failed |= !is_written;
        if (is_written && !*is_written) {
            *is_written = true;
            json_write_item(json, site_item(json, change->site));
        }
    }
    map_clear(&written);
}

int steps_json_write(FILE *out, const struct summary *summary)
{
    struct json json = {.out = out, .summary = summary};

    fprintf(out, "{\"schema\": %d,\n \"complete\": %s", SCHEMA_VERSION,
            summary_is_complete(summary) ? "true" : "false");
    json_write_steps(&json);

    json_begin_list(&json, "books");
    array_for_each (book, &summary->books)
        json_write_item(&json, book_item(&json, *book));
    json_end_list(&json);

    json_begin_list(&json, "sites");
    array_for_each (book, &summary->books)
        write_changed_sites(&json, *book);
    json_end_list(&json);
    fputs("\n}\n", out);
    return json.failed ? fail_no_memory() : 0;
}
