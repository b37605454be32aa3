/* What the session's files share. */
#pragma once

#include "record/api_probes.h"
#include "record/coverage.h"
#include "record/decode.h"
#include "record/host_watch.h"
#include "record/reachability.h"
#include "record/sampler.h"
#include "record/session.h"

struct session {
    const struct session_options *options;
    int epoll_fd;
    struct programs *programs;
    struct task_events *task_events;
    struct tracker tracker;
    struct attacher *attacher;
    struct coverage coverage;
    struct journal journal;
    struct stack_table stack_table;
    struct python_frames python_frames;
    struct sampler sampler;
    struct decoder decoder;
    struct step_rule step_rule;
    struct host_watch host_watch;
    struct reachability reachability;
    struct sink sink;
    struct api_cost api_cost;

    bool attaching;
    uint64_t tasks_collected_at, losses_taken_at, tidied_at;
    loss_list losses;
    struct live_process *last_process; /* of the last event; most come in runs */
    pid_t last_bystander;
    /* A launched command is a copy of us until its exec, and what it calls by then is ours. */
    const struct live_process *our_copy;
};

/* session_tasks.c */
struct tracker_listener session_listener(struct session *session);
int session_collect_task_events(struct session *session);
/* Brings processes, mappings and markers to where they were at `time`. */
int session_catch_up(struct session *session, uint64_t time);

/* session_batch.c */
void session_wait_for_news(const struct session *session, int milliseconds);
int session_record_batch(struct session *session);
/* Writes what the decoders have held back for long enough, or all of it. */
int session_settle_calls(struct session *session, uint64_t time, bool is_last);
