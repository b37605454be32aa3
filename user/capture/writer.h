/* Writes records to a capture file. */
#pragma once

#include "capture/record.h"

#define CAPTURE_FORMAT_VERSION 1

struct capture_writer;

/* Takes over the descriptor, also on failure. `path` is for messages. */
struct capture_writer *capture_writer_open(int fd, const char *path);
int capture_writer_push(struct capture_writer *writer, const struct record *record);
/* Writes out what was pushed, so that it survives the death of this process. */
int capture_writer_flush(struct capture_writer *writer);
uint64_t capture_writer_size(const struct capture_writer *writer);
/* Flushes, closes and frees. */
int capture_writer_close(struct capture_writer *writer);
