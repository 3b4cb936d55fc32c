#include "analysis/requests/logs/matcher.h"

#include "base/search.h"

#define MAX_DELAY (120 * TL_NS_PER_SECOND) /* IIS writes its log to ETW up to a minute late */
#define CLOCK_TICK (17 * TL_NS_PER_MS)     /* the times of logs and failed-request files come from the coarse clock */
#define TOLERANCE (2 * CLOCK_TICK)
#define RESOLUTION TL_NS_PER_SECOND /* a line of a file gives only the second in which its request ended */
#define MAX_TRIES 1024

typedef struct {
    guint64 key;
    gint64 end;
    guint32 index; /* in the list of requests */
    guint32 next;  /* its own place while it is free; or else a later one, with none free between them */
} Candidate;

struct TlLogMatcher {
    TlRequests *requests;
    GArray *candidates; /* by key and then end, and an extra one that is never taken */
    TlStretch range;
};

/* Whether its only time is that at which IIS logged it to ETW. */
static gboolean is_late(const TlRequest *request)
{
    return request->layers == TL_LAYER_BIT(TL_LAYER_IIS_LOG);
}

static guint64 hash_path(const char *url)
{
    gsize length = 0;
    const char *path = url != NULL ? tl_url_find_path(url, &length) : NULL;
    g_autofree char *plain =
        length > 0 && memchr(path, '%', length) != NULL ? g_uri_unescape_segment(path, path + length, NULL) : NULL;
    if (plain != NULL)
        length = strlen(path = plain);
    guint64 hash = 0;
    /* The log writes a space as a plus. */
    for (gsize i = 0; i < length; i++)
        hash = tl_hash_mix(hash, path[i] == ' ' ? '+' : (guint8)g_ascii_tolower(path[i]));
    return hash;
}

static int compare_candidates(gconstpointer first, gconstpointer second)
{
    const Candidate *a = first, *b = second;
    return a->key != b->key ? (a->key > b->key ? 1 : -1) : tl_compare_times(&a->end, &b->end);
}

TlLogMatcher *tl_log_matcher_new(TlRequests *requests, const TlTask *task, GError **error)
{
    g_autoptr(TlLogMatcher) matcher = g_new(TlLogMatcher, 1);
    *matcher = (TlLogMatcher){requests, g_array_new(FALSE, FALSE, sizeof(Candidate)), {G_MAXINT64, G_MININT64}};
    for (guint32 i = 0; i < requests->list->len; i++) {
        const TlRequest *request = &g_array_index(requests->list, TlRequest, i);
        Candidate candidate = {hash_path(request->url) + is_late(request), request->end, i};
        g_array_append_val(matcher->candidates, candidate);
        matcher->range.start = MIN(matcher->range.start, request->end - MAX_DELAY);
        matcher->range.end = MAX(matcher->range.end, request->end + MAX_DELAY);
    }
    if (!tl_sort_array(matcher->candidates, compare_candidates, task, error))
        return NULL;
    g_array_append_vals(matcher->candidates, &(Candidate){G_MAXUINT64, G_MAXINT64}, 1);
    for (guint32 i = 0; i < matcher->candidates->len; i++)
        g_array_index(matcher->candidates, Candidate, i).next = i;
    return g_steal_pointer(&matcher);
}

void tl_log_matcher_free(TlLogMatcher *matcher)
{
    g_array_unref(matcher->candidates);
    g_free(matcher);
}

TlStretch tl_log_matcher_get_range(const TlLogMatcher *matcher)
{
    return matcher->range;
}

static gboolean differ(const char *first, const char *second)
{
    return first != NULL && second != NULL && !g_str_equal(first, second);
}

/* An IPv6 address may end in the number of an interface. */
static gboolean clients_differ(const TlRequest *a, const TlRequest *b)
{
    if (a->client == NULL || b->client == NULL)
        return FALSE;
    gsize length = strcspn(a->client, "%");
    return length != strcspn(b->client, "%") || strncmp(a->client, b->client, length) != 0 ||
           (a->client_port != 0 && b->client_port != 0 && a->client_port != b->client_port);
}

static gboolean details_fit(const TlRequests *requests, const TlRequest *request, const TlRequest *record)
{
    /* The log of IIS has a request whose connection HTTP.sys dropped, but with an error. */
    if (request->layers == TL_LAYER_BIT(TL_LAYER_HTTP_ERROR_LOG) && record->has_win32_status &&
        record->win32_status == 0)
        return FALSE;
    return (request->status == 0 || record->status == 0 || request->status == record->status) &&
           !differ(request->method, record->method) && !clients_differ(request, record) &&
           !differ(tl_site_find_id(request->site), tl_site_find_id(record->site)) &&
           (is_late(record) ? request->machine == record->machine
                            : tl_requests_may_share_machine(requests, request, record));
}

static gboolean time_fits(const TlCatalog *catalog, const TlRequest *request, const TlRequest *record,
                          gboolean is_strict)
{
    gint64 taken = tl_request_get_duration(record), seen = request->end - request->start;
    if (taken == TL_NO_TIME) {
        gboolean is_refusal = record->flags & TL_REQUEST_ABORTED;
        gboolean broke_off = request->flags & (TL_REQUEST_ABORTED | TL_REQUEST_NO_END) ||
                             (request->client_port != 0 && record->client_port != 0);
        if (is_strict && request->url == NULL)
            return FALSE;
        return (is_late(request) || request->start <= record->end + RESOLUTION + TOLERANCE) &&
               (!is_strict || (is_refusal ? broke_off : request->end <= record->end + RESOLUTION + TOLERANCE));
    }
    if (seen > taken + TOLERANCE || (is_late(request) && seen != taken))
        return FALSE;
    if (!is_strict || is_late(request))
        return TRUE;
    gint64 traced = request->end - tl_catalog_get_source(catalog, request->source)->start;
    if (request->url == NULL && taken < traced - TOLERANCE)
        return FALSE;
    if (is_late(record))
        return seen >= taken - TOLERANCE;
    if (request->flags & TL_REQUEST_NO_END)
        return request->flags & TL_REQUEST_NO_START || (request->start >= record->start - TOLERANCE &&
                                                        request->start <= record->start + RESOLUTION + TOLERANCE);
    return request->end >= record->end - TOLERANCE &&
           (request->flags & TL_REQUEST_NO_START || seen >= taken - TOLERANCE);
}

/* The first free candidate from `place` on. */
static guint32 find_free(Candidate *all, guint32 place)
{
    for (; all[place].next != place; place = all[place].next)
        all[place].next = all[all[place].next].next;
    return place;
}

/* Takes the first request that fits, of those with the key whose ends lie within `ends`. */
static TlRequest *take(TlLogMatcher *matcher, const TlRequest *record, guint64 key, TlStretch ends, gboolean is_strict)
{
    Candidate *all = (Candidate *)matcher->candidates->data, first = {key, ends.start};
    guint32 count = matcher->candidates->len - 1;
    guint32 place = find_free(all, (guint32)TL_PARTITION_POINT(count, i, compare_candidates(&all[i], &first) < 0));
    for (guint tries = 0; place < count && all[place].key == key && all[place].end <= ends.end && tries < MAX_TRIES;
         tries++, place = find_free(all, place + 1)) {
        TlRequest *request = &g_array_index(matcher->requests->list, TlRequest, all[place].index);
        if (time_fits(matcher->requests->catalog, request, record, is_strict) &&
            details_fit(matcher->requests, request, record)) {
            all[place].next = place + 1;
            return request;
        }
    }
    return NULL;
}

static TlRequest *take_match(TlLogMatcher *matcher, const TlRequest *record, gboolean is_strict)
{
    gint64 margin = is_strict ? TOLERANCE : RESOLUTION;
    TlStretch ends = {record->start - margin, record->end + RESOLUTION + margin};
    if (is_late(record))
        ends = (TlStretch){record->end - MAX_DELAY, record->end + RESOLUTION};
    /* IIS works on after HTTP.sys has dropped the connection. */
    if (record->flags & TL_REQUEST_ABORTED && record->status == 0)
        ends.end += MAX_DELAY;
    if (ends.end < matcher->range.start || ends.start > matcher->range.end)
        return NULL;
    guint64 key = hash_path(record->url);
    TlRequest *match = take(matcher, record, key, ends, is_strict);
    if (match == NULL)
        match = take(matcher, record, key + 1, (TlStretch){record->end - margin, record->end + MAX_DELAY}, is_strict);
    /* A request that began before the trace has no URL to match by, so its time must always fit closely. */
    if (match == NULL && !is_late(record))
        ends = (TlStretch){record->end - TOLERANCE, record->end + RESOLUTION + TOLERANCE};
    if (match == NULL)
        match = take(matcher, record, hash_path(NULL), ends, is_strict);
    return match;
}

/* The line tells how long a request took that the trace has only a part of. `seen` stays that part. */
static void complete(TlRequest *request, const TlRequest *line)
{
    gint64 taken = line->end - line->start;
    if (request->layers == TL_LAYER_BIT(TL_LAYER_HTTP_ERROR_LOG)) {
        request->start = line->start;
        request->end = line->end;
        request->seen = line->seen;
    } else if (request->flags & TL_REQUEST_NO_START) {
        request->end = request->flags & TL_REQUEST_NO_END ? MAX(request->end, line->end) : request->end;
        request->start = MIN(request->start, request->end - taken);
    } else if (request->flags & TL_REQUEST_NO_END) {
        request->end = MAX(request->end, request->start + taken);
    }
    request->flags &= (guint8) ~(TL_REQUEST_NO_START | TL_REQUEST_NO_END | TL_REQUEST_UNPAIRED);
}

gboolean tl_log_matcher_join(TlLogMatcher *matcher, const TlRequest *record, gboolean is_strict)
{
    TlRequest *match = matcher->candidates->len > 1 ? take_match(matcher, record, is_strict) : NULL;
    if (match == NULL)
        return FALSE;
    if (!is_late(record)) {
        if (tl_request_get_duration(record) != TL_NO_TIME)
            complete(match, record);
        if (match->url == NULL)
            tl_requests_set_url(matcher->requests, match, record->url);
    }
    if (record->flags & TL_REQUEST_ABORTED) {
        match->flags |= TL_REQUEST_ABORTED;
        match->failure = record->failure;
    }
    tl_requests_add_details(matcher->requests, match, record);
    return TRUE;
}
