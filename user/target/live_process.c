#include "target/live_process.h"

#include "base/error.h"
#include "base/sorted.h"
#include "base/text.h"
#include "stack/unwind.h"

#include <fnmatch.h>

struct live_process *live_process_new(pid_t pid, pid_t parent, const char *command)
{
    struct live_process *process = malloc(sizeof(*process));
    char *copy = strdup(command);

    if (!process || !copy) {
        free(process);
        free(copy);
        fail_no_memory();
        return NULL;
    }
    *process = (struct live_process){
        .pid = pid,
        .parent = parent,
        .command = copy,
        .identity = NO_IDENTITY,
        .live_thread = pid,
        .places = MAP_OF(struct code_place),
        .recalled = MAP_OF(uint32_t),
        .code = CODE_TABLE,
        .threads = MAP_OF(struct thread_state),
    };
    return process;
}

void live_process_forget_stacks(struct live_process *process)
{
    map_clear(&process->recalled);
    array_free(&process->recalled_frames);
}

void live_process_free(struct live_process *process)
{
    array_for_each (mapping, &process->mappings)
        free((char *)mapping->region.path);
    array_free(&process->mappings);
    map_clear(&process->places);
    live_process_forget_stacks(process);
    map_clear(&process->threads);
    code_table_free(&process->code);
    viewpoint_release(process->seen.viewpoint);
    free(process->command);
    free(process);
}

/* The index of the first mapping that ends above the address. */
static size_t first_above(const struct live_process *process, uint64_t address)
{
    return array_count_leading(mapping, &process->mappings, mapping->region.end <= address);
}

struct mapping *live_process_map(struct live_process *process, const struct code_region *region)
{
    size_t first = first_above(process, region->start), end = first;
    struct mapping added = {.region = *region};

    if (array_reserve(&process->mappings, process->mappings.count + 1))
        return NULL;
    struct mapping *mappings = process->mappings.items;
    added.region.path = strdup(region->path);
    if (!added.region.path) {
        fail_no_memory();
        return NULL;
    }

    for (; end < process->mappings.count && mappings[end].region.start < region->end; end++) {
        const struct code_region *old = &mappings[end].region;
        /* mprotect reports a part of a mapping again. The rest of it is still there. */
        if (old->inode && old->inode == region->inode &&
            old->start - old->offset == region->start - region->offset) {
            added.region.start = MIN(added.region.start, old->start);
            added.region.offset = MIN(added.region.offset, old->offset);
            added.region.end = MAX(added.region.end, old->end);
        }
        free((char *)old->path);
    }
    if (end > first) {
        map_clear(&process->places);
        live_process_forget_stacks(process);
    }
    memmove(&mappings[first + 1], &mappings[end], (process->mappings.count - end) * sizeof(added));
    process->mappings.count += 1 - (end - first);
    mappings[first] = added;
    return &mappings[first];
}

const struct mapping *live_process_mapping_at(const struct live_process *process, uint64_t address)
{
    size_t index = first_above(process, address);

    if (index == process->mappings.count || process->mappings.items[index].region.start > address)
        return NULL;
    return &process->mappings.items[index];
}

const struct mapping *live_process_mapping_of(const struct live_process *process,
                                              const struct module *module)
{
    array_for_each (mapping, &process->mappings)
        if (mapping->module == module)
            return mapping;
    return NULL;
}

const char *live_process_constant_at(const struct live_process *process, uint64_t address,
                                     size_t *size)
{
    size_t above = first_above(process, address);

    /* Only code mappings are known. A file's constants lie just below or just above its code. */
    for (size_t i = above ? above - 1 : 0; i <= above && i < process->mappings.count; i++) {
        const struct mapping *mapping = &process->mappings.items[i];
        if (!mapping->module || !mapping->module->elf)
            continue;
        const uint8_t *bytes =
            elf_file_constant_bytes(mapping->module->elf, address - mapping->bias, size);
        if (bytes)
            return (const char *)bytes;
    }
    return NULL;
}

static bool is_interpreter(const char *program)
{
    return !fnmatch("@(python*|sh|bash|dash|zsh)", program, FNM_EXTMATCH);
}

static void write_script(FILE *out, const char *argument, const char *end)
{
    for (; argument < end && strcmp(argument, "-"); argument += strlen(argument) + 1) {
        const char *value = argument + strlen(argument) + 1;

        if (*argument != '-') {
            fprintf(out, " %s", argument);
            return;
        }
        if (!strcmp(argument, "-m") && value < end) {
            fprintf(out, " -m %s", value);
            return;
        }
        /* After these, what follows is code or the script's own arguments. */
        if (!fnmatch("-@(*([a-zA-Z])c|[cm]*)", argument, FNM_EXTMATCH))
            return;
        if (!fnmatch("-[WXo]", argument, 0) && value < end)
            argument = value;
    }
}

char *command_from_arguments(const char *arguments, size_t size, bool full)
{
    const char *end = arguments + size, *rest = arguments + strlen(arguments) + 1;
    char *command = NULL, program[PATH_MAX];
    size_t length;
    FILE *out = open_memstream(&command, &length);

    if (!out)
        return NULL;
    if (full) {
        fputs(arguments, out);
        for (; rest < end; rest += strlen(rest) + 1)
            fprintf(out, " %s", rest);
    } else {
        /* A process that retitles itself puts all its arguments in the first. */
        const char *options = strstr(arguments, " -");
        snprintf(program, sizeof(program), "%.*s", options ? (int)(options - arguments) : (int)size,
                 arguments);
        fputs(text_base_name(program), out);
        if (is_interpreter(text_base_name(program)))
            write_script(out, rest, end);
    }
    return fclose(out) ? NULL : command;
}

void live_process_describe(struct live_process *process, bool full_command)
{
    size_t size = 0;
    char *arguments = procfs_read(process->live_thread, "cmdline", &size);
    char *command = size ? command_from_arguments(arguments, size, full_command) : NULL;

    free(arguments);
    if (!command)
        return;
    free(process->command);
    process->command = command;
    process->described = true;
    identity_read_ranks(&process->identity, process->live_thread);
    identity_read_place(&process->identity, process->live_thread);
}
