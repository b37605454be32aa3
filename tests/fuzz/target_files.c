/* Other tools' files, and stored summaries. The input is the file. */
#include "harness.h"
#include "hotspots/visualize_format.h"
#include "made_capture.h"
#include "program.h"

#include <unistd.h>

static bool report(const uint8_t *data, size_t size)
{
    static const char *const commands[] = {
        "report input",
        "report input --json",
        "report input --view fragmentation",
        "report input --view oom",
        "report input --view inefficient",
        "export input -o " PROGRAM_OUTPUT " --format csv",
        "export input -o " PROGRAM_OUTPUT " --format snapshot",
    };

    close(fuzz_file("input", data, size));
    program_run_line(commands[size % COUNT_OF(commands)]);
    return true;
}

static bool show_hot_spots(const uint8_t *data, size_t size)
{
    close(fuzz_file("input.bin", data, size));
    if (program_run_line("hotspots input.bin --core all") == EXIT_FINE)
        program_run_line("hotspots input.bin --json");
    return true;
}

/* Most changes to a block's text would leave its length wrong. This puts the last block's right. */
static size_t mutate_blocks(uint8_t *data, size_t size, size_t room, unsigned seed,
                            plain_mutator plain)
{
    struct block_header header;
    size_t last = 0, start = 0;

    size = fuzz_mutate_text(data, size, room, seed, plain);
    for (size_t next = 0; size - next >= sizeof(header); next = start + header.length) {
        memcpy(&header, data + next, sizeof(header));
        if (header.reserved != BLOCK_MARK)
            break;
        last = next;
        start = next + sizeof(header) + (header.type == BLOCK_SOURCE ? BLOCK_PATH_SIZE : 0);
        if (start > size || header.length > size - start)
            break;
    }
    if (start && start <= size && seed % 16)
        memcpy(data + last, &(uint64_t){size - start}, sizeof(header.length));
    return size;
}

static bool compare_with_summary(const uint8_t *data, size_t size)
{
    close(fuzz_file("input", data, size));
    made_capture_ensure();
    program_run_line(size % 2
                         ? "compare input " MADE_CAPTURE " --max-growth 1% --format none --json"
                         : "compare input " MADE_CAPTURE " --max-growth 1K -o " PROGRAM_OUTPUT);
    return true;
}

const struct fuzz_target csv_target = {"csv", report, fuzz_mutate_text};
const struct fuzz_target db_target = {"db", report};
const struct fuzz_target snapshot_target = {"snapshot", report};
const struct fuzz_target bin_target = {"bin", show_hot_spots, mutate_blocks};
const struct fuzz_target summary_target = {"summary", compare_with_summary, fuzz_mutate_text};
