/*
 * A job with a great many stacks or libraries. Each command gets one line in reply, as in
 * tests/workloads/job. The size of each block says where it came from.
 *
 *   stacks COUNT KEEP           allocates by way of the five digits of each of COUNT numbers
 *   load NUMBER PATH            loads a library
 *   call NUMBER                 has a plug-in keep a block, or frees a new one of a copy of the HAL
 *   unload NUMBER
 *   restart-counts
 */
#include "../../standin/include/acl.h"
#include "../../standin/include/hal.h"
#include "../../standin/include/standin.h"
#include "common.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DIGITS 5
#define STACK_COUNT 100000
#define STRIDE 7919 /* a prime, so that every digit varies and no number comes twice */
#define MAX_LIBRARIES 1000
#define SIZE_OF(number) (32 * ((size_t)(number) + 1))

typedef int step(unsigned number, unsigned rest, unsigned depth);

static step *const steps[10];
static bool keeps_blocks;
static void *libraries[MAX_LIBRARIES];

static OWN_FRAME int allocate(unsigned number)
{
    void *block;

    return halMemAlloc(&block, number + 1, HAL_DEVICE_FLAG(0, MODULE_APP)) ||
           (!keeps_blocks && halMemFree(block));
}

/* All frames are of one size, so that two stacks differ in nothing but a return address. */
#define DIGIT(digit)                                                                               \
    static OWN_FRAME int digit_##digit(unsigned number, unsigned rest, unsigned depth)             \
    {                                                                                              \
        return (digit) + 10 * (depth == DIGITS ? allocate(number)                                  \
                                               : steps[rest % 10](number, rest / 10, depth + 1));  \
    }
#define EACH_DIGIT(apply)                                                                          \
    apply(0) apply(1) apply(2) apply(3) apply(4) apply(5) apply(6) apply(7) apply(8) apply(9)
#define NAME(digit) digit_##digit,

EACH_DIGIT(DIGIT)
static step *const steps[10] = {EACH_DIGIT(NAME)};

static void walk_stacks(char *arguments)
{
    unsigned long count = strtoul(arguments, &arguments, 10);

    keeps_blocks = strtoul(arguments, NULL, 10);
    for (unsigned long i = 0; i < count; i++) {
        unsigned number = (unsigned)(i * STRIDE % STACK_COUNT);

        CHECK(steps[number % 10](number, number / 10, 1) != (int)number);
    }
}

static void call_library(void *library, size_t size)
{
    int (*plug_in)(size_t) = dlsym(library, "plug_in_allocate");
    __typeof__(halMemAlloc) *hal_allocate = dlsym(library, "halMemAlloc");
    __typeof__(halMemFree) *hal_free = dlsym(library, "halMemFree");
    void *block;

    CHECK(plug_in ? plug_in(size)
                  : hal_allocate(&block, size, HAL_DEVICE_FLAG(0, MODULE_APP)) || hal_free(block));
}

static void use_library(const char *command, char *arguments)
{
    unsigned long number = strtoul(arguments, &arguments, 10);

    CHECK(number >= MAX_LIBRARIES);
    if (!strcmp(command, "load"))
        CHECK(!(libraries[number] = dlopen(arguments + 1, RTLD_NOW | RTLD_DEEPBIND)));
    else if (!strcmp(command, "call"))
        call_library(libraries[number], SIZE_OF(number));
    else
        CHECK(strcmp(command, "unload") || dlclose(libraries[number]));
}

static void reply(void)
{
    printf("{\"pid\": %d, \"books\": ", getpid());
    standin_print_books(stdout);
    puts("}");
    fflush(stdout);
}

int main(void)
{
    char line[4096];

    for (reply(); fgets(line, sizeof(line), stdin); reply()) {
        char *arguments = line;

        line[strcspn(line, "\n")] = '\0';
        const char *command = strsep(&arguments, " ");
        if (!arguments)
            standin_restart_counts();
        else if (!strcmp(command, "stacks"))
            walk_stacks(arguments);
        else
            use_library(command, arguments);
    }
    return EXIT_SUCCESS;
}
