/* The requests as a memo file. Those of logs are not kept: their records are many times the size of the index, and
 * copying them would save little time. */
#include "analysis/requests/builder/resolved-stacks.h"
#include "analysis/requests/path/blame.h"
#include "analysis/requests/path/throttling.h"
#include "analysis/schedule/schedule.h"
#include "store/memo-file.h"

static void transfer_names(TlMemoFile *file, TlRequests *requests)
{
    guint count = (guint)tl_memo_file_number(file, requests->names->len);
    g_ptr_array_set_size(requests->names, (gint)count);
    for (guint i = 1; i < count; i++) {
        const char *name = requests->names->pdata[i];
        tl_memo_file_text(file, &name);
        if (name == NULL || !tl_memo_file_is_reading(file))
            continue;
        requests->names->pdata[i] = (gpointer)name;
        g_hash_table_insert(requests->name_numbers, (gpointer)name, GUINT_TO_POINTER(i));
        tl_id_map_set(&requests->interned_numbers, (guintptr)name, i);
    }
}

/* Each text is transferred by itself, so that equal ones keep one address. */
static void transfer_routes(TlMemoFile *file, GArray *routes)
{
    tl_memo_file_array(file, routes, NULL);
    for (guint i = 0; i < routes->len; i++)
        tl_memo_file_text(file, &g_array_index(routes, TlRequestRoute, i).text);
}

gpointer tl_requests_transfer(TlMemoFile *file, TlTrace *trace, gpointer result)
{
    const TlTask *task = tl_memo_file_get_task(file);
    TlRequests *requests = result != NULL ? result : tl_requests_new(trace);
    tl_memo_file_array(file, requests->resolved_stacks, NULL);
    if (!tl_memo_file_require(file, result != NULL
                                        ? requests->lines == NULL
                                        : tl_resolved_stacks_are_current(requests->resolved_stacks, trace, task)))
        return requests;
    if (tl_memo_file_number(file, requests->schedule != NULL)) {
        requests->schedule = tl_schedule_get(trace, task, NULL);
        requests->gc = tl_gc_get(trace, task, NULL);
        tl_memo_file_require(file, requests->schedule != NULL && requests->gc != NULL);
    }
    transfer_names(file, requests);
    transfer_routes(file, requests->routes);
    tl_memo_file_array(file, requests->list,
                       TL_TEXT_MEMBERS(offsetof(TlRequest, method), offsetof(TlRequest, url), offsetof(TlRequest, path),
                                       offsetof(TlRequest, client), offsetof(TlRequest, site),
                                       offsetof(TlRequest, failure), offsetof(TlRequest, trace_id)));
    tl_memo_file_value(file, requests->count);
    tl_memo_file_value(file, requests->has_pool_events);
    tl_memo_file_value(file, requests->lacks_events);
    tl_memo_file_value(file, requests->may_lack_events);
    tl_memo_file_array(file, requests->reach, NULL);
    tl_memo_file_array(file, requests->slowest, NULL);
    tl_memo_file_array(file, requests->loose_calls, NULL);
    tl_memo_file_id_map(file, &requests->callees);
    tl_memo_file_array(file, requests->servers, NULL);
    tl_memo_file_array(file, requests->thread_uses, NULL);
    tl_memo_file_array(file, requests->pool_threads, NULL);
    tl_memo_file_array(file, requests->connection_waits, TL_TEXT_MEMBERS(offsetof(TlConnectionWait, host)));
    tl_memo_file_optional_array(file, &requests->throttling, sizeof(TlThrottledTime), NULL);
    tl_memo_file_spill(file, &requests->details);
    return requests;
}
