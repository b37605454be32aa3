#include "output/process_stem.h"

#include <stdio.h>

struct label process_stem(const struct summary *summary, const struct process *process)
{
    unsigned number = 1;
    struct label stem;

    array_for_each (other, &summary->processes)
        number +=
            (*other)->pid == process->pid && (*other)->id < process->id && (*other)->books.count;
    if (number > 1)
        snprintf(stem.text, sizeof(stem.text), "%u-%u", process->pid, number);
    else
        snprintf(stem.text, sizeof(stem.text), "%u", process->pid);
    return stem;
}
