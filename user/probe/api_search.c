#include "probe/api_search.h"

#include "arch/arch.h"
#include "base/error.h"
#include "base/map.h"
#include "probe/api_choice.h"

#include <pthread.h>
#include <stdio.h>

#define IMPL_SUFFIX "Impl"

/* One never changes after it is added, and no event can have its row before that. */
static struct api_function functions[MAX_API_FUNCTIONS];
static size_t function_count;
static pthread_mutex_t functions_lock = PTHREAD_MUTEX_INITIALIZER;

struct search {
    struct elf_file *file;
    struct api_findings *findings;
    struct map seen;    /* by address: an alias would count each call twice */
    bool with_unlisted; /* the functions that have a prototype get their rows first */
};

const struct api_function *api_function_of(uint16_t row)
{
    return &functions[row - ROW_API_FIRST];
}

static bool is_same(const struct api_function *left, const struct api_function *right)
{
    return !strcmp(left->name, right->name) && left->is_impl == right->is_impl &&
           left->has_exits == right->has_exits && left->jumps_on == right->jumps_on;
}

/* Copies of a library share their rows. False if there is no room. */
static bool find_row(const struct api_function *function, uint16_t *row)
{
    size_t index = 0;

    pthread_mutex_lock(&functions_lock);
    while (index < function_count && !is_same(&functions[index], function))
        index++;
    if (index == function_count && index < MAX_API_FUNCTIONS)
        functions[function_count++] = *function;
    pthread_mutex_unlock(&functions_lock);
    *row = (uint16_t)(ROW_API_FIRST + index);
    return index < MAX_API_FUNCTIONS;
}

/* A slot that no register fills repeats another, so that the planner need keep nothing for it. */
static uint16_t place_arguments(const struct api_prototype *prototype, unsigned registers,
                                struct plan_request *request)
{
    const uint8_t *positions = prototype->arguments;
    unsigned words[API_ARG_COUNT] = {0};

    for (size_t slot = 0; slot < API_ARG_COUNT; slot++) {
        if (positions[slot] > registers)
            words[slot] = positions[slot] - registers;
        else if (positions[slot] && !request->argument_count)
            memset(request->arguments, positions[slot] - 1, API_ARG_COUNT);
        if (positions[slot] && !words[slot]) {
            request->arguments[slot] = positions[slot] - 1;
            request->argument_count = API_ARG_COUNT;
        }
    }
    return API_KIND(words[API_ARG_DETAIL], words[API_ARG_STREAM]);
}

int api_plan(struct elf_file *file, const struct elf_function *function,
             const struct api_prototype *prototype, struct api_probe *probe)
{
    struct plan_request request = {.result = RESULT_NEEDED};

    probe->kind = prototype ? place_arguments(prototype, arch_of(file)->argument_count, &request)
                            : API_KIND(0, 0);
    probe->argument_count = request.argument_count;
    if (!plan_probe(file, function, &request, &probe->plan))
        return 0;
    request.result = RESULT_UNNEEDED;
    return plan_probe(file, function, &request, &probe->plan);
}

static bool jumps_on(const struct elf_file *file, const struct elf_function *function,
                     const struct probe_plan *plan)
{
    uint64_t start;

    if (elf_file_code_offset(file, function->address, &start))
        return false;
    for (size_t i = 0; i < plan->exit_count; i++)
        if (plan->exit_offsets[i] - start >= function->size)
            return true;
    return false;
}

static bool read_name(const char *symbol, struct api_function *function)
{
    size_t length = strlen(symbol), suffix = strlen(IMPL_SUFFIX);

    function->is_impl = !strncmp(symbol, "acl", 3) && length > suffix &&
                        !strcmp(symbol + length - suffix, IMPL_SUFFIX);
    length -= function->is_impl ? suffix : 0;
    return snprintf(function->name, API_NAME_SIZE, "%.*s", (int)length, symbol) < API_NAME_SIZE;
}

static int add(const struct search *search, const struct elf_function *symbol,
               struct api_function *function)
{
    struct api_findings *findings = search->findings;
    struct api_probe probe = {.is_impl = function->is_impl};

    if (findings->too_many) {
        findings->too_many++;
        return 0;
    }
    if (api_plan(search->file, symbol, function->prototype, &probe)) {
        if (!findings->unsafe++)
            memcpy(findings->first_unsafe, function->name, API_NAME_SIZE);
        return 0;
    }
    function->has_exits = probe.plan.route == ROUTE_EXITS;
    function->jumps_on = jumps_on(search->file, symbol, &probe.plan);
    if (find_row(function, &probe.row))
        return array_push(&findings->probes, probe);
    findings->too_many++;
    return 0;
}

static int consider(void *context, const struct elf_function *symbol)
{
    struct search *search = context;
    struct api_function function = {0};

    if (!symbol->exported || !read_name(symbol->name, &function) ||
        !api_choice_takes(function.name))
        return 0;
    function.prototype = api_prototype_of(function.name);
    if ((!function.prototype && !search->with_unlisted) || map_find(&search->seen, symbol->address))
        return 0;
    return map_ensure(&search->seen, symbol->address) ? add(search, symbol, &function) : -1;
}

int api_search(struct elf_file *file, struct api_findings *findings)
{
    struct search search = {file, findings, MAP_OF(bool)};

    if (!elf_file_is_native(file))
        return fail("it is built for another architecture");
    int status = elf_file_each_function(file, consider, &search);
    search.with_unlisted = true;
    if (!status && api_choice.glob_count)
        status = elf_file_each_function(file, consider, &search);
    map_clear(&search.seen);
    return status;
}
