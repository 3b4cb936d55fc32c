/* From events to requests, and from the bars of a request back to events. All of it may read the trace. */
#pragma once

#include "analysis/requests/outline.h"

/* The activity around all of a request, or 0. */
guint32 tl_waterfall_find_activity(const TlActivities *activities, const TlWaterfall *waterfall);

/* The number of the request that an event belongs to; or 0, with the reason as the error. */
guint32 tl_requests_locate_event(TlTrace *trace, guint64 position, const TlTask *task, GError **error);

/* The same for the last activity with this id that began by `time`. */
guint32 tl_requests_locate_activity(TlTrace *trace, const TlGuid *id, gint64 time, const TlTask *task, GError **error);

/* What sets a bar's work apart from the rest of the trace. */
typedef struct {
    gint64 start; /* before `end` */
    gint64 end;
    guint32 process;
    guint32 thread;  /* the one that held it nearly throughout, or 0 */
    TlGuid activity; /* or none */
    guint64 event;   /* the position of its first, or TL_NO_EVENT */
} TlBarPlace;

/* Of `row` it reads only the kind, the times, the thread and the numbers of the step, so a copy will do. */
gboolean tl_requests_locate_bar(TlTrace *trace, guint32 number, const TlOutlineRow *row, TlBarPlace *place,
                                const TlTask *task, GError **error);
