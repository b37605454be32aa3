#include "analysis/finding.h"

#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

const char *finding_kind_name(enum finding_kind kind)
{
    static const char *const names[FINDING_KIND_COUNT] = {
        [FINDING_OOM] = "oom",
        [FINDING_HOST_OOM_KILL] = "host_oom_kill",
        [FINDING_LEAK] = "leak",
        [FINDING_UNREACHABLE] = "unreachable",
        [FINDING_ODD_RANK] = "odd_rank",
        [FINDING_FRAGMENTATION] = "fragmentation",
        [FINDING_HOST_GROWTH] = "host_growth",
        [FINDING_UNRELEASED_HANDLES] = "unreleased_handles",
        [FINDING_LATE_RELEASE] = "late_release",
    };

    return names[kind];
}

static int print_to(char **text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

static int print_to(char **text, const char *format, va_list arguments)
{
    if (vasprintf(text, format, arguments) >= 0)
        return 0;
    *text = NULL;
    return fail_no_memory();
}

struct finding *finding_add(finding_list *findings, enum finding_kind kind, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int status = array_push(findings, (struct finding){kind})
                     ?: print_to(&array_last(findings)->text, format, arguments);
    va_end(arguments);
    return status ? NULL : array_last(findings);
}

int finding_add_evidence(struct finding *finding, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int status = array_push(&finding->evidence, NULL)
                     ?: print_to(array_last(&finding->evidence), format, arguments);
    va_end(arguments);
    return status;
}

int finding_advise(struct finding *finding, const char *format, ...)
{
    va_list arguments;

    free(finding->advice);
    va_start(arguments, format);
    int status = print_to(&finding->advice, format, arguments);
    va_end(arguments);
    return status;
}

void findings_free(finding_list *findings)
{
    array_for_each (finding, findings) {
        array_for_each (sentence, &finding->evidence)
            free(*sentence);
        array_free(&finding->evidence);
        array_free(&finding->sites);
        free(finding->text);
        free(finding->advice);
    }
    array_free(findings);
}
