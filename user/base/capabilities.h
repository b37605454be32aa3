/* A thread's capabilities, as bits by their numbers. Safe in a signal handler; sets only errno. */
#pragma once

#include <linux/capability.h>
#include <stdint.h>

#define CAPABILITY(name) (UINT64_C(1) << CAP_##name)
/* Either lets its holder read any file. */
#define READING_CAPABILITIES (CAPABILITY(DAC_OVERRIDE) | CAPABILITY(DAC_READ_SEARCH))

/* Those that it is permitted. */
uint64_t thread_capabilities(void);
/* Gives up all others for good. */
int thread_keep_capabilities(uint64_t wanted);
