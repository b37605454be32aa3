/* Writes each made-up job to the present folder: as N.mslk, and as its bare records in N.records.
 */
#include "capture/codec.h"
#include "harness.h"
#include "made_capture.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int encode(void *codec, const struct record *record)
{
    return codec_encode(codec, record) ? 0 : -1;
}

int main(void)
{
    static uint8_t bytes[1 << 16];
    static struct codec codec;
    char name[32];

    for (enum made_job job = 0; job < MADE_JOB_COUNT; job++) {
        snprintf(name, sizeof(name), "%d.mslk", job);
        made_job_write(job, fuzz_create(name));

        memset(&codec, 0, sizeof(codec));
        codec_begin_chunk(&codec, bytes, sizeof(bytes));
        made_job_push(job, (struct sink){encode, &codec});
        snprintf(name, sizeof(name), "%d.records", job);
        close(fuzz_file(name, bytes, (size_t)(codec.next - bytes)));
    }
    return 0;
}
