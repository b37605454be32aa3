/* Stacks in their public form. */
#pragma once

#include "capture/dictionary.h"

#include <msleaks/activity.h>

/* One block, for free(). Its texts are the dictionary's. The id must be one that it has. */
struct msleaks_stack *stack_describe(const struct dictionary *dictionary, uint32_t id);
