#include "app/shell/tabs.h"

#include "app/shell/page.h"
#include "app/widgets/dialogs.h"
#include "app/widgets/stock-widgets.h"
#include "app/widgets/widgets.h"

struct _TlTabs {
    GtkBox parent;
    GtkWidget *bar;
    AdwTabView *pages;
    guint focuser; /* an idle */
};

G_DEFINE_FINAL_TYPE(TlTabs, tl_tabs, GTK_TYPE_BOX)

static guint changed_signal;

static TlView *view_of(AdwTabPage *tab)
{
    return tl_page_get_view(TL_PAGE(adw_tab_page_get_child(tab)));
}

TlView *tl_tabs_get_current(TlTabs *self)
{
    AdwTabPage *tab = adw_tab_view_get_selected_page(self->pages);
    return tab ? view_of(tab) : NULL;
}

/* Tabs name their trace only when that tells them apart. */
static void update_titles(TlTabs *self)
{
    int n_tabs = adw_tab_view_get_n_pages(self->pages);
    gboolean several = FALSE;
    for (int i = 1; i < n_tabs; i++)
        several |= tl_view_get_document(view_of(adw_tab_view_get_nth_page(self->pages, i))) !=
                   tl_view_get_document(view_of(adw_tab_view_get_nth_page(self->pages, 0)));
    for (int i = 0; i < n_tabs; i++) {
        AdwTabPage *tab = adw_tab_view_get_nth_page(self->pages, i);
        const char *title = _(tl_view_get_info(view_of(tab))->title);
        g_autofree char *full =
            g_strdup_printf("%s – %s", title, tl_document_get_title(tl_view_get_document(view_of(tab))));
        g_autofree char *markup = g_markup_escape_text(full, -1);
        adw_tab_page_set_title(tab, several ? full : title);
        adw_tab_page_set_tooltip(tab, markup);
    }
}

static void selection_changed(TlTabs *self)
{
    for (int i = 0; i < adw_tab_view_get_n_pages(self->pages); i++) {
        AdwTabPage *tab = adw_tab_view_get_nth_page(self->pages, i);
        /* Otherwise a screen reader finds the controls of every tab. */
        gtk_accessible_update_state(GTK_ACCESSIBLE(adw_tab_page_get_child(tab)), GTK_ACCESSIBLE_STATE_HIDDEN,
                                    !adw_tab_page_get_selected(tab), -1);
    }
    g_signal_emit(self, changed_signal, 0);
}

/* A row of the tree takes the focus back after the double click that opened a view. */
static gboolean keep_focus(gpointer data)
{
    TlTabs *self = data;
    self->focuser = 0;
    if (tl_tabs_get_current(self) && !gtk_widget_get_focus_child(GTK_WIDGET(self)))
        gtk_widget_grab_focus(GTK_WIDGET(tl_tabs_get_current(self)));
    return G_SOURCE_REMOVE;
}

static void present(TlTabs *self, AdwTabPage *tab, const TlTarget *target)
{
    adw_tab_view_set_selected_page(self->pages, tab);
    gtk_widget_grab_focus(GTK_WIDGET(view_of(tab)));
    tl_view_go_to(view_of(tab), target);
    if (!self->focuser)
        self->focuser = g_idle_add_full(G_PRIORITY_HIGH, keep_focus, self, NULL);
}

/* libadwaita 1.2 leaves them without a name. */
static void name_close_buttons(GtkWidget *widget)
{
    if (gtk_widget_has_css_class(widget, "tab-close-button"))
        tl_widget_set_label(widget, _("Close Tab"));
    for (GtkWidget *child = gtk_widget_get_first_child(widget); child; child = gtk_widget_get_next_sibling(child))
        name_close_buttons(child);
}

static TlView *open_another(TlView *view, TlTabs *self);

static AdwTabPage *add_tab(TlTabs *self, const TlViewInfo *info, TlDocument *document)
{
    TlView *view = tl_view_new(info, document);
    AdwTabPage *tab = adw_tab_view_append(self->pages, GTK_WIDGET(tl_page_new(view)));
    g_autoptr(GIcon) icon = g_themed_icon_new(info->icon);
    adw_tab_page_set_icon(tab, icon);
    name_close_buttons(self->bar);
    g_signal_connect_object(view, "open-another", G_CALLBACK(open_another), self, G_CONNECT_DEFAULT);
    tl_view_start(view);
    tl_stock_widgets_adapt(GTK_WIDGET(view));
    return tab;
}

static TlView *open_another(TlView *view, TlTabs *self)
{
    AdwTabPage *tab = add_tab(self, tl_view_get_info(view), tl_view_get_document(view));
    present(self, tab, NULL);
    return view_of(tab);
}

static AdwTabPage *find_tab(TlTabs *self, const TlViewInfo *info, TlDocument *document)
{
    AdwTabPage *found = NULL;
    for (int i = 0; i < adw_tab_view_get_n_pages(self->pages); i++) {
        AdwTabPage *tab = adw_tab_view_get_nth_page(self->pages, i);
        if (tl_view_get_info(view_of(tab)) == info && tl_view_get_document(view_of(tab)) == document &&
            (!found || adw_tab_page_get_selected(tab)))
            found = tab;
    }
    return found;
}

void tl_tabs_show(TlTabs *self, const char *id, const TlTarget *target, TlDocument *document)
{
    const TlViewInfo *info = tl_view_info_find(id);
    AdwTabPage *tab = find_tab(self, info, document);
    if (tab)
        present(self, tab, target);
    else if (tl_view_is_offered(id, tl_document_get_trace(document)) || (info && tl_document_is_live(document)))
        present(self, add_tab(self, info, document), target);
    else
        tl_show_toast(GTK_WIDGET(self), _("This trace has no data for that view"));
}

void tl_tabs_close_current(TlTabs *self)
{
    if (adw_tab_view_get_selected_page(self->pages))
        adw_tab_view_close_page(self->pages, adw_tab_view_get_selected_page(self->pages));
}

void tl_tabs_close_document(TlTabs *self, TlDocument *document)
{
    for (int i = adw_tab_view_get_n_pages(self->pages); i > 0; i--) {
        AdwTabPage *tab = adw_tab_view_get_nth_page(self->pages, i - 1);
        if (tl_view_get_document(view_of(tab)) == document)
            adw_tab_view_close_page(self->pages, tab);
    }
}

static void tl_tabs_dispose(GObject *object)
{
    TlTabs *self = TL_TABS(object);
    g_clear_handle_id(&self->focuser, g_source_remove);
    if (self->pages)
        g_signal_handlers_disconnect_by_data(g_steal_pointer(&self->pages), self);
    G_OBJECT_CLASS(tl_tabs_parent_class)->dispose(object);
}

static void tl_tabs_class_init(TlTabsClass *class)
{
    G_OBJECT_CLASS(class)->dispose = tl_tabs_dispose;
    changed_signal =
        g_signal_new("changed", G_TYPE_FROM_CLASS(class), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
}

static void tl_tabs_init(TlTabs *self)
{
    self->pages = adw_tab_view_new();
    gtk_widget_set_vexpand(GTK_WIDGET(self->pages), TRUE);
    tl_stock_widgets_adapt_container(GTK_WIDGET(self->pages));
    /* Tables and text boxes need these keys. */
    adw_tab_view_remove_shortcuts(self->pages, ADW_TAB_VIEW_SHORTCUT_CONTROL_HOME | ADW_TAB_VIEW_SHORTCUT_CONTROL_END |
                                                   ADW_TAB_VIEW_SHORTCUT_CONTROL_SHIFT_HOME |
                                                   ADW_TAB_VIEW_SHORTCUT_CONTROL_SHIFT_END);
    self->bar = g_object_new(ADW_TYPE_TAB_BAR, "view", self->pages, "autohide", FALSE, "expand-tabs", FALSE, NULL);
    tl_widget_set_label(self->bar, _("Tabs"));
    gtk_orientable_set_orientation(GTK_ORIENTABLE(self), GTK_ORIENTATION_VERTICAL);
    gtk_box_append(GTK_BOX(self), self->bar);
    gtk_box_append(GTK_BOX(self), GTK_WIDGET(self->pages));
    g_signal_connect_swapped(self->pages, "notify::selected-page", G_CALLBACK(selection_changed), self);
    g_signal_connect_swapped(self->pages, "notify::n-pages", G_CALLBACK(update_titles), self);
}
