/* One recording, from loading the programs to the last record. */
#pragma once

#include "capture/record.h"
#include "record/record_options.h"
#include "target/foresee.h"

struct session_options {
    pid_list roots; /* traced with their descendants; with no cgroup either, all HAL users are */
    bool launched;  /* the one root is a command that has not begun */
    struct foresight foresight; /* of a launched command or --all-npus */
    const char *preload;        /* a launched command's LD_PRELOAD, or NULL */
    /* Gives the time of the oldest marker that was asked for by `until`, once. */
    bool (*take_marker)(uint64_t until, uint64_t *time);
    const char *run_id; /* or NULL */
    uint64_t ring_size;
    bool full_command;
    bool no_return_probes;
    const struct record_options *extras;
    struct start_record settings; /* `wall_ns` is filled in at the start */
};

struct session;

/* Checks that the targets can be traced, and touches none of them. `options` must outlast it. */
struct session *session_open(const struct session_options *options);
/* Places the probes and begins to push records. */
int session_start(struct session *session, struct sink sink);
/* Waits a few milliseconds at most, and records what has happened. */
int session_poll(struct session *session);
/* Ends the recording with its last records. The probes are removed in the background. */
int session_finish(struct session *session);
/* Stops the probes at once after a failure, and pushes nothing more. */
void session_abort(struct session *session);
/* Waits until the probes are gone. */
void session_free(struct session *session);

size_t session_process_count(const struct session *session);
bool session_traces(const struct session *session, pid_t pid);
