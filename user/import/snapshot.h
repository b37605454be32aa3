/* Imports the memory snapshot of PyTorch or torch_npu, as layer pta. */
#pragma once

#include "capture/record.h"

int snapshot_import(const char *path, const struct sink *sink);
