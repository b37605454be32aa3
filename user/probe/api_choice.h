/* Which functions --api times. Like the catalogue, it is settled before anything is searched. */
#pragma once

#include "base/util.h"

#define MAX_API_GLOBS 64
#define API_GLOB_SIZE 128

struct api_choice {
    bool usual; /* a bare --api: the functions of api_prototypes.c */
    char globs[MAX_API_GLOBS][API_GLOB_SIZE];
    size_t glob_count;
    _Atomic uint64_t matched; /* a bit for each glob that a function has matched */
};

extern struct api_choice api_choice;

/* NULL is a bare --api. A message says what was expected. */
int api_choice_add(const char *glob);
bool api_choice_is_made(void);
/* Whether a function of this name is wanted. Any thread can call it. */
bool api_choice_takes(const char *name);
