/* A session that writes to a capture, and keeps the user informed while it runs. */
#pragma once

#include "cli/options.h"
#include "cli/run_folder.h"
#include "record/session.h"
#include "target/launch.h"

/*
 * Records until it is time to stop. `launch` is NULL, or is released once probes are live.
 * `*began` says whether the capture holds anything, also after a failure.
 */
int record_until_stopped(struct session *session, const struct capture_file *capture,
                         const struct options *options, struct launch *launch, bool *began);
