/* What the job's commands share. */
#pragma once

#include "../../standin/include/acl.h"
#include "../../standin/include/rt.h"
#include "../../standin/include/standin.h"
#include "../own_frame.h"

/* Up to two numbers that follow the command's name, and all that follows it as text. */
struct arguments {
    unsigned long first, second;
    const char *text;
};

/* What `run` returns is the reply's "result". A table ends with an empty entry. */
struct command {
    const char *name;
    long (*run)(const struct arguments *arguments);
};

extern const struct command memory_commands[], thread_commands[], stack_commands[], mark_commands[],
    process_commands[], virtual_commands[], request_commands[];

/* Answers the commands on stdin, and exits when it ends. */
__attribute__((noreturn)) void serve(void);
/* Prints one line of JSON: the pid, `result` and the HAL's books. */
void reply(long result);
/* Ends the job unless `status` is `expected`. */
void expect_status(int status, int expected, const char *call);

#define CHECK(call) expect_status(call, 0, #call)
#define UNUSED __attribute__((unused))

/* Allocates a block that is never freed. Its value is the line that a stack should name. */
#define KEEP(size)                                                                                 \
    __extension__({                                                                                \
        void *kept;                                                                                \
        CHECK(aclrtMallocAlign32(&kept, size, ACL_MEM_MALLOC_NORMAL_ONLY));                        \
        (long)__LINE__;                                                                            \
    })

long keep_in_cxx(unsigned long size);
