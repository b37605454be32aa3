#include "probe/plan.h"

#include "base/error.h"
#include "probe/entry_point.h"

#include <string.h>

struct planner {
    struct code_reader reader;
    const struct elf_function *function;
    const struct plan_request *request;
    struct survey survey;
    struct entry_point entry;
    enum result_route route;
};

static int check_arguments(const struct planner *planner)
{
    const struct plan_request *request = planner->request;

    if (request->argument_count > PROBE_ARGS)
        return fail("a probe reads at most %d arguments", PROBE_ARGS);
    for (size_t i = 0; i < request->argument_count; i++)
        if (request->arguments[i] != RESULT_PLACE &&
            request->arguments[i] >= planner->reader.arch->argument_count)
            return fail("argument %d of %s is not passed in a register", request->arguments[i] + 1,
                        planner->function->name);
    return 0;
}

static bool try_route(struct planner *planner, enum result_route route)
{
    planner->route = route;
    return entry_point_choose(&planner->reader, planner->function, &planner->survey,
                              planner->request, route, &planner->entry);
}

static bool try_complete_routes(struct planner *planner)
{
    bool exits_complete = !planner->survey.exit_gap;
    bool exits_first =
        planner->request->runs_in_handlers ||
        (planner->reader.arch->emulates_return && !planner->request->ends_in_busy_code);

    if (exits_complete && exits_first && try_route(planner, ROUTE_EXITS))
        return true;
    if (planner->request->return_probe_allowed && try_route(planner, ROUTE_RETURN_PROBE))
        return true;
    return exits_complete && try_route(planner, ROUTE_EXITS);
}

static int choose_route(struct planner *planner)
{
    enum result_need need = planner->request->result;
    const char *name = planner->function->name, *gap = planner->survey.exit_gap;

    if (need != RESULT_UNNEEDED && try_complete_routes(planner))
        return 0;
    if (need == RESULT_WANTED && planner->survey.exit_count && try_route(planner, ROUTE_EXITS))
        return 0;
    if (!try_route(planner, ROUTE_NONE))
        return fail("%s starts with no instruction that is safe to probe", name);
    if (need == RESULT_NEEDED)
        return fail("the result of %s cannot be seen: a return probe is not safe, and %s", name,
                    gap ? gap : "its entry is also its exit");
    return 0;
}

static int write_plan(const struct planner *planner, struct probe_plan *plan)
{
    const struct elf_file *file = planner->reader.file;

    *plan = (struct probe_plan){.frame_size = planner->entry.frame_size,
                                .route = planner->route,
                                .cheap = planner->entry.emulated};
    memcpy(plan->arg_registers, planner->entry.arg_registers, sizeof(plan->arg_registers));
    if (elf_file_code_offset(file, planner->entry.address, &plan->entry_offset))
        return -1;
    if (plan->route == ROUTE_RETURN_PROBE)
        plan->return_offset = plan->entry_offset;
    if (plan->route != ROUTE_EXITS)
        return 0;
    plan->cheap &= planner->reader.arch->emulates_return;
    plan->exit_count = planner->survey.exit_count;
    for (size_t i = 0; i < plan->exit_count; i++)
        if (elf_file_code_offset(file, planner->survey.exits[i], &plan->exit_offsets[i]))
            return -1;
    return 0;
}

int plan_probe(struct elf_file *file, const struct elf_function *function,
               const struct plan_request *request, struct probe_plan *plan)
{
    const struct arch *arch = arch_of(file);
    struct plan_request passed = *request;
    struct planner planner = {
        .reader = {.file = file, .arch = arch}, .function = function, .request = &passed};

    for (size_t i = 0; i < PROBE_ARGS; i++)
        if (passed.arguments[i] != RESULT_PLACE)
            passed.arguments[i] += request->returns_object && arch->result_takes_argument;
    if (check_arguments(&planner) ||
        (arch->open_decoder && arch->open_decoder(&planner.reader.decoder)))
        return -1;
    bool failed = survey_function(&planner.reader, function, &planner.survey) ||
                  choose_route(&planner) || write_plan(&planner, plan);
    if (arch->close_decoder)
        arch->close_decoder(planner.reader.decoder);
    return failed ? -1 : 0;
}
