#include "target/foresee.h"

#include "base/safe_file.h"
#include "base/text.h"

#include <fcntl.h>
#include <unistd.h>

#define STANDARD_FOLDERS                                                                           \
    "/usr/local/Ascend/driver/lib64/driver:/usr/local/Ascend/ascend-toolkit/latest/lib64:"         \
    "/usr/local/Ascend/cann/lib64"

static int search_folder(module_list *modules, pid_t pid, const char *prefix, const char *folder)
{
    const char *base = *(*prefix ? prefix : folder) == '/' ? "root" : "cwd";
    char path[3 * PATH_MAX];

    for (enum library_id id = 0; id < LIBRARY_OTHER; id++) {
        for (const char *const *name = libraries[id].file_names; *name; name++) {
            snprintf(path, sizeof(path), "/proc/%d/%s/%s%s/%s", pid, base, prefix, folder, *name);
            int fd = libraries[id].per_process ? -1 : open_regular_file(AT_FDCWD, path);
            if (fd >= 0 && !module_of_file(modules, pid, fd, id))
                return -1;
        }
    }
    return 0;
}

static int search_folders(module_list *modules, pid_t pid, const char *list, const char *origin)
{
    static const char *const origin_names[] = {"$ORIGIN", "${ORIGIN}"};
    char folder[PATH_MAX];

    while (text_next_item(&list, ":", folder, sizeof(folder))) {
        size_t replaced = 0;
        for (size_t i = 0; i < COUNT_OF(origin_names); i++)
            if (!strncmp(folder, origin_names[i], strlen(origin_names[i])))
                replaced = strlen(origin_names[i]);
        if (search_folder(modules, pid, replaced ? origin : "", folder + replaced))
            return -1;
    }
    return 0;
}

static int search_program(module_list *modules, pid_t pid, const char *program)
{
    char path[PATH_MAX];
    int fd = realpath(program, path) ? open_regular_file(AT_FDCWD, path) : -1;

    if (fd < 0)
        return 0;
    const struct module *module = module_of_file(modules, pid, fd, LIBRARY_OTHER);
    if (!module)
        return -1;
    *strrchr(path, '/') = '\0';
    return module->elf ? search_folders(modules, pid, elf_file_run_path(module->elf), path) : 0;
}

int foresee_libraries(module_list *modules, const struct foresight *foresight)
{
    if (foresight->program && search_program(modules, foresight->pid, foresight->program))
        return -1;
    if (search_folders(modules, foresight->pid, foresight->library_path, ""))
        return -1;
    return search_folders(modules, foresight->pid, STANDARD_FOLDERS, "");
}
