/* What analysis/ adds to queries: computed columns, and the events of one activity. Nothing is prepared until a
 * filter, column, sort or group uses it. */
#pragma once

#include "query/events/event-reader.h"
#include "query/table/cell.h"

/* A column such as DURATION_MSEC, usable wherever a field is. */
typedef struct {
    const char *name;
    gboolean numeric;
    gboolean automatic;   /* shown unasked, like a payload field, for the types that it applies to */
    TlBlockColumns needs; /* what `get` reads of the block, besides the types */

    /* Whether events of this type can have a value. Reads nothing; NULL means all types. */
    gboolean (*applies)(TlTrace *trace, guint32 type);

    /* Lends state that lasts as long as the trace (a TlMemo), or fails with NULL. May itself be NULL. */
    gconstpointer (*prepare)(TlTrace *trace, const TlTask *task, GError **error);

    /* The value of the reader's event. Called on many threads at once, in any order. Text may be appended to
     * `reader->text`, which is empty. */
    TlCell (*get)(gconstpointer state, TlEventReader *reader);

    /* It passes for a payload field of the types that it applies to, which are all that `get` is asked about, and
     * leaves other types their own fields of its name. */
    gboolean stands_in;
} TlComputedColumn;

/* Only This Activity. A key is text that a user can type and that names one activity: a path, a GUID or the like. */
typedef struct {
    /* The key of the activity of the event at `position`. NULL, with the reason as the error, if it has none. */
    char *(*dup_key)(TlTrace *trace, guint64 position, const TlTask *task, GError **error);

    /* State for `contains`, or NULL with an error (TL_ERROR_USAGE for a bad key). `start` and `end` hold the whole
     * trace, and may be narrowed to the stretch where the events lie. */
    gpointer (*select)(TlTrace *trace, const char *key, gint64 *start, gint64 *end, const TlTask *task, GError **error);
    GDestroyNotify free;

    /* Whether the reader's event belongs to the activity or its children. Called on many threads at once. */
    TlBlockColumns needs;
    gboolean (*contains)(gconstpointer state, TlEventReader *reader);
} TlActivityProvider;

/* A static constant, which whoever opens a trace gives to it. */
struct TlQueryExtensions {
    const TlComputedColumn *const *columns; /* ends in NULL */
    const TlActivityProvider *activities;   /* may be NULL */

    /* For a saved slice: appends the positions (guint64) of the events that analyses need from outside the range, and
     * the gaps (TlGap) that they can see only in the whole trace. Positions may repeat. May be NULL. */
    gboolean (*find_context)(TlTrace *trace, gint64 start, gint64 end, GArray *positions, GArray *gaps,
                             const TlTask *task, GError **error);
};

/* The trace's, or empty ones. */
static inline const TlQueryExtensions *tl_query_get_extensions(const TlTrace *trace)
{
    static const TlComputedColumn *const no_columns[] = {NULL};
    static const TlQueryExtensions none = {no_columns};
    return tl_trace_get_extensions(trace) != NULL ? tl_trace_get_extensions(trace) : &none;
}

/* A value for TlFilter.activity that keeps the activity of the event at `position`. The trace must have extensions. */
static inline char *tl_query_dup_activity_key(TlTrace *trace, guint64 position, const TlTask *task, GError **error)
{
    return tl_trace_get_extensions(trace)->activities->dup_key(trace, position, task, error);
}
