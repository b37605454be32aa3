/* Writes records to a capture file. */
#pragma once

#include "capture/codec.h"

#define CAPTURE_FORMAT_VERSION 1

struct capture_writer;

/* Takes over the descriptor, also on failure. `path` is for messages. */
struct capture_writer *capture_writer_open(int fd, const char *path);
/* The same, but it adds chunks at a place. */
struct capture_writer *capture_writer_resume(int fd, const char *path,
                                             const struct capture_place *place);
int capture_writer_push(struct capture_writer *writer, const struct record *record);
/* Writes out what was pushed, so that it survives the death of this process. */
int capture_writer_flush(struct capture_writer *writer);
uint64_t capture_writer_size(const struct capture_writer *writer);
/* The size, before compression, of what awaits a flush. */
size_t capture_writer_pending(const struct capture_writer *writer);
/* Ask just after a flush. */
struct capture_place capture_writer_place(const struct capture_writer *writer);
/* Flushes, closes and frees. */
int capture_writer_close(struct capture_writer *writer);
