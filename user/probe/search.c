#include "probe/search.h"

#include "base/error.h"
#include "calls/marks.h"
#include "calls/torch_npu.h"
#include "probe/code_range.h"
#include "probe/custom_search.h"
#include "probe/elf_tables.h"
#include "probe/method_table.h"
#include "probe/pool_search.h"
#include "python/interpreter.h"

struct search {
    const struct search_request *request;
    struct elf_file *file;
    found_probes *found;
    ARRAY(const struct catalogue_row *) rows; /* that are sought by name */
};

static int add(const struct search *search, const struct catalogue_row *row, const char *name,
               const struct elf_function *function)
{
    struct found_probe probe = {.row = row, .function = *function};
    struct code_range range;

    /* An alias, or a symbol in both tables, would count each call twice. The first row has it. */
    array_for_each (known, search->found) {
        if (known->function.address != function->address ||
            (known->row->kind == CALL_STEP) != (row->kind == CALL_STEP))
            continue;
        if (row < known->row) {
            known->row = row;
            known->function.name = name;
        }
        return 0;
    }
    probe.function.name = name;
    if (!function->size && code_range_at(search->file, function->address, &range) &&
        range.start == function->address)
        probe.function.size = range.size;
    return array_push(search->found, probe);
}

static bool symbol_matches(const char *name, const char *pattern)
{
    size_t length = strcspn(pattern, "*");

    /* A name with a dot is a part that the compiler split off, such as the cold one. */
    return !strncmp(name, pattern, length) &&
           (pattern[length] ? !strchr(name, '.') : !name[length]);
}

static int consider(void *context, const struct elf_function *function)
{
    const struct search *search = context;

    array_for_each (row, &search->rows)
        if (symbol_matches(function->name, (*row)->symbol))
            return add(search, *row, (*row)->symbol, function);
    return 0;
}

static int find_symbols(struct search *search)
{
    struct name_pattern *patterns = calloc(search->rows.count + 1, sizeof(*patterns));
    size_t count = 0;

    if (!patterns)
        return fail_no_memory();
    array_for_each (row, &search->rows) {
        const char *symbol = (*row)->symbol;
        size_t length = strcspn(symbol, "*");

        patterns[count++] = (struct name_pattern){symbol, length + !symbol[length]};
    }
    int status = elf_file_each_matching_function(search->file, patterns, count, consider, search);
    free(patterns);
    return status;
}

static int add_step(void *context, const struct elf_function *function)
{
    const struct search *search = context;

    return add(search, catalogue_row_of(CALL_STEP), search->request->step_symbol, function);
}

static int find_step(struct search *search)
{
    const char *symbol = search->request->step_symbol;

    return elf_file_each_matching_function(
        search->file, &(struct name_pattern){symbol, strlen(symbol) + 1}, 1, add_step, search);
}

static int find_code_destructor(struct search *search)
{
    struct elf_function destructor = {.name = "code_dealloc"};
    struct interpreter interpreter;

    if (interpreter_identify(search->file, &interpreter) && interpreter.layout)
        destructor.address = interpreter_code_destructor(search->file, &interpreter);
    return destructor.address ? consider(search, &destructor) : 0;
}

static int find_rows(struct search *search)
{
    const struct search_request *request = search->request;
    const struct library *library = &libraries[request->library];
    bool imported = request->group == GROUP_IMPORTED;

    for (const struct catalogue_row *row = catalogue; row < catalogue + catalogue_size; row++)
        if (row_applies_to(row, request->library) && row_is_imported(row) == imported &&
            array_push(&search->rows, row))
            return -1;
    if (imported)
        return methods_in_process(search->file, request->thread, request->bias,
                                  library->python_module, consider, search);
    if (request->step_symbol && find_step(search))
        return -1;
    switch (library->finder) {
    case FIND_METHODS:
        return methods_in_file(search->file, consider, search);
    case FIND_CODE_DESTRUCTOR:
        return find_code_destructor(search);
    case FIND_SYMBOLS:
        break;
    }
    return find_symbols(search);
}

static int add_at(const struct search *search, const struct catalogue_row *row, uint64_t address)
{
    return add(search, row, row->symbol, &(struct elf_function){.address = address});
}

static int find_pool_report(const struct search *search)
{
    const struct search_request *request = search->request;
    uint64_t address;
    uint16_t kind;

    return pool_find_report(search->file, request->viewpoint, request->path, &kind, &address)
               ?: add_at(search, catalogue_row_of(kind), address);
}

static int find_at_detail(const struct search *search, uint16_t kind)
{
    const struct catalogue_row *row = catalogue_row_of(kind);
    uint64_t address = search->request->detail;

    return pool_check_function(search->file, address, row->symbol) ?: add_at(search, row, address);
}

static int find_throw(struct search *search)
{
    return array_push(&search->rows, catalogue_row_of(CALL_THROW)) ?: find_symbols(search);
}

static int find_group(struct search *search)
{
    switch (search->request->group) {
    case GROUP_POOL_REPORT:
        return find_pool_report(search);
    case GROUP_POOL_ALLOCATE:
        return find_at_detail(search, CALL_POOL_ALLOCATE);
    case GROUP_POOL_DELETER:
        return find_at_detail(search, CALL_POOL_DELETE);
    case GROUP_THROW:
        return find_throw(search);
    default:
        return find_rows(search);
    }
}

static int by_row(const void *left, const void *right)
{
    return COMPARE(((const struct found_probe *)left)->row,
                   ((const struct found_probe *)right)->row);
}

int search_plan(struct elf_file *file, struct found_probe *probe, bool return_probe_allowed)
{
    const struct call_shape *shape = call_shape_of(probe->row);
    struct plan_request request = {
        .argument_count = shape->argument_count,
        .returns_object = shape->returns_object,
        .return_probe_allowed = return_probe_allowed && !shape->throws,
        .ends_in_busy_code = shape->ends_in_busy_code,
        .runs_in_handlers = shape->runs_in_handlers,
    };

    memcpy(request.arguments, probe->row->arguments, sizeof(request.arguments));
    if (shape->actions & PROBE_AWAITS)
        request.result = shape->actions & PROBE_RESULT_OPTIONAL ? RESULT_WANTED : RESULT_NEEDED;
    if (!plan_probe(file, &probe->function, &request, &probe->plan))
        return 0;
    probe->problem = strdup(error_message());
    return probe->problem ? 0 : fail_no_memory();
}

static int find_and_plan(struct search *search)
{
    const struct search_request *request = search->request;
    bool return_probes_allowed = request->return_probes_allowed && request->group == GROUP_FILE &&
                                 libraries[request->library].plain_c;

    if (!elf_file_is_native(search->file))
        return fail("it is built for another architecture");
    if (request->group == GROUP_CUSTOM)
        return custom_search(search->file, request, search->found);
    if (find_group(search))
        return -1;
    array_sort(search->found, by_row);
    array_for_each (probe, search->found)
        if (search_plan(search->file, probe, return_probes_allowed))
            return -1;
    return 0;
}

int search_file(const struct search_request *request, found_probes *found)
{
    struct search search = {request, elf_file_open(request->fd), found};

    if (!search.file)
        return -1;
    int status = find_and_plan(&search);
    array_free(&search.rows);
    elf_file_close(search.file);
    if (status)
        search_free(found);
    return status;
}

bool search_has(const found_probes *found, uint16_t kind)
{
    array_for_each (probe, found)
        if (probe->row->kind == kind && !probe->problem)
            return true;
    return false;
}

void search_free(found_probes *found)
{
    array_for_each (probe, found)
        free(probe->problem);
    array_free(found);
}

int search_check_essentials(const found_probes *found, enum library_id library)
{
    if (libraries[library].scattered && !found->count)
        return 0;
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
