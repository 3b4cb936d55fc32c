/* The commands of a timeline, and their keys. */
#include "app/timeline/area-private.h"

#include "app/widgets/menus.h"

#define KEY_ZOOM 1.5
#define KEY_PAN 0.15

/* The Timeline view's own keys, such as Find, do nothing in a compact timeline, so the view around it gets them. */
const TlShortcut tl_timeline_shortcuts[] = {
    {N_("Zoom in"), "w plus equal", "timeline.zoom-in"},
    {N_("Zoom out"), "s minus", "timeline.zoom-out"},
    {N_("Go earlier"), "a", "timeline.earlier"},
    {N_("Go later"), "d", "timeline.later"},
    {N_("Zoom to the span or selection"), "f", "timeline.zoom-to-selection"},
    {N_("Show the whole trace"), "0", "timeline.fit"},
    {N_("Go to the start"), "Home", "timeline.start"},
    {N_("Go to the end, and follow a collection"), "End", "timeline.end"},
    {N_("Choose a track"), "Up Down", NULL},
    {N_("Fold or unfold the track"), "Left Right", NULL},
    {N_("Pin the track"), "p", "timeline.pin"},
    {N_("Show or hide the thread’s flame chart"), "c", "timeline.flame-chart"},
    {N_("Previous span"), "comma", "timeline.previous"},
    {N_("Next span"), "period", "timeline.next"},
    {N_("Next lane of bars"), "l", "timeline.next-lane"},
    {N_("Go to the waker"), "k", "timeline.waker"},
    {N_("Select the span, or all in view"), "r", "timeline.select"},
    {N_("Clear the span, then the selection"), "Escape", "timeline.clear"},
    {N_("Show events"), "e <Alt>e", "timeline.show::events"},
    {N_("Show CPU stacks"), "<Alt>p", "timeline.show::cpu-stacks"},
    {N_("Show thread time stacks"), "<Alt>t", "timeline.show::thread-time-stacks"},
    {N_("Show any stacks"), "<Alt>s", "timeline.show::any-stacks"},
    {N_("Add a mark"), "m <Control>b", "timeline.mark"},
    {N_("Remove the mark or plot"), "Delete", "timeline.remove"},
    {N_("Milliseconds or clock time"), "t", "timeline.clock"},
    {N_("Find tracks"), "<Control>f", "timeline-view.find"},
    {N_("Show or hide the table"), "F2", "timeline-view.table"},
    {N_("Export as PNG"), "<Control>e", "timeline.export-png"},
    {N_("Export as SVG"), "<Control><Alt>e", "timeline.export-svg"},
    {NULL, "F5", "timeline.update"},
    {0},
};

static gboolean has_pointer(TlTimelineArea *self)
{
    return self->pointer_x >= tl_area_get_plot(self).x;
}

/* Zooming keeps one point in place: the pointer, or else the end of a live trace, the chosen span or the middle. */
static void zoom(GSimpleAction *action, GVariant *unused, gpointer data)
{
    TlTimelineArea *self = data;
    GdkRectangle plot = tl_area_get_plot(self);
    double share = 0.5;
    if (has_pointer(self))
        share = (self->pointer_x - plot.x) / plot.width;
    else if (tl_document_is_live(self->document) && tl_area_is_at_end(self))
        share = 1;
    else if (self->pick != NULL && self->pick->start >= self->destination.start &&
             self->pick->start < self->destination.end)
        share = (double)(self->pick->start - self->destination.start) /
                (double)(self->destination.end - self->destination.start);
    gboolean inwards = g_str_equal(g_action_get_name(G_ACTION(action)), "zoom-in");
    tl_area_zoom(self, self->destination, inwards ? KEY_ZOOM : 1 / KEY_ZOOM, share, TRUE);
}

static void pan(GSimpleAction *action, GVariant *unused, gpointer data)
{
    TlTimelineArea *self = data;
    const char *name = g_action_get_name(G_ACTION(action));
    double share = g_str_equal(name, "earlier") ? -KEY_PAN
                   : g_str_equal(name, "later") ? KEY_PAN
                   : g_str_equal(name, "start") ? -1e18
                                                : 1e18;
    tl_area_pan(self, self->destination, share, TRUE);
}

static void fit(GSimpleAction *action, GVariant *unused, gpointer data)
{
    TlTimelineArea *self = data;
    tl_area_set_range(self, tl_timeline_get_range(self->timeline), TRUE);
}

/* The chosen span, or else the selection. */
static gboolean get_subject_range(TlTimelineArea *self, gint64 *start, gint64 *end)
{
    if (!tl_area_has_span(self))
        return tl_area_get_selection(self, start, end);
    *start = self->pick->start;
    *end = self->pick->end;
    return TRUE;
}

static void zoom_to_selection(GSimpleAction *action, GVariant *unused, gpointer self)
{
    gint64 start, end;
    get_subject_range(self, &start, &end);
    tl_area_frame(self, start, end);
}

static void select_range(GSimpleAction *action, GVariant *unused, gpointer data)
{
    TlTimelineArea *self = data;
    if (tl_area_has_span(self))
        tl_view_set_selection(self->view, self->pick->start, self->pick->end);
    else
        tl_view_set_selection(self->view, self->destination.start, self->destination.end - 1);
}

static void clear_selection(GSimpleAction *action, GVariant *unused, gpointer data)
{
    tl_view_set_selection(((TlTimelineArea *)data)->view, TL_NO_TIME, TL_NO_TIME);
}

static void clear(GSimpleAction *action, GVariant *unused, gpointer data)
{
    TlTimelineArea *self = data;
    if (tl_job_cancel_within(gtk_widget_get_ancestor(GTK_WIDGET(self), TL_TYPE_VIEW)))
        return;
    if (self->pick != NULL)
        tl_area_set_pick(self, NULL);
    else
        clear_selection(action, NULL, self);
}

static void pin(GSimpleAction *action, GVariant *unused, gpointer self)
{
    tl_area_toggle_pin(self, tl_area_get_current_track(self));
}

int tl_area_find_flame_chart(TlTimelineArea *self, guint32 thread)
{
    for (guint i = 0; i < self->charted_threads->len; i++) {
        if (g_array_index(self->charted_threads, guint32, i) == thread)
            return (int)i;
    }
    return -1;
}

static void toggle_flame_chart(GSimpleAction *action, GVariant *unused, gpointer data)
{
    TlTimelineArea *self = data;
    const TlTimelineTrack *track = tl_timeline_find_owner(self->timeline, 0, tl_area_get_current_track(self)->thread);
    int index = tl_area_find_flame_chart(self, track->thread);
    if (index >= 0)
        g_array_remove_index(self->charted_threads, index);
    else
        g_array_append_val(self->charted_threads, track->thread);
    tl_area_set_pick(self, NULL);
    tl_area_set_unfolded(self, track, index < 0);
    tl_area_reveal_track(self, track);
    tl_area_update(self);
}

static void go_to_pick(TlTimelineArea *self, TlPick *pick)
{
    if (pick == NULL) {
        gtk_widget_error_bell(GTK_WIDGET(self));
        return;
    }
    if (pick->end <= self->destination.start || pick->start >= self->destination.end)
        tl_area_reveal_time(self, pick->end <= self->destination.start ? pick->end : pick->start);
    tl_area_set_pick(self, pick);
}

static void step(GSimpleAction *action, GVariant *unused, gpointer data)
{
    TlTimelineArea *self = data;
    const TlTimelineTrack *track = tl_area_get_current_track(self);
    const char *name = g_action_get_name(G_ACTION(action));
    gboolean backwards = g_str_equal(name, "previous");
    gboolean goes_on = self->pick != NULL && self->pick->track == track->key;
    gint64 time = goes_on ? self->pick->start : backwards ? self->destination.end : self->destination.start - 1;
    guint lane = goes_on ? self->pick->lane : 0;
    if (g_str_equal(name, "next-lane")) {
        lane = (lane + 1) % track->n_lanes;
        time--;
    }
    go_to_pick(self, tl_timeline_step(self->timeline, track, lane, time, backwards));
}

static void go_to_waker(GSimpleAction *action, GVariant *unused, gpointer data)
{
    TlTimelineArea *self = data;
    const TlTimelineTrack *track = tl_timeline_find_owner(self->timeline, 0, self->pick->waker);
    if (track != NULL) {
        tl_area_reveal_track(self, track);
        go_to_pick(self, tl_timeline_step(self->timeline, track, 0, self->pick->woken + 1, TRUE));
    }
}

/* With no id, the view that suits what is chosen. */
static void show(GSimpleAction *action, GVariant *parameter, gpointer data)
{
    TlTimelineArea *self = data;
    const TlTimelineTrack *track = tl_area_get_current_track(self);
    const TlPick *pick = self->pick;
    const char *id = g_variant_get_string(parameter, NULL);
    if (*id == '\0' && pick != NULL && pick->table != NULL &&
        tl_view_is_offered(pick->table->name, tl_document_get_trace(self->document)))
        id = pick->table->name;
    else if (*id == '\0')
        id = pick != NULL && pick->has_request ? "requests" : "events";
    if (!tl_view_is_offered(id, tl_document_get_trace(self->document)))
        return;
    /* The other view may change the document, and so drop the timeline and the pick that the target lends from. */
    g_autoptr(TlTimeline) timeline = tl_timeline_ref(self->timeline);
    g_autofree const char **names = track != NULL ? tl_timeline_dup_type_names(timeline, track) : NULL;
    TlGuid activity = pick != NULL ? pick->activity : (TlGuid){0};
    TlTarget target = {.type_names = names};
    target.has_range = get_subject_range(self, &target.start, &target.end);
    if (pick != NULL && pick->has_event) {
        target = (TlTarget){.has_event = TRUE, .position = pick->position, .type_names = names};
    } else if (pick != NULL) {
        target.process = pick->process;
        target.thread = pick->thread;
        target.activity = tl_guid_is_none(&activity) ? NULL : &activity;
        target.has_request = pick->has_request;
        target.request = pick->request;
    } else if (track != NULL) {
        target.process = track->process;
        target.thread = track->thread;
    }
    if (pick != NULL && pick->has_row_id && g_str_equal(id, pick->table->name))
        target = (TlTarget){.has_row = TRUE, .row = pick->row_id};
    tl_document_show_view(self->document, id, &target);
}

static void mark(GSimpleAction *action, GVariant *unused, gpointer data)
{
    TlTimelineArea *self = data;
    gboolean is_from_menu = GTK_IS_POPOVER(gtk_widget_get_last_child(GTK_WIDGET(self)));
    gint64 time = is_from_menu && self->menu_time != TL_NO_TIME ? self->menu_time
                  : has_pointer(self)                           ? tl_area_get_time(self, self->pointer_x)
                  : self->pick != NULL
                      ? self->pick->start
                      : self->destination.start + (self->destination.end - self->destination.start) / 2;
    g_autofree char *label = g_strdup_printf(_("Mark %u"), tl_document_get_notes(self->document)->len + 1);
    TlView *view = TL_VIEW(gtk_widget_get_ancestor(GTK_WIDGET(self), TL_TYPE_VIEW));
    tl_document_add_mark(self->document, time, TL_NO_POSITION, label, tl_view_save_state(view));
}

static gboolean can_remove(TlTimelineArea *self)
{
    const TlTimelineTrack *track = tl_area_get_current_track(self);
    const TlPick *pick = self->pick;
    if (track == NULL || track->kind != TL_TRACK_MARKS)
        return track != NULL && track->kind == TL_TRACK_PLOT;
    return pick != NULL &&
           tl_document_has_mark(self->document, pick->start, pick->has_event ? pick->position : TL_NO_POSITION);
}

static void remove_subject(GSimpleAction *action, GVariant *unused, gpointer data)
{
    TlTimelineArea *self = data;
    const TlTimelineTrack *track = tl_area_get_current_track(self);
    if (track->kind == TL_TRACK_PLOT)
        tl_document_remove_plot(self->document, track->type_name, track->field);
    else
        tl_document_remove_mark(self->document, self->pick->start,
                                self->pick->has_event ? self->pick->position : TL_NO_POSITION);
    tl_area_set_pick(self, NULL);
}

static void set_clock(GSimpleAction *action, GVariant *state, gpointer data)
{
    TlTimelineArea *self = data;
    g_simple_action_set_state(action, state);
    self->shows_clock = g_variant_get_boolean(state);
    tl_area_refresh_times(self);
}

static void export_picture(GSimpleAction *action, GVariant *unused, gpointer self)
{
    tl_area_export(self, g_str_equal(g_action_get_name(G_ACTION(action)), "export-svg"));
}

static void update(GSimpleAction *action, GVariant *unused, gpointer self)
{
    tl_area_update(self);
}

/* Those that need only a timeline, and the rest. */
static const GActionEntry plain_entries[] = {
    {"zoom-in", zoom},
    {"zoom-out", zoom},
    {"earlier", pan},
    {"later", pan},
    {"start", pan},
    {"end", pan},
    {"fit", fit},
    {"select", select_range},
    {"show", show, "s"},
    {"mark", mark},
    {"export-png", export_picture},
    {"export-svg", export_picture},
};
static const GActionEntry entries[] = {
    {"zoom-to-selection", zoom_to_selection},
    {"clear", clear},
    {"clear-selection", clear_selection},
    {"pin", pin},
    {"flame-chart", toggle_flame_chart},
    {"previous", step},
    {"next", step},
    {"next-lane", step},
    {"waker", go_to_waker},
    {"remove", remove_subject},
    {"clock", NULL, NULL, "false", set_clock},
    {"update", update},
};

void tl_area_update_actions(TlTimelineArea *self)
{
    const TlTimelineTrack *track = tl_area_get_current_track(self);
    gboolean is_ready = self->timeline != NULL;
    gint64 start, end;
    gboolean has_selection = tl_area_get_selection(self, &start, &end);
    gboolean has_spans =
        track != NULL && (track->n_lanes > 0 || track->kind == TL_TRACK_STATES || track->kind == TL_TRACK_PROCESSOR);
    for (guint i = 0; i < G_N_ELEMENTS(plain_entries); i++)
        tl_action_enable(self->actions, plain_entries[i].name, is_ready);
    tl_action_enable(self->actions, "zoom-to-selection", is_ready && (has_selection || tl_area_has_span(self)));
    tl_action_enable(self->actions, "clear", has_selection || self->pick != NULL);
    tl_action_enable(self->actions, "clear-selection", has_selection);
    tl_action_enable(self->actions, "pin", track != NULL);
    tl_action_enable(self->actions, "flame-chart",
                     track != NULL && track->thread != 0 &&
                         tl_timeline_offers_flame_charts(tl_document_get_trace(self->document)));
    tl_action_enable(self->actions, "previous", has_spans);
    tl_action_enable(self->actions, "next", has_spans);
    tl_action_enable(self->actions, "next-lane", track != NULL && track->n_lanes > 1);
    tl_action_enable(self->actions, "waker", self->pick != NULL && self->pick->waker != 0);
    tl_action_enable(self->actions, "remove", can_remove(self));
    tl_action_enable(self->actions, "clock",
                     tl_trace_get_start_utc(tl_document_get_trace(self->document)) != TL_NO_TIME);
    tl_action_enable(self->actions, "update", self->fault != NULL);
}

void tl_area_init_actions(TlTimelineArea *self)
{
    self->actions = g_simple_action_group_new();
    g_action_map_add_action_entries(G_ACTION_MAP(self->actions), entries, G_N_ELEMENTS(entries), self);
    g_action_map_add_action_entries(G_ACTION_MAP(self->actions), plain_entries, G_N_ELEMENTS(plain_entries), self);
    gtk_widget_insert_action_group(GTK_WIDGET(self), "timeline", G_ACTION_GROUP(self->actions));
}
