#include "stack/demangle.h"

#include "base/util.h"

/* Without this, libiberty declares a basename() that conflicts with glibc's. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

/* The demangler's stack grows with the symbol. Its own limit, 1024, is too low for PyTorch. */
#define MAX_SYMBOL_SIZE 8192

struct output {
    char *next;
    size_t room;
    jmp_buf full;
};

/* A short symbol can expand without bound. The demangler holds no memory, so it can be left. */
static void append(const char *text, size_t length, void *context)
{
    struct output *output = context;
    size_t taken = MIN(length, output->room);

    memcpy(output->next, text, taken);
    output->next += taken;
    output->room -= taken;
    *output->next = '\0';
    if (taken < length)
        longjmp(output->full, 1);
}

static bool demangle_cxx(const char *symbol, struct output *output)
{
    if (setjmp(output->full))
        return true;
    return cplus_demangle_v3_callback(symbol, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append, output);
}

static void remove_suffixes(char *symbol)
{
    static const char *const suffixes[] = {"@",           ".cold",      ".part.", ".isra.",
                                           ".constprop.", ".lto_priv.", ".llvm.", ".localalias"};

    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        char *suffix = strstr(symbol, suffixes[i]);
        if (suffix && suffix != symbol)
            *suffix = '\0';
    }
}

void demangle(const char *symbol, char *name, size_t size)
{
    struct output output = {.next = name, .room = size - 1};
    char bare[MAX_SYMBOL_SIZE];

    snprintf(bare, sizeof(bare), "%s", symbol);
    remove_suffixes(bare);
    if (strncmp(bare, "_Z", 2) || !demangle_cxx(bare, &output))
        snprintf(name, size, "%s", bare);
}
