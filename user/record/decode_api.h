/* What other decoders and the session ask of the calls that --api times. */
#pragma once

#include "record/decode.h"

/* Ties a driver's block or a launch to the timed call that made it. Other records stay as they are.
 */
int api_correlate(const struct call *call, struct record *record);
int api_end_thread(const struct decoder *decoder, struct live_process *process, uint32_t tid,
                   uint64_t time);
