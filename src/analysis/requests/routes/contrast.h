/* Compares each route's slow requests with its typical ones, and lists what differs most.
 *
 * Only requests that the trace has whole are compared. The slow ones are the slowest tenth, or the slowest ten if those
 * are more, provided that they took half as long again as the median. The typical ones are the others between the first
 * and third quartile. Each side's figure is its mean time per request in a cause, a step or a method. Those overlap:
 * the same time can be listed as a step, and again as its cause.
 */
#pragma once

#include "analysis/requests/list.h"

/* `list` is one of list.h. The routes that lose the most time come first, and within each the greatest differences. A
 * row's id is the number of the slow request that shows its difference best.
 *
 * `note` gets a new, translated sentence on the routes that have no rows, or NULL. */
TlTable *tl_requests_contrast(TlTrace *trace, const GArray *list, char **note, const TlTask *task, GError **error);

/* The translated label for a word of the column `kind`. */
const char *tl_contrast_get_kind_label(const char *word);

typedef struct {
    gint64 duration;
    guint32 number;
    guint32 route;
} TlTimedRequest;

/* One or more requests of a route, the quickest first. */
typedef struct {
    TlTrace *trace;
    const TlTimedRequest *first;
    guint count;
} TlRequestRun;

/* The same rows for two runs, which may be of different traces. It lists every increase, however small, and leaves out
 * machines and HTTP methods. `gap` gets the difference between their mean durations. */
TlTable *tl_requests_contrast_runs(TlRequestRun slow, TlRequestRun typical, gint64 *gap, const TlTask *task,
                                   GError **error);
