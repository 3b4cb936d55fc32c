/* The user's collections, as the window knows them: at most one of its own, which ends with the window, and any that
 * were started by name. It opens the trace of its own as soon as that is recording.
 *
 * Signals: changed (); start-failed (GError *); ended (TlSessionStatus *, or NULL if it was lost sight of). */
#pragma once

#include "app/shell/window.h"
#include "collect/session/control.h"

#define TL_TYPE_SESSIONS (tl_sessions_get_type())
G_DECLARE_FINAL_TYPE(TlSessions, tl_sessions, TL, SESSIONS, GObject)

typedef enum {
    TL_OWN_NONE,
    TL_OWN_STARTING,
    TL_OWN_RUNNING,
    TL_OWN_STOPPING,
} TlOwnState;

/* Dispose of it before the window goes. */
TlSessions *tl_sessions_new(TlWindow *window);

TlOwnState tl_sessions_get_own_state(TlSessions *self);
const TlSessionStatus *tl_sessions_get_own(TlSessions *self); /* NULL until it is running */
const GPtrArray *tl_sessions_get_others(TlSessions *self);    /* TlSessionStatus */

/* Takes `options`, and names the session. */
void tl_sessions_start_own(TlSessions *self, TlCollectOptions *options);

/* Gives up a start too. */
void tl_sessions_stop_own(TlSessions *self);
void tl_sessions_mark_own(TlSessions *self, const char *text);

/* Of the own session or another. */
void tl_sessions_take_heap_snapshot(TlSessions *self, const char *name);

/* These take the name of another session. Stopping one that has ended forgets it. */
void tl_sessions_open_other(TlSessions *self, const char *name);
void tl_sessions_stop_other(TlSessions *self, const char *name);

/* "1:05", or "2:01:05". */
char *tl_session_status_dup_elapsed(const TlSessionStatus *status);
