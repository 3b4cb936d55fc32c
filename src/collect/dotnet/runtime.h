/* The sessions of one .NET process. It sends one command at a time, as a runtime answers no more, and never waits.
 *
 * Each group of providers has a session. When a group changes, a new session starts before the old one stops, and one
 * moment divides their events. For method names, one more session hears of each method that is compiled and ends in a
 * rundown, and a short one is run just for its rundown. That holds up any thread which writes a kind of event for the
 * first time. So it is done only once, and before the events begin if the process was there at the start. */
#pragma once

#include "collect/dotnet/groups.h"
#include "collect/dotnet/heap-snapshots.h"
#include "collect/dotnet/ipc.h"
#include "collect/rules/delivery.h"
#include "collect/source.h"
#include "import/nettrace/types.h"

/* What the runtimes of a source share. */
typedef struct {
    const TlSourceContext *context;
    TlNettraceTypes *types;
    GPtrArray *groups; /* TlProviderGroup */
    gboolean names;
    gint64 stop_time;           /* G_MAXINT64 until the stop */
    GHashTable *seen_providers; /* the names of the providers that have written events */
    double task_event_rate;     /* the budget of each runtime (task-budget.h) */
    guint64 n_lost;
    gboolean holds_startup; /* new runtimes are expected to wait for their sessions (startup-hold.h) */
    guint n_late;           /* runtimes that ran before their sessions began */
    TlHeapSnapshots heap;
} TlRuntimeShared;

typedef struct TlRuntime TlRuntime;

typedef enum {
    TL_RUNTIME_PRESENT, /* at the start of the collection */
    TL_RUNTIME_LATER,
    TL_RUNTIME_AGAIN, /* its earlier sessions have ended: it has called exec, or it is shutting down and will refuse */
} TlRuntimeRole;

/* `connection` is taken, and may be -1. */
TlRuntime *tl_runtime_new(TlRuntimeShared *shared, pid_t pid, int connection, TlRuntimeRole role);

/* Gives the sink what it holds, and warns of sessions that have not ended. */
void tl_runtime_finish(TlRuntime *runtime);
void tl_runtime_free(TlRuntime *runtime);

pid_t tl_runtime_get_pid(const TlRuntime *runtime);

/* From now on its connections come through our port (port.h). Takes `connection`, the next one, which may be -1. */
void tl_runtime_use_port(TlRuntime *runtime, int connection);

/* The process has been held before its first event, and is about to go on. If its sessions have begun, they miss
 * nothing. Otherwise the trace says from when its events are recorded. */
void tl_runtime_note_released(TlRuntime *runtime);

/* The process has ended: send it nothing more. */
void tl_runtime_note_ended(TlRuntime *runtime);

void tl_runtime_add_fds(const TlRuntime *runtime, GArray *fds);

/* `ready` is the set of descriptors that have something to say, and `tick` is true every TL_SOURCE_TICK_MS. */
void tl_runtime_dispatch(TlRuntime *runtime, GHashTable *ready, gboolean tick);

void tl_runtime_note_heard(const TlRuntime *runtime);

/* The time of the last event of a session that is catching up, or else G_MAXINT64. */
gint64 tl_runtime_get_backlog_time(const TlRuntime *runtime);

TlDelivery tl_runtime_get_delivery(const TlRuntime *runtime, guint group);

gboolean tl_runtime_is_settled(const TlRuntime *runtime);
gboolean tl_runtime_owes_heap_snapshot(const TlRuntime *runtime); /* one is due, or still being read */
gboolean tl_runtime_has_answered(const TlRuntime *runtime);

/* Whether nothing more will come from it. */
gboolean tl_runtime_is_over(const TlRuntime *runtime);
