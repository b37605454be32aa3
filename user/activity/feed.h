/* Converts a recording as it is made. One thread pushes, and any other can ask. */
#pragma once

#include "activity/convert.h"

struct feed;

struct feed *feed_new(struct activity_sink sink);
void feed_free(struct feed *feed);
int feed_push(struct feed *feed, const struct record *record);

/* It leaves the counts of delivered and dropped records at 0. */
struct msleaks_status feed_status(struct feed *feed);
uint32_t feed_stack_count(struct feed *feed);
/* As stack_describe(), with the names that are known by now. */
struct msleaks_stack *feed_stack(struct feed *feed, uint32_t id);
/* It grows when frames get their names. */
uint64_t feed_symbol_count(struct feed *feed);
