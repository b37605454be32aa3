#include "ledger/step_rule.h"

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

#include <string.h>

#define MIN_PERIOD_NS NS_PER_MS

/* What follows the prefix, or NULL if the text does not start with it. */
static const char *after(const char *text, const char *prefix)
{
    return !text_starts_with(text, prefix) ? NULL : text + strlen(prefix);
}

static bool copy_part(char *part, size_t size, const char *text, size_t length)
{
    if (!length || length >= size)
        return false;
    memcpy(part, text, length);
    part[length] = '\0';
    return true;
}

static int parse_name(struct step_rule *rule, enum step_rule_kind kind, const char *name,
                      const char *form)
{
    rule->kind = kind;
    if (copy_part(rule->name, sizeof(rule->name), name, strlen(name)))
        return 0;
    return *name ? fail("%s, with at most %zu characters", form, sizeof(rule->name) - 1)
                 : fail("%s", form);
}

/* The library ends at the first colon, because a C++ name can hold more. */
static int parse_symbol(struct step_rule *rule, const char *text)
{
    static const char form[] = "symbol:LIB:NAME, such as symbol:libascendcl.so:aclmdlExecute";
    size_t length = strcspn(text, ":");

    if (!text[length] || !copy_part(rule->library, sizeof(rule->library), text, length))
        return fail("%s", form);
    return parse_name(rule, STEP_RULE_SYMBOL, text + length + 1, form);
}

static int parse_period(struct step_rule *rule, const char *text)
{
    rule->kind = STEP_RULE_EVERY;
    if (parse_duration(text, &rule->period_ns) || rule->period_ns < MIN_PERIOD_NS)
        return fail("every:TIME, with a time of 1ms or more, such as every:5s");
    return 0;
}

int step_rule_parse(struct step_rule *rule, const char *text)
{
    *rule = (struct step_rule){STEP_RULE_AUTOMATIC};
    if (!text || !strcmp(text, "auto"))
        return 0;
    if (after(text, "mstx:"))
        return parse_name(rule, STEP_RULE_MSTX, after(text, "mstx:"), "mstx:MESSAGE");
    if (after(text, "python:"))
        return parse_name(rule, STEP_RULE_PYTHON, after(text, "python:"), "python:FUNCTION");
    if (after(text, "symbol:"))
        return parse_symbol(rule, after(text, "symbol:"));
    if (after(text, "every:"))
        return parse_period(rule, after(text, "every:"));
    return fail("mstx:MESSAGE, symbol:LIB:NAME, python:FUNCTION, every:TIME or auto");
}
