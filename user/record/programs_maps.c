/* What the recorder tells the kernel side about processes, and the losses that it reads back. */
#include "base/error.h"
#include "calls/heap.h"
#include "record/programs_state.h"
#include "target/procfs.h"

void programs_set_settings(struct programs *programs, const struct probe_settings *settings)
{
    programs->switches.settings = *settings;
    programs->operations->publish_switches(programs);
}

static void set_switch(struct programs *programs, bool *which, bool value)
{
    if (*which == value)
        return;
    *which = value;
    programs->operations->publish_switches(programs);
}

void programs_set_recording(struct programs *programs, bool recording)
{
    set_switch(programs, &programs->switches.recording, recording);
}

/* Nothing wrong is recorded if this fails. A NULL value removes the key. */
static void set_hint(const struct programs *programs, const char *map, pid_t key, const void *value)
{
    if (value)
        bpf_map_update_elem(programs_map_fd(programs, map), &key, value, BPF_ANY);
    else
        bpf_map_delete_elem(programs_map_fd(programs, map), &key);
}

struct aliases *programs_aliases(struct programs *programs)
{
    return &programs->aliases;
}

pid_t programs_kernel_id(const struct programs *programs, pid_t id)
{
    return aliases_kernel_id(&programs->aliases, id);
}

int programs_add_side_band(void *programs, int cpu, int fd)
{
    return bpf_map_update_elem(programs_map_fd(programs, "side_bands"), &cpu, &fd, BPF_ANY)
               ? fail("cannot connect the probes to the process events of CPU %d: %m", cpu)
               : 0;
}

int programs_add_alias(struct programs *programs, const struct alias *alias, pid_t pid, pid_t tid)
{
    if (!pid) {
        bpf_map_update_elem(programs_map_fd(programs, "introduced"), alias, &(bool){true},
                            BPF_EXIST);
        return 0;
    }
    /* What was set before its alias was known would pass to the next process of that pid. */
    set_hint(programs, "python_processes", pid, NULL);
    set_hint(programs, "stack_tops", pid, NULL);
    return aliases_add(&programs->aliases, alias, pid, tid);
}

void programs_forget_introductions(struct programs *programs)
{
    int fd = programs_map_fd(programs, "introduced");
    struct alias alias, next;

    for (int ended = bpf_map_get_next_key(fd, NULL, &next); !ended;) {
        alias = next;
        ended = bpf_map_get_next_key(fd, &alias, &next);
        bpf_map_delete_elem(fd, &alias);
    }
}

void programs_set_bystander(struct programs *programs, pid_t pid, bool bystander)
{
    if (bystander)
        set_switch(programs, &programs->switches.any_bystander, true);
    set_hint(programs, "bystanders", programs_kernel_id(programs, pid),
             bystander ? &bystander : NULL);
}

void programs_forget_bystanders(struct programs *programs)
{
    for (pid_t pid; !bpf_map_get_next_key(programs_map_fd(programs, "bystanders"), NULL, &pid);)
        set_hint(programs, "bystanders", pid, NULL);
}

void programs_lower_heap_counter(struct programs *programs, pid_t pid, uint64_t address)
{
    uint32_t as_probed = (uint32_t)programs_kernel_id(programs, pid);

    programs->operations->lower_heap_counter(programs,
                                             (uint32_t)heap_filter_index(as_probed, address));
}

void programs_set_stack_top(struct programs *programs, pid_t tid, uint64_t top)
{
    set_hint(programs, "stack_tops", programs_kernel_id(programs, tid), top ? &top : NULL);
}

void programs_set_python(struct programs *programs, pid_t pid, const struct python_process *python)
{
    set_switch(programs, &programs->switches.any_python, true);
    set_hint(programs, "python_processes", programs_kernel_id(programs, pid), python);
}

static int report_loss(struct programs *programs, loss_list *losses, pid_t pid, uint64_t so_far)
{
    uint64_t *reported = map_ensure(&programs->reported_losses, (uint64_t)pid);

    if (!reported)
        return -1;
    if (so_far <= *reported)
        return 0;
    struct kernel_loss loss = {pid, so_far - *reported};
    *reported = so_far;
    return array_push(losses, loss);
}

/* A loss that slips in before the removal is still in the total. */
static void remove_if_ended(struct programs *programs, pid_t pid, uint64_t count)
{
    pid_t ours = aliases_our_pid(&programs->aliases, pid);

    if (ours && procfs_live_thread(ours))
        return;
    bpf_map_delete_elem(programs_map_fd(programs, "losses"), &pid);
    map_remove(&programs->reported_losses, (uint64_t)pid);
    programs->removed_total += count;
}

int programs_take_losses(struct programs *programs, loss_list *losses)
{
    uint64_t total = programs->operations->total_lost(programs, true);
    int fd = programs_map_fd(programs, "losses");
    uint64_t attributed = programs->removed_total, count;
    pid_t next;

    if (total == programs->reported_total)
        return 0;
    programs->reported_total = total;
    for (int ended = bpf_map_get_next_key(fd, NULL, &next); !ended;) {
        pid_t pid = next;
        size_t before = losses->count;

        ended = bpf_map_get_next_key(fd, &pid, &next);
        if (bpf_map_lookup_elem(fd, &pid, &count))
            continue;
        attributed += count;
        if (report_loss(programs, losses, pid, count))
            return -1;
        if (losses->count == before)
            remove_if_ended(programs, pid, count);
    }
    return total > attributed ? report_loss(programs, losses, 0, total - attributed) : 0;
}

bool programs_have_lost(const struct programs *programs)
{
    return programs->operations->total_lost(programs, false);
}

struct known_index *programs_known_index(const struct programs *programs)
{
    return programs->known_index;
}

int programs_set_shape(struct programs *programs, uint32_t place, const struct stack_shape *shape)
{
    return bpf_map_update_elem(programs_map_fd(programs, "stack_shapes"), &place, shape, BPF_ANY)
               ? fail("cannot tell the probes of a stack: %m")
               : 0;
}
