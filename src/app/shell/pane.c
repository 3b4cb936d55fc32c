#include "app/shell/pane.h"

#include "app/shell/page.h"
#include "app/widgets/stock-widgets.h"
#include "app/widgets/widgets.h"

struct _TlPane {
    GtkBox parent;
    GtkWidget *bar;
    AdwTabView *pages;
    gboolean is_split;
};

G_DEFINE_FINAL_TYPE(TlPane, tl_pane, GTK_TYPE_BOX)

AdwTabView *tl_pane_get_pages(TlPane *self)
{
    return self->pages;
}

gboolean tl_pane_is_empty(TlPane *self)
{
    return adw_tab_view_get_n_pages(self->pages) == 0;
}

TlView *tl_tab_get_view(AdwTabPage *tab)
{
    return tl_page_get_view(TL_PAGE(adw_tab_page_get_child(tab)));
}

TlView *tl_pane_get_current(TlPane *self)
{
    AdwTabPage *tab = adw_tab_view_get_selected_page(self->pages);
    return tab ? tl_tab_get_view(tab) : NULL;
}

TlPane *tl_pane_find(TlView *view)
{
    return TL_PANE(gtk_widget_get_ancestor(GTK_WIDGET(view), TL_TYPE_PANE));
}

AdwTabPage *tl_pane_find_tab(TlView *view)
{
    return adw_tab_view_get_page(tl_pane_find(view)->pages, gtk_widget_get_ancestor(GTK_WIDGET(view), TL_TYPE_PAGE));
}

void tl_pane_add(TlPane *self, TlView *view)
{
    AdwTabPage *tab = adw_tab_view_append(self->pages, GTK_WIDGET(tl_page_new(view)));
    g_autoptr(GIcon) icon = g_themed_icon_new(tl_view_get_info(view)->icon);
    adw_tab_page_set_icon(tab, icon);
    tl_view_start(view);
    tl_stock_widgets_adapt(GTK_WIDGET(view));
}

/* libadwaita 1.2 leaves them without a name. */
static void name_tab_buttons(GtkWidget *widget)
{
    if (gtk_widget_has_css_class(widget, "tab-close-button"))
        tl_widget_set_label(widget, _("Close Tab"));
    else if (gtk_widget_has_css_class(widget, "tab-indicator"))
        tl_widget_set_label(widget, _("Colour of the Trace"));
    for (GtkWidget *child = gtk_widget_get_first_child(widget); child; child = gtk_widget_get_next_sibling(child))
        name_tab_buttons(child);
}

static void update_pages(TlPane *self)
{
    for (int i = 0; i < adw_tab_view_get_n_pages(self->pages); i++) {
        AdwTabPage *tab = adw_tab_view_get_nth_page(self->pages, i);
        /* Otherwise a screen reader finds the controls of every tab. */
        gtk_accessible_update_state(GTK_ACCESSIBLE(adw_tab_page_get_child(tab)), GTK_ACCESSIBLE_STATE_HIDDEN,
                                    !adw_tab_page_get_selected(tab), -1);
        tl_page_set_scrolls(TL_PAGE(adw_tab_page_get_child(tab)), self->is_split);
    }
    name_tab_buttons(self->bar);
}

void tl_pane_set_split(TlPane *self, gboolean is_split)
{
    self->is_split = is_split;
    update_pages(self);
}

static gboolean close_view(TlPane *self, AdwTabPage *tab)
{
    tl_view_close(tl_tab_get_view(tab));
    return GDK_EVENT_PROPAGATE;
}

/* The actions of a tab's menu work on the tab in front. */
static void select_for_menu(AdwTabView *pages, AdwTabPage *tab)
{
    if (tab)
        adw_tab_view_set_selected_page(pages, tab);
}

/* A pane leaves its window only when that closes. */
static void tl_pane_unroot(GtkWidget *widget)
{
    TlPane *self = TL_PANE(widget);
    g_signal_handlers_disconnect_by_data(self->pages, self);
    for (int i = 0; i < adw_tab_view_get_n_pages(self->pages); i++)
        close_view(self, adw_tab_view_get_nth_page(self->pages, i));
    GTK_WIDGET_CLASS(tl_pane_parent_class)->unroot(widget);
}

static void tl_pane_class_init(TlPaneClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    widget_class->unroot = tl_pane_unroot;
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("pane.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlPane, bar);
    gtk_widget_class_bind_template_child(widget_class, TlPane, pages);
}

static void tl_pane_init(TlPane *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    tl_stock_widgets_adapt_container(GTK_WIDGET(self->pages));
    /* Tables and text boxes need these keys. */
    adw_tab_view_remove_shortcuts(self->pages, ADW_TAB_VIEW_SHORTCUT_CONTROL_HOME | ADW_TAB_VIEW_SHORTCUT_CONTROL_END |
                                                   ADW_TAB_VIEW_SHORTCUT_CONTROL_SHIFT_HOME |
                                                   ADW_TAB_VIEW_SHORTCUT_CONTROL_SHIFT_END);
    g_signal_connect_swapped(self->pages, "notify::selected-page", G_CALLBACK(update_pages), self);
    g_signal_connect_data(self->pages, "page-attached", G_CALLBACK(update_pages), self, NULL,
                          G_CONNECT_SWAPPED | G_CONNECT_AFTER);
    g_signal_connect_swapped(self->pages, "close-page", G_CALLBACK(close_view), self);
    g_signal_connect(self->pages, "setup-menu", G_CALLBACK(select_for_menu), NULL);
}
