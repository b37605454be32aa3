/* The two stack columns of the vendor's dump. */
#pragma once

#include "output/export.h"

/* Both fields with the comma between them, to be freed. NULL when memory runs out. */
char *csv_stack_fields(const struct export_request *request, uint32_t process, uint32_t stack_id);
