/* The loaded BPF programs and their maps. */
#pragma once

#include "base/array.h"
#include "base/util.h"
#include "known_stack.h"
#include "python_event.h"
#include "record/aliases.h"
#include "record/backend.h"

#include <sys/types.h>

struct programs;

struct programs *programs_load(enum backend backend, uint64_t buffer_size, bool with_sampler);
void programs_free(struct programs *programs);

enum backend programs_backend(const struct programs *programs);
/* Has it woken as events pile up. */
int programs_watch(struct programs *programs, int epoll_fd);
/* Visits, in their true order, at least the records that were whole before this call. */
int programs_drain(struct programs *programs, record_visitor *visit, void *context);

/* Whether probes for every process go in batches, as they then must. See uprobe.h. */
bool programs_have_batches(const struct programs *programs);
/* Whether those for one process can too. What goes `singly` needs programs of its own. */
bool programs_have_process_batches(const struct programs *programs);
/* For a return probe, or else for one on a return instruction. Any thread can call it. */
int programs_result_fd(struct programs *programs, bool on_return, bool singly);
int programs_api_exit_fd(struct programs *programs, bool singly);
int programs_sample_fd(const struct programs *programs);
/* See oom_kill.h. */
int programs_doomed_tasks_fd(const struct programs *programs);
/*
 * Registers an entry probe, and gives the program to attach at `offset`. Equal twin keys mark
 * files that may be the same one. Any thread can call it.
 */
int programs_add_entry(struct programs *programs, uint64_t twin_key, uint64_t offset,
                       struct probe_spec spec, bool singly);
/* Loads the lanes that a toolkit is likely to need. Each would lengthen its first gap. */
int programs_prepare_lanes(struct programs *programs);
/* Once the file's probes are gone. Any thread can call it. */
void programs_remove_entries(struct programs *programs, uint64_t twin_key);

/* The ids that the functions below take are translated by these. */
struct aliases *programs_aliases(struct programs *programs);
pid_t programs_kernel_id(const struct programs *programs, pid_t id);
/* A visitor for task_events_each_cpu(). */
int programs_add_side_band(void *programs, int cpu, int fd);
/* A pid of 0 silences a thread that is outside our namespace. */
int programs_add_alias(struct programs *programs, const struct alias *alias, pid_t pid, pid_t tid);
/* After the side band has lost some, which Linux 4.19 does not tell the probes. */
void programs_forget_introductions(struct programs *programs);

void programs_set_settings(struct programs *programs, const struct probe_settings *settings);
void programs_set_recording(struct programs *programs, bool recording);
void programs_set_bystander(struct programs *programs, pid_t pid, bool bystander);
void programs_forget_bystanders(struct programs *programs);
/* See calls/heap.h. */
void programs_lower_heap_counter(struct programs *programs, pid_t pid, uint64_t address);
/* A top of 0 has the kernel side guess again. */
void programs_set_stack_top(struct programs *programs, pid_t tid, uint64_t top);
/* See known_stack.h. The index is NULL where probes cannot recognise stacks. */
struct known_index *programs_known_index(const struct programs *programs);
int programs_set_shape(struct programs *programs, uint32_t place, const struct stack_shape *shape);
/* NULL says that the process runs no Python. */
void programs_set_python(struct programs *programs, pid_t pid, const struct python_process *python);

struct kernel_loss {
    pid_t pid; /* the kernel side's id, perhaps of a process not yet introduced; 0 if unknown */
    uint64_t events;
};

typedef ARRAY(struct kernel_loss) loss_list;

/* Appends the events lost since the last call. */
int programs_take_losses(struct programs *programs, loss_list *losses);
/* Whether any event of any process has been lost so far. */
bool programs_have_lost(const struct programs *programs);
