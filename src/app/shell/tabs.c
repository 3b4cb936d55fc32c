#include "app/shell/tabs.h"

#include "app/shell/pane.h"
#include "app/widgets/dialogs.h"
#include "app/widgets/palette.h"
#include "app/widgets/stock-widgets.h"

/* The main window's two panes come first. The second is hidden while it is empty. */
#define N_HALVES 2
#define MAX_PANES 18

struct _TlTabs {
    AdwBin parent;
    GtkPaned *halves;
    TlPane *panes[MAX_PANES]; /* NULL where there is no window */
    TlPane *active;           /* the one that was used last; NULL once the main window has closed */
    TlPane *active_half;
    guint focuser; /* idle sources */
    guint tidier;
};

G_DEFINE_FINAL_TYPE(TlTabs, tl_tabs, ADW_TYPE_BIN)

static guint changed_signal, layout_changed_signal, window_added_signal;

static guint get_index(TlTabs *self, TlPane *pane)
{
    guint index = 0;
    while (index < MAX_PANES && self->panes[index] != pane)
        index++;
    return index;
}

static GtkWindow *get_window(gpointer widget)
{
    return GTK_WINDOW(gtk_widget_get_root(widget));
}

TlView *tl_tabs_get_current_in_main(TlTabs *self)
{
    if (!self->active)
        return NULL;
    TlPane *other = self->panes[self->active_half == self->panes[0]];
    return tl_pane_get_current(tl_pane_is_empty(self->active_half) ? other : self->active_half);
}

TlView *tl_tabs_get_current(TlTabs *self)
{
    TlView *view = self->active ? tl_pane_get_current(self->active) : NULL;
    view = view ? view : tl_tabs_get_current_in_main(self);
    for (guint i = N_HALVES; !view && i < MAX_PANES; i++)
        view = self->panes[i] ? tl_pane_get_current(self->panes[i]) : NULL;
    return view;
}

GPtrArray *tl_tabs_dup_views(TlTabs *self)
{
    GPtrArray *views = g_ptr_array_new();
    for (guint i = 0; i < MAX_PANES; i++) {
        AdwTabView *pages = self->panes[i] ? tl_pane_get_pages(self->panes[i]) : NULL;
        for (int j = 0; pages && j < adw_tab_view_get_n_pages(pages); j++)
            g_ptr_array_add(views, tl_tab_get_view(adw_tab_view_get_nth_page(pages, j)));
    }
    return views;
}

guint tl_tabs_get_place(TlTabs *self, TlView *view)
{
    guint index = get_index(self, tl_pane_find(view));
    if (index >= N_HALVES)
        return TL_PLACE_WINDOW + index - N_HALVES;
    if (index == 0)
        return TL_PLACE_MAIN;
    gboolean is_below = gtk_orientable_get_orientation(GTK_ORIENTABLE(self->halves)) == GTK_ORIENTATION_VERTICAL;
    return is_below ? TL_PLACE_BELOW : TL_PLACE_RIGHT;
}

gboolean tl_tabs_is_in_front(TlTabs *self, TlView *view)
{
    return tl_pane_get_current(tl_pane_find(view)) == view;
}

/* Tabs show the name and the colour of their trace only when that tells them apart. */
static void update_titles(TlTabs *self)
{
    g_autoptr(GPtrArray) views = tl_tabs_dup_views(self);
    gboolean several = FALSE;
    for (guint i = 1; i < views->len; i++)
        several |= tl_view_get_document(views->pdata[i]) != tl_view_get_document(views->pdata[0]);
    for (guint i = 0; i < views->len; i++) {
        TlView *view = views->pdata[i];
        AdwTabPage *tab = tl_pane_find_tab(view);
        const char *title = _(tl_view_get_info(view)->title);
        g_autofree char *full = g_strdup_printf("%s – %s", title, tl_document_get_title(tl_view_get_document(view)));
        g_autofree char *markup = g_markup_escape_text(full, -1);
        adw_tab_page_set_title(tab, several ? full : title);
        adw_tab_page_set_tooltip(tab, markup);
        adw_tab_page_set_indicator_icon(tab, several ? tl_palette_get_dot(tl_view_get_document(view)) : NULL);
        if (get_index(self, tl_pane_find(view)) >= N_HALVES && adw_tab_page_get_selected(tab))
            gtk_window_set_title(get_window(view), full);
    }
}

static void set_active(TlTabs *self, TlPane *pane)
{
    if (!self->active || self->active == pane)
        return;
    self->active = pane;
    if (get_index(self, pane) < N_HALVES)
        self->active_half = pane;
    for (guint i = 0; i < N_HALVES; i++) {
        if (self->panes[i] == self->active_half)
            gtk_widget_remove_css_class(GTK_WIDGET(self->panes[i]), "inactive");
        else
            gtk_widget_add_css_class(GTK_WIDGET(self->panes[i]), "inactive");
    }
    g_signal_emit(self, changed_signal, 0);
}

static void move_tab(TlView *view, TlPane *to)
{
    AdwTabView *pages = tl_pane_get_pages(to);
    adw_tab_view_transfer_page(tl_pane_get_pages(tl_pane_find(view)), tl_pane_find_tab(view), pages,
                               adw_tab_view_get_n_pages(pages));
}

static void move_all_tabs(TlPane *from, TlPane *to)
{
    TlView *current = tl_pane_get_current(from);
    while (!tl_pane_is_empty(from))
        move_tab(tl_tab_get_view(adw_tab_view_get_nth_page(tl_pane_get_pages(from), 0)), to);
    if (current)
        adw_tab_view_set_selected_page(tl_pane_get_pages(to), tl_pane_find_tab(current));
}

static void show_second_half(TlTabs *self, gboolean shown)
{
    if (shown == gtk_widget_get_visible(GTK_WIDGET(self->panes[1])))
        return;
    gtk_widget_set_visible(GTK_WIDGET(self->panes[1]), shown);
    for (guint i = 0; i < N_HALVES; i++)
        tl_pane_set_split(self->panes[i], shown);
}

static void forget_pane(TlTabs *self, guint index)
{
    g_signal_handlers_disconnect_by_data(tl_pane_get_pages(self->panes[index]), self);
    self->panes[index] = NULL;
}

static void destroy_window(TlTabs *self, guint index)
{
    GtkWindow *window = get_window(self->panes[index]);
    if (self->active == self->panes[index])
        set_active(self, self->active_half);
    forget_pane(self, index);
    /* The window must not keep the main window alive through its actions. */
    gtk_widget_insert_action_group(GTK_WIDGET(window), "win", NULL);
    gtk_window_destroy(window);
}

/* Removes empty panes. While a tab is being dragged they stay, because it may come back. */
static gboolean tidy_panes(gpointer data)
{
    TlTabs *self = data;
    if (!adw_tab_view_get_is_transferring_page(tl_pane_get_pages(self->panes[0]))) {
        if (tl_pane_is_empty(self->panes[0]))
            move_all_tabs(self->panes[1], self->panes[0]);
        if (tl_pane_is_empty(self->panes[1]) && self->active_half == self->panes[1]) {
            set_active(self, self->panes[0]);
            if (tl_pane_get_current(self->panes[0]))
                gtk_widget_grab_focus(GTK_WIDGET(tl_pane_get_current(self->panes[0])));
        }
        show_second_half(self, !tl_pane_is_empty(self->panes[1]));
        for (guint i = N_HALVES; i < MAX_PANES; i++) {
            if (self->panes[i] && tl_pane_is_empty(self->panes[i]))
                destroy_window(self, i);
        }
        update_titles(self);
        g_signal_emit(self, layout_changed_signal, 0);
    }
    self->tidier = 0;
    return G_SOURCE_REMOVE;
}

static void schedule_tidying(TlTabs *self)
{
    if (!self->tidier)
        self->tidier = g_idle_add_full(G_PRIORITY_HIGH, tidy_panes, self, NULL);
}

static void selection_changed(TlTabs *self, GParamSpec *unused, AdwTabView *pages)
{
    if (adw_tab_view_get_selected_page(pages))
        set_active(self, TL_PANE(gtk_widget_get_parent(GTK_WIDGET(pages))));
    schedule_tidying(self);
    g_signal_emit(self, changed_signal, 0);
}

static void pane_entered(GtkEventController *focus, TlTabs *self)
{
    TlPane *pane = TL_PANE(gtk_event_controller_get_widget(focus));
    if (get_index(self, pane) < MAX_PANES)
        set_active(self, pane);
}

static void pane_pressed(GtkEventController *click, int n_presses, double x, double y, TlTabs *self)
{
    pane_entered(click, self);
}

static AdwTabView *create_window_for_drop(TlTabs *self);

static TlPane *add_pane(TlTabs *self, guint index)
{
    TlPane *pane = self->panes[index] = g_object_new(TL_TYPE_PANE, NULL);
    AdwTabView *pages = tl_pane_get_pages(pane);
    g_signal_connect_swapped(pages, "notify::selected-page", G_CALLBACK(selection_changed), self);
    g_signal_connect_swapped(pages, "notify::n-pages", G_CALLBACK(schedule_tidying), self);
    g_signal_connect_swapped(pages, "notify::is-transferring-page", G_CALLBACK(schedule_tidying), self);
    g_signal_connect_swapped(pages, "page-reordered", G_CALLBACK(schedule_tidying), self);
    g_signal_connect_swapped(pages, "create-window", G_CALLBACK(create_window_for_drop), self);

    GtkEventController *focus = gtk_event_controller_focus_new();
    GtkEventController *click = g_object_new(GTK_TYPE_GESTURE_CLICK, "button", 0, NULL);
    gtk_event_controller_set_propagation_phase(click, GTK_PHASE_CAPTURE);
    g_signal_connect_object(focus, "enter", G_CALLBACK(pane_entered), self, G_CONNECT_DEFAULT);
    g_signal_connect_object(click, "pressed", G_CALLBACK(pane_pressed), self, G_CONNECT_DEFAULT);
    gtk_widget_add_controller(GTK_WIDGET(pane), focus);
    gtk_widget_add_controller(GTK_WIDGET(pane), click);
    return pane;
}

static void close_tab(TlView *view)
{
    adw_tab_view_close_page(tl_pane_get_pages(tl_pane_find(view)), tl_pane_find_tab(view));
}

/* The window goes when its pane is empty. */
static gboolean close_tabs_of_window(GtkWindow *window, TlPane *pane)
{
    tl_job_cancel_within(window);
    while (!tl_pane_is_empty(pane))
        close_tab(tl_pane_get_current(pane));
    return GDK_EVENT_STOP;
}

static void window_activated(TlTabs *self, GParamSpec *unused, GtkWindow *window)
{
    if (!gtk_window_is_active(window))
        return;
    if (window == get_window(self))
        set_active(self, self->active_half);
    for (guint i = N_HALVES; i < MAX_PANES; i++) {
        if (self->panes[i] && get_window(self->panes[i]) == window)
            set_active(self, self->panes[i]);
    }
}

static TlPane *add_window(TlTabs *self, guint index)
{
    TlPane *pane = add_pane(self, index);
    GtkWidget *box = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
    gtk_box_append(GTK_BOX(box), adw_header_bar_new());
    gtk_box_append(GTK_BOX(box), GTK_WIDGET(pane));
    GtkWindow *window =
        g_object_new(ADW_TYPE_WINDOW, "application", g_application_get_default(), "default-width", 1000,
                     "default-height", 680, "content", g_object_new(ADW_TYPE_TOAST_OVERLAY, "child", box, NULL), NULL);
    g_signal_connect(window, "close-request", G_CALLBACK(close_tabs_of_window), pane);
    g_signal_connect_object(window, "notify::is-active", G_CALLBACK(window_activated), self, G_CONNECT_SWAPPED);
    g_signal_emit(self, window_added_signal, 0, window);
    gtk_window_present(window);
    return pane;
}

/* A new window's pane, or the main one if there are too many windows. */
static TlPane *add_next_window(TlTabs *self)
{
    guint index = get_index(self, NULL);
    return index < MAX_PANES ? add_window(self, index) : self->panes[0];
}

static AdwTabView *create_window_for_drop(TlTabs *self)
{
    return tl_pane_get_pages(add_next_window(self));
}

/* Shows the second pane, with half of the room unless the window is split this way already. */
static TlPane *split_main_window(TlTabs *self, GtkOrientation orientation)
{
    if (!gtk_widget_get_visible(GTK_WIDGET(self->panes[1])) ||
        orientation != gtk_orientable_get_orientation(GTK_ORIENTABLE(self->halves))) {
        int size = gtk_widget_get_size(GTK_WIDGET(self), orientation);
        gtk_orientable_set_orientation(GTK_ORIENTABLE(self->halves), orientation);
        gtk_paned_set_position(self->halves, size > 0 ? size / 2 : -1);
    }
    show_second_half(self, TRUE);
    return self->panes[1];
}

/* A row of the tree takes the focus back after the double click that opened a view. */
static gboolean keep_focus(gpointer data)
{
    TlTabs *self = data;
    TlView *view = tl_tabs_get_current(self);
    self->focuser = 0;
    if (view && !gtk_widget_get_focus_child(GTK_WIDGET(tl_pane_find(view))))
        gtk_widget_grab_focus(GTK_WIDGET(view));
    return G_SOURCE_REMOVE;
}

void tl_tabs_present(TlTabs *self, TlView *view)
{
    TlPane *pane = tl_pane_find(view);
    if (get_window(pane) != get_window(self->active))
        gtk_window_present(get_window(pane));
    set_active(self, pane);
    adw_tab_view_set_selected_page(tl_pane_get_pages(pane), tl_pane_find_tab(view));
    gtk_widget_grab_focus(GTK_WIDGET(view));
    if (!self->focuser)
        self->focuser = g_idle_add_full(G_PRIORITY_HIGH, keep_focus, self, NULL);
}

static TlView *open_another(TlView *view, TlTabs *self)
{
    TlView *other =
        tl_tabs_add(self, tl_view_get_info(view), tl_view_get_document(view), tl_tabs_get_place(self, view));
    tl_tabs_present(self, other);
    return other;
}

static TlView *add_tab(TlTabs *self, const TlViewInfo *info, TlDocument *document, TlPane *pane)
{
    TlView *view = tl_view_new(info, document);
    g_signal_connect_object(view, "open-another", G_CALLBACK(open_another), self, G_CONNECT_DEFAULT);
    tl_pane_add(pane, view);
    update_titles(self);
    return view;
}

TlView *tl_tabs_add(TlTabs *self, const TlViewInfo *info, TlDocument *document, guint place)
{
    TlPane *pane = self->panes[0];
    if (place == TL_PLACE_RIGHT || place == TL_PLACE_BELOW) {
        pane = split_main_window(self, place == TL_PLACE_RIGHT ? GTK_ORIENTATION_HORIZONTAL : GTK_ORIENTATION_VERTICAL);
    } else if (place >= TL_PLACE_WINDOW && place - TL_PLACE_WINDOW < MAX_PANES - N_HALVES) {
        guint index = place - TL_PLACE_WINDOW + N_HALVES;
        pane = self->panes[index] ? self->panes[index] : add_window(self, index);
    }
    return add_tab(self, info, document, pane);
}

/* Prefers the current tab, then one in sight. A tab with its own time selection is kept as it is: no target goes there.
 */
static TlView *find_view(TlTabs *self, const TlViewInfo *info, TlDocument *document, const TlTarget *target)
{
    g_autoptr(GPtrArray) views = tl_tabs_dup_views(self);
    TlView *found = NULL;
    int best = 0;
    for (guint i = 0; i < views->len; i++) {
        TlView *view = views->pdata[i];
        int rank = 1 + tl_tabs_is_in_front(self, view) + (view == tl_tabs_get_current(self));
        if (tl_view_get_info(view) == info && tl_view_get_document(view) == document && rank > best &&
            !(target && tl_view_has_own_selection(view))) {
            found = view;
            best = rank;
        }
    }
    return found;
}

void tl_tabs_show(TlTabs *self, const char *id, const TlTarget *target, TlDocument *document)
{
    if (!self->active)
        return;
    const TlViewInfo *info = tl_view_info_find(id);
    TlView *view = find_view(self, info, document, target);
    if (!view && (tl_view_is_offered(id, tl_document_get_trace(document)) || (info && tl_document_is_live(document))))
        view = add_tab(self, info, document, self->active);
    if (view) {
        tl_tabs_present(self, view);
        tl_view_go_to(view, target);
    } else {
        tl_show_toast(GTK_WIDGET(self->active), _("This trace has no data for that view"));
    }
}

void tl_tabs_split(TlTabs *self, GtkOrientation orientation)
{
    TlView *view = tl_tabs_get_current(self);
    if (!view)
        return;
    TlPane *from = tl_pane_find(view);
    gboolean is_alone = adw_tab_view_get_n_pages(tl_pane_get_pages(from)) == 1;
    gboolean was_split = !tl_pane_is_empty(self->panes[1]);
    gboolean turns = was_split && orientation != gtk_orientable_get_orientation(GTK_ORIENTABLE(self->halves));
    TlPane *to = split_main_window(self, orientation);
    if (turns && get_index(self, from) < N_HALVES)
        return;
    if (is_alone && get_index(self, from) < N_HALVES)
        view = tl_view_duplicate(view);
    move_tab(view, from == to ? self->panes[0] : to);
    tl_tabs_present(self, view);
}

void tl_tabs_move_to_window(TlTabs *self)
{
    TlView *view = tl_tabs_get_current(self);
    TlPane *to = view ? add_next_window(self) : NULL;
    if (view && to != tl_pane_find(view)) {
        move_tab(view, to);
        tl_tabs_present(self, view);
    }
}

void tl_tabs_join(TlTabs *self)
{
    TlView *view = tl_tabs_get_current(self);
    for (guint i = 1; i < MAX_PANES; i++) {
        if (self->panes[i])
            move_all_tabs(self->panes[i], self->panes[0]);
    }
    if (view)
        tl_tabs_present(self, view);
}

void tl_tabs_close_current(TlTabs *self)
{
    if (tl_tabs_get_current(self))
        close_tab(tl_tabs_get_current(self));
}

void tl_tabs_close_document(TlTabs *self, TlDocument *document)
{
    g_autoptr(GPtrArray) views = tl_tabs_dup_views(self);
    for (guint i = views->len; i > 0; i--) {
        if (tl_view_get_document(views->pdata[i - 1]) == document)
            close_tab(views->pdata[i - 1]);
    }
}

static void tl_tabs_root(GtkWidget *widget)
{
    GTK_WIDGET_CLASS(tl_tabs_parent_class)->root(widget);
    g_signal_connect_object(get_window(widget), "notify::is-active", G_CALLBACK(window_activated), widget,
                            G_CONNECT_SWAPPED);
}

void tl_tabs_shut_down(TlTabs *self)
{
    self->active = NULL;
    g_clear_handle_id(&self->focuser, g_source_remove);
    g_clear_handle_id(&self->tidier, g_source_remove);
    for (guint i = 0; i < MAX_PANES; i++) {
        if (self->panes[i] && i >= N_HALVES)
            destroy_window(self, i);
        else if (self->panes[i])
            forget_pane(self, i);
    }
}

static void tl_tabs_class_init(TlTabsClass *class)
{
    GType type = G_TYPE_FROM_CLASS(class);
    tl_stock_widgets_adapt_tab_drops();
    GTK_WIDGET_CLASS(class)->root = tl_tabs_root;
    changed_signal = g_signal_new("changed", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
    layout_changed_signal =
        g_signal_new("layout-changed", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
    window_added_signal =
        g_signal_new("window-added", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1, GTK_TYPE_WINDOW);
}

static void tl_tabs_init(TlTabs *self)
{
    self->halves = g_object_new(GTK_TYPE_PANED, "start-child", add_pane(self, 0), "end-child", add_pane(self, 1),
                                "shrink-start-child", FALSE, "shrink-end-child", FALSE, NULL);
    self->active = self->active_half = self->panes[0];
    gtk_widget_hide(GTK_WIDGET(self->panes[1]));
    tl_stock_widgets_adapt_container(GTK_WIDGET(self->halves));
    adw_bin_set_child(ADW_BIN(self), GTK_WIDGET(self->halves));
}
