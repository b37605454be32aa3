/*
 * Prints a job's allocations, launches and marks as they happen, or from a capture.
 *
 *     cc -o activity activity.c $(pkg-config --cflags --libs msleaks)
 *     sudo ./activity PID        or        ./activity CAPTURE
 */
#include <inttypes.h>
#include <msleaks/activity.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define BUFFER_SIZE 65536

static struct msleaks_activity *activity;

static void check(int result)
{
    if (result != MSLEAKS_OK) {
        fprintf(stderr, "activity: %s\n", msleaks_error_message());
        exit(EXIT_FAILURE);
    }
}

/* The job chose these bytes, so keep them from steering the terminal. */
static void print_line(const char *text)
{
    for (text = text ? text : "-"; *text; text++)
        putchar(*text >= ' ' && *text <= '~' ? *text : '?');
    putchar('\n');
}

static void print_record(const struct msleaks_record *record)
{
    if (record->kind == MSLEAKS_KIND_MEMORY) {
        const struct msleaks_memory *memory = (const struct msleaks_memory *)record;

        if (memory->operation == MSLEAKS_ALLOCATE)
            printf("allocate 0x%" PRIx64 " %" PRIu64 "\n", memory->address, memory->bytes);
        else if (memory->operation == MSLEAKS_RELEASE)
            printf("release 0x%" PRIx64 "\n", memory->address);
    } else {
        fputs(record->kind == MSLEAKS_KIND_LAUNCH ? "launch " : "marker ", stdout);
        print_line(msleaks_record_name(record));
    }
}

static void *request(void *context, size_t needed, size_t *size)
{
    (void)context;
    *size = needed > BUFFER_SIZE ? needed : BUFFER_SIZE;
    return malloc(*size);
}

static void complete(void *context, void *buffer, size_t size, size_t used)
{
    const struct msleaks_record *record = NULL;

    (void)context, (void)size;
    while ((record = msleaks_record_next(buffer, used, record)))
        print_record(record);
    fflush(stdout);
    free(buffer);
}

static void stop(int number)
{
    (void)number;
    msleaks_activity_stop(activity); // NOLINT(bugprone-signal-handler): it only sets a flag
}

int main(int argc, char **argv)
{
    struct msleaks_options options = {.size = sizeof(options), .flush_period_ms = 200};
    struct msleaks_status status = {.size = sizeof(status)};
    char *rest;

    if (argc != 2) {
        fputs("usage: activity PID|CAPTURE\n", stderr);
        return 2;
    }
    int32_t pid = (int32_t)strtol(argv[1], &rest, 10);
    options.capture = *rest ? argv[1] : NULL;
    options.pids = &pid;
    options.pid_count = *rest ? 0 : 1;

    check(msleaks_activity_open(&options, &activity));
    check(msleaks_activity_register(activity, request, complete, NULL));
    check(msleaks_activity_enable(activity, MSLEAKS_KIND_MEMORY));
    check(msleaks_activity_enable(activity, MSLEAKS_KIND_LAUNCH));
    check(msleaks_activity_enable(activity, MSLEAKS_KIND_MARKER));
    signal(SIGINT, stop);
    check(msleaks_activity_start(activity));
    fputs("Started.\n", stderr);
    check(msleaks_activity_wait(activity, -1));
    signal(SIGINT, SIG_DFL);

    check(msleaks_activity_status(activity, &status));
    fprintf(stderr, "%" PRIu64 " records, %" PRIu64 " dropped, %" PRIu64 " lost\n",
            status.delivered, status.dropped, status.lost);
    check(msleaks_activity_close(activity));
    return 0;
}
