#include "app/widgets/widgets.h"

void tl_widget_set_label(gpointer widget, const char *label)
{
    gtk_accessible_update_property(widget, GTK_ACCESSIBLE_PROPERTY_LABEL, label, -1);
}

GtkWidget *tl_icon_button_new(const char *icon, const char *label)
{
    GtkWidget *button = gtk_button_new_from_icon_name(icon);
    gtk_widget_add_css_class(button, "flat");
    gtk_widget_set_valign(button, GTK_ALIGN_CENTER);
    gtk_widget_set_tooltip_text(button, label);
    tl_widget_set_label(button, label);
    return button;
}

GtkWidget *tl_text_row_new(const char *title, const char *subtitle)
{
    /* Escaped, because turning markup off does not reach the subtitle in every version of libadwaita. */
    g_autofree char *title_markup = g_markup_escape_text(title, -1);
    g_autofree char *subtitle_markup = g_markup_escape_text(subtitle ? subtitle : "", -1);
    return g_object_new(ADW_TYPE_ACTION_ROW, "title", title_markup, "subtitle", subtitle_markup, "title-lines", 1,
                        "subtitle-lines", 1, NULL);
}

GtkWidget *tl_paragraph_new(const char *text)
{
    GtkWidget *label = g_object_new(GTK_TYPE_LABEL, "label", text, "xalign", 0.0f, "wrap", TRUE, "wrap-mode",
                                    PANGO_WRAP_WORD_CHAR, "selectable", TRUE, "hexpand", TRUE, NULL);
    /* A selectable label that is merely not focusable swallows Tab. */
    gtk_widget_set_can_focus(label, FALSE);
    return label;
}

static void update_hidden_states(GtkStack *stack)
{
    for (GtkWidget *child = gtk_widget_get_first_child(GTK_WIDGET(stack)); child;
         child = gtk_widget_get_next_sibling(child))
        gtk_accessible_update_state(GTK_ACCESSIBLE(child), GTK_ACCESSIBLE_STATE_HIDDEN,
                                    child != gtk_stack_get_visible_child(stack), -1);
}

void tl_stack_hide_unseen_pages(GtkStack *stack)
{
    g_signal_connect(stack, "notify::visible-child", G_CALLBACK(update_hidden_states), NULL);
    update_hidden_states(stack);
}

/* As bytes: on X11, GTK 4.8 hangs for good when another program pastes a string that is too long for one request. */
void tl_widget_copy_text(gpointer widget, const char *text)
{
    g_autoptr(GBytes) bytes = g_bytes_new(text, strlen(text));
    GdkContentProvider *forms[] = {gdk_content_provider_new_for_bytes("text/plain;charset=utf-8", bytes),
                                   gdk_content_provider_new_for_bytes("text/plain", bytes)};
    g_autoptr(GdkContentProvider) content = gdk_content_provider_new_union(forms, G_N_ELEMENTS(forms));
    gdk_clipboard_set_content(gtk_widget_get_clipboard(widget), content);
}

void tl_widget_remove_children(gpointer widget)
{
    for (GtkWidget *child; (child = gtk_widget_get_first_child(widget));) {
        if (GTK_IS_LIST_BOX(widget))
            gtk_list_box_remove(widget, child);
        else
            gtk_box_remove(widget, child);
    }
}

void tl_drop_down_set_names(GtkDropDown *chooser, guint first, const GPtrArray *names)
{
    GtkStringList *list = GTK_STRING_LIST(gtk_drop_down_get_model(chooser));
    for (guint i = 0; i < names->len; i++) {
        const char *old = gtk_string_list_get_string(list, first + i);
        if (g_strcmp0(old, names->pdata[i]) != 0)
            gtk_string_list_splice(list, first + i, old != NULL, (const char *[]){names->pdata[i], NULL});
    }
    guint count = first + names->len;
    gtk_string_list_splice(list, count, g_list_model_get_n_items(G_LIST_MODEL(list)) - count, NULL);
}
