/* What the stand-in HAL exports beyond the real one: its own counts, and ways to make it fail. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* If this variable is set, the HAL prints its counts to stdout as the process exits. */
#define STANDIN_PRINT_COUNTS "STANDIN_PRINT_COUNTS"

/* Prints a JSON array of books: one for each device used, and one for the host. */
void standin_print_books(FILE *stream);
/* Counts from zero, as a tracer that attaches now would. A forked child does so by itself. */
void standin_restart_counts(void);

/* Of every device. It starts as 32 GiB. */
void standin_set_device_capacity(uint64_t bytes);
void standin_set_huge_pages_available(bool available);
/* The calling thread's next call that ends a block, handle or range fails and leaves it live. */
void standin_fail_next_free(void);
/* The thread's next allocation or free runs `visitor` first, inside the HAL; an unmap, last. */
void standin_visit_next_call(void (*visitor)(void));
