#include "output/summary_json.h"

#include "base/error.h"
#include "base/text.h"

#include <cjson/cJSON.h>
#include <inttypes.h>

#define SCHEMA_VERSION 1

/* The document is streamed: only one item of one list is in memory at a time. */
struct json {
    FILE *out;
    const struct summary *summary;
    bool list_has_items;
    bool failed; /* memory ran out somewhere; cJSON accepts the NULLs that follow */
};

/* `key` is a constant, or NULL when the parent is an array. */
static cJSON *add(struct json *json, cJSON *parent, const char *key, cJSON *value)
{
    if (key ? cJSON_AddItemToObjectCS(parent, key, value) : cJSON_AddItemToArray(parent, value))
        return value;
    cJSON_Delete(value);
    json->failed = true;
    return NULL;
}

static void add_null(struct json *json, cJSON *object, const char *key)
{
    add(json, object, key, cJSON_CreateNull());
}

static void add_bool(struct json *json, cJSON *object, const char *key, bool value)
{
    add(json, object, key, cJSON_CreateBool(value));
}

/* cJSON's own numbers are doubles, which would round large ones. */
static void add_integer(struct json *json, cJSON *object, const char *key, uint64_t value)
{
    char digits[24];

    snprintf(digits, sizeof(digits), "%" PRIu64, value);
    add(json, object, key, cJSON_CreateRaw(digits));
}

static void add_integer_if(struct json *json, cJSON *object, const char *key, bool known,
                           uint64_t value)
{
    if (known)
        add_integer(json, object, key, value);
    else
        add_null(json, object, key);
}

static cJSON *create_text(const char *text)
{
    if (!text)
        return cJSON_CreateNull();
    char *valid = text_copy_valid(text);
    cJSON *value = valid ? cJSON_CreateString(valid) : NULL;
    free(valid);
    return value;
}

static void add_text(struct json *json, cJSON *object, const char *key, const char *text)
{
    add(json, object, key, create_text(text));
}

static void add_module(struct json *json, cJSON *object, const char *path)
{
    add_text(json, object, "module", path ? text_base_name(path) : NULL);
}

static cJSON *process_item(struct json *json, const struct process *process)
{
    cJSON *item = cJSON_CreateObject();

    add_integer(json, item, "pid", process->pid);
    add_integer(json, item, "process", process->id);
    add_text(json, item, "command", process->command);
    add_integer_if(json, item, "rank", process->rank >= 0, (uint64_t)process->rank);
    add_bool(json, item, "attached_late", process->attached_late);
    add_integer(json, item, "steps", process->steps.count);
    add_integer(json, item, "launches", process->launches);
    return item;
}

static void add_book_key(struct json *json, cJSON *item, const struct book *book)
{
    add_integer(json, item, "pid", book->process->pid);
    add_integer(json, item, "process", book->process->id);
    if (book->device == DEVICE_HOST)
        add_text(json, item, "device", "host");
    else
        add_integer_if(json, item, "device", book->device >= 0, (uint64_t)book->device);
    add_text(json, item, "layer", layer_name(book->layer));
}

static void add_step_row(struct json *json, cJSON *rows, const struct step_row *row)
{
    cJSON *item = add(json, rows, NULL, cJSON_CreateObject());

    add_integer(json, item, "step", row->step);
    add_integer(json, item, "allocated_bytes", row->allocated);
    add_integer(json, item, "not_freed_in_step_bytes", row->not_freed_in_step);
    add_integer(json, item, "never_freed_bytes", row->never_freed);
}

static cJSON *book_item(struct json *json, const struct book *book)
{
    cJSON *item = cJSON_CreateObject();

    add_book_key(json, item, book);
    add_integer(json, item, "allocations", book->allocations);
    add_integer(json, item, "frees", book->frees);
    add_integer(json, item, "failed", book->failed);
    add_integer(json, item, "unmatched_frees", book->unmatched_frees);
    add_integer(json, item, "inconsistencies", book->inconsistencies);
    add_integer(json, item, "live_blocks", book->live_blocks);
    add_integer(json, item, "live_bytes", book->live_bytes);
    add_integer(json, item, "peak_bytes", book->peak_bytes);
    add_null(json, item, "reserved_bytes");
    add_null(json, item, "bytes_before_attach");
    cJSON *rows = add(json, item, "steps", cJSON_CreateArray());
    array_for_each (row, &book->steps)
        add_step_row(json, rows, row);
    return item;
}

static void add_frame(struct json *json, cJSON *frames, const struct frame *frame,
                      const struct symbol *symbol)
{
    cJSON *item = add(json, frames, NULL, cJSON_CreateObject());
    char offset[24];

    snprintf(offset, sizeof(offset), "0x%" PRIx64, frame->address);
    add_text(json, item, "function", symbol->function);
    add_module(json, item, frame->module_path);
    add_text(json, item, "file", symbol->file);
    add_integer_if(json, item, "line", symbol->line, symbol->line);
    add(json, item, "offset", cJSON_CreateString(offset));
    add_bool(json, item, "inlined", symbol->inlined);
}

static void add_native_stack(struct json *json, cJSON *site, const struct stack *stack)
{
    cJSON *frames = add(json, site, "native", cJSON_CreateArray());

    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = dictionary_frame(&json->summary->dictionary, stack->frames[i]);

        if (!frame->symbols.count)
            add_frame(json, frames, frame, &(struct symbol){0});
        array_for_each (symbol, &frame->symbols)
            add_frame(json, frames, frame, symbol);
    }
}

static cJSON *site_item(struct json *json, const struct listed_site *listed)
{
    const struct site *site = listed->site;
    const struct stack *stack = dictionary_stack(&json->summary->dictionary, site->stack);
    cJSON *item = cJSON_CreateObject();
    char id[17];

    snprintf(id, sizeof(id), "%016" PRIx64, listed->id);
    add_text(json, item, "id", id);
    add_book_key(json, item, site->book);
    add_text(json, item, "owner", site_owner(site));
    add_null(json, item, "verdict");
    add_null(json, item, "bytes_per_step");
    add_null(json, item, "bytes_per_hour");
    add_integer(json, item, "allocations", site->allocations);
    add_integer(json, item, "failed", site->failed);
    add_integer(json, item, "live_blocks", site->live_blocks);
    add_integer(json, item, "live_bytes", site->live_bytes);
    add_integer(json, item, "live_steps", site->live_steps);
    add_integer(json, item, "bytes_at_peak", site->bytes_at_peak);
    add_null(json, item, "unreachable_blocks");
    add_bool(json, item, "stack_cut", stack->cut);
    add_bool(json, item, "stack_lost", site->stack_lost);
    add_native_stack(json, item, stack);
    add_null(json, item, "python");
    return item;
}

static cJSON *loss_item(struct json *json, const struct loss *loss)
{
    cJSON *item = cJSON_CreateObject();

    add_integer_if(json, item, "pid", loss->process, loss->process ? loss->process->pid : 0);
    add_integer(json, item, "events", loss->events);
    add_integer(json, item, "from_ns", loss->from);
    add_integer(json, item, "to_ns", loss->to);
    return item;
}

static cJSON *gap_item(struct json *json, const struct gap *gap)
{
    cJSON *item = cJSON_CreateObject();

    add_integer(json, item, "pid", gap->pid);
    add_module(json, item, dictionary_module_path(&json->summary->dictionary, gap->module));
    add_integer(json, item, "from_ns", gap->from);
    add_integer(json, item, "to_ns", gap->to);
    return item;
}

static void begin_list(struct json *json, const char *key)
{
    fprintf(json->out, ",\n \"%s\": [", key);
    json->list_has_items = false;
}

/* Takes over the item. */
static void write_item(struct json *json, cJSON *item)
{
    char *text = cJSON_PrintUnformatted(item);

    if (text)
        fprintf(json->out, "%s\n  %s", json->list_has_items ? "," : "", text);
    json->failed |= !text;
    json->list_has_items = true;
    cJSON_free(text);
    cJSON_Delete(item);
}

static void end_list(const struct json *json)
{
    fputs(json->list_has_items ? "\n ]" : "]", json->out);
}

static void write_totals(FILE *out, const struct summary *summary)
{
    fprintf(out, "{\"schema\": %d,\n \"complete\": %s,\n \"duration_ns\": %" PRIu64 ",\n",
            SCHEMA_VERSION, summary_is_complete(summary) ? "true" : "false", summary->duration_ns);
    fprintf(out, " \"lost\": {\"events\": %" PRIu64 ", \"stacks\": %" PRIu64 "},\n",
            summary->totals.lost_events, summary->totals.lost_stacks);
    fprintf(out, " \"unreadable_messages\": %" PRIu64 ",\n", summary->totals.unreadable_messages);
    fprintf(out, " \"steps\": {\"source\": \"%s\", \"count\": %u},\n",
            summary->step_count ? "mstx" : "none", summary->step_count);
    fputs(" \"findings\": null,\n \"gates\": [],\n \"ooms\": null,\n \"api\": []", out);
}

static void write_blind_spots(struct json *json)
{
    begin_list(json, "losses");
    array_for_each (loss, &json->summary->losses)
        write_item(json, loss_item(json, loss));
    end_list(json);

    begin_list(json, "gaps");
    array_for_each (gap, &json->summary->gaps)
        write_item(json, gap_item(json, gap));
    end_list(json);

    begin_list(json, "notices");
    array_for_each (notice, &json->summary->notices)
        write_item(json, create_text(*notice));
    end_list(json);
}

static void write_accounts(struct json *json)
{
    begin_list(json, "processes");
    array_for_each (process, &json->summary->processes)
        write_item(json, process_item(json, *process));
    end_list(json);

    begin_list(json, "books");
    array_for_each (book, &json->summary->books)
        write_item(json, book_item(json, *book));
    end_list(json);

    begin_list(json, "sites");
    array_for_each (site, &json->summary->sites)
        write_item(json, site_item(json, site));
    end_list(json);
}

int summary_json_write(FILE *out, const struct summary *summary)
{
    struct json json = {.out = out, .summary = summary};

    write_totals(out, summary);
    write_blind_spots(&json);
    write_accounts(&json);
    fputs("\n}\n", out);
    return json.failed ? fail_no_memory() : 0;
}
