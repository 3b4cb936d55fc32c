/* A session: one thread and one poll loop, which drives the sources, commits, watches the limits and rules, and serves
 * the control socket. It records one file, or with `repeat` several in turn. */
#pragma once

#include "collect/profile/options.h"
#include "collect/session/status.h"

/* The program that a session runs in. The functions may be NULL, and what they get is lent. */
typedef struct {
    int owner_fd;           /* the session stops when this becomes readable or is closed; -1 for none. May be changed */
    gboolean leaves_status; /* its last status stays, until someone stops it by name */
    void (*on_start)(const TlSessionStatus *status, gpointer data); /* a file is being recorded */
    void (*on_progress)(const TlSessionStatus *status, gpointer data);
    void (*on_warning)(const char *sentence, gpointer data);
    void (*on_finish)(const TlSessionStatus *status, gpointer data); /* and is whole */
    gpointer data;
} TlSessionHost;

/* Takes over SIGINT, SIGTERM and SIGHUP for good: each stops it cleanly, however often it comes. */
gboolean tl_session_run(const TlCollectOptions *options, const TlSessionHost *host, GError **error);
