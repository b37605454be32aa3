/* Finds a dump's columns by their names, however those are spelt. */
#include "base/error.h"
#include "import/dump_row.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define MIN_KNOWN_COLUMNS 5

static const struct {
    const char *key, *name;
} columns[COLUMN_COUNT] = {
    [COLUMN_ID] = {"id", "ID"},
    [COLUMN_EVENT] = {"event", "Event"},
    [COLUMN_TYPE] = {"eventtype", "Event Type"},
    [COLUMN_NAME] = {"name", "Name"},
    [COLUMN_TIME] = {"timestamp", "Timestamp"},
    [COLUMN_PROCESS] = {"processid", "Process Id"},
    [COLUMN_THREAD] = {"threadid", "Thread Id"},
    [COLUMN_DEVICE] = {"deviceid", "Device Id"},
    [COLUMN_POINTER] = {"ptr", "Ptr"},
    [COLUMN_ATTR] = {"attr", "Attr"},
    [COLUMN_PYTHON_STACK] = {"callstackpython", "Call Stack(Python)"},
    [COLUMN_C_STACK] = {"callstackc", "Call Stack(C)"},
};

static const struct {
    const char *key, *kind;
} related_files[] = {
    {"recordindex", "a first-generation msLeaks dump (before May 2025), which is not read; record "
                    "again with a newer msLeaks, or with msleaks-bpf"},
    {"funcinfo",
     "a python_trace file, which has no memory events; give the *_dump_* file beside it"},
    {"diffmemorybyte", "the result of a compare, which has no memory events; give the dumps that "
                       "were compared"},
};

void dump_header_init(struct dump_header *header)
{
    *header = (struct dump_header){0};
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        header->field_of[i] = -1;
}

/* Only letters and digits count, which also passes over a byte-order mark. */
static void make_key(const char *name, char *key, size_t size)
{
    size_t length = 0;

    for (; *name && length + 1 < size; name++)
        if (isalnum((unsigned char)*name))
            key[length++] = (char)tolower((unsigned char)*name);
    key[length] = '\0';
}

void dump_header_add(struct dump_header *header, const char *name)
{
    size_t field = header->field_count++;
    char key[32];

    make_key(name, key, sizeof(key));
    header->microseconds |= !strcmp(key, "timestampus");
    if (!strcmp(key, "timestampus") || !strcmp(key, "timestampns"))
        key[strlen("timestamp")] = '\0';
    for (size_t i = 0; i < COUNT_OF(related_files); i++)
        if (!strcmp(key, related_files[i].key))
            header->other_kind = related_files[i].kind;
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        if (strcmp(key, columns[i].key))
            continue;
        if (header->field_of[i] >= 0)
            header->repeated = columns[i].name;
        header->field_of[i] = (int)field;
    }
}

bool dump_header_is_recognised(const struct dump_header *header)
{
    size_t known = 0;

    for (size_t i = 0; i < COLUMN_COUNT; i++)
        known += header->field_of[i] >= 0;
    return header->other_kind || known >= MIN_KNOWN_COLUMNS;
}

int dump_header_check(const struct dump_header *header, const char *path)
{
    if (header->other_kind)
        return fail("%s is %s", path, header->other_kind);
    if (header->repeated)
        return fail("%s has two columns named %s; remove one", path, header->repeated);
    if (header->field_count > MAX_FIELDS)
        return fail("%s has over %d columns; remove those that the dump did not have", path,
                    MAX_FIELDS);
    for (size_t i = 0; i < COLUMN_PYTHON_STACK; i++)
        if (header->field_of[i] < 0)
            return fail("%s has no column %s; give the dump as it was written", path,
                        columns[i].name);
    return 0;
}

int fail_cell(const struct dump_row *row, enum dump_column column, const char *format, ...)
{
    char cause[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause, sizeof(cause), format, arguments);
    va_end(arguments);
    return fail("%s, row %llu, column %s: %s", row->path, (unsigned long long)row->number,
                columns[column].name, cause);
}
