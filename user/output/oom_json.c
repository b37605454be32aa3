#include "output/oom_json.h"

#include "analysis/moment.h"
#include "analysis/oom.h"
#include "output/json_parts.h"

#include <inttypes.h>

static cJSON *oom_item(struct json *json, const struct post_mortem *oom)
{
    const struct device_use *use = &oom->use;
    cJSON *item = cJSON_CreateObject();
    char site[17];

    snprintf(site, sizeof(site), "%016" PRIx64, summary_site_id(json->summary, oom->site));
    json_add_integer(json, item, "number", oom->number);
    json_add_book_key(json, item, oom->site->book);
    json_add_integer_if(json, item, "size", oom->request.size, oom->request.size);
    json_add_bool(json, item, "size_is_segment", oom->request.size_is_segment);
    json_add_integer_if(json, item, "time_ns", summary_has_times(json->summary),
                        oom->request.failed_at);
    json_add_integer_if(json, item, "step", oom->step, oom->step);
    json_add_text(json, item, "site", site);
    json_add_text(json, item, "cause", oom_cause_name(oom->cause));
    json_add_integer_if(json, item, "capacity_bytes", use->capacity, use->capacity);
    json_add_integer_if(json, item, "free_bytes", use->knows_free, use->free);
    json_add_integer(json, item, "live_bytes", use->live);
    json_add_integer_if(json, item, "cached_bytes", !use->hides_idle, use_idle(use));
    json_add_integer_if(json, item, "unexplained_bytes", use_knows_unexplained(use),
                        use_unexplained(use));
    return item;
}

void json_write_ooms(struct json *json)
{
    const struct post_mortems *ooms = summary_ooms(json->summary);

    fprintf(json->out, ",\n \"oom_count\": %" PRIu64, ooms->count);
    json_begin_list(json, "ooms");
    array_for_each (oom, &ooms->kept)
        json_write_item(json, oom_item(json, oom));
    json_end_list(json);
}
