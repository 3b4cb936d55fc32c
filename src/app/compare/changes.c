#include "app/compare/changes.h"

#include "app/chart/figures.h"
#include "app/widgets/widgets.h"
#include "base/errors.h"
#include "base/units.h"

#include <math.h>

#define LEAST_FACTOR 3

char *tl_change_dup_ratio(double now, double before)
{
    if (before <= 0)
        return g_strdup(before == 0 && now > 0 ? _("new") : "");
    double percent = 100 * (now - before) / before;
    g_autofree char *number = tl_number_dup_text(now / before >= LEAST_FACTOR ? round(10 * now / before) / 10
                                                 : fabs(percent) >= 10        ? round(fabs(percent))
                                                                              : round(10 * fabs(percent)) / 10);
    if (now / before >= LEAST_FACTOR)
        return g_strconcat(number, "×", NULL);
    g_autofree char *share = g_strdup_printf(_("%s%%"), number);
    return g_strconcat(percent > 0 ? "+" : percent < 0 ? "-" : "", share, NULL);
}

gboolean tl_change_append_cell(GString *out, const TlTable *table, guint row, guint column)
{
    const TlTableColumn *columns = tl_table_get_columns(table);
    if (column == 0 || !g_str_has_suffix(columns[column].key, "_change") ||
        !g_str_has_suffix(columns[column - 1].key, "_baseline"))
        return FALSE;
    TlCell change = tl_table_get_cell(table, row, column), baseline = tl_table_get_cell(table, row, column - 1);
    long double number, before;
    if (!tl_cell_get_number(&change, &number) || !tl_cell_get_number(&baseline, &before))
        return TRUE;
    if (number == 0) {
        g_string_append_c(out, '0');
        return TRUE;
    }
    TlCell size = change.kind == TL_CELL_MS     ? tl_cell_ms(ABS(change.integer))
                  : change.kind == TL_CELL_REAL ? tl_cell_real(fabs(change.real))
                                                : tl_cell_count((guint64)MIN(fabsl(number), G_MAXUINT64));
    g_autofree char *amount = tl_figure_dup_text(size, &columns[column]);
    g_autofree char *ratio = tl_change_dup_ratio((double)(before + number), (double)before);
    g_string_append_printf(out, ratio[0] ? "%c%s (%s)" : "%c%s%s", number > 0 ? '+' : '-', amount, ratio);
    return TRUE;
}

void tl_figures_add_baseline(gpointer row, const char *caption, char *value)
{
    g_autofree char *owned = value;
    for (GtkWidget *figure = gtk_widget_get_first_child(row); figure; figure = gtk_widget_get_next_sibling(figure)) {
        GtkWidget *own = gtk_widget_get_first_child(figure);
        if (!g_str_equal(gtk_label_get_text(GTK_LABEL(gtk_widget_get_next_sibling(own))), caption))
            continue;
        /* Translators: %s is a figure of the baseline. */
        g_autofree char *text = g_strdup_printf(_("was %s"), owned);
        g_autofree char *name = g_strdup_printf("%s: %s, %s", caption, gtk_label_get_text(GTK_LABEL(own)), text);
        gtk_box_append(GTK_BOX(figure),
                       g_object_new(GTK_TYPE_LABEL, "label", text, "xalign", 0.0F, "ellipsize", PANGO_ELLIPSIZE_END,
                                    "css-classes", (const char *[]){"caption", "baseline", NULL}, NULL));
        gtk_widget_set_tooltip_text(figure, name);
        tl_widget_set_label(figure, name);
    }
}
