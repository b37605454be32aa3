/* What --step-on says a step is. */
#pragma once

#include "base/util.h"

enum step_rule_kind {
    STEP_RULE_AUTOMATIC,
    STEP_RULE_MSTX,
    STEP_RULE_SYMBOL, /* the only one that needs a probe of its own */
    STEP_RULE_PYTHON,
    STEP_RULE_EVERY,
};

struct step_rule {
    enum step_rule_kind kind;
    char library[256];
    char name[1024]; /* the message, symbol or function */
    uint64_t period_ns;
};

/* NULL or "auto" gives the automatic rule. On failure the message says only what was expected. */
int step_rule_parse(struct step_rule *rule, const char *text);
