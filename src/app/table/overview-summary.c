#include "app/table/overview-summary.h"

#include "analysis/excerpt.h"
#include "app/chart/figures.h"
#include "app/compare/changes.h"
#include "app/table/overview-grid.h"
#include "app/widgets/widgets.h"
#include "base/text.h"
#include "base/units.h"

static void add_figures(GtkBox *row, const TlTableOverview *overview)
{
    static const char *const figures[][2] = {{"sum"}, {"mean", N_("Mean")}, {"p95", N_("P95")}, {"max", N_("Max")}};
    const TlTableDefinition *table = overview->table;
    guint64 count = tl_row_set_get_count(overview->rows);
    gint64 covered =
        table->get_covered_time ? table->get_covered_time(tl_row_set_get_trace(overview->rows), overview->filter) : 0;
    tl_figures_add(row, _(table->rows_title ? table->rows_title : table->title), tl_text_dup_count(count), FALSE);
    if (covered > 0)
        tl_figures_add(row, _("Per second"), tl_number_dup_text((double)count * TL_NS_PER_SECOND / (double)covered),
                       FALSE);
    if (overview->top_groups)
        tl_figures_add(row, _("Groups"), tl_text_dup_count(overview->n_groups), FALSE);
    for (guint i = 0; overview->totals && count > 0 && i < G_N_ELEMENTS(figures); i++) {
        TlCell cell = tl_table_look_up(overview->totals, 0, figures[i][0]);
        g_autofree char *title = tl_column_dup_short_title(overview->measure);
        g_autofree char *sum = g_strdup_printf(_("Sum of %s"), title);
        tl_figures_add(row, i == 0 ? sum : _(figures[i][1]),
                       cell.kind != TL_CELL_NULL ? tl_figure_dup_text(cell, overview->measure)
                                                 : g_strdup(_("Not recorded")),
                       FALSE);
    }
}

/* Adds a count or sum in the comparison's scale, unless the row of figures has that already. */
static void add_compared(GtkBox *row, const TlQuery *comparison, const char *total, const char *per_second,
                         const char *per_request, char *value, char *baseline)
{
    const char *caption = comparison->per_request ? per_request : comparison->per_second ? per_second : total;
    if (caption != total && value)
        tl_figures_add(row, caption, g_steal_pointer(&value), FALSE);
    g_free(value);
    tl_figures_add_baseline(row, caption, baseline);
}

static void add_compared_figures(GtkBox *row, const TlTableOverview *overview)
{
    static const char *const levels[][2] = {
        {"mean_baseline", N_("Mean")}, {"p95_baseline", N_("P95")}, {"max_baseline", N_("Max")}};
    const TlTableDefinition *table = overview->table;
    const TlQuery *comparison = &overview->comparison;
    if (!comparison->baseline || comparison->is_unrecorded[1])
        return;
    gboolean is_scaled = table->subject != TL_ROW_PROCESS && table->subject != TL_ROW_THREAD &&
                         (comparison->per_second || comparison->per_request);
    double count = (double)tl_row_set_get_count(overview->rows) * tl_query_get_factor(comparison, FALSE);
    double old_count =
        (double)tl_row_set_get_count(comparison->baseline) * (is_scaled ? tl_query_get_factor(comparison, TRUE) : 1);
    add_compared(row, is_scaled ? comparison : &(TlQuery){0}, _(table->rows_title ? table->rows_title : table->title),
                 _("Per second"), _("Per request"),
                 comparison->per_second && table->get_covered_time ? NULL : tl_number_dup_text(count),
                 tl_number_dup_text(old_count));

    const TlTable *totals = overview->compared_totals;
    if (!totals || tl_table_get_n_rows(totals) == 0 || tl_table_look_up(totals, 0, "sum_baseline").kind == TL_CELL_NULL)
        return;
    g_autofree char *title = tl_column_dup_short_title(overview->measure);
    g_autofree char *sum = g_strdup_printf(_("Sum of %s"), title);
    g_autofree char *per_second = g_strdup_printf(_("%s per second"), title);
    g_autofree char *per_request = g_strdup_printf(_("%s per request"), title);
    add_compared(row, comparison, sum, per_second, per_request,
                 tl_figure_dup_text(tl_table_look_up(totals, 0, "sum"), overview->measure),
                 tl_figure_dup_text(tl_table_look_up(totals, 0, "sum_baseline"), overview->measure));
    for (guint i = 0; i < G_N_ELEMENTS(levels); i++) {
        TlCell cell = tl_table_look_up(totals, 0, levels[i][0]);
        if (cell.kind != TL_CELL_NULL)
            tl_figures_add_baseline(row, _(levels[i][1]), tl_figure_dup_text(cell, overview->measure));
    }
}

void tl_overview_show_figures(GtkBox *row, const TlTableOverview *overview)
{
    tl_widget_remove_children(row);
    add_figures(row, overview);
    add_compared_figures(row, overview);
}

void tl_overview_show_chart(TlHistogramView *chart, TlTableOverview *overview, gint64 time_zero)
{
    gtk_widget_set_visible(GTK_WIDGET(chart), overview->histogram != NULL);
    if (!overview->histogram)
        return;
    TlHistogramSeries series[TL_N_HUES];
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < overview->histogram->n_series; i++) {
        gboolean is_group = i + 1 < overview->histogram->n_series;
        GString *label = g_string_new(is_group ? NULL : overview->top_groups ? _("Others") : _(overview->table->title));
        for (guint key = 0; is_group && key < overview->n_keys; key++) {
            TlCell cell = tl_table_get_cell(overview->top_groups, i, key);
            tl_cell_append_text(g_string_append(label, key > 0 ? ", " : ""), &cell);
            g_string_append(label, cell.kind == TL_CELL_NULL ? _("(none)") : "");
        }
        g_ptr_array_add(labels, g_string_free(label, FALSE));
        series[i] = (TlHistogramSeries){labels->pdata[i], tl_overview_get_hue(overview, i)};
    }
    tl_histogram_view_set_baseline(chart, overview->baseline_level);
    tl_histogram_view_set_zero(chart, time_zero);
    tl_histogram_view_show_scale(chart, overview->measure);
    tl_histogram_view_set(chart, overview->histogram, series);
}
