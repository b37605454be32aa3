/* Writes plain data as a pickle, with only the opcodes that PyTorch's web viewer knows. */
#pragma once

#include "base/map.h"

#include <stdio.h>

struct pickler {
    FILE *out;
    struct map memo; /* 1 + an index in the pickle's memo, by the caller's key */
    bool failed;     /* memory ran out */
};

void pickle_begin(struct pickler *pickler, FILE *out);
int pickle_end(struct pickler *pickler);

/* A dictionary's values each follow their key, which is a text. */
void pickle_begin_dictionary(struct pickler *pickler);
void pickle_end_dictionary(struct pickler *pickler);
void pickle_begin_list(struct pickler *pickler);
void pickle_end_list(struct pickler *pickler);
void pickle_text(struct pickler *pickler, const char *text);

void pickle_number_field(struct pickler *pickler, const char *key, uint64_t value);
void pickle_text_field(struct pickler *pickler, const char *key, const char *text);
void pickle_bool_field(struct pickler *pickler, const char *key, bool value);

/* Writes a reference and gives true if a value was remembered under the key. */
bool pickle_recall(struct pickler *pickler, uint64_t key);
/* Remembers the value that was just written. */
void pickle_remember(struct pickler *pickler, uint64_t key);
