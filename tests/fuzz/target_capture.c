/*
 * The input is a line of `commands`, and then either a whole capture or the bytes of its records.
 * Those that decode are written as a capture, so that a change gets past the checksums, the
 * compression and a neighbour's fault, to the ledger and all that follows it.
 */
#include "capture/format.h"
#include "capture/writer.h"
#include "harness.h"
#include "made_capture.h"
#include "program.h"

#include <unistd.h>

#define VIEW(words) "report input --view " words, "report input --json --view " words
#define EXPORT(words) "export input -o " PROGRAM_OUTPUT " --format " words
#define COMPARE_WITH(words) "compare -o " PROGRAM_OUTPUT " input " words

static const char *const commands[] = {
    VIEW("overview --capacity 64G --fail-on leak,oom,loss --max-peak 1G --full-stacks"),
    VIEW("steps"),
    VIEW("holders --at peak"),
    VIEW("oom"),
    VIEW("fragmentation"),
    VIEW("ranks"),
    VIEW("virtual"),
    VIEW("owners"),
    VIEW("step-leaks"),
    VIEW("fluctuation"),
    VIEW("mark-leaks --mark phase"),
    VIEW("inefficient --idle-threshold 1"),
    VIEW("details"),
    VIEW("libraries"),
    VIEW("ranges --marker mark:phase --marker 1s"),
    VIEW("persistent"),
    VIEW("leaks"),
    VIEW("stack --block 2"),
    VIEW("maps"),
    VIEW("api --api-by step"),
    "report input",
    "report input --csv --view libraries",
    "report input --at oom",
    "report input --at 1s",
    "report input --steps 2-3",
    "report input --from mark:phase --to 2s",
    "report input --step-on every:1s --view steps",
    "report input --step-on python:step",
    "report input --step-on mstx:phase",
    "report input --rank 0 --device 0 --layer pta",
    "report input " MADE_CAPTURE,
    "hotspots input",
    "hotspots input --json",
    EXPORT("csv --call-stack c,python"),
    EXPORT("trace"),
    EXPORT("html"),
    EXPORT("python-trace"),
    EXPORT("db"),
    EXPORT("leakdiag --leakdiag-every step"),
    EXPORT("leakdiag --leakdiag-every 1s"),
    EXPORT("snapshot"),
    EXPORT("pprof,folded"),
    EXPORT("hotspots"),
    EXPORT("jsonl"),
    COMPARE_WITH(MADE_CAPTURE " --max-growth 1%"),
    COMPARE_WITH(MADE_CAPTURE " --level op,kernel"),
    "compare --format none --json " MADE_CAPTURE " input",
    "compare --format none input@2 input@3 --level op --vendor-rule",
};

/* Where a record lies in the input. */
struct extent {
    size_t start, end;
};

typedef ARRAY(struct extent) extent_list;

/* Passes over what does not decode. Give a writer or a list. */
static void decode(const uint8_t *data, size_t size, struct capture_writer *writer,
                   extent_list *extents)
{
    static struct codec codec;
    struct record record;

    memset(&codec, 0, offsetof(struct codec, known.calls));
    codec_begin_chunk(&codec, (uint8_t *)data, size);
    while (codec.next < codec.end) {
        struct previous_values previous = codec.previous;
        struct defined_ids defined = codec.defined;
        size_t start = (size_t)(codec.next - data);

        if (!codec_decode(&codec, &record)) {
            codec.previous = previous;
            codec.defined = defined;
            codec.next = (uint8_t *)data + start + 1;
        } else if (writer) {
            require(!capture_writer_push(writer, &record));
        } else {
            require(!array_push(extents, (struct extent){start, (size_t)(codec.next - data)}));
        }
    }
}

static void write_valid_records(const uint8_t *data, size_t size)
{
    struct capture_writer *writer = capture_writer_open(fuzz_create("input"), "input");

    require(writer);
    decode(data, size, writer, NULL);
    require(!capture_writer_close(writer));
}

/* With its line end. */
static size_t first_line_size(const uint8_t *data, size_t size)
{
    const uint8_t *end = memchr(data, '\n', size);

    return end ? (size_t)(end - data) + 1 : 0;
}

static bool run(const uint8_t *data, size_t size)
{
    size_t line = first_line_size(data, size), index = 0;

    while (index < COUNT_OF(commands) &&
           (strlen(commands[index]) + 1 != line || memcmp(commands[index], data, line - 1)))
        index++;
    if (index == COUNT_OF(commands))
        return false;
    if (size > line && data[line] == (uint8_t)CAPTURE_MAGIC[0])
        close(fuzz_file("input", data + line, size - line));
    else
        write_valid_records(data + line, size - line);
    made_capture_ensure();
    program_run_line(commands[index]);
    return true;
}

/* Most of a record is numbers of seven bits a byte, which a change of single bytes tears apart. */
static size_t replace_number(uint8_t *data, size_t size, size_t room, size_t start, unsigned *seed)
{
    uint64_t number = rand_r(seed) % 2 ? fuzz_edge_number(seed) : (uint64_t)rand_r(seed) % 8;
    size_t end = start, count = 0;
    uint8_t bytes[10];

    while (start && data[start - 1] & 0x80)
        start--;
    while (end < size && data[end++] & 0x80)
        continue;
    for (uint64_t rest = number; rest || !count; rest >>= 7)
        bytes[count++] = (rest & 0x7f) | (rest > 0x7f) << 7;
    return fuzz_splice(data, size, room, start, end, bytes, count);
}

/* From the end, so that the places of earlier records stay true. */
static size_t change_records(uint8_t *data, size_t size, size_t room, unsigned *seed)
{
    extent_list records = {0};
    uint8_t *original = memcpy(malloc(size), data, size);

    decode(data, size, NULL, &records);
    size_t changes = (size_t)1 << rand_r(seed) % 4;
    for (size_t i = records.count; i-- > 1;) {
        if ((size_t)rand_r(seed) % records.count >= changes)
            continue;
        struct extent at = records.items[i];
        size_t first = (size_t)rand_r(seed) % records.count;
        size_t last = first + (size_t)rand_r(seed) % MIN(records.count - first, 8);
        struct extent copy = {records.items[first].start, records.items[last].end};
        int choice = rand_r(seed) % 6;

        if (!choice)
            size = fuzz_splice(data, size, room, at.start, at.end, "", 0);
        else if (choice == 1)
            size = fuzz_splice(data, size, room, at.end, at.end, original + copy.start,
                               copy.end - copy.start);
        else
            size = replace_number(data, size, room,
                                  at.end - 1 - (size_t)rand_r(seed) % (at.end - at.start), seed);
    }
    array_free(&records);
    free(original);
    return size;
}

static size_t mutate(uint8_t *data, size_t size, size_t room, unsigned seed, plain_mutator plain)
{
    size_t line = first_line_size(data, size);
    int choice = rand_r(&seed) % 12;

    if (choice < 2 || !line || line == size) {
        char text[128];
        int count = snprintf(text, sizeof(text), "%s\n",
                             commands[(size_t)rand_r(&seed) % COUNT_OF(commands)]);

        return fuzz_splice(data, size, room, 0, line, text, (size_t)count);
    }
    if (choice < 3 || data[line] == (uint8_t)CAPTURE_MAGIC[0])
        return line + plain(data + line, size - line, room - line);
    return line + change_records(data + line, size - line, room - line, &seed);
}

const struct fuzz_target capture_target = {"capture", run, mutate};
