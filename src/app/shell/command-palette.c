#include "app/shell/command-palette.h"

#include "app/shell/commands.h"
#include "app/widgets/context-menu.h"
#include "app/widgets/widgets.h"

/* Typing finds the others. */
#define MOST_ROWS 40

G_DECLARE_FINAL_TYPE(TlCommandPalette, tl_command_palette, TL, COMMAND_PALETTE, GtkPopover)

struct _TlCommandPalette {
    GtkPopover parent;
    GtkEditable *search;
    GtkListBox *list;
    GtkAdjustment *scroll;
    GtkWidget *previous_focus; /* weak */
    GPtrArray *commands;
    GPtrArray *matches; /* lent from `commands`, in the order of the rows */
};

G_DEFINE_FINAL_TYPE(TlCommandPalette, tl_command_palette, GTK_TYPE_POPOVER)

static GtkWidget *new_row(const TlCommand *command)
{
    GtkWidget *box = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 12);
    GtkWidget *detail =
        g_object_new(GTK_TYPE_LABEL, "label", command->detail, "ellipsize", PANGO_ELLIPSIZE_MIDDLE, NULL);
    GtkWidget *row = g_object_new(GTK_TYPE_LIST_BOX_ROW, "child", box, "focusable", FALSE, NULL);
    gtk_widget_add_css_class(detail, "dim-label");
    gtk_box_append(GTK_BOX(box), g_object_new(GTK_TYPE_LABEL, "label", command->title, "xalign", 0.0F, "hexpand", TRUE,
                                              "ellipsize", PANGO_ELLIPSIZE_END, NULL));
    gtk_box_append(GTK_BOX(box), detail);
    tl_widget_set_label(row, command->title);
    return row;
}

static int compare_matches(gconstpointer a, gconstpointer b, gpointer text)
{
    return tl_command_match(*(TlCommand *const *)b, text) - tl_command_match(*(TlCommand *const *)a, text);
}

static void show_matches(TlCommandPalette *self)
{
    const char *text = gtk_editable_get_text(self->search);
    g_ptr_array_set_size(self->matches, 0);
    for (guint i = 0; i < self->commands->len; i++) {
        if (tl_command_match(self->commands->pdata[i], text) > 0)
            g_ptr_array_add(self->matches, self->commands->pdata[i]);
    }
    g_ptr_array_sort_with_data(self->matches, compare_matches, (gpointer)text);
    for (GtkListBoxRow *row; (row = gtk_list_box_get_row_at_index(self->list, 0));)
        gtk_list_box_remove(self->list, GTK_WIDGET(row));
    for (guint i = 0; i < MIN(self->matches->len, MOST_ROWS); i++)
        gtk_list_box_append(self->list, new_row(self->matches->pdata[i]));
    gtk_list_box_select_row(self->list, gtk_list_box_get_row_at_index(self->list, 0));
    gtk_adjustment_set_value(self->scroll, 0);
}

static void run_row(TlCommandPalette *self, GtkListBoxRow *row)
{
    /* The command may close the tab, and the palette with it. */
    g_autoptr(GPtrArray) commands = g_ptr_array_ref(self->commands);
    g_autoptr(GtkWidget) scope = g_object_ref(gtk_widget_get_parent(GTK_WIDGET(self)));
    const TlCommand *command = self->matches->pdata[gtk_list_box_row_get_index(row)];
    gtk_popover_popdown(GTK_POPOVER(self));
    tl_command_run(command, scope);
}

static void run_selected(TlCommandPalette *self)
{
    if (gtk_list_box_get_selected_row(self->list))
        run_row(self, gtk_list_box_get_selected_row(self->list));
}

/* The keyboard stays in the search box. */
static void move_selection(GtkWidget *widget, const char *action, GVariant *step)
{
    TlCommandPalette *self = TL_COMMAND_PALETTE(widget);
    GtkListBoxRow *row = gtk_list_box_get_selected_row(self->list);
    graphene_rect_t bounds;
    row = row ? gtk_list_box_get_row_at_index(self->list, gtk_list_box_row_get_index(row) + g_variant_get_int32(step))
              : NULL;
    if (!row)
        return;
    gtk_list_box_select_row(self->list, row);
    if (gtk_widget_compute_bounds(GTK_WIDGET(row), GTK_WIDGET(self->list), &bounds))
        gtk_adjustment_clamp_page(self->scroll, bounds.origin.y, bounds.origin.y + bounds.size.height);
}

/* GTK 4.8 also never frees a popover that still has the focus when it is removed. */
static void restore_focus(TlCommandPalette *self)
{
    GtkRoot *root = gtk_widget_get_root(GTK_WIDGET(self));
    if (root && !(self->previous_focus && gtk_widget_grab_focus(self->previous_focus)))
        gtk_root_set_focus(root, NULL);
}

void tl_command_palette_show(TlWindow *window)
{
    TlView *view = tl_tabs_get_current(tl_window_get_tabs(window));
    GtkWidget *scope = view ? GTK_WIDGET(view) : adw_application_window_get_content(ADW_APPLICATION_WINDOW(window));
    scope = view ? scope : adw_toast_overlay_get_child(ADW_TOAST_OVERLAY(scope));
    if (TL_IS_COMMAND_PALETTE(gtk_widget_get_focus_child(scope)))
        return;
    TlCommandPalette *self = g_object_new(tl_command_palette_get_type(), NULL);
    g_set_weak_pointer(&self->previous_focus, gtk_root_get_focus(gtk_widget_get_root(scope)));
    self->commands = tl_commands_list(window, scope);
    show_matches(self);
    tl_popover_show_once(GTK_POPOVER(self), scope, gtk_widget_get_width(scope) / 2.0, 0);
    gtk_widget_grab_focus(GTK_WIDGET(self->search));
}

static void tl_command_palette_finalize(GObject *object)
{
    g_clear_weak_pointer(&TL_COMMAND_PALETTE(object)->previous_focus);
    g_ptr_array_unref(TL_COMMAND_PALETTE(object)->matches);
    g_ptr_array_unref(TL_COMMAND_PALETTE(object)->commands);
    G_OBJECT_CLASS(tl_command_palette_parent_class)->finalize(object);
}

static void tl_command_palette_class_init(TlCommandPaletteClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    G_OBJECT_CLASS(class)->finalize = tl_command_palette_finalize;
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("command-palette.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlCommandPalette, search);
    gtk_widget_class_bind_template_child(widget_class, TlCommandPalette, list);
    gtk_widget_class_bind_template_child(widget_class, TlCommandPalette, scroll);
    gtk_widget_class_install_action(widget_class, "palette.move", "i", move_selection);
}

static void tl_command_palette_init(TlCommandPalette *self)
{
    static const TlShortcut keys[] = {{NULL, "Down", "palette.move(1)"}, {NULL, "Up", "palette.move(-1)"}, {0}};
    gtk_widget_init_template(GTK_WIDGET(self));
    self->matches = g_ptr_array_new();
    tl_shortcuts_install(GTK_WIDGET(self->search), keys);
    g_signal_connect(self, "closed", G_CALLBACK(restore_focus), NULL);
    g_signal_connect_swapped(self->search, "changed", G_CALLBACK(show_matches), self);
    g_signal_connect_swapped(self->search, "activate", G_CALLBACK(run_selected), self);
    g_signal_connect_swapped(self->search, "stop-search", G_CALLBACK(gtk_popover_popdown), self);
    g_signal_connect_swapped(self->list, "row-activated", G_CALLBACK(run_row), self);
}
