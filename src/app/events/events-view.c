/* The Events view: its widgets, its keys, and how it follows the document. */
#include "app/events/events-private.h"

#include "app/filter-parts.h"
#include "app/settings.h"
#include "app/widgets/menus.h"

#define WIDE_WINDOW 1500
#define WIDE_TYPE_LIST 330

G_DEFINE_FINAL_TYPE(TlEventsView, tl_events_view, TL_TYPE_VIEW)

static const TlShortcut shortcuts[] = {
    {N_("Update"), "F5", "events.update"},
    {N_("Back"), "<Alt>Left", "events.back"},
    {N_("Forward"), "<Alt>Right", "events.forward"},
    {N_("Find"), "<Control>f", "events.find"},
    {N_("Find next"), "F3", "events.find-next(false)"},
    {N_("Find previous"), "<Shift>F3", "events.find-next(true)"},
    {N_("Go to Event Types"), "<Control>1", "events.focus::types"},
    {N_("Go to Where"), "<Control>2", "events.focus::where"},
    {N_("Go to the table"), "<Control>3", "events.focus::table"},
    {N_("Follow new events"), "<Alt>End", "events.follow"},
    {N_("Past entries of a box"), "Down", NULL},
    {N_("Group By"), "<Control><Shift>g", "events.group-bar"},
    {N_("Show or hide the event’s details"), "F2", "events.details"},
    {N_("Switch between the histogram and the timeline"), "<Control>t", "events.timeline"},
    {N_("Only This Value"), "<Alt>v", "events.only-value"},
    {N_("Exclude This Value"), "<Alt>x", "events.exclude-value"},
    {N_("Only This Activity"), "<Alt>a", "events.only-activity"},
    {N_("Set Process Filter"), "<Control>p", "events.set-process-filter"},
    {N_("Set Range Filter"), "<Alt>r", "events.set-range-filter"},
    {N_("Clear Start and End"), "<Alt>Home", "events.clear-range"},
    {N_("Clear all filters"), "<Alt>BackSpace", "events.clear-filters"},
    {N_("Copy Time Range"), "<Alt><Shift>t", "events.copy-time-range"},
    {N_("Highlight In Histogram"), "<Alt><Shift>h", "events.highlight"},
    {N_("Make the row time zero"), "<Alt>z", "events.set-time-zero"},
    {N_("Add or remove a bookmark"), "<Control>b", "events.bookmark"},
    {N_("Next bookmark"), "F4", "events.next-bookmark(false)"},
    {N_("Previous bookmark"), "<Shift>F4", "events.next-bookmark(true)"},
    {N_("Dump Event"), "<Alt>d", "events.dump"},
    {N_("Open Any Stacks"), "<Alt>s", "events.open::any-stacks"},
    {N_("Show in Timeline"), "<Alt>l", "events.open::timeline"},
    {N_("Show the event’s request"), "<Alt>q", "events.open::requests"},
    {N_("Show EventCounter Graph"), "<Control>g", "events.open-counters"},
    {N_("Save View as CSV"), "<Control>s", "events.export"},
    {N_("Save the matching events as an archive"), "<Control><Shift>s", "events.save-as"},
    {N_("New Window: another Events tab"), "<Control>n", "view.duplicate"},
    {N_("Select all"), "<Control>a", NULL},
    {N_("Copy the selected cells"), "<Control>c", NULL},
    {N_("Menu of a cell and its column"), "<Shift>F10", NULL},
    {0},
};

TL_DEFINE_VIEWS(events) = {
    {.id = "events",
     .title = N_("Events"),
     .icon = "tl-events-symbolic",
     .order = 30,
     .get_type = tl_events_view_get_type,
     .shortcuts = shortcuts,
     .accepts = TL_TARGET_ANY},
    {0},
};

void tl_events_add_actions(TlEventsView *self, const GActionEntry *entries, guint count)
{
    g_action_map_add_action_entries(G_ACTION_MAP(self->actions), entries, (int)count, self);
}

static void add_toggle(TlEventsView *self, const char *name, gpointer widget)
{
    g_autoptr(GPropertyAction) action = g_property_action_new(name, widget, "visible");

    g_action_map_add_action(G_ACTION_MAP(self->actions), G_ACTION(action));
}

static void focus_part(GSimpleAction *action, GVariant *parameter, gpointer data)
{
    TlEventsView *self = data;
    const char *part = g_variant_get_string(parameter, NULL);

    if (g_str_equal(part, "types"))
        gtk_widget_grab_focus(GTK_WIDGET(self->types));
    else
        gtk_widget_grab_focus(g_str_equal(part, "where") ? GTK_WIDGET(self->boxes[TL_BOX_WHERE])
                                                         : GTK_WIDGET(self->grid));
}

static void follow(GSimpleAction *action, GVariant *parameter, gpointer data)
{
    TlEventsView *self = data;

    tl_grid_set_top_row(self->grid, tl_grid_get_n_rows(self->grid));
}

static void change_zone(GSimpleAction *action, GVariant *word, gpointer self)
{
    TlZone zone;

    if (tl_zone_parse(g_variant_get_string(word, NULL), &zone))
        tl_document_set_zone(tl_events_get_document(self), (TlZone)zone);
}

static void change_timestamp(GSimpleAction *action, GVariant *shown, gpointer self)
{
    g_simple_action_set_state(action, shown);
    tl_settings_set_int(TL_EVENTS_SETTINGS, "show-timestamp", g_variant_get_boolean(shown));
    tl_view_update(TL_VIEW(self));
}

static void on_clock_changed(TlEventsView *self)
{
    TlZone zone = tl_document_get_zone(tl_events_get_document(self));

    tl_action_set_state(self->actions, "zone", g_variant_new_string(tl_zone_get_word(zone)));
    tl_events_show_chips(self);
    tl_view_update(TL_VIEW(self));
}

static void on_picker_shown(TlEventsView *self)
{
    g_autoptr(TlFilter) filter = tl_filter_new();
    g_autoptr(GPtrArray) picked = g_ptr_array_new();
    const TlEventColumns *columns = self->result ? self->result->columns : NULL;

    filter->type_names = tl_type_list_dup_selected(self->types);
    for (guint i = 0; columns && !columns->automatic && i < columns->n_columns; i++) {
        if (columns->columns[i]->kind > TL_EVENT_COLUMN_PROCESS)
            g_ptr_array_add(picked, columns->columns[i]->name);
    }
    g_ptr_array_add(picked, NULL);

    g_auto(GStrv) names = tl_event_columns_list(tl_view_get_trace(TL_VIEW(self)), filter);
    tl_column_picker_offer(self->picker, (const char *const *)names, (const char *const *)picked->pdata);
}

static void on_columns_picked(TlEventsView *self, const char *names, gboolean applies)
{
    g_autofree char *query = tl_event_columns_dup_query(tl_events_get_text(self, TL_BOX_COLUMNS));
    g_autofree char *text = query ? g_strdup_printf("[%s] %s", query, names) : g_strdup(names);

    tl_history_box_set_text(self->boxes[TL_BOX_COLUMNS], text);
    gtk_widget_grab_focus(GTK_WIDGET(self->boxes[TL_BOX_COLUMNS]));
    if (applies)
        tl_events_update(self);
}

static void rename_types(TlSavedView *query, TlTrace *from, TlTrace *to)
{
    g_auto(GStrv) old = query->filter->type_names;

    query->filter->type_names = tl_type_names_rebind((const char *const *)old, from, to);
}

/* A running collection is worth watching before any type has been chosen, as soon as it has any. */
static void watch_collection(TlEventsView *self)
{
    g_auto(GStrv) chosen = tl_type_list_dup_selected(self->types);

    if (tl_document_is_live(tl_events_get_document(self)) && !self->result && !self->is_asked && chosen && !chosen[0] &&
        tl_trace_get_n_names(self->trace) > 0)
        tl_events_run(self, tl_saved_view_copy(self->query), (TlEventsRun){.place = TL_PLACE_TOP});
}

static void on_live_changed(TlEventsView *self)
{
    watch_collection(self);
    tl_events_show_status(self);
}

static gboolean show_following(gpointer data)
{
    TlEventsView *self = data;

    self->scroll_idle = 0;
    tl_events_show_status(self);
    return G_SOURCE_REMOVE;
}

/* The table also scrolls while it is being laid out, when no other widget may change. */
static void on_scrolled(TlEventsView *self)
{
    if (!self->scroll_idle && tl_events_has_tail(self))
        self->scroll_idle = g_idle_add(show_following, self);
}

static void trace_changed(TlView *view, TlTraceChange change)
{
    TlEventsView *self = TL_EVENTS_VIEW(view);
    g_autoptr(TlTrace) old = self->trace;

    self->trace = tl_trace_ref(tl_view_get_trace(view));
    tl_type_list_set_trace(self->types, self->trace);
    rename_types(self->query, old, self->trace);
    for (guint i = 0; i < self->history->len; i++)
        rename_types(g_ptr_array_index(self->history, i), old, self->trace);
    self->detail_is_stale |= change == TL_TRACE_REBOUND;
    watch_collection(self);
    tl_events_show_status(self);
}

static void start(TlView *view)
{
    static const GActionEntry entries[] = {
        {"focus", focus_part, "s"},
        {"follow", follow},
        {"zone", NULL, "s", "'recorder'", change_zone},
        {"timestamp", NULL, NULL, "true", change_timestamp},
    };
    TlEventsView *self = TL_EVENTS_VIEW(view);
    TlDocument *document = tl_view_get_document(view);

    tl_events_add_actions(self, entries, G_N_ELEMENTS(entries));
    add_toggle(self, "details", self->detail);
    add_toggle(self, "group-bar", self->group_bar);
    add_toggle(self, "find-bar", self->find_bar);
    tl_action_set_state(self->actions, "timestamp", g_variant_new_boolean(tl_events_offers_timestamp()));
    self->trace = tl_trace_ref(tl_view_get_trace(view));
    tl_type_list_set_trace(self->types, self->trace);
    tl_type_list_follow_baseline(self->types, view);
    tl_events_init_boxes(self);
    tl_events_init_table(self);
    tl_events_init_query(self);
    tl_events_init_actions(self);
    tl_events_init_find(self);
    tl_events_init_timeline(self);
    tl_events_init_export(self);
    tl_events_init_saved(self);
    tl_events_enable_actions(self);
    gtk_widget_insert_action_group(GTK_WIDGET(self), "events", G_ACTION_GROUP(self->actions));

    g_signal_connect_object(document, "clock-changed", G_CALLBACK(on_clock_changed), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(document, "live-changed", G_CALLBACK(on_live_changed), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(gtk_scrollable_get_vadjustment(GTK_SCROLLABLE(self->grid)), "value-changed",
                            G_CALLBACK(on_scrolled), self, G_CONNECT_SWAPPED);
    g_signal_connect_swapped(self->picker, "show", G_CALLBACK(on_picker_shown), self);
    g_signal_connect_swapped(self->picker, "picked", G_CALLBACK(on_columns_picked), self);
    g_signal_connect(self, "map", G_CALLBACK(tl_events_list_saved), NULL);
    tl_events_list_saved(self);
    on_clock_changed(self);
    on_live_changed(self);
}

static void save_state(TlView *view, GVariantDict *state)
{
    TlEventsView *self = TL_EVENTS_VIEW(view);

    tl_filter_save_state(self->query->filter, state);
    g_variant_dict_insert(state, "sort", "ms", self->query->sort);
    g_variant_dict_insert(state, "has-rows", "b", self->result || self->is_asked);
    if (self->is_asked && self->how.place == TL_PLACE_EVENT)
        g_variant_dict_insert(state, "event", "(xt)", TL_NO_TIME, self->how.position);
    else if (self->has_current)
        g_variant_dict_insert(state, "event", "(xt)", self->current.time, self->current.position);
}

static char *dup_subject(TlView *view, TlNote *note)
{
    TlEventsView *self = TL_EVENTS_VIEW(view);

    if (!self->has_current)
        return NULL;
    *note = (TlNote){self->current.time, TL_NO_TIME, self->current.position};
    return g_strdup(tl_trace_get_type(self->result->trace, self->current.type)->name);
}

static void restore_state(TlView *view, GVariantDict *state)
{
    TlEventsView *self = TL_EVENTS_VIEW(view);
    gboolean has_rows = FALSE;

    if (!g_variant_dict_lookup(state, "has-rows", "b", &has_rows) || !has_rows)
        return;
    tl_filter_restore_state(self->query->filter, self->trace, state);
    tl_type_list_select(self->types, (const char *const *)self->query->filter->type_names);

    TlSavedView *query = tl_events_read_boxes(self);
    if (query) {
        g_clear_pointer(&query->sort, g_free);
        g_variant_dict_lookup(state, "sort", "ms", &query->sort);
        TlEventsRun how = {.place = TL_PLACE_TOP, .keeps_selection = TRUE};
        if (g_variant_dict_lookup(state, "event", "(xt)", NULL, &how.position))
            how.place = TL_PLACE_EVENT;
        tl_events_run(self, query, how);
    }
}

static gboolean grab_focus(GtkWidget *widget)
{
    TlEventsView *self = TL_EVENTS_VIEW(widget);

    return gtk_widget_get_focus_child(widget) ||
           gtk_widget_grab_focus(self->result ? GTK_WIDGET(self->grid) : GTK_WIDGET(self->types));
}

static void dispose(GObject *object)
{
    TlEventsView *self = TL_EVENTS_VIEW(object);

    if (self->grid) {
        g_clear_pointer(&self->pager, tl_pager_free);
        g_signal_handlers_disconnect_by_data(self->grid, self);
        g_signal_handlers_disconnect_by_data(gtk_scrollable_get_vadjustment(GTK_SCROLLABLE(self->grid)), self);
    }
    g_clear_handle_id(&self->scroll_idle, g_source_remove);
    gtk_widget_insert_action_group(GTK_WIDGET(self), "events", NULL);
    g_clear_object(&self->actions);
    gtk_widget_dispose_template(GTK_WIDGET(self), TL_TYPE_EVENTS_VIEW);
    G_OBJECT_CLASS(tl_events_view_parent_class)->dispose(object);
}

static void finalize(GObject *object)
{
    TlEventsView *self = TL_EVENTS_VIEW(object);

    g_clear_pointer(&self->result, tl_events_result_unref);
    g_clear_pointer(&self->trace, tl_trace_unref);
    tl_saved_view_free(self->query);
    g_ptr_array_unref(self->history);
    tl_type_colors_clear(&self->colors);
    g_free(self->sums);
    g_free(self->statistics);
    g_strfreev(self->saved_names);
    G_OBJECT_CLASS(tl_events_view_parent_class)->finalize(object);
}

static void bind_children(GtkWidgetClass *widget_class)
{
    static const char *const boxes[TL_N_BOXES] = {
        [TL_BOX_START] = "start", [TL_BOX_END] = "end",         [TL_BOX_PROCESS] = "process",
        [TL_BOX_TEXT] = "text",   [TL_BOX_WHERE] = "where",     [TL_BOX_COLUMNS] = "columns",
        [TL_BOX_GROUP] = "group", [TL_BOX_MEASURE] = "measure", [TL_BOX_FIND] = "find",
    };

    for (TlEventsBox box = 0; box < TL_N_BOXES; box++)
        gtk_widget_class_bind_template_child_full(
            widget_class, boxes[box], FALSE, (gssize)(G_STRUCT_OFFSET(TlEventsView, boxes) + box * sizeof(gpointer)));
    gtk_widget_class_bind_template_child(widget_class, TlEventsView, group_bar);
    gtk_widget_class_bind_template_child(widget_class, TlEventsView, find_bar);
    gtk_widget_class_bind_template_child(widget_class, TlEventsView, fault);
    gtk_widget_class_bind_template_child(widget_class, TlEventsView, chips);
    gtk_widget_class_bind_template_child(widget_class, TlEventsView, sideways);
    gtk_widget_class_bind_template_child(widget_class, TlEventsView, types);
    gtk_widget_class_bind_template_child(widget_class, TlEventsView, above_rows);
    gtk_widget_class_bind_template_child(widget_class, TlEventsView, histogram);
    gtk_widget_class_bind_template_child(widget_class, TlEventsView, upright);
    gtk_widget_class_bind_template_child(widget_class, TlEventsView, grid);
    gtk_widget_class_bind_template_child(widget_class, TlEventsView, follow_button);
    gtk_widget_class_bind_template_child(widget_class, TlEventsView, detail);
    gtk_widget_class_bind_template_child(widget_class, TlEventsView, picker);
    gtk_widget_class_bind_template_child(widget_class, TlEventsView, menu_button);
}

static void tl_events_view_class_init(TlEventsViewClass *klass)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

    G_OBJECT_CLASS(klass)->dispose = dispose;
    G_OBJECT_CLASS(klass)->finalize = finalize;
    widget_class->grab_focus = grab_focus;
    TL_VIEW_CLASS(klass)->start = start;
    TL_VIEW_CLASS(klass)->trace_changed = trace_changed;
    TL_VIEW_CLASS(klass)->go_to = tl_events_go_to;
    TL_VIEW_CLASS(klass)->range_changed = tl_events_range_changed;
    TL_VIEW_CLASS(klass)->save_state = save_state;
    TL_VIEW_CLASS(klass)->restore_state = restore_state;
    TL_VIEW_CLASS(klass)->dup_subject = dup_subject;
    tl_events_class_init_updating(TL_VIEW_CLASS(klass));
    g_type_ensure(TL_TYPE_COLUMN_PICKER);
    g_type_ensure(TL_TYPE_DETAIL_PANE);
    g_type_ensure(TL_TYPE_GRID);
    g_type_ensure(TL_TYPE_HISTOGRAM_VIEW);
    g_type_ensure(TL_TYPE_HISTORY_BOX);
    g_type_ensure(TL_TYPE_TYPE_LIST);
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("events-view.ui"));
    bind_children(widget_class);
}

/* A wide window has room for whole type names. */
static void choose_types_width(TlEventsView *self)
{
    int window_width = gtk_widget_get_width(GTK_WIDGET(gtk_widget_get_root(GTK_WIDGET(self))));

    if (window_width >= WIDE_WINDOW && tl_settings_get_int(TL_EVENTS_SETTINGS, "types-width", -1) < 0)
        gtk_paned_set_position(self->sideways, WIDE_TYPE_LIST);
}

static void tl_events_view_init(TlEventsView *self)
{
    g_autoptr(GtkBuilder) menus = gtk_builder_new_from_resource(TL_UI("events-menus.ui"));

    gtk_widget_init_template(GTK_WIDGET(self));
    self->actions = g_simple_action_group_new();
    self->query = tl_saved_view_new();
    self->history = g_ptr_array_new_with_free_func((GDestroyNotify)tl_saved_view_free);
    self->destinations = G_MENU(gtk_builder_get_object(menus, "destinations"));
    self->saved_views = G_MENU(gtk_builder_get_object(menus, "saved_views"));
    gtk_menu_button_set_menu_model(self->menu_button, G_MENU_MODEL(gtk_builder_get_object(menus, "view_menu")));
    tl_grid_set_menu(self->grid, G_MENU_MODEL(gtk_builder_get_object(menus, "row_menu")));
    tl_settings_bind(TL_EVENTS_SETTINGS, "types-width", self->sideways, "position");
    g_signal_connect(self, "map", G_CALLBACK(choose_types_width), NULL);
    tl_settings_bind(TL_EVENTS_SETTINGS, "show-details", self->detail, "visible");
}
