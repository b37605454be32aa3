/* The records that tie the segments of a rolled recording together. */
#include "capture/codec_kinds.h"
#include "capture/codec_values.h"

void code_serial(struct codec *codec, struct record *record)
{
    record->serial = code_id(codec, record->serial, UINT32_MAX);
}

void code_carried(struct codec *codec, struct record *record)
{
    struct carried_record *state = &record->carried;

    state->part = code_up_to(codec, state->part, CARRIED_PART_COUNT - 1, "an unknown part");
    if ((state->part == CARRIED_RUN) == !!record->process)
        refuse(codec, "a part of the wrong owner");
    state->layer = code_up_to(codec, state->layer, LAYER_COUNT - 1, "an unknown layer");
    state->device = code_device(codec, state->device);
    state->address = code_address(codec, state->address, state->layer);
    state->stack = code_stack_id(codec, state->stack);
    state->unsampled = code_bool(codec, state->unsampled);
    state->api = code_name(codec, state->api);
    state->owner = code_name(codec, state->owner);
    state->count = code_up_to(codec, state->count, MAX_CARRIED_VALUES, "too many numbers");
    for (uint32_t i = 0; i < state->count; i++)
        codec->values[i] = code_u64(codec, codec->decoding ? 0 : state->values[i]);
    state->values = codec->values;
}
