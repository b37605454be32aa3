#include "record/checkup.h"

#include "base/error.h"
#include "calls/torch_npu.h"
#include "probe/pool_search.h"
#include "target/targets.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define POOL_REMEDY "a debug file or --torch-npu-offset may give more"

int checkup_add(struct checkup *checkup, const char *name, enum check_result result,
                const char *format, ...)
{
    struct check check = {name, result};
    va_list arguments;

    if (array_reserve(&checkup->checks, checkup->checks.count + 1))
        return -1;
    va_start(arguments, format);
    int length = vasprintf(&check.detail, format, arguments);
    va_end(arguments);
    return length < 0 ? fail_no_memory() : array_push(&checkup->checks, check);
}

static int check_python(struct checkup *checkup, const struct module *module)
{
    const struct interpreter *interpreter = &module->interpreter;

    if (interpreter->problem)
        return checkup_add(checkup, "python", CHECK_WARNING, "stacks of %s cannot be read: %s",
                           module->path, interpreter->problem);
    return checkup_add(checkup, "python", CHECK_OK, "stacks of %s (3.%u) can be read", module->path,
                       interpreter->minor);
}

/* Adds a further group's probes. A search that fails adds none, and leaves its message. */
static int search_group(struct search_request request, enum probe_group group, uint64_t detail,
                        found_probes *found)
{
    found_probes more = {0};

    request.group = group;
    request.detail = detail;
    if (search_file(&request, &more) || array_reserve(found, found->count + more.count)) {
        search_free(&more);
        return -1;
    }
    array_for_each (probe, &more)
        found->items[found->count++] = *probe;
    array_free(&more);
    return 0;
}

static int search_pool_group(const struct search_request *request, enum probe_group group,
                             uint64_t detail, found_probes *found)
{
    if (search_group(*request, group, detail, found))
        return -1;
    return array_last(found)->problem ? fail("%s", array_last(found)->problem) : 0;
}

/* The first route that the file allows. Only a recording can tell whether it works. */
static int check_pool(struct checkup *checkup, const struct module *module,
                      const struct search_request *request, found_probes *found)
{
    char why[512];
    uint64_t allocate;

    if (!search_pool_group(request, GROUP_POOL_REPORT, 0, found))
        return checkup_add(checkup, "pool", CHECK_OK, "%s: %s, at %#" PRIx64, module->path,
                           pool_route_name(array_last(found)->row->kind),
                           array_last(found)->function.address);
    snprintf(why, sizeof(why), "%s", error_message());
    if (!request->thread)
        return checkup_add(checkup, "pool", CHECK_WARNING,
                           "%s: %s; name a running job with -p PID to check its allocator",
                           module->path, why);
    if (pool_find_allocate(module->elf, request->thread, request->bias, &allocate) ||
        search_pool_group(request, GROUP_POOL_ALLOCATE, allocate, found))
        return checkup_add(checkup, "pool", CHECK_WARNING,
                           "%s: " ROUTE_SEGMENTS_ONLY ", because %s, and %s; " POOL_REMEDY,
                           module->path, why, error_message());
    return checkup_add(checkup, "pool", CHECK_WARNING, "%s: %s, because %s; " POOL_REMEDY,
                       module->path, pool_route_name(CALL_POOL_ALLOCATE), why);
}

static int search_other_groups(struct checkup *checkup, const struct module *module,
                               const struct search_request *request, found_probes *found)
{
    uint64_t custom = module_custom_probes(module);

    if ((custom && search_group(*request, GROUP_CUSTOM, custom, found)) ||
        (libraries[module->library].python_module &&
         search_group(*request, GROUP_IMPORTED, 0, found)))
        return -1;
    return module->library == LIBRARY_TORCH_NPU ? check_pool(checkup, module, request, found) : 0;
}

static int add_library(struct checkup *checkup, const struct tracker *tracker,
                       const struct module *module)
{
    struct search_request request = {module->fd, module->library, checkup->return_probes_allowed,
                                     .viewpoint = module->viewpoint, .path = module->path};
    struct live_process **process;

    map_for_each (process, &tracker->processes) {
        const struct mapping *mapping = live_process_mapping_of(*process, module);
        if (mapping) {
            request.thread = (*process)->live_thread;
            request.bias = mapping->bias;
        }
    }
    if (module->library == LIBRARY_PYTHON)
        return check_python(checkup, module);

    struct library_check added = {.library = module->library, .mapped = request.thread};
    bool failed = search_file(&request, &added.found) ||
                  search_check_essentials(&added.found, module->library) ||
                  search_other_groups(checkup, module, &request, &added.found);

    /* From CANN 8.5, libascendcl.so is a shell around libacl_rt.so. */
    if ((module->library == LIBRARY_OTHER || module->library == LIBRARY_ACL) && !added.found.count)
        return 0;
    if (libraries[module->library].scattered && !added.found.count && !failed)
        return 0;
    if (array_push(&checkup->libraries, added)) {
        search_free(&added.found);
        return -1;
    }
    struct library_check *library = array_last(&checkup->libraries);
    library->path = strdup(module->path);
    library->problem = failed ? strdup(error_message()) : NULL;
    return !library->path || (failed && !library->problem) ? fail_no_memory() : 0;
}

static int judge_libraries(struct checkup *checkup, bool target_given)
{
    size_t usable = 0;

    array_for_each (library, &checkup->libraries)
        usable += !library->problem && library->found.count && (library->mapped || !target_given);
    if (usable)
        return checkup_add(checkup, "libraries", CHECK_OK, "%zu can be traced", usable);
    if (target_given)
        return checkup_add(
            checkup, "libraries", CHECK_FAILED,
            "none that the process maps can be traced; each is listed with its reason");
    return checkup_add(checkup, "libraries", CHECK_WARNING,
                       "none found that can be traced; source CANN's set_env.sh, or name a running "
                       "job with -p PID");
}

static int examine_libraries(struct checkup *checkup, struct tracker *tracker, const pid_list *pids,
                             const char *library_path)
{
    if (targets_check(pids) || targets_adopt(tracker, pids) ||
        (pids->count && targets_check_libraries(tracker, pids)))
        return checkup_add(checkup, "libraries", CHECK_FAILED, "%s", error_message());
    struct foresight foresight = {pids->count ? NULL : viewpoint_of_ours(NULL), library_path};
    int status = targets_foresee(tracker, &foresight);
    viewpoint_release(foresight.viewpoint);
    if (status)
        return -1;
    for (size_t i = 0; i < tracker->modules.count; i++)
        if (add_library(checkup, tracker, tracker->modules.items[i]))
            return -1;
    return judge_libraries(checkup, pids->count);
}

int checkup_run(struct checkup *checkup, enum backend backend, const pid_list *pids,
                const char *library_path)
{
    struct tracker tracker = {.all_npus = !pids->count};

    *checkup = (struct checkup){0};
    tracker_init(&tracker);
    bool failed = checkup_examine_host(checkup, backend) ||
                  examine_libraries(checkup, &tracker, pids, library_path);
    tracker_free(&tracker);
    return failed ? -1 : 0;
}

void checkup_free(struct checkup *checkup)
{
    array_for_each (check, &checkup->checks)
        free(check->detail);
    array_for_each (library, &checkup->libraries) {
        free(library->path);
        free(library->problem);
        search_free(&library->found);
    }
    array_free(&checkup->checks);
    array_free(&checkup->libraries);
}

bool checkup_passed(const struct checkup *checkup)
{
    array_for_each (check, &checkup->checks)
        if (check->result == CHECK_FAILED)
            return false;
    return true;
}
