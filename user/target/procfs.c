#include "target/procfs.h"

#include "base/error.h"
#include "base/units.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct proc_path {
    char text[96];
};

static struct proc_path path_of(pid_t pid, const char *folder, const char *name)
{
    struct proc_path path;

    snprintf(path.text, sizeof(path.text), "/proc/%d/%s%s", pid, folder, name);
    return path;
}

int procfs_open(pid_t pid, const char *name, int flags)
{
    return open(path_of(pid, "", name).text, flags | O_CLOEXEC);
}

char *procfs_read(pid_t pid, const char *name, size_t *size)
{
    ARRAY(char) contents = {0};
    int fd = procfs_open(pid, name, O_RDONLY);
    ssize_t got = -1;

    if (fd < 0)
        return NULL;
    while (!array_reserve(&contents, contents.count + 4096) &&
           (got = read(fd, contents.items + contents.count, contents.capacity - contents.count)) >
               0)
        contents.count += (size_t)got;
    close(fd);
    if (got || !contents.items) {
        array_free(&contents);
        return NULL;
    }
    contents.items[contents.count] = '\0';
    if (size)
        *size = contents.count;
    return contents.items;
}

const char *environment_find(const char *environment, size_t size, const char *name)
{
    size_t length = strlen(name);

    for (size_t at = 0; at < size; at += strlen(environment + at) + 1)
        if (!strncmp(environment + at, name, length) && environment[at + length] == '=')
            return environment + at + length + 1;
    return NULL;
}

char *procfs_variable(pid_t pid, const char *name)
{
    size_t size = 0;
    char *environment = procfs_read(pid, "environ", &size);
    const char *found = environment_find(environment, size, name);
    char *value = found ? strdup(found) : NULL;

    free(environment);
    return value;
}

uint64_t procfs_namespace(pid_t pid, const char *kind)
{
    struct stat status;

    return stat(path_of(pid, "ns/", kind).text, &status) ? 0 : status.st_ino;
}

static const char *field(const char *status, const char *label)
{
    const char *line = strstr(status, label);

    return line ? line + strlen(label) : "";
}

static pid_t last_id_of_line(const char *line)
{
    const char *tab = memrchr(line, '\t', strcspn(line, "\n"));

    return tab ? (pid_t)strtol(tab, NULL, 10) : 0;
}

bool procfs_status(pid_t pid, struct process_status *status)
{
    char *text = procfs_read(pid, "status", NULL);

    if (!text)
        return false;
    const char *name = field(text, "Name:\t");
    char state = *field(text, "\nState:\t");
    *status = (struct process_status){
        .pid = (pid_t)strtol(field(text, "\nTgid:"), NULL, 10),
        .inner_pid = last_id_of_line(field(text, "\nNStgid:")),
        .parent = (pid_t)strtol(field(text, "\nPPid:"), NULL, 10),
        .uid = (uid_t)strtoul(field(text, "\nUid:"), NULL, 10),
        .threads = (unsigned)strtoul(field(text, "\nThreads:"), NULL, 10),
        .zombie = state == 'Z' || state == 'X',
    };
    snprintf(status->name, sizeof(status->name), "%.*s", (int)strcspn(name, "\n"), name);
    free(text);
    return true;
}

bool procfs_signals(pid_t tid, struct signal_sets *sets)
{
    char *text = procfs_read(tid, "status", NULL);

    if (!text)
        return false;
    *sets = (struct signal_sets){
        .pending = strtoull(field(text, "\nSigPnd:"), NULL, 16),
        .shared = strtoull(field(text, "\nShdPnd:"), NULL, 16),
        .blocked = strtoull(field(text, "\nSigBlk:"), NULL, 16),
        .ignored = strtoull(field(text, "\nSigIgn:"), NULL, 16),
        .caught = strtoull(field(text, "\nSigCgt:"), NULL, 16),
    };
    free(text);
    return true;
}

/* The next entry whose name is a number, or 0. */
static pid_t next_id(DIR *folder)
{
    uint64_t id;

    for (const struct dirent *entry; (entry = readdir(folder));)
        if (!parse_integer(entry->d_name, INT32_MAX, &id))
            return (pid_t)id;
    return 0;
}

/* A number of /proc/PID/stat, by its place in proc(5)'s list. */
static bool read_stat_field(pid_t pid, int place, uint64_t *value)
{
    char *text = procfs_read(pid, "stat", NULL);
    const char *space = text ? strrchr(text, ')') : NULL;

    for (int passed = 2; space && passed < place; passed++)
        space = strchr(space + 1, ' ');
    bool found = space;
    *value = found ? strtoull(space, NULL, 10) : 0;
    free(text);
    return found;
}

uint64_t procfs_stack_start(pid_t pid)
{
    uint64_t address;

    read_stat_field(pid, 28, &address);
    return address;
}

/* The flag is set before the exit is reported. The state changes only some time after. */
bool procfs_is_exiting(pid_t tid)
{
    const uint64_t pf_exiting = 0x4;
    uint64_t flags;

    return !read_stat_field(tid, 9, &flags) || flags & pf_exiting;
}

pid_t procfs_live_thread(pid_t pid)
{
    DIR *threads = opendir(path_of(pid, "", "task").text);
    pid_t tid;

    if (!threads)
        return 0;
    while ((tid = next_id(threads)) && procfs_is_exiting(tid))
        continue;
    closedir(threads);
    return tid;
}

static int list_and_close(DIR *folder, pid_list *ids)
{
    int status = 0;

    for (pid_t id; !status && (id = next_id(folder));)
        status = array_push(ids, id);
    closedir(folder);
    return status;
}

int procfs_list_processes(pid_list *pids)
{
    DIR *processes = opendir("/proc");

    return processes ? list_and_close(processes, pids) : fail("cannot read /proc: %m; mount it");
}

int procfs_list_threads(pid_t pid, pid_list *tids)
{
    DIR *threads = opendir(path_of(pid, "", "task").text);

    return threads ? list_and_close(threads, tids) : 0;
}

void procfs_trim_path(char *path)
{
    static const char suffix[] = " (deleted)";
    size_t length = strlen(path), suffix_length = sizeof(suffix) - 1;

    if (length > suffix_length && !strcmp(path + length - suffix_length, suffix))
        path[length - suffix_length] = '\0';
}

bool procfs_parse_region(char *line, struct memory_region *region)
{
    int path_at = 0;

    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &region->start,
               &region->end, region->permissions, &region->offset, &region->inode, &path_at) != 5)
        return false;
    procfs_trim_path(line + path_at);
    region->path = line + path_at;
    return true;
}

int procfs_each_code_region(pid_t pid,
                            int (*visit)(void *context, const struct code_region *region),
                            void *context)
{
    char *maps = procfs_read(pid, "maps", NULL), *rest = maps;
    int status = 0;

    for (char *line; !status && (line = strsep(&rest, "\n"));) {
        struct memory_region region;

        if (procfs_parse_region(line, &region) && region.permissions[2] == 'x')
            status = visit(context, &(struct code_region){region.start, region.end, region.offset,
                                                          region.inode, region.path});
    }
    free(maps);
    return status;
}
