#include "query/events/event-rows.h"

#include "base/hash.h"
#include "base/search.h"

#define ROWS_PER_STEP 65536

TlLongArray *tl_event_rows_new(gsize row_size)
{
    return g_memdup2(&(TlLongArray){.item_size = row_size}, sizeof(TlLongArray));
}

void tl_event_rows_free(gpointer rows)
{
    tl_long_array_clear(rows);
    g_free(rows);
}

TlEventRow tl_event_row_new(const TlTrace *trace, const TlEvent *event, guint64 position)
{
    gboolean is_context = (tl_trace_get_type(trace, event->type)->stored->flags & TL_TYPE_CONTEXT) != 0;
    guint32 process = tl_catalog_get_thread(tl_trace_get_catalog(trace), event->thread)->process;
    return (TlEventRow){position, TL_NO_EVENT, {event->time, event->time}, process, .is_hidden = is_context};
}

void tl_event_rows_end(TlLongArray *rows, gsize index, const TlEvent *event, guint64 position)
{
    TlEventRow *row = tl_event_rows_get(rows, index);
    row->span.end = event->time;
    row->other_event = position;
    if (!row->is_hidden)
        return;
    g_autofree TlEventRow *copy = g_memdup2(row, rows->item_size);
    *copy = (TlEventRow){position, row->position, row->span, row->process, row->source_rank};
    tl_long_array_append(rows, copy);
}

gboolean tl_event_rows_hide_fallbacks(const TlLongArray *rows, const TlTask *task, GError **error)
{
    g_auto(TlIdMap) has_preferred = {0}; /* by 1 + a process */
    gboolean has_fallbacks = FALSE;
    for (gsize i = 0; i < rows->len; i++) {
        if (!tl_event_rows_step(rows, i, task, error))
            return FALSE;
        const TlEventRow *row = tl_event_rows_get(rows, i);
        has_fallbacks |= row->source_rank == TL_ROW_FALLBACK_SOURCE;
        if (row->source_rank == TL_ROW_PREFERRED_SOURCE)
            tl_id_map_set(&has_preferred, (guint64)row->process + 1, TRUE);
    }
    for (gsize i = 0; has_fallbacks && has_preferred.count > 0 && i < rows->len; i++) {
        if (!tl_event_rows_step(rows, i, task, error))
            return FALSE;
        TlEventRow *row = tl_event_rows_get(rows, i);
        if (row->source_rank == TL_ROW_FALLBACK_SOURCE && tl_id_map_get(&has_preferred, (guint64)row->process + 1))
            row->is_hidden = TRUE;
    }
    return tl_task_check(task, error);
}

gsize tl_event_rows_find(const TlLongArray *rows, guint64 position)
{
    return TL_PARTITION_POINT(rows->len, i, ((const TlEventRow *)tl_event_rows_get(rows, i))->position < position);
}

gboolean tl_event_rows_step(const TlLongArray *rows, gsize index, const TlTask *task, GError **error)
{
    if (index % ROWS_PER_STEP != ROWS_PER_STEP - 1)
        return TRUE;
    tl_long_array_shed(rows);
    return tl_task_check(task, error);
}
