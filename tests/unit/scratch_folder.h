/* A temporary folder for a test's files. */
#pragma once

#include "base/safe_file.h"

void scratch_open(struct folder *folder);
/* Removes the folder with everything in it. */
void scratch_remove(struct folder *folder);
/* The text of a file in the folder, to be freed. */
char *scratch_read(const struct folder *folder, const char *path);
