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
    TlBlockList *block_list;
    const TlTask *task;
    Reader readers[FAN_IN];
    TlBlock *output;
} Merger;

static gboolean advance_block(Merger *merger, Reader *reader, GError **error)
{
    if (reader->block == NULL)
        reader->block = tl_block_new();
    reader->row = reader->block->n_events = 0;
    if (reader->next == reader->end)
        return TRUE;
    const TlBlockEntry *entry = reader->next++;
    return tl_task_check(merger->task, error) &&
           tl_block_read_back(reader->block, merger->block_list->database, entry, TL_BLOCK_ALL, error) &&
           tl_block_delete(merger->block_list->database, entry->id, error);
}

static gboolean flush_output(Merger *merger, GArray *merged, GError **error)
{
    TlBlockEntry entry = {merger->block_list->next_id++};
    if (!tl_block_store(merger->output, merger->block_list->database, &entry, error))
        return FALSE;
    g_array_append_val(merged, entry);
    tl_block_reset(merger->output);
    return TRUE;
}

static gboolean merge_runs(Merger *merger, guint n_runs, GArray *merged, GError **error)
{
    if (merger->output == NULL)
        merger->output = tl_block_new();
    for (guint i = 0; i < n_runs; i++)
        if (!advance_block(merger, &merger->readers[i], error))
            return FALSE;
    for (;;) {
        Reader *first = NULL;
        for (Reader *reader = merger->readers; reader < merger->readers + n_runs; reader++)
            if (reader->row < reader->block->n_events &&
                (first == NULL || reader->block->time[reader->row] < first->block->time[first->row]))
                first = reader;
        if (first == NULL)
            return flush_output(merger, merged, error);
        if (tl_block_is_full(merger->output) && !flush_output(merger, merged, error))
            return FALSE;
        tl_block_add_row(merger->output, first->block, first->row++);
        if (first->row == first->block->n_events && !advance_block(merger, first, error))
            return FALSE;
    }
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

static int compare_ids(gconstpointer a, gconstpointer b)
{
    return ((const TlBlockEntry *)a)->id < ((const TlBlockEntry *)b)->id ? -1 : 1;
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

gboolean tl_block_list_reorder(TlBlockList *block_list, const TlTask *task, GError **error)
{
    g_autoptr(GArray) before = block_list->entries;
    block_list->entries = g_array_sized_new(FALSE, FALSE, sizeof(TlBlockEntry), before->len);
    g_array_sort(before, tl_block_entry_compare);

    Merger merger = {block_list, task};
    const TlBlockEntry *entries = (const TlBlockEntry *)before->data;
    gboolean ok = TRUE;
    for (guint first = 0, next; ok && first < before->len; first = next) {
        gint64 end = entries[first].end;
        for (next = first + 1; next < before->len && entries[next].start < end; next++)
            end = MAX(end, entries[next].end);
        if (next - first == 1)
            g_array_append_val(block_list->entries, entries[first]);
        else
            ok = merge_cluster(&merger, entries + first, next - first, block_list->entries, error);
    }
    for (guint i = 0; i < FAN_IN; i++)
        g_clear_pointer(&merger.readers[i].block, tl_block_free);
    g_clear_pointer(&merger.output, tl_block_free);
    return ok;
}
