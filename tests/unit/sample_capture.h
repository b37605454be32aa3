/* Captures that tests make up, in memory. Every helper asserts that it worked. */
#pragma once

#include "analysis/summary.h"
#include "capture/writer.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

#define SAMPLE_WALL_NS UINT64_C(1700000000000000000)
#define SAMPLE_STAMP UINT64_C(20260102030405)
#define SAMPLE_TICK_NS 1000 /* between one record and the next */

struct sample {
    int fd;
    struct capture_writer *writer;
    uint64_t time;
    uint32_t process, tid; /* of the records that follow */
    uint32_t process_count, module_count, frame_count, stack_count;
    struct summary *summary;
};

/* CMocka fixtures: the state is a sample that is empty, or holds its start record. */
int sample_set_up_empty(void **state);
int sample_set_up(void **state);
int sample_tear_down(void **state);

#define sample_test(test) cmocka_unit_test_setup_teardown(test, sample_set_up, sample_tear_down)
#define empty_sample_test(test)                                                                    \
    cmocka_unit_test_setup_teardown(test, sample_set_up_empty, sample_tear_down)

/* Fills in the time, process and thread. */
void sample_push(struct sample *sample, struct record record);
/* Adds a process and makes it and its main thread the current ones. */
void sample_process(struct sample *sample, uint32_t pid, int32_t rank, const char *command);
uint32_t sample_module(struct sample *sample, const char *path);
/* Without a function, the frame gets no symbol. */
uint32_t sample_frame(struct sample *sample, uint32_t module, uint64_t address,
                      const char *function, const char *file, uint32_t line);
/* The frames end with 0. */
uint32_t sample_stack(struct sample *sample, bool cut, const uint32_t *frames);

/* Its function starts on line 1. */
uint32_t sample_python_frame(struct sample *sample, const char *function, const char *file,
                             uint32_t line);
uint32_t sample_python_stack(struct sample *sample, enum python_part part, const uint32_t *frames);

/* These three are calls to the HAL. */
void sample_alloc(struct sample *sample, int32_t device, uint64_t address, uint64_t size,
                  uint32_t stack);
void sample_free(struct sample *sample, uint64_t address);
void sample_free_failed(struct sample *sample, uint64_t address);
void sample_range_start(struct sample *sample, const char *message);
void sample_range_end(struct sample *sample);
/* PyTorch's record_function. */
void sample_label_start(struct sample *sample, const char *label, uint32_t stack);
void sample_label_end(struct sample *sample);
void sample_python_sample(struct sample *sample, uint32_t stack);
void sample_end(struct sample *sample);

/* Summarizes what was pushed so far. The sample keeps the summary until the next call. */
const struct summary *sample_summary(struct sample *sample, const struct filter *filter);
const struct summary *sample_summary_with(struct sample *sample, struct summary_options options);

/* A xorshift generator, so that a seed means the same everywhere. */
uint64_t sample_random(uint64_t *seed);
void assert_contains(const char *text, const char *part);
void assert_lacks(const char *text, const char *part);
