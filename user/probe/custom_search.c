#include "probe/custom_search.h"

#include "base/error.h"
#include "probe/code_range.h"
#include "probe/custom_probe.h"

#include <stdio.h>

/* Two probes would await the same call, and each would take the other's result. */
static bool is_in_catalogue(const char *symbol, enum library_id library)
{
    for (const struct catalogue_row *row = catalogue; row < catalogue + catalogue_size; row++)
        if (row_applies_to(row, library) && !strcmp(row->symbol, symbol))
            return true;
    return false;
}

/* It may be C++ that throws, so that a return probe is never allowed. */
static int find(struct elf_file *file, enum library_id library, struct found_probe *probe)
{
    const char *symbol = probe->row->symbol, *problem = NULL;
    struct code_range range;

    probe->function = (struct elf_function){symbol, elf_file_function_named(file, symbol),
                                            .exported = elf_file_export(file, symbol, NULL)};
    if (!probe->function.address)
        problem = "is not among its functions (C++ names are given mangled)";
    else if (is_in_catalogue(symbol, library))
        problem = "is traced already";
    if (problem)
        return asprintf(&probe->problem, "%s %s", symbol, problem) < 0 ? fail_no_memory() : 0;
    if (code_range_at(file, probe->function.address, &range) &&
        range.start == probe->function.address)
        probe->function.size = range.size;
    return search_plan(file, probe, false);
}

/* Several pairs can share a function, which must count each call once. */
static int add_once(found_probes *found, const struct found_probe *probe)
{
    array_for_each (known, found)
        if (!known->problem && known->function.address == probe->function.address)
            return 0;
    return array_push(found, *probe);
}

static int add_pair(struct elf_file *file, enum library_id library, const struct custom_probe *pair,
                    found_probes *found)
{
    struct found_probe halves[] = {{pair->free.row}, {pair->alloc.row}};

    for (struct found_probe *half = halves; half < halves + COUNT_OF(halves); half++) {
        if (find(file, library, half))
            return -1;
        if (!half->problem)
            continue;
        int status = array_push(found, *half);
        if (status)
            free(half->problem);
        return status;
    }
    return add_once(found, &halves[0]) ?: add_once(found, &halves[1]);
}

int custom_search(struct elf_file *file, const struct search_request *request, found_probes *found)
{
    for (size_t i = 0; i < custom_probe_count; i++)
        if (request->detail >> i & 1 && add_pair(file, request->library, &custom_probes[i], found))
            return -1;
    return 0;
}
