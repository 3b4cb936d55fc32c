/* The inside of TlRequests, for the files of this folder. */
#pragma once

#include "analysis/gc/gc.h"
#include "analysis/requests/routes/percentiles.h"
#include "analysis/requests/waterfall.h"
#include "analysis/sort.h"
#include "base/hash.h"
#include "base/percentile.h"
#include "base/sort/spill.h"
#include "facts/coverage.h"

/* Where the encoded waterfall of a call outside any request lies. */
typedef struct {
    gint64 start;
    TlStretch seen;
    guint64 detail;
    guint32 detail_size;
} TlLooseCall;

/* A URL without its query string. For the lines of logs, its ids are replaced already. */
typedef struct {
    const char *text; /* NULL for entry 0, which stands for unknown URLs */
    guint32 n_lines;
} TlRequestPath;

/* A source and process that has requests. */
typedef struct {
    TlCoverageScope scope;
    gboolean is_error_log; /* it lists only what HTTP.sys refused or dropped */
} TlRequestServer;

typedef struct {
    gint64 lasted;
    guint64 number;
} TlSlowRequest;

typedef struct TlLogLines TlLogLines;

/* What is still used once they are built must be in builder/memo.c too. */
struct TlRequests {
    const TlTrace *trace;
    const TlCatalog *catalog;
    const TlSchedule *schedule; /* NULL if the trace has no requests or calls, like the next */
    const TlGc *gc;
    GArray *list;             /* TlRequest */
    TlLogLines *lines;        /* or NULL. In the end it takes over the requests of `list` */
    guint32 count;            /* of those that have their numbers */
    GArray *reach;            /* for each run of TL_REQUESTS_RUN requests, the latest end up to and in it */
    GArray *slowest;          /* TlSlowRequest: the TL_N_SLOWEST that lasted longest, the slowest first */
    TlPercentiles *durations; /* by route, while requests get their numbers */
    GArray *loose_calls;      /* TlLooseCall, in order of their starts */
    GArray *paths;            /* TlRequestPath */
    GHashTable *path_numbers;
    GArray *routes; /* TlRequestRoute */
    TlIdMap route_numbers;
    TlIdMap callees;  /* request numbers, by a hash of their trace id and parent span */
    GPtrArray *names; /* of steps; entry 0 is NULL */
    GHashTable *name_numbers;
    TlIdMap interned_numbers; /* the same, by the address of the name */
    GPtrArray *machines;
    guint16 *source_machines;
    guint8 *is_machine_named; /* by machine: a file tells its host name */
    GArray *servers;          /* TlRequestServer */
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
    GArray *resolved_stacks; /* TlResolvedStack */
};

#define TL_REQUESTS_RUN 64
#define TL_N_SLOWEST 20
#define TL_MIN_FOR_MEDIAN 3 /* with fewer requests on a route, nothing is usual */

TlRequests *tl_requests_new(const TlTrace *trace);
void tl_requests_free(TlRequests *requests);
gpointer tl_requests_transfer(TlMemoFile *file, TlTrace *trace, gpointer result); /* as in TlMemo */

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

/* The number of a path, which is added if it is new. */
guint32 tl_requests_add_path(TlRequests *requests, const char *text);

/* Sets `url`, `path` and `path_number`. */
void tl_requests_set_url(TlRequests *requests, TlRequest *request, const char *url);

/* The part of a URL between its host and its query string. */
const char *tl_url_find_path(const char *url, gsize *length);

/* The number in a site's name, which is 1 in the events of IIS and W3SVC1 in its log. NULL if there is none. */
const char *tl_site_find_id(const char *site);

/* FALSE if their files name different machines. */
gboolean tl_requests_may_share_machine(const TlRequests *requests, const TlRequest *a, const TlRequest *b);

/* Adds what `other`, which is the same request in another file or layer, says and `request` does not. */
void tl_requests_add_details(TlRequests *requests, TlRequest *request, const TlRequest *other);

/* The steps of tl_requests_finish(). Requests get their numbers in this order, once they have outcomes and routes. */
int tl_request_compare_starts(const void *first, const void *second);
void tl_requests_set_outcome(TlRequests *requests, TlRequest *request);
void tl_requests_give_number(TlRequests *requests, const TlRequest *request);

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

/* Fills in `usual` of the requests of `list`; and, once all have their numbers, each route's median. */
gboolean tl_requests_find_usual_times(TlRequests *requests, const TlTask *task, GError **error);
gboolean tl_requests_find_medians(TlRequests *requests, GError **error);

/* By nearest rank, of `count` sorted values; TL_NO_TIME if there are none. */
static inline gint64 tl_percentile(const gint64 *sorted, guint count, guint percent)
{
    return count > 0 ? sorted[tl_percentile_rank(count, percent)] : TL_NO_TIME;
}
