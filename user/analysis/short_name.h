#pragma once

#include <stddef.h>

/* A demangled function name without its return type, template arguments and parameters. */
void shorten_function_name(const char *name, char *shortened, size_t size);
