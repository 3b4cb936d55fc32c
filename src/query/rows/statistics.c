#include "query/rows/statistics.h"

#include "base/text.h"

/* Appends "label 1,240.5". */
static void append_labelled(GString *out, const char *label, TlCell cell)
{
    g_string_append(out, out->len > 0 ? "   " : "");
    tl_text_append_visible(out, label, -1);
    tl_cell_append_text(g_string_append_c(out, ' '), &cell);
}

static void append_labelled_figure(GString *out, const char *label, long double figure)
{
    append_labelled(out, label, tl_cell_from_figure(figure));
}

char *tl_statistics_dup_summary(const TlStatistics *statistics)
{
    if (statistics->count == 0)
        return NULL;
    GString *out = g_string_new(NULL);
    g_autoptr(GString) digits = g_string_new(NULL);
    append_labelled(out, _("Sum"), tl_statistics_get_sum_cell(statistics, digits));
    if (statistics->has_hex && !statistics->has_real && statistics->whole_sum == (guint64)statistics->whole_sum) {
        tl_text_append_address(g_string_append(out, " ("), (guint64)statistics->whole_sum);
        g_string_append_c(out, ')');
    }
    append_labelled_figure(out, _("Mean"), statistics->sum / statistics->count);
    append_labelled_figure(out, _("Min"), statistics->min);
    append_labelled_figure(out, _("Max"), statistics->max);
    append_labelled_figure(out, _("Count"), statistics->count);
    if (statistics->count == 2) {
        append_labelled_figure(out, _("Difference"), statistics->max - statistics->min);
        if (statistics->min != 0 && statistics->max != 0) {
            append_labelled_figure(out, _("Max/Min"), statistics->max / statistics->min);
            append_labelled_figure(out, _("Min/Max"), statistics->min / statistics->max);
        }
    }
    return g_string_free(out, FALSE);
}

/* Adds the summable columns to `chosen`, or with `all` the numeric ones, and returns their results. */
static TlStatistics *compute_chosen(TlRowSet *rows, const TlEventColumns *columns, gboolean all, GPtrArray *chosen,
                                    const TlTask *task, GError **error)
{
    for (guint i = 0; i < columns->n_columns; i++)
        if (all ? columns->columns[i]->numeric : columns->columns[i]->summable)
            g_ptr_array_add(chosen, columns->columns[i]);
    g_autofree TlStatistics *results = g_new(TlStatistics, chosen->len + 1);
    if (!tl_statistics_compute_columns(rows, 0, TL_NO_LIMIT, (TlColumn **)chosen->pdata, chosen->len, results, task,
                                       error))
        return NULL;
    return g_steal_pointer(&results);
}

static gboolean names_an_id(const char *title)
{
    return g_str_has_suffix(title, "ID") || g_str_has_suffix(title, "Id") || g_str_has_suffix(title, "_id") ||
           g_str_has_suffix(title, "pid") || g_str_has_suffix(title, "tid") || strcmp(title, "id") == 0;
}

char *tl_statistics_dup_sums(TlRowSet *rows, TlEventColumns *columns, const TlTask *task, GError **error)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    g_autofree TlStatistics *results = compute_chosen(rows, columns, FALSE, chosen, task, error);
    if (results == NULL)
        return NULL;
    GString *out = g_string_new(NULL);
    g_autoptr(GString) digits = g_string_new(NULL);
    for (guint i = 0; i < chosen->len; i++) {
        const TlEventColumn *column = chosen->pdata[i];
        if (results[i].count > 0 && !(columns->automatic && (column->hex || names_an_id(column->title))))
            append_labelled(out, column->title, tl_statistics_get_sum_cell(&results[i], digits));
    }
    return g_string_free(out, FALSE);
}

TlTable *tl_statistics_new_table(TlRowSet *rows, TlEventColumns *columns, const TlTask *task, GError **error)
{
    static const TlTableColumn headings[] = {
        {"column", N_("Column"), TL_CELL_TEXT}, {"count", N_("Count"), TL_CELL_COUNT}, {"sum", N_("Sum"), TL_CELL_REAL},
        {"mean", N_("Mean"), TL_CELL_REAL},     {"min", N_("Min"), TL_CELL_REAL},      {"max", N_("Max"), TL_CELL_REAL},
    };
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    g_autofree TlStatistics *results = compute_chosen(rows, columns, TRUE, chosen, task, error);
    if (results == NULL)
        return NULL;
    TlTable *table = tl_table_new(headings, G_N_ELEMENTS(headings));
    g_autoptr(GString) digits = g_string_new(NULL);
    for (guint i = 0; i < chosen->len; i++) {
        const TlStatistics *result = &results[i];
        TlCell cells[G_N_ELEMENTS(headings)] = {tl_cell_text(((TlEventColumn *)chosen->pdata[i])->title),
                                                tl_cell_count(result->count)};
        const TlCell figures[] = {tl_statistics_get_sum_cell(result, digits),
                                  tl_cell_from_figure(result->sum / MAX(result->count, 1)),
                                  tl_cell_from_figure(result->min), tl_cell_from_figure(result->max)};
        if (result->count > 0)
            memcpy(cells + 2, figures, sizeof figures);
        tl_table_add_row(table, i, cells);
    }
    return table;
}
