/* Runs a query in a job, finds the user's place among its rows, and keeps the trail for Back and Forward. */
#include "app/events/events-private.h"

#include "app/widgets/menus.h"

#define MAX_HISTORY 200
#define FIRST_PAGE 100

/* A row of the old table, and where it is in the new. */
typedef struct {
    gboolean known;
    TlEventPageRow event;
    guint64 old_row;
    guint64 row; /* or TL_NO_ROW */
} TrackedRow;

typedef struct {
    TlUpdate base;
    TlEventsRequest request;
    TlEventsRun how;
    gboolean follows; /* the end of a live trace */
    TrackedRow top;
    TrackedRow cursor;
    TlEventsResult *result;
    TlEventsPage *page;
} Run;

static void clear_run(gpointer data)
{
    Run *run = data;

    g_clear_pointer(&run->page, tl_events_page_free);
    g_clear_pointer(&run->request.previous, tl_events_result_unref);
    tl_saved_view_free(run->request.query);
    g_clear_pointer(&run->result, tl_events_result_unref);
}

/* A live trace can drop its oldest events, which moves positions; the time then finds the event. */
static gboolean locate(TlEventsResult *result, TrackedRow *mark, gboolean needs_exact, const TlTask *task,
                       GError **error)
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

static gboolean run_query(TlUpdate *update, const TlTask *task, GError **error)
{
    Run *run = (Run *)update;
    TlEventsResult *result = run->result = tl_events_result_new(&run->request, task, error);

    update->place = run->request.place;
    if (!result || !locate(result, &run->top, FALSE, task, error) ||
        !locate(result, &run->cursor, run->how.place != TL_PLACE_EVENT, task, error))
        return FALSE;

    guint64 count = tl_events_result_count_lines(result), first = 0;
    if (run->follows)
        first = count - MIN(count, FIRST_PAGE);
    else if (run->top.row != TL_NO_ROW)
        first = run->top.row;
    else if (run->cursor.row != TL_NO_ROW)
        first = run->cursor.row - MIN(run->cursor.row, FIRST_PAGE / 2);
    run->page = tl_events_page_read(result, first, FIRST_PAGE, task, error);
    return run->page != NULL;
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

/* The user may have scrolled since the job began, so only the shift of the tracked rows is applied. */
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

static void show(TlView *view, TlUpdate *update, const TlUpdate *previous)
{
    TlEventsView *self = TL_EVENTS_VIEW(view);
    Run *run = (Run *)update;
    TlEventsResult *result = g_steal_pointer(&run->result);
    guint64 count = tl_events_result_count_lines(result);
    gboolean stays = run->how.place == TL_PLACE_SAME;
    gboolean follows = run->follows && (!stays || tl_grid_is_at_end(self->grid));
    gboolean has_grown = stays && self->result && self->result->trace != result->trace;

    self->is_asked = FALSE;
    g_clear_pointer(&run->request.previous, tl_events_result_unref);
    tl_events_replace_text(&self->query->columns, g_strdup(result->query->columns));
    tl_events_replace_text(&self->query->sort, g_strdup(result->query->sort));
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
}

/* The table stays as it was, so the query goes back to the one that it shows. */
static void failed(TlView *view, const TlUpdate *update, const GError *error)
{
    TlEventsView *self = TL_EVENTS_VIEW(view);

    self->is_asked = FALSE;
    if (self->result) {
        tl_saved_view_free(self->query);
        self->query = tl_saved_view_copy(self->result->query);
        tl_view_set_range(view, self->query->filter->start, self->query->filter->end);
        tl_events_show_chips(self);
        tl_events_show_sort(self);
    }
}

static void note_place(TlEventsView *self, Run *run)
{
    guint64 top = tl_grid_get_top_row(self->grid);
    const TlEventPageRow *top_event = tl_events_get_row(self, top);
    TlEventsPlace place = run->how.place;

    if (place == TL_PLACE_EVENT)
        run->cursor = (TrackedRow){TRUE, {.position = run->how.position, .time = TL_NO_TIME}};
    else if (place != TL_PLACE_TOP && self->has_current)
        run->cursor = (TrackedRow){TRUE, self->current, tl_grid_get_cursor_row(self->grid)};
    if (place == TL_PLACE_SAME && top_event && (top > 0 || !self->query->sort))
        run->top = (TrackedRow){TRUE, *top_event, top};
    /* The last events of a collection arrive when it is live no longer. */
    run->follows = tl_document_is_live(tl_events_get_document(self)) ||
                   (self->result && tl_trace_get_end(self->result->trace) != tl_trace_get_end(run->request.trace));
    run->follows &= !self->query->sort && !self->query->group_by && place != TL_PLACE_EVENT &&
                    (place != TL_PLACE_SAME || tl_grid_is_at_end(self->grid));
}

/* Unless the user has asked for a query, the last one runs again on the document as it is now. */
static gboolean prepare(TlView *view, TlUpdate *update)
{
    TlEventsView *self = TL_EVENTS_VIEW(view);
    TlDocument *document = tl_view_get_document(view);
    Run *run = (Run *)update;

    if (self->is_asked)
        run->how = self->how;
    else if (self->result)
        run->how.place =
            tl_filter_equal(self->query->filter, self->result->query->filter) ? TL_PLACE_SAME : TL_PLACE_CURRENT;
    else
        return FALSE;
    run->request = (TlEventsRequest){
        .trace = update->trace,
        .query = tl_saved_view_copy(self->query),
        .style = {tl_document_get_zone(document), tl_document_get_time_zero(document)},
        .previous = self->result ? tl_events_result_ref(self->result) : NULL,
        .recalls_columns = run->how.recalls_columns,
        .offers_timestamp = tl_events_offers_timestamp(),
    };
    note_place(self, run);
    return TRUE;
}

void tl_events_class_init_updating(TlViewClass *class)
{
    class->update_size = sizeof(Run);
    class->clear_update = clear_run;
    class->update_label = N_("Searching…");
    class->shows_change = TRUE;
    class->prepare = prepare;
    class->run = run_query;
    class->show = show;
    class->failed = failed;
}

void tl_events_run(TlEventsView *self, TlSavedView *query, TlEventsRun how)
{
    tl_saved_view_free(self->query);
    self->query = query;
    tl_view_show_fault(TL_VIEW(self), NULL, NULL);
    tl_events_fill_boxes(self, query);
    tl_events_show_chips(self);
    self->how = how;
    self->is_asked = TRUE;
    if (how.keeps_selection)
        tl_view_set_range(TL_VIEW(self), query->filter->start, query->filter->end);
    else
        tl_view_select_range(TL_VIEW(self), query->filter->start, query->filter->end);
    tl_view_update(TL_VIEW(self));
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
