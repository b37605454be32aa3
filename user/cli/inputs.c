#include "cli/inputs.h"

#include "base/error.h"
#include "cli/console.h"
#include "cli/run_captures.h"
#include "cli/segment_inputs.h"

#include <sys/stat.h>
#include <unistd.h>

struct input {
    char path[PATH_MAX];
    const char *step; /* or NULL */
};

/* Gives the text after the @, or NULL. A path that exists is never split. */
static const char *split_step(const char *word, char *path, size_t size)
{
    const char *at = strrchr(word, '@');

    if (!at || !at[1] || at[1 + strspn(at + 1, "0123456789-")] || !access(word, F_OK))
        at = NULL;
    snprintf(path, size, "%.*s", (int)(at ? (size_t)(at - word) : strlen(word)), word);
    return at ? at + 1 : NULL;
}

static int choose_step(struct inputs *inputs, const char *word, const char *step)
{
    if (inputs->options.filter.steps.spans.count)
        return fail("%s names a step and so does --steps; give only one of them", word);
    if (step_choice_add(&inputs->step, step))
        return fail("%s: '%s' is not valid; expected %s", word, step, error_message());
    inputs->options.filter.steps = inputs->step;
    return 0;
}

/* Gives 1 if the folder's newest run has an id. */
static int add_run(struct sources *sources, const char *folder)
{
    capture_list captures;
    int result = run_captures_list(folder, &captures);

    /* Listing the folder again for each of many tracers would be quadratic. */
    if (!result && captures.count && captures.items->stamp == array_last(&captures)->stamp)
        result = add_segments_of(sources, captures.items->path, folder);
    else
        array_for_each (capture, &captures)
            result = result ?: add_named_file(sources, capture->path, folder);
    result = result ?: captures.count > 0;
    array_free(&captures);
    return result;
}

static int add_input(struct sources *sources, const char *input)
{
    char path[PATH_MAX + sizeof(struct export_path)];
    struct export_path name;
    struct stat status;
    size_t found;

    if (stat(input, &status) || !S_ISDIR(status.st_mode))
        return add_named_file(sources, input, input);
    int has_run = add_run(sources, input);
    if (has_run)
        return MIN(has_run, 0);
    if (newest_capture(input, &name)) {
        snprintf(path, sizeof(path), "%.*s/%s", PATH_MAX - 1, input, name.text);
        return add_segments_of(sources, path, input);
    }
    if (sources_add_folder(sources, input, &found))
        return -1;
    if (found)
        return 0;
    return fail("%s holds no capture (leaks_capture_*.mslk) and no dump (leaks_dump_* or "
                "memscope_dump_*); give the folder that a recording wrote to, or the files",
                input);
}

static void say_left_out(const struct source *source)
{
    console_say("msleaks-bpf: %s is of an earlier run, and is left out; name it to read it",
                source->name);
}

static int open_all(struct inputs *inputs, struct input *list, const char *const *words,
                    size_t count)
{
    struct sources sources = {.left_out = say_left_out};
    int result = 0;

    for (size_t i = 0; i < count && !result; i++) {
        list[i].step = split_step(words[i], list[i].path, sizeof(list[i].path));
        if (strcmp(list[i].step ?: "", list->step ?: ""))
            result = fail("%s and %s name different steps, but inputs are read as one run; give "
                          "each the same @STEP, or use compare",
                          words[0], words[i]);
        else
            result = add_input(&sources, list[i].path);
    }
    if (!result && !sources.list.count)
        result = fail("none of the inputs is left; give the folder");
    if (!result && !(list->step && choose_step(inputs, words[0], list->step)))
        inputs->capture.fd =
            sources_open(&sources, inputs->capture.path, sizeof(inputs->capture.path));
    sources_free(&sources);
    return inputs->capture.fd < 0 ? -1 : 0;
}

int inputs_open(struct inputs *inputs, const struct options *options, const char *const *words,
                size_t count)
{
    struct input *list = calloc(count, sizeof(*list));

    *inputs = (struct inputs){.capture.fd = -1, .options = *options};
    int result = list ? open_all(inputs, list, words, count) : fail_no_memory();
    free(list);
    if (result)
        inputs_close(inputs);
    return result;
}

void inputs_close(struct inputs *inputs)
{
    if (inputs->capture.fd >= 0)
        close(inputs->capture.fd);
    array_free(&inputs->step.spans);
}
