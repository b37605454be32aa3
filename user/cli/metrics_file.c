#include "cli/metrics_file.h"

#include "base/error.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* The exporter runs as a user of its own. */
#define METRICS_MODE 0644

/* The remedy in a folder's message is about -o. */
static int fail_with_own_remedy(void)
{
    const char *message = error_message(), *remedy = strrchr(message, ';');

    return fail("%.*s; mend that, or give --metrics another file",
                (int)(remedy ? (size_t)(remedy - message) : strlen(message)), message);
}

int metrics_file_open(struct metrics_file *file, const char *path)
{
    char folder[PATH_MAX];
    struct stat status;

    file->name = text_base_name(path);
    if (!*file->name || strlen(file->name) > NAME_MAX || strlen(path) >= sizeof(folder))
        return fail("%s cannot be a file's name; give --metrics one such as msleaks.prom", path);
    snprintf(folder, sizeof(folder), "%.*s", (int)(file->name - path), path);
    /* One that we made would not be the exporter's. */
    if (*folder && stat(folder, &status))
        return fail("cannot write to %s: %m; give --metrics a file in the folder of "
                    "node_exporter's --collector.textfile.directory",
                    folder);
    if (folder_open(&file->folder, NULL, *folder ? folder : "."))
        return fail_with_own_remedy();
    if (fstatat(file->folder.fd, file->name, &status, AT_SYMLINK_NOFOLLOW) ||
        S_ISREG(status.st_mode))
        return 0;
    folder_close(&file->folder);
    return fail("will not replace %s, which is not a plain file; give --metrics another", path);
}

int metrics_file_replace(void *file, const char *text, size_t size)
{
    const struct metrics_file *metrics = file;
    struct draft draft;

    if (draft_begin(&draft, &metrics->folder, metrics->name))
        return fail_with_own_remedy();
    if (fchmod(fileno(draft.out), METRICS_MODE)) {
        fail("cannot make %s readable: %m; give --metrics another file", metrics->name);
        draft_discard(&draft);
        return -1;
    }
    fwrite(text, 1, size, draft.out);
    return draft_publish(&draft) ? fail_with_own_remedy() : 0;
}

void metrics_file_close(struct metrics_file *file)
{
    folder_close(&file->folder);
}
