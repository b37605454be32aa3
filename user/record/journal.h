/* Turns live processes and modules into records, introducing each before it is first used. */
#pragma once

#include "capture/record.h"
#include "target/live_process.h"

struct journal {
    struct sink sink;
    uint64_t start; /* on the monotonic clock, like every time given to these functions */
    uint64_t last_time;
    uint32_t process_count, module_count;
    struct map names; /* their ids, by a hash of the text */
};

/* `process` can be NULL. A time of 0 means that of the record before. */
int journal_write(struct journal *journal, struct live_process *process, uint64_t time,
                  struct record *record);
int journal_introduce_module(struct journal *journal, struct module *module);
/* Does nothing until the process has been introduced, which writes all its mappings. */
int journal_write_mapping(struct journal *journal, struct live_process *process,
                          const struct mapping *mapping);
/* Gives the id of a name, which is 0 for NULL. */
int journal_name(struct journal *journal, const char *text, uint32_t *id);
/* `process` can be NULL. The keys are in capture/facts.h. */
int journal_write_fact(struct journal *journal, struct live_process *process, const char *key,
                       const char *value);
int journal_write_notice(struct journal *journal, bool hides_events, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

static inline uint64_t journal_relative(const struct journal *journal, uint64_t time)
{
    return time > journal->start ? time - journal->start : 0;
}
