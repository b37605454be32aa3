#include "sample_rolled.h"

#include "capture/reader.h"
#include "scratch_folder.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

static void ignore(const char *sentence)
{
    (void)sentence;
}

static void hold_latest(struct rolled *rolled)
{
    struct segment_file *file = &rolled->files[rolled->count++];

    assert_in_range(rolled->count, 1, MAX_SEGMENTS);
    *file = (struct segment_file){
        "segment", openat(rolled->folder.fd, roll_latest_name(rolled->roll), O_RDONLY)};
    file->identity.number = (uint32_t)rolled->count;
}

/* The budget is so small that each roll_tend() begins a cut, if the segment has enough in it. */
static int push_and_cut(void *context, const struct record *record)
{
    struct rolled *rolled = context;

    assert_int_equal(roll_push(rolled->roll, record), 0);
    uint64_t place = ++rolled->records % rolled->cut_every;
    if (!place && !roll_is_busy(rolled->roll))
        assert_int_equal(roll_flush(rolled->roll) ?: roll_tend(rolled->roll, 0), 0);
    /* These few go to both segments. */
    if (place != 5 || !roll_is_busy(rolled->roll))
        return 0;
    for (; roll_is_busy(rolled->roll); sched_yield())
        assert_int_equal(roll_tend(rolled->roll, 0), 0);
    hold_latest(rolled);
    return 0;
}

static int count_record(void *count, const struct record *record)
{
    (void)record;
    ++*(uint64_t *)count;
    return 0;
}

void roll_sample(struct rolled *rolled, struct sample *sample, unsigned segments)
{
    uint64_t length = CAPTURE_WHOLE_FILE, records = 0;

    *rolled = (struct rolled){0};
    assert_int_equal(capture_writer_flush(sample->writer), 0);
    assert_int_equal(
        capture_read("", sample->fd, &length, &(struct sink){count_record, &records}, NULL), 0);
    rolled->cut_every = records / segments + 7;
    scratch_open(&rolled->folder);
    rolled->roll = roll_open(&(struct roll_options){&rolled->folder, "run.mslk", 1, ignore},
                             folder_create_file(&rolled->folder, "run.mslk"));
    hold_latest(rolled);
    assert_int_equal(
        capture_read("", sample->fd, &length, &(struct sink){push_and_cut, rolled}, NULL), 0);
    assert_int_equal(roll_finish(rolled->roll), 0);
}

void rolled_release(struct rolled *rolled)
{
    for (size_t i = 0; i < rolled->count; i++)
        close(rolled->files[i].fd);
    roll_free(rolled->roll);
    scratch_remove(&rolled->folder);
}

struct summary *rolled_summary(struct rolled *rolled, size_t first)
{
    int fd = segments_join(rolled->files + first, rolled->count - first);
    struct summary *summary = summary_build("joined", fd, NULL, NULL);

    assert_non_null(summary);
    close(fd);
    return summary;
}
