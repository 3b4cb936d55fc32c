#include "app/sidebar/tree-row.h"

#include "app/paths.h"
#include "app/widgets/palette.h"
#include "app/widgets/widgets.h"
#include "base/units.h"

#define INDENT 10

struct _TlTreeRow {
    GtkBox parent;
    TlNode *node;
    GtkWidget *arrow;
    GtkImage *icon;
    GtkLabel *title;
    GtkLabel *note;
    GtkSpinner *spinner;
    GtkWidget *stacks;
};

G_DEFINE_FINAL_TYPE(TlTreeRow, tl_tree_row, GTK_TYPE_BOX)

static guint toggled_signal;

static const char *get_icon(const TlNode *node)
{
    if (node->kind == TL_NODE_TRACE)
        return node->children->len > 0 || node->paths[1] ? "tl-archive-symbolic" : "tl-trace-symbolic";
    return node->kind == TL_NODE_FOLDER ? "folder-symbolic" : node->view->icon;
}

static char *dup_note(const TlNode *node)
{
    if (node->kind == TL_NODE_TRACE && node->document)
        return tl_document_is_live(node->document) ? g_strdup(_("Live")) : NULL;
    return node->size >= 0 && !node->opening ? tl_size_dup_text(node->size) : NULL;
}

static char *dup_tooltip(const TlNode *node)
{
    if (node->kind != TL_NODE_TRACE)
        return NULL;
    GString *text = g_string_new(node->member ? node->title : NULL);
    for (GStrv path = node->paths; *path; path++) {
        g_autofree char *name = tl_path_dup_display(*path);
        g_string_append_printf(text, "%s%s", text->len > 0 ? "\n" : "", name);
    }
    return g_string_free(text, FALSE);
}

static void update(TlTreeRow *self)
{
    TlNode *node = self->node;
    g_autofree char *note = dup_note(node);
    g_autofree char *tooltip = dup_tooltip(node);
    gboolean expands = node->kind != TL_NODE_VIEW;
    gtk_widget_set_margin_start(self->arrow, (int)node->depth * INDENT);
    gtk_image_set_from_icon_name(GTK_IMAGE(self->arrow), !expands         ? NULL
                                                         : node->expanded ? "pan-down-symbolic"
                                                                          : "pan-end-symbolic");
    tl_widget_set_label(self->arrow, !expands ? "" : node->expanded ? _("Collapse") : _("Expand"));
    if (expands && node->document)
        gtk_image_set_from_gicon(self->icon, tl_palette_get_dot(node->document));
    else
        gtk_image_set_from_icon_name(self->icon, get_icon(node));
    gtk_widget_set_visible(self->stacks, node->stacks != NULL);
    if (node->stacks) {
        gtk_widget_set_tooltip_text(self->stacks, _(node->stacks->title));
        tl_widget_set_label(self->stacks, _(node->stacks->title));
    }
    gtk_label_set_text(self->title, node->title);
    gtk_label_set_text(self->note, note ? note : "");
    gtk_widget_set_visible(GTK_WIDGET(self->note), note != NULL);
    gtk_widget_set_visible(GTK_WIDGET(self->spinner), node->opening);
    gtk_spinner_set_spinning(self->spinner, node->opening);
    gtk_widget_set_tooltip_text(GTK_WIDGET(self->icon), tooltip);
    if (expands && node->document)
        gtk_widget_add_css_class(GTK_WIDGET(self), "open");
    else
        gtk_widget_remove_css_class(GTK_WIDGET(self), "open");

    GtkWidget *item = gtk_widget_get_parent(GTK_WIDGET(self));
    if (item) {
        tl_widget_set_label(item, node->title);
        gtk_accessible_update_state(GTK_ACCESSIBLE(item), GTK_ACCESSIBLE_STATE_EXPANDED,
                                    expands ? node->expanded : GTK_ACCESSIBLE_VALUE_UNDEFINED, -1);
    }
}

TlNode *tl_tree_row_get_node(TlTreeRow *self)
{
    return self->node;
}

void tl_tree_row_set_node(TlTreeRow *self, TlNode *node)
{
    if (self->node)
        g_signal_handlers_disconnect_by_data(self->node, self);
    g_set_object(&self->node, node);
    if (node) {
        g_signal_connect_swapped(node, "changed", G_CALLBACK(update), self);
        update(self);
    }
}

static void arrow_pressed(GtkGesture *gesture, int n_presses, double x, double y, TlTreeRow *self)
{
    if (self->node && self->node->kind != TL_NODE_VIEW) {
        gtk_gesture_set_state(gesture, GTK_EVENT_SEQUENCE_CLAIMED);
        g_signal_emit(self, toggled_signal, 0);
    }
}

static void show_stacks(TlTreeRow *self)
{
    tl_document_show_view(self->node->document, self->node->stacks->id, NULL);
}

static gboolean show_whole_title(GtkLabel *title, int x, int y, gboolean by_keyboard, GtkTooltip *tooltip)
{
    gtk_tooltip_set_text(tooltip, gtk_label_get_text(title));
    return pango_layout_is_ellipsized(gtk_label_get_layout(title));
}

static void measure_texts(GtkWidget *texts, GtkOrientation orientation, int for_size, int *minimum, int *natural,
                          int *minimum_baseline, int *natural_baseline)
{
    gtk_widget_measure(gtk_widget_get_first_child(texts), orientation, for_size, minimum, natural, NULL, NULL);
}

/* A file's size gives way to its name. "Live" does not. */
static void allocate_texts(GtkWidget *texts, int width, int height, int baseline)
{
    TlTreeRow *self = TL_TREE_ROW(gtk_widget_get_parent(texts));
    GtkWidget *title = GTK_WIDGET(self->title), *note = GTK_WIDGET(self->note);
    int least, whole, note_width;
    gtk_widget_measure(title, GTK_ORIENTATION_HORIZONTAL, -1, &least, &whole, NULL, NULL);
    gtk_widget_measure(note, GTK_ORIENTATION_HORIZONTAL, -1, &note_width, NULL, NULL, NULL);
    gboolean has_room = (self->node && self->node->document ? least : whole) + note_width <= width;
    gboolean is_mirrored = gtk_widget_get_direction(texts) == GTK_TEXT_DIR_RTL;
    int title_width = has_room ? width - note_width : width;
    gtk_widget_set_child_visible(note, has_room);
    gtk_widget_size_allocate(title, &(GtkAllocation){is_mirrored ? width - title_width : 0, 0, title_width, height},
                             -1);
    if (has_room && gtk_widget_get_visible(note))
        gtk_widget_size_allocate(note, &(GtkAllocation){is_mirrored ? 0 : title_width, 0, note_width, height}, -1);
}

static void tl_tree_row_dispose(GObject *object)
{
    tl_tree_row_set_node(TL_TREE_ROW(object), NULL);
    G_OBJECT_CLASS(tl_tree_row_parent_class)->dispose(object);
}

static void tl_tree_row_class_init(TlTreeRowClass *class)
{
    G_OBJECT_CLASS(class)->dispose = tl_tree_row_dispose;
    gtk_widget_class_set_css_name(GTK_WIDGET_CLASS(class), "treerow");
    toggled_signal =
        g_signal_new("toggled", G_TYPE_FROM_CLASS(class), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
}

static gpointer append(gpointer box, const char *style, gpointer child)
{
    gtk_widget_add_css_class(child, style);
    gtk_box_append(box, child);
    return child;
}

static void tl_tree_row_init(TlTreeRow *self)
{
    self->arrow = append(self, "arrow", gtk_image_new());
    self->icon = append(self, "kind", gtk_image_new());
    GtkWidget *texts = append(self, "texts", g_object_new(GTK_TYPE_BOX, "hexpand", TRUE, NULL));
    gtk_widget_set_layout_manager(texts, gtk_custom_layout_new(NULL, measure_texts, allocate_texts));
    self->title =
        append(texts, "name", g_object_new(GTK_TYPE_LABEL, "xalign", 0.0f, "ellipsize", PANGO_ELLIPSIZE_MIDDLE, NULL));
    self->note = append(texts, "note", gtk_label_new(NULL));
    self->spinner = append(self, "note", gtk_spinner_new());
    self->stacks = append(self, "stacks", tl_icon_button_new("tl-any-stacks-symbolic", ""));
    gtk_widget_set_focusable(self->stacks, FALSE);
    g_signal_connect_swapped(self->stacks, "clicked", G_CALLBACK(show_stacks), self);
    gtk_widget_set_has_tooltip(GTK_WIDGET(self->title), TRUE);
    g_signal_connect(self->title, "query-tooltip", G_CALLBACK(show_whole_title), NULL);

    GtkGesture *click = gtk_gesture_click_new();
    g_signal_connect(click, "pressed", G_CALLBACK(arrow_pressed), self);
    gtk_widget_add_controller(self->arrow, GTK_EVENT_CONTROLLER(click));
}
