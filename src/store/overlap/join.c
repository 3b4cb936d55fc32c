#include "store/overlap/join.h"

/* Each life is indexed twice: with its end, and with this, for a file that was written before the end was known. */
#define ANY_END G_MAXINT64

static guint64 life_key(guint32 owner, gint64 id, gint64 start, gint64 end)
{
    return tl_hash_bytes((gint64[]){owner, id, start, end}, 4 * sizeof(gint64));
}

static void add_life(TlIdMap *map, guint32 entry, guint32 owner, gint64 id, gint64 start, gint64 end)
{
    tl_id_map_set(map, life_key(owner, id, start, end), entry);
    tl_id_map_set(map, life_key(owner, id, start, ANY_END), entry);
}

static guint32 find_life(const TlIdMap *map, guint32 owner, gint64 id, gint64 start, gint64 end)
{
    guint32 entry = tl_id_map_get(map, life_key(owner, id, start, end));
    return entry != 0 ? entry : tl_id_map_get(map, life_key(owner, id, start, ANY_END));
}

void tl_life_index_init(TlLifeIndex *index, const TlCatalog *catalog)
{
    *index = (TlLifeIndex){0};
    for (guint32 i = 1; i < catalog->processes->len; i++) {
        const TlProcess *process = tl_catalog_get_process(catalog, i);
        add_life(&index->processes, i, process->source, process->pid, process->start, process->end);
    }
    for (guint32 i = 1; i < catalog->threads->len; i++) {
        const TlThread *thread = tl_catalog_get_thread(catalog, i);
        add_life(&index->threads, i, thread->process, thread->tid, thread->start, thread->end);
    }
}

void tl_life_index_clear(TlLifeIndex *index)
{
    tl_id_map_clear(&index->processes);
    tl_id_map_clear(&index->threads);
}

guint32 tl_join_process(const TlLifeIndex *index, TlCatalog *catalog, const TlProcess *process)
{
    guint32 found = find_life(&index->processes, process->source, process->pid, process->start, process->end);
    TlProcess *entry = tl_catalog_get_process(catalog, found);
    if (found != 0 && entry->end == TL_NO_TIME) {
        entry->end = process->end;
        entry->has_exit_code = process->has_exit_code;
        entry->exit_code = process->exit_code;
    }
    return found;
}

guint32 tl_join_thread(const TlLifeIndex *index, TlCatalog *catalog, const TlThread *thread)
{
    guint32 found = find_life(&index->threads, thread->process, thread->tid, thread->start, thread->end);
    if (found != 0 && tl_catalog_get_thread(catalog, found)->end == TL_NO_TIME)
        tl_catalog_get_thread(catalog, found)->end = thread->end;
    return found;
}

/* Whether the gap is only in this file, so that another file of the recording may fill it. */
static gboolean is_missing_range(const TlGap *gap)
{
    return gap->thread == 0 && gap->cpu < 0 && gap->events == TL_EVENTS_ALL &&
           (gap->reason == TL_GAP_NOT_SELECTED ||
            (gap->process == 0 && (gap->reason == TL_GAP_OVERWRITTEN || gap->reason == TL_GAP_DAMAGED)));
}

static gint64 get_last_time(const TlSource *source)
{
    return source->kept_end != TL_NO_TIME ? MIN(source->kept_end, source->end) : source->end;
}

static GArray *list_missing_edges(guint32 index, const TlSource *source)
{
    TlGapReason reason = source->selected_by != 0 ? TL_GAP_NOT_SELECTED : TL_GAP_OVERWRITTEN;
    TlGap edges[] = {
        {.source = index, .cpu = -1, .start = TL_NO_TIME, .end = source->kept_start, TL_EVENTS_ALL, reason},
        {.source = index, .cpu = -1, .start = get_last_time(source), .end = TL_NO_TIME, TL_EVENTS_ALL, reason},
    };
    return g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(TlGap)), edges + (source->kept_start == TL_NO_TIME),
                               1 + (source->kept_start != TL_NO_TIME));
}

/* A selection by process has none of the time of the processes that it does not list. */
static void add_unlisted_process(GArray *missing, guint32 index, guint32 process)
{
    TlGap gap = {index, -1, process, .start = TL_NO_TIME, .end = TL_NO_TIME, TL_EVENTS_ALL, TL_GAP_NOT_SELECTED};
    g_array_append_val(missing, gap);
}

/* Adds the gaps of the joined source: where a missing range of one file meets one of the other. The source's own range
 * stands for those before its start and after its end. */
static void add_common_gaps(TlCatalog *catalog, const GArray *first, const GArray *second)
{
    for (guint i = 0; i < first->len; i++) {
        for (guint k = 0; k < second->len; k++) {
            TlGap gap = g_array_index(first, TlGap, i);
            const TlGap *other = &g_array_index(second, TlGap, k);
            if (gap.process != 0 && other->process != 0 && gap.process != other->process)
                continue;
            gap.reason = other->process != 0 ? other->reason : gap.reason;
            gap.process = MAX(gap.process, other->process);
            gap.start = MAX(gap.start, other->start);
            if (gap.end == TL_NO_TIME || (other->end != TL_NO_TIME && other->end < gap.end))
                gap.end = other->end;
            const TlSource *source = tl_catalog_get_source(catalog, gap.source);
            gboolean is_empty = gap.end != TL_NO_TIME && gap.end <= MAX(gap.start, source->kept_start);
            gboolean is_edge = gap.process == 0 && (gap.start == TL_NO_TIME || gap.end == TL_NO_TIME);
            if (!is_empty && !is_edge && gap.start < get_last_time(source))
                tl_catalog_add_gap(catalog, &gap);
        }
    }
}

static gboolean has_gap(const TlCatalog *catalog, const TlGap *gap)
{
    for (guint i = 0; i < catalog->gaps->len; i++) {
        const TlGap *known = catalog->gaps->pdata[i];
        if (known->source == gap->source && known->cpu == gap->cpu && known->process == gap->process &&
            known->thread == gap->thread && known->start == gap->start && known->events == gap->events)
            return TRUE;
    }
    return FALSE;
}

static gboolean is_supplied_by_other_file(const TlCatalog *catalog, const TlFault *fault)
{
    return fault->kind == TL_FAULT_WRAPPED && fault->end > tl_catalog_get_source(catalog, fault->source)->kept_start;
}

void tl_join_source(TlCatalog *catalog, guint32 index, const TlJoinedSource *joined)
{
    const TlSource *other = &joined->source;
    const GArray *gaps = joined->gaps;
    TlSource *source = tl_catalog_get_source(catalog, index);
    g_autoptr(GArray) missing = list_missing_edges(index, source);
    g_autoptr(GArray) others_missing = list_missing_edges(index, other);
    for (guint i = catalog->gaps->len; i-- > 0;) {
        const TlGap *gap = catalog->gaps->pdata[i];
        if (gap->source == index && is_missing_range(gap)) {
            g_array_append_vals(missing, gap, 1);
            g_ptr_array_remove_index(catalog->gaps, i);
        }
    }
    for (guint i = 0; i < gaps->len; i++) {
        const TlGap *gap = &g_array_index(gaps, TlGap, i);
        if (is_missing_range(gap))
            g_array_append_vals(others_missing, gap, 1);
        else if (!has_gap(catalog, gap))
            tl_catalog_add_gap(catalog, gap);
    }
    for (guint32 i = 1; i < catalog->processes->len; i++) {
        if (tl_catalog_get_process(catalog, i)->source != index)
            continue;
        if (source->selected_by & TL_SELECTED_BY_PROCESS && i >= joined->n_known)
            add_unlisted_process(missing, index, i);
        if (other->selected_by & TL_SELECTED_BY_PROCESS && !joined->processes[i])
            add_unlisted_process(others_missing, index, i);
    }

    gint64 last = MAX(get_last_time(source), get_last_time(other));
    source->end = MAX(source->end, other->end);
    source->kept_start = MIN(source->kept_start, other->kept_start);
    source->kept_end = last < source->end ? last : TL_NO_TIME;
    source->selected_by |= other->selected_by;
    source->flags |= other->flags | TL_SOURCE_REUSES_ROWS;
    source->masking = MIN(source->masking, other->masking);
    source->n_masked = MAX(source->n_masked, other->n_masked);
    add_common_gaps(catalog, missing, others_missing);

    for (guint i = catalog->faults->len; i-- > 0;) {
        if (is_supplied_by_other_file(catalog, catalog->faults->pdata[i])) {
            g_ptr_array_remove_index(catalog->faults, i);
            catalog->n_faults[TL_FAULT_WRAPPED]--;
        }
    }
}

void tl_join_fault(TlCatalog *catalog, const TlFault *fault)
{
    for (guint i = 0; i < catalog->faults->len; i++) {
        TlFault *known = catalog->faults->pdata[i];
        if (known->kind == fault->kind && known->source == fault->source && known->start == fault->start &&
            g_strcmp0(known->detail, fault->detail) == 0) {
            known->count = MAX(known->count, fault->count);
            return;
        }
    }
    if (!is_supplied_by_other_file(catalog, fault))
        tl_catalog_add_fault(catalog, fault);
}
