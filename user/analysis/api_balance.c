#include "analysis/api_balance.h"

#include <xxhash.h>

/* Waiting or working decides the verdict once it takes one part in this many of the time. */
#define DECIDING_PART 4

struct peak {
    uint64_t ns, thread; /* of the thread that had most, and its key */
};

struct span {
    uint64_t start, end;
    struct peak waiting, working;
};

struct share {
    uint64_t calls, ns, call_ns;
    const char *call; /* that took most of it */
};

void api_scales_init(struct api_scales *scales)
{
    *scales = (struct api_scales){MAP_OF(struct span), MAP_OF(struct share), MAP_OF(uint64_t)};
}

void api_scales_free(struct api_scales *scales)
{
    map_clear(&scales->spans);
    map_clear(&scales->threads);
    map_clear(&scales->calls);
}

int api_scales_add(struct api_scales *scales, const struct record *record, const char *name,
                   bool in_step)
{
    const struct api_record *call = &record->api;
    bool waits = call->category == API_SYNC;
    uint32_t facts[] = {record->process, record->tid, in_step, waits};
    uint64_t key = XXH3_64bits(facts, sizeof(facts));
    struct span *span = map_ensure(&scales->spans, pack_pair(record->process, in_step));
    struct share *share = map_ensure(&scales->threads, key);
    uint64_t *call_ns = map_ensure(&scales->calls, key + call->name);

    if (!span || !share || !call_ns)
        return -1;
    span->start = span->end ? MIN(span->start, call->start) : call->start;
    span->end = record->time;
    share->calls++;
    share->ns += record->time - call->start - call->nested_ns;
    /* The call that the job made gets the blame, and not the one that carries it out. */
    *call_ns += call->repeats_parent && call->parent ? 0 : record->time - call->start;
    if (*call_ns > share->call_ns)
        *share = (struct share){share->calls, share->ns, *call_ns, name};

    struct peak *peak = waits ? &span->waiting : &span->working;
    if (share->ns > peak->ns)
        *peak = (struct peak){share->ns, key};
    return 0;
}

static struct share share_of(const struct api_scales *scales, struct peak peak)
{
    const struct share *share = peak.ns ? map_find(&scales->threads, peak.thread) : NULL;

    return share ? *share : (struct share){0};
}

static enum api_verdict judge(const struct api_balance *balance)
{
    if (MAX(balance->waiting_ns, balance->working_ns) < balance->span_ns / DECIDING_PART)
        return API_ELSEWHERE;
    return balance->waiting_ns >= balance->working_ns ? API_WAITS : API_WORKS;
}

static double waiting_share(const struct api_balance *balance)
{
    return (double)balance->waiting_ns / (double)balance->span_ns;
}

/* A launcher or a loader can make a few calls, and says nothing about the job. */
static bool is_rival(const struct span *span, uint64_t longest)
{
    return span && span->end > span->start && span->end - span->start >= longest / 2;
}

struct api_balance api_scales_read(const struct api_scales *scales, const struct summary *summary,
                                   bool sees_waits)
{
    struct api_balance least = {API_TOO_LITTLE};
    uint64_t longest[2] = {0};
    const struct span *span;

    map_for_each (span, &scales->spans)
        longest[map_key_of(span) & 1] = MAX(longest[map_key_of(span) & 1], span->end - span->start);
    bool in_steps = longest[true];
    array_for_each (process, &summary->processes) {
        span = map_find(&scales->spans, pack_pair((*process)->id, in_steps));
        if (!is_rival(span, longest[in_steps]))
            continue;
        struct api_balance balance = {
            .process = *process,
            .span_ns = span->end - span->start,
            .waiting_ns = span->waiting.ns,
            .working_ns = span->working.ns,
            .waiting_call = share_of(scales, span->waiting).call,
            .working_call = share_of(scales, span->working).call,
            .working_calls = share_of(scales, span->working).calls,
            .in_steps = in_steps,
        };
        balance.verdict = sees_waits || balance.waiting_ns ? judge(&balance) : API_TOO_LITTLE;
        if (!least.process || waiting_share(&balance) < waiting_share(&least))
            least = balance;
    }
    return least;
}
