#include "analysis/requests/logs/lines.h"

#include "analysis/activities/slice-context.h"
#include "base/long-array.h"
#include "base/sort/sorter.h"
#include "base/text.h"

/* The kernel maps about 64 KiB for each page that is read. */
#define REQUESTS_IN_A_REGION 256
#define MAX_RESIDENT_REGIONS 256
#define MAX_REQUESTS (G_MAXINT - 1)
#define BATCH_BYTES (2 << 20)
#define N_BATCHES 16 /* enough to go on with while the storing thread sorts */
#define LINES_AHEAD 256
#define IS_IN_LIST (1U << 31)

typedef struct {
    gint64 start;
    guint64 position;
    guint64 texts; /* the offset of its client, path and URL, which follow each other. The URL is left out if equal */
    gint64 bytes_sent;
    gint64 bytes_received;
    guint32 duration_ms;
    guint32 route; /* until the merge, the number of its path */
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
    guint8 outcome;
    bool has_url : 1;
    bool has_query : 1;
    bool has_win32_status : 1;
} Line;

/* A record of the sorter, which compares bytes: both members are big-endian. */
typedef struct {
    guint64 start;
    guint32 index;
} __attribute__((packed)) SortKey;

struct TlLogLines {
    TlRouteCounter *counter;
    guint32 n_added;
    GString *batch; /* each Line is followed by its texts, and has their size in `texts` */

    /* One thread stores the full batches, and puts them among the spare ones. Until it ends, the next five are its own.
     */
    GThreadPool *storer;
    GAsyncQueue *spare_batches;
    GError *error;
    TlSorter *sorter;
    GString *record;
    TlLongArray lines; /* Line, as they were added */
    TlLongArray texts;
    TlLongArray order; /* guint32, by number: an index of `lines`, or with IS_IN_LIST one of `list` */
    GArray *list;      /* TlRequest: those that are no lines */
    TlRequest blank;   /* copying this is several times as fast as an initializer */

    /* TlRequest, by number. A region is filled when one of its requests is first lent. */
    TlLongArray lent;
    gsize *is_filled;

    /* Reading sheds the arrays whenever it has touched so many regions. */
    gint *touched_in; /* for each region, the round in which it was last read */
    gint round;
    gint n_touched;
};

static void store_batch(gpointer item, gpointer data)
{
    GString *batch = item;
    TlLogLines *lines = data;
    for (const char *at = batch->str; at < batch->str + batch->len && lines->error == NULL;) {
        Line line;
        memcpy(&line, at, sizeof line);
        gsize size = line.texts;
        line.texts = lines->texts.len;
        tl_long_array_append_many(&lines->texts, at + sizeof line, size);
        at += sizeof line + size;
        SortKey key = {GUINT64_TO_BE((guint64)line.start ^ (guint64)G_MININT64),
                       GUINT32_TO_BE((guint32)tl_long_array_append(&lines->lines, &line))};
        tl_text_append(g_string_truncate(lines->record, 0), (const char *)&key, sizeof key);
        tl_sorter_add(lines->sorter, 0, lines->record, &lines->error);
    }
    g_async_queue_push(lines->spare_batches, g_string_truncate(batch, 0));
}

static void free_batch(gpointer batch)
{
    g_string_free(batch, TRUE);
}

TlLogLines *tl_log_lines_new(const TlTask *task)
{
    TlLogLines *lines = g_new(TlLogLines, 1);
    *lines = (TlLogLines){.counter = tl_route_counter_new(),
                          .batch = g_string_new(NULL),
                          .storer = g_thread_pool_new(store_batch, lines, 1, FALSE, NULL),
                          .spare_batches = g_async_queue_new_full(free_batch),
                          .sorter = tl_sorter_new(G_MAXUINT64, task),
                          .record = g_string_new(NULL),
                          .lines = {sizeof(Line)},
                          .texts = {1},
                          .order = {sizeof(guint32)},
                          .blank = {.queued = TL_NO_TIME, .cause = TL_CAUSE_UNEXPLAINED, .usual = TL_NO_TIME},
                          .lent = {sizeof(TlRequest)},
                          .round = 1};
    for (guint i = 1; i < N_BATCHES; i++)
        g_async_queue_push(lines->spare_batches, g_string_new(NULL));
    return lines;
}

/* Waits until all lines are stored. */
static void end_adding(TlLogLines *lines)
{
    g_thread_pool_free(g_steal_pointer(&lines->storer), FALSE, TRUE);
    store_batch(lines->batch, lines);
    g_async_queue_unref(lines->spare_batches);
    tl_route_counter_free(lines->counter);
}

void tl_log_lines_free(TlLogLines *lines)
{
    if (lines->storer != NULL)
        end_adding(lines);
    g_clear_error(&lines->error);
    tl_sorter_free(lines->sorter);
    g_string_free(lines->record, TRUE);
    tl_long_array_clear(&lines->lines);
    tl_long_array_clear(&lines->texts);
    tl_long_array_clear(&lines->order);
    g_clear_pointer(&lines->list, g_array_unref);
    tl_long_array_clear(&lines->lent);
    g_free(lines->is_filled);
    g_free(lines->touched_in);
    g_free(lines);
}

gboolean tl_log_lines_add(TlLogLines *lines, TlRequests *requests, const TlRequest *request, GError **error)
{
    if (lines->n_added++ >= MAX_REQUESTS - requests->list->len)
        return tl_fail(error, TL_ERROR_LIMIT, _("The logs have more than the %d requests that can be analysed at once"),
                       MAX_REQUESTS);
    const char *client = request->client != NULL ? request->client : "";
    const char *url = request->url != NULL ? request->url : "";
    gsize path_length = (gsize)(strchrnul(url, '?') - url);
    Line line = {
        .start = request->start,
        .position = request->first_event,
        .bytes_sent = request->bytes_sent,
        .bytes_received = request->bytes_received,
        .duration_ms = (guint32)((request->end - request->start) / TL_NS_PER_MS),
        .route = request->url != NULL ? tl_route_counter_add(lines->counter, requests, url, path_length) : 0,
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
        .outcome = request->outcome,
        .has_url = request->url != NULL,
        .has_query = url[path_length] != '\0',
        .has_win32_status = request->has_win32_status,
    };
    gsize url_size = line.has_query ? strlen(url) + 1 : 0;
    line.texts = line.client_length + 1 + path_length + 1 + url_size;
    char *out = mempcpy(tl_text_reserve(lines->batch, sizeof line + line.texts), &line, sizeof line);
    out = mempcpy(mempcpy(out, client, line.client_length + 1U), url, path_length);
    *out++ = '\0';
    tl_text_set_end(lines->batch, mempcpy(out, url, url_size));
    if (lines->batch->len >= BATCH_BYTES) {
        g_thread_pool_push(lines->storer, lines->batch, NULL);
        lines->batch = g_async_queue_pop(lines->spare_batches);
    }
    return TRUE;
}

static void expand_line(const TlLogLines *lines, const TlRequests *requests, const Line *line, TlRequest *request)
{
    const char *client = (const char *)lines->texts.data + line->texts;
    const char *path = line->has_url ? client + line->client_length + 1 : NULL;
    gint64 end = line->start + line->duration_ms * TL_NS_PER_MS;
    /* Lines are read nearly in their order, but not so nearly that the processor sees it. */
    __builtin_prefetch((const char *)line + LINES_AHEAD * sizeof *line);
    __builtin_prefetch((const char *)line + LINES_AHEAD * sizeof *line + sizeof *line / 2);
    *request = lines->blank;
    request->start = request->seen.start = line->start;
    request->end = request->seen.end = end;
    request->first_event = line->position;
    request->method = requests->names->pdata[line->method];
    request->url = line->has_query ? path + line->path_length + 1 : path;
    request->path = path;
    request->bytes_sent = line->bytes_sent;
    request->bytes_received = line->bytes_received;
    request->route = line->route;
    request->source = line->source;
    request->machine = requests->source_machines[line->source];
    request->status = line->status;
    request->substatus = line->substatus;
    request->layers = line->layers;
    request->flags = line->flags;
    request->outcome = line->outcome;
    request->has_win32_status = line->has_win32_status;
    request->win32_status = line->win32_status;
    request->client = line->client_length > 0 ? client : NULL;
    request->site = requests->names->pdata[line->site];
    request->failure = requests->names->pdata[line->failure];
    tl_slice_clip(requests->trace, line->source, &request->seen);
}

static void shed(const TlLogLines *lines)
{
    tl_long_array_shed(&lines->lines);
    tl_long_array_shed(&lines->texts);
    tl_long_array_shed(&lines->order);
    tl_long_array_shed(&lines->lent);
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
        tl_long_array_append(&merge->lines->order, &(guint32){merge->n_merged | IS_IN_LIST});
    }
}

static gboolean merge_line(const guint8 *record, gsize size, gpointer data, GError **error)
{
    Merge *merge = data;
    TlLogLines *lines = merge->lines;
    SortKey key;
    memcpy(&key, record, sizeof key);
    guint32 index = GUINT32_FROM_BE(key.index);
    Line *line = &tl_long_array_index(&lines->lines, Line, index);
    TlRequest request;
    expand_line(lines, merge->requests, line, &request);
    request.path_number = line->route;
    request.route = 0;
    tl_route_inference_apply(merge->routes, &request);
    line->route = request.route;
    merge_list(merge, &request);
    tl_requests_give_number(merge->requests, &request);
    if (tl_long_array_append(&lines->order, &index) % (REQUESTS_IN_A_REGION * MAX_RESIDENT_REGIONS) == 0)
        shed(lines);
    return TRUE;
}

gboolean tl_log_lines_merge(TlLogLines *lines, TlRequests *requests, TlRouteInference *routes, GError **error)
{
    end_adding(lines);
    if (lines->error != NULL) {
        g_propagate_error(error, g_steal_pointer(&lines->error));
        return FALSE;
    }
    Merge merge = {lines, requests, routes};
    if (!tl_sorter_drain(lines->sorter, merge_line, &merge, error))
        return FALSE;
    merge_list(&merge, NULL);
    g_clear_pointer(&lines->sorter, tl_sorter_free);
    lines->list = requests->list;
    requests->list = g_array_new(FALSE, FALSE, sizeof(TlRequest));
    tl_long_array_allocate(&lines->lent, lines->order.len);
    lines->is_filled = g_new0(gsize, lines->order.len / REQUESTS_IN_A_REGION + 1);
    lines->touched_in = g_new0(gint, lines->order.len / REQUESTS_IN_A_REGION + 1);
    return TRUE;
}

static void touch_region(TlLogLines *lines, guint32 region)
{
    gint *touched_in = &lines->touched_in[region], round = g_atomic_int_get(&lines->round);
    if (G_LIKELY(g_atomic_int_get(touched_in) == round))
        return;
    g_atomic_int_set(touched_in, round);
    if ((guint)g_atomic_int_add(&lines->n_touched, 1) % MAX_RESIDENT_REGIONS == MAX_RESIDENT_REGIONS - 1) {
        g_atomic_int_inc(&lines->round);
        shed(lines);
    }
}

void tl_log_lines_copy(const TlRequests *requests, guint32 index, TlRequest *copy)
{
    TlLogLines *lines = requests->lines;
    touch_region(lines, index / REQUESTS_IN_A_REGION);
    guint32 place = tl_long_array_index(&lines->order, guint32, index);
    if (place & IS_IN_LIST)
        *copy = g_array_index(lines->list, TlRequest, place & ~IS_IN_LIST);
    else
        expand_line(lines, requests, &tl_long_array_index(&lines->lines, Line, place), copy);
}

const TlRequest *tl_log_lines_get(const TlRequests *requests, guint32 index)
{
    TlLogLines *lines = requests->lines;
    guint32 region = index / REQUESTS_IN_A_REGION, first = region * REQUESTS_IN_A_REGION;
    touch_region(lines, region);
    if (g_once_init_enter(&lines->is_filled[region])) {
        for (guint32 i = first; i < MIN(first + REQUESTS_IN_A_REGION, lines->order.len); i++)
            tl_log_lines_copy(requests, i, &tl_long_array_index(&lines->lent, TlRequest, i));
        g_once_init_leave(&lines->is_filled[region], TRUE);
    }
    return &tl_long_array_index(&lines->lent, TlRequest, index);
}
