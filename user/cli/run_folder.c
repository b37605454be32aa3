#include "cli/run_folder.h"

#include "base/error.h"
#include "base/text.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <unistd.h>

#define STAMP_FORMAT "%Y%m%d%H%M%S"
#define CAPTURE_PREFIX "leaks_capture_"

struct export_path capture_name(uint64_t stamp)
{
    struct export_path name;

    snprintf(name.text, sizeof(name.text), CAPTURE_PREFIX "%" PRIu64 ".mslk", stamp);
    return name;
}

struct export_path summary_name(uint64_t stamp)
{
    struct export_path name;

    snprintf(name.text, sizeof(name.text), "summary_%" PRIu64 ".json", stamp);
    return name;
}

static uint64_t stamp_of(const struct tm *calendar)
{
    char text[32];

    strftime(text, sizeof(text), STAMP_FORMAT, calendar);
    return strtoull(text, NULL, 10);
}

uint64_t present_stamp(void)
{
    time_t now = time(NULL);
    struct tm calendar;

    return stamp_of(localtime_r(&now, &calendar));
}

uint64_t next_stamp(uint64_t stamp)
{
    struct tm calendar = {0};
    char text[32];

    snprintf(text, sizeof(text), "%" PRIu64, stamp);
    if (!strptime(text, STAMP_FORMAT, &calendar))
        return stamp + 1;
    time_t next = timegm(&calendar) + 1;
    return MAX(stamp + 1, stamp_of(gmtime_r(&next, &calendar)));
}

static bool is_used(const struct folder *folder, uint64_t stamp, unsigned formats)
{
    for (unsigned i = 0; export_formats[i].name; i++)
        if (formats & 1U << i && export_exists(&export_formats[i], folder, stamp))
            return true;
    return false;
}

uint64_t free_stamp(const struct folder *folder, uint64_t stamp, unsigned formats)
{
    while (is_used(folder, stamp, formats))
        stamp = next_stamp(stamp);
    return stamp;
}

static uint64_t newest_stamp(DIR *folder)
{
    uint64_t newest = 0;

    for (const struct dirent *entry; (entry = readdir(folder));)
        newest = MAX(newest, segment_stamp(entry->d_name));
    return newest;
}

/* A folder stands for its highest stamp, and a clock goes back at the end of each summer. */
static uint64_t stamp_after_all(const struct folder *folder)
{
    DIR *entries = fdopendir(openat(folder->fd, ".", O_RDONLY | O_CLOEXEC));

    if (!entries)
        return present_stamp();
    uint64_t newest = newest_stamp(entries), present = present_stamp();
    closedir(entries);
    return newest < present ? present : next_stamp(newest);
}

static struct export_path reserved_name(uint64_t stamp)
{
    struct export_path name;

    snprintf(name.text, sizeof(name.text), "." CAPTURE_PREFIX "%" PRIu64 ".part", stamp);
    return name;
}

int capture_file_create(struct capture_file *capture, const struct folder *folder)
{
    for (uint64_t stamp = stamp_after_all(folder);; stamp = next_stamp(stamp)) {
        *capture = (struct capture_file){folder_create_file(folder, reserved_name(stamp).text),
                                         stamp, capture_name(stamp)};
        if (capture->fd < 0 && errno != EEXIST)
            return -1;
        if (capture->fd < 0)
            continue;
        /* Only now, since another tracer may have just published its own. */
        if (!folder_has(folder, capture->name.text) && !is_used(folder, stamp, ~0U) &&
            !folder_has(folder, summary_name(stamp).text))
            break;
        close(capture->fd);
        unlinkat(folder->fd, reserved_name(stamp).text, 0);
    }
    snprintf(capture->path, sizeof(capture->path), "%s/%s", folder->path,
             capture_name(capture->stamp).text);
    return 0;
}

int capture_file_publish(const struct capture_file *capture, const struct folder *folder)
{
    return renameat(folder->fd, reserved_name(capture->stamp).text, folder->fd, capture->name.text)
               ? fail("cannot write %s: %m; choose another folder with -o", capture->path)
               : 0;
}

void capture_file_remove(const struct capture_file *capture, const struct folder *folder)
{
    unlinkat(folder->fd, capture_name(capture->stamp).text, 0);
    unlinkat(folder->fd, reserved_name(capture->stamp).text, 0);
}

uint64_t segment_stamp(const char *name)
{
    if (fnmatch(CAPTURE_PREFIX "+([0-9])?(_+([0-9])).mslk", name, FNM_EXTMATCH))
        return 0;
    return strtoull(name + strlen(CAPTURE_PREFIX), NULL, 10);
}

bool newest_capture(const char *path, struct export_path *name)
{
    DIR *folder = opendir(path);

    if (!folder)
        return false;
    uint64_t stamp = newest_stamp(folder);
    bool is_latest = !faccessat(dirfd(folder), "capture.mslk", F_OK, 0);
    closedir(folder);
    *name = stamp ? capture_name(stamp) : (struct export_path){"capture.mslk"};
    return stamp || is_latest;
}

static void remove_links(const struct folder *latest)
{
    DIR *entries = fdopendir(openat(latest->fd, ".", O_RDONLY | O_CLOEXEC));
    char byte;

    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (readlinkat(latest->fd, entry->d_name, &byte, 1) > 0)
            unlinkat(latest->fd, entry->d_name, 0);
    closedir(entries);
}

static int add_link(const struct folder *latest, const char *path)
{
    const char *base = text_base_name(path);
    char name[sizeof(struct export_path)], destination[sizeof(name) + 3];

    if (segment_stamp(base))
        base = "capture_1.mslk"; /* whichever segment it is */
    const char *stamp = strrchr(base, '_');
    /* A fixed name can pass to a later export, so the link goes to the run's own file. */
    if (!isdigit((unsigned char)stamp[1]))
        return 0;
    snprintf(name, sizeof(name), "%.*s%s", (int)(stamp - base), base, strchr(stamp, '.'));
    snprintf(destination, sizeof(destination), "../%s", path);
    /* EEXIST: another run is ending at this moment. */
    return folder_create_link(latest, name, destination) && errno != EEXIST ? -1 : 0;
}

int link_latest(const struct folder *folder, const struct export_written *written)
{
    struct folder latest;
    int status = folder_open(&latest, folder, "latest");

    if (status)
        return -1;
    remove_links(&latest);
    for (size_t i = 0; !status && i < written->paths.count; i++)
        status = add_link(&latest, written->paths.items[i].text);
    folder_close(&latest);
    return status;
}
