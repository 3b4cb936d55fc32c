#include "query/filter/find.h"

#include "query/filter/field-query.h"
#include "query/filter/text-search.h"

#define FIRST_STRETCH 1024
#define POSITIONS_AT_ONCE 65536

typedef struct {
    TlRowSet *rows;
    TlTextSearch *text; /* one of these two */
    TlCondition *query;
    guint *hits; /* atomic; a bit for each event of the trace */
    gint any;    /* atomic */
    gboolean backwards;
    const TlTask *task;
} Finding;

/* [0-9] is a regular expression, and [Depth > 1] a query. */
static gboolean looks_like_query(const char *pattern)
{
    return g_regex_match_simple(
        "^\\s*\\[.*(\\w[\"']?\\s*(==|[<>~=]|!=|!~)\\s*[^]\\s]|\\s(contains\\s|exists\\b)).*\\]\\s*$", pattern,
        G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static gboolean flag_hits(TlEventReader *reader, const guint16 *block_rows, guint count, guint worker, gpointer data,
                          GError **error)
{
    Finding *finding = data;
    g_autofree guint16 *kept = g_memdup2(block_rows, count * sizeof *kept);
    count = finding->query != NULL ? tl_field_query_keep(finding->query, NULL, reader, kept, count)
                                   : tl_text_search_keep(finding->text, reader, kept, count);
    for (guint i = 0; i < count; i++) {
        guint64 position = reader->first_event + kept[i];
        g_atomic_int_or(&finding->hits[position / 32], 1U << (position % 32));
    }
    if (count > 0)
        g_atomic_int_set(&finding->any, TRUE);
    return tl_condition_check(finding->query, error) && tl_text_search_check(finding->text, error);
}

/* Takes up to `most` rows off that end of [*first, *end) where the search starts. Returns the first of them. */
static guint64 take_rows(const Finding *finding, guint64 *first, guint64 *end, guint64 most, guint64 *count)
{
    *count = MIN(most, *end - *first);
    if (finding->backwards)
        return *end -= *count;
    *first += *count;
    return *first - *count;
}

static gboolean find_flagged(const Finding *finding, guint64 first, guint64 end, guint64 *found, GError **error)
{
    g_autofree guint64 *positions = g_new(guint64, POSITIONS_AT_ONCE);
    while (first < end) {
        guint64 count, start = take_rows(finding, &first, &end, POSITIONS_AT_ONCE, &count);
        if (!tl_task_check(finding->task, error) ||
            !tl_row_set_read_positions(finding->rows, start, (guint)count, positions, finding->task, error))
            return FALSE;
        for (guint64 i = 0; i < count; i++) {
            guint64 at = finding->backwards ? count - 1 - i : i;
            if (finding->hits[positions[at] / 32] >> (positions[at] % 32) & 1) {
                *found = start + at;
                return TRUE;
            }
        }
    }
    return TRUE;
}

/* In ever longer stretches, so that a near match is quick and a far one costs little more than one scan. */
static gboolean search(Finding *finding, guint64 first, guint64 end, guint64 *found, GError **error)
{
    guint growth = tl_row_set_get_sort(finding->rows) != NULL ? 64 : 4;
    for (guint64 most = FIRST_STRETCH; first < end && *found == TL_NO_ROW; most *= growth) {
        guint64 count, start = take_rows(finding, &first, &end, most, &count);
        if (!tl_row_set_scan_range(finding->rows, start, count, 0, flag_hits, finding, finding->task, error) ||
            (finding->any && !find_flagged(finding, start, start + count, found, error)))
            return FALSE;
    }
    return TRUE;
}

gboolean tl_find_row(TlRowSet *rows, const char *pattern, guint64 from, gboolean backwards, guint64 *found,
                     TlInputPlace *place, const TlTask *task, GError **error)
{
    TlTrace *trace = tl_row_set_get_trace(rows);
    TlInput input = {TL_INPUT_FIND, pattern, place};
    g_autoptr(TlCondition) query = NULL;
    g_autoptr(TlTextSearch) text = NULL;
    *found = TL_NO_ROW;
    const guint8 *types = tl_matcher_get_types(tl_row_set_get_matcher(rows));
    if (looks_like_query(pattern))
        query = tl_field_query_new(trace, types, &input, NULL, error);
    else
        text = tl_text_search_new(trace, types, &input, error);
    if (text != NULL ? !tl_text_search_prepare(text, task, error)
                     : query == NULL || !tl_condition_prepare(query, task, error))
        return FALSE;

    g_autofree guint *hits = g_new0(guint, tl_trace_get_n_events(trace) / 32 + 1);
    Finding finding = {rows, text, query, hits, FALSE, backwards, task};
    guint64 total = tl_row_set_get_count(rows);
    if (backwards)
        return search(&finding, 0, MIN(from, total), found, error) &&
               search(&finding, MIN(from, total), total, found, error);
    guint64 next = from < total ? from + 1 : 0;
    return search(&finding, next, total, found, error) && search(&finding, 0, next, found, error);
}
