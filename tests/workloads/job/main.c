/*
 * A job that tests steer. It runs the commands given as arguments, or else replies once to show
 * that it is ready and reads commands from stdin. Each is a name and its arguments, such as
 * "hold 3 4096", and gets one line in reply.
 */
#include "job.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void expect_status(int status, int expected, const char *call)
{
    if (status != expected) {
        fprintf(stderr, "job: %s gave %d, not %d\n", call, status, expected);
        exit(EXIT_FAILURE);
    }
}

void reply(long result)
{
    printf("{\"pid\": %d, \"result\": %ld, \"books\": ", getpid(), result);
    standin_print_books(stdout);
    puts("}");
    fflush(stdout);
}

static const struct command *find_command(const char *name)
{
    static const struct command *const tables[] = {
        memory_commands,  thread_commands,  stack_commands,   mark_commands,
        process_commands, virtual_commands, request_commands, NULL};

    for (const struct command *const *table = tables; *table; table++)
        for (const struct command *command = *table; command->name; command++)
            if (!strcmp(command->name, name))
                return command;
    fprintf(stderr, "job: no command '%s'\n", name);
    exit(EXIT_FAILURE);
}

OWN_FRAME static void run_command(char *line)
{
    const struct command *command = find_command(strsep(&line, " "));
    struct arguments arguments = {.text = line ? line : ""};
    char *rest;

    arguments.first = strtoul(arguments.text, &rest, 0);
    arguments.second = strtoul(rest, NULL, 0);
    reply(command->run(&arguments));
}

void serve(void)
{
    char *line = NULL;
    size_t capacity = 0;

    reply(0);
    while (getline(&line, &capacity, stdin) > 0) {
        line[strcspn(line, "\n")] = '\0';
        run_command(line);
    }
    exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
    if (argc == 1)
        serve();
    for (int i = 1; i < argc; i++)
        run_command(argv[i]);
    return EXIT_SUCCESS;
}
