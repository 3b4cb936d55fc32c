#include "app/widgets/history-box.h"

#include "app/settings.h"
#include "app/shell/shortcuts.h"
#include "app/widgets/widgets.h"
#include "base/errors.h"
#include "query/filter/input.h"

#define MAX_ENTRIES 12

enum {
    PROP_LABEL = 1,
    PROP_HINT,
    PROP_KEY,
    PROP_CHARS,
};

struct _TlHistoryBox {
    GtkWidget parent_instance;

    GtkWidget *label;
    GtkWidget *entry;
    GtkWidget *popover;
    GtkWidget *list;
    char *key;
};

G_DEFINE_FINAL_TYPE(TlHistoryBox, tl_history_box, GTK_TYPE_WIDGET)

static GStrv dup_entries(TlHistoryBox *self)
{
    return tl_settings_dup_list("history", self->key);
}

static void update_arrow(TlHistoryBox *self)
{
    g_auto(GStrv) entries = dup_entries(self);
    GtkEntry *entry = GTK_ENTRY(self->entry);

    if (!entries[0])
        return;
    gtk_entry_set_icon_from_icon_name(entry, GTK_ENTRY_ICON_SECONDARY, "pan-down-symbolic");
    gtk_entry_set_icon_tooltip_text(entry, GTK_ENTRY_ICON_SECONDARY, _("Past Entries"));
}

static gboolean show_entries(TlHistoryBox *self)
{
    g_auto(GStrv) entries = dup_entries(self);
    tl_widget_remove_children(self->list);
    for (guint i = 0; entries[i] && i < MAX_ENTRIES; i++)
        gtk_list_box_append(GTK_LIST_BOX(self->list),
                            g_object_new(GTK_TYPE_LABEL, "label", entries[i], "xalign", 0.0, "single-line-mode", TRUE,
                                         "ellipsize", PANGO_ELLIPSIZE_END, "max-width-chars", 70, NULL));
    if (!entries[0])
        return FALSE;
    gtk_widget_set_size_request(self->list, gtk_widget_get_width(GTK_WIDGET(self)), -1);
    gtk_popover_popup(GTK_POPOVER(self->popover));
    return gtk_widget_grab_focus(gtk_widget_get_first_child(self->list));
}

static gboolean on_down(GtkWidget *entry, GVariant *arguments, gpointer self)
{
    return show_entries(self);
}

static void on_activate(TlHistoryBox *self)
{
    g_signal_emit_by_name(self, "activate");
}

static void on_entry_chosen(TlHistoryBox *self, GtkListBoxRow *row)
{
    tl_history_box_set_text(self, gtk_label_get_text(GTK_LABEL(gtk_list_box_row_get_child(row))));
    gtk_popover_popdown(GTK_POPOVER(self->popover));
    on_activate(self);
}

static void on_closed(TlHistoryBox *self)
{
    gtk_entry_grab_focus_without_selecting(GTK_ENTRY(self->entry));
}

static gboolean grab_focus(GtkWidget *widget)
{
    return gtk_widget_grab_focus(TL_HISTORY_BOX(widget)->entry);
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    TlHistoryBox *self = TL_HISTORY_BOX(object);

    switch (id) {
    case PROP_LABEL:
        gtk_label_set_text(GTK_LABEL(self->label), g_value_get_string(value));
        tl_widget_set_label(self->entry, g_value_get_string(value));
        break;
    case PROP_HINT:
        gtk_entry_set_placeholder_text(GTK_ENTRY(self->entry), g_value_get_string(value));
        break;
    case PROP_KEY:
        g_free(self->key);
        self->key = g_value_dup_string(value);
        update_arrow(self);
        break;
    default:
        gtk_editable_set_max_width_chars(GTK_EDITABLE(self->entry), g_value_get_int(value));
    }
}

static void dispose(GObject *object)
{
    TlHistoryBox *self = TL_HISTORY_BOX(object);

    if (self->popover)
        g_signal_handlers_disconnect_by_data(self->popover, self);
    g_clear_pointer(&self->popover, gtk_widget_unparent);
    g_clear_pointer(&self->label, gtk_widget_unparent);
    g_clear_pointer(&self->entry, gtk_widget_unparent);
    g_clear_pointer(&self->key, g_free);
    G_OBJECT_CLASS(tl_history_box_parent_class)->dispose(object);
}

static void tl_history_box_class_init(TlHistoryBoxClass *klass)
{
    GObjectClass *object_class = G_OBJECT_CLASS(klass);
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
    GParamFlags flags = G_PARAM_WRITABLE | G_PARAM_STATIC_STRINGS;

    object_class->set_property = set_property;
    object_class->dispose = dispose;
    widget_class->grab_focus = grab_focus;
    g_object_class_install_property(object_class, PROP_LABEL, g_param_spec_string("label", NULL, NULL, "", flags));
    g_object_class_install_property(object_class, PROP_HINT, g_param_spec_string("hint", NULL, NULL, "", flags));
    g_object_class_install_property(object_class, PROP_KEY, g_param_spec_string("key", NULL, NULL, "", flags));
    g_object_class_install_property(object_class, PROP_CHARS, g_param_spec_int("chars", NULL, NULL, 1, 200, 1, flags));
    g_signal_new("activate", TL_TYPE_HISTORY_BOX, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
    gtk_widget_class_set_layout_manager_type(widget_class, GTK_TYPE_BOX_LAYOUT);
    gtk_widget_class_set_css_name(widget_class, "historybox");
    gtk_widget_class_set_accessible_role(widget_class, GTK_ACCESSIBLE_ROLE_GROUP);
}

static void tl_history_box_init(TlHistoryBox *self)
{
    GtkGesture *click = gtk_gesture_click_new();

    self->label = gtk_label_new(NULL);
    self->entry = g_object_new(GTK_TYPE_ENTRY, "hexpand", TRUE, "width-chars", 3, "max-width-chars", 12, NULL);
    self->list = g_object_new(GTK_TYPE_LIST_BOX, "selection-mode", GTK_SELECTION_NONE, NULL);
    self->popover =
        g_object_new(GTK_TYPE_POPOVER, "has-arrow", FALSE, "halign", GTK_ALIGN_START, "child", self->list, NULL);
    gtk_widget_add_css_class(self->popover, "choices");
    gtk_widget_set_parent(self->label, GTK_WIDGET(self));
    gtk_widget_set_parent(self->entry, GTK_WIDGET(self));
    gtk_widget_set_parent(self->popover, GTK_WIDGET(self));

    tl_shortcuts_add(self->entry, "Down|<Alt>Down", GTK_PHASE_CAPTURE, gtk_callback_action_new(on_down, self, NULL));
    gtk_widget_add_controller(self->label, GTK_EVENT_CONTROLLER(click));
    g_signal_connect_swapped(click, "pressed", G_CALLBACK(gtk_widget_grab_focus), self);
    g_signal_connect_swapped(self->entry, "activate", G_CALLBACK(on_activate), self);
    g_signal_connect_swapped(self->entry, "changed", G_CALLBACK(tl_history_box_clear_fault), self);
    g_signal_connect_swapped(self->entry, "icon-release", G_CALLBACK(show_entries), self);
    g_signal_connect_swapped(self->list, "row-activated", G_CALLBACK(on_entry_chosen), self);
    g_signal_connect_swapped(self->popover, "closed", G_CALLBACK(on_closed), self);
}

GtkEditable *tl_history_box_get_editable(TlHistoryBox *self)
{
    return GTK_EDITABLE(self->entry);
}

const char *tl_history_box_get_text(TlHistoryBox *self)
{
    return gtk_editable_get_text(GTK_EDITABLE(self->entry));
}

char *tl_history_box_dup_text(TlHistoryBox *self)
{
    return tl_input_is_blank(tl_history_box_get_text(self)) ? NULL : g_strdup(tl_history_box_get_text(self));
}

void tl_history_box_set_text(TlHistoryBox *self, const char *text)
{
    if (!g_str_equal(tl_history_box_get_text(self), text ? text : ""))
        gtk_editable_set_text(GTK_EDITABLE(self->entry), text ? text : "");
}

void tl_history_box_remember(TlHistoryBox *self)
{
    const char *text = tl_history_box_get_text(self);
    g_auto(GStrv) old = dup_entries(self);
    const char *entries[MAX_ENTRIES + 1] = {text};
    guint count = 1;

    if (text[0] == '\0' || g_strcmp0(old[0], text) == 0)
        return;
    for (guint i = 0; old[i] && count < MAX_ENTRIES; i++) {
        if (!g_str_equal(old[i], text))
            entries[count++] = old[i];
    }
    tl_settings_set_list("history", self->key, entries);
    update_arrow(self);
}

void tl_history_box_mark_fault(TlHistoryBox *self, guint start, guint end)
{
    const char *text = tl_history_box_get_text(self);
    guint length = g_utf8_strlen(text, -1);
    g_autoptr(PangoAttrList) attributes = pango_attr_list_new();
    PangoAttribute *marks[] = {pango_attr_underline_new(PANGO_UNDERLINE_ERROR),
                               pango_attr_weight_new(PANGO_WEIGHT_BOLD)};

    /* Something that is missing has no characters, so its neighbour is marked. */
    end = MIN(MAX(end, start + 1), length);
    start = MIN(start, MAX(end, 1) - 1);
    for (guint i = 0; i < G_N_ELEMENTS(marks); i++) {
        marks[i]->start_index = g_utf8_offset_to_pointer(text, start) - text;
        marks[i]->end_index = g_utf8_offset_to_pointer(text, end) - text;
        pango_attr_list_insert(attributes, marks[i]);
    }
    gtk_entry_set_attributes(GTK_ENTRY(self->entry), attributes);
    gtk_widget_add_css_class(GTK_WIDGET(self), "faulty");
    gtk_accessible_update_state(GTK_ACCESSIBLE(self->entry), GTK_ACCESSIBLE_STATE_INVALID, GTK_ACCESSIBLE_INVALID_TRUE,
                                -1);
    gtk_entry_grab_focus_without_selecting(GTK_ENTRY(self->entry));
    gtk_editable_set_position(GTK_EDITABLE(self->entry), (int)end);
}

void tl_history_box_clear_fault(TlHistoryBox *self)
{
    if (!gtk_widget_has_css_class(GTK_WIDGET(self), "faulty"))
        return;
    gtk_entry_set_attributes(GTK_ENTRY(self->entry), NULL);
    gtk_widget_remove_css_class(GTK_WIDGET(self), "faulty");
    gtk_accessible_reset_state(GTK_ACCESSIBLE(self->entry), GTK_ACCESSIBLE_STATE_INVALID);
}
