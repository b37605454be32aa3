#include "hotspots/options.h"

#include <fnmatch.h>
#include <string.h>

bool hotspot_options_choose(const struct hotspot_options *options, const char *path)
{
    if (!options->file)
        return true;
    while (strcmp(options->file, path) != 0 && fnmatch(options->file, path, FNM_PATHNAME)) {
        if (!(path = strchr(path, '/')))
            return false;
        path++;
    }
    return true;
}
