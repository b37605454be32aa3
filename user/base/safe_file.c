#include "base/safe_file.h"

#include "base/caller.h"
#include "base/capabilities.h"
#include "base/error.h"
#include "base/path_walk.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

static int give_to_caller(int fd)
{
    struct caller caller = caller_identify();

    return caller.through_sudo ? fchownat(fd, "", caller.uid, caller.gid, AT_EMPTY_PATH) : 0;
}

/* Opens one name without following it, making a folder there if it is missing. */
static int open_component(int directory_fd, const char *name, struct stat *status)
{
    bool created = mkdirat(directory_fd, name, 0750) == 0;
    int creation_errno = errno;
    int fd = openat(directory_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

    if (fd < 0) {
        if (errno == ENOENT && !created)
            errno = creation_errno;
        return -1;
    }
    if (fstat(fd, status) || (created && S_ISDIR(status->st_mode) && status->st_uid == geteuid() &&
                              give_to_caller(fd))) {
        close_keeping_errno(fd);
        return -1;
    }
    return fd;
}

static bool is_trusted(const struct stat *link)
{
    return link->st_uid == 0 || link->st_uid == caller_identify().uid;
}

static int fail_unwritable(const struct folder *folder)
{
    return fail("cannot write to %s: %m; choose another folder with -o", folder->path);
}

/* Walks one name at a time from folder->fd, so that no link can be swapped in behind a check. */
static int walk(struct folder *folder, char *remaining)
{
    const char *rest = remaining;
    char name[PATH_MAX];
    int links = 0;

    for (bool first = true; text_next_item(&rest, "/", name, sizeof(name));) {
        bool is_root = first && !*name;
        struct stat status;

        first = false;
        if (!*name && !is_root)
            continue;
        int fd = open_component(folder->fd, is_root ? "/" : name, &status);
        if (fd < 0)
            return fail_unwritable(folder);
        if (!S_ISLNK(status.st_mode)) {
            close(folder->fd);
            folder->fd = fd;
            continue;
        }

        bool trusted = is_trusted(&status);
        errno = ELOOP;
        bool failed = !trusted || ++links > MAX_SYMLINKS || path_expand_link(fd, rest, remaining);
        close_keeping_errno(fd);
        if (!trusted)
            return fail("will not write to %s: %s is a symlink made by another user (uid %u); "
                        "remove it or choose another folder with -o",
                        folder->path, name, status.st_uid);
        if (failed)
            return fail_unwritable(folder);
        rest = remaining;
        first = true;
    }
    return faccessat(folder->fd, ".", W_OK | X_OK, AT_EACCESS) ? fail_unwritable(folder) : 0;
}

int folder_open(struct folder *folder, const struct folder *parent, const char *path)
{
    char remaining[PATH_MAX];

    folder->fd = -1;
    snprintf(remaining, sizeof(remaining), "%s", path);
    if ((size_t)snprintf(folder->path, sizeof(folder->path), "%s%s%s", parent ? parent->path : "",
                         parent ? "/" : "", path) >= sizeof(folder->path))
        return fail("the output folder's path is too long; choose a shorter one with -o");
    folder->fd =
        openat(parent ? parent->fd : AT_FDCWD, *path == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
    if (folder->fd < 0)
        return fail_unwritable(folder);
    if (walk(folder, remaining)) {
        folder_close(folder);
        return -1;
    }
    return 0;
}

void folder_close(struct folder *folder)
{
    if (folder->fd >= 0)
        close_keeping_errno(folder->fd);
    folder->fd = -1;
}

bool folder_has(const struct folder *folder, const char *path)
{
    struct stat status;

    return fstatat(folder->fd, path, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

int folder_create_file(const struct folder *folder, const char *name)
{
    int fd = openat(folder->fd, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0)
        return fail_unwritable(folder);
    if (give_to_caller(fd)) {
        fail_unwritable(folder);
        close(fd);
        unlinkat(folder->fd, name, 0);
        return -1;
    }
    return fd;
}

int folder_create_link(const struct folder *folder, const char *name, const char *destination)
{
    struct stat status;

    if (symlinkat(destination, folder->fd, name))
        return fail_unwritable(folder);
    int fd = openat(folder->fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return fail_unwritable(folder);
    bool failed = fstat(fd, &status) || (S_ISLNK(status.st_mode) && give_to_caller(fd));
    close_keeping_errno(fd);
    return failed ? fail_unwritable(folder) : 0;
}

int draft_begin(struct draft *draft, const struct folder *folder, const char *name)
{
    unsigned long nonce;

    *draft = (struct draft){.folder = folder};
    /* Some names are made from a target's text. */
    if (strchr(name, '/'))
        return fail("will not write %s, which would lie outside %s", name, folder->path);
    if (getrandom(&nonce, sizeof(nonce), 0) < 0)
        return fail_unwritable(folder);
    snprintf(draft->name, sizeof(draft->name), "%s", name);
    snprintf(draft->temporary_name, sizeof(draft->temporary_name), ".%016lx.part", nonce);
    int fd = folder_create_file(folder, draft->temporary_name);
    if (fd < 0)
        return -1;
    draft->out = fdopen(fd, "w");
    if (!draft->out) {
        close(fd);
        unlinkat(folder->fd, draft->temporary_name, 0);
        return fail_no_memory();
    }
    return 0;
}

int draft_publish(struct draft *draft)
{
    int directory_fd = draft->folder->fd;
    bool failed = ferror(draft->out);

    failed |= fclose(draft->out) != 0;
    draft->out = NULL;
    if (!failed && !renameat(directory_fd, draft->temporary_name, directory_fd, draft->name))
        return 0;
    fail("cannot write %s/%s: %m; make room there or choose another folder with -o",
         draft->folder->path, draft->name);
    unlinkat(directory_fd, draft->temporary_name, 0);
    return -1;
}

void draft_discard(struct draft *draft)
{
    if (!draft->out)
        return;
    fclose(draft->out);
    draft->out = NULL;
    unlinkat(draft->folder->fd, draft->temporary_name, 0);
}

/* The kernel's own files pass for regular ones, but reading them can wait, or show our secrets. */
static bool is_stored_file(int handle)
{
    struct statfs system;
    struct stat status;

    return !fstat(handle, &status) && S_ISREG(status.st_mode) && !fstatfs(handle, &system) &&
           system.f_type != PROC_SUPER_MAGIC && system.f_type != SYSFS_MAGIC &&
           system.f_type != DEBUGFS_MAGIC && system.f_type != TRACEFS_MAGIC;
}

int open_handle(int handle)
{
    char reopened[32];
    int fd = -1;

    if (handle < 0)
        return -1;
    snprintf(reopened, sizeof(reopened), "/proc/self/fd/%d", handle);
    /* Without O_NONBLOCK, the file's owner could hold us up with a lease. */
    if (is_stored_file(handle))
        fd = open(reopened, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    else
        errno = EINVAL;
    close_keeping_errno(handle);
    return fd;
}

/* Notes who made the links of a path. One stranger at most can own the file that they lead to. */
static bool note_stranger(void *context, const struct stat *link)
{
    uid_t *stranger = context;

    if (!is_trusted(link) && link->st_uid != *stranger)
        *stranger = *stranger ? (uid_t)-1 : link->st_uid;
    return true;
}

int open_regular_file(const char *path)
{
    char folder[PATH_MAX] = "", whole[2 * PATH_MAX];
    uid_t stranger = 0;
    struct stat status;

    if (geteuid() && !(thread_capabilities() & READING_CAPABILITIES))
        return open_handle(open(path, O_PATH | O_CLOEXEC));
    if (*path != '/' && !getcwd(folder, sizeof(folder)))
        return -1;
    snprintf(whole, sizeof(whole), "%s/%s", folder, path);
    int handle = path_walk(AT_FDCWD, whole, note_stranger, &stranger);
    if (handle < 0 || !stranger || (!fstat(handle, &status) && status.st_uid == stranger))
        return open_handle(handle);
    close(handle);
    errno = STRANGERS_LINK;
    return -1;
}

bool regular_file_path(const char *path, char real_path[PATH_MAX])
{
    int fd = open_regular_file(path);
    char link[32];

    if (fd < 0)
        return false;
    snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
    bool found = realpath(link, real_path);
    close_keeping_errno(fd);
    return found;
}
