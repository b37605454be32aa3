/* A finding for each line whose blocks a scan found no pointer to. */
#include "analysis/suspects.h"

#include <stdio.h>

static double weigh(const struct listed_site *listed)
{
    const struct site *site = listed->site;

    return site_was_scanned(site) && site->unreachable_blocks ? (double)site->unreachable_bytes
                                                              : -1;
}

static double rhythm(const struct listed_site *listed)
{
    (void)listed;
    return 0;
}

static int describe(const struct summary *summary, const struct mistake *mistake,
                    finding_list *findings)
{
    uint64_t blocks = 0, indirect = 0;
    char rest[160];

    for (size_t i = 0; i < mistake->count_in_book; i++) {
        blocks += mistake->suspects[i].listed->site->unreachable_blocks;
        indirect += mistake->suspects[i].listed->site->indirect_blocks;
    }
    snprintf(rest, sizeof(rest), "%s in %s block%s that the program can no longer reach",
             label_amount(mistake->suspects->book_weight).text, label_count(blocks).text,
             plural(blocks));
    struct finding *finding =
        mistake_add_finding(summary, mistake, findings, FINDING_UNREACHABLE, "leave", rest);
    if (!finding || finding_add_evidence(finding, "The scan at %s found no live pointer to them.",
                                         label_duration(finding->process->scan.time).text))
        return -1;
    if (indirect && finding_add_evidence(finding, "Other lost blocks point to %s of them.",
                                         label_count(indirect).text))
        return -1;
    return finding_advise(finding, "%s",
                          indirect == blocks
                              ? "Fix the site of the blocks that point to these first."
                              : "Free each block before its last pointer is overwritten or goes "
                                "out of scope. --view leaks lists them.");
}

int unreachable_findings(struct summary *summary, finding_list *findings)
{
    return suspects_report(summary, &(struct inquiry){weigh, rhythm, describe}, findings);
}
