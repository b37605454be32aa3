#include "busy.h"

#include <csetjmp>
#include <csignal>
#include <cstring>
#include <ctime>
#include <execinfo.h>
#include <memory>
#include <new>
#include <pthread.h>
#include <stdexcept>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>
#include <vector>

namespace
{

thread_local uint64_t trail;

void pass(uint64_t place)
{
    trail = trail * 1000003 + place;
}

OWN_FRAME void *take(size_t size)
{
    void *block;

    CHECK(aclrtMallocAlign32(&block, size, ACL_MEM_MALLOC_NORMAL_ONLY));
    return block;
}

/* Device and heap memory, until its scope ends. */
class Buffer
{
  public:
    explicit Buffer(size_t size) : device(take(size)), host(size, static_cast<char>(size / 32))
    {
    }
    Buffer(const Buffer &) = delete;
    Buffer &operator=(const Buffer &) = delete;
    ~Buffer()
    {
        pass(host.size() + static_cast<unsigned char>(host.back()));
        CHECK(aclrtFree(device));
    }

  private:
    void *device;
    std::vector<char> host;
};

OWN_FRAME void throw_from(unsigned depth) // NOLINT(misc-no-recursion)
{
    Buffer buffer(1024 + 32 * depth);

    if (!depth)
        throw std::runtime_error("from the innermost frame");
    throw_from(depth - 1);
}

uint64_t throw_exceptions(Daring, char *)
{
    volatile size_t too_much = SIZE_MAX / 4;

    trail = 0;
    try {
        throw_from(2);
    } catch (const std::runtime_error &error) {
        pass(strlen(error.what()));
    }
    try {
        Buffer buffer(2048);
        operator delete(operator new(too_much));
    } catch (const std::bad_alloc &) {
        pass(1);
    }
    return trail;
}

jmp_buf landing;

OWN_FRAME void jump_from(unsigned depth) // NOLINT(misc-no-recursion)
{
    CHECK(aclrtFree(take(3072)));
    pass(depth);
    if (depth > 1)
        jump_from(depth - 1);
    if (depth == 1)
        longjmp(landing, 1);
    pass(0);
}

uint64_t jump(Daring daring, char *)
{
    trail = 0;
    if (!setjmp(landing))
        jump_from(3);
    if (daring >= Daring::JUMPS && !setjmp(landing)) {
        standin_visit_next_call([] { longjmp(landing, 1); });
        take(3104);
        pass(2);
    }
    pass(3);
    return trail;
}

/* As a profiler's does. */
void on_signal(int)
{
    void *frames[16];
    void *page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(page == MAP_FAILED || munmap(page, 4096));
    CHECK(backtrace(frames, 16) < 2);
}

void allocate_on_signal(int)
{
    Buffer buffer(4128);
}

void handle(int number, void (*handler)(int))
{
    struct sigaction action = {};

    action.sa_handler = handler;
    action.sa_flags = SA_ONSTACK | SA_RESTART;
    CHECK(sigaction(number, &action, nullptr));
}

/* The timer's signals come anywhere, also inside malloc and on a probed instruction. */
void start_signals(char *stack)
{
    const timespec period = {0, 3000000};
    const itimerspec periods = {period, period};
    const stack_t alternate = {stack, 0, STACK_SIZE};
    sigevent event = {};
    timer_t timer;

    on_signal(0); /* the first backtrace loads a library */
    CHECK(sigaltstack(&alternate, nullptr));
    handle(SIGPROF, on_signal);
    handle(SIGALRM, allocate_on_signal);
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SIGPROF;
    event._sigev_un._tid = gettid();
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) ||
          timer_settime(timer, 0, &periods, nullptr));
}

uint64_t take_signals(Daring daring, char *higher_stack)
{
    static thread_local bool started;

    if (!started)
        start_signals(higher_stack);
    started = true;
    trail = 0;
    standin_visit_next_call([] { pass(raise(SIGPROF) + 1); });
    Buffer first(4096);
    if (daring >= Daring::SWITCHES)
        standin_visit_next_call([] { raise(SIGALRM); });
    Buffer second(4160);
    return trail;
}

ucontext_t scheduler, coroutines[2], *running;
bool yields_in_calls;

void yield()
{
    pass(static_cast<uint64_t>(running - coroutines));
    CHECK(swapcontext(running, &scheduler));
}

OWN_FRAME void be_coroutine()
{
    if (yields_in_calls)
        standin_visit_next_call(yield);
    Buffer buffer(5120 + 32 * static_cast<size_t>(running - coroutines));
    yield();
}

uint64_t switch_contexts(Daring daring, char *higher_stack)
{
    static char lower_stack[STACK_SIZE];

    trail = 0;
    yields_in_calls = daring >= Daring::SWITCHES;
    for (ucontext_t &context : coroutines) {
        CHECK(getcontext(&context));
        context.uc_stack = {&context == coroutines ? lower_stack : higher_stack, 0, STACK_SIZE};
        context.uc_link = &scheduler;
        makecontext(&context, be_coroutine, 0);
    }
    for (int turn = 0; turn < (yields_in_calls ? 6 : 4); turn++) {
        running = &coroutines[turn % 2];
        CHECK(swapcontext(&scheduler, running));
    }
    return trail;
}

void *be_cancelled(void *destroyed)
{
    std::shared_ptr<void> guard(destroyed, [](void *flag) { *static_cast<bool *>(flag) = true; });

    standin_visit_next_call([] { pause(); });
    return take(6144);
}

} // namespace

bool cancel_in_call()
{
    bool destroyed = false;
    pthread_t thread;

    CHECK(pthread_create(&thread, nullptr, be_cancelled, &destroyed) || pthread_cancel(thread) ||
          pthread_join(thread, nullptr));
    return destroyed;
}

const Trick tricks[] = {{"exceptions", throw_exceptions},
                        {"longjmp", jump},
                        {"signals", take_signals},
                        {"swapcontext", switch_contexts}};
