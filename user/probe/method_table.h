/* Finds the functions of a Python extension module, which exports none of them, by their names. */
#pragma once

#include "probe/elf_file.h"

#include <sys/types.h>

/* Each stops at, and returns, the first result that is not 0. A function's size is not known. */
typedef int (*method_visitor)(void *context, const struct elf_function *method);

/* Whatever looks like an entry of a method table in the file's data. */
int methods_in_file(struct elf_file *file, method_visitor visit, void *context);
/*
 * A table that is built when the module is imported, read from a process that has the file loaded
 * at `bias`. There is none until then.
 */
int methods_in_process(struct elf_file *file, pid_t thread, uint64_t bias, const char *module_name,
                       method_visitor visit, void *context);
