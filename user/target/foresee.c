#include "target/foresee.h"

#include "base/error.h"
#include "base/safe_file.h"
#include "base/text.h"
#include "probe/custom_probe.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#define STANDARD_FOLDERS                                                                           \
    "/usr/local/Ascend/driver/lib64/driver:/usr/local/Ascend/ascend-toolkit/latest/lib64:"         \
    "/usr/local/Ascend/cann/lib64"

/* It runs with the rights of the process, so it only gathers descriptors. */
struct search {
    const struct foresight *foresight;
    const char *folders, *origin;
    ARRAY(int) fds;
    bool out_of_memory;
};

static void open_in_folder(struct search *search, const char *folder, const char *name)
{
    char path[3 * PATH_MAX];

    snprintf(path, sizeof(path), "%s/%s", folder, name);
    int fd = open_handle(viewpoint_find(search->foresight->viewpoint, path));
    if (fd >= 0 && array_push(&search->fds, fd)) {
        search->out_of_memory = true;
        close(fd);
    }
}

static void open_matches(struct search *search, const char *folder, int folder_fd, const char *name)
{
    struct dirent **entries = NULL;

    if (!strchr(name, '*')) {
        /* Most are not there, and this is far quicker than a walk. */
        if (strchr(name, '/') || !fstatat(folder_fd, name, &(struct stat){0}, AT_SYMLINK_NOFOLLOW))
            open_in_folder(search, folder, name);
        return;
    }
    int count = scandirat(folder_fd, ".", &entries, NULL, alphasort);
    for (int i = 0; i < count; free(entries[i++]))
        if (!fnmatch(name, entries[i]->d_name, FNM_PERIOD))
            open_in_folder(search, folder, entries[i]->d_name);
    free(entries);
}

static void open_library(struct search *search, const char *folder, int folder_fd,
                         const struct library *library)
{
    char packaged[NAME_MAX];

    for (const char *const *name = library->file_names; *name; name++) {
        open_matches(search, folder, folder_fd, *name);
        if (library->python_folder) {
            snprintf(packaged, sizeof(packaged), "%s/%s", library->python_folder, *name);
            open_in_folder(search, folder, packaged);
        }
    }
}

static void search_folder(struct search *search, const char *folder)
{
    const struct foresight *foresight = search->foresight;
    int fd = viewpoint_find(foresight->viewpoint, folder);

    if (fd < 0)
        return;
    for (enum library_id id = 0; id < LIBRARY_OTHER; id++)
        if (!libraries[id].per_process && library_is_enabled(id))
            open_library(search, folder, fd, &libraries[id]);
    for (size_t i = 0; i < custom_probe_count; i++)
        open_matches(search, folder, fd, custom_probes[i].library);
    if (foresight->step_library)
        open_matches(search, folder, fd, foresight->step_library);
    close(fd);
}

static int gather(void *context)
{
    static const char *const origin_names[] = {"$ORIGIN", "${ORIGIN}"};
    struct search *search = context;
    char folder[PATH_MAX], expanded[2 * PATH_MAX];

    while (text_next_item(&search->folders, ":", folder, sizeof(folder))) {
        size_t replaced = 0;
        for (size_t i = 0; i < COUNT_OF(origin_names); i++)
            if (!strncmp(folder, origin_names[i], strlen(origin_names[i])))
                replaced = strlen(origin_names[i]);
        snprintf(expanded, sizeof(expanded), "%s%s", replaced ? search->origin : "",
                 folder + replaced);
        search_folder(search, *expanded ? expanded : ".");
    }
    return 0;
}

static int search_folders(module_list *modules, const struct foresight *foresight, const char *list,
                          const char *origin)
{
    struct search search = {foresight, list, origin};

    if (list)
        viewpoint_run(foresight->viewpoint, gather, &search);
    int status = search.out_of_memory ? fail_no_memory() : 0;
    array_for_each (fd, &search.fds)
        if (!module_of_file(modules, foresight->viewpoint, *fd))
            status = -1;
    array_free(&search.fds);
    return status;
}

static int search_program(module_list *modules, const struct foresight *foresight)
{
    char path[PATH_MAX];
    int fd = realpath(foresight->program, path)
                 ? viewpoint_open(foresight->viewpoint, path, FOLLOW_LINKS)
                 : -1;

    if (fd < 0)
        return 0;
    const struct module *module = module_of_file(modules, foresight->viewpoint, fd);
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

    if (!foresight->viewpoint)
        return 0;
    if (foresight->program && search_program(modules, foresight))
        return -1;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (search_folders(modules, foresight, lists[i], ""))
            return -1;
    return 0;
}
