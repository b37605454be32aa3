#include "record/sources_access.h"

#include "capture/source_texts.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <xxhash.h>

/* Unlike nobody's, this id owns no files. */
#define ANYONE 4294967294U
#define FILE_CAPABILITIES (1U << CAP_DAC_OVERRIDE | 1U << CAP_DAC_READ_SEARCH)

static const char *field_of(const char *status, const char *name)
{
    const char *found = strstr(status, name);

    return found ? found + strlen(name) : NULL;
}

/* The fourth is the one that files are checked against. */
static bool read_file_id(const char *status, const char *name, unsigned *id)
{
    char *rest = (char *)field_of(status, name);

    for (int i = 0; rest && i < 4; i++)
        *id = (unsigned)strtoul(rest, &rest, 10);
    return rest;
}

static bool read_groups(struct viewpoint *viewpoint, const char *status)
{
    char *rest = (char *)field_of(status, "\nGroups:");

    while (rest && *(rest += strspn(rest, " \t")) >= '0' && *rest <= '9') {
        gid_t group = (gid_t)strtoul(rest, &rest, 10);

        if (array_push(&viewpoint->groups, group))
            return false;
    }
    return rest;
}

static bool read_credentials(struct viewpoint *viewpoint, pid_t tid)
{
    char *status = procfs_read(tid, "status", NULL);
    const char *effective = status ? field_of(status, "\nCapEff:") : NULL;
    bool known = effective && read_file_id(status, "\nUid:", &viewpoint->uid) &&
                 read_file_id(status, "\nGid:", &viewpoint->gid) && read_groups(viewpoint, status);

    /* Those of another user namespace do not cover all files. */
    if (known && procfs_namespace(tid, "user") == procfs_namespace(getpid(), "user"))
        viewpoint->capabilities = strtoull(effective, NULL, 16) & FILE_CAPABILITIES;
    free(status);
    return known;
}

static bool read_link(pid_t tid, const char *name, char destination[PATH_MAX])
{
    char path[64];

    snprintf(path, sizeof(path), "/proc/%d/%s", tid, name);
    ssize_t length = readlink(path, destination, PATH_MAX - 1);
    destination[MAX(length, 0)] = '\0';
    return length > 0;
}

static char *working_folder(pid_t tid)
{
    char root[PATH_MAX], folder[PATH_MAX];

    if (!read_link(tid, "root", root) || !read_link(tid, "cwd", folder))
        return NULL;
    size_t length = strcmp(root, "/") ? strlen(root) : 0;
    if (strncmp(folder, root, length) != 0 || (folder[length] && folder[length] != '/'))
        return NULL;
    return strdup(folder + length);
}

static int compare_first_region(void *context, const struct code_region *region)
{
    const struct code_region *known = context;

    return region->start == known->start &&
           (region->inode == known->inode || !strcmp(region->path, known->path));
}

/* After an exec of su, or a reuse of the pid, /proc would tell of another user's rights. */
static bool is_same_program(const struct live_process *process, pid_t tid)
{
    array_for_each (mapping, &process->mappings)
        if (mapping->module)
            return procfs_each_code_region(tid, compare_first_region, &mapping->region);
    return false;
}

static uint64_t hash_of(const struct viewpoint *viewpoint, uint64_t seed)
{
    uint64_t ids[] = {viewpoint->uid, viewpoint->gid, viewpoint->capabilities};
    const char *folder = viewpoint->folder ?: "?";

    seed = XXH3_64bits_withSeed(ids, sizeof(ids), seed);
    seed = XXH3_64bits_withSeed(folder, strlen(folder), seed);
    return XXH3_64bits_withSeed(viewpoint->groups.items, viewpoint->groups.count * sizeof(gid_t),
                                seed);
}

struct viewpoint *viewpoint_of(const struct live_process *process)
{
    struct viewpoint *viewpoint = calloc(1, sizeof(*viewpoint));
    pid_t tid = process->live_thread ?: process->pid;
    struct stat root;

    if (!viewpoint)
        return NULL;
    viewpoint->root_fd = procfs_open(tid, "root", O_PATH);
    viewpoint->folder = working_folder(tid);
    uint64_t mounts = procfs_namespace(tid, "mnt");
    if (viewpoint->root_fd < 0 || fstat(viewpoint->root_fd, &root) ||
        !read_credentials(viewpoint, tid) || !is_same_program(process, tid)) {
        viewpoint_free(viewpoint);
        return NULL;
    }
    uint64_t place[] = {mounts, root.st_dev, root.st_ino};
    viewpoint->hash = hash_of(viewpoint, XXH3_64bits(place, sizeof(place)));
    return viewpoint;
}

struct viewpoint *viewpoint_of_anyone(const struct viewpoint *place)
{
    struct viewpoint *viewpoint = malloc(sizeof(*viewpoint));

    if (!viewpoint)
        return NULL;
    *viewpoint = (struct viewpoint){fcntl(place->root_fd, F_DUPFD_CLOEXEC, 0),
                                    place->folder ? strdup(place->folder) : NULL, ANYONE, ANYONE};
    viewpoint->hash = hash_of(viewpoint, place->hash);
    return viewpoint;
}

void viewpoint_free(struct viewpoint *viewpoint)
{
    if (viewpoint->root_fd >= 0)
        close(viewpoint->root_fd);
    array_free(&viewpoint->groups);
    free(viewpoint->folder);
    free(viewpoint);
}

/* These system calls change one thread. The C library's setgroups would change them all. */
static bool become(const struct viewpoint *viewpoint)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2] = {{viewpoint->capabilities, viewpoint->capabilities}};

    if (syscall(SYS_setgroups, viewpoint->groups.count, viewpoint->groups.items))
        return false;
    setfsgid(viewpoint->gid);
    setfsuid(viewpoint->uid);
    return (gid_t)setfsgid((gid_t)-1) == viewpoint->gid &&
           (uid_t)setfsuid((uid_t)-1) == viewpoint->uid && !syscall(SYS_capset, &header, sets);
}

static enum source_outcome outcome_of_errno(void)
{
    if (errno == EACCES || errno == EPERM)
        return SOURCE_DENIED;
    return errno == ENOENT || errno == ENOTDIR ? SOURCE_MISSING : SOURCE_UNREADABLE;
}

/* The kernel's own files pass for regular ones, but reading them can wait, or show our secrets. */
static bool is_stored_file(int handle, const struct stat *status)
{
    struct statfs system;

    return S_ISREG(status->st_mode) && !fstatfs(handle, &system) &&
           system.f_type != PROC_SUPER_MAGIC && system.f_type != SYSFS_MAGIC &&
           system.f_type != DEBUGFS_MAGIC && system.f_type != TRACEFS_MAGIC;
}

static enum source_outcome read_handle(int handle, char **text)
{
    struct stat status;
    char reopened[32];

    if (fstat(handle, &status) || !is_stored_file(handle, &status))
        return SOURCE_IRREGULAR;
    snprintf(reopened, sizeof(reopened), "/proc/self/fd/%d", handle);
    int fd = open(reopened, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return outcome_of_errno();

    size_t size = (size_t)status.st_size;
    enum source_outcome outcome = SOURCE_TOO_LARGE;
    if (size <= SOURCE_FILE_LIMIT) {
        *text = calloc(size + 1, 1);
        outcome = !*text || read(fd, *text, size) != (ssize_t)size ? SOURCE_UNREADABLE
                  : strlen(*text) != size                          ? SOURCE_NOT_TEXT
                                                                   : SOURCE_STORED;
    }
    close(fd);
    return outcome;
}

struct errand {
    const struct viewpoint *viewpoint;
    const char *path;
    char *text;
    enum source_outcome outcome;
};

static void *run_errand(void *argument)
{
    struct errand *errand = argument;
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};

    if (!become(errand->viewpoint))
        return NULL;
    int handle =
        (int)syscall(SYS_openat2, errand->viewpoint->root_fd, errand->path, &how, sizeof(how));
    errand->outcome = handle < 0 ? outcome_of_errno() : read_handle(handle, &errand->text);
    if (handle >= 0)
        close(handle);
    return NULL;
}

/* The thread ends with its borrowed rights, so ours need never be taken back. */
enum source_outcome viewpoint_read(const struct viewpoint *viewpoint, const char *path, char **text)
{
    char whole[2 * PATH_MAX];
    struct errand errand = {viewpoint, whole, .outcome = SOURCE_UNREADABLE};
    const char *folder = path[0] == '/' ? "" : viewpoint->folder;
    pthread_t thread;

    if (!folder || (size_t)snprintf(whole, sizeof(whole), "%s/%s", folder, path) >= sizeof(whole))
        return SOURCE_MISSING;
    if (!pthread_create(&thread, NULL, run_errand, &errand))
        pthread_join(thread, NULL);
    if (errand.outcome == SOURCE_STORED)
        *text = errand.text;
    else
        free(errand.text);
    return errand.outcome;
}
