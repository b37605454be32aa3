#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static __thread char message[2048];

int fail(const char *format, ...)
{
    char composed[sizeof(message)]; /* an argument may be the previous message */
    int saved_errno = errno;
    va_list args;

    va_start(args, format);
    vsnprintf(composed, sizeof(composed), format, args);
    va_end(args);
    memcpy(message, composed, sizeof(message));
    errno = saved_errno;
    return -1;
}

int fail_no_memory(void)
{
    return fail("out of memory; free some on this host and try again");
}

const char *error_message(void)
{
    return message;
}
