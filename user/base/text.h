/* Text from a target is arbitrary bytes. These writers keep it text in each kind of output. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Valid UTF-8 with control characters spelled out, so that a terminal acts on none of it. */
void text_write_printable(FILE *out, const char *text);
/* A JSON string with its quotes, or null for NULL. */
void text_write_json(FILE *out, const char *text);
/* The inside of a quoted CSV field, on one line. */
void text_write_csv_part(FILE *out, const char *text);
bool text_looks_like_formula(const char *text);
/* A whole quoted CSV field, which a spreadsheet will not take for a formula. */
void text_write_csv(FILE *out, const char *text);
/* The inside of an XML attribute or element. */
void text_write_xml(FILE *out, const char *text);
/* The value of a Prometheus label, with its quotes. */
void text_write_label(FILE *out, const char *text);
/* A copy in valid UTF-8, or NULL when memory runs out. */
char *text_copy_valid(const char *text);

bool text_starts_with(const char *text, const char *prefix);
const char *text_base_name(const char *path);
/* The next item of a list, which is not modified, or false at its end. Long items are cut. */
bool text_next_item(const char **list, const char *separators, char *item, size_t size);
