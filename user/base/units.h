/* Sizes, counts and times, to and from the way people write them. */
#pragma once

#include <stdint.h>

/* Returned by value, so that several can be arguments of one printf. */
struct label {
    char text[40];
};

struct label label_bytes(uint64_t bytes);
/* With its sign, unless it is 0. */
struct label label_byte_change(int64_t bytes);
struct label label_count(uint64_t count);
struct label label_duration(uint64_t nanoseconds);
/* The same, down to microseconds. */
struct label label_latency(uint64_t nanoseconds);
/* The nearest whole number, or a very large one where that would not fit. */
uint64_t round_to_count(double number);
/* "s" unless the count is 1. */
const char *plural(uint64_t count);

/* Each gives -1, with no message, for anything but one whole valid value. */
int parse_integer(const char *text, uint64_t maximum, uint64_t *value);
int parse_bytes(const char *text, uint64_t *bytes);
int parse_duration(const char *text, uint64_t *nanoseconds);
