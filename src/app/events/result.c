#include "app/events/result.h"

#include "app/chart/figures.h"
#include "base/text.h"
#include "query/rows/histogram.h"

static void clear_result(gpointer data)
{
    TlEventsResult *result = data;

    g_clear_pointer(&result->groups, tl_result_unref);
    g_clear_pointer(&result->keys, g_ptr_array_unref);
    g_clear_pointer(&result->columns, tl_event_columns_unref);
    g_clear_pointer(&result->rows, tl_row_set_unref);
    g_clear_pointer(&result->matched, tl_row_set_unref);
    tl_saved_view_free(result->query);
    tl_trace_unref(result->trace);
}

TlEventsResult *tl_events_result_ref(TlEventsResult *result)
{
    return g_atomic_rc_box_acquire(result);
}

void tl_events_result_unref(TlEventsResult *result)
{
    g_atomic_rc_box_release_full(result, clear_result);
}

/* `filter` says whose fields are wanted. */
static TlEventColumns *make_columns(const TlEventsRequest *request, const TlFilter *filter, const char *text,
                                    TlInputPlace *place, GError **error)
{
    return tl_event_columns_new_for_window(request->trace, filter, text, &request->style, request->offers_timestamp,
                                           place, error);
}

/* Columns remembered from another trace may name fields that this one lacks, and are then passed over. */
static void recall_columns(TlEventsResult *result, const TlEventsRequest *request)
{
    const char *const *types = (const char *const *)result->query->filter->type_names;
    g_autofree char *text = types ? tl_remembered_columns_dup(types) : NULL;

    result->columns = text ? make_columns(request, result->query->filter, text, NULL, NULL) : NULL;
    if (result->columns) {
        g_free(result->query->columns);
        result->query->columns = g_steal_pointer(&text);
    }
}

static gboolean match_rows(TlEventsResult *result, TlEventsRequest *request, const TlTask *task, GError **error)
{
    const TlEventsResult *previous = request->previous;
    g_autoptr(TlFilter) filter = tl_filter_copy(result->query->filter);
    g_autofree char *bracketed = tl_event_columns_dup_query(result->query->columns ? result->query->columns : "");

    tl_filter_add_query(filter, bracketed);
    if (!previous || !tl_filter_equal(tl_row_set_get_filter(previous->matched), filter))
        result->matched = tl_row_set_new(result->trace, filter, &request->place, task, error);
    else if (previous->trace != result->trace)
        result->matched = tl_row_set_refresh(previous->matched, result->trace, &request->place, task, error);
    else
        result->matched = tl_row_set_ref(previous->matched);
    return result->matched != NULL;
}

/* An activity is sought among all types but has only a few, whose fields then fit in columns. */
static gboolean fit_columns_to_activity(TlEventsResult *result, const TlEventsRequest *request, const TlTask *task,
                                        GError **error)
{
    if (!result->query->filter->activity || tl_row_set_get_count(result->matched) == 0)
        return TRUE;

    g_autoptr(TlHistogram) counts = tl_histogram_new(result->matched, TL_NO_TIME, TL_NO_TIME, 1,
                                                     tl_trace_get_n_names(result->trace) + 1, task, error);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_autoptr(TlFilter) filter = tl_filter_new();

    if (!counts)
        return FALSE;
    for (guint i = 0; i < counts->n_series; i++) {
        if (counts->names[i] != TL_NO_NAME && counts->counts[i] > 0)
            g_strv_builder_add(names, tl_trace_get_name(result->trace, counts->names[i])->name);
    }
    filter->type_names = g_strv_builder_end(names);

    TlEventColumns *columns = make_columns(request, filter, result->query->columns, NULL, NULL);
    if (columns) {
        tl_event_columns_unref(result->columns);
        result->columns = columns;
    }
    return TRUE;
}

static gboolean shows_sorted_column(const TlEventsResult *result)
{
    for (guint i = 0; i < result->columns->n_columns * 2; i++) {
        g_autofree char *sort = tl_events_result_dup_sort(result, i / 2, i % 2 == 1);

        if (g_strcmp0(sort, result->query->sort) == 0)
            return TRUE;
    }
    return FALSE;
}

static gboolean sort_rows(TlEventsResult *result, TlEventsRequest *request, const TlTask *task, GError **error)
{
    const TlEventsResult *previous = request->previous;

    if (!shows_sorted_column(result))
        g_clear_pointer(&result->query->sort, g_free);
    if (!result->query->sort)
        result->rows = tl_row_set_ref(result->matched);
    else if (previous && previous->matched == result->matched && !previous->groups &&
             g_strcmp0(previous->query->sort, result->query->sort) == 0)
        result->rows = tl_row_set_ref(previous->rows);
    else
        result->rows = tl_row_set_sort(result->matched, result->query->sort, &request->place, task, error);
    return result->rows && tl_event_columns_prepare(result->columns, task, error);
}

static gboolean group_rows(TlEventsResult *result, TlEventsRequest *request, const TlTask *task, GError **error)
{
    const TlSavedView *query = result->query;

    result->rows = tl_row_set_ref(result->matched);
    result->keys =
        tl_row_source_parse_columns(tl_row_set_get_source(result->matched),
                                    &(TlInput){TL_INPUT_GROUP, query->group_by, &request->place}, NULL, error);
    if (result->keys)
        result->groups = tl_query_run(
            result->matched, &(TlQuery){.sort = query->sort, .group_by = query->group_by, .measure = query->measure},
            &request->place, task, error);
    return result->groups != NULL;
}

TlEventsResult *tl_events_result_new(TlEventsRequest *request, const TlTask *task, GError **error)
{
    g_autoptr(TlEventsResult) result = g_atomic_rc_box_new0(TlEventsResult);

    result->trace = tl_trace_ref(request->trace);
    result->query = tl_saved_view_copy(request->query);
    result->style = request->style;
    if (request->recalls_columns)
        recall_columns(result, request);
    if (!result->columns)
        result->columns = make_columns(request, result->query->filter, result->query->columns, &request->place, error);
    if (!result->columns || !match_rows(result, request, task, error) ||
        !fit_columns_to_activity(result, request, task, error))
        return NULL;
    if (!(tl_input_is_blank(result->query->group_by) ? sort_rows : group_rows)(result, request, task, error))
        return NULL;
    return g_steal_pointer(&result);
}

guint64 tl_events_result_count_lines(const TlEventsResult *result)
{
    return result->groups ? tl_result_get_count(result->groups) : tl_row_set_get_count(result->rows);
}

guint tl_events_result_count_columns(const TlEventsResult *result)
{
    guint count;

    if (!result->groups)
        return result->columns->n_columns;
    tl_result_get_columns(result->groups, &count);
    return count - 1;
}

const TlTableColumn *tl_events_result_get_group_column(const TlEventsResult *result, guint column)
{
    guint count;

    return &tl_result_get_columns(result->groups, &count)[column];
}

const TlEventColumn *tl_events_result_get_column(const TlEventsResult *result, guint column)
{
    if (result->groups)
        return column < result->keys->len ? result->keys->pdata[column] : NULL;
    return column < result->columns->n_columns ? result->columns->columns[column] : NULL;
}

char *tl_events_result_dup_sort(const TlEventsResult *result, guint column, gboolean descending)
{
    const TlEventColumn *source = tl_events_result_get_column(result, column);
    GString *sort = g_string_new(descending ? "-" : "");

    tl_input_append_name(sort, result->groups ? tl_events_result_get_group_column(result, column)->key : source->name);
    return g_string_free(sort, FALSE);
}

void tl_events_page_free(TlEventsPage *page)
{
    g_clear_pointer(&page->events, tl_event_page_free);
    g_clear_pointer(&page->groups, tl_table_unref);
    g_free(page);
}

TlEventsPage *tl_events_page_read(TlEventsResult *result, guint64 first, guint count, const TlTask *task,
                                  GError **error)
{
    g_autoptr(TlEventsPage) page = g_new0(TlEventsPage, 1);
    guint64 total = tl_events_result_count_lines(result);

    page->first = MIN(first, total);
    page->count = MIN(count, total - page->first);
    if (page->count > 0 && !result->groups) {
        page->events = tl_event_page_read(result->rows, result->columns, page->first, page->count, task, error);
        return page->events ? g_steal_pointer(&page) : NULL;
    }
    if (page->count > 0) {
        page->n_keys = result->keys->len;
        page->groups = tl_result_read(result->groups, page->first, page->count, task, error);
        if (!page->groups)
            return NULL;
    }
    return g_steal_pointer(&page);
}

void tl_events_page_append_cell(const TlEventsPage *page, guint index, guint column, gboolean is_copy, GString *out)
{
    if (page->events) {
        gboolean explains = page->events->rows[index].damaged && column == 0;

        g_string_append(out, explains ? _("(cannot be read)") : tl_event_page_get_cell(page->events, index, column));
        return;
    }

    TlCell cell = tl_table_get_cell(page->groups, index, column);

    if (cell.kind == TL_CELL_INTEGER && cell.integer >= 0 && column > page->n_keys)
        cell = tl_cell_count((guint64)cell.integer);

    g_autofree char *figure = column >= page->n_keys && !is_copy ? tl_figure_dup_text(cell, &(TlTableColumn){0}) : NULL;
    if (figure)
        g_string_append(out, figure);
    else if (column < page->n_keys && cell.kind == TL_CELL_NULL)
        g_string_append(out, _("(none)"));
    else
        tl_cell_append_plain(out, &cell);
}
