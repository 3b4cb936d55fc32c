/* The inside of TlRequests, for the files of this folder. */
#pragma once

#include "analysis/gc/gc.h"
#include "analysis/requests/waterfall.h"
#include "analysis/sort.h"
#include "base/hash.h"
#include "base/percentile.h"
#include "base/sort/spill.h"
#include "facts/coverage.h"

/* Where the encoded waterfall of a call outside any request lies. */
typedef struct {
    gint64 start;
    guint64 detail;
    guint32 detail_size;
} TlLooseCall;

struct TlRequests {
    const TlTrace *trace;
    const TlCatalog *catalog;
    const TlSchedule *schedule; /* NULL if the trace has no requests or calls, like the next */
    const TlGc *gc;
    GArray *list;        /* TlRequest */
    GArray *reach;       /* for each run of TL_REQUESTS_RUN requests, the latest end up to and in it */
    GArray *loose_calls; /* TlLooseCall, in order of their starts */
    GArray *paths;       /* TlRequestPath */
    GHashTable *path_numbers;
    GArray *routes; /* TlRequestRoute */
    TlIdMap route_numbers;
    TlIdMap callees;  /* request numbers, by a hash of their trace id and parent span */
    GPtrArray *names; /* of steps; entry 0 is NULL */
    GHashTable *name_numbers;
    TlIdMap interned_numbers; /* the same, by the address of the name */
    GPtrArray *machines;
    guint16 *source_machines;
    GArray *servers; /* TlCoverageScope: each source and process that has requests */
    TlIdMap server_numbers;
    gboolean has_pool_events;
    gboolean lacks_events;
    gboolean may_lack_events; /* it is a selection by more than time */
    GArray *thread_uses;      /* this and the next two are those of path/blame.h */
    GArray *pool_threads;
    GArray *connection_waits;
    GArray *throttling; /* TlThrottledTime; NULL if the trace has no requests or calls */
    GStringChunk *strings;
    TlSpill *details;
};

#define TL_REQUESTS_RUN 64
#define TL_MIN_FOR_MEDIAN 3 /* with fewer requests on a route, nothing is usual */

TlRequests *tl_requests_new(const TlTrace *trace);
void tl_requests_free(TlRequests *requests);

/* The number of a name in `names`, or 0 if it is absent. */
guint32 tl_requests_find_name(const TlRequests *requests, const char *name);

/* The same, but faster, and only for what tl_requests_intern() has returned. Other text gives 0. */
guint32 tl_requests_find_interned(const TlRequests *requests, const char *text);

/* A copy among `names`, which lasts as long as the requests. NULL stays NULL. */
const char *tl_requests_intern(TlRequests *requests, const char *text);

/* The scope whose coverage says when the events of a request were recorded. */
TlCoverageScope tl_request_get_scope(const TlRequest *request, guint32 source);

/* Sets `seen`, and lists its server. FALSE if it lies wholly outside a saved slice, and so is to be left out. */
gboolean tl_requests_admit(TlRequests *requests, TlRequest *request, guint32 source);

/* Sets `url` and `path`. */
void tl_requests_set_url(TlRequests *requests, TlRequest *request, const char *url);

/* The part of a URL between its host and its query string. */
const char *tl_url_find_path(const char *url, gsize *length);

/* Sorts them, and works out outcomes, routes and medians. */
gboolean tl_requests_finish(TlRequests *requests, const TlTask *task, GError **error);

/* Makes an empty waterfall, and empties one for its next use. */
TlWaterfall *tl_waterfall_new_empty(void);
void tl_waterfall_empty(TlWaterfall *waterfall);

/* Appends it to `details`, and says where in `request`. Its steps' names must be among `names`. */
gboolean tl_waterfall_store(const TlWaterfall *waterfall, TlRequests *requests, TlRequest *request, GByteArray *scratch,
                            GError **error);

/* Fills it as it was stored: without GC pauses and depths. */
gboolean tl_waterfall_load(TlWaterfall *waterfall, const TlRequests *requests, const TlRequest *request,
                           GError **error);

/* The same as tl_waterfall_new() gives. */
gboolean tl_waterfall_load_whole(TlWaterfall *waterfall, const TlRequests *requests, guint32 number, GError **error);

/* Joins the records of the IIS log, given as TlRequests in time order, to the requests that they describe, and adds the
 * others if `adds_others`. */
gboolean tl_requests_add_logged(TlRequests *requests, const GArray *logged, gboolean adds_others, const TlTask *task,
                                GError **error);

/* Fills in each route's median and each request's `usual`. */
gboolean tl_requests_find_medians(TlRequests *requests, const TlTask *task, GError **error);

/* By nearest rank, of `count` sorted values; TL_NO_TIME if there are none. */
static inline gint64 tl_percentile(const gint64 *sorted, guint count, guint percent)
{
    return count > 0 ? sorted[tl_percentile_rank(count, percent)] : TL_NO_TIME;
}
