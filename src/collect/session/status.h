/* How a session is doing. Every member is owned. */
#pragma once

#include "base/errors.h"
#include "model/catalog.h"

typedef enum {
    TL_SESSION_RUNNING,
    TL_SESSION_TRIGGERED, /* a rule has fired, and it records what comes after */
    TL_SESSION_STOPPING,
    TL_SESSION_FINISHED, /* this and the following have ended */
    TL_SESSION_FAILED,   /* `reason` is the error */
    TL_SESSION_DEAD,     /* its collector was killed; the file opens with what was committed */
} TlSessionState;

typedef struct {
    char *name;
    char *output; /* the absolute path of the file that is, or was last, being written; it can be opened at any time */
    char *target; /* for people */
    char *profile;
    char *reason; /* why it stops or stopped, or NULL */
    GStrv providers;
    GStrv warnings; /* sentences, oldest first; the list only grows */
    TlSessionState state;
    gint64 pid;     /* of the collector */
    guint round;    /* which file of --repeat, from 1; the figures below are of that file */
    gint64 elapsed; /* nanoseconds */
    guint64 n_events;
    guint64 n_lost;
    guint64 size; /* bytes */
    guint64 size_limit;
    gboolean circular;
    double events_per_second; /* over about the last second, like the next */
    double cpu_percent;       /* the collector's own, of one processor */
    TlMasking masking;
    guint64 n_masked;
    double target_cost_percent; /* like cpu_percent: an estimate of what recording takes in the target */
    guint64 heap_bytes;         /* an estimate of what a heap snapshot needs in a target; 0 if none is known */
    guint n_heap_snapshots;     /* complete ones */
    char *heap_failure;         /* why one that was last asked for is missing or incomplete, or NULL */
} TlSessionStatus;

/* Its two lists are empty. */
TlSessionStatus *tl_session_status_new(void);
void tl_session_status_free(TlSessionStatus *status);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlSessionStatus, tl_session_status_free)

static inline gboolean tl_session_status_has_ended(const TlSessionStatus *status)
{
    return status->state >= TL_SESSION_FINISHED;
}

/* "running", "triggered", "stopping", "finished", "failed" or "dead". */
const char *tl_session_state_get_key(TlSessionState state);

/* Any bytes unpack to some status. A session may outlive an upgrade, so new members go at the end. */
GBytes *tl_session_status_pack(const TlSessionStatus *status);
TlSessionStatus *tl_session_status_unpack(GBytes *bytes);
