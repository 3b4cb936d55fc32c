#include "analysis/timeline/summaries/summary.h"

#include "base/search.h"
#include "store/memo-file.h"

static gboolean belongs(const TlSummary *summary, const TlSummaryCell *cell, gint64 time)
{
    return cell->first >> summary->shift == time >> summary->shift;
}

static void join_values(TlSummaryValues *values, const TlSummaryValues *later)
{
    values->last = later->last;
    values->low = MIN(values->low, later->low);
    values->high = MAX(values->high, later->high);
}

static void coarsen(TlSummary *summary)
{
    TlSummaryCell *cells = summary->cells;
    guint kept = 0;
    summary->shift++;
    for (guint i = 1; i < summary->n_cells; i++) {
        if (belongs(summary, &cells[kept], cells[i].first)) {
            cells[kept].last = cells[i].last;
            cells[kept].count += cells[i].count;
            if (summary->values != NULL)
                join_values(&summary->values[kept], &summary->values[i]);
        } else {
            cells[++kept] = cells[i];
            if (summary->values != NULL)
                summary->values[kept] = summary->values[i];
        }
    }
    summary->n_cells = kept + 1;
}

/* Returns whether the moment began a cell. */
static gboolean add_moment(TlSummary *summary, gint64 time, gboolean has_values)
{
    summary->count++;
    if (summary->n_cells >= summary->limit) {
        while (summary->n_cells > summary->limit / 4 * 3)
            coarsen(summary);
    }
    if (summary->n_cells > 0) {
        TlSummaryCell *cell = &summary->cells[summary->n_cells - 1];
        if (time <= cell->last || belongs(summary, cell, time)) {
            cell->last = MAX(cell->last, time);
            cell->count++;
            return FALSE;
        }
    }
    if (summary->n_cells == summary->room) {
        summary->room = MIN(summary->room * 2 + 2, summary->limit);
        summary->cells = g_renew(TlSummaryCell, summary->cells, summary->room);
        if (has_values)
            summary->values = g_renew(TlSummaryValues, summary->values, summary->room);
    }
    summary->cells[summary->n_cells++] = (TlSummaryCell){time, time, 1};
    return TRUE;
}

void tl_summary_add(TlSummary *summary, gint64 time)
{
    add_moment(summary, time, FALSE);
}

void tl_summary_add_value(TlSummary *summary, gint64 time, double value)
{
    TlSummaryValues values = {value, value, value, value};
    if (add_moment(summary, time, TRUE))
        summary->values[summary->n_cells - 1] = values;
    else
        join_values(&summary->values[summary->n_cells - 1], &values);
}

TlSummary tl_summary_copy(const TlSummary *summary)
{
    TlSummary copy = *summary;
    copy.room = copy.n_cells;
    copy.cells = g_memdup2(copy.cells, copy.n_cells * sizeof *copy.cells);
    copy.values = g_memdup2(copy.values, copy.n_cells * sizeof *copy.values);
    return copy;
}

void tl_summary_transfer(TlMemoFile *file, TlSummary *summary)
{
    tl_memo_file_value(file, *summary);
    if (tl_memo_file_is_reading(file)) {
        summary->room = summary->n_cells;
        summary->cells = g_new(TlSummaryCell, summary->room);
        summary->values = summary->values != NULL ? g_new(TlSummaryValues, summary->room) : NULL;
    }
    tl_memo_file_bytes(file, summary->cells, summary->n_cells * sizeof *summary->cells);
    tl_memo_file_bytes(file, summary->values, summary->values != NULL ? summary->n_cells * sizeof *summary->values : 0);
}

void tl_summary_clear(TlSummary *summary)
{
    g_free(summary->cells);
    g_free(summary->values);
    *summary = (TlSummary){.limit = summary->limit};
}

guint tl_summary_seek(const TlSummary *summary, gint64 time)
{
    return TL_PARTITION_POINT(summary->n_cells, i, summary->cells[i].last < time);
}

gboolean tl_summary_resolves(const TlSummary *summary, gint64 start, gint64 end, double ns)
{
    for (guint i = tl_summary_seek(summary, start); i < summary->n_cells && summary->cells[i].first < end; i++) {
        if ((double)(summary->cells[i].last - summary->cells[i].first) > ns)
            return FALSE;
    }
    return TRUE;
}
