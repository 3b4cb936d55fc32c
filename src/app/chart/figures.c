#include "app/chart/figures.h"

#include "app/compare/changes.h"
#include "app/widgets/widgets.h"
#include "base/errors.h"
#include "base/units.h"
#include "model/catalog.h"

#include <math.h>

static GtkWidget *new_label(const char *text, const char *style)
{
    GtkWidget *label =
        g_object_new(GTK_TYPE_LABEL, "label", text, "xalign", 0.0F, "ellipsize", PANGO_ELLIPSIZE_END, NULL);

    gtk_widget_add_css_class(label, style);
    return label;
}

void tl_figures_add(gpointer row, const char *caption, char *value, gboolean is_alarming)
{
    g_autofree char *owned = value;
    g_autofree char *name = g_strdup_printf(_("%s: %s"), caption, value);
    GtkWidget *figure = g_object_new(GTK_TYPE_BOX, "orientation", GTK_ORIENTATION_VERTICAL, "accessible-role",
                                     GTK_ACCESSIBLE_ROLE_GROUP, NULL);

    gtk_box_append(GTK_BOX(figure), new_label(owned, "value"));
    gtk_box_append(GTK_BOX(figure), new_label(caption, "caption"));
    if (is_alarming)
        gtk_widget_add_css_class(figure, "error");
    gtk_widget_set_tooltip_text(figure, name);
    tl_widget_set_label(figure, name);
    gtk_box_append(row, figure);
}

char *tl_figure_dup_text(TlCell cell, const TlTableColumn *column)
{
    long double number = 0;
    gboolean is_number = tl_cell_get_number(&cell, &number);

    if (cell.kind == TL_CELL_MS && column->role != TL_COLUMN_TIME)
        return tl_duration_dup_text(cell.integer);
    if (is_number && column->unit == TL_UNIT_BYTES && fabsl(number) < (long double)G_MAXUINT64) {
        g_autofree char *size = tl_size_dup_text((guint64)fabsl(number));

        return g_strconcat(number < 0 ? "-" : "", size, NULL);
    }
    if (is_number && (cell.kind == TL_CELL_REAL || column->unit == TL_UNIT_PERCENT)) {
        /* 7.95e-05 would look like the greatest of its column. */
        g_autofree char *text =
            number > 0 && number < 0.0001L ? g_strdup("< 0.0001") : tl_number_dup_text((double)number);

        return column->unit == TL_UNIT_PERCENT ? g_strdup_printf(_("%s%%"), text) : g_steal_pointer(&text);
    }

    GString *text = g_string_new(NULL);
    tl_cell_append_text(text, &cell);
    return g_string_free(text, FALSE);
}

void tl_figure_append_cell(GString *out, const TlTable *table, guint row, guint column)
{
    if (tl_change_append_cell(out, table, row, column))
        return;

    const TlTableColumn *declared = &tl_table_get_columns(table)[column];
    TlCell cell = tl_table_get_cell(table, row, column);
    int pid =
        cell.kind == TL_CELL_NULL && declared->role == TL_COLUMN_PROCESS ? tl_table_find_column(table, "pid") : -1;
    g_autofree char *text = tl_figure_dup_text(cell, declared);

    if (pid >= 0 && tl_table_get_cell(table, row, pid).kind == TL_CELL_INTEGER)
        tl_process_append_name(out, &(TlProcess){.pid = tl_table_get_cell(table, row, pid).integer});
    else
        g_string_append(out, text);
}

char *tl_column_dup_short_title(const TlTableColumn *column)
{
    GString *title = g_string_new(tl_table_column_get_title(column));

    /* Translators: the unit in the title of a column of milliseconds, as in "CPU MSec". */
    const char *unit = _(" MSec");
    if (column->kind == TL_CELL_MS && column->role != TL_COLUMN_TIME)
        g_string_replace(title, unit, "", 1);
    return g_string_free(title, FALSE);
}

TlTableView *tl_pages_add_table(GtkStack *pages, const char *name, const char *title, const char *table_title)
{
    TlTableView *table = TL_TABLE_VIEW(tl_table_view_new());
    GtkWidget *switcher = g_object_new(GTK_TYPE_STACK_SWITCHER, "stack", pages, NULL);
    tl_widget_set_label(switcher, _("Pages"));

    gtk_widget_add_css_class(switcher, "page-switcher");
    gtk_widget_set_hexpand(switcher, FALSE);
    tl_table_view_add_switcher(table, switcher);
    tl_table_view_set_title(table, table_title);
    tl_grid_set_selects_rows(tl_table_view_get_grid(table), TRUE);
    gtk_stack_add_titled(pages, GTK_WIDGET(table), name, title);
    return table;
}
