/* What can be done with the chosen event, its cell, or the time span of the selected rows. */
#include "app/events/events-private.h"

#include "analysis/timeline/timeline.h"
#include "app/widgets/dialogs.h"
#include "app/widgets/menus.h"
#include "query/events/extensions.h"

#include <math.h>

#define BY_ACTIVITY "any-start-stop-stacks"

static const char *get_view_id(const char *destination)
{
    return g_str_equal(destination, BY_ACTIVITY) ? "any-stacks" : destination;
}

static const TlEventColumn *get_current_column(TlEventsView *self)
{
    return self->has_current ? tl_events_result_get_column(self->result, tl_grid_get_cursor_column(self->grid)) : NULL;
}

typedef struct Span Span;

struct Span {
    TlEventsResult *result;
    GArray *bands;
    gint64 start;
    gint64 end;
    void (*then)(TlEventsView *self, const Span *span);
    const char *view_id;
};

static void free_span(gpointer data)
{
    Span *span = data;

    tl_events_result_unref(span->result);
    g_array_unref(span->bands);
    g_free(span);
}

static gpointer find_span(gpointer input, const TlTask *task, GError **error)
{
    Span *span = input;
    g_autoptr(TlEventColumn) time = tl_event_column_find(span->result->trace, "Time MSec", NULL, NULL);
    TlStatistics all = {0};

    for (guint i = 0; i < span->bands->len; i++) {
        const TlCellBand *band = &g_array_index(span->bands, TlCellBand, i);
        TlStatistics times = {0};

        if (!tl_statistics_compute_columns(span->result->rows, band->first_row, band->n_rows,
                                           (TlColumn *[]){&time->base}, 1, &times, task, error))
            return NULL;
        tl_statistics_merge(&all, &times);
    }
    span->start = llroundl(all.min * TL_NS_PER_MS);
    span->end = llroundl(all.max * TL_NS_PER_MS);
    return NULL;
}

static void use_span(gpointer owner, gpointer result, gpointer input)
{
    const Span *span = input;

    span->then(owner, span);
}

static const TlJobKind span_job = {.run = find_span, .done = use_span, .free_input = free_span};

/* The histogram's selection if it has the focus or no row is selected, or else the times of the selected rows. */
static void with_span(TlEventsView *self, void (*then)(TlEventsView *, const Span *), const char *view_id)
{
    gboolean has_rows = !self->result->groups && tl_grid_count_selected_cells(self->grid) > 0;
    Span span = {.then = then, .view_id = view_id};

    if ((!has_rows || gtk_widget_is_focus(GTK_WIDGET(self->histogram))) &&
        tl_histogram_view_get_selection(self->histogram, &span.start, &span.end)) {
        then(self, &span);
    } else if (has_rows) {
        span.result = tl_events_result_ref(self->result);
        span.bands = tl_grid_dup_selection(self->grid);
        tl_job_start(self, &span_job, _("Reading the selection…"), g_memdup2(&span, sizeof span));
    } else {
        tl_show_toast(GTK_WIDGET(self), _("Select rows, or a stretch of the histogram, first"));
    }
}

static void zoom_to_span(TlEventsView *self, const Span *span)
{
    if (span->start == span->end)
        tl_show_toast(GTK_WIDGET(self), _("Select two events at different times first"));
    else
        tl_events_set_range(self, span->start, span->end);
}

static void copy_span(TlEventsView *self, const Span *span)
{
    tl_view_copy_range(TL_VIEW(self), span->start, span->end);
}

static void highlight_span(TlEventsView *self, const Span *span)
{
    g_action_group_change_action_state(G_ACTION_GROUP(self->actions), "timeline", g_variant_new_boolean(FALSE));
    tl_histogram_view_select(self->histogram, span->start, span->end);
}

static void open_span(TlEventsView *self, const Span *span)
{
    TlTarget target = {
        .has_range = span->start < span->end,
        .start = span->start,
        .end = span->end,
        .type_names = (const char *const *)self->query->filter->type_names,
        .filter = self->query->filter,
        .by_activity = g_str_equal(span->view_id, BY_ACTIVITY),
    };

    if (self->has_current && !target.has_range) {
        target.has_event = TRUE;
        target.position = self->current.position;
        target.thread = self->current.thread;
        target.process = tl_catalog_get_thread(tl_trace_get_catalog(self->result->trace), target.thread)->process;
    }
    tl_document_show_view(tl_events_get_document(self), get_view_id(span->view_id), &target);
}

static void set_range_filter(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    with_span(self, zoom_to_span, NULL);
}

static void copy_time_range(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    with_span(self, copy_span, NULL);
}

static void highlight(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    with_span(self, highlight_span, NULL);
}

static void open_view(GSimpleAction *action, GVariant *parameter, gpointer data)
{
    TlEventsView *self = data;
    const char *id = g_intern_string(g_variant_get_string(parameter, NULL));

    if (!tl_view_is_offered(get_view_id(id), tl_view_get_trace(data)))
        return;
    /* A request is that of the chosen event, whatever else is selected. */
    if (!g_str_equal(id, "requests") && (self->has_current || gtk_widget_is_focus(GTK_WIDGET(self->histogram))))
        with_span(self, open_span, id);
    else
        open_span(self, &(Span){.view_id = id});
}

typedef struct {
    TlTrace *trace;
    guint64 position;
    char *column; /* NULL for the activity */
    gboolean excludes;
} Narrowing;

static void free_narrowing(gpointer data)
{
    Narrowing *narrowing = data;

    tl_trace_unref(narrowing->trace);
    g_free(narrowing->column);
    g_free(narrowing);
}

static gpointer read_narrowing(gpointer input, const TlTask *task, GError **error)
{
    const Narrowing *narrowing = input;

    if (!narrowing->column)
        return tl_query_dup_activity_key(narrowing->trace, narrowing->position, task, error);
    return tl_event_dup_value_query(narrowing->trace, narrowing->position, narrowing->column, narrowing->excludes, task,
                                    error);
}

static void apply_narrowing(gpointer owner, gpointer result, gpointer input)
{
    TlEventsView *self = owner;
    g_autofree char *text = result;

    if (((const Narrowing *)input)->column) {
        tl_events_narrow(self, text, FALSE);
        return;
    }

    /* The point is to see all that the request did, which the filters that found it would hide. */
    TlSavedView *query = tl_saved_view_new();
    query->filter->activity = g_steal_pointer(&text);
    tl_events_run(self, query, (TlEventsRun){.place = TL_PLACE_CURRENT});
}

static const TlJobKind narrow_job = {read_narrowing, apply_narrowing, tl_show_failure_toast, free_narrowing, g_free};

static void narrow(TlEventsView *self, const TlEventColumn *column, gboolean excludes)
{
    Narrowing narrowing = {tl_trace_ref(self->result->trace), self->current.position,
                           column ? g_strdup(column->name) : NULL, excludes};

    tl_job_start(self, &narrow_job, _("Reading the event…"), g_memdup2(&narrowing, sizeof narrowing));
}

static void only_value(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    narrow(self, get_current_column(self), FALSE);
}

static void exclude_value(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    narrow(self, get_current_column(self), TRUE);
}

static void only_activity(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    narrow(self, NULL, FALSE);
}

static void toggle_bookmark(GSimpleAction *action, GVariant *parameter, gpointer data)
{
    TlEventsView *self = data;
    TlDocument *document = tl_events_get_document(self);
    const TlEventPageRow *event = &self->current;

    if (tl_document_has_mark(document, event->time, event->position))
        tl_document_remove_mark(document, event->time, event->position);
    else
        tl_document_add_mark(document, event->time, event->position,
                             tl_trace_get_type(self->result->trace, event->type)->event_name,
                             tl_view_save_state(TL_VIEW(self)));
}

static void set_time_zero(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    tl_document_set_time_zero(tl_events_get_document(self), TL_EVENTS_VIEW(self)->current.time);
}

static void dump(GSimpleAction *action, GVariant *parameter, gpointer data)
{
    TlEventsView *self = data;

    tl_detail_pane_dump(self->detail, self->result->trace, self->current.position, &self->result->style);
}

static void plot(GSimpleAction *action, GVariant *parameter, gpointer data)
{
    TlEventsView *self = data;
    TlDocument *document = tl_events_get_document(self);

    tl_document_add_plot(document, tl_trace_get_type(self->result->trace, self->current.type)->name,
                         get_current_column(self)->name);
    tl_document_show_view(document, "timeline", NULL);
}

static const char *find_counters(TlTrace *trace)
{
    for (guint i = 0; i < tl_trace_get_n_names(trace); i++) {
        if (tl_timeline_is_counter_type(trace, tl_trace_get_name(trace, i)->name))
            return tl_trace_get_name(trace, i)->name;
    }
    return NULL;
}

static void open_counters(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    const char *names[] = {find_counters(tl_view_get_trace(self)), NULL};

    tl_document_show_view(tl_events_get_document(self), "timeline", &(TlTarget){.type_names = names});
}

void tl_events_enable_actions(TlEventsView *self)
{
    static const char *const need_result[] = {
        "set-range-filter", "copy-time-range", "highlight",   "clear-range", "clear-filters",
        "save-view",        "export",          "export-json", "save-as",     "open"};
    static const char *const need_event[] = {"bookmark", "set-time-zero", "dump", "only-activity"};
    TlTrace *trace = tl_view_get_trace(TL_VIEW(self));
    const TlEventColumn *column = get_current_column(self);
    const TlThread *thread =
        tl_catalog_get_thread(tl_trace_get_catalog(trace), self->has_current ? self->current.thread : 0);
    gboolean is_value = column && column->kind != TL_EVENT_COLUMN_REST;

    for (guint i = 0; i < G_N_ELEMENTS(need_result); i++)
        tl_action_enable(self->actions, need_result[i], self->result != NULL);
    for (guint i = 0; i < G_N_ELEMENTS(need_event); i++)
        tl_action_enable(self->actions, need_event[i], self->has_current);
    tl_action_enable(self->actions, "open-counters",
                     tl_view_is_offered("timeline", trace) && find_counters(trace) != NULL);
    tl_action_enable(self->actions, "only-value", is_value);
    tl_action_enable(self->actions, "exclude-value", is_value);
    tl_action_enable(self->actions, "group-by-column", is_value);
    tl_action_enable(self->actions, "set-process-filter", thread->process != 0);
    tl_action_enable(self->actions, "only-thread", self->has_current && self->current.thread != 0 && thread->tid != -1);
    tl_action_enable(self->actions, "plot", column && column->summable && tl_view_is_offered("timeline", trace));
}

static void fill_destinations(TlEventsView *self)
{
    TlTrace *trace = tl_view_get_trace(TL_VIEW(self));

    tl_view_list_fill_menu(self->destinations, "events.open", trace, TL_TARGET_EVENT, "events");
    if (tl_view_is_offered(get_view_id(BY_ACTIVITY), trace))
        g_menu_append(self->destinations, _("Open Any Start Stop Stacks"), "events.open::" BY_ACTIVITY);
}

void tl_events_init_actions(TlEventsView *self)
{
    static const GActionEntry entries[] = {
        {"set-range-filter", set_range_filter},
        {"copy-time-range", copy_time_range},
        {"highlight", highlight},
        {"only-value", only_value},
        {"exclude-value", exclude_value},
        {"only-activity", only_activity},
        {"bookmark", toggle_bookmark},
        {"set-time-zero", set_time_zero},
        {"open", open_view, "s"},
        {"dump", dump},
        {"plot", plot},
        {"open-counters", open_counters},
    };

    tl_events_add_actions(self, entries, G_N_ELEMENTS(entries));
    tl_view_connect(self, self->grid, "menu-opening", G_CALLBACK(fill_destinations));
}
