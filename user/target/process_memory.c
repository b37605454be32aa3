#include "target/process_memory.h"

#include "target/live_process.h"

#include <stdio.h>
#include <sys/uio.h>

#define MAX_VARIABLES 16384
#define PAGE 4096

/* Not through /proc/PID/mem, which would pass a wrong address on to a device's driver. */
static size_t read_bytes(pid_t thread, uint64_t address, void *buffer, size_t size)
{
    size_t first = MIN(size, PAGE - address % PAGE);
    struct iovec local = {buffer, size};
    struct iovec remote[] = {{(void *)address, first}, {(void *)(address + first), size - first}};
    ssize_t count = process_vm_readv(thread, &local, 1, remote, COUNT_OF(remote), 0);

    return count < 0 ? 0 : (size_t)count;
}

bool process_read_word(pid_t thread, uint64_t address, uint64_t *word)
{
    return read_bytes(thread, address, word, sizeof(*word)) == sizeof(*word);
}

/* A program can have its own copy of libc's variable, and libc's is then null. */
static uint64_t find_environment(const struct live_process *process)
{
    array_for_each (mapping, &process->mappings) {
        const struct module *module = mapping->module;
        uint64_t list;

        if (!module || !module->elf || (module->soname && !module_is_called(module, "libc")))
            continue;
        uint64_t variable = elf_file_export(module->elf, "__environ", NULL);
        if (variable && process_read_word(process->live_thread, mapping->bias + variable, &list) &&
            list)
            return list;
    }
    return 0;
}

bool process_read_variable(const struct live_process *process, const char *name, char *value,
                           size_t size)
{
    uint64_t list = find_environment(process), entry;
    size_t length = strlen(name);
    char text[512];

    *value = '\0';
    for (size_t i = 0; list && i < MAX_VARIABLES; i++) {
        if (!process_read_word(process->live_thread, list + i * sizeof(entry), &entry))
            break;
        if (!entry)
            return true;
        text[read_bytes(process->live_thread, entry, text, sizeof(text) - 1)] = '\0';
        if (!strncmp(text, name, length) && text[length] == '=') {
            snprintf(value, size, "%s", text + length + 1);
            return true;
        }
    }
    return false;
}
