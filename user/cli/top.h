/* A session that writes no capture, and shows its books as they change. */
#pragma once

#include "cli/options.h"
#include "record/session.h"

/* Gives the exit status, having printed any error. Frees the session. */
int top_show(struct session *session, const struct options *options);
