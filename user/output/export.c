#include "output/export.h"

#include "base/error.h"
#include "base/expansion.h"
#include "base/units.h"
#include "output/export_job.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio_ext.h>
#include <unistd.h>

const struct export_format export_formats[] = {
    {"csv", "dump", "csv", "leaks_dump", dump_csv_write, FORMAT_BY_DEFAULT},
    {"trace", "trace", "json", "cpu_trace", trace_write, FORMAT_BY_DEFAULT},
    {"html", NULL, "html", "report", html_write, FORMAT_BY_DEFAULT},
    {"python-trace", "dump", "csv", "python_trace_*", python_trace_write, FORMAT_OF_SAMPLES},
    {"db", "dump", "db", "leaks_dump", db_write},
    {"leakdiag", "leakdiag", "xml", "*", leakdiag_write},
    {"snapshot", NULL, "pickle", "snapshot_*", snapshot_write},
    {"pprof", NULL, "pb.gz", "profile", pprof_write},
    {"folded", "folded", "folded", "*", folded_write},
    {"hotspots", "hotspots", "bin", "visualize_data", hotspots_write},
    {"jsonl", NULL, "jsonl", "events", jsonl_write},
    {0},
};

const struct export_format *export_format_by_name(const char *name)
{
    for (const struct export_format *format = export_formats; format->name; format++)
        if (!strcmp(format->name, name))
            return format;
    return NULL;
}

unsigned export_format_bit(const char *name)
{
    return 1U << (export_format_by_name(name) - export_formats);
}

unsigned export_formats_with(enum format_use use)
{
    unsigned formats = 0;

    for (unsigned i = 0; export_formats[i].name; i++)
        formats |= (unsigned)(export_formats[i].use == use) << i;
    return formats;
}

static struct export_path file_name(const struct export_format *format, const char *stem,
                                    uint64_t stamp, const char *suffix)
{
    struct export_path name;

    snprintf(name.text, sizeof(name.text), "%s_%014" PRIu64 "%s.%s", stem, stamp, suffix,
             format->extension);
    return name;
}

static struct export_path relative_path(const struct export_format *format, const char *name)
{
    struct export_path path;

    snprintf(path.text, sizeof(path.text), "%.15s%s%.140s", format->subfolder ?: "",
             format->subfolder ? "/" : "", name);
    return path;
}

bool export_exists(const struct export_format *format, const struct folder *folder, uint64_t stamp)
{
    struct export_path pattern = file_name(format, format->main_stem, stamp, "");
    int fd = openat(folder->fd, format->subfolder ?: ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = fd < 0 ? NULL : fdopendir(fd);
    bool found = false;

    for (const struct dirent *entry; entries && !found && (entry = readdir(entries));)
        found = !fnmatch(pattern.text, entry->d_name, 0);
    if (entries)
        closedir(entries);
    else if (fd >= 0)
        close(fd);
    return found;
}

FILE *export_open(struct export_job *job, const char *stem)
{
    return export_open_with_suffix(job, stem, "");
}

FILE *export_open_with_suffix(struct export_job *job, const char *stem, const char *suffix)
{
    struct export_path name = file_name(job->format, stem, job->request->stamp, suffix);

    if (array_push(&job->drafts, (struct draft){0}) ||
        draft_begin(array_last(&job->drafts), &job->folder, name.text))
        return NULL;
    FILE *out = array_last(&job->drafts)->out;
    /* From now on stdio knows its place in the file, and ftello() needs no system call. */
    fseeko(out, 0, SEEK_CUR);
    __fsetlocking(out, FSETLOCKING_BYCALLER);
    return out;
}

int export_fail_to_write(const struct export_job *job)
{
    return fail("cannot write to %s: %m; make room there or choose another folder with -o",
                job->folder.path);
}

static uint64_t size_limit(const struct export_job *job)
{
    return expansion_limit(job->request->summary->length, CAPTURE_EXPANSION);
}

int export_check_size(const struct export_job *job, uint64_t size)
{
    if (job->published_size + size <= size_limit(job))
        return 0;
    return fail("--format %s passes %s, the limit for a capture of this size; choose a part with "
                "--steps or --pid, or fewer frames with --call-stack",
                job->format->name, label_bytes(size_limit(job)).text);
}

static uint64_t size_of_drafts(const struct export_job *job)
{
    uint64_t size = 0;

    array_for_each (draft, &job->drafts)
        size += (uint64_t)ftello(draft->out);
    return size;
}

int export_check(const struct export_job *job, FILE *out)
{
    if (ferror_unlocked(out))
        return export_fail_to_write(job);
    if (job->published_size + (uint64_t)ftello(out) * job->drafts.count <= size_limit(job))
        return 0;
    return export_check_size(job, size_of_drafts(job));
}

int export_publish(struct export_job *job)
{
    job->published_size += size_of_drafts(job);
    if (export_check_size(job, 0))
        return -1;
    array_for_each (draft, &job->drafts)
        if (draft_publish(draft) ||
            array_push(&job->written->paths, relative_path(job->format, draft->name)))
            return -1;
    job->drafts.count = 0;
    return 0;
}

int export_write(const struct export_format *format, const struct export_request *request,
                 struct export_written *written)
{
    struct export_job job = {.request = request, .format = format, .written = written};

    if (folder_open(&job.folder, request->folder, format->subfolder ?: "."))
        return -1;
    int result = format->write(&job) ?: export_publish(&job);
    array_for_each (draft, &job.drafts)
        draft_discard(draft);
    array_free(&job.drafts);
    folder_close(&job.folder);
    return result;
}
