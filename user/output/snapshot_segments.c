/* A snapshot's final segments, whose blocks must cover them without a hole. */
#include "output/snapshot_parts.h"

#define SMALL_SEGMENT_SIZE (UINT64_C(2) << 20)

struct segment_writer {
    struct pickler *pickler;
    const struct summary *summary;
    const struct final_state *state;
    size_t next_block;
};

static void write_block(const struct segment_writer *writer, struct held_block block,
                        const char *state)
{
    struct pickler *pickler = writer->pickler;

    pickle_begin_dictionary(pickler);
    pickle_number_field(pickler, "address", block.address);
    pickle_number_field(pickler, "size", block.size);
    pickle_number_field(pickler, "requested_size", block.requested);
    pickle_text_field(pickler, "state", state);
    snapshot_write_frames(pickler, &writer->summary->dictionary, block.stack);
    pickle_end_dictionary(pickler);
}

static void write_gap(const struct segment_writer *writer, uint64_t start, uint64_t end)
{
    if (start < end)
        write_block(writer, (struct held_block){start, end - start}, "inactive");
}

static const struct held_block *next_block_before(const struct segment_writer *writer, uint64_t end)
{
    const struct final_state *state = writer->state;
    size_t next = writer->next_block;

    return next < state->blocks.count && state->blocks.items[next].address < end
               ? &state->blocks.items[next]
               : NULL;
}

/* Of a block that is in no segment, `segment` is the block itself, and `most_blocks` is 1. */
static void write_segment(struct segment_writer *writer, struct segment segment, size_t most_blocks)
{
    struct pickler *pickler = writer->pickler;
    uint64_t end = segment.address + segment.size, covered = segment.address;
    uint64_t allocated = 0, requested = 0;

    pickle_begin_dictionary(pickler);
    pickle_text(pickler, "blocks");
    pickle_begin_list(pickler);
    for (const struct held_block *block;
         most_blocks-- && (block = next_block_before(writer, MAX(end, segment.address + 1)));
         writer->next_block++) {
        write_gap(writer, covered, block->address);
        write_block(writer, *block, "active_allocated");
        covered = block->address + block->size;
        allocated += block->size;
        requested += block->requested;
    }
    write_gap(writer, covered, end);
    pickle_end_list(pickler);
    pickle_number_field(pickler, "device", snapshot_device(writer->state->book));
    pickle_number_field(pickler, "address", segment.address);
    pickle_number_field(pickler, "total_size", MAX(end, covered) - segment.address);
    pickle_number_field(pickler, "allocated_size", allocated);
    pickle_number_field(pickler, "active_size", allocated);
    pickle_number_field(pickler, "requested_size", requested);
    pickle_number_field(pickler, "stream", 0);
    pickle_text_field(pickler, "segment_type",
                      segment.size <= SMALL_SEGMENT_SIZE ? "small" : "large");
    pickle_bool_field(pickler, "is_expandable", segment.kind == SEGMENT_MAPPING);
    pickle_end_dictionary(pickler);
}

static void write_lone_blocks_before(struct segment_writer *writer, uint64_t end)
{
    for (const struct held_block *block; (block = next_block_before(writer, end));) {
        size_t before = writer->next_block;

        write_segment(writer, (struct segment){block->address, block->size}, 1);
        writer->next_block = before + 1;
    }
}

void snapshot_write_segments(struct pickler *pickler, const struct summary *summary,
                             const struct final_state *state)
{
    struct segment_writer writer = {pickler, summary, state};
    const struct segment *segments = state->segments.items;

    for (size_t i = 0; i < state->segments.count;) {
        struct segment joined = segments[i++];

        /* One block can span neighbouring mappings. */
        while (joined.kind == SEGMENT_MAPPING && i < state->segments.count &&
               segments[i].kind == SEGMENT_MAPPING &&
               segments[i].address == joined.address + joined.size)
            joined.size += segments[i++].size;
        write_lone_blocks_before(&writer, joined.address);
        write_segment(&writer, joined, SIZE_MAX);
    }
    write_lone_blocks_before(&writer, UINT64_MAX);
}
