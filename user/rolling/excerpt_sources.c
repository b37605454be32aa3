#include "rolling/excerpt_sources.h"

#include "base/error.h"
#include "capture/codec.h"
#include "capture/source_texts.h"

/* NULL unless the run knows something that the file does not. */
static const struct source_text *news_of(const struct excerpt *excerpt,
                                         const struct told_source *told)
{
    const struct source_text *text =
        map_find(&excerpt->glossary->dictionary.sources, map_key_of(told));

    if (!text || (told->any && told->outcome == text->outcome))
        return NULL;
    return text->outcome == SOURCE_STORED && text->bytes.count < text->size ? NULL : text;
}

static int send_piece(const struct excerpt *excerpt, struct source_record piece)
{
    return excerpt->sink.push(excerpt->sink.context,
                              &(struct record){RECORD_SOURCE, excerpt->time, .source = piece});
}

static int send_source(const struct excerpt *excerpt, struct told_source *told)
{
    const struct source_text *text = news_of(excerpt, told);

    if (!text)
        return 0;
    struct source_record piece = {told->path, text->outcome, text->hash, text->size};
    *told = (struct told_source){told->path, true, text->outcome};
    if (!text->bytes.items)
        return send_piece(excerpt, piece);

    /* The codec cuts each piece at its longest text. */
    piece.outcome = SOURCE_STORED;
    do {
        piece.text = text->bytes.items + piece.offset;
        if (send_piece(excerpt, piece))
            return -1;
        piece.offset += MAX_TEXT_LENGTH;
    } while (piece.offset < text->bytes.count);
    if (text->outcome != SOURCE_AMBIGUOUS)
        return 0;
    return send_piece(excerpt,
                      (struct source_record){told->path, SOURCE_STORED, ~text->hash, .text = ""});
}

int excerpt_want_source(struct excerpt *excerpt, const char *path)
{
    if (!path)
        return 0;
    struct told_source *told = map_ensure(&excerpt->sources, source_key(path));
    if (!told)
        return -1;
    told->path = path;
    return send_source(excerpt, told);
}

bool excerpt_lacks_sources(const struct excerpt *excerpt)
{
    const struct told_source *told;

    map_for_each (told, &excerpt->sources)
        if (news_of(excerpt, told))
            return true;
    return false;
}

int excerpt_send_sources(struct excerpt *excerpt)
{
    struct told_source *told;

    map_for_each (told, &excerpt->sources)
        if (send_source(excerpt, told))
            return -1;
    return 0;
}
