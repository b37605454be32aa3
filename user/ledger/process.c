#include "ledger/process.h"

#include "base/error.h"
#include "capture/dictionary.h"
#include "ledger/layer.h"

#include <stdio.h>

struct pid_label label_pid(const struct process *process)
{
    struct pid_label label;

    snprintf(label.text, sizeof(label.text), "%u%s%s", process->pid, process->host ? "@" : "",
             process->host ?: "");
    return label;
}

struct process *process_new(const struct record *record)
{
    struct process *process = calloc(1, sizeof(*process));

    if (!process || keep_text(&process->command, record->new_process.command)) {
        free(process);
        fail_no_memory();
        return NULL;
    }
    process->id = record->process;
    process->pid = record->new_process.pid;
    process->rank = record->new_process.rank;
    process->attached_late = record->new_process.attached_late;
    process->last_frees = MAP_OF(struct last_free);
    for (size_t layer = 0; layer < LAYER_COUNT; layer++) {
        process->awaiting[layer] = MAP_OF(struct block);
        for (size_t form = 0; form < FORM_COUNT; form++)
            process->blocks[layer][form] = MAP_OF(struct block);
    }
    process->last_unmaps = MAP_OF(struct last_unmap);
    virtual_init(&process->virtual_memory);
    ranges_init(&process->ranges);
    return process;
}

static void release_tables(struct process *process)
{
    struct last_unmap *last;

    for (size_t layer = 0; layer < LAYER_COUNT; layer++) {
        map_clear(&process->awaiting[layer]);
        for (size_t form = 0; form < FORM_COUNT; form++) {
            map_clear(&process->blocks[layer][form]);
            intervals_clear(&process->indexes[layer][form].ranges);
        }
    }
    map_for_each (last, &process->last_unmaps)
        array_free(&last->parts);
    map_clear(&process->last_unmaps);
    map_clear(&process->last_frees);
    virtual_release(&process->virtual_memory);
    ranges_release(&process->ranges);
}

void process_free(struct process *process)
{
    release_tables(process);
    array_for_each (book, &process->books)
        book_free(*book);
    array_free(&process->books);
    array_free(&process->ooms);
    array_free(&process->device_memory);
    array_free(&process->segments);
    array_free(&process->virtual_memory.sites);
    free(process->command);
    free(process->host);
    free(process);
}

struct book *process_find_book(const struct process *process, enum layer layer, int32_t device)
{
    array_for_each (book, &process->books)
        if ((*book)->layer == layer && (*book)->device == device)
            return *book;
    return NULL;
}

struct site *process_find_site(const struct process *process, const struct carried_record *head)
{
    const struct book *book = process_find_book(process, head->layer, head->device);
    struct site *const *site =
        book ? map_find(&book->site_by_stack, site_key(head->stack, head->unsampled)) : NULL;

    return site ? *site : NULL;
}

int process_walk_blocks(const struct process *process,
                        int (*visit)(void *context, const struct block *block), void *context)
{
    const struct block *block;

    for (size_t layer = 0; layer < LAYER_COUNT; layer++) {
        for (size_t form = 0; form < FORM_COUNT; form++) {
            map_for_each (block, &process->blocks[layer][form]) {
                int result = visit(context, block);
                if (result)
                    return result;
            }
        }
    }
    return 0;
}

const struct device_memory *process_device_memory(const struct process *process, int32_t device)
{
    array_for_each (memory, &process->device_memory)
        if (memory->device == device)
            return memory;
    return NULL;
}

int32_t process_only_device(const struct process *process)
{
    int32_t device = DEVICE_UNKNOWN;

    array_for_each (book, &process->books) {
        if ((*book)->device < 0)
            continue;
        if (device != DEVICE_UNKNOWN && device != (*book)->device)
            return DEVICE_UNKNOWN;
        device = (*book)->device;
    }
    return device;
}

int32_t process_stray_device(const struct process *process, enum layer layer)
{
    const struct book *only = NULL;

    if (layer_is_host_only(layer))
        return DEVICE_HOST;
    array_for_each (book, &process->books) {
        if ((*book)->layer != layer)
            continue;
        if (only)
            return DEVICE_UNKNOWN;
        only = *book;
    }
    return only ? only->device : DEVICE_UNKNOWN;
}

/* `seen` holds, by site, a set of the steps that have been counted. */
static int count_step_once(void *seen, const struct block *block)
{
    if (!block->step_row)
        return 0;
    struct map *steps = map_ensure(seen, (uintptr_t)block->site);
    if (!steps)
        return -1;
    if (!steps->count)
        *steps = MAP_OF_KEYS;
    if (map_find(steps, block->latest_step))
        return 0;
    block->site->live_steps++;
    return map_add(steps, block->latest_step) ? 0 : -1;
}

static int count_live_steps(const struct process *process)
{
    struct map seen = MAP_OF(struct map), *steps;
    int result = process_walk_blocks(process, count_step_once, &seen);

    map_for_each (steps, &seen)
        map_clear(steps);
    map_clear(&seen);
    return result;
}

int process_retire(struct process *process)
{
    if (!steps_are_windows(&process->steps) && count_live_steps(process))
        return -1;
    release_tables(process);
    return 0;
}
