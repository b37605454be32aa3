/* The instants and marks that views of holders are about. */
#pragma once

#include "base/util.h"

struct holder_options {
    bool at_given;
};
