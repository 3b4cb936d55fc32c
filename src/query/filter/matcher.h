/* A filter compiled against a trace. Any thread may use it. */
#pragma once

#include "query/events/event-reader.h"
#include "query/filter/filter.h"
#include "query/filter/input.h"

typedef struct TlMatcher TlMatcher;

/* Finds every fault in the filter's text. Reads no events, so the main thread may call it. `filter` may be NULL. */
TlMatcher *tl_matcher_new(TlTrace *trace, const TlFilter *filter, TlInputPlace *place, GError **error);
void tl_matcher_free(TlMatcher *matcher);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlMatcher, tl_matcher_free)

/* Before it is shared: no event of this type matches. */
void tl_matcher_leave_out_type(TlMatcher *matcher, guint32 type);

/* The type, process and time tests alone, for analyses that do not go event by event. */
const guint8 *tl_matcher_get_types(const TlMatcher *matcher);     /* a flag for each type, as TlWalk takes them */
const guint8 *tl_matcher_get_processes(const TlMatcher *matcher); /* for each process of the catalog */
const guint8 *tl_matcher_get_threads(const TlMatcher *matcher);   /* for each thread: by its process and itself */
gint64 tl_matcher_get_start(const TlMatcher *matcher);            /* G_MININT64 and G_MAXINT64 if there is no bound */
gint64 tl_matcher_get_end(const TlMatcher *matcher);

/* Works out the computed columns and the activity that it uses. Call it once, before the functions below. */
gboolean tl_matcher_prepare(TlMatcher *matcher, const TlTask *task, GError **error);

/* Whether it passes the same events as one of the same filter on an earlier state of its trace, among those that both
 * states have. */
gboolean tl_matcher_agrees_with(const TlMatcher *matcher, const TlMatcher *earlier);

/* TRUE if the block's summary alone tells how many of its events match. */
gboolean tl_matcher_count_block(const TlMatcher *matcher, guint index, guint *count);

/* Fills `rows`, which has room for TL_BLOCK_EVENTS, with the block's matching rows in order and returns their number.
 * Unless that is 0 the reader is then on the block, with `columns` loaded. */
guint tl_matcher_match_block(const TlMatcher *matcher, TlEventReader *reader, guint index, TlBlockColumns columns,
                             guint16 *rows);

/* Fails if a regular expression gave up, which makes the matches so far worthless. */
gboolean tl_matcher_check(const TlMatcher *matcher, GError **error);

/* The flags of tl_matcher_get_types() alone. `filter` may be NULL. */
guint8 *tl_filter_dup_types(const TlFilter *filter, TlTrace *trace, TlInputPlace *place, GError **error);
