#include "base/safe_file.h"

#include "base/caller.h"
#include "base/error.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_SYMLINKS 40

static void close_keeping_errno(int fd)
{
    int saved_errno = errno;

    close(fd);
    errno = saved_errno;
}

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

/* Replaces the link's name with its destination at the front of the path still to walk. */
static int expand_link(int link_fd, const char *rest, char *remaining)
{
    char expanded[PATH_MAX];
    ssize_t length = readlinkat(link_fd, "", expanded, sizeof(expanded));

    if (length < 0)
        return -1;
    size_t room = sizeof(expanded) - (size_t)length;
    if ((size_t)snprintf(expanded + length, room, "/%s", rest ? rest : "") >= room) {
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(remaining, expanded, sizeof(expanded));
    return 0;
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

        bool trusted = status.st_uid == 0 || status.st_uid == caller_identify().uid;
        errno = ELOOP;
        bool failed = !trusted || ++links > MAX_SYMLINKS || expand_link(fd, rest, remaining);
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

int open_regular_file(int directory_fd, const char *path)
{
    int handle = openat(directory_fd, path, O_PATH | O_CLOEXEC), fd = -1;
    struct stat status;
    char reopened[32];

    if (handle < 0)
        return -1;
    snprintf(reopened, sizeof(reopened), "/proc/self/fd/%d", handle);
    errno = EINVAL;
    if (!fstat(handle, &status) && S_ISREG(status.st_mode))
        fd = open(reopened, O_RDONLY | O_CLOEXEC);
    close_keeping_errno(handle);
    return fd;
}
