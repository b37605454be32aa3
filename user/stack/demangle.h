/* Turns a symbol into the name that its function has in the source. */
#pragma once

#include <stddef.h>

/* Leaves out parameters, symbol versions and suffixes such as ".cold". A long name is cut. */
void demangle(const char *symbol, char *name, size_t size);
