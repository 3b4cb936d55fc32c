#include "analysis/schedule/ids.h"

#include "base/hash.h"

#define ANY_HOST G_MAXUINT32 /* of a thread with no process */

typedef struct {
    gint64 start;
    guint32 next; /* the next life of its id, or 0 */
} Life;

struct TlThreadIds {
    Life *lives;     /* by thread */
    TlIdMap current; /* from host and id to a thread */
};

static guint64 make_key(guint32 host, guint32 tid)
{
    return (guint64)host << 32 | tid;
}

static int compare_starts(gconstpointer a, gconstpointer b, gpointer catalog)
{
    gint64 first = tl_catalog_get_thread(catalog, *(const guint32 *)a)->start;
    gint64 second = tl_catalog_get_thread(catalog, *(const guint32 *)b)->start;
    return (first > second) - (first < second);
}

/* The catalog has the lives of an id in the order in which they began, unless a circular collection reused its rows. */
static guint32 *order_lives(const TlCatalog *catalog)
{
    guint32 *order = g_new(guint32, catalog->threads->len);
    for (guint32 i = 0; i < catalog->threads->len; i++)
        order[i] = i;
    gboolean reused = FALSE;
    for (guint i = 0; i < catalog->sources->len; i++)
        reused |= (tl_catalog_get_source(catalog, i)->flags & TL_SOURCE_REUSES_ROWS) != 0;
    if (reused)
        g_qsort_with_data(order, (int)catalog->threads->len, sizeof *order, compare_starts, (gpointer)catalog);
    return order;
}

TlThreadIds *tl_thread_ids_new(const TlCatalog *catalog)
{
    TlThreadIds *ids = g_new0(TlThreadIds, 1);
    ids->lives = g_new0(Life, catalog->threads->len);
    g_autofree guint32 *order = order_lives(catalog);
    for (guint32 position = catalog->threads->len; position-- > 0;) {
        guint32 i = order[position];
        const TlThread *thread = tl_catalog_get_thread(catalog, i);
        ids->lives[i].start = thread->start;
        if (thread->tid <= 0 || thread->tid > G_MAXUINT32)
            continue;
        guint32 source = tl_catalog_get_process(catalog, thread->process)->source;
        guint64 key =
            make_key(thread->process != 0 ? tl_catalog_get_source(catalog, source)->host : ANY_HOST, thread->tid);
        guint32 next = tl_id_map_get(&ids->current, key);
        ids->lives[i].next = next;
        if (next != 0 && ids->lives[next].start == TL_NO_TIME && thread->end != TL_NO_TIME)
            ids->lives[next].start = thread->end + 1;
        tl_id_map_set(&ids->current, key, i);
    }
    return ids;
}

void tl_thread_ids_free(TlThreadIds *ids)
{
    g_free(ids->lives);
    tl_id_map_clear(&ids->current);
    g_free(ids);
}

guint32 tl_thread_ids_find(TlThreadIds *ids, guint32 host, guint32 tid, gint64 time)
{
    guint64 key = make_key(host, tid);
    guint32 thread = tl_id_map_get(&ids->current, key);
    if (thread == 0)
        thread = tl_id_map_get(&ids->current, key = make_key(ANY_HOST, tid));
    while (ids->lives[thread].next != 0 && ids->lives[ids->lives[thread].next].start <= time) {
        thread = ids->lives[thread].next;
        tl_id_map_set(&ids->current, key, thread);
    }
    return thread;
}

gint64 tl_thread_ids_get_start(const TlThreadIds *ids, guint32 thread)
{
    return ids->lives[thread].start;
}
