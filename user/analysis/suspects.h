/* Gathers the sites that one mistake is behind, in all processes, so that it is one finding. */
#pragma once

#include "analysis/summary.h"
#include "base/units.h"

struct suspect {
    const struct listed_site *listed;
    double weight;
    uint64_t line; /* the same for sites that have the same lines of the user's code */
    bool in_model; /* it was allocated within a PyTorch module's forward */

    uint64_t mistake;
    double book_weight, line_weight; /* of its mistake in its book, and of its line in that */
};

/* The heaviest book's suspects come first, and among those the heaviest line's. */
struct mistake {
    const struct suspect *suspects;
    size_t count, count_in_book;
    size_t processes;
    bool is_graph; /* many lines of a model, which are kept in one rhythm */
};

struct inquiry {
    /* Below 0 for a site that is of no interest. */
    double (*weigh)(const struct listed_site *listed);
    /* Sites in different rhythms are not kept by the same mistake. */
    double (*rhythm)(const struct listed_site *listed);
    /* Gives 0, or -1. It need not add a finding. */
    int (*describe)(const struct summary *summary, const struct mistake *mistake,
                    finding_list *findings);
};

/* It fills in the sites of each finding that `describe` adds, and says how many processes have it.
 */
int suspects_report(const struct summary *summary, const struct inquiry *inquiry,
                    finding_list *findings);
/* Its text is the mistake's lines, then the verb in the right number, then the rest. */
struct finding *mistake_add_finding(const struct summary *summary, const struct mistake *mistake,
                                    finding_list *findings, enum finding_kind kind,
                                    const char *verb, const char *rest);
/* Lists its lines with their weights, if it has several. `unit` is such as ", each step". */
int mistake_add_lines(const struct summary *summary, const struct mistake *mistake,
                      const char *unit, struct finding *finding);
/* A rate can be a fraction of a byte. */
struct label label_amount(double bytes);

int leak_findings(struct summary *summary, finding_list *findings);
int late_release_findings(struct summary *summary, finding_list *findings);
int unreachable_findings(struct summary *summary, finding_list *findings);
