/* Reads a capture for what marks its steps, and makes a plan for each process. */
#pragma once

#include "capture/dictionary.h"
#include "ledger/step_plan.h"
#include "ledger/step_rule.h"

struct step_survey;

/* All three are borrowed. The rule must outlive the plans, and be set before the first process. */
struct step_survey *step_survey_new(const struct step_rule *rule,
                                    const struct dictionary *dictionary, struct step_plans *plans);
void step_survey_free(struct step_survey *survey);

/* Takes every record of the capture, after the dictionary has. */
/* Says that the rule is the recording's own, by which earlier segments counted their steps. */
void step_survey_use_carried(struct step_survey *survey);
int step_survey_push(struct step_survey *survey, const struct record *record);
/* Completes the plans, unless it sets *again: then push the same records once more first. */
int step_survey_end_pass(struct step_survey *survey, bool *again);
