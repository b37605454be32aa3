/* Made-up captures with every kind of record, and their exported files. */
#pragma once

#include "sample_memory.h"

#define HOSTILE "=\"a\",\r\n\033\xff\\"

/* Exports the sample's latest summary and gives the text of one of the files, to be freed. */
char *exported(const struct sample *sample, const char *format_name, uint32_t c_depth,
               const char *path);
void push_one_of_each(struct sample *sample);
void push_every_layer(struct sample *sample);
