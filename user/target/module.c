#include "target/module.h"

#include "base/error.h"
#include "base/safe_file.h"
#include "base/text.h"
#include "probe/custom_probe.h"
#include "stack/unwind.h"
#include "target/file_anchor.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#define VDSO_NAME "[vdso]"

/* Overlay filesystems can put a layer's number in the high bits. */
static bool same_inode(uint64_t left, uint64_t right)
{
    return (uint32_t)left == (uint32_t)right;
}

static bool same_contents(const struct stat *left, const struct stat *right)
{
    return left->st_size == right->st_size && left->st_mtim.tv_sec == right->st_mtim.tv_sec &&
           left->st_mtim.tv_nsec == right->st_mtim.tv_nsec;
}

static int keep_if_inode(int fd, uint64_t inode)
{
    struct stat status;

    if (fd >= 0 && (fstat(fd, &status) || !same_inode(status.st_ino, inode))) {
        close(fd);
        errno = ESTALE;
        return -1;
    }
    return fd;
}

static int open_mapping(pid_t tid, const struct code_region *region)
{
    char path[80];

    snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, region->start,
             region->end);
    return keep_if_inode(open_handle(open(path, O_PATH | O_CLOEXEC)), region->inode);
}

/* The kernel's name for a mapped file has no link in it, so one that is there now was put there. */
static int open_by_path(const struct viewpoint *viewpoint, const struct code_region *region)
{
    return keep_if_inode(viewpoint_open(viewpoint, region->path, REFUSE_LINKS), region->inode);
}

int module_open_own(const struct code_region *region)
{
    int fd = open_mapping(getpid(), region);

    return fd < 0 ? keep_if_inode(open_regular_file(region->path), region->inode) : fd;
}

/* The mapping itself is best. The path serves when the process has already ended. */
static int open_region(pid_t tid, const struct code_region *region, struct last_seen *seen)
{
    int fd = open_mapping(tid, region);

    if (fd < 0 || !seen->in_this_program)
        last_seen_renew(seen, tid, region);
    if (fd >= 0 || (fd = open_by_path(seen->viewpoint, region)) >= 0)
        return fd;
    int first_errno = errno;
    fd = open_by_path(&anyone_here, region);
    errno = first_errno;
    return fd;
}

static int copy_vdso(void *context, const struct code_region *region)
{
    size_t size = region->end - region->start;

    if (region->start != getauxval(AT_SYSINFO_EHDR))
        return 0;
    return write(*(int *)context, (const void *)region->start, size) == (ssize_t)size ? 1 : -1;
}

/* Every process of one kernel has the same vDSO, so ours stands for the target's. */
static int open_vdso(void)
{
    int fd = memfd_create("vdso", MFD_CLOEXEC);

    if (fd >= 0 && procfs_each_code_region(getpid(), copy_vdso, &fd) != 1) {
        close(fd);
        return -1;
    }
    return fd;
}

static void module_free(struct module *module)
{
    if (module->elf)
        elf_file_close(module->elf);
    if (module->fd >= 0)
        close(module->fd);
    viewpoint_release(module->viewpoint);
    file_anchor_close(module->anchor);
    map_clear(&module->places);
    free(module->path);
    free(module);
}

static bool is_same_file(const struct module *known, int fd, const struct stat *status)
{
    const struct stat *old = &known->status;
    bool same_numbers = old->st_dev == status->st_dev && old->st_ino == status->st_ino;

    if (known->fd < 0 || !same_inode(old->st_ino, status->st_ino) || !same_contents(old, status))
        return false;
    if (!known->anchor || (same_numbers && old->st_ctim.tv_sec == status->st_ctim.tv_sec &&
                           old->st_ctim.tv_nsec == status->st_ctim.tv_nsec))
        return same_numbers;
    return file_anchor_holds(known->anchor, fd);
}

static uint64_t make_twin_key(const struct module *module)
{
    static int64_t anchored;
    const struct stat *status = &module->status;
    int64_t facts[] = {(uint32_t)status->st_ino, status->st_size, status->st_mtim.tv_sec,
                       status->st_mtim.tv_nsec, module->anchor ? ++anchored : 0};

    return XXH3_64bits(facts, sizeof(facts));
}

/* The SONAME comes first: any process can give a file that others share a name of its choice. */
static enum library_id recognise(struct module *module, const char *path)
{
    enum library_id library = library_by_file_name(module->soname);

    if (library == LIBRARY_OTHER)
        library = library_by_file_name(text_base_name(path));
    if (library == LIBRARY_OTHER && module->elf &&
        interpreter_identify(module->elf, &module->interpreter))
        return LIBRARY_PYTHON;
    return library;
}

/* `description` has the descriptor, which is taken over. `path` is the kernel's, with no link. */
static struct module *find_or_add(module_list *modules, struct module description, const char *path)
{
    if (description.fd >= 0 && !fstat(description.fd, &description.status)) {
        array_for_each (known, modules) {
            if (is_same_file(*known, description.fd, &description.status)) {
                close(description.fd);
                return *known;
            }
        }
    }

    struct module *module = malloc(sizeof(*module));
    if (!module) {
        close(description.fd);
        fail_no_memory();
        return NULL;
    }
    *module = description;
    module->anchor = file_anchor_open(module->fd);
    module->twin_key = make_twin_key(module);
    module->path = strdup(path);
    module->places = MAP_OF(struct code_place);
    module->elf = module->fd >= 0 ? elf_file_open(module->fd) : NULL;
    module->soname = module->elf ? elf_file_soname(module->elf) : NULL;
    module->library = recognise(module, path);
    if (!module->path || array_push(modules, module)) {
        module_free(module);
        fail_no_memory();
        return NULL;
    }
    return module;
}

struct module *module_of_region(module_list *modules, pid_t tid, const struct code_region *region,
                                struct last_seen *seen)
{
    bool is_vdso = !strcmp(region->path, VDSO_NAME);
    struct module description = {
        .fd = is_vdso ? -1 : open_region(tid, region, seen),
        .status.st_ino = region->inode,
    };

    if (description.fd < 0) {
        description.open_errno = errno;
        array_for_each (known, modules)
            if (!strcmp((*known)->path, region->path) &&
                (is_vdso || same_inode((*known)->status.st_ino, region->inode)))
                return *known;
    }
    if (is_vdso)
        description.fd = open_vdso();
    size_t count = modules->count;
    struct module *module = find_or_add(modules, description, region->path);
    if (modules->count > count)
        module->viewpoint = last_seen_renew(seen, tid, region)
                                ? viewpoint_hold(seen->viewpoint)
                                : viewpoint_after_end(seen->viewpoint);
    return module;
}

struct module *module_of_file(module_list *modules, struct viewpoint *viewpoint, int fd)
{
    char link[32], path[PATH_MAX] = "";

    snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, sizeof(path) - 1);
    size_t count = modules->count;
    struct module *module =
        find_or_add(modules, (struct module){.fd = fd}, length > 0 ? path : link);
    if (modules->count > count)
        module->viewpoint = viewpoint_hold(viewpoint);
    if (module)
        module->foreseen = true;
    return module;
}

void modules_remove(module_list *modules, size_t index)
{
    struct module **slot = &modules->items[index];

    module_free(*slot);
    memmove(slot, slot + 1, (--modules->count - index) * array_item_size(modules));
}

void modules_free(module_list *modules)
{
    array_for_each (module, modules)
        module_free(*module);
    array_free(modules);
}

void module_borrow(const struct module *module)
{
    if (module)
        ((struct module *)module)->borrowers++;
}

void module_give_back(const struct module *module)
{
    if (module)
        ((struct module *)module)->borrowers--;
}

bool module_is_called(const struct module *module, const char *name)
{
    return file_name_matches(text_base_name(module->path), name) ||
           file_name_matches(module->soname, name) || !strcmp(module->path, name);
}

uint64_t module_custom_probes(const struct module *module)
{
    uint64_t bits = 0;

    for (size_t i = 0; i < custom_probe_count; i++)
        bits |= (uint64_t)module_is_called(module, custom_probes[i].library) << i;
    return bits;
}

bool module_is_traced(const struct module *module)
{
    return library_is_traced(module->library) || module_custom_probes(module);
}

bool module_was_overwritten(const struct module *module)
{
    struct stat now;

    return !fstat(module->fd, &now) && !same_contents(&now, &module->status);
}

bool module_is_deleted(const struct module *module)
{
    struct stat now;

    return strcmp(module->path, VDSO_NAME) != 0 && !fstat(module->fd, &now) && !now.st_nlink;
}

bool module_was_copied_up(const struct module *module)
{
    return module->anchor && !file_anchor_holds(module->anchor, module->fd);
}

uint64_t module_twin_key(const struct module *module)
{
    return module->twin_key;
}
