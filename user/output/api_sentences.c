#include "output/view_api.h"

#define NOTABLE_PERCENT 5
#define SAY(sentence, ...) snprintf((sentence).text, sizeof((sentence).text), __VA_ARGS__)

static struct api_sentence describe_share(const struct api_balance *balance, uint64_t ns,
                                          const char *call)
{
    struct api_sentence share;
    double percent = 100.0 * (double)ns / (double)balance->span_ns;

    if (call)
        SAY(share, "%.0f%% (most in %.128s)", percent, call);
    else
        SAY(share, "%.0f%%", percent);
    return share;
}

/* Timing many short calls can itself make a job host-bound. */
static void add_share_of_probes(const struct api_stats *stats, struct api_sentence *sentence)
{
    const struct api_balance *balance = &stats->balance;
    double percent =
        100.0 * (double)balance->working_calls * (double)stats->cost_ns / (double)balance->span_ns;
    size_t used = strlen(sentence->text);

    if (percent >= NOTABLE_PERCENT)
        snprintf(sentence->text + used, sizeof(sentence->text) - used,
                 " The probes themselves took about %.0f%%; --api=GLOB times fewer calls.",
                 MIN(percent, 100));
}

struct api_sentence api_verdict_sentence(const struct api_stats *stats)
{
    static const char *const answers[] = {
        [API_WAITS] = "Not host-bound",
        [API_WORKS] = "Host-bound, in the runtime's calls",
        [API_ELSEWHERE] = "Probably host-bound, but outside the timed calls",
    };
    const struct api_balance *balance = &stats->balance;
    struct api_sentence sentence;

    if (!balance->process) {
        SAY(sentence, "No call was timed, so whether the job is host-bound is unknown.");
        return sentence;
    }
    struct api_sentence working =
        describe_share(balance, balance->working_ns, balance->working_call);
    struct label span = label_latency(balance->span_ns);
    const char *of_steps = balance->in_steps ? " of steps" : "";
    if (balance->verdict == API_TOO_LITTLE)
        SAY(sentence,
            "Whether the job is host-bound is unknown, since no synchronisation was timed; add a "
            "bare --api. Over %s%s, process %s works in the chosen calls for %.200s.",
            span.text, of_steps, label_pid(balance->process).text, working.text);
    else
        SAY(sentence,
            "%s: over %s%s, process %s waits for the device for %.200s and works in timed calls "
            "for %.200s.",
            answers[balance->verdict], span.text, of_steps, label_pid(balance->process).text,
            describe_share(balance, balance->waiting_ns, balance->waiting_call).text, working.text);
    add_share_of_probes(stats, &sentence);
    return sentence;
}

struct api_sentence api_cost_sentence(const struct api_stats *stats)
{
    struct api_sentence sentence;

    if (!stats->cost_ns)
        SAY(sentence, "The probes' own cost is unknown, and the times include part of it.");
    else
        SAY(sentence,
            "On the recording's host, timing cost %s a call. About %s of that is in the call's "
            "time, and the rest in its caller's. Nothing is subtracted.",
            label_latency(stats->cost_ns).text, label_latency(stats->cost_inside_ns).text);
    return sentence;
}
