/* How the rows of a set are spread over time, by event type. */
#pragma once

#include "query/rows/row-set.h"
#include "query/table/table.h"

#define TL_MAX_BUCKETS 100000

typedef struct {
    gint64 start; /* both included */
    gint64 end;
    guint n_buckets;
    guint n_series;
    guint32 *names;  /* each series' index among the trace's names, commonest first; TL_NO_NAME for all the others */
    guint64 *counts; /* bucket by bucket, one for each series */
    guint64 *totals; /* of each bucket */
    guint64 highest; /* of the totals */
} TlHistogram;

/* `start` and `end` may be TL_NO_TIME, for the filter's or else the trace's. There are at most `max_series` series
 * (1 or more), and fewer than `n_buckets` buckets only if the stretch has fewer nanoseconds. */
TlHistogram *tl_histogram_new(TlRowSet *rows, gint64 start, gint64 end, guint n_buckets, guint max_series,
                              const TlTask *task, GError **error);
void tl_histogram_free(TlHistogram *histogram);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlHistogram, tl_histogram_free)

/* The first time of a bucket. That of bucket `n_buckets` is `end` + 1. */
gint64 tl_histogram_get_bucket_start(const TlHistogram *histogram, guint bucket);

/* The bucket of a time, or the nearest. */
guint tl_histogram_find_bucket(const TlHistogram *histogram, gint64 time);

/* A row for each bucket: `start_ms`, `end_ms` (the next one's start), `count` and `by_type`. */
TlTable *tl_histogram_new_table(const TlHistogram *histogram, TlTrace *trace);
