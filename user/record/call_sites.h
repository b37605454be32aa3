/* Disassembles the calls that return addresses follow. A handle is for one file and one thread. */
#pragma once

#include "stack/symbolizer.h"

struct call_sites;

struct call_site {
    uint32_t size;
    char text[200];
    const char *callee; /* demangled, or NULL; valid until the next search */
};

/* Borrows the descriptor, and the symbolizer of the same file. */
struct call_sites *call_sites_open(int fd, struct symbolizer *symbolizer);
void call_sites_close(struct call_sites *sites);
/* False unless a call is known to end at this address of the file. */
bool call_sites_find(struct call_sites *sites, uint64_t return_address, struct call_site *site);
