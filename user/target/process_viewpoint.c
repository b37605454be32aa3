#include "target/process_viewpoint.h"

#include "base/capabilities.h"
#include "target/sudo.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

static const char *field_of(const char *status, const char *name)
{
    const char *found = strstr(status, name);

    return found ? found + strlen(name) : NULL;
}

/*
 * The first id is the real one, and files are checked against the fourth. Where they differ, as in
 * a setuid program, it is the one that is not root's who may have chosen the paths.
 */
static bool read_id(const char *status, const char *name, unsigned *id, bool *differ)
{
    char *rest = (char *)field_of(status, name);
    unsigned ids[4] = {0};

    for (size_t i = 0; rest && i < COUNT_OF(ids); i++)
        ids[i] = (unsigned)strtoul(rest, &rest, 10);
    *id = ids[0] ?: ids[3];
    *differ |= ids[0] != ids[3];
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
    bool is_setuid = false;
    bool known = effective && read_id(status, "\nUid:", &viewpoint->uid, &is_setuid) &&
                 read_id(status, "\nGid:", &viewpoint->gid, &is_setuid) &&
                 read_groups(viewpoint, status);

    /* Those of another user namespace do not cover all files. */
    if (known && !is_setuid && procfs_namespace(tid, "user") == procfs_namespace(getpid(), "user"))
        viewpoint->reads_all = strtoull(effective, NULL, 16) & READING_CAPABILITIES;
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

static int is_part_of(void *context, const struct code_region *region)
{
    const struct code_region *known = context;

    return region->start < known->end && known->start < region->end &&
           (region->inode == known->inode || !strcmp(region->path, known->path));
}

/* The first way is quick, but needs privileges and the mapping's exact bounds. */
static bool still_maps(pid_t tid, const struct code_region *region)
{
    struct stat status;
    char path[80];

    snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, region->start,
             region->end);
    return (!stat(path, &status) && status.st_ino == region->inode) ||
           procfs_each_code_region(tid, is_part_of, (void *)region);
}

struct viewpoint *viewpoint_of_thread(pid_t tid, const struct code_region *region)
{
    struct viewpoint *viewpoint = calloc(1, sizeof(*viewpoint));
    struct stat root;

    if (!viewpoint)
        return NULL;
    viewpoint->root_fd = procfs_open(tid, "root", O_PATH);
    viewpoint->folder = working_folder(tid);
    uint64_t mounts = procfs_namespace(tid, "mnt");
    if (viewpoint->root_fd < 0 || fstat(viewpoint->root_fd, &root) ||
        !read_credentials(viewpoint, tid) || (region && !still_maps(tid, region))) {
        viewpoint_release(viewpoint);
        return NULL;
    }
    uint64_t place[] = {mounts, root.st_dev, root.st_ino};
    viewpoint_seal(viewpoint, XXH3_64bits(place, sizeof(place)));
    return viewpoint;
}

struct viewpoint *viewpoint_of_ours(const struct user_context *user)
{
    struct viewpoint *viewpoint = viewpoint_of_thread(getpid(), NULL);

    if (!viewpoint || !user || !user->caller.through_sudo || !user->caller.uid)
        return viewpoint;
    viewpoint->uid = user->caller.uid;
    viewpoint->gid = user->caller.gid;
    viewpoint->reads_all = false;
    viewpoint->groups.count = 0;
    array_for_each (group, &user->groups)
        if (array_push(&viewpoint->groups, *group))
            break;
    viewpoint_seal(viewpoint, viewpoint->hash);
    return viewpoint;
}

bool last_seen_renew(struct last_seen *seen, pid_t tid, const struct code_region *region)
{
    struct viewpoint *present = viewpoint_of_thread(tid, region);

    if (!present)
        return false;
    /* Each holds a descriptor, so equal ones are shared. */
    if (seen->viewpoint && seen->viewpoint->hash == present->hash) {
        viewpoint_release(present);
    } else {
        viewpoint_release(seen->viewpoint);
        seen->viewpoint = present;
    }
    return seen->in_this_program = true;
}
