#include "query/events/event-rows.h"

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
    return (TlEventRow){position, TL_NO_EVENT, {event->time, event->time}, is_context};
}

void tl_event_rows_end(TlLongArray *rows, gsize index, const TlEvent *event, guint64 position)
{
    TlEventRow *row = tl_event_rows_get(rows, index);
    row->span.end = event->time;
    row->other_event = position;
    if (!row->is_hidden)
        return;
    g_autofree TlEventRow *copy = g_memdup2(row, rows->item_size);
    *copy = (TlEventRow){position, row->position, row->span, FALSE};
    tl_long_array_append(rows, copy);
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
