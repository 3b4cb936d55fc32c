/* The actions of a grid, and the context menus of its cells and titles. */
#include "app/grid/grid-private.h"

#include "app/widgets/context-menu.h"
#include "app/widgets/menus.h"

static void on_copy(GtkWidget *widget, const char *name, GVariant *parameter)
{
    tl_grid_copy(TL_GRID(widget));
}

static void on_select_all(GtkWidget *widget, const char *name, GVariant *parameter)
{
    TlGrid *self = TL_GRID(widget);

    if (self->cursor.row == TL_GRID_NO_ROW)
        tl_grid_move_cursor(self, (TlGridCell){tl_grid_get_top_row(self), 0}, TL_GRID_KEEP);
    tl_grid_select_all(self);
}

static TlGridTrack *get_menu_track(TlGrid *self)
{
    return self->menu_column < self->tracks->len ? g_ptr_array_index(self->tracks, self->menu_column) : NULL;
}

static void on_sort(GtkWidget *widget, const char *name, GVariant *descending)
{
    if (get_menu_track(TL_GRID(widget)))
        tl_grid_choose_sort(TL_GRID(widget), TL_GRID(widget)->menu_column, g_variant_get_boolean(descending));
}

static void on_unsort(GtkWidget *widget, const char *name, GVariant *parameter)
{
    tl_grid_choose_sort(TL_GRID(widget), TL_GRID_NO_COLUMN, FALSE);
}

static void on_fit(GtkWidget *widget, const char *name, GVariant *parameter)
{
    TlGridTrack *track = get_menu_track(TL_GRID(widget));

    if (track)
        tl_grid_fit_column(TL_GRID(widget), track);
}

static void on_move(GtkWidget *widget, const char *name, GVariant *by)
{
    TlGrid *self = TL_GRID(widget);
    guint place;

    if (g_ptr_array_find(self->shown, get_menu_track(self), &place))
        tl_grid_move_column(self, get_menu_track(self), place + g_variant_get_int32(by));
}

static void set_hidden(TlGrid *self, guint column, gboolean hidden)
{
    if (column >= self->tracks->len)
        return;
    tl_grid_set_column_hidden(self, column, hidden);
    g_signal_emit_by_name(self, "columns-changed");
}

static void on_hide(GtkWidget *widget, const char *name, GVariant *parameter)
{
    set_hidden(TL_GRID(widget), TL_GRID(widget)->menu_column, TRUE);
}

static void on_show(GtkWidget *widget, const char *name, GVariant *column)
{
    set_hidden(TL_GRID(widget), g_variant_get_int32(column), FALSE);
}

static void on_reset(GtkWidget *widget, const char *name, GVariant *parameter)
{
    tl_grid_reset_columns(TL_GRID(widget));
    g_signal_emit_by_name(widget, "columns-changed");
    g_signal_emit_by_name(widget, "columns-reset");
}

void tl_grid_install_actions(GtkWidgetClass *widget_class)
{
    gtk_widget_class_install_action(widget_class, "grid.copy", NULL, on_copy);
    gtk_widget_class_install_action(widget_class, "grid.select-all", NULL, on_select_all);
    gtk_widget_class_install_action(widget_class, "grid.sort", "b", on_sort);
    gtk_widget_class_install_action(widget_class, "grid.unsort", NULL, on_unsort);
    gtk_widget_class_install_action(widget_class, "grid.fit-column", NULL, on_fit);
    gtk_widget_class_install_action(widget_class, "grid.move-column", "i", on_move);
    gtk_widget_class_install_action(widget_class, "grid.hide-column", NULL, on_hide);
    gtk_widget_class_install_action(widget_class, "grid.show-column", "i", on_show);
    gtk_widget_class_install_action(widget_class, "grid.reset-columns", NULL, on_reset);
    gtk_widget_class_add_binding_action(widget_class, GDK_KEY_c, GDK_CONTROL_MASK, "grid.copy", NULL);
    gtk_widget_class_add_binding_action(widget_class, GDK_KEY_a, GDK_CONTROL_MASK, "grid.select-all", NULL);
}

static void add_hidden_columns(TlGrid *self, GMenu *section)
{
    for (guint i = 0; i < self->order->len; i++) {
        const TlGridTrack *track = g_ptr_array_index(self->order, i);

        if (!track->hidden)
            continue;

        g_autofree char *title = tl_menu_dup_label(track->title);
        g_autofree char *label = g_strdup_printf(_("Show “%s”"), title);
        g_autofree char *action = g_strdup_printf("grid.show-column(%u)", track->number);
        g_menu_append(section, label, action);
    }
}

static GMenuModel *build_column_menu(TlGrid *self)
{
    GMenu *menu = g_menu_new();
    const TlGridTrack *track = get_menu_track(self);
    GMenu *section = tl_menu_add_section(menu);

    if (track && track->flags & TL_GRID_SORTABLE) {
        g_menu_append(section, _("Sort _Ascending"), "grid.sort(false)");
        g_menu_append(section, _("Sort _Descending"), "grid.sort(true)");
    }
    if (self->sort_column != TL_GRID_NO_COLUMN)
        g_menu_append(section, _("_Unsorted"), "grid.unsort");
    if (track) {
        section = tl_menu_add_section(menu);
        g_menu_append(section, _("_Fit to Contents"), "grid.fit-column");
        g_menu_append(section, _("Move _Left"), "grid.move-column(-1)");
        g_menu_append(section, _("Move _Right"), "grid.move-column(1)");
        g_menu_append(section, _("_Hide Column"), "grid.hide-column");
    }
    section = tl_menu_add_section(menu);
    add_hidden_columns(self, section);
    g_menu_append(section, _("R_eset Columns"), "grid.reset-columns");
    return G_MENU_MODEL(menu);
}

void tl_grid_show_column_menu(TlGrid *self, guint column, double x, double y)
{
    self->menu_column = column;

    g_autoptr(GMenuModel) menu = build_column_menu(self);
    tl_context_menu_show(GTK_WIDGET(self), menu, x, y);
}

/* Item by item, because GTK draws no lines between the sections of a section. */
static void copy_items(GMenu *to, GMenuModel *from)
{
    for (int i = 0; i < g_menu_model_get_n_items(from); i++) {
        g_autoptr(GMenuItem) item = g_menu_item_new_from_model(from, i);

        g_menu_append_item(to, item);
    }
}

void tl_grid_show_cell_menu(TlGrid *self, double x, double y)
{
    g_autoptr(GMenu) menu = g_menu_new();

    self->menu_column = tl_grid_get_cursor_column(self);
    g_signal_emit_by_name(self, "menu-opening");
    if (self->menu)
        copy_items(menu, self->menu);

    GMenu *section = tl_menu_add_section(menu);
    g_autoptr(GMenuModel) columns = build_column_menu(self);
    g_menu_append(section, _("_Copy"), "grid.copy");
    g_menu_append(section, _("Select _All"), "grid.select-all");
    g_menu_append_submenu(section, _("Co_lumn"), columns);
    tl_context_menu_show(GTK_WIDGET(self), G_MENU_MODEL(menu), x, y);
}

void tl_grid_set_menu(TlGrid *self, GMenuModel *menu)
{
    g_set_object(&self->menu, menu);
}

GMenuModel *tl_grid_prepare_menu(TlGrid *self)
{
    if (self->cursor.row == TL_GRID_NO_ROW)
        return NULL;
    g_signal_emit_by_name(self, "menu-opening");
    return self->menu;
}
