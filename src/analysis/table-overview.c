#include "analysis/table-overview.h"

#include "analysis/table-query.h"
#include "facts/coverage.h"
#include "query/engine/scan.h"
#include "query/engine/statistics.h"
#include "query/events/event-source.h"

#include <math.h>

#define N_BUCKETS 150

static void clear_overview(gpointer data)
{
    TlTableOverview *overview = data;
    tl_filter_free(overview->filter);
    g_clear_pointer(&overview->rows, tl_row_set_unref);
    g_clear_pointer(&overview->listed, tl_result_unref);
    g_clear_pointer(&overview->totals, tl_table_unref);
    g_clear_pointer(&overview->top_groups, tl_table_unref);
    g_clear_pointer(&overview->histogram, tl_histogram_free);
    g_clear_pointer(&overview->comparison.baseline, tl_row_set_unref);
    g_clear_pointer(&overview->compared_totals, tl_table_unref);
    g_free(overview->sort);
}

TlTableOverview *tl_table_overview_ref(TlTableOverview *overview)
{
    return g_atomic_rc_box_acquire(overview);
}

void tl_table_overview_unref(TlTableOverview *overview)
{
    g_atomic_rc_box_release_full(overview, clear_overview);
}

/* A request's id is left out, because finding it means following all the requests. */
static GPtrArray *list_searched_keys(const TlTableDefinition *table)
{
    GPtrArray *keys = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (const TlTableColumn *column = table->columns; column < table->columns + table->n_columns; column++)
        if ((column->kind == TL_CELL_TEXT || column->kind == TL_CELL_INTEGER) && !g_str_equal(column->key, "request"))
            g_ptr_array_add(keys, (gpointer)column->key);
    return keys;
}

/* The first column with a moment; or -1, as for processes and threads, which last. */
static int find_time_column(const TlTableDefinition *table)
{
    for (guint i = 0; table->subject != TL_ROW_PROCESS && table->subject != TL_ROW_THREAD && i < table->n_columns; i++)
        if (table->columns[i].role == TL_COLUMN_TIME && table->columns[i].kind == TL_CELL_MS)
            return (int)i;
    return -1;
}

static guint find_series(const TlTableOverview *overview, const TlCell *keys)
{
    guint n_top = overview->top_groups != NULL ? tl_table_get_n_rows(overview->top_groups) : 0;
    for (guint series = 0; series < n_top; series++) {
        gboolean matches = TRUE;
        for (guint i = 0; matches && i < overview->n_keys; i++) {
            TlCell top = tl_table_get_cell(overview->top_groups, series, i);
            matches = tl_cell_equal(&top, &keys[i]);
        }
        if (matches)
            return series;
    }
    return n_top;
}

static TlCell look_up(const TlTable *page, guint row, const char *key)
{
    /* Among groups, a key that has the name of a figure has this prefix. */
    int column = tl_table_find_column(page, key);
    if (column < 0 && g_str_has_prefix(key, TL_FIELD_PREFIX))
        column = tl_table_find_column(page, key + strlen(TL_FIELD_PREFIX));
    return column >= 0 ? tl_table_get_cell(page, row, (guint)column) : tl_cell_null();
}

guint tl_table_overview_find_series(const TlTableOverview *overview, const TlTable *page, guint row)
{
    g_autofree TlCell *keys = g_new(TlCell, overview->n_keys);
    for (guint i = 0; i < overview->n_keys; i++)
        keys[i] = look_up(page, row, tl_table_get_columns(overview->top_groups)[i].key);
    return find_series(overview, keys);
}

/* The vectors are the keys, the time, and the measure if there is one. */
static gboolean count_batch(const TlBatch *batch, const TlVector *vectors, guint worker, gpointer data, GError **error)
{
    const TlTableOverview *overview = data;
    TlHistogram *histogram = overview->histogram;
    const TlVector *times = &vectors[overview->n_keys];
    g_autofree TlCell *keys = g_new(TlCell, overview->n_keys);
    for (guint i = 0; i < batch->count; i++) {
        long double amount = 1;
        if (times->cells[i].kind != TL_CELL_MS ||
            (overview->measure != NULL && !tl_cell_get_number(&times[1].cells[i], &amount)) || !(amount > 0))
            continue;
        for (guint key = 0; key < overview->n_keys; key++)
            keys[key] = vectors[key].cells[i];
        gsize bucket = tl_histogram_find_bucket(histogram, times->cells[i].integer);
        __atomic_fetch_add(&histogram->counts[bucket * histogram->n_series + find_series(overview, keys)],
                           (guint64)llroundl(MIN(amount, G_MAXINT64)), __ATOMIC_RELAXED);
    }
    return TRUE;
}

/* That of the trace, but the months of an event log only as far as the rows reach into them. */
static gboolean find_range(TlRowSet *rows, TlColumn *time, TlStretch *range, const TlTask *task, GError **error)
{
    TlTrace *trace = tl_row_set_get_trace(rows);
    *range = tl_coverage_get_range_without(trace, TL_SOURCE_EVENT_LOG);
    TlStatistics times = {0};
    if ((range->start > tl_trace_get_start(trace) || range->end < tl_trace_get_end(trace)) &&
        !tl_statistics_compute_columns(rows, 0, tl_row_set_get_count(rows), &time, 1, &times, task, error))
        return FALSE;
    if (times.count > 0)
        *range = (TlStretch){MIN(range->start, llroundl(times.min * TL_NS_PER_MS)),
                             MAX(range->end, llroundl(times.max * TL_NS_PER_MS))};
    return TRUE;
}

/* Adds the time and the measure to `columns`, which has the keys. */
static gboolean make_histogram(TlTableOverview *overview, GPtrArray *columns, const TlTask *task, GError **error)
{
    int time = find_time_column(overview->table);
    if (time < 0 || !tl_table_overview_adds_up(overview))
        return TRUE;
    TlRowSource *source = tl_row_set_get_source(overview->rows);
    g_ptr_array_add(columns, source->class->new_column(source, (guint)time));
    if (overview->measure != NULL)
        g_ptr_array_add(columns,
                        source->class->new_column(source, (guint)(overview->measure - overview->table->columns)));

    const TlFilter *filter = overview->filter;
    TlStretch range;
    if (!find_range(overview->rows, columns->pdata[overview->n_keys], &range, task, error))
        return FALSE;
    gint64 start = filter->start != TL_NO_TIME ? filter->start : range.start;
    gint64 end = MAX(start, filter->end != TL_NO_TIME ? filter->end : range.end);
    guint n_buckets = (guint)MIN((guint64)end - (guint64)start, N_BUCKETS - 1) + 1;
    guint n_series = 1 + (overview->top_groups != NULL ? tl_table_get_n_rows(overview->top_groups) : 0);
    TlHistogram *histogram = overview->histogram = g_new(TlHistogram, 1);
    *histogram = (TlHistogram){start,
                               end,
                               n_buckets,
                               n_series,
                               .counts = g_new0(guint64, (gsize)n_buckets * n_series),
                               .totals = g_new0(guint64, n_buckets)};
    TlScan scan = {(TlColumn **)columns->pdata, columns->len, .func = count_batch, .data = overview};
    if (!tl_scan_run(&scan, overview->rows, 0, TL_NO_LIMIT, task, error))
        return FALSE;
    for (guint i = 0; i < n_buckets * n_series; i++) {
        histogram->totals[i / n_series] += histogram->counts[i];
        histogram->highest = MAX(histogram->highest, histogram->totals[i / n_series]);
    }
    return TRUE;
}

/* Such a sort is left over from a comparison that has ended. */
static gboolean sorts_by_change(const TlTableQuestion *question)
{
    const char *key = question->sort != NULL ? question->sort + (question->sort[0] == '-') : "";
    return (g_str_has_suffix(key, "_change") || g_str_has_suffix(key, "_baseline") || g_str_equal(key, "count")) &&
           (question->lists_groups
                ? !g_str_equal(key, "count")
                : tl_row_source_find_key(question->table->columns, question->table->n_columns, key) < 0);
}

static gboolean group_and_list(TlTableOverview *overview, const TlTableQuestion *question, TlInputPlace *place,
                               const TlTask *task, GError **error)
{
    TlQuery grouping = {.sort = overview->measure != NULL ? "-sum" : "-count",
                        .group_by = question->group_by,
                        .measure = question->measure};
    if (!tl_table_overview_adds_up(overview)) {
        grouping.sort = question->group_by;
        grouping.columns = "*,-sum";
    }
    g_autoptr(TlResult) groups = NULL;
    if (overview->n_keys > 0) {
        if ((groups = tl_query_run(overview->rows, &grouping, place, task, error)) == NULL ||
            (overview->top_groups = tl_result_read(groups, 0, question->max_series - 1, task, error)) == NULL)
            return FALSE;
        overview->n_groups = tl_result_get_count(groups);
    }
    overview->lists_groups = groups != NULL && question->lists_groups;
    TlQuery query = overview->lists_groups ? grouping : (TlQuery){.sort = question->table->sort};
    overview->lists_changes =
        overview->comparison.baseline != NULL && (overview->lists_groups || find_time_column(question->table) < 0);
    const char *sort = overview->lists_changes || !sorts_by_change(question) ? question->sort : NULL;
    query.sort = overview->sort = g_strdup(sort != NULL ? sort : query.sort);
    if (overview->lists_changes) {
        TlQuery plain = query;
        query = overview->comparison;
        query.sort = plain.sort;
        query.group_by = plain.group_by;
        query.measure = plain.measure;
    }
    overview->listed = overview->lists_groups && sort == NULL && !overview->lists_changes
                           ? tl_result_ref(groups)
                           : tl_query_run(overview->rows, &query, place, task, error);
    return overview->listed != NULL;
}

static gboolean compare(TlTableOverview *overview, const TlTableDefinition *table, const TlTableQuestion *question,
                        GPtrArray *notes, TlInputPlace *place, const TlTask *task, GError **error)
{
    const TlBaseline *baseline = question->baseline;
    if (baseline == NULL || !tl_baseline_applies(baseline, question->filter, notes))
        return TRUE;
    g_autoptr(TlFilter) filter = tl_baseline_dup_filter(baseline, question->trace, question->filter, notes);
    TlQuery *comparison = &overview->comparison;
    if ((comparison->baseline = tl_table_select(table, baseline->trace, filter, place, task, error)) == NULL) {
        g_prefix_error(error, "%s", _("In the baseline: "));
        return FALSE;
    }
    if (!tl_baseline_scale_query(baseline, table, question->trace, question->filter, comparison, notes, task, error))
        return FALSE;
    if (overview->measure == NULL)
        return TRUE;
    TlQuery query = *comparison;
    query.measure = question->measure;
    g_autoptr(TlResult) totals = tl_query_run(overview->rows, &query, place, task, error);
    return totals != NULL && (overview->compared_totals = tl_result_read(totals, 0, 1, task, error)) != NULL;
}

static void find_baseline_level(TlTableOverview *overview, const TlTableQuestion *question)
{
    const TlQuery *comparison = &overview->comparison;
    if (comparison->baseline == NULL || comparison->is_unrecorded[1] || overview->histogram == NULL)
        return;
    g_autoptr(TlFilter) filter = tl_baseline_dup_filter(question->baseline, question->trace, question->filter, NULL);
    gint64 covered = tl_table_get_covered_time(question->table, question->baseline->trace, filter);
    long double amount = tl_row_set_get_count(comparison->baseline);
    if (overview->measure != NULL && amount > 0) {
        TlCell sum = look_up(overview->compared_totals, 0, "sum_baseline");
        double factor = tl_query_get_factor(comparison, TRUE);
        amount = tl_cell_get_number(&sum, &amount) ? amount / (factor != 0 ? factor : 1) : 0;
    }
    const TlHistogram *histogram = overview->histogram;
    if (covered > 0)
        overview->baseline_level = (double)amount / (double)covered *
                                   ((double)histogram->end - (double)histogram->start) / histogram->n_buckets;
}

static void explain(const TlTableQuestion *question, GPtrArray *notes)
{
    const TlCatalog *catalog = tl_trace_get_catalog(question->trace);
    gboolean lacks_names = FALSE;
    for (guint32 i = 1; question->table->subject == TL_ROW_PROCESS && i < catalog->processes->len; i++)
        lacks_names |= tl_catalog_get_process(catalog, i)->name == NULL;
    if (lacks_names)
        g_ptr_array_add(notes, g_strdup(_("Process(ID) is a process whose name no event gives.")));
    tl_table_explain(question->table, question->trace, notes, notes);
}

TlTableOverview *tl_table_overview_new(const TlTableQuestion *question, GPtrArray *notes, TlInputPlace *place,
                                       const TlTask *task, GError **error)
{
    g_autoptr(TlTableOverview) overview = g_atomic_rc_box_new0(TlTableOverview);
    g_autoptr(GPtrArray) searched = list_searched_keys(question->table);
    TlTableDefinition table = *question->table;
    table.searched = (const char *const *)searched->pdata;
    overview->table = question->table;
    overview->filter = tl_filter_copy(question->filter);
    if ((overview->rows = tl_table_select(&table, question->trace, question->filter, place, task, error)) == NULL)
        return NULL;
    explain(question, notes);

    int measure =
        question->measure != NULL ? tl_row_source_find_key(table.columns, table.n_columns, question->measure) : -1;
    overview->measure = measure >= 0 ? &question->table->columns[measure] : NULL;
    if (overview->measure != NULL && tl_table_overview_adds_up(overview)) {
        g_autoptr(TlResult) totals =
            tl_query_run(overview->rows, &(TlQuery){.measure = question->measure}, place, task, error);
        if (totals == NULL || (overview->totals = tl_result_read(totals, 0, 1, task, error)) == NULL)
            return NULL;
    }
    g_autoptr(GPtrArray) keys = tl_row_source_parse_columns(
        tl_row_set_get_source(overview->rows), &(TlInput){TL_INPUT_GROUP, question->group_by, place}, NULL, error);
    if (keys == NULL)
        return NULL;
    overview->n_keys = keys->len;
    if (!compare(overview, &table, question, notes, place, task, error) ||
        !group_and_list(overview, question, place, task, error) || !make_histogram(overview, keys, task, error))
        return NULL;
    find_baseline_level(overview, question);
    return g_steal_pointer(&overview);
}

/* Appends the name that a query on events has for a column of the table. */
static gboolean append_event_name(GString *out, TlRowSource *source, guint index, GError **error)
{
    g_autoptr(TlColumn) column = source->class->new_column(source, index);
    const TlEventColumn *of_events = (const TlEventColumn *)column;
    const char *field_name = NULL;
    gboolean agrees = TRUE;
    for (guint32 type = 0; type < tl_trace_get_n_types(source->trace); type++) {
        const TlField *field = tl_event_column_get_field(of_events, type);
        agrees &= field == NULL || field_name == NULL || g_str_equal(field_name, field->name);
        field_name = field != NULL ? field->name : field_name;
    }
    g_autofree char *name =
        field_name != NULL ? g_strconcat(tl_event_column_is_reserved(source->trace, field_name) ? TL_FIELD_PREFIX : "",
                                         field_name, NULL)
        : of_events->kind < TL_EVENT_COLUMN_FIELD ? g_strdup(tl_event_column_get_built_in_name(of_events->kind))
                                                  : NULL;
    if (name == NULL || !agrees)
        return tl_fail(error, TL_ERROR_UNSUPPORTED, _("Other views cannot filter by %s. Open a single row instead."),
                       tl_table_column_get_title(&column->declared));
    tl_input_append_name(out, name);
    return TRUE;
}

/* Copies `text` from `*at` up to the end of the node's last name, with keys replaced by names of events' columns. */
static gboolean translate_query(GString *out, TlRowSource *source, const char *text, gsize *at, const TlQueryNode *node,
                                GError **error)
{
    for (guint i = 0; node->operands != NULL && i < node->operands->len; i++)
        if (!translate_query(out, source, text, at, node->operands->pdata[i], error))
            return FALSE;
    int index = node->operands == NULL && node->event.text == NULL
                    ? tl_row_source_find_key(tl_table_get_columns(source->declared),
                                             tl_table_get_n_columns(source->declared), node->field.text)
                    : -1;
    if (index < 0)
        return TRUE;
    g_string_append_len(out, text + *at, (gssize)(node->field.at - *at));
    *at = node->field.at + node->field.size;
    return append_event_name(out, source, (guint)index, error);
}

/* A query on the table's columns that holds where the search does. */
static char *dup_search_query(const TlTableOverview *overview)
{
    const char *text = overview->filter->text;
    const TlTable *declared = tl_row_set_get_source(overview->rows)->declared;
    g_autoptr(GPtrArray) keys = list_searched_keys(overview->table);
    GString *query = g_string_new(text[0] == '!' ? "!(" : "(");
    for (guint i = 0, n_terms = 0; i < keys->len; i++) {
        if (tl_table_get_columns(declared)[tl_table_find_column(declared, keys->pdata[i])].hidden)
            continue;
        g_string_append_printf(query, "%s%s ~ ", n_terms++ > 0 ? " || " : "", (const char *)keys->pdata[i]);
        tl_input_append_quoted(query, text + (text[0] == '!'));
    }
    return g_string_free(g_string_append_c(query, ')'), FALSE);
}

TlFilter *tl_table_overview_dup_event_filter(const TlTableOverview *overview, const char *query, GError **error)
{
    TlRowSource *source = tl_row_set_get_source(overview->rows);
    g_autoptr(TlFilter) filter = tl_filter_copy(overview->filter);
    g_autofree char *search = !tl_input_is_blank(filter->text) ? dup_search_query(overview) : NULL;
    g_clear_pointer(&filter->text, g_free);
    tl_filter_add_query(filter, search);
    tl_filter_add_query(filter, query);
    if (!tl_input_is_blank(filter->where)) {
        g_autoptr(TlQueryNode) syntax = tl_query_parse(&(TlInput){TL_INPUT_WHERE, filter->where}, error);
        g_autoptr(GString) translated = g_string_new(NULL);
        gsize at = 0;
        if (syntax == NULL || !translate_query(translated, source, filter->where, &at, syntax, error))
            return NULL;
        g_autofree char *original = filter->where;
        filter->where = g_strconcat(translated->str, original + at, NULL);
    }

    const guint8 *types = tl_matcher_get_types(tl_event_source_get_matcher(source));
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (guint32 type = 0; type < tl_trace_get_n_types(source->trace); type++) {
        const char *name = tl_trace_get_type(source->trace, type)->name;
        if (types[type] && g_hash_table_add(seen, (gpointer)name))
            g_strv_builder_add(names, name);
    }
    g_strfreev(filter->type_names);
    filter->type_names = g_strv_builder_end(names);
    return g_steal_pointer(&filter);
}

/* 0 unless exactly one thread fits the row. */
static guint32 find_thread(const TlCatalog *catalog, const TlTable *page, guint row, gint64 time)
{
    TlCell pid = look_up(page, row, "pid"), tid = look_up(page, row, "tid");
    guint32 found = 0, count = 0;
    for (guint32 i = 1; tid.kind == TL_CELL_INTEGER && i < catalog->threads->len; i++) {
        const TlThread *thread = tl_catalog_get_thread(catalog, i);
        if (thread->tid == tid.integer &&
            (pid.kind != TL_CELL_INTEGER || tl_catalog_get_process_of(catalog, i)->pid == pid.integer) &&
            thread->start <= time && (thread->end == TL_NO_TIME || thread->end >= time)) {
            found = i;
            count++;
        }
    }
    return count == 1 ? found : 0;
}

TlRowPlace tl_table_overview_locate_row(const TlTableOverview *overview, const TlTable *page, guint row)
{
    const TlCatalog *catalog = tl_trace_get_catalog(tl_row_set_get_trace(overview->rows));
    guint32 id = (guint32)tl_table_get_id(page, row);
    int time = find_time_column(overview->table);
    TlCell start = time >= 0 ? tl_table_get_cell(page, row, (guint)time) : tl_cell_null();
    TlCell duration = look_up(page, row, "duration_ms"), request = look_up(page, row, "request");
    TlRowPlace place = {
        .request = request.kind != TL_CELL_NULL ? (guint32)request.integer : 0, .start = TL_NO_TIME, .end = TL_NO_TIME};
    if (start.kind == TL_CELL_MS) {
        place.start = start.integer;
        place.end = duration.kind == TL_CELL_MS ? start.integer + MAX(duration.integer, 1) : TL_NO_TIME;
        place.thread = find_thread(catalog, page, row, start.integer);
    } else if (overview->table->subject == TL_ROW_THREAD) {
        place.thread = id;
    }
    place.process =
        overview->table->subject == TL_ROW_PROCESS ? id : tl_catalog_get_thread(catalog, place.thread)->process;
    return place;
}
