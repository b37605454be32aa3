/*
 * Every module, frame, stack and name of a run, each once however often it is defined. Segments
 * take from here the ones that they use, and a join puts theirs back.
 */
#pragma once

#include "capture/dictionary.h"

typedef ARRAY(uint32_t) id_list;

/* The run's id for each id of one stream of records. */
struct scope {
    id_list modules, frames, stacks, names;
    uint32_t module_serial; /* of the next module */
    uint32_t naming;        /* the frame whose symbols are being taken */
};

struct glossary {
    struct dictionary dictionary;
    ARRAY(char *) build_ids; /* by module */
    struct map ids;          /* by a hash of the content */
    uint64_t revision;       /* counts the symbols, call sites and sources that have come */
    id_list frames;          /* of the stack in hand */
};

void glossary_init(struct glossary *glossary);
void glossary_free(struct glossary *glossary);

bool is_definition(enum record_kind kind);
/* For a record of which is_definition() holds. */
int glossary_take(struct glossary *glossary, struct scope *scope, const struct record *record);

/* Gives any other record the run's ids. Its process is left as it is. */
void scope_translate(const struct scope *scope, struct record *record);
void scope_free(struct scope *scope);
