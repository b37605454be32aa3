#include "analysis/verdict.h"

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[VERDICT_COUNT] = {
        [VERDICT_UNKNOWN] = "unknown",     [VERDICT_LEAK] = "leak",
        [VERDICT_BOUNDED] = "bounded",     [VERDICT_LATE_RELEASE] = "late_release",
        [VERDICT_STARTUP] = "startup",     [VERDICT_CACHE] = "cache",
        [VERDICT_TRANSIENT] = "transient",
    };

    return names[verdict];
}
