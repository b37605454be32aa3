/* Reads the records of a capture file. Any bytes at all give either valid records or an error. */
#pragma once

#include "capture/codec.h"
#include "capture/progress.h"

#define CAPTURE_WHOLE_FILE UINT64_MAX

/*
 * Pushes the records of the whole chunks within the first *length bytes, then sets *length to where
 * the last of them ended. The descriptor's position is not used. `path` is for messages.
 */
int capture_read(const char *path, int fd, uint64_t *length, const struct sink *sink,
                 struct progress *progress);

/* The same, a record at a time. The path and the descriptor are borrowed. */
struct capture_reader;

struct capture_reader *capture_reader_open(const char *path, int fd, uint64_t length);
/* Reads the chunks from a place on. The file needs nothing before it, not even a header. */
struct capture_reader *capture_reader_resume(const char *path, int fd,
                                             const struct capture_place *place);
/* Lets it read on in a file that has grown. */
void capture_reader_extend(struct capture_reader *reader, uint64_t length);
/* Gives 1 with a record, which is valid until the next call; 0 at the end; or -1. */
int capture_reader_next(struct capture_reader *reader, struct record *record);
void capture_reader_close(struct capture_reader *reader);
