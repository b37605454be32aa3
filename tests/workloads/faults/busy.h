/* A threaded job that leaves its functions in every way that a probe could upset. */
#pragma once

extern "C" {
#include "../../standin/include/acl.h"
#include "../../standin/include/standin.h"
}
#include "common.h"

#include <cstdint>

constexpr size_t STACK_SIZE = 256 << 10;

/* What happens while a thread is inside the HAL. Each level adds to the one before. */
enum class Daring {
    SIGNALS,  /* a handler on another stack maps memory and walks the stack */
    JUMPS,    /* longjmp leaves a call, whose result then never comes */
    SWITCHES, /* a coroutine yields to another, and a handler allocates */
};

/* One round of work. Its result depends on every step of the way, and is the same each time. */
struct Trick {
    const char *name;
    /* `higher_stack` lies above the thread's own, where the kernel takes its frames for older. */
    uint64_t (*run)(Daring daring, char *higher_stack);
};

extern const Trick tricks[4];

/* Cancels a thread inside the HAL, and tells whether its caller's destructor ran. */
bool cancel_in_call();

/* Answers the commands on stdin until it ends. */
extern "C" int busy_serve();
