/* Routes that became slower, or fail more often. Durations are judged by the Mann-Whitney test, and the shares of very
 * slow and of failed requests by the test of two proportions. */
#include "analysis/excerpt.h"
#include "analysis/findings/regressions.h"
#include "analysis/findings/wording.h"
#include "analysis/requests/routes/contrast.h"
#include "analysis/sort.h"
#include "base/bounds.h"
#include "base/percentile.h"
#include "base/search.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

#define LONGEST_NAME 120
#define MAX_EXPLAINED 50 /* routes for which the requests are read to find the cause */

/* The whole requests of one route on one side. */
typedef struct {
    const char *text;
    GArray *timed; /* TlTimedRequest, the quickest first */
    double total;
    guint n_known; /* those whose status is known */
    guint n_failed;
    guint32 failure; /* one of those that failed */
} Route;

static void free_route(gpointer route)
{
    g_array_unref(((Route *)route)->timed);
    g_free(route);
}

static void add_request(GHashTable *routes, const char *text, const TlRequest *request, guint32 number)
{
    Route *route = g_hash_table_lookup(routes, text);
    if (route == NULL) {
        route = g_memdup2(&(Route){text, g_array_new(FALSE, FALSE, sizeof(TlTimedRequest))}, sizeof(Route));
        g_hash_table_insert(routes, (gpointer)text, route);
    }
    g_array_append_vals(route->timed, &(TlTimedRequest){request->end - request->start, number, request->route}, 1);
    route->total += (double)(request->end - request->start);
    route->n_known += request->outcome != TL_OUTCOME_UNKNOWN;
    if (request->outcome == TL_OUTCOME_FAILURE && request->status / 100 != 4) {
        route->n_failed++;
        route->failure = number;
    }
}

/* Routes by their text. It is empty after an error. */
static GHashTable *list_routes(TlSearch *search)
{
    GHashTable *routes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_route);
    g_autoptr(GArray) numbers =
        tl_requests_select(search->trace, &(TlRequestQuery){search->filter}, NULL, search->task, &search->error);
    const TlRequests *requests = tl_requests_peek(search->trace);
    for (guint i = 0; numbers != NULL && i < numbers->len; i++) {
        const TlRequest *request = tl_requests_get_one(requests, g_array_index(numbers, guint32, i));
        const char *text = tl_requests_get_route(requests, request->route)->text;
        if (text != NULL && !tl_request_lacks_start(request) && !tl_request_lacks_end(request))
            add_request(routes, text, request, g_array_index(numbers, guint32, i));
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, routes);
    for (gpointer route; g_hash_table_iter_next(&each, NULL, &route);)
        g_array_sort(((Route *)route)->timed, tl_compare_times);
    return routes;
}

static const TlTimedRequest *get_timed(const Route *route, gsize index)
{
    return &g_array_index(route->timed, TlTimedRequest, index);
}

static gint64 get_percentile(const Route *route, guint percent)
{
    return get_timed(route, tl_percentile_rank(route->timed->len, percent))->duration;
}

static guint count_up_to(const Route *route, gint64 duration)
{
    return (guint)TL_PARTITION_POINT(route->timed->len, i, get_timed(route, i)->duration <= duration);
}

/* By how many standard deviations the requests of `now` rank as slower. */
static double rank_durations(const Route *now, const Route *before)
{
    double n = now->timed->len, m = before->timed->len, slower = 0;
    for (guint i = 0; i < now->timed->len; i++) {
        gint64 duration = get_timed(now, i)->duration;
        slower += ((double)count_up_to(before, duration - 1) + count_up_to(before, duration)) / 2;
    }
    return (slower - n * m / 2) / sqrt(n * m * (n + m + 1) / 12);
}

/* Whether `count` of `all` is a notably greater share than `old_count` of `old_all`. */
static gboolean has_share_grown(const char *group, guint count, guint all, guint old_count, guint old_all)
{
    if (count == 0 || old_all == 0)
        return FALSE;
    double share = (double)count / all, old_share = (double)old_count / old_all;
    double pooled = ((double)count + old_count) / ((double)all + old_all);
    return count >= tl_threshold_get(group, "count", 1) && share >= old_share * tl_threshold_get(group, "ratio", 1) &&
           100 * (share - old_share) >= tl_threshold_get(group, "least_percent", 0) &&
           share - old_share >
               tl_threshold_get(group, "z", 0) * sqrt(pooled * (1 - pooled) * (1.0 / all + 1.0 / old_all));
}

/* The least duration that counts as slower than `duration`. */
static gint64 get_slower(const char *group, gint64 duration)
{
    double slower = MAX((double)duration * tl_threshold_get(group, "slower", 1),
                        (double)duration + tl_threshold_get(group, "least_ms", 0) * TL_NS_PER_MS);
    return (gint64)MIN(slower, (double)TL_MAX_TIME);
}

/* 0 unless the median has grown notably. Otherwise the least growth that is notable. */
static gint64 judge_medians(const Route *now, const Route *before)
{
    static const char *const groups[] = {"worse.route.quick", "worse.route", "worse.route.rare"};
    gint64 median = get_percentile(before, 50), least = 0;
    for (guint i = 0; i < G_N_ELEMENTS(groups); i++) {
        gint64 slower = get_slower(groups[i], median);
        if (get_percentile(now, 50) >= slower && rank_durations(now, before) >= tl_threshold_get(groups[i], "z", 0))
            least = least != 0 ? MIN(least, slower - median) : slower - median;
    }
    return least;
}

static TlRequestRun get_middle_half(TlTrace *trace, const Route *route)
{
    guint quarter = route->timed->len / 4;
    return (TlRequestRun){trace, get_timed(route, quarter), route->timed->len - 2 * quarter};
}

static const char *format_name(TlSearch *search, const char *name)
{
    return tl_search_format_line(search, name, LONGEST_NAME);
}

static const char *format_time(TlSearch *search, gint64 ns)
{
    return tl_search_keep(search, tl_duration_dup_text(ns));
}

static void refer_to_route(TlFinding *finding, const Route *route, guint32 request)
{
    GString *where = g_string_new("route == ");
    tl_input_append_quoted(where, route->text);
    finding->evidence = (TlEvidence){.verb = "requests",
                                     .options = "--group-by=route",
                                     .where = g_string_free(where, FALSE),
                                     .has_request = TRUE,
                                     .request = request};
}

/* The first row of a contrast, and so the greatest difference, that has this kind and is not the wait for a processor.
 * With `is_cpu_wait`, the row of that wait. -1 if there is none. */
static int find_row(const TlTable *contrast, const char *kind, gboolean is_cpu_wait)
{
    for (int row = 0; row < (int)tl_table_get_n_rows(contrast); row++)
        if (g_str_equal(tl_table_look_up(contrast, row, "kind").text, kind) &&
            g_str_equal(tl_table_look_up(contrast, row, "name").text, tl_cause_get_word(TL_CAUSE_CPU_WAIT)) ==
                is_cpu_wait)
            return row;
    return -1;
}

static gint64 get_difference(const TlTable *contrast, int row)
{
    return row >= 0 ? tl_table_look_up_time(contrast, row, "difference_ms") : 0;
}

/* Says where the `slow` requests spend their extra time. Returns FALSE if that is under `notable` without their waits
 * for a processor: then the machine was busier, and the route itself is no slower. */
static gboolean explain(TlSearch *now, TlFinding *finding, TlRequestRun slow, TlRequestRun typical, gint64 notable)
{
    gint64 gap = 0;
    g_autoptr(TlTable) contrast = tl_requests_contrast_runs(slow, typical, &gap, now->task, &now->error);
    if (contrast == NULL)
        return TRUE;
    gint64 cpu_wait = get_difference(contrast, find_row(contrast, "cause", TRUE));
    gap -= cpu_wait;
    if (cpu_wait > 0 && gap < notable)
        return FALSE;
    int row = find_row(contrast, "method", FALSE);
    if (get_difference(contrast, row) < gap / 4)
        row = find_row(contrast, "step", FALSE);
    if (row >= 0 && get_difference(contrast, row) >= gap / 4) {
        tl_finding_add_sentence(finding, _("Each spends %s more in %s."),
                                format_time(now, get_difference(contrast, row)),
                                format_name(now, tl_table_look_up(contrast, row, "name").text));
        finding->evidence.request = tl_table_get_id(contrast, (guint)row);
    }
    row = find_row(contrast, "cause", FALSE);
    for (TlCause cause = 0; row >= 0 && cause < TL_CAUSE_UNEXPLAINED; cause++)
        if (g_str_equal(tl_cause_get_word(cause), tl_table_look_up(contrast, row, "name").text))
            tl_finding_add_sentence(finding, _("Cause: %s."), tl_cause_get_label(cause));
    return TRUE;
}

static void compare_durations(TlSearch *now, TlTrace *baseline, const Route *route, const Route *old)
{
    guint count = route->timed->len, old_count = old->timed->len;
    gint64 limit = get_slower("worse.route.tail", get_percentile(old, 95));
    guint n_slow = count - count_up_to(route, limit), n_old_slow = old_count - count_up_to(old, limit);
    TlRequestRun slow = get_middle_half(now->trace, route);
    const char *name = format_name(now, route->text);
    const char *all = tl_search_format_count(now, count);
    const char *old_all = tl_search_format_count(now, old_count);
    TlFinding *finding;
    gint64 notable = judge_medians(route, old);
    if (notable != 0) {
        finding = tl_search_add(now, "requests", TL_SEVERITY_PROBLEM, 0,
                                _("%s got slower: its median rose from %s to %s (%s requests before, %s now)."), name,
                                format_time(now, get_percentile(old, 50)), format_time(now, get_percentile(route, 50)),
                                old_all, all);
    } else if (has_share_grown("worse.route.tail", n_slow, count, n_old_slow, old_count)) {
        finding = tl_search_add(now, "requests", TL_SEVERITY_PROBLEM, 0,
                                _("%s is slow more often: %s of %s requests took over %s, up from %s of %s."), name,
                                tl_search_format_count(now, n_slow), all, format_time(now, limit),
                                tl_search_format_count(now, n_old_slow), old_all);
        slow = (TlRequestRun){now->trace, get_timed(route, count - n_slow), n_slow};
        notable = limit - get_percentile(old, 50);
    } else {
        return;
    }
    finding->cost = (gint64)MIN(route->total, (double)TL_MAX_TIME);
    finding->baseline_cost = (gint64)MIN(old->total * count / old_count, (double)TL_MAX_TIME);
    refer_to_route(finding, route, slow.first[slow.count / 2].number);
    if (now->findings->len <= MAX_EXPLAINED && !explain(now, finding, slow, get_middle_half(baseline, old), notable))
        g_array_set_size(now->findings, now->findings->len - 1);
}

static void compare_failures(TlSearch *now, const Route *route, const Route *old)
{
    if (!has_share_grown("worse.route.failed", route->n_failed, route->n_known, old->n_failed, old->n_known))
        return;
    TlFinding *finding =
        tl_search_add(now, "requests", TL_SEVERITY_PROBLEM, 0,
                      _("%s fails more often: %s of %s requests, up from %s of %s."), format_name(now, route->text),
                      tl_search_format_count(now, route->n_failed), tl_search_format_count(now, route->n_known),
                      tl_search_format_count(now, old->n_failed), tl_search_format_count(now, old->n_known));
    refer_to_route(finding, route, route->failure);
}

static int compare_totals(gconstpointer first, gconstpointer second)
{
    const Route *a = first, *b = second;
    return a->total != b->total ? (a->total < b->total ? 1 : -1) : strcmp(a->text, b->text);
}

void tl_comparison_find_worse_routes(TlComparison *comparison)
{
    TlSearch *now = comparison->now, *before = comparison->before;
    if (!tl_comparison_check_sides(comparison, _("Requests"), tl_requests_has_data(now->trace),
                                   tl_requests_has_data(before->trace)))
        return;
    g_autoptr(GHashTable) routes = list_routes(now), old_routes = list_routes(before);
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(routes), compare_totals);
    for (const GList *link = sorted; link != NULL && now->error == NULL; link = link->next) {
        const Route *route = link->data, *old = g_hash_table_lookup(old_routes, route->text);
        if (old == NULL)
            continue;
        comparison->n_compared++;
        compare_durations(now, before->trace, route, old);
        compare_failures(now, route, old);
    }
}
