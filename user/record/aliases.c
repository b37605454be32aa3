#include "record/aliases.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

struct our_ids {
    pid_t pid, tid;
};

void aliases_init(struct aliases *aliases)
{
    *aliases = (struct aliases){MAP_OF(struct our_ids), MAP_OF(uint32_t)};
}

void aliases_free(struct aliases *aliases)
{
    map_clear(&aliases->threads);
    map_clear(&aliases->marked);
    free(aliases->copy);
}

static int mark(struct aliases *aliases, pid_t id, uint32_t alias)
{
    uint32_t *slot = map_ensure(&aliases->marked, (uint64_t)id);

    if (!slot)
        return -1;
    *slot = alias;
    return 0;
}

int aliases_add(struct aliases *aliases, const struct alias *alias, pid_t pid, pid_t tid)
{
    struct our_ids *ids = map_ensure(&aliases->threads, alias->tid);

    if (!ids)
        return -1;
    *ids = (struct our_ids){pid, tid};
    return mark(aliases, pid, alias->pid) ?: mark(aliases, tid, alias->tid);
}

void aliases_end_thread(struct aliases *aliases, pid_t pid, pid_t tid)
{
    if (tid == pid)
        map_remove(&aliases->threads, (uint64_t)aliases_kernel_id(aliases, tid));
    else
        aliases_forget(aliases, tid);
}

void aliases_forget(struct aliases *aliases, pid_t id)
{
    map_remove(&aliases->threads, (uint64_t)aliases_kernel_id(aliases, id));
    map_remove(&aliases->marked, (uint64_t)id);
}

pid_t aliases_kernel_id(const struct aliases *aliases, pid_t id)
{
    const pid_t *alias = map_find(&aliases->marked, (uint64_t)id);

    return alias ? *alias : id;
}

pid_t aliases_our_pid(const struct aliases *aliases, pid_t kernel_id)
{
    const pid_t *alias;

    if (!((uint32_t)kernel_id & ALIAS_MARK))
        return kernel_id;
    map_for_each (alias, &aliases->marked)
        if (*alias == kernel_id)
            return (pid_t)map_key_of(alias);
    return 0;
}

int aliases_translate(struct aliases *aliases, const struct probe_event **event, size_t size)
{
    const struct our_ids *ids = map_find(&aliases->threads, (*event)->tid);

    if (!ids) {
        *event = NULL;
        return 0;
    }
    if (size > aliases->copy_size) {
        void *larger = realloc(aliases->copy, size);
        if (!larger)
            return fail_no_memory();
        aliases->copy = larger;
        aliases->copy_size = size;
    }
    struct probe_event *copy = memcpy(aliases->copy, *event, size);
    copy->pid = (uint32_t)ids->pid;
    copy->tid = (uint32_t)ids->tid;
    *event = copy;
    return 0;
}
