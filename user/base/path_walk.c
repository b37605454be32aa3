#include "base/path_walk.h"

#include "base/array.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#define WITHOUT_FOLLOWING (O_PATH | O_NOFOLLOW | O_CLOEXEC)

struct walk {
    /* From the root down. ".." goes back along it, so a folder that is moved leads nowhere new. */
    ARRAY(int) trail;
    char remaining[PATH_MAX];
    const char *rest;
    int links;
    bool in_our_root;
    link_judge judge;
    void *context;
};

void close_keeping_errno(int fd)
{
    int saved_errno = errno;

    close(fd);
    errno = saved_errno;
}

int path_expand_link(int link_fd, const char *rest, char *remaining)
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

static void go_back_to(struct walk *walk, size_t depth)
{
    while (walk->trail.count > depth)
        close_keeping_errno(walk->trail.items[--walk->trail.count]);
}

static int enter(struct walk *walk, int fd)
{
    if (fd < 0 || !array_push(&walk->trail, fd))
        return fd < 0 ? -1 : 0;
    close_keeping_errno(fd);
    return -1;
}

static int follow(struct walk *walk, const char *name, int link_fd, const struct stat *link)
{
    struct statfs system;

    if (walk->in_our_root && !fstatfs(link_fd, &system) && system.f_type == PROC_SUPER_MAGIC)
        return enter(walk, openat(*array_last(&walk->trail), name, O_PATH | O_CLOEXEC));
    if (++walk->links > MAX_SYMLINKS || (walk->judge && !walk->judge(walk->context, link))) {
        errno = ELOOP;
        return -1;
    }
    if (path_expand_link(link_fd, walk->rest, walk->remaining))
        return -1;
    walk->rest = walk->remaining;
    if (walk->remaining[0] == '/')
        go_back_to(walk, 1);
    return 0;
}

static int step(struct walk *walk, const char *name)
{
    /* Asking for a folder also sets off an automount. */
    int fd = openat(*array_last(&walk->trail), name, WITHOUT_FOLLOWING | O_DIRECTORY);
    struct stat status;

    if (fd >= 0 || errno != ENOTDIR)
        return enter(walk, fd);
    fd = openat(*array_last(&walk->trail), name, WITHOUT_FOLLOWING);
    if (fd < 0)
        return -1;
    int result = fstat(fd, &status);
    if (!result && !S_ISLNK(status.st_mode))
        return enter(walk, fd);
    result = result ?: follow(walk, name, fd, &status);
    close_keeping_errno(fd);
    return result;
}

int path_walk(int root_fd, const char *path, link_judge judge, void *context)
{
    struct walk walk = {
        .rest = path, .in_our_root = root_fd == AT_FDCWD, .judge = judge, .context = context};
    int result = enter(&walk, walk.in_our_root ? open("/", O_PATH | O_CLOEXEC)
                                               : fcntl(root_fd, F_DUPFD_CLOEXEC, 0));
    /* A name that is cut short is still too long for the kernel. */
    char name[NAME_MAX + 2];

    while (!result && text_next_item(&walk.rest, "/", name, sizeof(name))) {
        if (!strcmp(name, ".."))
            go_back_to(&walk, walk.trail.count - (walk.trail.count > 1));
        else if (*name && strcmp(name, ".") != 0)
            result = step(&walk, name);
    }
    int fd = result ? -1 : walk.trail.items[--walk.trail.count];
    go_back_to(&walk, 0);
    array_free(&walk.trail);
    return fd;
}
