#include "activity/convert.h"

#include "ledger/carry.h"

struct replay {
    const struct summary *summary;
    struct converter converter;
};

static int on_event(void *context, const struct event *event)
{
    struct replay *replay = context;

    return summary_shows(replay->summary, event) ? convert_event(&replay->converter, event) : 0;
}

int convert_capture(const struct summary *summary, struct activity_sink sink,
                    struct progress *progress)
{
    struct replay replay = {summary};
    int result = 0;

    converter_init(&replay.converter, &summary->dictionary, sink);
    for (size_t i = 0; !result && i < summary->notices.count; i++)
        result = convert_notice(&replay.converter, MSLEAKS_UNKNOWN, summary->notices.items[i]);
    if (!result)
        result =
            summary_replay(summary, &(struct observer){on_event, .context = &replay}, progress);
    converter_free(&replay.converter);
    return result;
}

struct msleaks_status capture_status(const struct summary *summary)
{
    return (struct msleaks_status){
        .size = sizeof(struct msleaks_status),
        .complete = summary_is_complete(summary) && !ledger_dropped(summary->ledger)->any,
        .lost = summary->totals.lost_events,
        .start_unix_ns = summary->start.wall_ns ?: MSLEAKS_UNKNOWN,
    };
}
