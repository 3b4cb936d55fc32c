#include "app/chart/figures.h"

#include "app/widgets.h"
#include "base/errors.h"
#include "base/text.h"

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
    GtkWidget *figure = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);

    gtk_box_append(GTK_BOX(figure), new_label(owned, "value"));
    gtk_box_append(GTK_BOX(figure), new_label(caption, "caption"));
    if (is_alarming)
        gtk_widget_add_css_class(figure, "error");
    gtk_widget_set_tooltip_text(figure, name);
    tl_widget_set_label(figure, name);
    gtk_box_append(row, figure);
}

void tl_chips_add(GtkBox *row, const char *text, const char *detailed_action)
{
    GtkWidget *button = gtk_button_new(), *content = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 4);
    g_autoptr(GString) line = g_string_new(NULL);

    tl_text_append_visible(line, text, -1);
    gtk_box_append(GTK_BOX(content), new_label(line->str, "numeric"));
    gtk_box_append(GTK_BOX(content), gtk_image_new_from_icon_name("window-close-symbolic"));
    gtk_button_set_child(GTK_BUTTON(button), content);
    gtk_actionable_set_detailed_action_name(GTK_ACTIONABLE(button), detailed_action);
    gtk_widget_set_focus_on_click(button, FALSE);
    gtk_widget_set_tooltip_text(button, _("Drop This Bound"));
    tl_widget_set_label(button, line->str);
    gtk_box_append(row, button);
    gtk_widget_set_visible(GTK_WIDGET(row), TRUE);
}

void tl_chips_add_times(GtkBox *row, gint64 start, gint64 end, const char *detailed_action)
{
    g_autoptr(GString) from = g_string_new(NULL);
    g_autoptr(GString) to = g_string_new(NULL);
    int decimals = end - start >= TL_NS_PER_SECOND ? 0 : 3;

    tl_time_append_ms(from, start, decimals);
    tl_time_append_ms(to, end, decimals);

    g_autofree char *text = g_strdup_printf(_("From %s to %s ms"), from->str, to->str);
    tl_chips_add(row, text, detailed_action);
}

void tl_chips_clear(GtkBox *row)
{
    tl_widget_remove_children(row);
    gtk_widget_set_visible(GTK_WIDGET(row), FALSE);
}

TlTableView *tl_pages_add_table(GtkStack *pages, const char *name, const char *title, const char *table_title)
{
    TlTableView *table = TL_TABLE_VIEW(tl_table_view_new());
    GtkWidget *switcher = g_object_new(GTK_TYPE_STACK_SWITCHER, "stack", pages, NULL);
    tl_widget_set_label(switcher, _("Pages"));

    gtk_widget_add_css_class(switcher, "page-switcher");
    gtk_widget_set_hexpand(switcher, FALSE);
    tl_table_view_add_control(table, switcher);
    tl_table_view_set_title(table, table_title);
    tl_grid_set_selects_rows(tl_table_view_get_grid(table), TRUE);
    gtk_stack_add_titled(pages, GTK_WIDGET(table), name, title);
    return table;
}
