#include "output/book_json.h"

#include "base/units.h"
#include "capture/facts.h"

#include <inttypes.h>

static void add_number_fact(struct json *json, cJSON *item, const char *name,
                            const struct process *process, const char *key)
{
    const char *text = dictionary_fact(&json->summary->dictionary, process->id, key);
    uint64_t number = 0;
    bool known = text && !parse_integer(text, INT32_MAX, &number);

    json_add_integer_if(json, item, name, known, number);
}

void json_add_process_figures(struct json *json, cJSON *item, const struct process *process)
{
    json_add_integer(json, item, "launches", process->launches);
    json_add_text(json, item, "host",
                  dictionary_fact(&json->summary->dictionary, process->id, FACT_HOST));
    json_add_text(json, item, "container",
                  dictionary_fact(&json->summary->dictionary, process->id, FACT_CONTAINER));
    add_number_fact(json, item, "job_pid", process, FACT_JOB_PID);
    add_number_fact(json, item, "local_rank", process, FACT_LOCAL_RANK);
    json_add_text(json, item, "pool_route",
                  dictionary_fact(&json->summary->dictionary, process->id, FACT_POOL_ROUTE));
    json_add_integer(json, item, "oom_count", process->oom_count);
    json_add_bool(json, item, "oom_killed", process->oom_killed);
    json_add_integer_if(json, item, "scan_pause_ns", process->scan.done, process->scan.pause_ns);
}

void json_add_pool_figures(struct json *json, cJSON *item, const struct book *book)
{
    const struct pool *pool = &book->pool;

    json_add_integer_if(json, item, "reserved_bytes", pool->has_reserved, pool->reserved_bytes);
    json_add_integer_if(json, item, "peak_reserved_bytes", pool_has_peak(pool),
                        pool->peak_reserved_bytes);
    json_add_integer_if(json, item, "awaiting_bytes", layer_is_pool(book->layer),
                        pool->awaiting_bytes);
    /* ATB's blocks lie in its caller's memory, and the rest of that is no cache. */
    json_add_integer_if(json, item, "cached_bytes", pool->has_reserved && book->layer != LAYER_ATB,
                        pool_cached_bytes(pool));
    json_add_integer_if(json, item, "bytes_before_attach", pool->has_totals,
                        pool->bytes_before_attach);
    json_add_integer_if(json, item, "disagreements", pool->has_totals, pool->disagreements);
}

void json_add_site_figures(struct json *json, cJSON *item, const struct site *site)
{
    const struct dictionary *names = &json->summary->dictionary;
    bool scanned = site_was_scanned(site);

    json_add_text(json, item, "owner", dictionary_name(names, site->owner) ?: site_owner(site));
    json_add_text(json, item, "api", dictionary_name(names, site->api));
    json_add_text(json, item, "segments_of",
                  site_holds_segments(site) ? layer_name(site->pool->layer) : NULL);
    json_add_integer_if(json, item, "unreachable_blocks", scanned, site->unreachable_blocks);
    json_add_integer_if(json, item, "unreachable_bytes", scanned, site->unreachable_bytes);
    json_add_integer_if(json, item, "indirectly_lost_blocks", scanned, site->indirect_blocks);
}

static void write_instant(FILE *out, const char *key, const struct instant *instant)
{
    if (instant->text)
        fprintf(out, ",\n \"%s\": %" PRIu64, key, instant->time);
    else
        fprintf(out, ",\n \"%s\": null", key);
}

void json_write_time_range(const struct json *json)
{
    write_instant(json->out, "from_ns", &json->summary->options.filter.from);
    write_instant(json->out, "to_ns", &json->summary->options.filter.to);
}
