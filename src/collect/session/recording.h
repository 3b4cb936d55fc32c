/* One file of a session: its writer, its sources and the watch on its rules. */
#pragma once

#include "collect/profile/plan.h"
#include "collect/profile/provider-filter.h"
#include "collect/rules/watch.h"
#include "collect/session/output.h"
#include "collect/session/upkeep.h"
#include "privacy/masker.h"
#include "store/write/writer.h"
#include "symbols/live/name-recorder.h"

typedef enum {
    TL_RECORDING_KERNEL,
    TL_RECORDING_PROC,
    TL_RECORDING_DOTNET,
    TL_N_RECORDING_SOURCES,
} TlRecordingSource;

/* Read-only to others. */
typedef struct {
    TlPlan *plan; /* lent */
    TlOutput *output;
    TlWriter *writer;
    TlMasker *masker;
    TlNameRecorder *name_recorder;
    TlSourceContext context;
    TlLiveSource *sources[TL_N_RECORDING_SOURCES];
    guint first_fd[TL_N_RECORDING_SOURCES + 1];
    TlUpkeep upkeep;
    TlProviderFilters filters;
    TlWatch *watch;           /* NULL without rules */
    const TlTrigger *trigger; /* the watch's, once a rule has fired */
    guint64 n_events;
    gint64 target_cost; /* an estimate of the CPU time that the target has spent on writing them, in nanoseconds */
    guint64 n_lost;
    guint64 n_lost_in_kernel;
    gint64 complete; /* the events before this time are all committed */
    gint64 end;      /* TL_NO_TIME until it begins to stop */
    guint32 mark_type;
    guint32 stop_type;
} TlRecording;

/* Starts the sources, and then the target's command. Of `shared`, the target, access and warning function are used. */
TlRecording *tl_recording_new(const char *path, gboolean overwrite, TlPlan *plan, const TlSourceContext *shared,
                              GError **error);
void tl_recording_free(TlRecording *recording);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlRecording, tl_recording_free)

/* One turn of the loop. Dispatching tells whether any of its descriptors was ready. */
void tl_recording_add_fds(TlRecording *recording, GArray *fds);
gboolean tl_recording_dispatch(TlRecording *recording, const GArray *fds);

/* Asks the rules, and then commits what is complete or has waited too long. */
gboolean tl_recording_commit(TlRecording *recording, GError **error);

/* Also adds it to the plan. */
gboolean tl_recording_add_provider(TlRecording *recording, const TlProviderSpec *spec, GError **error);
void tl_recording_mark(TlRecording *recording, const char *text);

/* The reason becomes the Tracelark/Stop event, unless a rule has given one. */
void tl_recording_begin_stop(TlRecording *recording, const char *reason);
gboolean tl_recording_is_drained(TlRecording *recording);
gboolean tl_recording_finish(TlRecording *recording, GError **error);
