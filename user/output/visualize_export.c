/* --format hotspots. Each run keeps a file of its own, and the fixed name is the newest one's. */
#include "base/error.h"
#include "output/export_job.h"
#include "output/visualize_write.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file that has no other name, such as msProf's own, must not be lost. */
static int free_fixed_name(struct export_job *job)
{
    const struct folder *top = job->request->folder;
    struct export_path aside;
    struct stat status;
    unsigned number = 0;

    if (fstatat(top->fd, VISUALIZE_NAME, &status, AT_SYMLINK_NOFOLLOW))
        return 0;
    if (S_ISREG(status.st_mode) && status.st_nlink > 1)
        return unlinkat(top->fd, VISUALIZE_NAME, 0) && errno != ENOENT ? -1 : 0;
    do
        snprintf(aside.text, sizeof(aside.text), "visualize_data.earlier%u.bin", ++number);
    while (folder_has(top, aside.text));
    return renameat(top->fd, VISUALIZE_NAME, top->fd, aside.text)
               ?: array_push(&job->written->paths, aside);
}

static int give_fixed_name(struct export_job *job)
{
    const struct folder *top = job->request->folder;
    struct export_path own = *array_last(&job->written->paths);
    const char *name = strrchr(own.text, '/') + 1;

    /* EEXIST: another run is ending at this moment. */
    if (free_fixed_name(job) ||
        (linkat(job->folder.fd, name, top->fd, VISUALIZE_NAME, 0) && errno != EEXIST))
        return fail("cannot link %s/" VISUALIZE_NAME " to %s: %m; use that file instead", top->path,
                    own.text);
    return array_push(&job->written->paths, (struct export_path){VISUALIZE_NAME});
}

int hotspots_write(struct export_job *job)
{
    struct hotspots map;
    FILE *out = NULL;
    bool failed = hotspots_build(&map, job->request->summary, job->request->progress) ||
                  !(out = export_open(job, job->format->main_stem)) || visualize_write(out, &map) ||
                  export_publish(job) || give_fixed_name(job);

    hotspots_free(&map);
    return failed ? -1 : 0;
}
