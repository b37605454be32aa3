/* The texts and places of a page, each stored once and referred to by its index. */
#pragma once

#include "output/json.h"

struct stored_place {
    uint32_t label, function, file, binary, address; /* texts */
    uint32_t line, role;
};

struct stacks {
    struct json *json; /* running out of memory is noted there */
    ARRAY(char *) texts;
    ARRAY(struct stored_place) places;
    struct map text_numbers, place_indexes;
};

#define STACKS_OF(json)                                                                            \
    ((struct stacks){json, .text_numbers = MAP_OF(uint32_t), .place_indexes = MAP_OF(uint32_t)})

/* Counts from 1. NULL is 0. */
uint32_t stacks_text(struct stacks *stacks, const char *text);
/* Adds `stack`, a list of places from the innermost, and a note if it is cut or missing. */
void stacks_add(struct stacks *stacks, cJSON *item, const struct summary *summary,
                const struct site *site);
/* The members `texts` and `places`. */
void stacks_write(const struct stacks *stacks);
void stacks_free(struct stacks *stacks);
