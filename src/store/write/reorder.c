#include "store/write/reorder.h"

#define FAN_IN 8

/* A place in a run of blocks. */
typedef struct {
    const TlBlockEntry *next;
    const TlBlockEntry *end;
    TlBlock *block;
    guint row;
} Reader;

typedef struct {
    TlBlockQueue *queue;
    TlBlockList *block_list;
    const TlTask *task;
    Reader readers[FAN_IN];
} Merger;

static gboolean advance_block(Merger *merger, Reader *reader, GError **error)
{
    if (reader->block == NULL)
        reader->block = tl_block_new();
    reader->row = reader->block->n_events = 0;
    if (reader->next == reader->end)
        return TRUE;
    const TlBlockEntry *entry = reader->next++;
    return tl_task_check(merger->task, error) && tl_block_queue_check(merger->queue, error) &&
           tl_block_read_back(reader->block, merger->block_list->database, entry, TL_BLOCK_ALL, error) &&
           tl_block_delete(merger->block_list->database, entry->id, error);
}

/* G_MAXINT64 at the end of the run. */
static gint64 get_time(const Reader *reader)
{
    return reader->row < reader->block->n_events ? reader->block->time[reader->row] : G_MAXINT64;
}

static gboolean queue_in_order(Merger *merger, guint n_runs, GError **error)
{
    gint64 times[FAN_IN] = {0};
    for (guint i = 0; i < n_runs; i++) {
        if (!advance_block(merger, &merger->readers[i], error))
            return FALSE;
        times[i] = get_time(&merger->readers[i]);
    }
    for (;;) {
        guint first = 0;
        gint64 earliest = times[0];
        for (guint i = 1; i < n_runs; i++) {
            first = times[i] < earliest ? i : first;
            earliest = MIN(earliest, times[i]);
        }
        if (earliest == G_MAXINT64)
            return TRUE;
        Reader *reader = &merger->readers[first];
        TlEvent event;
        tl_block_get_event(reader->block, reader->row++, &event);
        tl_block_queue_add(merger->queue, &event);
        if (reader->row == reader->block->n_events && !advance_block(merger, reader, error))
            return FALSE;
        times[first] = get_time(reader);
    }
}

static int compare_ids(gconstpointer a, gconstpointer b)
{
    return ((const TlBlockEntry *)a)->id < ((const TlBlockEntry *)b)->id ? -1 : 1;
}

/* The list has no entries before or after: the new ones move to `merged`. */
static gboolean merge_runs(Merger *merger, guint n_runs, GArray *merged, GError **error)
{
    gboolean queued = queue_in_order(merger, n_runs, error);
    if (!tl_block_queue_drain(merger->queue, G_MAXINT64, queued ? error : NULL) || !queued)
        return FALSE;
    GArray *stored = merger->block_list->entries;
    g_array_sort(stored, compare_ids);
    g_array_append_vals(merged, stored->data, stored->len);
    g_array_set_size(stored, 0);
    return TRUE;
}

static const TlBlockEntry *find_run_end(const TlBlockEntry *at, const TlBlockEntry *end)
{
    for (at++; at < end && at->start >= at[-1].end;)
        at++;
    return at;
}

/* One pass over a cluster. */
static gboolean merge_neighbours(Merger *merger, const GArray *cluster, GArray *merged, GError **error)
{
    const TlBlockEntry *at = (const TlBlockEntry *)cluster->data, *end = at + cluster->len;
    while (at < end) {
        guint n_runs = 0;
        for (; n_runs < FAN_IN && at < end; n_runs++) {
            merger->readers[n_runs].next = at;
            merger->readers[n_runs].end = at = find_run_end(at, end);
        }
        if (n_runs == 1)
            g_array_append_vals(merged, merger->readers[0].next, (guint)(at - merger->readers[0].next));
        else if (!merge_runs(merger, n_runs, merged, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean merge_cluster(Merger *merger, const TlBlockEntry *entries, guint count, GArray *result, GError **error)
{
    g_autoptr(GArray) cluster = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof *entries), entries, count);
    g_debug("Merging %u blocks that overlap in time", count);
    g_array_sort(cluster, compare_ids);
    for (;;) {
        const TlBlockEntry *first = (const TlBlockEntry *)cluster->data;
        if (find_run_end(first, first + cluster->len) == first + cluster->len)
            break;
        g_autoptr(GArray) before = g_steal_pointer(&cluster);
        cluster = g_array_new(FALSE, FALSE, sizeof *entries);
        if (!merge_neighbours(merger, before, cluster, error))
            return FALSE;
    }
    g_array_append_vals(result, cluster->data, cluster->len);
    return TRUE;
}

gboolean tl_block_list_reorder(TlBlockQueue *queue, const TlTask *task, GError **error)
{
    TlBlockList *block_list = queue->block_list;
    g_autoptr(GArray) before = block_list->entries;
    GArray *ordered = g_array_sized_new(FALSE, FALSE, sizeof(TlBlockEntry), before->len);
    block_list->entries = g_array_new(FALSE, FALSE, sizeof(TlBlockEntry));
    queue->lag = 0;
    g_array_sort(before, tl_block_entry_compare);

    Merger merger = {queue, block_list, task};
    const TlBlockEntry *entries = (const TlBlockEntry *)before->data;
    gboolean ok = TRUE;
    for (guint first = 0, next; ok && first < before->len; first = next) {
        gint64 end = entries[first].end;
        for (next = first + 1; next < before->len && entries[next].start < end; next++)
            end = MAX(end, entries[next].end);
        if (next - first == 1)
            g_array_append_val(ordered, entries[first]);
        else
            ok = merge_cluster(&merger, entries + first, next - first, ordered, error);
    }
    for (guint i = 0; i < FAN_IN; i++)
        g_clear_pointer(&merger.readers[i].block, tl_block_free);
    g_array_unref(block_list->entries);
    block_list->entries = ordered;
    return ok;
}
