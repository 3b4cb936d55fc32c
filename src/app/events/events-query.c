/* The ways in which the query of an Events view changes: Update, narrowing, sorting, and what other views ask. */
#include "app/events/events-private.h"

#include "app/filter-parts.h"
#include "app/widgets/menus.h"

static gboolean have_same_types(const TlFilter *a, const TlFilter *b)
{
    if (!a->type_names || !b->type_names)
        return a->type_names == b->type_names;
    return g_strv_equal((const char *const *)a->type_names, (const char *const *)b->type_names);
}

static gboolean share_types(const TlFilter *a, const TlFilter *b)
{
    if (!a->type_names || !b->type_names)
        return FALSE;

    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; a->type_names[i]; i++)
        g_hash_table_add(names, a->type_names[i]);
    for (guint i = 0; b->type_names[i]; i++) {
        if (g_hash_table_contains(names, b->type_names[i]))
            return TRUE;
    }
    return FALSE;
}

void tl_events_update(TlEventsView *self)
{
    TlSavedView *query = tl_events_read_boxes(self);
    TlEventsRun how = {.place = TL_PLACE_CURRENT};

    if (!query)
        return;
    for (TlEventsBox box = 0; box < TL_BOX_FIND; box++)
        tl_history_box_remember(self->boxes[box]);

    gboolean typed_columns = g_strcmp0(query->columns, self->result ? self->result->query->columns : NULL) != 0;
    g_autofree char *bracketed = tl_event_columns_dup_query(tl_events_get_text(self, TL_BOX_COLUMNS));
    if (!typed_columns && !bracketed && (!self->result || !have_same_types(query->filter, self->query->filter))) {
        how.recalls_columns = TRUE;
        if (!share_types(query->filter, self->query->filter))
            g_clear_pointer(&query->columns, g_free);
    }
    tl_events_retry_timeline(self);
    tl_events_run(self, query, how);
    if (typed_columns)
        tl_events_remember_columns(self);
}

void tl_events_narrow(TlEventsView *self, const char *condition, gboolean ungroups)
{
    TlSavedView *query = tl_saved_view_copy(self->query);

    tl_filter_add_query(query->filter, condition);
    if (ungroups) {
        g_clear_pointer(&query->group_by, g_free);
        g_clear_pointer(&query->measure, g_free);
        g_clear_pointer(&query->sort, g_free);
    }
    tl_events_run(self, query, (TlEventsRun){.place = TL_PLACE_CURRENT});
}

void tl_events_set_range(TlEventsView *self, gint64 start, gint64 end)
{
    TlSavedView *query = tl_saved_view_copy(self->query);

    query->filter->start = start;
    query->filter->end = end;
    tl_events_run(self, query, (TlEventsRun){.place = TL_PLACE_CURRENT});
}

void tl_events_set_columns(TlEventsView *self, const char *text)
{
    tl_history_box_set_text(self->boxes[TL_BOX_COLUMNS], text);
    tl_events_replace_text(&self->query->columns, tl_input_is_blank(text) ? NULL : g_strdup(text));
    tl_events_remember_columns(self);
    tl_view_update(TL_VIEW(self));
}

static TlFilter *new_filter(TlTrace *trace, const TlTarget *target)
{
    TlFilter *filter = target->filter ? tl_filter_copy(target->filter) : tl_filter_new();
    if (target->type_names) {
        g_strfreev(filter->type_names);
        filter->type_names = g_strdupv((GStrv)target->type_names);
    }
    if (target->thread)
        filter->thread = target->thread;
    if (target->process)
        tl_filter_set_process(filter, trace, target->process);
    if (target->activity)
        tl_events_replace_text(&filter->activity, tl_target_dup_activity_key(target));
    return filter;
}

void tl_events_go_to(TlView *view, const TlTarget *target)
{
    TlEventsView *self = TL_EVENTS_VIEW(view);
    gboolean asks_more = target->process || target->thread || target->activity || target->has_event ||
                         target->type_names || target->filter;

    /* A range alone has come through the document already. */
    if (!asks_more && (self->result || !target->has_range))
        return;

    TlSavedView *query = tl_saved_view_new();
    tl_filter_free(query->filter);
    query->filter = new_filter(tl_view_get_trace(view), target);
    gboolean keeps_range = target->has_range || !target->has_event;
    query->filter->start = keeps_range ? self->query->filter->start : TL_NO_TIME;
    query->filter->end = keeps_range ? self->query->filter->end : TL_NO_TIME;
    tl_events_run(
        self, query,
        (TlEventsRun){target->has_event ? TL_PLACE_EVENT : TL_PLACE_TOP, target->position, .recalls_columns = TRUE});
    gtk_widget_grab_focus(GTK_WIDGET(self->grid));
}

void tl_events_range_changed(TlView *view)
{
    TlFilter *filter = TL_EVENTS_VIEW(view)->query->filter;

    tl_view_get_range(view, &filter->start, &filter->end);
    tl_events_fill_range(TL_EVENTS_VIEW(view), filter->start, filter->end);
}

static void on_sort_changed(TlEventsView *self)
{
    gboolean descending;
    guint column = tl_grid_get_sort(self->grid, &descending);
    TlSavedView *query = tl_saved_view_copy(self->result->query);

    tl_events_replace_text(
        &query->sort, column != TL_GRID_NO_COLUMN ? tl_events_result_dup_sort(self->result, column, descending) : NULL);
    tl_events_run(self, query, (TlEventsRun){.place = TL_PLACE_TOP});
}

static void update(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    tl_events_update(self);
}

static void go_back(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    tl_events_retrace(self, -1);
}

static void go_forward(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    tl_events_retrace(self, 1);
}

static void clear_range(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    tl_events_set_range(self, TL_NO_TIME, TL_NO_TIME);
}

static void remove_filter(GSimpleAction *action, GVariant *parts, gpointer data)
{
    TlEventsView *self = data;
    TlSavedView *query = tl_saved_view_copy(self->query);

    tl_filter_clear_parts(query->filter, parts ? g_variant_get_int32(parts) : TL_FILTER_ALL & ~TL_FILTER_TYPES);
    tl_events_run(self, query, (TlEventsRun){.place = TL_PLACE_CURRENT});
}

static void set_process_filter(GSimpleAction *action, GVariant *parameter, gpointer data)
{
    TlEventsView *self = data;
    TlTrace *trace = self->result->trace;
    TlSavedView *query = tl_saved_view_copy(self->query);
    guint32 process = tl_catalog_get_thread(tl_trace_get_catalog(trace), self->current.thread)->process;

    tl_filter_set_process(query->filter, trace, process);
    tl_events_run(self, query, (TlEventsRun){.place = TL_PLACE_CURRENT});
}

static void only_thread(GSimpleAction *action, GVariant *parameter, gpointer data)
{
    TlEventsView *self = data;
    TlSavedView *query = tl_saved_view_copy(self->query);

    query->filter->thread = self->current.thread;
    tl_events_run(self, query, (TlEventsRun){.place = TL_PLACE_CURRENT});
}

static void group_by_column(GSimpleAction *action, GVariant *parameter, gpointer data)
{
    TlEventsView *self = data;
    TlSavedView *query = tl_saved_view_copy(self->query);

    tl_events_replace_text(&query->group_by,
                           tl_events_result_dup_sort(self->result, tl_grid_get_cursor_column(self->grid), FALSE));
    g_clear_pointer(&query->sort, g_free);
    tl_events_run(self, query, (TlEventsRun){.place = TL_PLACE_TOP});
}

static void on_group_bar_toggled(TlEventsView *self)
{
    if (!gtk_widget_get_visible(self->group_bar) && self->query->group_by)
        tl_events_narrow(self, NULL, TRUE);
    else if (gtk_widget_get_visible(self->group_bar) && !self->query->group_by)
        gtk_widget_grab_focus(GTK_WIDGET(self->boxes[TL_BOX_GROUP]));
}

/* Two times pasted into Start are shared out to both boxes. */
static void on_start_left(TlEventsView *self)
{
    gint64 start, end;

    if (tl_time_input_parse_range(tl_view_get_trace(TL_VIEW(self)), tl_events_get_text(self, TL_BOX_START), "",
                                  tl_document_get_zone(tl_events_get_document(self)), &start, &end, NULL, NULL) &&
        end != TL_NO_TIME)
        tl_events_fill_range(self, start, end);
}

void tl_events_init_query(TlEventsView *self)
{
    static const GActionEntry entries[] = {
        {"update", update},
        {"back", go_back},
        {"forward", go_forward},
        {"clear-range", clear_range},
        {"clear-filters", remove_filter},
        {"remove-filter", remove_filter, "i"},
        {"set-process-filter", set_process_filter},
        {"only-thread", only_thread},
        {"group-by-column", group_by_column},
    };
    GtkEventController *focus = gtk_event_controller_focus_new();

    tl_events_add_actions(self, entries, G_N_ELEMENTS(entries));
    tl_action_enable(self->actions, "back", FALSE);
    tl_action_enable(self->actions, "forward", FALSE);
    for (TlEventsBox box = 0; box < TL_BOX_FIND; box++)
        g_signal_connect_swapped(self->boxes[box], "activate", G_CALLBACK(tl_events_update), self);
    g_signal_connect_object(focus, "leave", G_CALLBACK(on_start_left), self, G_CONNECT_SWAPPED);
    gtk_widget_add_controller(GTK_WIDGET(self->boxes[TL_BOX_START]), focus);
    g_signal_connect_swapped(self->types, "activate", G_CALLBACK(tl_events_update), self);
    g_signal_connect_swapped(self->grid, "sort-changed", G_CALLBACK(on_sort_changed), self);
    g_signal_connect_swapped(self->histogram, "range-chosen", G_CALLBACK(tl_events_set_range), self);
    g_signal_connect_object(self->group_bar, "notify::visible", G_CALLBACK(on_group_bar_toggled), self,
                            G_CONNECT_SWAPPED);
    tl_events_range_changed(TL_VIEW(self));
}
