/* A session that writes to a capture, and keeps the user informed while it runs. */
#pragma once

#include "cli/options.h"
#include "cli/run_folder.h"
#include "record/session.h"
#include "target/launch.h"

/*
 * Records until it is time to stop. `launch` is NULL, or is released once probes are live.
 * `*began` says whether the capture holds anything, also after a failure. The capture's descriptor
 * is replaced by one with all the segments that are kept.
 */
int record_until_stopped(struct session *session, struct capture_file *capture,
                         const struct folder *folder, const struct options *options,
                         struct launch *launch, bool *began);
