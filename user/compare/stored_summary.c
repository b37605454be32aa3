/* Reads back what a comparison needs of a summary's JSON. */
#include "base/error.h"
#include "base/json_size.h"
#include "base/safe_file.h"
#include "base/text.h"
#include "compare/run.h"
#include "import/file_kind.h"

#include <cjson/cJSON.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_SUMMARY_SIZE (INT64_C(512) << 20)
#define LARGEST_EXACT_DOUBLE 9007199254740992.0
#define BYTE_ORDER_MARK_AND_SPACE "\xef\xbb\xbf \t\r\n"

struct stored_process {
    int32_t rank;
    bool attached_late;
};

struct stored {
    struct run *run;
    const struct filter *filter;
    const cJSON *root;
    struct map processes; /* by process */
    const char *faulty;   /* the key of a value that is missing or wrong */
};

bool is_stored_summary(const char *path)
{
    int fd = open_regular_file(path);
    char start[64] = "";

    if (fd < 0)
        return false;
    ssize_t size = read(fd, start, sizeof(start) - 1);
    close(fd);
    return size > 0 && start[strspn(start, BYTE_ORDER_MARK_AND_SPACE)] == '{';
}

static const cJSON *member(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static const char *text_of(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(member(object, key));
}

static uint64_t number_up_to(struct stored *stored, const cJSON *object, const char *key,
                             double most)
{
    double value = cJSON_GetNumberValue(member(object, key));

    if (value >= 0 && value <= most)
        return (uint64_t)value;
    stored->faulty = key;
    return 0;
}

static uint64_t number_of(struct stored *stored, const cJSON *object, const char *key)
{
    return number_up_to(stored, object, key, LARGEST_EXACT_DOUBLE);
}

static int32_t small_or(struct stored *stored, const cJSON *object, const char *key, int32_t absent)
{
    return cJSON_IsNumber(member(object, key))
               ? (int32_t)number_up_to(stored, object, key, INT32_MAX)
               : absent;
}

/* A book without its figures. */
static struct run_book key_of(struct stored *stored, const cJSON *item)
{
    struct run_book book = {.process = (uint32_t)number_up_to(stored, item, "process", UINT32_MAX),
                            .pid = (uint32_t)number_up_to(stored, item, "pid", UINT32_MAX)};
    const struct stored_process *process = map_find(&stored->processes, book.process);

    book.rank = process ? process->rank : -1;
    book.attached_late = process && process->attached_late;
    book.device =
        small_or(stored, item, "device", text_of(item, "device") ? DEVICE_HOST : DEVICE_UNKNOWN);
    if (book.device >= MAX_DEVICES) {
        stored->faulty = "device";
        book.device = DEVICE_UNKNOWN;
    }
    if (layer_by_name(text_of(item, "layer") ?: "", &book.layer))
        stored->faulty = "layer";
    return book;
}

static int read_book(struct stored *stored, const cJSON *item)
{
    const struct filter *filter = stored->filter;
    struct run_book book = key_of(stored, item);

    book.live_bytes = number_of(stored, item, "live_bytes");
    book.peak_bytes = number_of(stored, item, "peak_bytes");
    if (!number_of(stored, item, "allocations") ||
        !filter_has_process(filter, book.pid, book.rank) || !filter_has_layer(filter, book.layer) ||
        !device_set_has(&filter->devices, book.device))
        return 0;
    return array_push(&stored->run->books, book);
}

/* The line is the innermost with a file, a Python one for choice. */
static int read_frames(struct stored *stored, struct run_site *site, const cJSON *frames)
{
    bool named = false;
    const cJSON *frame;

    cJSON_ArrayForEach(frame, frames)
    {
        const char *function = text_of(frame, "function"), *file = text_of(frame, "file");
        uint32_t line = (uint32_t)small_or(stored, frame, "line", 0);

        if (run_site_add_frame(site, function, file, line))
            return -1;
        if (named || !file || strstr(file, "-packages/"))
            continue;
        snprintf(site->line.text, sizeof(site->line.text), "%.80s:%u in %.80s",
                 text_base_name(file), line, function ?: "?");
        named = true;
    }
    return 0;
}

static int read_site(struct stored *stored, const cJSON *item)
{
    struct run_book key = key_of(stored, item);
    const cJSON *figures =
        cJSON_IsObject(member(item, "estimate")) ? member(item, "estimate") : item;
    struct run_site site = {
        strtoull(text_of(item, "id") ?: "", NULL, 16),
        .line = {"?"},
        .allocations = number_of(stored, figures, "allocations"),
        .live_bytes = number_of(stored, figures, "live_bytes"),
        .bytes_at_peak = number_of(stored, figures, "bytes_at_peak"),
    };

    if (cJSON_IsTrue(member(item, "stack_unsampled")))
        return 0;
    array_for_each (book, &stored->run->books)
        if (book->process == key.process && book->device == key.device && book->layer == key.layer)
            return array_push(&book->sites, site)
                       ?: read_frames(stored, array_last(&book->sites), member(item, "native"))
                       ?: read_frames(stored, array_last(&book->sites), member(item, "python"));
    return 0;
}

static int read_process(struct stored *stored, const cJSON *item)
{
    struct stored_process *process =
        map_ensure(&stored->processes, number_of(stored, item, "process"));

    if (!process)
        return -1;
    process->rank = small_or(stored, item, "rank", -1);
    process->attached_late = cJSON_IsTrue(member(item, "attached_late"));
    return 0;
}

static int read_list(struct stored *stored, const char *key,
                     int (*read_item)(struct stored *stored, const cJSON *item))
{
    const cJSON *list = member(stored->root, key), *item;

    if (!cJSON_IsArray(list))
        stored->faulty = key;
    cJSON_ArrayForEach(item, list) if (read_item(stored, item)) return -1;
    return 0;
}

static cJSON *parse_file(const char *path)
{
    int fd = input_file_open(path);
    struct stat status;

    if (fd < 0)
        return NULL;
    bool fits = !fstat(fd, &status) && status.st_size <= MAX_SUMMARY_SIZE;
    char *text =
        fits ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
    close(fd);
    if (text != MAP_FAILED && json_has_too_many_values(text, (size_t)status.st_size)) {
        munmap(text, (size_t)status.st_size);
        text = MAP_FAILED;
    }
    if (text == MAP_FAILED) {
        fail("%s is too large to read as a summary; compare with its capture", path);
        return NULL;
    }
    cJSON *root = cJSON_ParseWithLength(text, (size_t)status.st_size);
    if (!root)
        fail("%s is not valid JSON at byte %td; store the summary again with `report --json`", path,
             cJSON_GetErrorPtr() - text);
    munmap(text, (size_t)status.st_size);
    return root;
}

int run_of_stored_summary(struct run *run, const char *path, const struct filter *filter)
{
    if (filter_limits_time(filter))
        return fail("%s is a summary, which cannot be cut to steps or times; compare with its "
                    "capture",
                    path);
    cJSON *root = parse_file(path);
    struct stored stored = {run, filter, root, MAP_OF(struct stored_process)};
    if (!root)
        return -1;
    run->complete = cJSON_IsTrue(member(root, "complete"));
    run->sample_bytes = (uint64_t)small_or(&stored, root, "sample_stacks_bytes", 0);
    int status = read_list(&stored, "processes", read_process) ?:
                 read_list(&stored, "books", read_book) ?: read_list(&stored, "sites", read_site);
    if (!status && stored.faulty)
        status = fail("%s is not a summary: \"%s\" is missing or wrong; store one with `report "
                      "--json`",
                      path, stored.faulty);
    map_clear(&stored.processes);
    cJSON_Delete(root);
    return status;
}
