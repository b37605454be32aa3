#include "analysis/dropped.h"

#include "base/units.h"
#include "ledger/carry.h"

#include <stdio.h>

static bool chooses_every_process(const struct filter *filter)
{
    return filter_takes_carried(filter) && !filter->pids.count && !filter->ranks.count;
}

uint64_t dropped_ooms(const struct summary *summary)
{
    const struct dropped *dropped = ledger_dropped(summary->ledger);
    uint64_t count = 0;

    if (chooses_every_process(&summary->options.filter))
        return dropped->ooms + dropped->oom_kills;
    array_for_each (process, &summary->processes)
        count += (*process)->dropped_ooms;
    return count;
}

static int add_notice(struct summary *summary, const struct dropped *dropped)
{
    char text[1024], ended[128] = "", notices[96] = "";

    if (dropped->processes)
        snprintf(ended, sizeof(ended), " Left out: %s process%s that had ended by then.",
                 label_count(dropped->processes).text, dropped->processes == 1 ? "" : "es");
    if (dropped->notices)
        snprintf(notices, sizeof(notices), " Not kept: %s earlier notice%s.",
                 label_count(dropped->notices).text, plural(dropped->notices));
    snprintf(text, sizeof(text), "The %s event%s before %s were dropped, or not given. %s%s%s",
             label_count(dropped->events).text, plural(dropped->events),
             label_duration(dropped->until).text,
             filter_takes_carried(&summary->options.filter)
                 ? "Live blocks, counts, peaks and verdicts cover the whole run. Rows, traces, "
                   "tables of steps and the moment of --at peak are of the rest."
                 : "--from and --steps choose only among the rest.",
             ended, notices);
    return array_push(&summary->notices, NULL) ?: keep_text(array_last(&summary->notices), text);
}

static int add_ooms(const struct summary *summary, const struct dropped *dropped,
                    finding_list *findings)
{
    uint64_t count = dropped_ooms(summary);

    if (!count)
        return 0;
    struct finding *finding = finding_add(
        findings, FINDING_OOM, "Memory ran out %s time%s before %s, in events that were dropped.",
        label_count(count).text, plural(count), label_duration(dropped->until).text);
    if (!finding)
        return -1;
    if (dropped->ooms && chooses_every_process(&summary->options.filter) &&
        finding_add_evidence(finding, "The last request was by pid %u at %s, for %s.",
                             dropped->last_oom_pid, label_duration(dropped->last_oom_time).text,
                             dropped->last_oom_size ? label_bytes(dropped->last_oom_size).text
                                                    : "an unknown size"))
        return -1;
    return finding_advise(finding, "Give --view oom the run's *_oom*.mslk snapshots.");
}

int dropped_findings(struct summary *summary, finding_list *findings)
{
    const struct dropped *dropped = ledger_dropped(summary->ledger);

    if (!dropped->any)
        return 0;
    summary->has_blind_spots |= dropped->has_blind_spots;
    return add_notice(summary, dropped) ?: add_ooms(summary, dropped, findings);
}
