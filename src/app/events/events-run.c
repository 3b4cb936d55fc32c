/* Runs a query in a job, finds the user's place among its rows, and keeps the trail for Back and Forward. */
#include "app/events/events-private.h"

#include "app/settings.h"
#include "app/widgets/menus.h"

#define MAX_HISTORY 200
#define FIRST_PAGE 100

/* A row of the old table, and where it is in the new. */
typedef struct {
    gboolean known;
    TlEventRow event;
    guint64 old_row;
    guint64 row; /* or TL_NO_ROW */
} Landmark;

typedef struct {
    TlEventsRequest request;
    TlEventsRun how;
    gboolean follows; /* the end of a live trace */
    Landmark top;
    Landmark cursor;
    TlEventsPage *page;
} Run;

static void free_run(gpointer data)
{
    Run *run = data;

    g_clear_pointer(&run->page, tl_events_page_free);
    g_clear_pointer(&run->request.previous, tl_events_result_unref);
    tl_saved_view_free(run->request.query);
    tl_trace_unref(run->request.trace);
    g_free(run);
}

/* A live trace can drop its oldest events, which moves positions; the time then finds the event. */
static gboolean locate(TlEventsResult *result, Landmark *mark, gboolean needs_exact, const TlTask *task, GError **error)
{
    gboolean exact = FALSE;

    mark->row = TL_NO_ROW;
    if (!mark->known || result->groups || tl_row_set_get_count(result->rows) == 0)
        return TRUE;
    if (mark->event.position < tl_trace_get_n_events(result->trace) &&
        !tl_row_set_find_position(result->rows, mark->event.position, &mark->row, &exact, task, error))
        return FALSE;
    if (mark->event.time == TL_NO_TIME || (needs_exact && !exact)) {
        mark->row = needs_exact && !exact ? TL_NO_ROW : mark->row;
        return TRUE;
    }

    g_autoptr(TlEventsPage) page = exact ? tl_events_page_read(result, mark->row, 1, task, NULL) : NULL;
    if (page && page->events->rows[0].time == mark->event.time)
        return TRUE;
    return tl_row_set_find_time(result->rows, mark->event.time, &mark->row, task, error);
}

static gpointer run_query(gpointer input, const TlTask *task, GError **error)
{
    Run *run = input;
    g_autoptr(TlEventsResult) result = tl_events_result_new(&run->request, task, error);

    if (!result || !locate(result, &run->top, FALSE, task, error) ||
        !locate(result, &run->cursor, run->how.place != TL_PLACE_EVENT, task, error))
        return NULL;

    guint64 count = tl_events_result_count_lines(result), first = 0;
    if (run->follows)
        first = count - MIN(count, FIRST_PAGE);
    else if (run->top.row != TL_NO_ROW)
        first = run->top.row;
    else if (run->cursor.row != TL_NO_ROW)
        first = run->cursor.row - MIN(run->cursor.row, FIRST_PAGE / 2);
    run->page = tl_events_page_read(result, first, FIRST_PAGE, task, error);
    return run->page ? g_steal_pointer(&result) : NULL;
}

static gboolean are_equal(const TlSavedView *a, const TlSavedView *b)
{
    return tl_filter_equal(a->filter, b->filter) && g_strcmp0(a->group_by, b->group_by) == 0 &&
           g_strcmp0(a->measure, b->measure) == 0;
}

/* A step is a change of filter or grouping. Columns and sorts only amend the present one. */
static void record(TlEventsView *self, const TlEventsRun *how)
{
    GPtrArray *history = self->history;
    TlSavedView *present = self->history_length > 0 ? g_ptr_array_index(history, self->history_length - 1) : NULL;

    if (present && (how->retraces || are_equal(present, self->query))) {
        tl_saved_view_free(present);
        history->pdata[self->history_length - 1] = tl_saved_view_copy(self->query);
    } else {
        g_ptr_array_set_size(history, (int)self->history_length);
        if (history->len == MAX_HISTORY)
            g_ptr_array_remove_index(history, 0);
        g_ptr_array_add(history, tl_saved_view_copy(self->query));
        self->history_length = history->len;
    }
    tl_action_enable(self->actions, "back", self->history_length > 1);
    tl_action_enable(self->actions, "forward", self->history_length < history->len);
}

/* The user may have scrolled since the job began, so only the shift of the landmarks is applied. */
static void keep_place(TlEventsView *self, const Run *run, guint64 count)
{
    guint64 top = tl_grid_get_top_row(self->grid);
    gboolean moved = run->cursor.known && run->cursor.row != run->cursor.old_row;

    if (moved && run->cursor.row == TL_NO_ROW)
        tl_grid_reset(self->grid, count);
    tl_grid_set_n_rows(self->grid, count);
    if (moved && run->cursor.row != TL_NO_ROW)
        tl_grid_set_cursor(self->grid, run->cursor.row, TL_GRID_NO_COLUMN);
    if (run->top.row != TL_NO_ROW && run->top.row != run->top.old_row)
        tl_grid_set_top_row(self->grid, MAX(top + run->top.row, run->top.old_row) - run->top.old_row);
    else if (moved)
        tl_grid_set_top_row(self->grid, top);
}

static void publish_types(TlEventsView *self)
{
    TlTrace *trace = self->result->trace;
    const char *const *names = (const char *const *)self->query->filter->type_names;
    g_autofree const char **all = names ? NULL : g_new0(const char *, tl_trace_get_n_names(trace) + 1);

    for (guint i = 0; all && i < tl_trace_get_n_names(trace); i++)
        all[i] = tl_trace_get_name(trace, i)->name;
    tl_document_set_types(tl_events_get_document(self), names ? names : all);
}

static void finish_query(gpointer owner, gpointer data, gpointer input)
{
    TlEventsView *self = owner;
    TlEventsResult *result = data;
    Run *run = input;
    guint64 count = tl_events_result_count_lines(result);
    gboolean stays = run->how.place == TL_PLACE_SAME;
    gboolean follows = run->follows && (!stays || tl_grid_is_at_end(self->grid));
    gboolean has_grown = stays && self->result && self->result->trace != result->trace;

    /* A stale view has a newer query waiting. */
    if (!self->is_stale) {
        tl_saved_view_free(self->query);
        self->query = tl_saved_view_copy(result->query);
    } else if (run->how.recalls_columns) {
        tl_events_replace_text(&self->query->columns, g_strdup(result->query->columns));
    }
    if (run->how.recalls_columns)
        tl_history_box_set_text(self->boxes[TL_BOX_COLUMNS], self->query->columns);
    record(self, &run->how);
    if (!stays)
        tl_events_drop_search(self);
    self->is_swapping = TRUE;
    self->detail_is_stale |= !has_grown;
    self->has_current &= stays;
    tl_events_show_result(self, result, g_steal_pointer(&run->page));
    if (stays) {
        keep_place(self, run, count);
    } else {
        tl_grid_reset(self->grid, count);
        if (run->cursor.row != TL_NO_ROW)
            tl_grid_set_cursor(self->grid, run->cursor.row, TL_GRID_NO_COLUMN);
    }
    if (follows && (stays || run->cursor.row == TL_NO_ROW))
        tl_grid_set_top_row(self->grid, count);
    self->is_swapping = FALSE;
    tl_events_sync_current(self);
    tl_events_summarize(self, !has_grown);
    publish_types(self);
    if (self->is_stale)
        tl_events_refresh(self);
}

static void fail_query(gpointer owner, const GError *error, gpointer input)
{
    TlEventsView *self = owner;
    const Run *run = input;

    if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        tl_events_show_fault(self, _("The update was cancelled, so the table is as it was."), NULL);
    else
        tl_events_show_fault(self, error->message, &run->request.place);
    if (self->result) {
        tl_saved_view_free(self->query);
        self->query = tl_saved_view_copy(self->result->query);
        tl_events_show_chips(self);
        tl_events_show_sort(self);
    }
}

static const TlJobKind query_job = {run_query, finish_query, fail_query, free_run,
                                    (GDestroyNotify)tl_events_result_unref};

static void note_place(TlEventsView *self, Run *run)
{
    guint64 top = tl_grid_get_top_row(self->grid);
    const TlEventRow *top_event = tl_events_get_row(self, top);
    TlEventsPlace place = run->how.place;

    if (place == TL_PLACE_EVENT)
        run->cursor = (Landmark){TRUE, {.position = run->how.position, .time = TL_NO_TIME}};
    else if (place != TL_PLACE_TOP && self->has_current)
        run->cursor = (Landmark){TRUE, self->current, tl_grid_get_cursor_row(self->grid)};
    if (place == TL_PLACE_SAME && top_event && (top > 0 || !self->query->sort))
        run->top = (Landmark){TRUE, *top_event, top};
    /* The last events of a collection arrive when it is live no longer. */
    run->follows = tl_document_is_live(tl_events_get_document(self)) ||
                   (self->result && tl_trace_get_end(self->result->trace) != tl_trace_get_end(run->request.trace));
    run->follows &= !self->query->sort && !self->query->group_by && place != TL_PLACE_EVENT &&
                    (place != TL_PLACE_SAME || tl_grid_is_at_end(self->grid));
}

static void start(TlEventsView *self, TlEventsRun how)
{
    TlDocument *document = tl_events_get_document(self);
    Run *run = g_new0(Run, 1);

    run->how = how;
    run->request = (TlEventsRequest){
        .trace = tl_trace_ref(tl_document_get_trace(document)),
        .query = tl_saved_view_copy(self->query),
        .style = {tl_document_get_zone(document), tl_document_get_time_zero(document)},
        .previous = self->result ? tl_events_result_ref(self->result) : NULL,
        .recalls_columns = how.recalls_columns,
        .hides_timestamp = !tl_settings_get_int(TL_EVENTS_SETTINGS, "show-timestamp", TRUE),
    };
    note_place(self, run);
    self->is_stale = FALSE;
    tl_job_start(self, &query_job, _("Searching…"), run);
}

void tl_events_run(TlEventsView *self, TlSavedView *query, TlEventsRun how)
{
    tl_saved_view_free(self->query);
    self->query = query;
    tl_events_show_fault(self, NULL, NULL);
    tl_events_fill_boxes(self, query);
    tl_events_show_chips(self);
    self->is_publishing = TRUE;
    tl_document_set_selection(tl_events_get_document(self), query->filter->start, query->filter->end);
    self->is_publishing = FALSE;
    start(self, how);
}

void tl_events_refresh(TlEventsView *self)
{
    self->is_stale = TRUE;
    if (!self->result || !gtk_widget_get_mapped(GTK_WIDGET(self)) || tl_job_is_running(self, &query_job))
        return;

    gboolean is_same = tl_filter_equal(self->query->filter, self->result->query->filter);
    start(self, (TlEventsRun){.place = is_same ? TL_PLACE_SAME : TL_PLACE_CURRENT});
}

gboolean tl_events_has_tail(TlEventsView *self)
{
    return self->result && !self->result->query->sort && !self->result->groups &&
           tl_document_is_live(tl_events_get_document(self));
}

void tl_events_retrace(TlEventsView *self, int step)
{
    guint length = self->history_length + step;

    if (length < 1 || length > self->history->len)
        return;
    self->history_length = length;
    tl_events_run(self, tl_saved_view_copy(g_ptr_array_index(self->history, length - 1)),
                  (TlEventsRun){.place = TL_PLACE_CURRENT, .retraces = TRUE});
}
