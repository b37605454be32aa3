#include "probe/search.h"

#include "base/error.h"

struct search {
    enum library_id library;
    found_probes *found;
};

static int consider(void *context, const struct elf_function *function)
{
    const struct search *search = context;

    for (const struct catalogue_row *row = catalogue; row < catalogue + catalogue_size; row++) {
        if (!row_applies_to(row, search->library) || strcmp(row->symbol, function->name))
            continue;
        /* An alias, or the same symbol in both tables, would count each call twice. */
        array_for_each (known, search->found)
            if (known->function.address == function->address)
                return 0;
        struct found_probe probe = {.row = row, .function = *function};
        probe.function.name = row->symbol;
        return array_push(search->found, probe);
    }
    return 0;
}

static int by_row(const void *left, const void *right)
{
    return COMPARE(((const struct found_probe *)left)->row,
                   ((const struct found_probe *)right)->row);
}

static int plan(struct elf_file *file, struct found_probe *probe, bool return_probe_allowed)
{
    const struct call_shape *shape = call_shape_of(probe->row);
    struct plan_request request = {
        .argument_count = shape->argument_count,
        .return_probe_allowed = return_probe_allowed,
    };

    memcpy(request.arguments, probe->row->arguments, sizeof(request.arguments));
    if (shape->actions & PROBE_AWAITS)
        request.result = shape->actions & PROBE_RESULT_OPTIONAL ? RESULT_WANTED : RESULT_NEEDED;
    if (!plan_probe(file, &probe->function, &request, &probe->plan))
        return 0;
    probe->problem = strdup(error_message());
    return probe->problem ? 0 : fail_no_memory();
}

int search_file(int fd, enum library_id library, bool return_probes_allowed, found_probes *found)
{
    struct search search = {library, found};
    struct elf_file *file = elf_file_open(fd);

    if (!file)
        return -1;
    int status = elf_file_is_native(file) ? elf_file_each_function(file, consider, &search)
                                          : fail("it is built for another architecture");
    array_sort(found, by_row);
    for (size_t i = 0; !status && i < found->count; i++)
        status = plan(file, &found->items[i], return_probes_allowed && libraries[library].plain_c);
    elf_file_close(file);
    if (status)
        search_free(found);
    return status;
}

void search_free(found_probes *found)
{
    array_for_each (probe, found)
        free(probe->problem);
    array_free(found);
}

int search_check_essentials(const found_probes *found, enum library_id library)
{
    for (const struct catalogue_row *row = catalogue; row < catalogue + catalogue_size; row++) {
        bool present = false;

        if (row->library != library || !row->essential)
            continue;
        array_for_each (probe, found) {
            if (probe->row == row && probe->problem)
                return fail("%s", probe->problem);
            present |= probe->row == row;
        }
        if (!present)
            return fail("it does not define %s", row->symbol);
    }
    return 0;
}
