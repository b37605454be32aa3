/* Answers each line, "COMMAND [NUMBER]", with its counts as JSON. Doing so allocates nothing. */
#include "heap_job.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_long allocations, frees, failures, live_bytes;
static size_t minimum;
static char kept_list[4096];
static char **arguments;

void *given(void *block, size_t size)
{
    REQUIRE(block);
    if (size >= minimum) {
        allocations++;
        live_bytes += (long)size;
    }
    return block;
}

void taken(size_t size)
{
    if (size >= minimum) {
        frees++;
        live_bytes -= (long)size;
    }
}

void refused(void)
{
    failures++;
}

void kept(const char *function, size_t size)
{
    size_t used = strlen(kept_list);

    if (size >= minimum)
        snprintf(kept_list + used, sizeof(kept_list) - used, "%s[\"%s\", %zu]", used ? ", " : "",
                 function, size);
}

__attribute__((noinline)) void wipe_stack(void)
{
    char below[16384];

    explicit_bzero(below, sizeof(below));
}

static long restart_counts(long unused)
{
    allocations = frees = failures = live_bytes = 0;
    *kept_list = '\0';
    return unused;
}

static long set_minimum(long size)
{
    minimum = (size_t)size;
    return size;
}

static long leave(long status)
{
    exit((int)status);
}

/* The child takes over the conversation until it exits. Its status is the parent's result. */
static long fork_child(long unused)
{
    pid_t child = fork();
    int status;

    if (!child)
        return restart_counts(unused);
    REQUIRE(waitpid(child, &status, 0) == child);
    return status;
}

static void *exec_again(void *unused)
{
    execv("/proc/thread-self/exe", arguments);
    abort();
    return unused;
}

static long exec_self(long from_thread)
{
    pthread_t thread;

    if (!from_thread)
        exec_again(NULL);
    REQUIRE(!pthread_create(&thread, NULL, exec_again, NULL));
    return pthread_join(thread, NULL);
}

static const struct {
    const char *name;
    long (*run)(long);
} commands[] = {
    {"restart-counts", restart_counts},
    {"minimum", set_minimum},
    {"exit", leave},
    {"end-main-thread", end_main_thread},
    {"fork", fork_child},
    {"exec", exec_self},
    {"forms", call_each_form},
    {"calloc", call_calloc},
    {"operators", call_operators},
    {"mappings", map_and_unmap},
    {"throw", throw_from_new},
    {"churn", churn_in_threads},
    {"lose", lose},
    {"hide", hide_pointers},
    {"touch", touch},
    {"eat", eat},
    {"start-waiters", start_waiters},
    {"disturbances", count_disturbances},
    {"get-stuck", get_stuck},
    {"signals", count_signals},
};

static void reply(long result)
{
    static char line[sizeof(kept_list) + 256];
    int length = snprintf(line, sizeof(line),
                          "{\"pid\": %d, \"result\": %ld, \"allocations\": %ld, \"frees\": %ld, "
                          "\"failed\": %ld, \"live_bytes\": %ld, \"kept\": [%s]}\n",
                          getpid(), result, allocations, frees, failures, live_bytes, kept_list);

    REQUIRE(write(STDOUT_FILENO, line, (size_t)length) == length);
}

void *serve(void *unused)
{
    static char line[64];

    reply(0);
    for (size_t length = 0; read(STDIN_FILENO, &line[length], 1) == 1; length++) {
        if (line[length] != '\n')
            continue;
        line[length] = '\0';
        size_t name_length = strcspn(line, " "), row = 0;
        long number = strtol(line + name_length, NULL, 10);

        line[name_length] = '\0';
        while (strcmp(commands[row].name, line) != 0)
            REQUIRE(++row < sizeof(commands) / sizeof(*commands));
        long result = commands[row].run(number);
        wipe_stack();
        reply(result);
        length = (size_t)-1;
    }
    exit(EXIT_SUCCESS);
    return unused;
}

int main(int argc, char **argv)
{
    (void)argc;
    arguments = argv;
    serve(NULL);
}
