/* What /proc says of a process. It can end at any moment, so nothing here sets an error message. */
#pragma once

#include "base/array.h"
#include "base/util.h"

#include <sys/types.h>

/* The contents of /proc/PID/NAME with a NUL after them, or NULL. The caller frees it. */
char *procfs_read(pid_t pid, const char *name, size_t *size);
int procfs_open(pid_t pid, const char *name, int flags);
/* A variable of the environment that it started with, or NULL. The caller frees it. */
char *procfs_variable(pid_t pid, const char *name);
/* The same among NUL-separated variables, into which it then points. */
const char *environment_find(const char *environment, size_t size, const char *name);
#define INITIAL_PID_NAMESPACE 0xeffffffcU
/* Identifies one of its namespaces ("pid", "mnt"), or is 0. */
uint64_t procfs_namespace(pid_t pid, const char *kind);

struct process_status {
    pid_t pid;       /* the process's, also when a thread was asked about */
    pid_t inner_pid; /* the same, in its own pid namespace; 0 once it has been reaped */
    pid_t parent;
    uid_t uid;
    unsigned threads;
    bool zombie; /* this thread has exited; others may go on */
    char name[16];
};

bool procfs_status(pid_t pid, struct process_status *status);

/* A thread's, with signal N in bit N - 1. */
struct signal_sets {
    uint64_t pending, shared; /* for the thread, and for any of its process */
    uint64_t blocked, ignored, caught;
};

bool procfs_signals(pid_t tid, struct signal_sets *sets);
/* Or gone. */
bool procfs_is_exiting(pid_t tid);
/* Where the main thread's stack pointer began, or 0. */
uint64_t procfs_stack_start(pid_t pid);
/* The main thread if it still runs, else another that does, else 0. */
pid_t procfs_live_thread(pid_t pid);

typedef ARRAY(pid_t) pid_list;

/* Fails only when /proc cannot be read or memory runs out, and says so. */
int procfs_list_processes(pid_list *pids);
/* Fails only when memory runs out. */
int procfs_list_threads(pid_t pid, pid_list *tids);

struct memory_region {
    uint64_t start, end, offset, inode;
    char permissions[5];
    const char *path; /* as in a code region */
};

/* A line of a maps file, into which the path then points. */
bool procfs_parse_region(char *line, struct memory_region *region);

struct code_region {
    uint64_t start, end, offset, inode;
    const char *path; /* as the process sees it, or a name such as [vdso]; "" if anonymous */
};

/* Stops at, and returns, the first result that is not 0. A process that has ended has no code. */
int procfs_each_code_region(pid_t pid,
                            int (*visit)(void *context, const struct code_region *region),
                            void *context);
/* The kernel appends " (deleted)" to the path of an unlinked file. */
void procfs_trim_path(char *path);
