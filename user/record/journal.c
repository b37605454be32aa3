#include "record/journal.h"

#include "capture/facts.h"

#include <stdarg.h>
#include <stdio.h>
#include <xxhash.h>

static int write_number(struct journal *journal, struct live_process *process, const char *key,
                        int32_t number)
{
    char text[16];

    snprintf(text, sizeof(text), "%d", number);
    return journal_write_fact(journal, process, key, text);
}

static int write_identity(struct journal *journal, struct live_process *process)
{
    const struct identity *identity = &process->identity;

    if ((identity->job_pid && write_number(journal, process, FACT_JOB_PID, identity->job_pid)) ||
        (identity->local_rank >= 0 &&
         write_number(journal, process, FACT_LOCAL_RANK, identity->local_rank)))
        return -1;
    return *identity->container.text
               ? journal_write_fact(journal, process, FACT_CONTAINER, identity->container.text)
               : 0;
}

static int introduce_process(struct journal *journal, struct live_process *process, uint64_t time)
{
    struct record record = {
        .kind = RECORD_PROCESS,
        .new_process = {(uint32_t)process->pid, (uint32_t)process->parent, process->identity.rank,
                        process->attached_late, process->command},
    };

    process->id = ++journal->process_count;
    if (journal_write(journal, process, time, &record) || write_identity(journal, process))
        return -1;
    array_for_each (mapping, &process->mappings)
        if (journal_write_mapping(journal, process, mapping))
            return -1;
    return 0;
}

int journal_write(struct journal *journal, struct live_process *process, uint64_t time,
                  struct record *record)
{
    if (process && !process->id && introduce_process(journal, process, time))
        return -1;
    /* The ring's order is the true one. A time is read just before its place there is taken. */
    journal->last_time = MAX(journal->last_time, journal_relative(journal, time));
    record->time = journal->last_time;
    record->process = process ? process->id : 0;
    return journal->sink.push(journal->sink.context, record);
}

int journal_introduce_module(struct journal *journal, struct module *module)
{
    if (module->id)
        return 0;
    module->id = ++journal->module_count;
    struct record record = {
        .kind = RECORD_MODULE,
        .module = {module->id, module->path, module->elf ? elf_file_build_id(module->elf) : NULL},
    };
    return journal_write(journal, NULL, 0, &record);
}

int journal_write_mapping(struct journal *journal, struct live_process *process,
                          const struct mapping *mapping)
{
    if (!process->id || !mapping->module)
        return 0;
    if (journal_introduce_module(journal, mapping->module))
        return -1;
    struct record record = {
        .kind = RECORD_MAPPING,
        .mapping = {mapping->module->id, mapping->region.start, mapping->region.end, mapping->bias},
    };
    return journal_write(journal, process, 0, &record);
}

int journal_name(struct journal *journal, const char *text, uint32_t *id)
{
    *id = 0;
    if (!text)
        return 0;
    uint32_t *known = map_ensure(&journal->names, XXH3_64bits(text, strlen(text)));
    if (!known)
        return -1;
    bool is_new = !*known;
    *id = *known = *known ?: (uint32_t)journal->names.count;
    return is_new
               ? journal_write(journal, NULL, 0, &(struct record){RECORD_NAME, .name = {*id, text}})
               : 0;
}

int journal_write_fact(struct journal *journal, struct live_process *process, const char *key,
                       const char *value)
{
    return journal_write(journal, process, 0, &(struct record){RECORD_FACT, .fact = {key, value}});
}

int journal_write_notice(struct journal *journal, bool hides_events, const char *format, ...)
{
    char text[2 * PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    return journal_write(journal, NULL, 0,
                         &(struct record){.kind = RECORD_NOTICE, .notice = {text, hides_events}});
}
