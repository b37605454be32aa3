/* Everything that is known about a capture once it has been read to its end. */
#pragma once

#include "analysis/diagnosis_options.h"
#include "analysis/finding.h"
#include "analysis/gates.h"
#include "analysis/verdict.h"
#include "analysis/watcher.h"
#include "capture/dictionary.h"
#include "capture/progress.h"
#include "ledger/ledger.h"
#include "ledger/step_rule.h"

struct summary_options {
    struct filter filter;
    const char *step_on; /* overrides the recorded rule */
    bool compares_sites; /* each step's, with those of the step before */
    struct diagnosis_options diagnosis;
};

struct listed_site {
    const struct site *site;
    uint64_t id; /* the same for the same code in any process or run */
    struct judgement judgement;
};

struct loss {
    uint32_t process_id;
    const struct process *process; /* NULL if unknown */
    uint64_t events, from, to;
};

struct gap {
    uint32_t pid, module;
    uint64_t from, to;
    bool hides_blocks;
};

struct summary {
    struct start_record start;
    struct ledger_totals totals; /* with the number of events */
    uint64_t duration_ns;
    uint64_t sample_bytes; /* of --sample-stacks, the largest among merged inputs; or 0 */
    bool has_blind_spots;  /* a notice says that events went unseen */
    bool finished;         /* false if the capture was cut off or is still growing */

    /* The most trusted source that any process has, and the most steps among those that have it. */
    enum step_source step_source;
    uint32_t step_count;
    const char *step_on;     /* the rule in force, or NULL */
    char step_warning[1536]; /* a sentence if --step-on or --steps matched nothing, else empty */

    /* What the filter chose. */
    ARRAY(const struct process *) processes;
    ARRAY(const struct book *) books; /* by process, layer and device */
    ARRAY(struct listed_site) sites;  /* most live bytes first */
    ARRAY(struct loss) losses;
    ARRAY(struct gap) gaps;
    ARRAY(char *) notices;

    finding_list findings; /* worst first, and suppressed ones last */
    char scope[512];       /* a sentence on what the verdicts cover */
    ARRAY(struct gate) gates;
    ARRAY(const char *) unused_rules; /* of --suppress */
    activity_list activities;
    struct watch watch;
    struct map site_indexes; /* in `sites`, by the site's address */

    struct dictionary dictionary;
    struct ledger *ledger;

    /* What a replay needs in order to see the same records. */
    char *path;
    int fd;
    uint64_t length;
    struct summary_options options;
    struct step_rule step_rule;
    struct step_plans plans;
    struct positions failed_frees;
};

/*
 * The descriptor and what the options point to are borrowed until summary_free(). The path is for
 * messages. `options` and `progress` can be NULL.
 */
struct summary *summary_build(const char *capture_path, int fd,
                              const struct summary_options *options, struct progress *progress);
/* One that nothing has been read into. */
struct summary *summary_new(const char *capture_path, int fd,
                            const struct summary_options *options);
void summary_free(struct summary *summary);

uint64_t summary_site_id(const struct summary *summary, const struct site *site);
/* NULL for a site that the filter hides. */
const struct listed_site *summary_listed(const struct summary *summary, const struct site *site);
/* No event is known to be missing, and the capture was finished. */
bool summary_is_complete(const struct summary *summary);
/* Both the recording and the filter chose it. */
bool summary_has_device(const struct summary *summary, int32_t device);

/* Shows an observer the events behind the summary, however much the file has grown since. */
int summary_replay(const struct summary *summary, const struct observer *observer,
                   struct progress *progress);
/* An observer asks this of each event: a replay also has gaps and frees that the filter hides. */
bool summary_shows(const struct summary *summary, const struct event *event);
