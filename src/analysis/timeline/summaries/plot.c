#include "analysis/timeline/summaries/plot.h"

#include "query/events/event-column.h"

#include <math.h>

#define PLOT_CELLS 65536

static gboolean has_types(const TlBlockSummary *block, const guint8 *types)
{
    for (guint i = 0; i < block->n_counts; i++) {
        if (types[block->counts[i].type])
            return TRUE;
    }
    return FALSE;
}

static void plot_block(TlPlotSeries *plot, TlEventReader *reader, const TlEventColumn *column, const guint8 *types,
                       TlStretch range)
{
    const TlBlock *block = reader->block;
    for (guint row = tl_block_find_time(block, range.start); row < block->n_events && block->time[row] < range.end;
         row++) {
        if (!types[block->type[row]])
            continue;
        tl_event_reader_set_row(reader, row);
        TlCell cell = tl_event_column_get(column, reader);
        long double number;
        if (tl_cell_get_number(&cell, &number) && isfinite((double)number))
            tl_summary_add_value(&plot->summary, block->time[row],
                                 (double)(cell.kind == TL_CELL_MS ? number / TL_NS_PER_MS : number));
    }
}

TlPlotSeries *tl_plot_series_new(TlTrace *trace, const char *type_name, const char *field, TlStretch range,
                                 const TlTask *task, GError **error)
{
    g_autoptr(TlPlotSeries) plot = g_atomic_rc_box_new0(TlPlotSeries);
    *plot = (TlPlotSeries){g_strdup(type_name), g_strdup(field), {.limit = PLOT_CELLS}};
    const TlTypeName *name = tl_trace_find_name(trace, type_name);
    g_autofree guint8 *types = g_new0(guint8, tl_trace_get_n_types(trace) + 1);
    for (guint i = 0; name != NULL && i < name->n_types; i++)
        types[name->types[i]] = TRUE;
    g_autoptr(TlEventColumn) column = tl_event_column_find(trace, field, types, NULL);
    if (column == NULL)
        return g_steal_pointer(&plot);
    if (!tl_event_column_prepare(column, task, error))
        return NULL;

    g_autoptr(TlEventReader) reader = tl_event_reader_new(trace);
    guint n_blocks = tl_trace_get_n_blocks(trace);
    for (guint i = tl_trace_find_block_at(trace, range.start);
         i < n_blocks && tl_trace_get_block(trace, i)->start < range.end; i++) {
        if (!tl_task_step(task, i, n_blocks, error))
            return NULL;
        if (has_types(tl_trace_get_block(trace, i), types) &&
            tl_event_reader_load(reader, i, column->needs | TL_BLOCK_TIME))
            plot_block(plot, reader, column, types, range);
    }
    return g_steal_pointer(&plot);
}

TlPlotSeries *tl_plot_series_ref(TlPlotSeries *plot)
{
    return g_atomic_rc_box_acquire(plot);
}

static void clear_plot(gpointer data)
{
    TlPlotSeries *plot = data;
    g_free(plot->type_name);
    g_free(plot->field);
    tl_summary_clear(&plot->summary);
}

void tl_plot_series_unref(TlPlotSeries *plot)
{
    g_atomic_rc_box_release_full(plot, clear_plot);
}
