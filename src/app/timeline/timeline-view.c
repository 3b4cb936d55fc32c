/* Timeline: the tracks, and below them the details of what was clicked and a table of who was busy. */
#include "analysis/timeline/top.h"
#include "app/grid/table-view.h"
#include "app/job.h"
#include "app/settings.h"
#include "app/timeline/area.h"
#include "app/timeline/counter-picker.h"
#include "app/timeline/painter.h"
#include "app/widgets/widgets.h"
#include "base/text.h"

#define PANEL_SHARE 0.3
#define LEAST_PANEL_HEIGHT 170

G_DECLARE_FINAL_TYPE(TlTimelineView, tl_timeline_view, TL, TIMELINE_VIEW, TlView)

struct _TlTimelineView {
    TlView parent;
    TlTimelineArea *area;
    GtkEditable *search;
    GtkBox *legend;
    GtkWidget *follow;
    GtkToggleButton *table_button;
    GtkPaned *paned;
    GtkWidget *panel;
    GtkWidget *details;
    GtkLabel *title;
    GtkGrid *facts;
    TlTableView *table;
    GtkWidget *table_controls;
    GtkToggleButton *by_thread;
    GtkToggleButton *by_function;
    GtkLabel *table_range;
    gboolean table_is_stale;
    gboolean panel_has_opened;
};

G_DEFINE_FINAL_TYPE(TlTimelineView, tl_timeline_view, TL_TYPE_VIEW)

typedef struct {
    TlTimeline *timeline;
    TlStretch range;
    gboolean by_thread;
    gboolean by_function;
} Listing;

static void listing_free(gpointer listing)
{
    tl_timeline_unref(((Listing *)listing)->timeline);
    g_free(listing);
}

static gpointer list(gpointer input, const TlTask *task, GError **error)
{
    const Listing *listing = input;
    if (listing->by_function)
        return tl_timeline_list_functions(listing->timeline, listing->range, task, error);
    return tl_timeline_list_top(listing->timeline, listing->range, listing->by_thread, task, error);
}

static void update_table(TlTimelineView *self);

static void listed(gpointer owner, gpointer result, gpointer input)
{
    TlTimelineView *self = owner;
    g_autoptr(TlTable) table = result;
    tl_table_view_set_table(self->table, table);
    if (self->table_is_stale)
        update_table(self);
}

static const TlJobKind list_job = {list, listed, NULL, listing_free, (GDestroyNotify)tl_table_unref};

static char *dup_range(TlTimelineView *self, const char *heading, gint64 start, gint64 end)
{
    gint64 precision = CLAMP((end - start) / 1000, 1, TL_NS_PER_MS);
    g_autofree char *first = tl_timeline_area_dup_time(self->area, start, precision);
    g_autofree char *last = tl_timeline_area_dup_time(self->area, end, precision);
    g_autofree char *range = g_strdup_printf(_("%s to %s"), first, last);
    return g_strconcat(heading, " ", range, NULL);
}

static void update_status(TlTimelineView *self)
{
    TlDocument *document = tl_view_get_document(TL_VIEW(self));
    TlTimeline *timeline = tl_timeline_area_get_timeline(self->area);
    if (timeline == NULL)
        return;
    TlStretch range = tl_timeline_area_get_range(self->area);
    g_autofree char *shown = dup_range(self, _("In view:"), range.start, range.end - 1);
    g_autofree char *status = g_strdup_printf("%s. %s", shown, tl_timeline_describe(timeline));
    tl_view_set_status(TL_VIEW(self), "%s", status);
    gtk_widget_set_visible(self->follow,
                           tl_document_is_live(document) && range.end < tl_timeline_get_range(timeline).end);

    gint64 start, end;
    g_autofree char *selected = tl_view_get_selection(TL_VIEW(self), &start, &end)
                                    ? dup_range(self, _("Selected:"), start, end)
                                    : g_strdup(_("Whole trace"));
    gtk_label_set_text(self->table_range, selected);
}

static void update_table(TlTimelineView *self)
{
    TlDocument *document = tl_view_get_document(TL_VIEW(self));
    TlTimeline *timeline = tl_timeline_area_get_timeline(self->area);
    self->table_is_stale = timeline == NULL || !gtk_widget_get_mapped(GTK_WIDGET(self->table));
    if (self->table_is_stale)
        return;
    Listing listing = {tl_timeline_ref(timeline), .by_thread = gtk_toggle_button_get_active(self->by_thread),
                       .by_function = gtk_toggle_button_get_active(self->by_function)};
    tl_view_get_selection(TL_VIEW(self), &listing.range.start, &listing.range.end);
    listing.range.end++;
    tl_job_start(self, &list_job, tl_document_is_live(document) ? NULL : _("Adding up the range…"),
                 g_memdup2(&listing, sizeof listing));
}

static void update_panel(TlTimelineView *self)
{
    gboolean has_table = gtk_toggle_button_get_active(self->table_button);
    gboolean has_details = tl_timeline_area_get_pick(self->area) != NULL;
    int height = gtk_widget_get_height(GTK_WIDGET(self->paned));
    gtk_widget_set_visible(GTK_WIDGET(self->table), has_table);
    gtk_widget_set_visible(self->details, has_details);
    gtk_widget_set_hexpand(self->details, !has_table);
    gtk_widget_set_visible(self->panel, has_table || has_details);
    if ((has_table || has_details) && !self->panel_has_opened && height > 0) {
        self->panel_has_opened = TRUE;
        gtk_paned_set_position(self->paned, height - MAX((int)(height * PANEL_SHARE), LEAST_PANEL_HEIGHT));
        tl_settings_bind("timeline", "tracks-height", self->paned, "position");
    }
}

static void selection_changed(TlTimelineView *self)
{
    gint64 start, end;
    if (tl_view_get_selection(TL_VIEW(self), &start, &end) && gtk_widget_get_mapped(GTK_WIDGET(self)))
        gtk_toggle_button_set_active(self->table_button, TRUE);
    update_status(self);
    update_table(self);
}

static void set_visible_text(GtkLabel *label, const char *text)
{
    g_autoptr(GString) visible = g_string_new(NULL);
    tl_text_append_visible(visible, text, -1);
    gtk_label_set_text(label, visible->str);
}

static void pick_changed(TlTimelineView *self)
{
    const TlPick *pick = tl_timeline_area_get_pick(self->area);
    g_auto(GStrv) facts = pick != NULL ? tl_timeline_area_list_facts(self->area, pick) : NULL;
    for (GtkWidget *child; (child = gtk_widget_get_first_child(GTK_WIDGET(self->facts))) != NULL;)
        gtk_grid_remove(self->facts, child);
    set_visible_text(self->title, pick != NULL ? pick->title : "");
    for (int i = 0; facts != NULL && facts[i] != NULL; i++) {
        GtkWidget *label = tl_paragraph_new("");
        set_visible_text(GTK_LABEL(label), facts[i]);
        gtk_widget_set_valign(label, GTK_ALIGN_START);
        if (i % 2 == 0) {
            g_object_set(label, "hexpand", FALSE, "wrap", FALSE, "ellipsize", PANGO_ELLIPSIZE_END, "max-width-chars",
                         24, "width-chars", (int)MIN(g_utf8_strlen(facts[i], -1), 14), NULL);
            gtk_widget_add_css_class(label, "dim-label");
        }
        gtk_grid_attach(self->facts, label, i % 2, i / 2, 1, 1);
    }
    update_panel(self);
}

static void draw_swatch(GtkDrawingArea *swatch, cairo_t *cr, int width, int height, gpointer ink)
{
    TlPaintStyle style;
    tl_paint_style_init(&style, GTK_WIDGET(swatch));
    tl_paint_swatch(cr, GPOINTER_TO_INT(ink), width, height, &style);
}

static void add_legend(TlTimelineView *self, TlInk ink, const char *name)
{
    GtkWidget *swatch =
        g_object_new(GTK_TYPE_DRAWING_AREA, "content-width", 12, "content-height", 12, "valign", GTK_ALIGN_CENTER,
                     "overflow", GTK_OVERFLOW_HIDDEN, "accessible-role", GTK_ACCESSIBLE_ROLE_PRESENTATION, NULL);
    gtk_drawing_area_set_draw_func(GTK_DRAWING_AREA(swatch), draw_swatch, GINT_TO_POINTER(ink), NULL);
    tl_palette_watch(swatch, gtk_widget_queue_draw);
    gtk_box_append(self->legend, swatch);
    gtk_box_append(self->legend, gtk_label_new(name));
}

static void timeline_changed(TlTimelineView *self)
{
    const TlTimeline *timeline = tl_timeline_area_get_timeline(self->area);
    gtk_widget_set_visible(GTK_WIDGET(self->by_function), tl_timeline_has_samples(timeline));
    tl_widget_remove_children(self->legend);
    if (tl_timeline_get_basis(timeline) >= TL_BASIS_SAMPLES)
        add_legend(self, TL_INK_RUNNING, _("Running"));
    if (tl_timeline_get_basis(timeline) == TL_BASIS_SWITCHES) {
        add_legend(self, TL_INK_READY, _("Ready"));
        add_legend(self, TL_INK_BLOCKED, _("Blocked"));
    }
    if (tl_timeline_has_thread_time(timeline))
        add_legend(self, TL_INK_THREAD_TIME, _("Thread time"));
    add_legend(self, TL_INK_UNKNOWN, _("No data"));
    update_status(self);
    /* If the job restarted whenever a large collection grows, it might never end. */
    if (tl_job_is_running(self, &list_job))
        self->table_is_stale = TRUE;
    else
        update_table(self);
}

static void event_chosen(TlTimelineView *self, const TlTarget *target)
{
    tl_document_show_view(tl_view_get_document(TL_VIEW(self)), "events", target);
}

static void search_changed(TlTimelineView *self)
{
    tl_timeline_area_search(self->area, gtk_editable_get_text(self->search));
}

static void leave_search(TlTimelineView *self)
{
    gtk_widget_grab_focus(GTK_WIDGET(self->area));
}

static void stop_search(TlTimelineView *self)
{
    gtk_editable_set_text(self->search, "");
    search_changed(self);
    leave_search(self);
}

static void go_to(TlView *view, const TlTarget *target)
{
    TlTimelineView *self = TL_TIMELINE_VIEW(view);
    if (target->process != 0 || target->thread != 0)
        stop_search(self);
    tl_timeline_area_go_to(self->area, target);
}

static void row_activated(TlTimelineView *self, guint row)
{
    const TlTable *table = tl_table_view_get_table(self->table);
    guint32 id = (guint32)tl_table_get_id(table, row);
    int function = tl_table_find_column(table, "function");
    if (function >= 0) {
        const char *view =
            tl_view_is_offered("cpu-stacks", tl_view_get_trace(TL_VIEW(self))) ? "cpu-stacks" : "thread-time-stacks";
        g_autofree char *frame = g_strdup(tl_table_get_cell(table, row, (guint)function).text);
        TlTarget target = {.frame = frame};
        target.has_range = tl_view_get_selection(TL_VIEW(self), &target.start, &target.end);
        tl_document_show_view(tl_view_get_document(TL_VIEW(self)), view, &target);
        return;
    }
    go_to(TL_VIEW(self),
          tl_table_find_column(table, "thread") >= 0 ? &(TlTarget){.thread = id} : &(TlTarget){.process = id});
}

static void start(TlView *view)
{
    TlTimelineView *self = TL_TIMELINE_VIEW(view);
    TlDocument *document = tl_view_get_document(view);
    self->area = TL_TIMELINE_AREA(tl_timeline_area_new(view, FALSE));
    gtk_paned_set_start_child(self->paned, GTK_WIDGET(self->area));
    gtk_box_insert_child_after(GTK_BOX(gtk_widget_get_parent(self->follow)), tl_counter_picker_new(self->area),
                               self->follow);
    gtk_widget_insert_action_group(GTK_WIDGET(self), "timeline", tl_timeline_area_get_actions(self->area));
    g_signal_connect_object(self->area, "timeline-changed", G_CALLBACK(timeline_changed), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(self->area, "range-changed", G_CALLBACK(update_status), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(self->area, "pick-changed", G_CALLBACK(pick_changed), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(self->area, "event-chosen", G_CALLBACK(event_chosen), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(self, "selection-changed", G_CALLBACK(selection_changed), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(document, "live-changed", G_CALLBACK(update_status), self, G_CONNECT_SWAPPED);
}

static void save_state(TlView *view, GVariantDict *state)
{
    tl_timeline_area_save_state(TL_TIMELINE_VIEW(view)->area, state);
}

static void restore_state(TlView *view, GVariantDict *state)
{
    tl_timeline_area_restore_state(TL_TIMELINE_VIEW(view)->area, state);
}

/* A time selection goes before what was clicked. */
static char *dup_subject(TlView *view, TlNote *note)
{
    const TlPick *pick = tl_timeline_area_get_pick(TL_TIMELINE_VIEW(view)->area);
    if (pick == NULL || note->start != TL_NO_TIME)
        return NULL;
    *note = (TlNote){pick->start, pick->end > pick->start ? pick->end : TL_NO_TIME,
                     pick->has_event ? pick->position : TL_NO_POSITION};
    return g_strdup(pick->title);
}

static void find_action(GtkWidget *widget, const char *action, GVariant *unused)
{
    gtk_widget_grab_focus(GTK_WIDGET(TL_TIMELINE_VIEW(widget)->search));
}

static void table_action(GtkWidget *widget, const char *action, GVariant *unused)
{
    GtkToggleButton *button = TL_TIMELINE_VIEW(widget)->table_button;
    gtk_widget_grab_focus(GTK_WIDGET(TL_TIMELINE_VIEW(widget)->area));
    gtk_toggle_button_set_active(button, !gtk_toggle_button_get_active(button));
}

static gboolean tl_timeline_view_grab_focus(GtkWidget *widget)
{
    TlTimelineView *self = TL_TIMELINE_VIEW(widget);
    return self->area != NULL && gtk_widget_grab_focus(GTK_WIDGET(self->area));
}

static void tl_timeline_view_class_init(TlTimelineViewClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    widget_class->grab_focus = tl_timeline_view_grab_focus;
    TL_VIEW_CLASS(class)->start = start;
    TL_VIEW_CLASS(class)->go_to = go_to;
    TL_VIEW_CLASS(class)->save_state = save_state;
    TL_VIEW_CLASS(class)->restore_state = restore_state;
    TL_VIEW_CLASS(class)->dup_subject = dup_subject;
    g_type_ensure(TL_TYPE_TABLE_VIEW);
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("timeline-view.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlTimelineView, search);
    gtk_widget_class_bind_template_child(widget_class, TlTimelineView, legend);
    gtk_widget_class_bind_template_child(widget_class, TlTimelineView, follow);
    gtk_widget_class_bind_template_child(widget_class, TlTimelineView, table_button);
    gtk_widget_class_bind_template_child(widget_class, TlTimelineView, paned);
    gtk_widget_class_bind_template_child(widget_class, TlTimelineView, panel);
    gtk_widget_class_bind_template_child(widget_class, TlTimelineView, details);
    gtk_widget_class_bind_template_child(widget_class, TlTimelineView, title);
    gtk_widget_class_bind_template_child(widget_class, TlTimelineView, facts);
    gtk_widget_class_bind_template_child(widget_class, TlTimelineView, table);
    gtk_widget_class_bind_template_child(widget_class, TlTimelineView, table_controls);
    gtk_widget_class_bind_template_child(widget_class, TlTimelineView, by_thread);
    gtk_widget_class_bind_template_child(widget_class, TlTimelineView, by_function);
    gtk_widget_class_bind_template_child(widget_class, TlTimelineView, table_range);
    gtk_widget_class_install_action(widget_class, "timeline-view.find", NULL, find_action);
    gtk_widget_class_install_action(widget_class, "timeline-view.table", NULL, table_action);
}

static void tl_timeline_view_init(TlTimelineView *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    tl_view_keep_property(TL_VIEW(self), "search", self->search, "text");
    tl_view_keep_property(TL_VIEW(self), "has-table", self->table_button, "active");
    tl_view_keep_property(TL_VIEW(self), "by-thread", self->by_thread, "active");
    tl_view_keep_property(TL_VIEW(self), "by-function", self->by_function, "active");
    tl_table_view_set_title(self->table, _("Busiest"));
    tl_table_view_add_control(self->table, self->table_controls);
    tl_table_view_set_empty_text(self->table, _("Nothing Happened Here"),
                                 _("Drag across the tracks to select another range."));
    g_signal_connect_swapped(self->table, "row-activated", G_CALLBACK(row_activated), self);
    g_signal_connect_data(self->table, "map", G_CALLBACK(update_table), self, NULL,
                          G_CONNECT_SWAPPED | G_CONNECT_AFTER);
    g_signal_connect_swapped(self->by_thread, "toggled", G_CALLBACK(update_table), self);
    g_signal_connect_swapped(self->by_function, "toggled", G_CALLBACK(update_table), self);
    g_signal_connect_swapped(self->table_button, "toggled", G_CALLBACK(update_panel), self);
    g_signal_connect_swapped(self->search, "search-changed", G_CALLBACK(search_changed), self);
    g_signal_connect_swapped(self->search, "stop-search", G_CALLBACK(stop_search), self);
    g_signal_connect_swapped(self->search, "activate", G_CALLBACK(leave_search), self);
}

TL_DEFINE_VIEWS(timeline) = {
    {"timeline", N_("Timeline"), "tl-timeline-symbolic", 40, NULL, tl_timeline_view_get_type, tl_timeline_shortcuts,
     TL_TARGET_ANY},
    {0},
};
