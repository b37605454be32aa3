/* Each line of stdin is a command. Its reply lists what the command did, as JSON objects. */
#pragma once

extern "C" {
#include "../../standin/include/acl.h"
#include "../../standin/launch/launch.h"
}

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <string>
#include <unistd.h>

#define CHECK(call) ((call) ? (fprintf(stderr, "%s failed\n", #call), exit(EXIT_FAILURE)) : (void)0)

struct Command {
    const char *name;
    void (*run)();
};

inline std::string notes;

/* The members of one object, with ' for ". */
__attribute__((format(printf, 1, 2))) inline void note(const char *format, ...)
{
    char text[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    notes += (notes.empty() ? "{" : ", {") + std::string(text) + "}";
}

inline unsigned long number(const void *address)
{
    return reinterpret_cast<unsigned long>(address);
}

inline char *device_memory(size_t size)
{
    void *memory;

    CHECK(aclrtMallocAlign32(&memory, size, ACL_MEM_MALLOC_NORMAL_ONLY));
    return static_cast<char *>(memory);
}

inline int converse(std::initializer_list<Command> commands)
{
    char line[64];

    CHECK(aclrtSetDevice(1));
    for (;;) {
        printf("{\"pid\": %d, \"tasks\": %ld, \"result\": [%s]}\n", getpid(),
               standin_launch_count(), notes.c_str());
        fflush(stdout);
        notes.clear();
        if (scanf("%63s", line) != 1 || !strcmp(line, "exit"))
            return EXIT_SUCCESS;
        const Command *command = commands.begin();
        while (command != commands.end() && strcmp(command->name, line) != 0)
            command++;
        CHECK(command == commands.end());
        command->run();
    }
}
