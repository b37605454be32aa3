#include "capture/source_texts.h"

#include <xxhash.h>

uint64_t source_key(const char *path)
{
    return XXH3_64bits(path, strlen(path));
}

static int append(struct source_text *text, const struct source_record *piece)
{
    size_t length = strlen(piece->text);

    /* Merged captures repeat a file. */
    if (piece->offset != text->bytes.count || length > text->size - text->bytes.count)
        return 0;
    if (array_reserve(&text->bytes, text->bytes.count + length + 1) || !text->bytes.items)
        return -1;
    memcpy(text->bytes.items + text->bytes.count, piece->text, length + 1);
    text->bytes.count += length;
    return 0;
}

int source_texts_add(struct map *texts, const struct source_record *piece)
{
    struct source_text *text = map_ensure(texts, source_key(piece->path));

    if (!text)
        return -1;
    if (!text->bytes.items)
        *text = (struct source_text){piece->outcome, piece->hash, piece->size};
    if (piece->outcome != SOURCE_STORED)
        return 0;
    if (piece->hash != text->hash)
        text->outcome = SOURCE_AMBIGUOUS;
    return text->outcome == SOURCE_STORED ? append(text, piece) : 0;
}

void source_texts_free(struct map *texts)
{
    struct source_text *text;

    map_for_each (text, texts)
        array_free(&text->bytes);
    map_clear(texts);
}

const char *source_texts_find(const struct map *texts, const char *path, const char **refusal)
{
    const struct source_text *text = map_find(texts, source_key(path));

    *refusal = text ? source_outcome_phrase(text->outcome) : NULL;
    if (text && !*refusal && text->bytes.count != text->size)
        *refusal = "is cut off in the capture";
    return text && !*refusal ? text->bytes.items : NULL;
}

const char *source_outcome_phrase(enum source_outcome outcome)
{
    static const char *const phrases[SOURCE_OUTCOME_COUNT] = {
        [SOURCE_MISSING] = "was not found in the process's root",
        [SOURCE_DENIED] = "may not be read by the traced user",
        [SOURCE_IRREGULAR] = "is not a regular file",
        [SOURCE_NOT_TEXT] = "is not text",
        [SOURCE_TOO_LARGE] = "is over 1,000,000 bytes",
        [SOURCE_NO_ROOM] = "did not fit in the 64 MiB for all files",
        [SOURCE_PROCESS_GONE] = "was named by a process that ended before its rights were seen",
        [SOURCE_UNREADABLE] = "could not be read",
        [SOURCE_AMBIGUOUS] = "differs between processes that use this path",
    };

    return phrases[outcome];
}
