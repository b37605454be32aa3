#include "program.h"

#include "base/text.h"
#include "cli/commands.h"
#include "harness.h"

#include <cjson/cJSON.h>
#include <getopt.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unistr.h>

#define MAX_WORDS 64

int program_parse(struct options *options, char *words, const char *separators)
{
    static char *argv[MAX_WORDS + 1] = {"msleaks-bpf"};
    int argc = 1;

    /* getopt forgets the last line only when it is called like this. */
    optind = 0;
    require(getopt(argc, argv, "-") == -1);
    while (argc < MAX_WORDS && words)
        argv[argc++] = strsep(&words, separators);
    argv[argc] = NULL;
    return options_parse(options, argc, argv);
}

static void check_output(int fd, bool is_json)
{
    size_t size = (size_t)lseek(fd, 0, SEEK_END);

    if (!size)
        return;
    char *text = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    require(text != MAP_FAILED);
    require(!u8_check((uint8_t *)text, size));
    require(!memchr(text, '\033', size));
    if (is_json) {
        cJSON *document = cJSON_ParseWithLength(text, size);

        require(document);
        cJSON_Delete(document);
    }
    munmap(text, size);
}

static void check_messages(const char *messages, int status)
{
    require(status == EXIT_FINE || strlen(messages) > strlen("msleaks-bpf: \n"));
    /* Only at its start, since a message can quote the input. */
    require(!text_starts_with(messages, "msleaks-bpf: cannot store a record"));
    require(!text_starts_with(messages, "msleaks-bpf: out of memory;"));
}

int program_run(const struct options *options)
{
    FILE *real_out = stdout, *real_error = stderr;
    const struct command_row *row = command_rows;
    char *messages;
    size_t size;

    require(options->command & READERS);
    while (row->command != options->command)
        row++;
    stdout = fdopen(fuzz_create("stdout"), "w");
    stderr = open_memstream(&messages, &size);
    int status = row->run(options);
    fflush(stdout);
    check_output(fileno(stdout), options->json && status == EXIT_FINE);
    fclose(stdout);
    fclose(stderr);
    stdout = real_out;
    stderr = real_error;
    check_messages(messages, status);
    free(messages);
    fuzz_remove(PROGRAM_OUTPUT);
    return status;
}

int program_run_line(const char *line)
{
    char *words = strdup(line);
    struct options options;

    require(!program_parse(&options, words, " "));
    int status = program_run(&options);
    options_free(&options);
    free(words);
    return status;
}
