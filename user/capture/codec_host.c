/* The records of what was read from the host, and not seen by a probe. */
#include "capture/codec_kinds.h"
#include "capture/codec_values.h"

void code_system_sample(struct codec *codec, struct record *record)
{
    record->system_sample.total = code_u64(codec, record->system_sample.total);
    record->system_sample.used = code_u64(codec, record->system_sample.used);
}

void code_process_sample(struct codec *codec, struct record *record)
{
    struct process_sample_record *sample = &record->process_sample;

    sample->vss = code_u64(codec, sample->vss);
    sample->rss = code_u64(codec, sample->rss);
    sample->pss = code_u64(codec, sample->pss);
    sample->cgroup_used = code_u64(codec, sample->cgroup_used);
    sample->cgroup_limit = code_u64(codec, sample->cgroup_limit);
}

void code_region(struct codec *codec, struct record *record)
{
    struct region_record *region = &record->region;

    region->first = code_bool(codec, region->first);
    region->start = code_u64(codec, region->start);
    region->end = code_u64(codec, region->end);
    region->permissions = code_text(codec, region->permissions);
    region->name = code_optional_text(codec, region->name);
}

void code_scan(struct codec *codec, struct record *record)
{
    record->scan.pause_ns = code_u64(codec, record->scan.pause_ns);
    record->scan.bytes_read = code_u64(codec, record->scan.bytes_read);
}

void code_unreachable(struct codec *codec, struct record *record)
{
    struct unreachable_record *block = &record->unreachable;

    block->address = code_address(codec, block->address, LAYER_HEAP);
    block->form = code_up_to(codec, block->form, FORM_MAPPED, "an unknown form");
    block->indirectly = code_bool(codec, block->indirectly);
}
