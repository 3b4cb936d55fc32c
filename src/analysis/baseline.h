/* What a trace, or a range of it, is compared with. */
#pragma once

#include "query/engine/definition.h"
#include "query/engine/query.h"

/* How counts and sums are given in a comparison. */
typedef enum {
    TL_SCALE_PER_SECOND,
    TL_SCALE_PER_REQUEST,
    TL_SCALE_TOTALS,
    TL_N_SCALES,
} TlScale;

typedef struct {
    TlTrace *trace; /* NULL if there is no baseline */
    gint64 start;   /* TL_NO_TIME for an open end */
    gint64 end;
    TlScale scale;
} TlBaseline;

/* A copy has its own reference to the trace. */
TlBaseline tl_baseline_copy(const TlBaseline *baseline);
void tl_baseline_clear(TlBaseline *baseline);

gboolean tl_baseline_equal(const TlBaseline *a, const TlBaseline *b);

/* Sets `ratio` to the requests within `filter` for each of the baseline's, or to 0 if either side has none. */
gboolean tl_baseline_compare_load(const TlBaseline *baseline, TlTrace *trace, const TlFilter *filter, double *ratio,
                                  const TlTask *task, GError **error);

/* The filter for the baseline's side: `filter` with the baseline's times. Process ids differ between recordings, so a
 * filter for one process takes that process's counterpart, and `notes`, which may be NULL, gets a new sentence on it.
 */
TlFilter *tl_baseline_dup_filter(const TlBaseline *baseline, TlTrace *trace, const TlFilter *filter, GPtrArray *notes);

/* Whether there is a baseline, and it can have what the filter chooses. It cannot have one request or activity; `notes`
 * then gets a sentence. */
gboolean tl_baseline_applies(const TlBaseline *baseline, const TlFilter *filter, GPtrArray *notes);

/* Sets the members of `query` that scale a table's figures. Call it after the rows of both sides have been selected.
 * Where the baseline's scale has nothing to divide by, it takes the next that has, and adds a sentence to `notes`. */
gboolean tl_baseline_scale_query(const TlBaseline *baseline, const TlTableDefinition *table, TlTrace *trace,
                                 const TlFilter *filter, TlQuery *query, GPtrArray *notes, const TlTask *task,
                                 GError **error);

/* Replaces `*table` with its comparison with `before`, which has the same columns. `scaling` is from the function
 * above. A row that only the baseline has gets the id TL_NO_ROW. */
gboolean tl_baseline_compare_tables(TlTrace *trace, TlTable **table, TlTable *before, const TlQuery *scaling,
                                    const TlTask *task, GError **error);
