#include "app/events/column-picker.h"

#include "app/view.h"
#include "app/widgets/widgets.h"
#include "base/text.h"
#include "query/filter/input.h"

#define MAX_LISTED 200 /* all types together can have thousands of fields; the filter reaches the others */

struct _TlColumnPicker {
    GtkPopover parent_instance;

    GtkEditable *filter;
    GtkBox *list;
    GtkLabel *more;

    GStrv names;
    GPtrArray *picked; /* lent from `names` */
};

G_DEFINE_FINAL_TYPE(TlColumnPicker, tl_column_picker, GTK_TYPE_POPOVER)

static GtkCheckButton *get_check(GtkWidget *row)
{
    return GTK_CHECK_BUTTON(gtk_widget_get_first_child(row));
}

static char *get_name(GtkCheckButton *check)
{
    return g_object_get_data(G_OBJECT(check), "column");
}

static void show_places(TlColumnPicker *self)
{
    for (GtkWidget *row = gtk_widget_get_first_child(GTK_WIDGET(self->list)); row;
         row = gtk_widget_get_next_sibling(row)) {
        guint index;
        g_autofree char *place =
            g_ptr_array_find(self->picked, get_name(get_check(row)), &index) ? tl_text_dup_count(index + 1) : NULL;

        gtk_label_set_text(GTK_LABEL(gtk_widget_get_last_child(row)), place ? place : "");
    }
}

static void on_toggled(GtkCheckButton *check, TlColumnPicker *self)
{
    if (!g_ptr_array_remove(self->picked, get_name(check)))
        g_ptr_array_add(self->picked, get_name(check));
    show_places(self);
}

static void add_row(TlColumnPicker *self, char *name)
{
    GtkWidget *row = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 6);
    GtkWidget *check = g_object_new(GTK_TYPE_CHECK_BUTTON, "label", name, "hexpand", TRUE, "active",
                                    g_ptr_array_find(self->picked, name, NULL), NULL);
    GtkWidget *place = gtk_label_new(NULL);

    g_object_set_data(G_OBJECT(check), "column", name);
    g_signal_connect(check, "toggled", G_CALLBACK(on_toggled), self);
    gtk_widget_add_css_class(place, "dim-label");
    gtk_box_append(GTK_BOX(row), check);
    gtk_box_append(GTK_BOX(row), place);
    gtk_box_append(self->list, row);
}

static void refill(TlColumnPicker *self)
{
    g_autofree char *wanted = g_utf8_casefold(gtk_editable_get_text(self->filter), -1);
    guint count = 0;
    tl_widget_remove_children(self->list);
    for (guint i = 0; self->names[i]; i++) {
        g_autofree char *name = g_utf8_casefold(self->names[i], -1);

        if (strstr(name, wanted) && count++ < MAX_LISTED)
            add_row(self, self->names[i]);
    }
    gtk_widget_set_visible(GTK_WIDGET(self->more), count > MAX_LISTED);
    show_places(self);
}

static void finish(TlColumnPicker *self, gboolean applies)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 0; i < self->picked->len; i++) {
        if (i > 0)
            g_string_append_c(text, ' ');
        tl_input_append_name(text, g_ptr_array_index(self->picked, i));
    }
    gtk_popover_popdown(GTK_POPOVER(self));
    g_signal_emit_by_name(self, "picked", text->str, applies);
}

static void on_apply(GtkWidget *widget, const char *action, GVariant *parameter)
{
    finish(TL_COLUMN_PICKER(widget), TRUE);
}

static void on_automatic(GtkWidget *widget, const char *action, GVariant *parameter)
{
    g_ptr_array_set_size(TL_COLUMN_PICKER(widget)->picked, 0);
    finish(TL_COLUMN_PICKER(widget), TRUE);
}

static gboolean on_key(GtkEventControllerKey *keys, guint key, guint code, GdkModifierType state, TlColumnPicker *self)
{
    GtkWidget *focus = gtk_root_get_focus(gtk_widget_get_root(GTK_WIDGET(self)));

    if (key == GDK_KEY_Escape)
        gtk_popover_popdown(GTK_POPOVER(self));
    else if (key == GDK_KEY_Tab || (!GTK_IS_BUTTON(focus) && (key == GDK_KEY_Return || key == GDK_KEY_KP_Enter)))
        finish(self, key != GDK_KEY_Tab);
    else
        return GDK_EVENT_PROPAGATE;
    return GDK_EVENT_STOP;
}

static void dispose(GObject *object)
{
    TlColumnPicker *self = TL_COLUMN_PICKER(object);

    g_clear_pointer(&self->picked, g_ptr_array_unref);
    g_clear_pointer(&self->names, g_strfreev);
    G_OBJECT_CLASS(tl_column_picker_parent_class)->dispose(object);
}

static void tl_column_picker_class_init(TlColumnPickerClass *klass)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

    G_OBJECT_CLASS(klass)->dispose = dispose;
    g_signal_new("picked", TL_TYPE_COLUMN_PICKER, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 2, G_TYPE_STRING,
                 G_TYPE_BOOLEAN);
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("events-columns.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlColumnPicker, filter);
    gtk_widget_class_bind_template_child(widget_class, TlColumnPicker, list);
    gtk_widget_class_bind_template_child(widget_class, TlColumnPicker, more);
    gtk_widget_class_install_action(widget_class, "picker.apply", NULL, on_apply);
    gtk_widget_class_install_action(widget_class, "picker.automatic", NULL, on_automatic);
}

static void tl_column_picker_init(TlColumnPicker *self)
{
    GtkEventController *keys = gtk_event_controller_key_new();

    gtk_widget_init_template(GTK_WIDGET(self));
    gtk_widget_set_halign(GTK_WIDGET(self), GTK_ALIGN_END);
    gtk_popover_set_has_arrow(GTK_POPOVER(self), FALSE);
    self->picked = g_ptr_array_new();
    self->names = g_new0(char *, 1);
    gtk_event_controller_set_propagation_phase(keys, GTK_PHASE_CAPTURE);
    gtk_widget_add_controller(GTK_WIDGET(self), keys);
    g_signal_connect(keys, "key-pressed", G_CALLBACK(on_key), self);
    g_signal_connect_swapped(self->filter, "changed", G_CALLBACK(refill), self);
}

void tl_column_picker_offer(TlColumnPicker *self, const char *const *names, const char *const *picked)
{
    gtk_editable_set_text(self->filter, "");
    g_ptr_array_set_size(self->picked, 0);
    g_strfreev(self->names);
    self->names = g_strdupv((GStrv)names);
    for (guint i = 0; picked[i]; i++) {
        for (guint j = 0; self->names[j]; j++) {
            if (g_str_equal(picked[i], self->names[j]))
                g_ptr_array_add(self->picked, self->names[j]);
        }
    }
    refill(self);
}
