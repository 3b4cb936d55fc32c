#include "analysis/requests/logs/lines.h"

#include "analysis/activities/slice-context.h"
#include "base/long-array.h"
#include "base/sort/sorter.h"
#include "base/text.h"

/* The kernel maps about one region for each page that is read. */
#define REGION_SIZE (64 << 10)
#define REQUESTS_IN_A_REGION (REGION_SIZE / sizeof(TlRequest))
#define MAX_RESIDENT_REGIONS 256
#define MAX_REQUESTS (G_MAXINT - 1)

/* A request while it is being sorted. The sorter compares bytes, so the first two members are big-endian. */
typedef struct {
    guint64 start;
    guint64 position;
    guint64 texts; /* the offset of its client, path and URL, which follow each other. The URL is left out if equal */
    gint64 bytes_sent;
    gint64 bytes_received;
    guint32 duration_ms;
    guint32 path_number;
    guint32 win32_status;
    guint32 method; /* this and the next two are numbers of names */
    guint32 site;
    guint32 failure;
    guint16 source;
    guint16 status;
    guint16 substatus;
    TlLayers layers;
    guint16 client_length;
    guint16 path_length;
    guint8 flags;
    guint8 has_query;
    guint16 has_win32_status;
} Line;

struct TlLogLines {
    TlSorter *sorter;
    guint32 n_lines;
    GString *record;
    TlRouteCounter *counter;
    TlLongArray texts;
    TlLongArray all; /* TlRequest */

    /* Reading sheds both arrays whenever it has touched so many regions of `all`. */
    gint *touched_in; /* for each region, the round in which it was last read */
    gint round;
    gint n_touched;
};

TlLogLines *tl_log_lines_new(const TlTask *task)
{
    TlLogLines lines = {.sorter = tl_sorter_new(G_MAXUINT64, task),
                        .record = g_string_new(NULL),
                        .counter = tl_route_counter_new(),
                        .texts = {1},
                        .all = {sizeof(TlRequest)},
                        .round = 1};
    return g_memdup2(&lines, sizeof lines);
}

void tl_log_lines_free(TlLogLines *lines)
{
    tl_sorter_free(lines->sorter);
    g_string_free(lines->record, TRUE);
    g_clear_pointer(&lines->counter, tl_route_counter_free);
    tl_long_array_clear(&lines->texts);
    tl_long_array_clear(&lines->all);
    g_free(lines->touched_in);
    g_free(lines);
}

static void add_text(TlLogLines *lines, const char *text, gsize length)
{
    tl_long_array_append_many(&lines->texts, text, length);
    tl_long_array_append(&lines->texts, "");
}

gboolean tl_log_lines_add(TlLogLines *lines, TlRequests *requests, const TlRequest *request, GError **error)
{
    if (++lines->n_lines > MAX_REQUESTS - requests->list->len)
        return tl_fail(error, TL_ERROR_LIMIT, _("The logs have more than the %d requests that can be analysed at once"),
                       MAX_REQUESTS);
    const char *client = request->client != NULL ? request->client : "";
    const char *url = request->url != NULL ? request->url : "";
    gsize path_length = strcspn(url, "?");
    Line line = {
        .start = GUINT64_TO_BE((guint64)request->start ^ (guint64)G_MININT64),
        .position = GUINT64_TO_BE(request->first_event),
        .texts = lines->texts.len,
        .bytes_sent = request->bytes_sent,
        .bytes_received = request->bytes_received,
        .duration_ms = (guint32)((request->end - request->start) / TL_NS_PER_MS),
        .path_number = request->url != NULL ? tl_route_counter_add(lines->counter, requests, url, path_length) : 0,
        .win32_status = request->win32_status,
        .method = tl_requests_find_interned(requests, request->method),
        .site = tl_requests_find_interned(requests, request->site),
        .failure = tl_requests_find_interned(requests, request->failure),
        .source = (guint16)request->source,
        .status = request->status,
        .substatus = request->substatus,
        .layers = request->layers,
        .client_length = (guint16)strlen(client),
        .path_length = (guint16)path_length,
        .flags = request->flags,
        .has_query = url[path_length] != '\0',
        .has_win32_status = request->has_win32_status,
    };
    add_text(lines, client, line.client_length);
    add_text(lines, url, line.path_length);
    if (line.has_query)
        add_text(lines, url, strlen(url));
    tl_text_append(g_string_truncate(lines->record, 0), (const char *)&line, sizeof line);
    return tl_sorter_add(lines->sorter, 0, lines->record, error);
}

typedef struct {
    TlLogLines *lines;
    TlRequests *requests;
    TlRouteInference *routes;
    guint n_merged; /* of the list */
} Merge;

/* Appends the requests of the list that come before `limit`, or all that are left if that is NULL. */
static void merge_list(Merge *merge, const TlRequest *limit)
{
    for (const GArray *list = merge->requests->list; merge->n_merged < list->len; merge->n_merged++) {
        TlRequest *request = &g_array_index(list, TlRequest, merge->n_merged);
        if (limit != NULL && tl_request_compare_starts(request, limit) > 0)
            return;
        tl_requests_give_number(merge->requests, request);
        tl_long_array_append(&merge->lines->all, request);
    }
}

static gboolean merge_line(const guint8 *record, gsize size, gpointer data, GError **error)
{
    Merge *merge = data;
    TlRequests *requests = merge->requests;
    Line line;
    memcpy(&line, record, sizeof line);
    const char *client = (const char *)merge->lines->texts.data + line.texts;
    const char *path = line.path_number != 0 ? client + line.client_length + 1 : NULL;
    gint64 start = (gint64)(GUINT64_FROM_BE(line.start) ^ (guint64)G_MININT64);
    gint64 end = start + line.duration_ms * TL_NS_PER_MS;
    TlRequest request = {
        .start = start,
        .end = end,
        .seen = {start, end},
        .first_event = GUINT64_FROM_BE(line.position),
        .method = requests->names->pdata[line.method],
        .url = line.has_query ? path + line.path_length + 1 : path,
        .path = path,
        .queued = TL_NO_TIME,
        .bytes_sent = line.bytes_sent,
        .bytes_received = line.bytes_received,
        .source = line.source,
        .machine = requests->source_machines[line.source],
        .status = line.status,
        .substatus = line.substatus,
        .layers = line.layers,
        .flags = line.flags,
        .cause = TL_CAUSE_UNEXPLAINED,
        .has_win32_status = line.has_win32_status != 0,
        .win32_status = line.win32_status,
        .client = line.client_length > 0 ? client : NULL,
        .site = requests->names->pdata[line.site],
        .failure = requests->names->pdata[line.failure],
        .path_number = line.path_number,
        .usual = TL_NO_TIME,
    };
    tl_slice_clip(requests->trace, line.source, &request.seen);
    tl_requests_set_outcome(requests, &request);
    tl_route_inference_apply(merge->routes, &request);
    merge_list(merge, &request);
    tl_requests_give_number(requests, &request);
    tl_long_array_append(&merge->lines->all, &request);
    return TRUE;
}

gboolean tl_log_lines_merge(TlLogLines *lines, TlRequests *requests, TlRouteInference *routes, GError **error)
{
    g_clear_pointer(&lines->counter, tl_route_counter_free);
    Merge merge = {lines, requests, routes};
    if (!tl_sorter_drain(lines->sorter, merge_line, &merge, error))
        return FALSE;
    merge_list(&merge, NULL);
    g_clear_pointer(&lines->sorter, tl_sorter_free);
    g_array_unref(requests->list);
    requests->list = g_array_new(FALSE, FALSE, sizeof(TlRequest));
    lines->touched_in = g_new0(gint, lines->all.len / REQUESTS_IN_A_REGION + 1);
    return TRUE;
}

const TlRequest *tl_log_lines_get(TlLogLines *lines, guint32 index)
{
    gint *touched_in = &lines->touched_in[index / REQUESTS_IN_A_REGION], round = g_atomic_int_get(&lines->round);
    if (G_UNLIKELY(g_atomic_int_get(touched_in) != round)) {
        g_atomic_int_set(touched_in, round);
        if ((guint)g_atomic_int_add(&lines->n_touched, 1) % MAX_RESIDENT_REGIONS == MAX_RESIDENT_REGIONS - 1) {
            g_atomic_int_inc(&lines->round);
            tl_long_array_shed(&lines->all);
            tl_long_array_shed(&lines->texts);
        }
    }
    return &tl_long_array_index(&lines->all, TlRequest, index);
}
