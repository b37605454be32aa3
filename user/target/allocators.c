#include "target/allocators.h"

#include "base/text.h"

#include <limits.h>

#ifdef __aarch64__
#define TRIPLET "aarch64-linux-gnu"
#else
#define TRIPLET "x86_64-linux-gnu"
#endif

#define SYSTEM_FOLDERS                                                                             \
    "/usr/local/lib:/lib/" TRIPLET ":/usr/lib/" TRIPLET ":/lib64:/usr/lib64:/lib:/usr/lib"

static int open_in_folders(const struct viewpoint *viewpoint, const char *folders, const char *name)
{
    char folder[PATH_MAX], path[2 * PATH_MAX];
    int fd = -1;

    while (fd < 0 && text_next_item(&folders, ":", folder, sizeof(folder))) {
        snprintf(path, sizeof(path), "%s/%s", *folder ? folder : ".", name);
        fd = viewpoint_open(viewpoint, path, FOLLOW_LINKS);
    }
    return fd;
}

static int foresee(module_list *modules, const struct foresight *foresight, const char *name)
{
    struct viewpoint *viewpoint = foresight->viewpoint;

    if (library_by_file_name(text_base_name(name)) != LIBRARY_ALLOCATOR)
        return 0;
    int fd = strchr(name, '/') ? viewpoint_open(viewpoint, name, FOLLOW_LINKS)
                               : open_in_folders(viewpoint, foresight->library_path, name);
    if (fd < 0)
        fd = open_in_folders(viewpoint, SYSTEM_FOLDERS, name);
    return fd < 0 || module_of_file(modules, viewpoint, fd) ? 0 : -1;
}

int allocators_foresee(module_list *modules, const struct foresight *foresight, const char *preload)
{
    char name[PATH_MAX];

    while (text_next_item(&preload, ": ", name, sizeof(name)))
        if (foresee(modules, foresight, name))
            return -1;
    return foresee(modules, foresight, "libc.so.6");
}
