/*
 * A small process of ours that holds targets still, by ptrace. Being apart, it passes their signals
 * on however busy we are, takes no part in our wait for a launched command, and lets them go in
 * good order if we end or hang.
 */
#pragma once

#include "reach/stopped_thread.h"

struct warden {
    pid_t pid;
    int socket;
};

enum warden_order {
    WARDEN_WATCH, /* so that it is held just before it exits */
    WARDEN_PAUSE,
    WARDEN_RELEASE, /* lets it go on, and watches it no more */
    WARDEN_KEEP,    /* a sign of life, without which every hold ends after some seconds */
};

struct warden_request {
    enum warden_order order;
    pid_t pid;
};

enum warden_news {
    WARDEN_WATCHING, /* this or the next answers each WARDEN_WATCH */
    WARDEN_UNWATCHABLE,
    WARDEN_THREAD, /* one of those of a process whose WARDEN_HELD follows */
    WARDEN_HELD,
    WARDEN_REFUSED,
};

struct warden_report {
    enum warden_news news;
    pid_t pid;
    /* Of a refusal: ETIMEDOUT if a thread did not stop, ECANCELED if we gave no sign of life. */
    int error;
    uint64_t since;                 /* when the hold began */
    struct thread_registers thread; /* with WARDEN_HELD, only the id of one that still lives */
};

/* Call it before anything is open that the warden should not inherit. */
int warden_start(struct warden *warden);
/* Lets every target go. */
void warden_stop(struct warden *warden);
int warden_ask(const struct warden *warden, enum warden_order order, pid_t pid);
/* Gives 1 with a report, 0 if there is none yet, and -1 if the warden has gone. */
int warden_hear(const struct warden *warden, struct warden_report *report);

/* The warden's own side. It returns when the socket is closed and no target is held. */
void warden_serve(int socket);
