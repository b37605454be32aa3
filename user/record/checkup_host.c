#include "base/capabilities.h"
#include "base/error.h"
#include "record/checkup.h"
#include "record/programs.h"
#include "record/return_trial.h"
#include "record/uprobe.h"
#include "target/task_events.h"

#include <glob.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define TRIAL_RING_SIZE (UINT64_C(64) << 10)
#define HUAWEI_PCI_VENDOR 0x19e5

static int add_outcome(struct checkup *checkup, const char *name, bool works, const char *if_fine)
{
    return checkup_add(checkup, name, works ? CHECK_OK : CHECK_FAILED, "%s",
                       works ? if_fine : error_message());
}

static int check_system(struct checkup *checkup)
{
    bool contained = procfs_namespace(getpid(), "pid") != INITIAL_PID_NAMESPACE;
    struct utsname host;

    uname(&host);
    return checkup_add(checkup, "system", CHECK_OK, "Linux %s, %s, %d KiB pages%s", host.release,
                       host.machine, getpagesize() / 1024,
                       contained ? ", in a pid namespace: processes outside it cannot be traced"
                                 : "");
}

static bool has_all(uint64_t capabilities)
{
    return (thread_capabilities() & capabilities) == capabilities;
}

static int check_privileges(struct checkup *checkup)
{
    bool reaches_others =
        has_all(CAPABILITY(SYS_PTRACE)) && thread_capabilities() & READING_CAPABILITIES;

    /* Some kernels take the narrower two. The checks that follow show whether this one does. */
    if (!has_all(CAPABILITY(SYS_ADMIN)) && !has_all(CAPABILITY(BPF) | CAPABILITY(PERFMON)))
        return checkup_add(checkup, "privileges", CHECK_FAILED,
                           "uid %u lacks CAP_SYS_ADMIN; run with sudo", geteuid());
    if (!reaches_others)
        return checkup_add(checkup, "privileges", CHECK_WARNING,
                           "only jobs of uid %u can be traced; others need CAP_SYS_PTRACE and "
                           "CAP_DAC_READ_SEARCH, or sudo",
                           geteuid());
    if (!has_all(CAPABILITY(SETUID) | CAPABILITY(SETGID)))
        return checkup_add(
            checkup, "privileges", CHECK_WARNING,
            "other users' debug files, sources and libraries that are not yet "
            "loaded are opened as those users, which needs CAP_SETUID and CAP_SETGID");
    return checkup_add(checkup, "privileges", CHECK_OK, "enough to trace any user's job");
}

static int check_programs(struct checkup *checkup, enum backend backend)
{
    struct programs *programs = programs_load(backend, TRIAL_RING_SIZE, true);
    int status =
        add_outcome(checkup, "bpf", programs,
                    programs && programs_backend(programs) == BACKEND_PERF
                        ? "back end perf: the programs for Linux 4.19 and their buffers load"
                        : "back end ring: the programs and the ring buffer load");

    programs_free(programs);
    return status;
}

static int check_uprobes(struct checkup *checkup)
{
    struct return_trial trial;

    /* If it cannot be tried, routes are shown as on most kernels. */
    checkup->return_probes_allowed = true;
    if (uprobe_check_support() || return_trial_run(&trial))
        return add_outcome(checkup, "uprobes", false, NULL);
    close(trial.probe_fd);
    checkup->return_probes_allowed = trial.safe;
    if (add_outcome(checkup, "uprobes", true, "one was placed on a child process"))
        return -1;
    if (trial.safe)
        return add_outcome(checkup, "return_probes", true, "a process under seccomp survives one");
    return checkup_add(
        checkup, "return_probes", CHECK_WARNING,
        "they would kill a process under seccomp, so return instructions are probed instead, "
        "which can be slower; a newer kernel mends this");
}

static int check_task_events(struct checkup *checkup)
{
    int epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    struct task_events *events = task_events_open(epoll_fd);
    int status = add_outcome(checkup, "process_events", events,
                             "forks, execs, exits and mappings can be followed");

    task_events_close(events);
    close(epoll_fd);
    return status;
}

static unsigned read_pci_id(const char *device, const char *name)
{
    char path[PATH_MAX], text[16] = "";

    snprintf(path, sizeof(path), "%s/%s", device, name);
    FILE *file = fopen(path, "re");
    bool has_text = file && fgets(text, sizeof(text), file);
    if (file)
        fclose(file);
    return has_text ? (unsigned)strtoul(text, NULL, 16) : 0;
}

static bool is_npu(const char *device)
{
    /* The 310, 310P, 910, 910B, A3 and 950. */
    static const unsigned ids[] = {0xd100, 0xd500, 0xd801, 0xd802, 0xd803, 0xd806};
    unsigned id =
        read_pci_id(device, "vendor") == HUAWEI_PCI_VENDOR ? read_pci_id(device, "device") : 0;

    for (size_t i = 0; i < COUNT_OF(ids); i++)
        if (id == ids[i])
            return true;
    return false;
}

static size_t count_paths(const char *pattern, bool (*counts)(const char *path))
{
    glob_t paths = {0};
    size_t count = 0;

    glob(pattern, GLOB_NOSORT, NULL, &paths);
    for (size_t i = 0; i < paths.gl_pathc; i++)
        count += !counts || counts(paths.gl_pathv[i]);
    globfree(&paths);
    return count;
}

static int check_npus(struct checkup *checkup)
{
    size_t nodes = count_paths("/dev/davinci[0-9]*", NULL);
    size_t cards = count_paths("/sys/bus/pci/devices/*", is_npu);

    if (nodes)
        return checkup_add(checkup, "npus", CHECK_OK, "%zu in /dev, %zu on the PCI bus", nodes,
                           cards);
    if (cards)
        return checkup_add(checkup, "npus", CHECK_WARNING,
                           "%zu on the PCI bus but no /dev/davinciN; load the driver, or give this "
                           "container the devices",
                           cards);
    return checkup_add(checkup, "npus", CHECK_WARNING,
                       "none in /dev or on the PCI bus; run this on the host that has them");
}

int checkup_examine_host(struct checkup *checkup, enum backend backend)
{
    bool failed = check_system(checkup) || check_privileges(checkup) ||
                  check_programs(checkup, backend) || check_uprobes(checkup) ||
                  check_task_events(checkup) || check_npus(checkup);

    return failed ? -1 : 0;
}
