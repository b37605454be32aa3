/*
 * For each line "LIBRARY SIZE COUNT", loads the library, has it keep blocks, and unloads it. The
 * result is where its code was.
 */
#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static size_t run_library(char *line)
{
    void *library = dlopen(strsep(&line, " "), RTLD_NOW);
    int (*keep)(size_t) = library ? dlsym(library, "keep") : NULL;

    if (!keep || !line)
        errx(EXIT_FAILURE, "cannot load the library");
    size_t size = strtoul(line, &line, 10);
    for (long count = strtol(line, NULL, 10); count > 0; count--)
        if (keep(size))
            errx(EXIT_FAILURE, "cannot allocate");
    dlclose(library);
    return (size_t)keep;
}

int main(void)
{
    char line[4096];

    for (size_t result = 0;; result = run_library(line)) {
        printf("{\"pid\": %d, \"result\": %zu}\n", getpid(), result);
        if (fflush(stdout) || !fgets(line, sizeof(line), stdin))
            return EXIT_SUCCESS;
    }
}
