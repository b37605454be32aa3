/* Stacks that belong to a program's start, and can repeat often enough to look like its work. */
#pragma once

#include "capture/dictionary.h"

/* It imports a module, or loads a library or a locale. */
bool stack_loads_code(const struct dictionary *dictionary, uint32_t stack);
bool stack_builds_model(const struct dictionary *dictionary, uint32_t stack);
