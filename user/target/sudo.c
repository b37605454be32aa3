#include "target/sudo.h"

#include "base/error.h"
#include "target/procfs.h"

#include <fnmatch.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

/* What sudo sets for root. Any other variable of ours was kept or given on purpose. */
#define SET_BY_SUDO "@(SUDO_*|HOME|USER|USERNAME|LOGNAME|MAIL|SHELL|PATH)=*"

static char *const *find_variable(const struct user_context *user, const char *name, size_t length)
{
    array_for_each (entry, &user->environment)
        if (*entry && !strncmp(*entry, name, length) && (*entry)[length] == '=')
            return entry;
    return NULL;
}

const char *user_context_variable(const struct user_context *user, const char *name)
{
    char *const *entry = find_variable(user, name, strlen(name));

    return entry ? *entry + strlen(name) + 1 : NULL;
}

/* The first value that a variable is given stays. */
static int offer_variable(struct user_context *user, const char *prefix, const char *rest)
{
    char *entry;

    if (asprintf(&entry, "%s%s", prefix, rest) < 0)
        return fail_no_memory();
    bool wanted = strchr(entry, '=') && !find_variable(user, entry, strcspn(entry, "="));
    int status = wanted ? array_push(&user->environment, entry) : 0;
    if (!wanted || status)
        free(entry);
    return status;
}

static bool is_sudo(const struct process_status *status)
{
    return !fnmatch("sudo?(-rs|.ws)", status->name, FNM_EXTMATCH);
}

/* Each is 0 if there is none. */
struct ancestors {
    pid_t sudo;       /* the nearest above us */
    pid_t invoker;    /* the user's process that ran it */
    pid_t root_shell; /* what it ran, unless that is us */
};

static struct ancestors find_ancestors(uid_t uid)
{
    struct ancestors found = {0};
    struct process_status status;

    for (pid_t pid = getppid(); pid > 0 && procfs_status(pid, &status); pid = status.parent) {
        if (is_sudo(&status)) {
            found.sudo = pid;
        } else if (found.sudo) {
            found.invoker = status.uid == uid ? pid : 0;
            break;
        } else {
            found.root_shell = pid;
        }
    }
    return found.sudo ? found : (struct ancestors){0};
}

/* As after `sudo -s` and `conda activate`. The user then means the programs of that PATH. */
static bool was_path_changed(pid_t root_shell, const char *path)
{
    char *first = root_shell ? procfs_variable(root_shell, "PATH") : NULL;
    bool changed = first && strcmp(first, path);

    free(first);
    return changed;
}

/* sudo's own /proc entry still shows what it was started with. */
static int offer_environment_of(struct user_context *user, pid_t sudo)
{
    size_t size = 0;
    char *entries = procfs_read(sudo, "environ", &size);
    int status = 0;

    for (size_t at = 0; !status && at < size; at += strlen(entries + at) + 1)
        status = offer_variable(user, "", entries + at);
    free(entries);
    return status;
}

/* The files are read directly, since a static program cannot load the name service's modules. */
static int offer_account(struct user_context *user)
{
    FILE *accounts = fopen("/etc/passwd", "re");
    const struct passwd *account = NULL;

    while (accounts && (account = fgetpwent(accounts)) && account->pw_uid != user->caller.uid)
        continue;
    bool failed = account && (offer_variable(user, "HOME=", account->pw_dir) ||
                              offer_variable(user, "USER=", account->pw_name) ||
                              offer_variable(user, "LOGNAME=", account->pw_name));
    if (accounts)
        fclose(accounts);
    return failed ? -1 : 0;
}

static int load_groups_by_name(struct user_context *user, const char *name)
{
    FILE *groups = name ? fopen("/etc/group", "re") : NULL;
    int status = array_push(&user->groups, user->caller.gid);

    if (!groups)
        return status;
    for (const struct group *group; !status && (group = fgetgrent(groups));)
        for (char **member = group->gr_mem; !status && *member; member++)
            if (!strcmp(*member, name))
                status = array_push(&user->groups, group->gr_gid);
    fclose(groups);
    return status;
}

static int load_groups_of(struct user_context *user, pid_t invoker)
{
    char *text = procfs_read(invoker, "status", NULL);
    char *next = text ? strstr(text, "\nGroups:\t") : NULL;
    int status = 0;

    for (next = next ? next + strlen("\nGroups:\t") : ""; !status && *next >= '0' && *next <= '9';
         next += *next == ' ')
        status = array_push(&user->groups, (gid_t)strtoul(next, &next, 10));
    free(text);
    return status;
}

static int load_from_sudo(struct user_context *user)
{
    struct ancestors ancestors = find_ancestors(user->caller.uid);
    const char *path = getenv("PATH");

    for (char **entry = environ; *entry; entry++)
        if (fnmatch(SET_BY_SUDO, *entry, FNM_EXTMATCH) && offer_variable(user, "", *entry))
            return -1;
    if (path && was_path_changed(ancestors.root_shell, path) && offer_variable(user, "PATH=", path))
        return -1;
    if (ancestors.sudo ? offer_environment_of(user, ancestors.sudo) : offer_account(user))
        return -1;
    if (path && offer_variable(user, "PATH=", path))
        return -1;
    return ancestors.invoker ? load_groups_of(user, ancestors.invoker)
                             : load_groups_by_name(user, getenv("SUDO_USER"));
}

int user_context_load(struct user_context *user)
{
    *user = (struct user_context){.caller = caller_identify()};
    if (user->caller.through_sudo && load_from_sudo(user))
        return -1;
    for (char **entry = environ; !user->caller.through_sudo && *entry; entry++)
        if (offer_variable(user, "", *entry))
            return -1;
    return array_push(&user->environment, NULL);
}

void user_context_free(struct user_context *user)
{
    array_for_each (entry, &user->environment)
        free(*entry);
    array_free(&user->environment);
    array_free(&user->groups);
}

int user_context_become(const struct user_context *user)
{
    const struct caller *caller = &user->caller;

    if (!caller->through_sudo)
        return 0;
    if (setgroups(user->groups.count, user->groups.items) ||
        setresgid(caller->gid, caller->gid, caller->gid))
        return -1;
    return setresuid(caller->uid, caller->uid, caller->uid);
}
