/* Which events are wanted, as the user put it: plain data that belongs to no trace. docs/queries.md has the syntax.
 * An event must pass every part; NULL or blank text passes all. Every string is owned. */
#pragma once

#include "base/timestamp.h"

typedef struct TlFilter {
    /* A type passes if either list takes it, or both are NULL. Names that a trace lacks are no error. */
    GStrv type_names;    /* whole names */
    GStrv type_patterns; /* regular expressions */

    char *process; /* a regular expression against "name (pid)"; a leading ! inverts it */
    char *text;    /* one against event name, process, message and every field; a leading ! inverts it */
    char *where;   /* a field query, with or without square brackets round it */
    gint64 start;  /* both included; TL_NO_TIME for no bound */
    gint64 end;
    guint32 thread; /* one life of a thread, by its index in the catalog; 0 for any */
    gint64 tid;     /* every thread with this id; -1 for any */
    char *activity; /* a key, as in query/events/extensions.h */
} TlFilter;

/* One that passes every event. */
TlFilter *tl_filter_new(void);
TlFilter *tl_filter_copy(const TlFilter *filter);
void tl_filter_free(TlFilter *filter);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlFilter, tl_filter_free)

gboolean tl_filter_equal(const TlFilter *a, const TlFilter *b);

/* Whether it passes every event of any trace. */
gboolean tl_filter_is_empty(const TlFilter *filter);

/* Joins `query`, which may be NULL, to `where` with &&. */
void tl_filter_add_query(TlFilter *filter, const char *query);

/* A filter of only a process and times. It borrows `process`, which may be NULL, and is not to be freed. */
static inline TlFilter tl_filter_of_process_and_times(const char *process, gint64 start, gint64 end)
{
    return (TlFilter){.process = (char *)process, .start = start, .end = end, .tid = -1};
}
