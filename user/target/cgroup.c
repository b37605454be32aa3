#include "target/cgroup.h"

#include "base/error.h"
#include "base/text.h"

#include <fts.h>
#include <glob.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>

#define CGROUP_MOUNTS "/sys/fs/cgroup"
#define HEX_DIGITS "0123456789abcdef"

/* CRI-O and Podman name the cgroup of a container's monitor after the container. */
static bool follows_monitor_name(const char *text, const char *id)
{
    static const char monitor[] = "conmon-";
    size_t length = strlen(monitor);

    return (size_t)(id - text) >= length && !strncmp(id - length, monitor, length);
}

/* Engines and cgroup drivers differ only in what they put around the 64 digits. */
struct container_id container_id_in(const char *cgroups, const char *prefix)
{
    struct container_id id = {""};

    for (const char *at = cgroups; *at && !(*at == '\n' && *id.text);) {
        size_t digits = strspn(at, HEX_DIGITS);

        if (digits == CONTAINER_ID_LENGTH && !follows_monitor_name(cgroups, at) &&
            text_starts_with(at, prefix))
            memcpy(id.text, at, digits);
        at += digits ?: 1;
    }
    return id;
}

static struct container_id container_of(pid_t pid, const char *prefix)
{
    char *cgroups = procfs_read(pid, "cgroup", NULL);
    struct container_id id = container_id_in(cgroups ?: "", prefix);

    free(cgroups);
    return id;
}

int cgroup_choose_container(struct cgroup_choice *choice, const char *prefix)
{
    const char *chosen = choice->container.text;
    pid_list pids = {0};
    int status = procfs_list_processes(&pids);

    for (size_t i = 0; !status && i < pids.count; i++) {
        struct container_id id = container_of(pids.items[i], prefix);

        if (*id.text && *chosen && strcmp(id.text, chosen))
            status =
                fail("more than one container's id starts with %s (%s and %s); give more of it",
                     prefix, chosen, id.text);
        else if (*id.text)
            choice->container = id;
    }
    array_free(&pids);
    if (!status && !*chosen)
        return fail("no running container's id starts with %s; check it with docker ps or crictl "
                    "ps, and run where the container's processes can be seen",
                    prefix);
    return status;
}

static bool choose_folder(struct cgroup_choice *choice, const char *path)
{
    char folder[PATH_MAX + 1];
    struct statfs filesystem;

    snprintf(folder, sizeof(folder), "%s/", path);
    return !statfs(folder, &filesystem) &&
           (filesystem.f_type == CGROUP_SUPER_MAGIC || filesystem.f_type == CGROUP2_SUPER_MAGIC) &&
           realpath(path, choice->folder);
}

int cgroup_choose_path(struct cgroup_choice *choice, const char *path)
{
    char folder[PATH_MAX];
    glob_t hierarchies = {0};
    bool found = choose_folder(choice, path);

    /* Version 2 has one hierarchy there, and version 1 a folder for each. */
    glob(CGROUP_MOUNTS "{,/*}", GLOB_BRACE | GLOB_ONLYDIR, NULL, &hierarchies);
    for (size_t i = 0; !found && i < hierarchies.gl_pathc; i++) {
        snprintf(folder, sizeof(folder), "%s/%s", hierarchies.gl_pathv[i], path);
        found = choose_folder(choice, folder);
    }
    globfree(&hierarchies);
    return found ? 0
                 : fail("no such cgroup: %s; give a folder below " CGROUP_MOUNTS
                        ", or a path from /proc/PID/cgroup",
                        path);
}

bool cgroup_is_chosen(const struct cgroup_choice *choice)
{
    return *choice->container.text || *choice->folder;
}

static int read_members(const char *folder, pid_list *pids)
{
    char path[PATH_MAX], line[32];
    int status = 0;

    snprintf(path, sizeof(path), "%s/cgroup.procs", folder);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    while (!status && fgets(line, sizeof(line), file)) {
        pid_t pid = (pid_t)strtol(line, NULL, 10);
        if (pid > 0) /* otherwise it is outside our pid namespace */
            status = array_push(pids, pid);
    }
    fclose(file);
    return status;
}

/* Unlike the paths in /proc, these lists mean the same in every cgroup namespace. */
static int list_below(const char *folder, pid_list *pids)
{
    FTS *tree =
        fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    int status = 0;

    if (!tree)
        return fail_no_memory();
    for (const FTSENT *entry; !status && (entry = fts_read(tree));)
        if (entry->fts_info == FTS_D)
            status = read_members(entry->fts_path, pids);
    fts_close(tree);
    return status;
}

bool cgroup_holds(const struct cgroup_choice *choice, pid_t pid)
{
    pid_list members = {0};
    bool held = false;

    if (*choice->container.text)
        return *container_of(pid, choice->container.text).text;
    if (*choice->folder)
        list_below(choice->folder, &members);
    array_for_each (member, &members)
        held |= *member == pid;
    array_free(&members);
    return held;
}

int cgroup_list_members(const struct cgroup_choice *choice, pid_list *pids)
{
    size_t kept = 0;

    if (*choice->folder)
        return list_below(choice->folder, pids);
    if (procfs_list_processes(pids))
        return -1;
    array_for_each (pid, pids)
        if (cgroup_holds(choice, *pid))
            pids->items[kept++] = *pid;
    pids->count = kept;
    return 0;
}
