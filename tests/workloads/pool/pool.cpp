/*
 * A steerable job on torch_npu's pools. It runs the commands given as arguments, or else replies
 * once and reads them from stdin. Each reply has the HAL's books and the pools' own figures.
 * A command that runs out of memory catches the error, counts it in "ooms" and gives -1.
 */
#include "../../standin/torch_npu/torch_npu.h"

extern "C" {
#include "../../standin/include/acl.h"
#include "../../standin/include/mstx.h"
#include "../../standin/include/rt.h"
#include "../../standin/include/standin.h"
}

#include <cstdlib>
#include <cstring>
#include <map>
#include <stdexcept>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#ifdef __clang__
#define OWN_FRAME __attribute__((noinline, disable_tail_calls))
#else
#define OWN_FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

using namespace c10_npu;

struct Arguments {
    unsigned long first, second;
    const char *text;
};

/* Never destroyed: what is held at the exit stays live. */
static auto &tensors = *new std::map<long, c10::DataPtr>;
static long last_id, ooms;
static bool device_chosen;

static void choose_device(int device)
{
    if (!device_chosen)
        aclInit(nullptr);
    device_chosen = true;
    SetDevice(device);
}

static c10::DataPtr new_tensor(size_t size)
{
    return NPUCachingAllocator::allocator.load()->allocate(size);
}

/* Gives the tensor's id. They count from 1. */
static long hold(c10::DataPtr tensor)
{
    tensors.emplace(++last_id, std::move(tensor));
    return last_id;
}

/* These three are sites that tests can tell apart. Each takes SIZE [COUNT]. */
#define SITE(name)                                                                                 \
    extern "C" OWN_FRAME long name(const Arguments &given)                                         \
    {                                                                                              \
        unsigned long made = 0;                                                                    \
        do                                                                                         \
            hold(new_tensor(given.first));                                                         \
        while (++made < given.second);                                                             \
        return last_id;                                                                            \
    }

SITE(make_tensor)
SITE(make_weight)
SITE(make_activation)

extern "C" OWN_FRAME long use_workspace(const Arguments &given)
{
    NPUWorkspaceAllocator::malloc_with_stream(given.first, given.second ? given.second : 0x1000);
    return 0;
}

extern "C" OWN_FRAME long allocate_outside_pool(const Arguments &given)
{
    void *kept;

    return aclrtMallocAlign32(&kept, given.first, ACL_MEM_MALLOC_NORMAL_ONLY);
}

extern "C" OWN_FRAME long keep_on_host(const Arguments &given)
{
    static void *volatile kept;

    kept = malloc(given.first);
    return !kept;
}

static long launch_kernels(const Arguments &given)
{
    long launched = 0;

    for (unsigned long i = 0; i < given.first; i++)
        launched += !rtKernelLaunchFwk("add", &launched, sizeof(launched), 0, nullptr);
    return launched;
}

/* The child takes the commands until it exits. */
static long fork_and_wait(const Arguments & /*given*/)
{
    pid_t child = fork();
    int status = 0;

    if (child > 0)
        waitpid(child, &status, 0);
    return child < 0 ? -1 : status;
}

/* Sizes from bytes to tens of MiB, with some frees that wait for another stream. */
extern "C" OWN_FRAME void churn(unsigned long rounds, unsigned seed)
{
    std::vector<std::unique_ptr<c10::DataPtr>> slots(24);

    for (unsigned long round = 0; round < rounds; round++) {
        auto &slot = slots[rand_r(&seed) % slots.size()];
        size_t largest = size_t{1} << rand_r(&seed) % 26;

        slot.reset();
        slot = std::make_unique<c10::DataPtr>(new_tensor(1 + rand_r(&seed) % largest));
        if (round % 5 == 0)
            NPUCachingAllocator::recordStream(*slot, 0x2000);
        if (round % 32 == 31)
            npuSynchronizeDevice();
    }
}

static long churn_in_threads(const Arguments &given)
{
    std::vector<std::thread> threads;

    for (unsigned seed = 1; seed <= given.second; seed++)
        threads.emplace_back([&given, seed] {
            SetDevice(0);
            churn(given.first, seed);
        });
    for (std::thread &thread : threads)
        thread.join();
    return 0;
}

static long free_tensors(const Arguments &given)
{
    long freed = 0;

    for (auto id = static_cast<long>(given.first); id <= last_id;
         id += static_cast<long>(given.second)) {
        freed += static_cast<long>(tensors.erase(id));
        if (!given.second)
            break;
    }
    return freed;
}

/* What must not be taken for a pool giving up. */
static long ask_and_throw(const Arguments & /*given*/)
{
    size_t free, total;

    aclrtGetMemInfo(1, &free, &total);
    try {
        throw std::runtime_error("the batch does not fit what is free");
    } catch (const std::exception &) {
        return 0;
    }
}

/* As when an error crosses to another thread, and is thrown anew with the same text. */
static long allocate_and_rethrow(const Arguments &given)
{
    try {
        return make_tensor(given);
    } catch (const c10::Error &error) {
        throw c10::Error(error.what());
    }
}

/* An allocator from outside libtorch_npu.so, which goes straight to the runtime. */
static struct Uncached : c10::Allocator {
    c10::DataPtr allocate(size_t size) override
    {
        void *address = nullptr;

        aclrtMallocAlign32(&address, size, ACL_MEM_MALLOC_NORMAL_ONLY);
        return {address, {address, [](void *context) { aclrtFree(context); }}, 20, 0};
    }
} uncached;

static long set_variable(const Arguments &given)
{
    const char *value = strchr(given.text, '=');

    return setenv(std::string(given.text, value).c_str(), value + 1, 1);
}

#define DO(statement)                                                                              \
    []([[maybe_unused]] const Arguments &given) -> long {                                          \
        statement;                                                                                 \
        return 0;                                                                                  \
    }

static const struct {
    const char *name;
    long (*run)(const Arguments &given);
    bool before_device; /* the others open device 0 if none was chosen */
} commands[] = {
    {"setenv", set_variable, true},                                     /* NAME=VALUE */
    {"device", DO(choose_device(static_cast<int>(given.first))), true}, /* USER_ID */
    {"capacity", DO(standin_set_device_capacity(given.first)), true},   /* BYTES */
    {"restart-counts", DO(standin_restart_counts(); standin_restart_pool_counts()), true},
    {"foreign-allocator", DO(NPUCachingAllocator::allocator = &uncached), true},
    {"mute-frees", DO(standin_mute_frees())},
    {"exit", DO(exit(static_cast<int>(given.first))), true}, /* STATUS */
    {"stream", DO(SetStream(given.first))},                  /* STREAM */
    {"tensor", make_tensor},
    {"weight", make_weight},
    {"activation", make_activation},
    {"rethrow", allocate_and_rethrow}, /* SIZE */
    {"free", free_tensors},            /* ID [STRIDE] */
    {"record-stream",                  /* ID STREAM */
     DO(NPUCachingAllocator::recordStream(tensors.at(static_cast<long>(given.first)),
                                          given.second))},
    {"synchronize", DO(npuSynchronizeDevice())},
    {"empty-cache", DO(NPUCachingAllocator::emptyCache())},
    {"fraction", DO(NPUCachingAllocator::setMemoryFraction(atof(given.text)))}, /* 0.5 */
    {"workspace", use_workspace},                                               /* SIZE [STREAM] */
    {"outside", allocate_outside_pool},                                         /* SIZE */
    {"churn", DO(churn(given.first, given.second))},                            /* ROUNDS SEED */
    {"threads", churn_in_threads},                                              /* ROUNDS THREADS */
    {"host", keep_on_host},                                                     /* SIZE */
    {"launch", launch_kernels},                                                 /* COUNT */
    {"fork", fork_and_wait, true},
    {"ask-and-throw", ask_and_throw},
    {"step-start", DO(mstxRangeStartA("step start", nullptr))},
    {"step-end", DO(mstxRangeEnd(0))},
};

static void reply(long result)
{
    printf("{\"pid\": %d, \"result\": %ld, \"ooms\": %ld, \"books\": ", getpid(), result, ooms);
    standin_print_books(stdout);
    fputs(", \"pools\": ", stdout);
    standin_print_pools(stdout);
    puts("}");
    fflush(stdout);
}

static long run_command(char *line)
{
    const char *name = strsep(&line, " ");
    Arguments given = {0, 0, line ? line : ""};
    char *rest;

    given.first = strtoul(given.text, &rest, 0);
    given.second = strtoul(rest, nullptr, 0);
    for (const auto &command : commands) {
        if (strcmp(command.name, name))
            continue;
        if (!command.before_device && !device_chosen)
            choose_device(0);
        try {
            return command.run(given);
        } catch (const c10::Error &error) {
            if (!strstr(error.what(), "out of memory"))
                throw;
            ooms++;
            return -1;
        }
    }
    fprintf(stderr, "pool: no command '%s'\n", name);
    exit(EXIT_FAILURE);
}

int main(int argc, char **argv) // NOLINT(bugprone-exception-escape): a test's mistake should abort
{
    char line[4096];

    for (int i = 1; i < argc; i++)
        reply(run_command(argv[i]));
    if (argc > 1)
        return EXIT_SUCCESS;
    reply(0);
    while (fgets(line, sizeof(line), stdin)) {
        line[strcspn(line, "\n")] = '\0';
        reply(run_command(line));
    }
    return EXIT_SUCCESS;
}
