#include "cli/inputs.h"

#include "base/error.h"

#include <unistd.h>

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

int inputs_open(struct inputs *inputs, const struct options *options, const char *const *words,
                size_t count)
{
    char path[PATH_MAX];
    const char *step = split_step(words[0], path, sizeof(path));

    *inputs = (struct inputs){.capture.fd = -1, .options = *options};
    if (count > 1)
        return fail("give one input");
    if ((step && choose_step(inputs, words[0], step)) ||
        capture_file_open(&inputs->capture, path)) {
        inputs_close(inputs);
        return -1;
    }
    return 0;
}

void inputs_close(struct inputs *inputs)
{
    if (inputs->capture.fd >= 0)
        close(inputs->capture.fd);
    array_free(&inputs->step.spans);
}
