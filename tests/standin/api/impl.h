/* As acl/impl.h, for the functions of api.h. */
#pragma once

#include "../acl/impl.h"
#include "api.h"

#pragma GCC visibility push(default)
ACL_WORK_FUNCTIONS(ACL_DECLARE_IMPL)
#pragma GCC visibility pop
