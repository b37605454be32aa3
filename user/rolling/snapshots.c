/* A snapshot is a copy of the present segment so far, which opens alone as that does. */
#include "base/error.h"
#include "base/units.h"
#include "rolling/roll_state.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define SLICE_BYTES (4 << 20)
/* A job that dies of its OOM at once leaves that in its last segment. A storm gets few copies. */
#define OOM_WAIT_NS NS_PER_SECOND
#define OOM_PAUSE_NS (60 * NS_PER_SECOND)

static const struct {
    const char *word, *notice;
    size_t most;
} causes[SNAPSHOT_CAUSE_COUNT] = {
    [SNAPSHOT_ASKED] = {"snapshot", "This is a snapshot that was asked for.", 16},
    [SNAPSHOT_OF_OOM] = {"oom", "This is a snapshot that was saved as memory ran out.", 4},
};

uint64_t snapshots_size(const struct snapshots *snapshots)
{
    uint64_t size = snapshots->copy ? run_file_size(snapshots->copy) : 0;

    for (size_t cause = 0; cause < SNAPSHOT_CAUSE_COUNT; cause++)
        array_for_each (file, &snapshots->saved[cause])
            size += run_file_size(*file);
    return size;
}

int snapshots_flush(const struct snapshots *snapshots)
{
    for (size_t cause = 0; cause < SNAPSHOT_CAUSE_COUNT; cause++)
        array_for_each (file, &snapshots->saved[cause])
            if (run_file_flush(*file))
                return -1;
    return 0;
}

static void drop_copy(struct snapshots *snapshots)
{
    if (snapshots->copy && snapshots->source_fd >= 0)
        close(snapshots->source_fd);
    run_file_free(snapshots->copy);
    snapshots->copy = NULL;
}

void snapshots_free(struct snapshots *snapshots)
{
    drop_copy(snapshots);
    for (size_t cause = 0; cause < SNAPSHOT_CAUSE_COUNT; cause++) {
        array_for_each (file, &snapshots->saved[cause])
            run_file_free(*file);
        array_free(&snapshots->saved[cause]);
    }
}

/* Snapshots are never deleted, so they must leave the segments room. */
static int check_limits(const struct roll *roll, enum snapshot_cause cause)
{
    const struct snapshots *snapshots = &roll->snapshots;

    if (snapshots->saved[cause].count == causes[cause].most)
        return fail("a run keeps at most %zu of that kind", causes[cause].most);
    if (snapshots_size(snapshots) + run_file_size(roll->current) > roll->options.budget / 2)
        return fail("snapshots would take more than half of --max-disk");
    return 0;
}

static int begin_copy(struct roll *roll, enum snapshot_cause cause)
{
    struct snapshots *snapshots = &roll->snapshots;
    char name[NAME_MAX + 1];

    snapshots->cause = cause;
    snapshots->wanted[cause] = false;
    if (run_file_flush(roll->current) || check_limits(roll, cause))
        return -1;
    snprintf(name, sizeof(name), "%s_%s%zu.mslk", roll->stem, causes[cause].word,
             snapshots->saved[cause].count + 1);
    snapshots->copy = run_file_new(roll->options.folder, name, -1, &roll->glossary);
    if (!snapshots->copy)
        return -1;
    snapshots->copied = 0;
    snapshots->source_fd = fcntl(roll->current->fd, F_DUPFD_CLOEXEC, 0);
    if (snapshots->source_fd < 0)
        return fail("%m; raise ulimit -n");
    if (run_file_begin_copy(snapshots->copy, roll->current))
        return -1;
    roll_make_room(roll, 0);
    return 0;
}

static int copy_slice(struct roll *roll)
{
    struct snapshots *snapshots = &roll->snapshots;
    struct run_file *copy = snapshots->copy;
    uint64_t left = copy->end.offset - (uint64_t)snapshots->copied;

    errno = EIO;
    if (sendfile(copy->fd, snapshots->source_fd, &snapshots->copied, MIN(left, SLICE_BYTES)) <= 0)
        return fail("cannot write %s: %m; make room there", copy->path);
    if ((uint64_t)snapshots->copied < copy->end.offset)
        return 0;
    if (run_file_seal(copy, causes[snapshots->cause].notice) || run_file_publish(copy) ||
        array_push(&snapshots->saved[snapshots->cause], copy))
        return -1;
    close(snapshots->source_fd);
    snapshots->copy = NULL;
    roll_say(roll, "Saved a snapshot%s at %s: %s",
             snapshots->cause == SNAPSHOT_OF_OOM ? " of the OOM" : "",
             label_duration(copy->end.time).text, copy->path);
    return 0;
}

/* The recording matters more than a copy of it, and goes on. */
static void give_up_if(struct roll *roll, int failed)
{
    struct snapshots *snapshots = &roll->snapshots;
    bool of_oom = snapshots->cause == SNAPSHOT_OF_OOM;

    if (!failed)
        return;
    if (!of_oom || !snapshots->refused_oom)
        roll_say(roll, "No snapshot%s was saved: %s.", of_oom ? " of the OOM" : "",
                 error_message());
    snapshots->refused_oom |= of_oom;
    drop_copy(snapshots);
}

static void complete_copy(struct roll *roll)
{
    while (roll->snapshots.copy)
        give_up_if(roll, copy_slice(roll));
}

void snapshots_tend(struct roll *roll, uint64_t now, bool hurry)
{
    struct snapshots *snapshots = &roll->snapshots;

    if (snapshots->wanted[SNAPSHOT_OF_OOM] && !snapshots->oom_due)
        snapshots->oom_due = MAX(now + OOM_WAIT_NS, snapshots->next_oom_allowed);
    if (snapshots->oom_due && (hurry || (now >= snapshots->oom_due && !snapshots->copy))) {
        snapshots->oom_due = 0;
        snapshots->next_oom_allowed = now + OOM_PAUSE_NS;
        complete_copy(roll);
        give_up_if(roll, begin_copy(roll, SNAPSHOT_OF_OOM));
    }
    if (snapshots->wanted[SNAPSHOT_ASKED] && !snapshots->copy)
        give_up_if(roll, begin_copy(roll, SNAPSHOT_ASKED));
    if (snapshots->copy)
        give_up_if(roll, copy_slice(roll));
}

void snapshots_finish(struct roll *roll)
{
    struct snapshots *snapshots = &roll->snapshots;
    run_file_list *of_ooms = &snapshots->saved[SNAPSHOT_OF_OOM];

    complete_copy(roll);
    for (enum snapshot_cause cause = 0; cause < SNAPSHOT_CAUSE_COUNT; cause++) {
        if (!snapshots->wanted[cause] || (cause == SNAPSHOT_OF_OOM && !roll_was_cut(roll)))
            continue;
        give_up_if(roll, begin_copy(roll, cause));
        complete_copy(roll);
    }
    if (roll_was_cut(roll) || !of_ooms->count)
        return;
    roll_say(roll, "Removed the snapshot%s of the OOM: the capture holds the same.",
             plural(of_ooms->count));
    while (of_ooms->count)
        run_file_remove(of_ooms->items[--of_ooms->count]);
}
