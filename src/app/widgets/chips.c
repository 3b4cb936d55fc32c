#include "app/widgets/chips.h"

#include "app/view.h"
#include "app/widgets/widgets.h"
#include "base/text.h"
#include "query/filter/time-input.h"

#define MAX_CHARACTERS 300

static GtkWidget *add_chip(GtkBox *row, const char *text, const char *detailed_action)
{
    GtkWidget *button = gtk_button_new(), *content = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 4);
    g_autofree char *line = tl_text_dup_line(text, MAX_CHARACTERS);
    g_autofree char *name = g_strdup_printf(_("Remove “%s”"), line);
    GtkWidget *label = g_object_new(GTK_TYPE_LABEL, "label", line, "ellipsize", PANGO_ELLIPSIZE_END, NULL);

    gtk_widget_add_css_class(label, "numeric");
    gtk_box_append(GTK_BOX(content), label);
    gtk_box_append(GTK_BOX(content), gtk_image_new_from_icon_name("window-close-symbolic"));
    gtk_button_set_child(GTK_BUTTON(button), content);
    gtk_widget_set_focus_on_click(button, FALSE);
    gtk_widget_set_tooltip_text(button, name);
    tl_widget_set_label(button, name);
    /* GTK sets the name before the target, and warns of that if the button can see the action already. */
    gtk_actionable_set_detailed_action_name(GTK_ACTIONABLE(button), detailed_action);
    gtk_box_append(row, button);
    gtk_widget_set_visible(GTK_WIDGET(row), TRUE);
    return button;
}

void tl_chips_add(GtkBox *row, const char *detailed_action, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    add_chip(row, text, detailed_action);
}

static void clear_time_zero(TlDocument *document)
{
    tl_document_set_time_zero(document, 0);
}

void tl_chips_add_times(GtkBox *row, gboolean shows_range)
{
    TlView *view = TL_VIEW(gtk_widget_get_ancestor(GTK_WIDGET(row), TL_TYPE_VIEW));
    TlDocument *document = tl_view_get_document(view);
    gint64 zero = tl_document_get_time_zero(document), start, end;

    tl_view_get_range(view, &start, &end);
    if (zero != 0) {
        g_autofree char *time = tl_time_input_dup_text(zero);
        g_autofree char *text = g_strdup_printf(_("Time zero at %s ms"), time);

        g_signal_connect_object(add_chip(row, text, NULL), "clicked", G_CALLBACK(clear_time_zero), document,
                                G_CONNECT_SWAPPED);
    }
    if (shows_range && (start != TL_NO_TIME || end != TL_NO_TIME)) {
        start = start != TL_NO_TIME ? start : tl_trace_get_start(tl_view_get_trace(view));
        end = end != TL_NO_TIME ? end : tl_trace_get_end(tl_view_get_trace(view));
        g_autoptr(GString) from = g_string_new(NULL);
        g_autoptr(GString) to = g_string_new(NULL);
        int decimals = end - start >= TL_NS_PER_SECOND ? 0 : 3;

        tl_time_append_ms(from, start - zero, decimals);
        tl_time_append_ms(to, end - zero, decimals);
        tl_chips_add(row, "view.clear-range", _("From %s to %s ms"), from->str, to->str);
    }
}

void tl_chips_clear(GtkBox *row)
{
    if (gtk_widget_get_focus_child(GTK_WIDGET(row))) {
        gtk_root_set_focus(gtk_widget_get_root(GTK_WIDGET(row)), NULL);
        gtk_widget_set_visible(GTK_WIDGET(row), FALSE);
        gtk_widget_grab_focus(gtk_widget_get_ancestor(GTK_WIDGET(row), TL_TYPE_VIEW));
    }
    tl_widget_remove_children(row);
    gtk_widget_set_visible(GTK_WIDGET(row), FALSE);
}
