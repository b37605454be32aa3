/* From CANN 8.5, each acl function forwards to one in another library with Impl after its name. */
#pragma once

#include "../include/acl.h"

#define ACL_DECLARE_IMPL(name, parameters, arguments) int name##Impl parameters;

#pragma GCC visibility push(default)
ACL_FUNCTIONS(ACL_DECLARE_IMPL)
#pragma GCC visibility pop

#ifdef CANN_8_1
#define IMPL(name) name
#else
#define IMPL(name) name##Impl
#endif
