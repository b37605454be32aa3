#include "stack/debug_file.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEBUG_FOLDER "/usr/lib/debug"
/* A sparse file can be of any size for free, and a checksum reads it all. */
#define MAX_CHECKSUMMED_SIZE (INT64_C(8) << 30)

struct search {
    const struct viewpoint *viewpoint;
    const char *build_id; /* or NULL */
    bool has_checksum;
    uint32_t checksum;
    struct debug_file found;
};

/* The CRC-32 of .gnu_debuglink. */
static bool has_checksum(int fd, uint32_t expected)
{
    uint32_t table[256], crc = ~0U;
    uint8_t bytes[16384];
    struct stat status;

    if (fstat(fd, &status) || status.st_size > MAX_CHECKSUMMED_SIZE)
        return false;
    for (uint32_t i = 0; i < COUNT_OF(table); i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++)
            table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
    }
    for (off_t offset = 0, count; offset < status.st_size; offset += count) {
        count = pread(fd, bytes, sizeof(bytes), offset);
        if (count <= 0)
            return false;
        for (off_t i = 0; i < count; i++)
            crc = crc >> 8 ^ table[(crc ^ bytes[i]) & 0xff];
    }
    return ~crc == expected;
}

static bool is_match(const struct search *search, const struct debug_file *candidate)
{
    struct elf_file *elf = candidate->elf;
    const char *build_id = elf_file_build_id(elf);

    /* The stripped file itself can be at one of the places, and has the right build id. */
    if (!elf_file_has_section(elf, ".debug_info") && !elf_file_has_section(elf, ".debug_str") &&
        !elf_file_has_section(elf, ".symtab"))
        return false;
    if (search->build_id && build_id)
        return !strcmp(search->build_id, build_id);
    return search->has_checksum && has_checksum(candidate->fd, search->checksum);
}

static bool try_file(struct search *search, const struct viewpoint *viewpoint, const char *path)
{
    struct debug_file candidate = {.fd = viewpoint_open(viewpoint, path, FOLLOW_LINKS)};

    if (candidate.fd < 0)
        return false;
    candidate.elf = elf_file_open(candidate.fd);
    if (candidate.elf && is_match(search, &candidate)) {
        search->found = candidate;
        return true;
    }
    elf_file_close(candidate.elf);
    close(candidate.fd);
    return false;
}

/* The one part of our own root in which a process of another may have us look. */
static bool is_in_debug_folder(const char *path)
{
    return !strncmp(path, DEBUG_FOLDER "/", strlen(DEBUG_FOLDER "/")) && !strstr(path, "/../");
}

__attribute__((format(printf, 2, 3))) static bool try_path(struct search *search,
                                                           const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(path, sizeof(path), format, arguments);
    va_end(arguments);
    if (length < 0 || (size_t)length >= sizeof(path))
        return false;
    return try_file(search, search->viewpoint, path) ||
           (is_in_debug_folder(path) && try_file(search, &anyone_here, path));
}

static bool try_build_id(struct search *search)
{
    return search->build_id && try_path(search, DEBUG_FOLDER "/.build-id/%.2s/%s.debug",
                                        search->build_id, search->build_id + 2);
}

static bool try_debug_link(struct search *search, struct elf_file *file, const char *path)
{
    const char *name = dwelf_elf_gnu_debuglink(elf_file_libelf(file), &search->checksum);
    const char *slash = path ? strrchr(path, '/') : NULL;

    if (!name || strchr(name, '/') || !slash)
        return false;
    int folder_length = (int)(slash - path);
    search->has_checksum = true;
    return try_path(search, "%.*s/%s", folder_length, path, name) ||
           try_path(search, "%.*s/.debug/%s", folder_length, path, name) ||
           try_path(search, DEBUG_FOLDER "%.*s/%s", folder_length, path, name);
}

struct debug_file debug_file_find(struct elf_file *file, const struct viewpoint *viewpoint,
                                  const char *path)
{
    struct search search = {.viewpoint = viewpoint, .build_id = elf_file_build_id(file)};

    if (!try_build_id(&search))
        try_debug_link(&search, file, path);
    return search.found;
}

struct debug_file debug_file_find_shared(const char *name, const uint8_t *build_id,
                                         size_t build_id_size, const struct viewpoint *viewpoint)
{
    struct build_id_text text;
    struct search search = {.viewpoint = viewpoint,
                            .build_id = elf_build_id_text(build_id, build_id_size, &text)};

    if (!try_build_id(&search) && name[0] == '/')
        try_path(&search, "%s", name);
    return search.found;
}

void debug_file_close(struct debug_file *debug)
{
    if (!debug->elf)
        return;
    elf_file_close(debug->elf);
    close(debug->fd);
    *debug = (struct debug_file){0};
}
