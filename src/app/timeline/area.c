#include "app/timeline/area-private.h"

#include "app/settings.h"
#include "app/widgets/widgets.h"
#include "base/text.h"
#include "base/units.h"
#include "facts/coverage.h"

#define MAX_MARK_CHARACTERS 80

G_DEFINE_FINAL_TYPE(TlTimelineArea, tl_timeline_area, GTK_TYPE_WIDGET)

typedef struct {
    TlTrace *trace;
    TlTimelineOptions *options;
    TlTimeline *previous;
    guint n_plots;
} BuildInput;

static void build_input_free(gpointer data)
{
    BuildInput *build_input = data;
    tl_trace_unref(build_input->trace);
    tl_timeline_options_free(build_input->options);
    g_clear_pointer(&build_input->previous, tl_timeline_unref);
    g_free(build_input);
}

static gpointer build(gpointer input, const TlTask *task, GError **error)
{
    const BuildInput *build_input = input;
    return tl_timeline_new(build_input->trace, build_input->options, build_input->previous, task, error);
}

static const TlTimelineTrack *find_counter(TlTimelineArea *self)
{
    const TlTimeline *timeline = self->timeline;
    for (guint i = 0; i < tl_timeline_get_n_tracks(timeline); i++) {
        const TlTimelineTrack *track = tl_timeline_get_track(timeline, i);
        if (track->kind == TL_TRACK_COUNTER &&
            tl_timeline_is_counter_type(tl_document_get_trace(self->document), track->type_name))
            return track;
    }
    return NULL;
}

/* Call it after the rows have been laid out. */
static void show_pending_target(TlTimelineArea *self)
{
    const TlTarget *target = &self->pending_target;
    const TlTimelineTrack *track = tl_timeline_find_owner(self->timeline, target->process, target->thread);
    if (self->seeks_counters && find_counter(self) != NULL)
        track = find_counter(self);
    self->has_pending_target = FALSE;
    if (self->restored_range.start < self->restored_range.end)
        tl_area_set_range(self, self->restored_range, FALSE);
    self->restored_range = (TlStretch){0};
    if (target->has_range)
        tl_area_frame(self, target->start, target->end);
    else if (tl_document_get_cursor(self->document) != TL_NO_TIME && target->has_event)
        tl_area_reveal_time(self, tl_document_get_cursor(self->document));
    if (track != NULL) {
        if (track->thread == 0)
            tl_area_set_unfolded(self, track, TRUE);
        tl_area_reveal_track(self, track);
    }
}

static void reveal_last_plot(TlTimelineArea *self)
{
    for (guint i = tl_timeline_get_n_tracks(self->timeline); i-- > 0;) {
        if (tl_timeline_get_track(self->timeline, i)->kind == TL_TRACK_PLOT) {
            tl_area_reveal_track(self, tl_timeline_get_track(self->timeline, i));
            return;
        }
    }
}

static void built(gpointer owner, gpointer result, gpointer input)
{
    TlTimelineArea *self = owner;
    const BuildInput *build_input = input;
    g_autoptr(TlTimeline) old = self->timeline;
    gboolean shows_current = old != NULL && tl_area_is_current_in_sight(self);
    self->timeline = result;
    g_clear_pointer(&self->fault, g_free);
    tl_area_list_rows(self);
    /* New tracks above it must not push it out of sight. */
    if (shows_current)
        tl_area_set_current(self, self->current, TRUE);
    tl_area_follow(self, old != NULL ? tl_timeline_get_range(old) : self->range);
    /* An event log reaches back for months, which would leave no room for the files beside it. */
    TlTrace *trace = tl_document_get_trace(self->document);
    TlStretch main_range = tl_coverage_get_range_without(trace, TL_SOURCE_EVENT_LOG);
    if (old == NULL && !self->is_compact &&
        main_range.end - main_range.start < (tl_trace_get_end(trace) - tl_trace_get_start(trace)) / 2)
        tl_area_set_range(self, main_range, FALSE);
    if (build_input->n_plots > self->n_plots && !self->is_compact)
        reveal_last_plot(self);
    self->n_plots = build_input->n_plots;
    tl_area_update_actions(self);
    g_signal_emit_by_name(self, "timeline-changed");
    if (self->is_stale)
        tl_area_update(self);
}

static void build_failed(gpointer owner, const GError *error, gpointer input)
{
    TlTimelineArea *self = owner;
    gboolean cancelled = g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
    g_free(self->fault);
    self->fault = g_strdup(cancelled ? _("Cancelled. Press F5 to draw the timeline.") : error->message);
    tl_area_update_actions(self);
    gtk_widget_queue_draw(GTK_WIDGET(self));
}

static const TlJobKind build_job = {build, built, build_failed, build_input_free, (GDestroyNotify)tl_timeline_unref};

/* A running build is left to finish. If each change restarted it, the build for a growing trace might never end. */
void tl_area_update(TlTimelineArea *self)
{
    self->is_stale = !gtk_widget_get_mapped(GTK_WIDGET(self)) || tl_job_is_running(self, &build_job);
    if (self->is_stale)
        return;
    const GArray *plots = tl_document_get_plots(self->document);
    const GPtrArray *notes = tl_document_get_notes(self->document);
    BuildInput *build_input = g_new(BuildInput, 1);
    *build_input = (BuildInput){tl_trace_ref(tl_document_get_trace(self->document)),
                                tl_timeline_options_new(tl_document_get_types(self->document)),
                                self->timeline != NULL ? tl_timeline_ref(self->timeline) : NULL, plots->len};
    tl_timeline_options_add_providers(build_input->options, self->providers);
    for (guint i = 0; i < self->charted_threads->len; i++)
        tl_timeline_options_add_flame_chart(build_input->options, g_array_index(self->charted_threads, guint32, i));
    for (guint i = 0; i < plots->len; i++) {
        const TlPlot *plot = &g_array_index(plots, TlPlot, i);
        tl_timeline_options_add_plot(build_input->options, plot->type_name, plot->field);
    }
    for (guint i = 0; i < notes->len; i++) {
        TlNote note = tl_note_read(notes->pdata[i]);
        g_autofree char *label = tl_text_dup_line(note.text, MAX_MARK_CHARACTERS);
        if (note.start != TL_NO_TIME)
            tl_timeline_options_add_mark(build_input->options, note.start, note.position, label);
    }
    gboolean is_quiet = self->timeline != NULL && tl_document_is_live(self->document);
    g_clear_pointer(&self->fault, g_free);
    tl_job_start(self, &build_job, is_quiet ? NULL : _("Building the timeline…"), build_input);
    gtk_widget_queue_draw(GTK_WIDGET(self));
}

typedef struct {
    TlTimeline *timeline;
    TlPick *pick;
} RowInput;

static void row_input_free(gpointer data)
{
    RowInput *input = data;
    tl_timeline_unref(input->timeline);
    tl_pick_free(input->pick);
    g_free(input);
}

static gpointer read_row(gpointer data, const TlTask *task, GError **error)
{
    const RowInput *input = data;
    return tl_timeline_read_row(input->timeline, input->pick, task, error);
}

static void row_read(gpointer owner, gpointer result, gpointer input)
{
    g_autoptr(TlPick) pick = result;
    if (pick->has_row_id)
        tl_area_set_pick(owner, g_steal_pointer(&pick));
}

static const TlJobKind row_job = {read_row, row_read, NULL, row_input_free, (GDestroyNotify)tl_pick_free};

void tl_area_set_pick(TlTimelineArea *self, TlPick *pick)
{
    if (pick == NULL && self->pick == NULL)
        return;
    g_clear_pointer(&self->pick, tl_pick_free);
    self->pick = pick;
    tl_job_drop(self, &row_job);
    if (pick != NULL && pick->table != NULL && !pick->has_row_id) {
        RowInput input = {tl_timeline_ref(self->timeline), tl_pick_copy(pick)};
        tl_job_start(self, &row_job, NULL, g_memdup2(&input, sizeof input));
    }
    tl_area_update_actions(self);
    gtk_widget_queue_draw(GTK_WIDGET(self));
    g_signal_emit_by_name(self, "pick-changed");
}

static void trace_changed(TlTimelineArea *self, TlTraceChange change)
{
    /* The positions of events and the numbers of requests and rows may differ in the new trace. */
    if (self->pick != NULL &&
        (change == TL_TRACE_REBOUND || self->pick->has_event || self->pick->has_request || self->pick->table != NULL))
        tl_area_set_pick(self, NULL);
    tl_area_update(self);
}

static void cursor_changed(TlTimelineArea *self)
{
    if (self->timeline != NULL && tl_document_get_cursor(self->document) != TL_NO_TIME &&
        !tl_document_is_live(self->document))
        tl_area_reveal_time(self, tl_document_get_cursor(self->document));
    gtk_widget_queue_draw(GTK_WIDGET(self));
}

static void selection_changed(TlTimelineArea *self)
{
    tl_area_update_actions(self);
    gtk_widget_queue_draw(GTK_WIDGET(self));
}

void tl_area_refresh_times(TlTimelineArea *self)
{
    gtk_widget_queue_draw(GTK_WIDGET(self));
    g_signal_emit_by_name(self, "range-changed");
    g_signal_emit_by_name(self, "pick-changed");
}

static void restyle(GtkWidget *widget)
{
    TlTimelineArea *self = TL_TIMELINE_AREA(widget);
    self->style_serial++;
    tl_area_redraw_names(self);
    gtk_widget_queue_allocate(widget);
}

static const char *get_names_key(TlTimelineArea *self)
{
    return self->is_compact ? "compact-names-width" : "names-width";
}

void tl_area_set_names_width(TlTimelineArea *self, int width)
{
    self->names_width = width;
    tl_settings_set_int("timeline", get_names_key(self), width);
    gtk_widget_queue_allocate(GTK_WIDGET(self));
}

GtkWidget *tl_timeline_area_new(TlView *view, gboolean is_compact)
{
    static const struct {
        const char *signal;
        GCallback callback;
    } handlers[] = {
        {"trace-changed", G_CALLBACK(trace_changed)},    {"types-changed", G_CALLBACK(tl_area_update)},
        {"marks-changed", G_CALLBACK(tl_area_update)},   {"plots-changed", G_CALLBACK(tl_area_update)},
        {"cursor-changed", G_CALLBACK(cursor_changed)},  {"clock-changed", G_CALLBACK(tl_area_refresh_times)},
        {"live-changed", G_CALLBACK(selection_changed)},
    };
    TlTimelineArea *self = g_object_new(TL_TYPE_TIMELINE_AREA, NULL);
    TlDocument *document = tl_view_get_document(view);
    g_set_weak_pointer(&self->view, view);
    self->document = g_object_ref(document);
    g_signal_connect_object(view, "selection-changed", G_CALLBACK(selection_changed), self, G_CONNECT_SWAPPED);
    self->is_compact = is_compact;
    self->names_width = tl_settings_get_int("timeline", get_names_key(self), is_compact ? 200 : 270);
    for (guint i = 0; i < G_N_ELEMENTS(handlers); i++)
        g_signal_connect_object(document, handlers[i].signal, handlers[i].callback, self, G_CONNECT_SWAPPED);
    if (is_compact)
        tl_shortcuts_install(GTK_WIDGET(self), tl_timeline_shortcuts);
    tl_area_update_actions(self);
    return GTK_WIDGET(self);
}

/* A gesture or a job can keep the area a little longer than its view. */
gboolean tl_area_get_selection(TlTimelineArea *self, gint64 *start, gint64 *end)
{
    return self->view ? tl_view_get_selection(self->view, start, end)
                      : tl_document_get_selection(self->document, start, end);
}

GActionGroup *tl_timeline_area_get_actions(TlTimelineArea *self)
{
    return G_ACTION_GROUP(self->actions);
}

TlTimeline *tl_timeline_area_get_timeline(TlTimelineArea *self)
{
    return self->timeline;
}

const TlPick *tl_timeline_area_get_pick(TlTimelineArea *self)
{
    return self->pick;
}

TlStretch tl_timeline_area_get_range(TlTimelineArea *self)
{
    return self->next;
}

char *tl_timeline_area_dup_time(TlTimelineArea *self, gint64 time, gint64 precision)
{
    TlRuler ruler = tl_ruler_new(self->document, self->shows_clock, 1);
    return tl_ruler_dup_text(&ruler, time, precision);
}

GStrv tl_timeline_area_list_facts(TlTimelineArea *self, const TlPick *pick)
{
    g_autoptr(GStrvBuilder) facts = g_strv_builder_new();
    g_autofree char *start = tl_timeline_area_dup_time(self, pick->start, 1000);
    g_autofree char *duration = tl_duration_dup_text(pick->end - pick->start);
    g_strv_builder_add_many(facts, pick->end > pick->start ? _("Start") : _("Time"), start, NULL);
    if (pick->end > pick->start)
        g_strv_builder_add_many(facts, _("Duration"), duration, NULL);
    for (guint i = 0; i < pick->facts->len; i++) {
        const TlPickFact *fact = &g_array_index(pick->facts, TlPickFact, i);
        g_strv_builder_add_many(facts, fact->name, fact->value, NULL);
    }
    return g_strv_builder_end(facts);
}

void tl_timeline_area_search(TlTimelineArea *self, const char *text)
{
    g_free(self->search);
    self->search = *text != '\0' ? g_utf8_casefold(text, -1) : NULL;
    gtk_adjustment_set_value(self->scroll, 0);
    if (self->timeline != NULL)
        tl_area_list_rows(self);
}

void tl_timeline_area_save_state(TlTimelineArea *self, GVariantDict *state)
{
    TlStretch range = self->restored_range.start < self->restored_range.end ? self->restored_range : self->destination;
    g_variant_dict_insert(state, "in-view", "(xx)", range.start, range.end);
    g_variant_dict_insert(state, "shows-clock", "b", self->shows_clock);
}

void tl_timeline_area_restore_state(TlTimelineArea *self, GVariantDict *state)
{
    gint64 start, end;
    gboolean shows_clock;
    if (g_variant_dict_lookup(state, "shows-clock", "b", &shows_clock) && shows_clock &&
        g_action_group_get_action_enabled(G_ACTION_GROUP(self->actions), "clock"))
        g_action_group_change_action_state(G_ACTION_GROUP(self->actions), "clock", g_variant_new_boolean(TRUE));
    if (g_variant_dict_lookup(state, "in-view", "(xx)", &start, &end) && start != TL_NO_TIME) {
        self->restored_range = (TlStretch){start, end};
        tl_timeline_area_go_to(self, &(TlTarget){0});
    }
}

void tl_timeline_area_go_to(TlTimelineArea *self, const TlTarget *target)
{
    self->pending_target =
        (TlTarget){target->has_range, 0, 0, target->process, target->thread, .has_event = target->has_event};
    tl_area_get_selection(self, &self->pending_target.start, &self->pending_target.end);
    self->seeks_counters = target->type_names != NULL && target->type_names[0] != NULL &&
                           tl_timeline_is_counter_type(tl_document_get_trace(self->document), target->type_names[0]);
    self->has_pending_target = TRUE;
    gtk_widget_queue_allocate(GTK_WIDGET(self));
}

static void tl_timeline_area_measure(GtkWidget *widget, GtkOrientation orientation, int for_size, int *minimum,
                                     int *natural, int *minimum_baseline, int *natural_baseline)
{
    gboolean is_compact = TL_TIMELINE_AREA(widget)->is_compact;
    *minimum = *natural = orientation == GTK_ORIENTATION_HORIZONTAL ? 300 : is_compact ? 70 : 130;
}

/* The unread providers whose tracks would be in sight, or among which a track is being sought. */
static TlProviders find_missing_providers(TlTimelineArea *self)
{
    TlProviders missing = 0;
    gboolean is_seeking = self->search != NULL || (self->has_pending_target && self->seeks_counters);
    for (guint i = 0; is_seeking && i < tl_timeline_get_n_tracks(self->timeline); i++)
        missing |= tl_timeline_get_track(self->timeline, i)->unread;
    g_autoptr(GArray) rows = tl_area_dup_rows_in_sight(self, 0);
    for (guint i = 0; i < rows->len; i++) {
        const TlTimelineTrack *track = tl_area_get_row(self, g_array_index(rows, int, i))->track;
        if (!tl_area_can_fold(track) || tl_area_is_unfolded(self, track))
            missing |= track->unread;
    }
    return missing;
}

static gboolean after_layout(gpointer data)
{
    TlTimelineArea *self = data;
    TlProviders missing = find_missing_providers(self);
    self->layout_idle = 0;
    if (missing & ~self->providers) {
        self->providers |= missing;
        tl_area_update(self);
    }
    if (self->has_pending_target && !(self->seeks_counters && missing != 0))
        show_pending_target(self);
    return G_SOURCE_REMOVE;
}

static void tl_timeline_area_size_allocate(GtkWidget *widget, int width, int height, int baseline)
{
    TlTimelineArea *self = TL_TIMELINE_AREA(widget);
    tl_area_place_rows(self);
    gboolean is_incomplete = self->timeline != NULL && find_missing_providers(self) != 0;
    gtk_accessible_update_state(GTK_ACCESSIBLE(self), GTK_ACCESSIBLE_STATE_BUSY, is_incomplete, -1);
    if ((is_incomplete || self->has_pending_target) && self->timeline != NULL && self->layout_idle == 0)
        self->layout_idle = g_idle_add(after_layout, self);
    for (GtkWidget *child = gtk_widget_get_first_child(widget); child; child = gtk_widget_get_next_sibling(child)) {
        if (GTK_IS_POPOVER(child))
            gtk_popover_present(GTK_POPOVER(child));
    }
}

static void tl_timeline_area_snapshot(GtkWidget *widget, GtkSnapshot *snapshot)
{
    TlTimelineArea *self = TL_TIMELINE_AREA(widget);
    tl_area_draw_background(self, snapshot);
    if (self->timeline != NULL) {
        tl_area_draw_pictures(self, snapshot);
        tl_area_draw_overlay(self, snapshot, TRUE);
    }
    if (gtk_adjustment_get_upper(self->scroll) > gtk_adjustment_get_page_size(self->scroll))
        gtk_widget_snapshot_child(widget, self->scrollbar, snapshot);
}

static void tl_timeline_area_map(GtkWidget *widget)
{
    GTK_WIDGET_CLASS(tl_timeline_area_parent_class)->map(widget);
    if (TL_TIMELINE_AREA(widget)->is_stale)
        tl_area_update(TL_TIMELINE_AREA(widget));
}

static void tl_timeline_area_state_flags_changed(GtkWidget *widget, GtkStateFlags before)
{
    GTK_WIDGET_CLASS(tl_timeline_area_parent_class)->state_flags_changed(widget, before);
    tl_area_redraw_names(TL_TIMELINE_AREA(widget));
}

static void tl_timeline_area_dispose(GObject *object)
{
    TlTimelineArea *self = TL_TIMELINE_AREA(object);
    g_clear_handle_id(&self->settle_timeout, g_source_remove);
    g_clear_handle_id(&self->repaint_timeout, g_source_remove);
    g_clear_handle_id(&self->layout_idle, g_source_remove);
    for (GtkWidget *child; (child = gtk_widget_get_first_child(GTK_WIDGET(self))) != NULL;)
        gtk_widget_unparent(child);
    G_OBJECT_CLASS(tl_timeline_area_parent_class)->dispose(object);
}

static void tl_timeline_area_finalize(GObject *object)
{
    TlTimelineArea *self = TL_TIMELINE_AREA(object);
    g_clear_weak_pointer(&self->view);
    g_clear_object(&self->document);
    g_object_unref(self->actions);
    g_object_unref(self->scroll);
    g_clear_pointer(&self->timeline, tl_timeline_unref);
    g_clear_pointer(&self->names, gsk_render_node_unref);
    g_clear_pointer(&self->pick, tl_pick_free);
    tl_row_picture_free(self->overview);
    g_hash_table_unref(self->pictures);
    g_hash_table_unref(self->folds);
    g_array_unref(self->rows);
    g_array_unref(self->charted_threads);
    g_array_unref(self->pins);
    g_ptr_array_unref(self->proxies);
    g_free(self->search);
    g_free(self->fault);
    G_OBJECT_CLASS(tl_timeline_area_parent_class)->finalize(object);
}

static void tl_timeline_area_class_init(TlTimelineAreaClass *class)
{
    static const char *const plain[] = {"timeline-changed", "range-changed", "pick-changed"};
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    GType type = G_TYPE_FROM_CLASS(class);
    G_OBJECT_CLASS(class)->dispose = tl_timeline_area_dispose;
    G_OBJECT_CLASS(class)->finalize = tl_timeline_area_finalize;
    widget_class->measure = tl_timeline_area_measure;
    widget_class->size_allocate = tl_timeline_area_size_allocate;
    widget_class->snapshot = tl_timeline_area_snapshot;
    widget_class->map = tl_timeline_area_map;
    widget_class->state_flags_changed = tl_timeline_area_state_flags_changed;
    gtk_widget_class_set_css_name(widget_class, "timeline");
    gtk_widget_class_set_accessible_role(widget_class, GTK_ACCESSIBLE_ROLE_LIST);
    for (guint i = 0; i < G_N_ELEMENTS(plain); i++)
        g_signal_new(plain[i], type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
    g_signal_new("event-chosen", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1, G_TYPE_POINTER);
}

static void tl_timeline_area_init(TlTimelineArea *self)
{
    GtkWidget *widget = GTK_WIDGET(self);
    self->is_stale = TRUE;
    self->range = self->next = self->destination = (TlStretch){0, 1};
    self->current = self->hovered = -1;
    self->pointer_x = -1;
    self->menu_time = TL_NO_TIME;
    self->rows = g_array_new(FALSE, FALSE, sizeof(TlAreaRow));
    self->charted_threads = g_array_new(FALSE, FALSE, sizeof(guint32));
    self->pins = g_array_new(FALSE, FALSE, sizeof(guint64));
    self->folds = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    self->pictures = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)tl_row_picture_free);
    self->proxies = g_ptr_array_new();
    self->scroll = g_object_ref_sink(gtk_adjustment_new(0, 0, 0, 44, 0, 0));
    self->scrollbar = gtk_scrollbar_new(GTK_ORIENTATION_VERTICAL, self->scroll);
    gtk_widget_set_parent(self->scrollbar, widget);
    gtk_widget_set_cursor_from_name(self->scrollbar, "default");
    tl_widget_set_label(self->scrollbar, _("Scroll the Tracks"));
    tl_widget_set_label(self, _("Tracks"));
    self->scroll_handler = g_signal_connect_object(self->scroll, "value-changed", G_CALLBACK(gtk_widget_queue_allocate),
                                                   self, G_CONNECT_SWAPPED);
    g_signal_connect(self, "notify::scale-factor", G_CALLBACK(restyle), NULL);
    gtk_widget_add_css_class(widget, "view");
    gtk_widget_set_focusable(widget, TRUE);
    gtk_widget_set_overflow(widget, GTK_OVERFLOW_HIDDEN);
    tl_palette_watch(widget, restyle);
    tl_area_init_actions(self);
    tl_area_init_input(self);
    tl_area_init_menu(self);
}
