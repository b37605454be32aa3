#include "record/host_watch.h"

#include "base/error.h"
#include "capture/facts.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include <xxhash.h>

/* A read that holds a process's lock is followed by a rest this many times as long. */
#define REST_PER_COST 100
/* A process that makes no traced call is left out of the capture until it holds this much. */
#define NOTABLE_RSS (UINT64_C(64) << 20)
/* The pause between two maps in the capture doubles, from the first of these to the second. */
#define SHORTEST_MAP_PAUSE_NS (10 * NS_PER_SECOND)
#define LONGEST_MAP_PAUSE_NS (3600 * NS_PER_SECOND)

struct watched {
    uint64_t serial; /* tells it from others that had the pid */
    unsigned times_read;
    bool has_sample, has_new_code;
    uint64_t next_pss_at, next_map_at;
    char *map; /* the newest, until it is written */
    uint64_t map_hash, map_due_at, map_pause;
};

struct reading {
    pid_t pid, thread;
    uint64_t serial;
    bool wants_sample, wants_pss, wants_map;

    struct process_sample_record sample;
    char *map;
    uint64_t pss_cost, map_cost;
};

struct round {
    struct job job;
    uint64_t time;
    bool is_whole;
    struct system_sample_record system;
    ARRAY(struct reading) readings;
};

static void read_process(const struct cgroup_mount *cgroups, struct reading *reading)
{
    char *groups = procfs_read(reading->thread, "cgroup", NULL);

    cgroup_read(cgroups, groups, &reading->sample);
    free(groups);

    uint64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (reading->wants_map)
        reading->map = procfs_read(reading->thread, "maps", NULL);
    reading->map_cost = clock_ns(CLOCK_THREAD_CPUTIME_ID) - began;
    if (reading->wants_pss)
        reading->sample.pss = host_memory_pss(reading->thread);
    reading->pss_cost = clock_ns(CLOCK_THREAD_CPUTIME_ID) - began - reading->map_cost;
    /* Last, so that sizes of 0 tell of a process that exited while the rest was read. */
    host_memory_read_sizes(reading->thread, &reading->sample);
}

static void read_round(struct job *job, void *cgroups)
{
    struct round *round = (struct round *)job;

    round->system = host_memory_of_system();
    array_for_each (reading, &round->readings)
        read_process(cgroups, reading);
}

static void drop_round(struct host_watch *watch)
{
    if (!watch->round)
        return;
    array_for_each (reading, &watch->round->readings)
        free(reading->map);
    array_free(&watch->round->readings);
    free(watch->round);
    watch->round = NULL;
    watch->round_is_read = false;
}

static bool maps_traced_library(const struct live_process *process)
{
    array_for_each (mapping, &process->mappings)
        if (mapping->module && library_is_traced(mapping->module->library))
            return true;
    return false;
}

/* Any record would put it in the report, where a launcher's shells and helpers are clutter. */
static bool is_notable(const struct live_process *process, const struct watched *watched,
                       uint64_t rss)
{
    return process->id || ((watched->times_read || process->attached_late) &&
                           (rss >= NOTABLE_RSS || maps_traced_library(process)));
}

static int plan_reading(struct host_watch *watch, const struct live_process *process,
                        struct round *round)
{
    struct watched *watched = map_ensure(&watch->processes, (uint64_t)process->pid);

    if (!watched)
        return -1;
    watched->serial = watched->serial ?: ++watch->serial;
    struct reading reading = {process->pid, process->live_thread, watched->serial};
    reading.wants_sample = round->is_whole || (process->id && !watched->has_sample);
    bool in_full = is_notable(process, watched, 0);
    reading.wants_pss = in_full && reading.wants_sample && round->time >= watched->next_pss_at;
    reading.wants_map = in_full && (reading.wants_sample || watched->has_new_code) &&
                        round->time >= watched->next_map_at;
    watched->has_new_code &= !reading.wants_map;
    return reading.wants_sample || reading.wants_map ? array_push(&round->readings, reading) : 0;
}

static int plan_round(struct host_watch *watch, uint64_t now)
{
    struct live_process **process;

    if (!(watch->round = calloc(1, sizeof(*watch->round))))
        return fail_no_memory();
    watch->round->time = now;
    watch->round->is_whole = watch->all_wanted || now >= watch->next_round_at;
    watch->all_wanted = false;
    if (now >= watch->next_round_at)
        watch->next_round_at = now + watch->period - (now - watch->next_round_at) % watch->period;
    map_for_each (process, &watch->tracker->processes)
        if ((*process)->traced && (*process)->live_thread &&
            plan_reading(watch, *process, watch->round))
            return -1;
    return 0;
}

static int begin_round(struct host_watch *watch)
{
    int status = plan_round(watch, monotonic_ns());

    if (!status && (watch->round->is_whole || watch->round->readings.count))
        worker_submit(&watch->worker, &watch->round->job);
    else
        drop_round(watch);
    return status;
}

static int write_map(struct journal *journal, struct live_process *process, struct watched *watched)
{
    char *rest = watched->map;
    bool first = true;
    int status = 0;

    for (char *line; !status && (line = strsep(&rest, "\n"));) {
        struct memory_region region;

        if (!procfs_parse_region(line, &region))
            continue;
        struct record record = {RECORD_REGION,
                                .region = {first, region.start, region.end, region.permissions,
                                           *region.path ? region.path : NULL}};
        status = journal_write(journal, process, 0, &record);
        first = false;
    }
    free(watched->map);
    watched->map = NULL;
    return status;
}

static void keep_map(struct watched *watched, struct reading *reading)
{
    uint64_t hash = XXH3_64bits(reading->map, strlen(reading->map));

    if (hash == watched->map_hash)
        return;
    free(watched->map);
    watched->map = reading->map;
    watched->map_hash = hash;
    reading->map = NULL;
}

static int write_reading(struct host_watch *watch, struct reading *reading)
{
    struct live_process *process = tracker_find(watch->tracker, reading->pid);
    struct watched *watched = map_find(&watch->processes, (uint64_t)reading->pid);
    uint64_t time = watch->round->time;

    if (!process || !watched || watched->serial != reading->serial || !reading->sample.vss)
        return 0;
    /* It walks every page, so the processes share one budget: a job can have a hundred workers. */
    if (reading->wants_pss)
        watched->next_pss_at = time + REST_PER_COST * watch->processes.count * reading->pss_cost;
    if (reading->map) {
        watched->next_map_at = time + REST_PER_COST * reading->map_cost;
        keep_map(watched, reading);
    }
    bool notable = is_notable(process, watched, reading->sample.rss);
    watched->times_read++;
    if (!notable || !reading->wants_sample)
        return 0;
    watched->has_sample = true;
    if (journal_write(watch->journal, process, time,
                      &(struct record){RECORD_PROCESS_SAMPLE, .process_sample = reading->sample}))
        return -1;
    if (!watched->map || time < watched->map_due_at)
        return 0;
    watched->map_pause =
        MIN(MAX(2 * watched->map_pause, SHORTEST_MAP_PAUSE_NS), LONGEST_MAP_PAUSE_NS);
    watched->map_due_at = time + watched->map_pause;
    return write_map(watch->journal, process, watched);
}

static int write_round(struct host_watch *watch)
{
    struct round *round = watch->round;
    int status = 0;

    if (round->is_whole && round->system.total)
        status =
            journal_write(watch->journal, NULL, round->time,
                          &(struct record){RECORD_SYSTEM_SAMPLE, .system_sample = round->system});
    for (size_t i = 0; !status && i < round->readings.count; i++)
        status = write_reading(watch, &round->readings.items[i]);
    drop_round(watch);
    return status;
}

/* On this thread, which has no more events to drain. */
static int sample_at_once(struct host_watch *watch, uint64_t time)
{
    watch->all_wanted = true;
    if (plan_round(watch, time))
        return -1;
    read_round(&watch->round->job, &watch->cgroups);
    return write_round(watch);
}

int host_watch_start(struct host_watch *watch)
{
    char *mounts = procfs_read(getpid(), "mountinfo", NULL), period[24];

    cgroup_mount_find(&watch->cgroups, mounts);
    free(mounts);
    watch->processes = MAP_OF(struct watched);
    watch->next_round_at = watch->journal->start;
    snprintf(period, sizeof(period), "%" PRIu64, watch->period);
    return journal_write_fact(watch->journal, NULL, FACT_SAMPLE_PERIOD, period)
               ?: worker_start(&watch->worker, read_round, &watch->cgroups) ?: begin_round(watch);
}

void host_watch_free(struct host_watch *watch)
{
    struct watched *watched;

    worker_stop(&watch->worker);
    drop_round(watch);
    map_for_each (watched, &watch->processes)
        free(watched->map);
    map_clear(&watch->processes);
}

void host_watch_collect(struct host_watch *watch)
{
    watch->round_is_read |= worker_collect(&watch->worker) != NULL;
}

int host_watch_write(struct host_watch *watch)
{
    if (watch->round_is_read && write_round(watch))
        return -1;
    return watch->round ? 0 : begin_round(watch);
}

void host_watch_sample_soon(struct host_watch *watch)
{
    watch->all_wanted = true;
}

void host_watch_note_mapping(struct host_watch *watch, const struct live_process *process)
{
    struct watched *watched = map_find(&watch->processes, (uint64_t)process->pid);

    if (watched)
        watched->has_new_code = true;
}

int host_watch_end_process(struct host_watch *watch, struct live_process *process)
{
    struct watched *watched = map_find(&watch->processes, (uint64_t)process->pid);

    if (!watched)
        return 0;
    int status = process->id ? write_map(watch->journal, process, watched) : 0;
    free(watched->map);
    map_remove(&watch->processes, (uint64_t)process->pid);
    return status;
}

int host_watch_finish(struct host_watch *watch, uint64_t end)
{
    struct live_process **process;

    worker_stop(&watch->worker);
    if ((watch->round && write_round(watch)) || sample_at_once(watch, end))
        return -1;
    map_for_each (process, &watch->tracker->processes)
        if (host_watch_end_process(watch, *process))
            return -1;
    return 0;
}
