#include "base/text.h"
#include "calls/torch_npu.h"
#include "capture/writer.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "record/checkup.h"
#include "target/sudo.h"

#include <version.h>

static const char *const result_names[] = {
    [CHECK_OK] = "ok",
    [CHECK_WARNING] = "warning",
    [CHECK_FAILED] = "failed",
};

static const char *const route_names[] = {
    [ROUTE_NONE] = "entry",
    [ROUTE_RETURN_PROBE] = "return_probe",
    [ROUTE_EXITS] = "exits",
};

/* `probe` is NULL for a row that was not found. */
typedef void (*row_printer)(const struct catalogue_row *row, const struct found_probe *probe,
                            bool first);

static void print_rows(const struct library_check *library, row_printer print)
{
    size_t printed = 0;

    for (const struct catalogue_row *row = catalogue; row < catalogue + catalogue_size; row++) {
        size_t before = printed;

        array_for_each (probe, &library->found)
            if (probe->row == row)
                print(row, probe, !printed++);
        if (printed == before && row->library == library->library && row->library != LIBRARY_OTHER)
            print(row, NULL, !printed++);
    }
}

static const char *found_in(const struct found_probe *probe)
{
    static const char *const pool_sources[] = {
        [KIND_INDEX(CALL_REPORT_BY_OFFSET)] = "given_offset",
        [KIND_INDEX(CALL_REPORT_BY_SYMBOL)] = "symtab",
        [KIND_INDEX(CALL_REPORT_BY_DEBUG_FILE)] = "debug_file",
        [KIND_INDEX(CALL_REPORT_BY_ANCHOR)] = "anchor_text",
        [KIND_INDEX(CALL_POOL_ALLOCATE)] = "vtable",
    };

    if (KIND_FAMILY(probe->row->kind) == FAMILY_TORCH_NPU)
        return pool_sources[KIND_INDEX(probe->row->kind)];
    if (libraries[probe->row->library].finder != FIND_SYMBOLS || row_is_imported(probe->row))
        return "method_table";
    return probe->function.exported ? "dynsym" : "symtab";
}

static void print_row_as_text(const struct catalogue_row *row, const struct found_probe *probe,
                              bool first)
{
    (void)first;
    printf("  %-27s ", row->symbol);
    if (!probe)
        fputs("not found", stdout);
    else if (probe->problem)
        text_write_printable(stdout, probe->problem);
    else
        printf("found in %s, route %s, %s", found_in(probe), route_names[probe->plan.route],
               probe->plan.cheap ? "cheap" : "slow (the kernel single-steps an instruction)");
    putchar('\n');
}

static void print_text(const struct checkup *checkup)
{
    print_version();
    array_for_each (check, &checkup->checks) {
        printf("%-8s %-15s ", result_names[check->result], check->name);
        text_write_printable(stdout, check->detail);
        putchar('\n');
    }
    array_for_each (library, &checkup->libraries) {
        putchar('\n');
        text_write_printable(stdout, library->path);
        puts(library->mapped ? " (in use)" : " (on the search path)");
        if (library->problem) {
            fputs("  cannot be traced: ", stdout);
            text_write_printable(stdout, library->problem);
            putchar('\n');
        }
        print_rows(library, print_row_as_text);
    }
}

static void print_json_text(const char *before, const char *text)
{
    fputs(before, stdout);
    text_write_json(stdout, text);
}

static const char *json_bool(bool value)
{
    return value ? "true" : "false";
}

static void print_row_as_json(const struct catalogue_row *row, const struct found_probe *probe,
                              bool first)
{
    bool found = probe && probe->function.address, planned = probe && !probe->problem;

    printf("%s\n  {\"symbol\": \"%s\", \"found\": %s", first ? "" : ",", row->symbol,
           json_bool(found));
    print_json_text(", \"found_in\": ", found ? found_in(probe) : NULL);
    print_json_text(", \"route\": ", planned ? route_names[probe->plan.route] : NULL);
    printf(", \"cheap\": %s", planned ? json_bool(probe->plan.cheap) : "null");
    print_json_text(", \"problem\": ", probe ? probe->problem : NULL);
    putchar('}');
}

static void print_json(const struct checkup *checkup)
{
    printf("{\"schema\": 1, \"version\": \"%s\", \"commit\": \"%s\", \"capture_format\": %d, "
           "\"ok\": %s,\n\"checks\": [",
           VERSION, COMMIT, CAPTURE_FORMAT_VERSION, json_bool(checkup_passed(checkup)));
    array_for_each (check, &checkup->checks) {
        printf("%s\n {\"name\": \"%s\", \"result\": \"%s\"",
               check == checkup->checks.items ? "" : ",", check->name, result_names[check->result]);
        print_json_text(", \"detail\": ", check->detail);
        putchar('}');
    }
    fputs("],\n\"libraries\": [", stdout);
    array_for_each (library, &checkup->libraries) {
        print_json_text(library == checkup->libraries.items ? "\n {\"path\": " : ",\n {\"path\": ",
                        library->path);
        print_json_text(", \"problem\": ", library->problem);
        printf(", \"in_use\": %s, \"rows\": [", json_bool(library->mapped));
        print_rows(library, print_row_as_json);
        fputs("]}", stdout);
    }
    puts("]}");
}

int run_doctor(const struct options *options)
{
    struct checkup checkup = {0};
    struct user_context user;
    int status = console_status(user_context_load(&user) ||
                                checkup_run(&checkup, options->record.backend, &options->pids,
                                            user_context_variable(&user, "LD_LIBRARY_PATH")));

    if (status == EXIT_FINE) {
        (options->json ? print_json : print_text)(&checkup);
        status = checkup_passed(&checkup) ? console_status(console_flush(stdout)) : EXIT_FAILED;
    }
    checkup_free(&checkup);
    user_context_free(&user);
    return status;
}
