/* Marks and ranges, as libms_tools_ext.so exports them. */
#pragma once

#include <stdint.h>

#pragma GCC visibility push(default)

void mstxMarkA(const char *message, void *stream);
uint64_t mstxRangeStartA(const char *message, void *stream);
void mstxRangeEnd(uint64_t id);

#pragma GCC visibility pop
