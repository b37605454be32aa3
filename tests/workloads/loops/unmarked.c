/*
 * Jobs with no marks.
 *
 *   unmarked serve N    loads a model and serves N requests, whose sizes vary
 *   unmarked random N   makes N allocations, each at a site that is drawn at random
 */
#include "../../standin/include/rt.h"
#include "../job/job.h"
#include "loop.h"

#include <string.h>

#define LAYERS 3
#define REQUESTS_PER_BATCH 4
#define REQUESTS_PER_LOG 50
#define RANDOM_SLOTS 64

/* The same numbers on every C library. */
static size_t draw(size_t limit)
{
    static unsigned short state[3] = {1, 2, 3};

    return (size_t)(erand48(state) * (double)limit);
}

static size_t any_size(void)
{
    return 1024 * (1 + draw(64));
}

#define SITE(name)                                                                                 \
    OWN_FRAME static void *name(void)                                                              \
    {                                                                                              \
        return allocate(any_size());                                                               \
    }

SITE(load_weights)
SITE(read_input)
SITE(run_layer)
SITE(make_workspace)
SITE(write_output)
SITE(write_log)

/* For --step-on symbol:, in the program and in a library. */
OWN_FRAME static void begin_batch(void)
{
    if (rtKernelLaunch("Batch", 1, NULL, 0, NULL, NULL))
        exit(EXIT_FAILURE);
}

OWN_FRAME static void serve_request(void)
{
    void *tensor = read_input();

    for (int layer = 0; layer < LAYERS; layer++) {
        void *next = run_layer();

        release(make_workspace());
        release(tensor);
        tensor = next;
    }
    release(write_output());
    release(tensor);
}

static void serve_requests(unsigned long count)
{
    for (int layer = 0; layer < 4 * LAYERS; layer++)
        load_weights();
    for (unsigned long request = 0; request < count; request++) {
        if (request % REQUESTS_PER_BATCH == 0)
            begin_batch();
        serve_request();
        if (request % REQUESTS_PER_LOG == REQUESTS_PER_LOG - 1)
            release(write_log());
    }
}

static void allocate_at_random(unsigned long count)
{
    static void *(*const sites[])(void) = {load_weights,   read_input,   run_layer,
                                           make_workspace, write_output, write_log};
    static void *slots[RANDOM_SLOTS];

    while (count--) {
        void **slot = &slots[draw(RANDOM_SLOTS)];

        if (*slot)
            release(*slot);
        *slot = sites[draw(sizeof(sites) / sizeof(sites[0]))]();
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    await_start();
    (strcmp(argv[1], "random") ? serve_requests : allocate_at_random)(strtoul(argv[2], NULL, 0));
    return EXIT_SUCCESS;
}
