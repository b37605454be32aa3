/* The output folder: the names of one run's files, and the links to the newest. */
#pragma once

#include "output/export.h"

/* Leaves the modes that files and folders are created with as they are. */
#define OUTPUT_UMASK 0027

struct capture_file {
    int fd;
    uint64_t stamp;
    struct export_path name; /* of a recording's latest segment */
    char path[PATH_MAX + sizeof(struct export_path)];
};

struct export_path capture_name(uint64_t stamp);
struct export_path summary_name(uint64_t stamp);

uint64_t present_stamp(void);
/* A second later. */
uint64_t next_stamp(uint64_t stamp);
/* The first stamp from this one on, second by second, that none of these formats has used. */
uint64_t free_stamp(const struct folder *folder, uint64_t stamp, unsigned formats);
/* Creates a capture under a stamp of its own: the present time, or just after the folder's last. */
int capture_file_create(struct capture_file *capture, const struct folder *folder);
/* Gives it its name, once it can be opened. An empty one would hide the folder's last run. */
int capture_file_publish(const struct capture_file *capture, const struct folder *folder);
void capture_file_remove(const struct capture_file *capture, const struct folder *folder);
/* The stamp in the name of any segment of a run. 0 for another file, as a snapshot is. */
uint64_t segment_stamp(const char *name);
/* The name of its first segment, which may be gone, within an output folder, or within latest/.
 * False if there is none. */
bool newest_capture(const char *path, struct export_path *name);

/* Makes latest/ link to these files, by their names without the stamp, and to no others. */
int link_latest(const struct folder *folder, const struct export_written *written);
