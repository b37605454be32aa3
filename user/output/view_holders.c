/* Who held memory at the instant of --at. */
#include "output/view_holders.h"

#include "analysis/moment.h"
#include "output/holding_tables.h"
#include "output/json_parts.h"
#include "output/summary_json.h"
#include "output/view_writers.h"

static struct moment moment_of(const struct view_request *request)
{
    struct moment at = request->options->holders.at;

    return at.kind ? at : (struct moment){MOMENT_PEAK};
}

static const char *title_of(struct moment moment)
{
    switch (moment.kind) {
    case MOMENT_PEAK:
        return "Each book at its own peak";
    case MOMENT_OOM:
        return "The books as the request failed";
    case MOMENT_END:
        return "The books as each process or the capture ended";
    default:
        return "The books at that time";
    }
}

int holders_view(const struct view_request *request)
{
    holding_list holdings;
    struct site_sheet page;
    int result = holders_at(&holdings, request->summary, moment_of(request));

    if (!result) {
        site_sheet_begin(&page, request, "holders");
        write_holdings(&page, &holdings, title_of(moment_of(request)));
        result = site_sheet_end(&page);
    }
    holdings_free(&holdings);
    return result;
}

static void add_shares(struct json *json, cJSON *item, const struct holding *holding)
{
    cJSON *sites = json_add(json, item, "sites", cJSON_CreateArray());
    cJSON *owners = json_add(json, item, "owners", cJSON_CreateArray());

    array_for_each (share, &holding->shares.sites) {
        cJSON *site = json_add(json, sites, NULL, cJSON_CreateObject());

        json_add_site_id(json, site, summary_site_id(json->summary, share->site));
        json_add_integer(json, site, "blocks", share->blocks);
        json_add_integer(json, site, "bytes", share->bytes);
        if (site_is_estimated(share->site))
            json_add_integer(json, site, "estimated_bytes", share->estimated_bytes);
    }
    array_for_each (share, &holding->owners) {
        cJSON *owner = json_add(json, owners, NULL, cJSON_CreateObject());

        json_add_text(json, owner, "owner", share->name);
        json_add_integer(json, owner, "blocks", share->blocks);
        json_add_integer(json, owner, "bytes", share->bytes);
    }
}

static void write_member(struct json *json, const void *context)
{
    const holding_list *holdings = context;

    json_begin_list(json, "holders");
    array_for_each (holding, holdings) {
        cJSON *item = cJSON_CreateObject();

        json_add_book_key(json, item, holding->book);
        json_add_integer_if(json, item, "time_ns", summary_has_times(json->summary), holding->time);
        json_add_integer_if(json, item, "step", holding->step, holding->step);
        json_add_integer(json, item, "live_blocks", holding->shares.blocks);
        json_add_integer(json, item, "live_bytes", holding->shares.bytes);
        json_add_integer_if(json, item, "bytes_before_attach", holding->knows_older_bytes,
                            holding->older_bytes);
        json_add_integer_if(json, item, "reserved_bytes", holding->pool.has_reserved,
                            holding->pool.reserved_bytes);
        add_shares(json, item, holding);
        json_write_item(json, item);
    }
    json_end_list(json);
}

int holders_or_summary_view(const struct view_request *request)
{
    holding_list holdings;

    if (request->notation != AS_JSON)
        return holders_view(request);
    int result =
        holders_at(&holdings, request->summary, moment_of(request))
            ?: summary_json_write_with(request->out, request->summary, write_member, &holdings);
    holdings_free(&holdings);
    return result;
}
