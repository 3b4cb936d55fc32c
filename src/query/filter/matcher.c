#include "query/filter/matcher.h"

#include "query/events/event-column.h"
#include "query/events/extensions.h"
#include "query/filter/field-query.h"
#include "query/filter/process-filter.h"
#include "query/filter/regex.h"
#include "query/filter/text-search.h"

struct TlMatcher {
    TlTrace *trace;
    guint8 *types;
    guint8 *possible; /* those of them that the query does not rule out */
    gint64 start;
    gint64 end;
    TlProcessFilter *processes;
    TlTextSearch *text; /* may be NULL, like the rest */
    TlCondition *query;
    char *activity_key;
    gpointer activity;
};

static void flag_name(const TlTypeName *name, guint8 *flags)
{
    for (guint i = 0; name != NULL && i < name->n_types; i++)
        flags[name->types[i]] = 1;
}

guint8 *tl_filter_dup_types(const TlFilter *filter, TlTrace *trace, TlInputPlace *place, GError **error)
{
    g_autofree guint8 *flags = g_malloc0(tl_trace_get_n_types(trace) + 1);
    if (filter == NULL || (filter->type_names == NULL && filter->type_patterns == NULL))
        return memset(g_steal_pointer(&flags), 1, tl_trace_get_n_types(trace));

    for (char **name = filter->type_names; name != NULL && *name != NULL; name++)
        flag_name(tl_trace_find_name(trace, *name), flags);
    for (char **pattern = filter->type_patterns; pattern != NULL && *pattern != NULL; pattern++) {
        /* A name pasted whole means itself, even if its brackets do not pair up. */
        const TlTypeName *pasted = tl_trace_find_name(trace, *pattern);
        flag_name(pasted, flags);
        g_autoptr(TlRegex) regex = tl_regex_new(*pattern, TL_INPUT_TYPE, place, pasted == NULL ? error : NULL);
        if (regex == NULL && pasted == NULL)
            return NULL;
        for (guint i = 0; regex != NULL && i < tl_trace_get_n_names(trace); i++)
            if (tl_regex_match(regex, tl_trace_get_name(trace, i)->name, -1))
                flag_name(tl_trace_get_name(trace, i), flags);
        if (!tl_regex_check(regex, error))
            return NULL;
    }
    return g_steal_pointer(&flags);
}

static gboolean compile_content(TlMatcher *matcher, const TlFilter *filter, TlInputPlace *place, GError **error)
{
    if (!tl_input_is_blank(filter->text)) {
        matcher->text =
            tl_text_search_new(matcher->trace, matcher->types, &(TlInput){TL_INPUT_TEXT, filter->text, place}, error);
        if (matcher->text == NULL)
            return FALSE;
    }
    if (!tl_input_is_blank(filter->where)) {
        TlInput input = {TL_INPUT_WHERE, filter->where, place};
        matcher->query = tl_field_query_new(matcher->trace, matcher->types, &input, NULL, error);
        if (matcher->query == NULL)
            return FALSE;
    }
    if (!tl_input_is_blank(filter->activity)) {
        if (tl_query_get_extensions(matcher->trace)->activities == NULL)
            return tl_fail(error, TL_ERROR_UNSUPPORTED, _("This program does not follow activities"));
        matcher->activity_key = g_strstrip(g_strdup(filter->activity));
    }
    return tl_matcher_check(matcher, error);
}

TlMatcher *tl_matcher_new(TlTrace *trace, const TlFilter *filter, TlInputPlace *place, GError **error)
{
    g_autoptr(TlFilter) empty = tl_filter_new();
    if (filter == NULL)
        filter = empty;
    g_autoptr(TlMatcher) matcher = g_new0(TlMatcher, 1);
    matcher->trace = tl_trace_ref(trace);
    matcher->start = filter->start;
    matcher->end = filter->end != TL_NO_TIME ? filter->end : G_MAXINT64;
    matcher->types = tl_filter_dup_types(filter, trace, place, error);
    if (matcher->types == NULL)
        return NULL;
    matcher->processes = tl_process_filter_new(trace, filter, place, error);
    if (matcher->processes == NULL || !compile_content(matcher, filter, place, error))
        return NULL;

    matcher->possible = g_malloc(tl_trace_get_n_types(trace));
    for (guint type = 0; type < tl_trace_get_n_types(trace); type++)
        matcher->possible[type] = matcher->types[type] &&
                                  !(tl_trace_get_type(trace, type)->stored->flags & TL_TYPE_CONTEXT) &&
                                  (matcher->query == NULL || tl_field_query_may_match(matcher->query, type));
    return g_steal_pointer(&matcher);
}

void tl_matcher_free(TlMatcher *matcher)
{
    if (matcher == NULL)
        return;
    if (matcher->activity != NULL && tl_query_get_extensions(matcher->trace)->activities->free != NULL)
        tl_query_get_extensions(matcher->trace)->activities->free(matcher->activity);
    g_free(matcher->activity_key);
    tl_condition_free(matcher->query);
    tl_text_search_free(matcher->text);
    tl_process_filter_free(matcher->processes);
    g_free(matcher->possible);
    g_free(matcher->types);
    tl_trace_unref(matcher->trace);
    g_free(matcher);
}

void tl_matcher_leave_out_type(TlMatcher *matcher, guint32 type)
{
    matcher->types[type] = matcher->possible[type] = FALSE;
}

const guint8 *tl_matcher_get_types(const TlMatcher *matcher)
{
    return matcher->types;
}

const guint8 *tl_matcher_get_processes(const TlMatcher *matcher)
{
    return matcher->processes->processes;
}

const guint8 *tl_matcher_get_threads(const TlMatcher *matcher)
{
    return matcher->processes->threads;
}

gint64 tl_matcher_get_start(const TlMatcher *matcher)
{
    return matcher->start;
}

gint64 tl_matcher_get_end(const TlMatcher *matcher)
{
    return matcher->end;
}

/* Whether it has a text filter, a query or an activity, which a block's summary cannot answer. */
static gboolean tests_content(const TlMatcher *matcher)
{
    return matcher->text != NULL || matcher->query != NULL || matcher->activity_key != NULL;
}

gboolean tl_matcher_prepare(TlMatcher *matcher, const TlTask *task, GError **error)
{
    if (matcher->activity_key != NULL && matcher->activity == NULL) {
        gint64 start = tl_trace_get_start(matcher->trace), end = tl_trace_get_end(matcher->trace);
        const TlActivityProvider *provider = tl_query_get_extensions(matcher->trace)->activities;
        matcher->activity = provider->select(matcher->trace, matcher->activity_key, &start, &end, task, error);
        if (matcher->activity == NULL)
            return FALSE;
        matcher->start = MAX(matcher->start, start);
        matcher->end = MIN(matcher->end, end);
    }
    return tl_text_search_prepare(matcher->text, task, error) &&
           (matcher->query == NULL || tl_condition_prepare(matcher->query, task, error));
}

gboolean tl_matcher_check(const TlMatcher *matcher, GError **error)
{
    return tl_text_search_check(matcher->text, error) && tl_condition_check(matcher->query, error);
}

/* Computed columns and activities depend on other events. A new thread can be the one that an old switch names. */
gboolean tl_matcher_agrees_with(const TlMatcher *matcher, const TlMatcher *earlier)
{
    const GPtrArray *columns = matcher->query != NULL ? tl_condition_get_columns(matcher->query) : NULL;
    for (guint i = 0; columns != NULL && i < columns->len; i++)
        if (((const TlEventColumn *)columns->pdata[i])->kind == TL_EVENT_COLUMN_COMPUTED)
            return FALSE;
    gboolean has_new_threads =
        tl_trace_get_catalog(matcher->trace)->threads->len != tl_trace_get_catalog(earlier->trace)->threads->len;
    return matcher->activity_key == NULL && !tl_text_search_has_computed_column(matcher->text) &&
           !(has_new_threads && matcher->processes->switches != NULL) &&
           tl_trace_continues(matcher->trace, earlier->trace);
}

static gboolean covers(const TlMatcher *matcher, const TlBlockSummary *summary)
{
    return matcher->start <= summary->start && summary->end <= matcher->end;
}

gboolean tl_matcher_count_block(const TlMatcher *matcher, guint index, guint *count)
{
    const TlBlockSummary *summary = tl_trace_get_block(matcher->trace, index);
    *count = 0;
    if (summary->end < matcher->start || summary->start > matcher->end)
        return TRUE;
    for (guint i = 0; i < summary->n_counts; i++)
        *count += matcher->possible[summary->counts[i].type] ? summary->counts[i].count : 0;
    return *count == 0 || (covers(matcher, summary) && matcher->processes->passes_all && !tests_content(matcher));
}

static guint select_by_time_and_type(const TlMatcher *matcher, TlEventReader *reader, guint index, guint16 *rows)
{
    gboolean whole = covers(matcher, tl_trace_get_block(matcher->trace, index));
    if (!tl_event_reader_load(reader, index, whole ? 0 : TL_BLOCK_TIME))
        return 0;
    const TlBlock *block = reader->block;
    guint first = whole ? 0 : tl_block_find_time(block, matcher->start);
    guint end = whole || matcher->end == G_MAXINT64 ? block->n_events : tl_block_find_time(block, matcher->end + 1);
    const guint8 *possible = matcher->possible;
    guint count = 0;
    for (guint row = first; row < end; row++) {
        rows[count] = (guint16)row;
        count += possible[block->type[row]];
    }
    return count;
}

static guint keep_activity(const TlMatcher *matcher, TlEventReader *reader, guint16 *rows, guint count)
{
    const TlActivityProvider *provider = tl_query_get_extensions(matcher->trace)->activities;
    if (count == 0 || !tl_event_reader_load(reader, reader->index, provider->needs))
        return 0;
    guint kept = 0;
    for (guint i = 0; i < count; i++) {
        tl_event_reader_set_row(reader, rows[i]);
        if (provider->contains(matcher->activity, reader))
            rows[kept++] = rows[i];
    }
    return kept;
}

guint tl_matcher_match_block(const TlMatcher *matcher, TlEventReader *reader, guint index, TlBlockColumns columns,
                             guint16 *rows)
{
    guint count;
    if (tl_matcher_count_block(matcher, index, &count) && count == 0)
        return 0;
    count = select_by_time_and_type(matcher, reader, index, rows);
    count = tl_process_filter_keep(matcher->processes, reader, rows, count);

    /* A query on payloads decodes every event that it sees, which the text search seldom does. */
    gboolean query_first = matcher->query != NULL && !tl_field_query_reads_payloads(matcher->query);
    if (query_first)
        count = tl_field_query_keep(matcher->query, matcher->possible, reader, rows, count);
    if (matcher->activity != NULL)
        count = keep_activity(matcher, reader, rows, count);
    if (matcher->text != NULL)
        count = tl_text_search_keep(matcher->text, reader, rows, count);
    if (matcher->query != NULL && !query_first)
        count = tl_field_query_keep(matcher->query, matcher->possible, reader, rows, count);
    return count > 0 && tl_event_reader_load(reader, index, columns) ? count : 0;
}
