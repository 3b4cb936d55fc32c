#include "facts/thread-ids.h"

#include "base/hash.h"
#include "base/search.h"

#define ANY_HOST G_MAXUINT32 /* of a thread with no process */

/* One thread's use of an id. */
typedef struct {
    guint64 key;
    gint64 start; /* from when the id means this thread */
    guint32 thread;
    guint32 n_later; /* in the first entry of a key: how many more follow */
} Use;

struct TlThreadIds {
    GArray *uses;  /* by key, and then in the order of their starts */
    TlIdMap first; /* a key -> 1 + the index of its first use */
};

static guint64 make_key(guint32 host, guint32 tid)
{
    return (guint64)host << 32 | tid;
}

static int compare_keys(gconstpointer first, gconstpointer second)
{
    const Use *a = first, *b = second;
    return (a->key > b->key) - (a->key < b->key);
}

static int compare_starts(gconstpointer first, gconstpointer second)
{
    const Use *a = first, *b = second;
    return (a->start > b->start) - (a->start < b->start);
}

static GArray *list_uses(const TlCatalog *catalog)
{
    GArray *uses = g_array_new(FALSE, FALSE, sizeof(Use));
    for (guint32 i = 1; i < catalog->threads->len; i++) {
        const TlThread *thread = tl_catalog_get_thread(catalog, i);
        const TlProcess *process = tl_catalog_get_process(catalog, thread->process);
        /* Any process may have events with a thread id of 0, but only the idle process has such a thread. */
        if (thread->tid < 0 || thread->tid > G_MAXUINT32 || (thread->tid == 0 && process->pid != 0))
            continue;
        guint32 host = thread->process != 0 ? tl_catalog_get_source(catalog, process->source)->host : ANY_HOST;
        g_array_append_vals(
            uses, &(Use){.key = make_key(host, (guint32)thread->tid), .start = thread->start, .thread = i}, 1);
    }

    /* The catalog lists threads in the order in which they began, unless a circular collection reused its rows. Both
     * sorts are stable. */
    gboolean reuses_rows = FALSE;
    for (guint32 i = 0; i < catalog->sources->len; i++)
        reuses_rows |= (tl_catalog_get_source(catalog, i)->flags & TL_SOURCE_REUSES_ROWS) != 0;
    if (reuses_rows)
        g_array_sort(uses, compare_starts);
    g_array_sort(uses, compare_keys);
    return uses;
}

static gpointer build(TlTrace *trace, const TlTask *task, GError **error)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    TlThreadIds *ids = g_new0(TlThreadIds, 1);
    ids->uses = list_uses(catalog);
    Use *first = NULL;
    for (guint i = 0; i < ids->uses->len; i++) {
        Use *use = &g_array_index(ids->uses, Use, i);
        if (first == NULL || first->key != use->key) {
            first = use;
            first->start = G_MININT64;
            tl_id_map_set(&ids->first, use->key, i + 1);
            continue;
        }
        first->n_later++;
        gint64 previous_end = tl_catalog_get_thread(catalog, use[-1].thread)->end;
        if (use->start == TL_NO_TIME && previous_end != TL_NO_TIME)
            use->start = previous_end + 1;
        use->start = MAX(use->start, use[-1].start);
    }
    return ids;
}

static void free_ids(gpointer data)
{
    TlThreadIds *ids = data;
    g_array_unref(ids->uses);
    tl_id_map_clear(&ids->first);
    g_free(ids);
}

const TlThreadIds *tl_thread_ids_get(TlTrace *trace)
{
    static const TlMemo memo = {build, free_ids};
    return tl_trace_get_memo(trace, &memo, NULL, NULL);
}

guint32 tl_thread_ids_find(const TlThreadIds *ids, guint32 host, guint32 tid, gint64 time)
{
    guint32 found = tl_id_map_get(&ids->first, make_key(host, tid));
    if (found == 0 && (found = tl_id_map_get(&ids->first, make_key(ANY_HOST, tid))) == 0)
        return 0;
    const Use *first = &g_array_index(ids->uses, Use, found - 1);
    return first[TL_PARTITION_POINT(first->n_later, i, first[i + 1].start <= time)].thread;
}
