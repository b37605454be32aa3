/* Places and removes probes on other threads: each takes the kernel milliseconds. */
#pragma once

#include "base/worker.h"
#include "ledger/step_rule.h"
#include "probe/search.h"
#include "record/programs.h"
#include "record/uprobe.h"
#include "target/module.h"

struct attacher_options {
    struct programs *programs;
    bool return_probes_allowed;
    bool stacks;
    const struct step_rule *step_rule;
};

struct attachment {
    struct job job;

    const struct module *module;
    enum probe_group group;
    uint64_t detail;   /* as the group says */
    pid_t pid, thread; /* of a process; the thread is 0 if it has none to bind a probe to */
    bool mapped;       /* otherwise the process may map it later */
    bool early;        /* the recording waits for it */
    uint64_t bias;
    uint64_t since; /* when it was mapped, or 0 for before the recording */

    /* The outcome. `problem` belongs to the attacher and lasts as long as the module. */
    bool has_probes;
    bool per_process;   /* each process needs an attachment of its own */
    bool too_early;     /* what is to be probed is not there yet */
    bool misses_blocks; /* because of the problem */
    uint64_t live_at;
    const char *problem;
};

/* Tells one module's group from all others. */
uint64_t attachment_key(const struct attachment *attachment);

struct attacher;

struct attacher *attacher_start(const struct attacher_options *options);
/* Lets the work in hand finish, and then removes every probe in the background. */
void attacher_stop(struct attacher *attacher);
/* Waits until the probes are gone. */
void attacher_free(struct attacher *attacher);

/* Makes sure that the module's group is probed in that process. */
int attacher_attach(struct attacher *attacher, const struct attachment *wanted);
/* Gives the outcome of an earlier attacher_attach, if one is ready. */
bool attacher_collect(struct attacher *attacher, struct attachment *outcome);
/* Removes a group's probes from its process, or for good if that is EVERY_PROCESS. */
int attacher_release(struct attacher *attacher, const struct attachment *unwanted);
/* Removes the probes that are bound to a process. */
int attacher_release_process(struct attacher *attacher, pid_t pid);
/* Removes a module's probes for good. */
int attacher_release_module(struct attacher *attacher, const struct module *module);
/* Removes them until the module is asked for again. It is borrowed until they are gone. */
int attacher_withdraw_module(struct attacher *attacher, const struct module *module);
/* After that, drops all that is known of it. The module can be freed at once. */
int attacher_forget_module(struct attacher *attacher, const struct module *module);
/* Calls programs_prepare_lanes() without waiting. It is for one use. */
int attacher_prepare_lanes(struct attacher *attacher);
/* Closes a probe's descriptor without waiting. */
void attacher_close_later(struct attacher *attacher, int fd);
