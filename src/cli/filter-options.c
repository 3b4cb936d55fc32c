#include "cli/filter-options.h"

#include "cli/verb.h"
#include "query/events/event-columns.h"
#include "query/filter/matcher.h"
#include "query/filter/query-syntax.h"
#include "query/filter/regex.h"

static GStrv types, queries;
static char *process, *text, *start, *end, *thread, *activity, *zone, *view_name;
static TlSavedView *view;

static const GOptionEntry entries[] = {
    {"type", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &types, N_("Only event types whose names match; may be repeated"),
     "REGEX"},
    {"process", 0, 0, G_OPTION_ARG_FILENAME, &process, N_("Only processes whose “name (pid)” matches; ! inverts"),
     "REGEX"},
    {"text", 0, 0, G_OPTION_ARG_FILENAME, &text, N_("Only events with a match in any field; ! inverts"), "REGEX"},
    {"where", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &queries,
     N_("Only rows or events for which this holds, as in 'Depth > 1'"), "QUERY"},
    {"start", 0, 0, G_OPTION_ARG_FILENAME, &start, N_("From this time on: milliseconds, or a clock time"), "TIME"},
    {"end", 0, 0, G_OPTION_ARG_FILENAME, &end, N_("Up to and including this time"), "TIME"},
    {"thread", 0, 0, G_OPTION_ARG_FILENAME, &thread, N_("Only the thread with this id"), "TID"},
    {"activity", 0, 0, G_OPTION_ARG_FILENAME, &activity, N_("Only this activity and its children"), "ID"},
    {"zone", 0, 0, G_OPTION_ARG_FILENAME, &zone, N_("The zone of clock times: recorder (the default), utc or local"),
     "ZONE"},
    {"view", 0, 0, G_OPTION_ARG_FILENAME, &view_name, N_("Start from the view saved under this name"), "NAME"},
    {NULL},
};

const GOptionEntry *tl_filter_options_get_entries(void)
{
    return entries;
}

gboolean tl_filter_options_blame(const TlInputPlace *place, GError **error)
{
    static const char *const options[TL_INPUT_PATTERN + 1] = {
        [TL_INPUT_TYPE] = "type",         [TL_INPUT_PROCESS] = "process", [TL_INPUT_TEXT] = "text",
        [TL_INPUT_WHERE] = "where",       [TL_INPUT_START] = "start",     [TL_INPUT_END] = "end",
        [TL_INPUT_ACTIVITY] = "activity", [TL_INPUT_COLUMNS] = "columns", [TL_INPUT_SORT] = "sort",
        [TL_INPUT_GROUP] = "group-by",    [TL_INPUT_MEASURE] = "measure",
    };
    if (options[place->box] != NULL)
        g_prefix_error(error, "--%s: ", options[place->box]);
    return FALSE;
}

static gboolean check_pattern(const TlInput *input, gboolean invertible, GError **error)
{
    if (input->text == NULL)
        return TRUE;
    gsize at = invertible && input->text[0] == '!' ? 1 : 0;
    g_autoptr(TlRegex) regex = tl_regex_new_within(input->text + at, input, at, error);
    return regex != NULL;
}

static gboolean check_syntax(TlInputPlace *place, GError **error)
{
    for (char **type = types; type != NULL && *type != NULL; type++)
        if (!check_pattern(&(TlInput){TL_INPUT_TYPE, *type, place}, FALSE, error))
            return FALSE;
    for (char **query = queries; query != NULL && *query != NULL; query++) {
        if (tl_input_is_blank(*query))
            continue;
        g_autoptr(TlQueryNode) syntax = tl_query_parse(&(TlInput){TL_INPUT_WHERE, *query, place}, error);
        if (syntax == NULL)
            return FALSE;
    }
    return check_pattern(&(TlInput){TL_INPUT_PROCESS, process, place}, TRUE, error) &&
           check_pattern(&(TlInput){TL_INPUT_TEXT, text, place}, TRUE, error);
}

void tl_filter_options_override(char **member, const char *option)
{
    if (option == NULL)
        return;
    g_free(*member);
    *member = g_strdup(option);
}

gboolean tl_filter_options_check(GError **error)
{
    TlInputPlace place = {0};
    if (!check_syntax(&place, error))
        return tl_filter_options_blame(&place, error);
    tl_saved_view_free(view);
    view = view_name != NULL ? tl_saved_view_load(view_name, error) : tl_saved_view_new();
    guint64 tid = 0;
    if (view == NULL || !tl_run_read_number("--thread", thread, 0, G_MAXINT64, &tid, error))
        return FALSE;
    if (thread != NULL)
        view->filter->tid = (gint64)tid;
    if (zone != NULL && !tl_zone_parse(zone, &view->zone))
        return tl_fail(error, TL_ERROR_USAGE, _("--zone takes recorder, utc or local, not “%s”"), zone);

    TlFilter *filter = view->filter;
    if (types != NULL) {
        g_clear_pointer(&filter->type_names, g_strfreev);
        g_strfreev(filter->type_patterns);
        filter->type_patterns = g_strdupv(types);
    }
    tl_filter_options_override(&filter->process, process);
    tl_filter_options_override(&filter->text, text);
    tl_filter_options_override(&filter->activity, activity);
    for (char **query = queries; query != NULL && *query != NULL; query++)
        tl_filter_add_query(filter, *query);
    return TRUE;
}

static gboolean read_times(TlFilter *filter, TlTrace *trace, TlInputPlace *place, GError **error)
{
    gint64 from, to;
    if (!tl_time_input_parse_range(trace, start, end, view->zone, &from, &to, place, error))
        return FALSE;
    if (start != NULL)
        filter->start = from;
    if (end != NULL || to != TL_NO_TIME)
        filter->end = to;
    return TRUE;
}

/* A slip in a name or a time would otherwise look like a trace in which nothing happened. */
static void tell_of_misses(TlTrace *trace, const TlMatcher *matcher)
{
    for (char **type = types; type != NULL && *type != NULL; type++) {
        g_autofree guint8 *flags =
            tl_filter_dup_types(&(TlFilter){.type_patterns = (char *[]){*type, NULL}}, trace, NULL, NULL);
        if (flags != NULL && memchr(flags, 1, tl_trace_get_n_types(trace)) == NULL)
            tl_run_tell(_("No event type matches “%s”. tracelark-cli types lists them."), *type);
    }
    guint n_processes = tl_trace_get_catalog(trace)->processes->len;
    if (process != NULL && memchr(tl_matcher_get_processes(matcher), 1, n_processes) == NULL)
        tl_run_tell(_("No process matches “%s”. tracelark-cli processes lists them."), process);
    else if (thread != NULL &&
             memchr(tl_matcher_get_threads(matcher), 1, tl_trace_get_catalog(trace)->threads->len) == NULL)
        tl_run_tell(_("No thread matches “%s”. tracelark-cli threads lists them."), thread);

    gint64 first = tl_trace_get_start(trace), last = tl_trace_get_end(trace);
    if (tl_matcher_get_start(matcher) <= last && tl_matcher_get_end(matcher) >= first)
        return;
    g_autoptr(GString) from = g_string_new(NULL), to = g_string_new(NULL);
    tl_time_append_ms(from, first, 3);
    tl_time_append_ms(to, last, 3);
    tl_run_tell(_("The chosen time lies outside the trace, which runs from %s to %s ms. tracelark-cli info gives its "
                  "clock times."),
                from->str, to->str);
}

TlFilter *tl_filter_options_dup_filter(TlTrace *trace, gboolean check_query, GError **error)
{
    TlInputPlace place = {0};
    g_autoptr(TlFilter) filter = tl_filter_copy(view->filter);
    g_autofree char *query = tl_event_columns_dup_query(view->columns);
    tl_filter_add_query(filter, query);
    char *where = check_query ? NULL : g_steal_pointer(&filter->where);
    g_autoptr(TlMatcher) matcher =
        read_times(filter, trace, &place, error) ? tl_matcher_new(trace, filter, &place, error) : NULL;
    filter->where = check_query ? filter->where : where;
    if (matcher == NULL) {
        tl_filter_options_blame(&place, error);
        return NULL;
    }
    tell_of_misses(trace, matcher);
    return g_steal_pointer(&filter);
}

const TlSavedView *tl_filter_options_get_view(void)
{
    return view;
}

void tl_filter_options_clear(void)
{
    char **texts[] = {&process, &text, &start, &end, &thread, &activity, &zone, &view_name};
    for (guint i = 0; i < G_N_ELEMENTS(texts); i++)
        g_clear_pointer(texts[i], g_free);
    g_clear_pointer(&types, g_strfreev);
    g_clear_pointer(&queries, g_strfreev);
    g_clear_pointer(&view, tl_saved_view_free);
}
