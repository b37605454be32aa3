#include "target/foresee.h"

#include "base/safe_file.h"
#include "base/text.h"
#include "probe/custom_probe.h"

#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#define STANDARD_FOLDERS                                                                           \
    "/usr/local/Ascend/driver/lib64/driver:/usr/local/Ascend/ascend-toolkit/latest/lib64:"         \
    "/usr/local/Ascend/cann/lib64"

static int open_path(module_list *modules, pid_t pid, const char *path)
{
    int fd = open_regular_file(AT_FDCWD, path);

    return fd < 0 || module_of_file(modules, pid, fd, library_by_file_name(text_base_name(path)))
               ? 0
               : -1;
}

static int open_matches(module_list *modules, pid_t pid, const char *pattern)
{
    glob_t matches = {0};
    int status = 0;

    glob(pattern, 0, NULL, &matches);
    for (size_t i = 0; !status && i < matches.gl_pathc; i++)
        status = open_path(modules, pid, matches.gl_pathv[i]);
    globfree(&matches);
    return status;
}

static int open_in_folder(module_list *modules, pid_t pid, const char *folder, const char *name)
{
    char path[3 * PATH_MAX];

    snprintf(path, sizeof(path), "/proc/%d/%s/%s/%s", pid, *folder == '/' ? "root" : "cwd", folder,
             name);
    return strchr(name, '*') ? open_matches(modules, pid, path) : open_path(modules, pid, path);
}

static int open_library(module_list *modules, pid_t pid, const char *folder,
                        const struct library *library)
{
    char packaged[NAME_MAX];

    for (const char *const *name = library->file_names; *name; name++) {
        snprintf(packaged, sizeof(packaged), "%s/%s", library->python_folder ?: ".", *name);
        if (open_in_folder(modules, pid, folder, *name) ||
            (library->python_folder && open_in_folder(modules, pid, folder, packaged)))
            return -1;
    }
    return 0;
}

static int search_folder(module_list *modules, const struct foresight *foresight,
                         const char *folder)
{
    for (enum library_id id = 0; id < LIBRARY_OTHER; id++)
        if (!libraries[id].per_process && library_is_enabled(id) &&
            open_library(modules, foresight->pid, folder, &libraries[id]))
            return -1;
    for (size_t i = 0; i < custom_probe_count; i++)
        if (open_in_folder(modules, foresight->pid, folder, custom_probes[i].library))
            return -1;
    return foresight->step_library
               ? open_in_folder(modules, foresight->pid, folder, foresight->step_library)
               : 0;
}

static int search_folders(module_list *modules, const struct foresight *foresight, const char *list,
                          const char *origin)
{
    static const char *const origin_names[] = {"$ORIGIN", "${ORIGIN}"};
    char folder[PATH_MAX], expanded[2 * PATH_MAX];

    while (text_next_item(&list, ":", folder, sizeof(folder))) {
        size_t replaced = 0;
        for (size_t i = 0; i < COUNT_OF(origin_names); i++)
            if (!strncmp(folder, origin_names[i], strlen(origin_names[i])))
                replaced = strlen(origin_names[i]);
        snprintf(expanded, sizeof(expanded), "%s%s", replaced ? origin : "", folder + replaced);
        if (search_folder(modules, foresight, expanded))
            return -1;
    }
    return 0;
}

static int search_program(module_list *modules, const struct foresight *foresight)
{
    char path[PATH_MAX];
    int fd = realpath(foresight->program, path) ? open_regular_file(AT_FDCWD, path) : -1;

    if (fd < 0)
        return 0;
    const struct module *module = module_of_file(modules, foresight->pid, fd, LIBRARY_OTHER);
    if (!module)
        return -1;
    *strrchr(path, '/') = '\0';
    return module->elf ? search_folders(modules, foresight, elf_file_run_path(module->elf), path)
                       : 0;
}

int foresee_libraries(module_list *modules, const struct foresight *foresight)
{
    /* "/" is for a library that an option gives by its path. */
    const char *lists[] = {foresight->library_path, foresight->python_path, STANDARD_FOLDERS, "/"};

    if (foresight->program && search_program(modules, foresight))
        return -1;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (search_folders(modules, foresight, lists[i], ""))
            return -1;
    return 0;
}
