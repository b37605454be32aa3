#include "capture/scratch_capture.h"

#include "base/scratch.h"
#include "capture/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* The writer's own message would send the user to -o. */
static int explain(int result)
{
    return result && (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) ? fail_scratch()
                                                                            : result;
}

static int push(void *writer, const struct record *record)
{
    errno = 0;
    return explain(capture_writer_push(writer, record));
}

int scratch_capture(int (*produce)(void *context, const struct sink *sink), void *context)
{
    int fd = scratch_file();

    if (fd < 0)
        return -1;
    struct capture_writer *writer =
        capture_writer_open(fcntl(fd, F_DUPFD_CLOEXEC, 0), "a temporary file");
    int result = writer ? produce(context, &(struct sink){push, writer}) : fail_scratch();
    if (!explain(capture_writer_close(writer)) && !result)
        return fd;
    close(fd);
    return -1;
}
