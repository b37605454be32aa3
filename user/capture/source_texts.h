/* The source files that a capture holds, put together from their pieces. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "capture/record.h"

/* In bytes. The first is as much as MindStudio Insight shows of a file. */
#define SOURCE_FILE_LIMIT 1000000
#define SOURCE_TOTAL_LIMIT (64 << 20)

struct source_text {
    enum source_outcome outcome;
    uint64_t hash;
    uint32_t size;
    ARRAY(char) bytes; /* with a NUL after them */
};

uint64_t source_key(const char *path);
/* `texts` is a MAP_OF(struct source_text), by source_key(). */
int source_texts_add(struct map *texts, const struct source_record *piece);
void source_texts_free(struct map *texts);
/* A whole text or NULL. `refusal` is then why it was left out, or NULL if nobody looked for it. */
const char *source_texts_find(const struct map *texts, const char *path, const char **refusal);

/* Completes "the file was left out: it ...". NULL for SOURCE_STORED. */
const char *source_outcome_phrase(enum source_outcome outcome);
