#include "probe/custom_probe.h"

#include "base/error.h"
#include "calls/custom.h"

#include <stdio.h>
#include <string.h>

#define FORM "LIBRARY:ALLOC(WORD,...)[=status]:FREE(WORD,...)[=status]"
#define SYMBOL_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$"
#define STATUS_SUFFIX "=status"
/* As many as arm64 passes in registers. The planner refuses x86-64's last two. */
#define MAX_POSITIONS 8

struct role {
    const char *words[CUSTOM_ARGUMENTS];
    enum custom_argument required;
    const char *by_default; /* PyTorch's pluggable allocator */
    const char *expected;
};

static const struct role alloc_role = {
    {"out", "size", "device", "stream"},
    CUSTOM_SIZE,
    "(size,device,stream)",
    "ALLOC has size, and may have device, stream and out, each once, with _ for any other",
};
static const struct role free_role = {
    {"address"},
    CUSTOM_ADDRESS,
    "(address)",
    "FREE has address once, with _ for any other",
};

struct custom_probe custom_probes[MAX_CUSTOM_PROBES];
size_t custom_probe_count;

static bool take_word(const struct role *role, const char *word, size_t length, uint8_t position,
                      struct custom_function *function)
{
    for (unsigned i = 0; i < CUSTOM_ARGUMENTS; i++) {
        if (!role->words[i] || strlen(role->words[i]) != length ||
            strncmp(role->words[i], word, length) || function->given >> i & 1)
            continue;
        function->given |= 1U << i;
        function->positions[i] = position;
        return position < MAX_POSITIONS;
    }
    return length == 1 && *word == '_';
}

/* `list` starts at the parenthesis. Gives what follows the closing one, or NULL. */
static const char *parse_words(const struct role *role, const char *list,
                               struct custom_function *function)
{
    for (uint8_t position = 0; *list != ')'; position += position < MAX_POSITIONS) {
        const char *word = list + 1 + strspn(list + 1, " ");
        size_t length = strcspn(word, ",)");

        list = word + length;
        if (!*list || !take_word(role, word, length, position, function))
            return NULL;
    }
    if (!(function->given >> role->required & 1))
        return NULL;
    /* A probe reads every argument, so those that it has not repeat one that it has. */
    for (unsigned i = 0; i < CUSTOM_ARGUMENTS; i++)
        if (!(function->given >> i & 1))
            function->positions[i] = function->positions[role->required];
    return list + 1;
}

static int parse_function(const struct role *role, const char *text,
                          struct custom_function *function, bool *has_status)
{
    size_t length = strspn(text, SYMBOL_LETTERS);
    const char *rest = text + length;

    if (!length || length >= sizeof(function->symbol))
        return fail(FORM ", with C++ names mangled");
    memcpy(function->symbol, text, length);
    const char *after = parse_words(role, *rest == '(' ? rest : role->by_default, function);
    if (!after)
        return fail(FORM ", where %s of its first %d arguments", role->expected, MAX_POSITIONS);
    rest = *rest == '(' ? after : rest;
    *has_status = !strcmp(rest, STATUS_SUFFIX);
    return *rest && !*has_status ? fail(FORM ", with C++ names mangled") : 0;
}

int custom_probe_parse(const char *text, struct custom_probe *probe)
{
    char copy[2 * PATH_MAX], *rest = copy;
    bool alloc_status = false, free_status = false;

    *probe = (struct custom_probe){0};
    int length = snprintf(copy, sizeof(copy), "%s", text);
    const char *library = strsep(&rest, ":"), *alloc = strsep(&rest, ":");
    if (length >= (int)sizeof(copy) || !rest || !*library || strchr(library, '*') ||
        strlen(library) >= sizeof(probe->library))
        return fail(FORM ", such as 'libpool.so:pool_get(_,size):pool_put(_,address)'");
    memcpy(probe->library, library, strlen(library));
    if (parse_function(&alloc_role, alloc, &probe->alloc, &alloc_status) ||
        parse_function(&free_role, rest, &probe->free, &free_status))
        return -1;

    bool has_out = probe->alloc.given >> CUSTOM_ADDRESS & 1;
    if (alloc_status && !has_out)
        return fail(FORM ", where an ALLOC that returns a status has the word out");
    if (!strcmp(probe->alloc.symbol, probe->free.symbol))
        return fail(FORM ", with two different functions");
    probe->alloc.kind = alloc_status ? CALL_CUSTOM_ALLOC_STATUS
                        : has_out    ? CALL_CUSTOM_ALLOC_OUT
                                     : CALL_CUSTOM_ALLOC;
    probe->free.kind = free_status ? CALL_CUSTOM_FREE_STATUS : CALL_CUSTOM_FREE;
    return 0;
}

static int add_row(struct custom_function *function)
{
    struct catalogue_row row = {function->symbol, LIBRARY_OTHER, function->kind};

    memcpy(row.arguments, function->positions, sizeof(row.arguments));
    function->row = catalogue_add(&row);
    return function->row ? 0 : -1;
}

int custom_probe_add(const char *text)
{
    if (custom_probe_count == MAX_CUSTOM_PROBES)
        return fail("it to be given at most %d times", MAX_CUSTOM_PROBES);

    struct custom_probe *probe = &custom_probes[custom_probe_count];
    if (custom_probe_parse(text, probe) || add_row(&probe->free) || add_row(&probe->alloc))
        return -1;
    custom_probe_count++;
    return 0;
}

const struct custom_function *custom_alloc_of(const struct catalogue_row *row)
{
    for (size_t i = 0; i < custom_probe_count; i++)
        if (custom_probes[i].alloc.row == row)
            return &custom_probes[i].alloc;
    return NULL;
}
