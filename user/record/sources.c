#include "record/sources.h"

#include "base/hash.h"
#include "base/units.h"
#include "capture/codec.h"
#include "capture/source_texts.h"

#include <inttypes.h>

/* Each holds a descriptor. */
#define MAX_VIEWPOINTS 256

struct sighting {
    struct viewpoint *viewpoint;
    uint64_t time; /* of the last look, which need not have found the process */
    bool met;      /* in its present program */
};

void sources_kept_init(struct sources_kept *sources, bool wanted)
{
    *sources = (struct sources_kept){
        wanted,       MAP_OF(struct viewpoint *), MAP_OF(struct sighting), MAP_OF(bool),
        MAP_OF(bool), MAP_OF(enum source_outcome)};
}

void sources_kept_free(struct sources_kept *sources)
{
    struct viewpoint **viewpoint;

    map_for_each (viewpoint, &sources->viewpoints)
        viewpoint_release(*viewpoint);
    map_clear(&sources->viewpoints);
    map_clear(&sources->sightings);
    map_clear(&sources->tried);
    map_clear(&sources->stored);
    map_clear(&sources->outcomes);
}

static struct viewpoint *intern(struct sources_kept *sources, struct viewpoint *viewpoint)
{
    if (!viewpoint)
        return NULL;
    struct viewpoint **known = sources->viewpoints.count < MAX_VIEWPOINTS
                                   ? map_ensure(&sources->viewpoints, viewpoint->hash)
                                   : map_find(&sources->viewpoints, viewpoint->hash);
    if (known && !*known)
        return *known = viewpoint;
    viewpoint_release(viewpoint);
    return known ? *known : NULL;
}

const struct viewpoint *sources_viewpoint(struct sources_kept *sources,
                                          const struct live_process *process, uint64_t time)
{
    struct sighting *sighting =
        sources->wanted ? map_ensure(&sources->sightings, (uint64_t)process->pid) : NULL;

    if (sighting && sighting->time <= time) {
        sighting->time = monotonic_ns();
        sighting->met = true;
        sighting->viewpoint =
            intern(sources, viewpoint_of(process) ?: viewpoint_after_end(sighting->viewpoint));
    }
    return sighting ? sighting->viewpoint : NULL;
}

void sources_meet(struct sources_kept *sources, const struct live_process *process)
{
    const struct sighting *sighting = map_find(&sources->sightings, (uint64_t)process->pid);

    if (!sighting || !sighting->met)
        sources_viewpoint(sources, process, UINT64_MAX);
}

void sources_forget(struct sources_kept *sources, pid_t pid, bool by_exec)
{
    struct sighting *sighting = map_find(&sources->sightings, (uint64_t)pid);

    if (sighting && by_exec)
        *sighting = (struct sighting){sighting->viewpoint};
    else
        map_remove(&sources->sightings, (uint64_t)pid);
}

static bool is_new(struct map *set, uint64_t key)
{
    return !map_find(set, key) && map_ensure(set, key);
}

/* False if the capture has this very text already. */
static bool admit(struct sources_kept *sources, struct source_copy *copy, uint64_t path_hash)
{
    size_t size = strlen(copy->text);

    if (!is_new(&sources->stored, hash_text(copy->text, path_hash)))
        return false;
    if (sources->stored_bytes + size > SOURCE_TOTAL_LIMIT)
        copy->outcome = SOURCE_NO_ROOM;
    else
        sources->stored_bytes += size;
    return true;
}

static bool tells_more(struct sources_kept *sources, struct source_copy *copy, uint64_t path_hash)
{
    bool is_first = !map_find(&sources->outcomes, path_hash);

    if (copy->text && !admit(sources, copy, path_hash))
        return false;
    enum source_outcome *best = map_ensure(&sources->outcomes, path_hash);
    if (!best || (!is_first && copy->outcome != SOURCE_STORED))
        return false;
    *best = copy->outcome;
    return true;
}

void sources_copy(struct sources_kept *sources, const struct viewpoint *viewpoint, const char *path,
                  source_copies *copies)
{
    /* Python calls code that is in no file <string>, <frozen os> and the like. */
    if (!sources->wanted || !path || path[0] == '<')
        return;
    struct source_copy copy = {.outcome = SOURCE_PROCESS_GONE};
    uint64_t path_hash = hash_text(path, 0);

    if (!is_new(&sources->tried, hash_text(path, viewpoint ? viewpoint->hash : 0)))
        return;
    if (viewpoint)
        copy.outcome = viewpoint_read(viewpoint, path, &copy.text);
    if (tells_more(sources, &copy, path_hash) && (copy.path = strdup(path)) &&
        !array_push(copies, copy))
        return;
    free(copy.path);
    free(copy.text);
}

int source_copy_write(const struct source_copy *copy, struct journal *journal)
{
    struct source_record piece = {copy->path, copy->outcome};

    if (copy->outcome == SOURCE_STORED) {
        piece.hash = hash_text(copy->text, 0);
        piece.size = (uint32_t)strlen(copy->text);
    }
    /* The codec cuts a text at this length. */
    do {
        piece.text = copy->outcome == SOURCE_STORED ? copy->text + piece.offset : NULL;
        if (journal_write(journal, NULL, 0, &(struct record){RECORD_SOURCE, .source = piece}))
            return -1;
    } while ((piece.offset += MAX_TEXT_LENGTH) < piece.size);
    return 0;
}

int sources_write_refusals(const struct sources_kept *sources, struct journal *journal)
{
    uint64_t counts[SOURCE_OUTCOME_COUNT] = {0};
    const enum source_outcome *outcome;

    map_for_each (outcome, &sources->outcomes)
        counts[*outcome]++;
    for (unsigned i = SOURCE_STORED + 1; i < SOURCE_OUTCOME_COUNT; i++)
        if (counts[i] &&
            journal_write_notice(journal, false, "--source left out %" PRIu64 " file%s: %s %s",
                                 counts[i], plural(counts[i]), counts[i] == 1 ? "it" : "each",
                                 source_outcome_phrase(i)))
            return -1;
    return 0;
}
