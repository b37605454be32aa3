/* Finds dump files, and sorts files into sources. */
#include "base/error.h"
#include "import/sources.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <limits.h>
#include <sys/stat.h>

/* Enough for HOST/memscopeDumpResults/msmemscope_PID/device_N/dump/FILE. */
#define MAX_FOLDER_DEPTH 6

static bool matches(const char *pattern, const char *text)
{
    return !fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD);
}

/* The length of PROCESS in PROCESS/device_N/dump/FILE, or 0. */
static size_t process_folder_length(const char *path)
{
    const char *slash = path + strlen(path);

    for (int i = 0; i < 3 && slash; i++)
        slash = memrchr(path, '/', (size_t)(slash - path));
    return slash && matches("/device_*/dump/*", slash) ? (size_t)(slash - path) : 0;
}

/* Our own db can come in parts, which have three more digits after the stamp. */
static void drop_part_number(char *path)
{
    char *name = strrchr(path, '/') + 1;

    if (strlen(name) == strlen("leaks_dump_YYYYMMDDhhmmssNNN.db") &&
        matches("leaks_dump_+([0-9]).db", name))
        memcpy(name + strlen("leaks_dump_YYYYMMDDhhmmss"), ".db", sizeof(".db"));
}

static bool is_dump(enum file_kind kind)
{
    return kind == FILE_TEXT || kind == FILE_DB;
}

static struct source *ensure_source(struct sources *sources, struct source wanted, const char *path)
{
    char identity[PATH_MAX];

    if (!realpath(path, identity)) {
        fail_to_read_input(path);
        return NULL;
    }
    size_t length = is_dump(wanted.kind) ? process_folder_length(identity) : 0;
    if (length)
        identity[length] = '\0';
    else if (wanted.kind == FILE_DB)
        drop_part_number(identity);
    array_for_each (source, &sources->list)
        if (!strcmp(source->identity, identity))
            return source;
    if (array_push(&sources->list, wanted))
        return NULL;

    struct source *source = array_last(&sources->list);
    source->identity = strdup(identity);
    source->name = strndup(path, (length ? process_folder_length(path) : 0) ?: strlen(path));
    if (source->identity && source->name)
        return source;
    fail_no_memory();
    return NULL;
}

int sources_add_file(struct sources *sources, const char *path, const char *input)
{
    struct source wanted = {.input = input, .was_found = strcmp(path, input), .fd = -1};

    if (file_kind_of(path, &wanted.kind))
        return -1;
    struct source *source = ensure_source(sources, wanted, path);
    if (!source)
        return -1;
    source->was_found &= wanted.was_found;
    array_for_each (known, &source->paths)
        if (!strcmp(*known, path))
            return 0;
    if (array_push(&source->paths, NULL))
        return -1;
    *array_last(&source->paths) = strdup(path);
    return *array_last(&source->paths) ? 0 : fail_no_memory();
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

/* The vendor leaves a file empty if it dies early. latest/ has only links to the others. */
static int visit(struct sources *sources, const char *input, FTS *walk, FTSENT *entry,
                 size_t *found)
{
    if (entry->fts_info == FTS_D && entry->fts_level &&
        (entry->fts_level == MAX_FOLDER_DEPTH || !strcmp(entry->fts_name, "latest")))
        return fts_set(walk, entry, FTS_SKIP);
    if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_NS || entry->fts_info == FTS_ERR) {
        errno = entry->fts_errno;
        return fail_to_read_input(entry->fts_path);
    }
    if (entry->fts_info != FTS_F || !entry->fts_statp->st_size ||
        !matches("@(leaks|memscope)_dump*.@(csv|db)", entry->fts_name))
        return 0;
    ++*found;
    return sources_add_file(sources, entry->fts_path, input);
}

int sources_add_folder(struct sources *sources, const char *input, size_t *found)
{
    FTS *walk = fts_open((char *[]){(char *)input, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_names);
    int result = 0;

    *found = 0;
    if (!walk)
        return fail_to_read_input(input);
    for (FTSENT *entry; !result && (entry = fts_read(walk));)
        result = visit(sources, input, walk, entry, found);
    fts_close(walk);
    return result;
}
