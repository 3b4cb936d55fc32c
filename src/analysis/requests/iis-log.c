/* The IIS log has no request id, and is written some time after the request ends. So a record belongs to the earliest
 * request not yet logged that has its machine, path and status, ended shortly before, and took no longer than the
 * record says. */
#include "analysis/requests/store.h"

#include "base/hash.h"

#define MAX_DELAY (120 * TL_NS_PER_SECOND) /* the log is flushed once a minute */
#define MAX_LEAD TL_NS_PER_SECOND
#define CLOCK_TICK (17 * TL_NS_PER_MS) /* the log's durations come from the coarse clock */
#define MAX_TRIES 256

/* The requests with one key, in order of their ends. Entries are indexes plus 1. */
typedef struct {
    TlIdMap heads;
    guint32 *next;
} Queues;

static guint64 get_key(const TlRequest *request, gboolean with_url)
{
    guint64 hash = tl_hash_mix(request->machine, (guint64)request->status << 16);
    gsize length = 0;
    const char *path = with_url && request->url != NULL ? tl_url_find_path(request->url, &length) : NULL;
    g_autofree char *plain = path != NULL ? g_uri_unescape_segment(path, path + length, NULL) : NULL;
    if (plain != NULL)
        length = strlen(path = plain);
    /* The log writes a space as a plus. */
    for (gsize i = 0; i < length; i++)
        hash = tl_hash_mix(hash, path[i] == ' ' ? '+' : (guint8)g_ascii_tolower(path[i]));
    return hash;
}

static int compare_ends(gconstpointer first, gconstpointer second)
{
    return tl_compare_times(&((const TlRequest *)first)->end, &((const TlRequest *)second)->end);
}

static TlRequest *take_match(TlRequests *requests, Queues *queues, const TlRequest *record, gboolean with_url)
{
    guint64 key = get_key(record, with_url);
    guint32 head = tl_id_map_get(&queues->heads, key), *link = &head;
    TlRequest *match = NULL;
    for (guint tries = 0; *link != 0 && match == NULL && tries < MAX_TRIES;) {
        TlRequest *request = &g_array_index(requests->list, TlRequest, *link - 1);
        if (request->end > record->end + MAX_LEAD)
            break;
        gboolean is_stale = request->end < record->end - MAX_DELAY;
        if (!is_stale && request->end - request->start <= record->end - record->start + CLOCK_TICK &&
            (request->method == NULL || request->method == record->method))
            match = request;
        if (is_stale || match != NULL) {
            *link = queues->next[*link];
        } else {
            link = &queues->next[*link];
            tries++;
        }
    }
    tl_id_map_set(&queues->heads, key, head);
    return match;
}

static gboolean goes_on(guint step, const TlTask *task)
{
    return step % 4096 != 0 || tl_task_check(task, NULL);
}

gboolean tl_requests_add_logged(TlRequests *requests, const GArray *logged, gboolean adds_others, const TlTask *task,
                                GError **error)
{
    if (logged->len == 0)
        return TRUE;
    if (!tl_sort_array(requests->list, compare_ends, task, error))
        return FALSE;
    Queues queues = {.next = g_new0(guint32, requests->list->len + 1)};
    for (guint32 number = requests->list->len; number > 0 && goes_on(number, task); number--) {
        guint64 key = get_key(tl_requests_get_one(requests, number), TRUE);
        queues.next[number] = tl_id_map_get(&queues.heads, key);
        tl_id_map_set(&queues.heads, key, number);
    }
    for (guint i = 0; i < logged->len && goes_on(i, task); i++) {
        const TlRequest *record = &g_array_index(logged, TlRequest, i);
        TlRequest *match = take_match(requests, &queues, record, TRUE);
        /* A request that began before the trace has no URL to match by. */
        if (match == NULL)
            match = take_match(requests, &queues, record, FALSE);
        if (match == NULL) {
            if (adds_others)
                g_array_append_vals(requests->list, record, 1);
            continue;
        }
        match->layers |= record->layers;
        match->client = match->client != NULL ? match->client : record->client;
        match->site = match->site != NULL ? match->site : record->site;
        if (record->has_win32_status) {
            match->win32_status = record->win32_status;
            match->has_win32_status = true;
        }
        if (match->bytes_sent < 0) {
            match->bytes_sent = record->bytes_sent;
            match->bytes_received = record->bytes_received;
        }
    }
    tl_id_map_clear(&queues.heads);
    g_free(queues.next);
    return tl_task_check(task, error);
}
