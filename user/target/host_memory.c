#include "target/host_memory.h"

#include "base/text.h"
#include "target/procfs.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* Version 1 writes "no limit" as a number just below 2^63. */
#define NO_LIMIT (UINT64_C(1) << 62)

static uint64_t kilobytes_after(const char *text, const char *label)
{
    const char *line = text ? strstr(text, label) : NULL;

    return line ? strtoull(line + strlen(label), NULL, 10) * 1024 : 0;
}

struct system_sample_record host_memory_of_system(void)
{
    char text[512] = "";
    FILE *file = fopen("/proc/meminfo", "re");

    if (file) {
        text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
        fclose(file);
    }
    uint64_t total = kilobytes_after(text, "MemTotal:");
    return (struct system_sample_record){
        total, total - MIN(total, kilobytes_after(text, "MemAvailable:"))};
}

void host_memory_read_sizes(pid_t thread, struct process_sample_record *sample)
{
    char *text = procfs_read(thread, "statm", NULL), *rest;

    if (!text)
        return;
    sample->vss = strtoull(text, &rest, 10) * (uint64_t)getpagesize();
    sample->rss = strtoull(rest, NULL, 10) * (uint64_t)getpagesize();
    free(text);
}

uint64_t host_memory_pss(pid_t thread)
{
    char *text = procfs_read(thread, "smaps_rollup", NULL);
    uint64_t pss = kilobytes_after(text, "\nPss:");

    free(text);
    return pss;
}

static bool lists_memory(const char *list)
{
    char item[32];

    while (text_next_item(&list, ",", item, sizeof(item)))
        if (!strcmp(item, "memory"))
            return true;
    return false;
}

void cgroup_mount_find(struct cgroup_mount *mount, char *mountinfo)
{
    mount->version = 0;
    /* A host that mounts both keeps the controller in version 1. */
    for (char *line; mount->version != 1 && (line = strsep(&mountinfo, "\n"));) {
        const char *tail = strstr(line, " - ");
        char type[16], options[256];

        if (!tail || sscanf(tail, " - %15s %*s %255s", type, options) != 2)
            continue;
        int version =
            !strcmp(type, "cgroup2") ? 2 : !strcmp(type, "cgroup") && lists_memory(options);
        if (version && version != mount->version &&
            sscanf(line, "%*s %*s %*s %4095s %4095s", mount->root, mount->folder) == 2)
            mount->version = version;
    }
}

/* The process's group as a path from the mount point, or NULL if it is not under it. */
static char *group_of(const struct cgroup_mount *mount, char *groups)
{
    size_t skipped = strcmp(mount->root, "/") ? strlen(mount->root) : 0;

    for (char *line; (line = strsep(&groups, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");

        if (!line || (mount->version == 2 ? *controllers != '\0' : !lists_memory(controllers)))
            continue;
        /* From inside a cgroup namespace, a group outside it starts with "/..". */
        bool under = !strncmp(line, mount->root, skipped) && strchr("/", line[skipped]) &&
                     strncmp(line + skipped, "/..", 3) != 0;
        return under ? line + skipped : NULL;
    }
    return NULL;
}

static uint64_t read_figure(const struct cgroup_mount *mount, const char *group, const char *name)
{
    char path[3 * PATH_MAX];
    uint64_t figure;

    snprintf(path, sizeof(path), "%s%s/memory.%s", mount->folder, group, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    bool is_number = fscanf(file, "%" SCNu64, &figure) == 1;
    fclose(file);
    return is_number && figure < NO_LIMIT ? figure : 0;
}

void cgroup_read(const struct cgroup_mount *mount, char *groups,
                 struct process_sample_record *sample)
{
    char *group = mount->version ? group_of(mount, groups) : NULL;

    for (char *end = group ? group + strlen(group) : NULL; end; end = strrchr(group, '/')) {
        *end = '\0';
        uint64_t limit = read_figure(mount, group, mount->version == 2 ? "max" : "limit_in_bytes");

        if (sample->cgroup_used &&
            (!limit || (sample->cgroup_limit && limit >= sample->cgroup_limit)))
            continue;
        sample->cgroup_used =
            read_figure(mount, group, mount->version == 2 ? "current" : "usage_in_bytes");
        sample->cgroup_limit = limit;
    }
}
