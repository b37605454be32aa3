/* The records that show a frame's code. */
#include "capture/codec_kinds.h"
#include "capture/codec_values.h"
#include "capture/source_texts.h"

#define LONGEST_INSTRUCTION 15

void code_call_site(struct codec *codec, struct record *record)
{
    struct call_site_record *call = &record->call_site;

    call->frame = code_id(codec, call->frame, codec->defined.frames);
    call->size = code_up_to(codec, call->size, LONGEST_INSTRUCTION, "an instruction too long");
    call->text = code_text(codec, call->text);
    call->callee = code_optional_text(codec, call->callee);
}

void code_source(struct codec *codec, struct record *record)
{
    struct source_record *piece = &record->source;

    piece->path = code_text(codec, piece->path);
    piece->outcome = code_up_to(codec, piece->outcome, SOURCE_OUTCOME_COUNT - 1,
                                "an unknown outcome of reading a file");
    if (piece->outcome != SOURCE_STORED)
        return;
    piece->hash = code_u64(codec, piece->hash);
    piece->size = code_up_to(codec, piece->size, SOURCE_FILE_LIMIT, "a source file too large");
    piece->offset = code_up_to(codec, piece->offset, piece->size, "a piece outside its file");
    piece->text = code_text(codec, piece->text);
}
