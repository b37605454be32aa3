#include "base/units.h"

#include "base/util.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct unit {
    const char *name;
    double scale;
};

struct label label_bytes(uint64_t bytes)
{
    static const char *const names[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double scaled = (double)bytes / 1024;
    struct label label;
    size_t unit = 0;

    for (; scaled >= 1023.95; unit++)
        scaled /= 1024;
    if (bytes < 1024)
        snprintf(label.text, sizeof(label.text), "%" PRIu64 " B", bytes);
    else
        snprintf(label.text, sizeof(label.text), "%.1f %s", scaled, names[unit]);
    return label;
}

struct label label_byte_change(int64_t bytes)
{
    struct label size = label_bytes(bytes < 0 ? -(uint64_t)bytes : (uint64_t)bytes), label;

    if (!bytes)
        return size;
    snprintf(label.text, sizeof(label.text), "%c%.38s", bytes < 0 ? '-' : '+', size.text);
    return label;
}

struct label label_count(uint64_t count)
{
    struct label label = {0};
    char digits[24], *next = label.text;
    int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    return label;
}

struct label label_duration(uint64_t nanoseconds)
{
    uint64_t seconds = nanoseconds / NS_PER_SECOND;
    struct label label;

    if (!seconds)
        snprintf(label.text, sizeof(label.text), "%.1f ms", (double)nanoseconds / NS_PER_MS);
    else if (seconds < 60)
        snprintf(label.text, sizeof(label.text), "%.1f s", (double)nanoseconds / NS_PER_SECOND);
    else if (seconds < 3600)
        snprintf(label.text, sizeof(label.text), "%" PRIu64 " min %" PRIu64 " s", seconds / 60,
                 seconds % 60);
    else
        snprintf(label.text, sizeof(label.text), "%" PRIu64 " h %" PRIu64 " min", seconds / 3600,
                 seconds / 60 % 60);
    return label;
}

struct label label_latency(uint64_t nanoseconds)
{
    struct label label;

    if (nanoseconds >= NS_PER_MS)
        return label_duration(nanoseconds);
    snprintf(label.text, sizeof(label.text), "%.1f us", (double)nanoseconds / 1000);
    return label;
}

uint64_t round_to_count(double number)
{
    return (uint64_t)fmin(round(number), 1e18);
}

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

int parse_integer(const char *text, uint64_t maximum, uint64_t *value)
{
    char *end;

    errno = 0;
    *value = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno && *value <= maximum ? 0 : -1;
}

static int parse_scaled(const char *text, const struct unit *units, uint64_t *value)
{
    char *end;
    double number = strtod(text, &end);

    if (end == text || end != text + strspn(text, "0123456789."))
        return -1;
    for (; units->name; units++) {
        if (!strcasecmp(end, units->name) && number * units->scale < 0x1p63) {
            /* 1.001 * 1e9 is a little under 1001000000. */
            *value = (uint64_t)round(number * units->scale);
            return 0;
        }
    }
    return -1;
}

int parse_bytes(const char *text, uint64_t *bytes)
{
    static const struct unit units[] = {
        {"", 1},         {"B", 1},       {"K", 0x1p10},   {"KB", 0x1p10},
        {"KiB", 0x1p10}, {"M", 0x1p20},  {"MB", 0x1p20},  {"MiB", 0x1p20},
        {"G", 0x1p30},   {"GB", 0x1p30}, {"GiB", 0x1p30}, {0},
    };

    return parse_scaled(text, units, bytes);
}

int parse_duration(const char *text, uint64_t *nanoseconds)
{
    static const struct unit units[] = {
        {"", 1e9},     {"ms", 1e6},   {"s", 1e9},     {"m", 60e9},
        {"min", 60e9}, {"h", 3600e9}, {"d", 86400e9}, {0},
    };

    return parse_scaled(text, units, nanoseconds);
}
