#include "probe/api_choice.h"

#include "base/error.h"
#include "probe/api_prototypes.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

struct api_choice api_choice;

int api_choice_add(const char *glob)
{
    if (!glob) {
        api_choice.usual = true;
        return 0;
    }
    if (!*glob || strlen(glob) >= API_GLOB_SIZE)
        return fail("a function's name or a pattern, such as 'aclrtMemcpy*'");
    if (api_choice.glob_count == MAX_API_GLOBS)
        return fail("at most %d patterns", MAX_API_GLOBS);
    snprintf(api_choice.globs[api_choice.glob_count++], API_GLOB_SIZE, "%s", glob);
    return 0;
}

bool api_choice_is_made(void)
{
    return api_choice.usual || api_choice.glob_count;
}

bool api_choice_takes(const char *name)
{
    uint64_t matched = 0;

    if (strncmp(name, "acl", 3) != 0 && strncmp(name, "rt", 2) != 0 &&
        strncmp(name, "Hccl", 4) != 0)
        return false;
    for (size_t i = 0; i < api_choice.glob_count; i++)
        matched |= (uint64_t)!fnmatch(api_choice.globs[i], name, 0) << i;
    api_choice.matched |= matched;
    return matched || (api_choice.usual && api_prototype_of(name));
}
