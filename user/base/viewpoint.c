#include "base/viewpoint.h"

#include "base/capabilities.h"
#include "base/path_walk.h"
#include "base/safe_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xxhash.h>

/* Unlike nobody's, this id owns no files. */
#define ANYONE 4294967294U

const struct viewpoint anyone_here = {.root_fd = -1, .uid = ANYONE, .gid = ANYONE};

struct viewpoint *viewpoint_hold(struct viewpoint *viewpoint)
{
    if (viewpoint)
        viewpoint->other_holders++;
    return viewpoint;
}

void viewpoint_release(struct viewpoint *viewpoint)
{
    if (!viewpoint || viewpoint->other_holders--)
        return;
    if (viewpoint->root_fd >= 0)
        close(viewpoint->root_fd);
    array_free(&viewpoint->groups);
    free(viewpoint->folder);
    free(viewpoint);
}

void viewpoint_seal(struct viewpoint *viewpoint, uint64_t place)
{
    uint64_t ids[] = {viewpoint->uid, viewpoint->gid, viewpoint->reads_all};
    const char *folder = viewpoint->folder ?: "?";
    uint64_t hash = XXH3_64bits_withSeed(ids, sizeof(ids), place);

    hash = XXH3_64bits_withSeed(folder, strlen(folder), hash);
    viewpoint->hash = XXH3_64bits_withSeed(viewpoint->groups.items,
                                           viewpoint->groups.count * sizeof(gid_t), hash);
}

struct viewpoint *viewpoint_after_end(struct viewpoint *last)
{
    if (!last || (last->uid && !last->reads_all))
        return viewpoint_hold(last);
    struct viewpoint *viewpoint = malloc(sizeof(*viewpoint));
    if (!viewpoint)
        return NULL;
    *viewpoint = (struct viewpoint){fcntl(last->root_fd, F_DUPFD_CLOEXEC, 0),
                                    last->folder ? strdup(last->folder) : NULL, ANYONE, ANYONE};
    viewpoint_seal(viewpoint, last->hash);
    return viewpoint;
}

/* These system calls change one thread. The C library's setgroups would change them all. */
static bool borrow_rights(const struct viewpoint *viewpoint)
{
    bool has_groups = !syscall(SYS_setgroups, viewpoint->groups.count, viewpoint->groups.items);

    setfsgid(viewpoint->gid);
    setfsuid(viewpoint->uid);
    bool has_ids = has_groups && (gid_t)setfsgid((gid_t)-1) == viewpoint->gid &&
                   (uid_t)setfsuid((uid_t)-1) == viewpoint->uid;
    /* One who traces their own job needs no right to change ids. */
    return (has_ids || geteuid() == viewpoint->uid) && !thread_keep_capabilities(0);
}

struct trip {
    const struct viewpoint *viewpoint;
    int (*errand)(void *context);
    void *context;
    int result, error;
};

static void *make_trip(void *argument)
{
    struct trip *trip = argument;
    sigset_t all;

    /* No handler should run with borrowed rights. */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    if (borrow_rights(trip->viewpoint)) {
        trip->result = trip->errand(trip->context);
        trip->error = errno;
    }
    return NULL;
}

/* The thread ends with its borrowed rights, so ours need never be taken back. */
int viewpoint_run(const struct viewpoint *viewpoint, int (*errand)(void *context), void *context)
{
    struct trip trip = {viewpoint, errand, context, -1, EPERM};
    pthread_t thread;

    if (viewpoint->reads_all)
        return errand(context);
    errno = pthread_create(&thread, NULL, make_trip, &trip);
    if (errno)
        return -1;
    pthread_join(thread, NULL);
    errno = trip.error;
    return trip.result;
}

static int find(const struct viewpoint *viewpoint, const char *path, link_judge judge)
{
    const char *folder = path[0] == '/' ? "" : viewpoint->folder;
    char whole[2 * PATH_MAX];

    if (!folder || (size_t)snprintf(whole, sizeof(whole), "%s/%s", folder, path) >= sizeof(whole)) {
        errno = ENOENT;
        return -1;
    }
    if (viewpoint != &anyone_here)
        return path_walk(viewpoint->root_fd, whole, judge, NULL);
    int root_fd = open("/", O_PATH | O_CLOEXEC), fd = path_walk(root_fd, whole, judge, NULL);
    close_keeping_errno(root_fd);
    return fd;
}

int viewpoint_find(const struct viewpoint *viewpoint, const char *path)
{
    return find(viewpoint, path, NULL);
}

struct opening {
    const struct viewpoint *viewpoint;
    const char *path;
    link_judge judge;
};

static bool refuse_link(void *context, const struct stat *link)
{
    (void)context;
    (void)link;
    return false;
}

static int open_path(void *context)
{
    const struct opening *opening = context;

    return open_handle(find(opening->viewpoint, opening->path, opening->judge));
}

int viewpoint_open(const struct viewpoint *viewpoint, const char *path, enum link_policy links)
{
    struct opening opening = {viewpoint, path, links == REFUSE_LINKS ? refuse_link : NULL};

    errno = ESRCH;
    return viewpoint ? viewpoint_run(viewpoint, open_path, &opening) : -1;
}
