#include "analysis/requests/routes/contrast.h"

#include "analysis/requests/routes/routes.h"
#include "analysis/requests/stack-names.h"
#include "base/bounds.h"
#include "base/search.h"

#include <math.h>

#define MIN_REQUESTS 10
#define MAX_READ 100 /* requests of each side */
#define MAX_ROUTES 100
#define MAX_ROWS 8        /* of a route */
#define LEAST_SHARE 20    /* a difference is at least a 20th of that between the two sides' durations */
#define LEAST_Z_SCORE 2.5 /* of a machine's share of the slow requests, so that chance is not reported */

typedef enum {
    KIND_STEP,
    KIND_METHOD,
    KIND_CAUSE,
    KIND_MACHINE, /* this and the next have no time of their own */
    KIND_HTTP_METHOD,
} Kind;

static const char *const kinds[][2] = {
    [KIND_STEP] = {"step", N_("Step")},
    [KIND_METHOD] = {"method", N_("Method")},
    [KIND_CAUSE] = {"cause", N_("Cause")},
    [KIND_MACHINE] = {"machine", N_("Machine")},
    [KIND_HTTP_METHOD] = {"http_method", N_("HTTP method")},
};

const char *tl_contrast_get_kind_label(const char *word)
{
    for (guint i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_equal(word, kinds[i][0]))
            return _(kinds[i][1]);
    return word;
}

static const TlTableColumn columns[] = {
    {"route", N_("Route"), TL_CELL_TEXT},
    {"kind", N_("Kind"), TL_CELL_TEXT},
    {"name", N_("What Differs"), TL_CELL_TEXT},
    {"difference_ms", N_("Difference MSec"), TL_CELL_MS},
    {"slow_ms", N_("Slow MSec"), TL_CELL_MS},
    {"typical_ms", N_("Typical MSec"), TL_CELL_MS},
    {"slow_percent", N_("Slow %"), TL_CELL_REAL, .unit = TL_UNIT_PERCENT},
    {"typical_percent", N_("Typical %"), TL_CELL_REAL, .unit = TL_UNIT_PERCENT},
    {"slow_count", N_("Slow Requests"), TL_CELL_COUNT},
    {"typical_count", N_("Typical Requests"), TL_CELL_COUNT, .hidden = TRUE},
    {"example_id", N_("Example"), TL_CELL_INTEGER},
};

typedef enum {
    SLOW,
    TYPICAL,
    N_SIDES,
} Side;

typedef struct {
    gint64 minus_lost_time; /* of its slow requests, beyond the median */
    TlRequestRun all;       /* empty if the sides are not parts of one run */
    TlRequestRun sides[N_SIDES];
} Route;

/* Something that requests can differ in. */
typedef struct {
    Kind kind;
    char *name;
    double times[N_SIDES];
    guint n_requests[N_SIDES];
    guint32 last_request;
    double last_time; /* in that request */
    guint32 example;
    double example_time;
    double difference;
} Factor;

typedef struct {
    TlVerdictWriter *writers[N_SIDES];
    GHashTable *factors; /* of the current route, by kind and name */
    Side side;           /* of the current request */
    guint32 number;
    double gap; /* between the current route's mean durations */
} Comparison;

static void free_factor(gpointer data)
{
    g_free(((Factor *)data)->name);
    g_free(data);
}

static void add_time(Comparison *comparison, Kind kind, const char *name, double time)
{
    if (name == NULL || (time <= 0 && kind < KIND_MACHINE))
        return;
    g_autofree char *key = g_strdup_printf("%d%s", kind, name);
    Factor *factor = g_hash_table_lookup(comparison->factors, key);
    if (factor == NULL) {
        factor = g_memdup2(&(Factor){kind, g_strdup(name)}, sizeof(Factor));
        g_hash_table_insert(comparison->factors, g_steal_pointer(&key), factor);
    }
    if (factor->last_request != comparison->number) {
        factor->n_requests[comparison->side]++;
        factor->last_request = comparison->number;
        factor->last_time = 0;
    }
    factor->times[comparison->side] += time;
    factor->last_time += time;
    if (comparison->side == SLOW && factor->last_time >= factor->example_time) {
        factor->example = comparison->number;
        factor->example_time = factor->last_time;
    }
}

/* Calls go by their command, or by their URL without its ids. */
static char *dup_step_name(const TlStep *step)
{
    if (step->text == NULL || (step->kind != TL_STEP_SQL && step->kind != TL_STEP_OUTGOING_CALL))
        return g_strdup(step->name);
    if (step->kind == TL_STEP_SQL)
        return g_strdup(step->text);
    g_autofree char *url = g_strndup(step->text, strcspn(step->text, "?"));
    return tl_route_dup_with_ids_replaced(url);
}

/* Time on a CPU is shared out by the samples. A wait goes to the method that the verdict names. */
static void add_methods(Comparison *comparison, const TlVerdict *verdict)
{
    const TlWaterfall *waterfall = verdict->waterfall;
    const TlRequest *request = waterfall->request;
    const TlStackCount *samples = (const TlStackCount *)waterfall->samples->data;
    double n_samples = 0;
    for (guint i = 0; i < waterfall->samples->len; i++)
        n_samples += samples[i].count;
    for (guint i = 0; i < waterfall->samples->len && !waterfall->has_wall_samples; i++) {
        const TlNamedStack *stack =
            tl_stack_names_get(tl_verdict_writer_get_names(comparison->writers[comparison->side]),
                               (TlStackAt){samples[i].stack, request->thread, request->end});
        add_time(comparison, KIND_METHOD, stack->caller != NULL ? stack->caller : stack->innermost,
                 (double)waterfall->split[TL_CAUSE_CPU] * samples[i].count / n_samples);
    }
    const TlStep *step = tl_waterfall_get_step(waterfall, waterfall->culprit);
    gboolean names_step =
        step != NULL && (g_strcmp0(verdict->culprit, step->name) == 0 || g_strcmp0(verdict->culprit, step->text) == 0);
    if (request->cause != TL_CAUSE_CPU && !names_step)
        add_time(comparison, KIND_METHOD, verdict->culprit, (double)waterfall->split[request->cause]);
}

static gboolean add_request(Comparison *comparison, GError **error)
{
    TlVerdictWriter *writer = comparison->writers[comparison->side];
    const TlVerdict *verdict = tl_verdict_writer_write(writer, comparison->number, error);
    if (verdict == NULL)
        return FALSE;
    const TlWaterfall *waterfall = verdict->waterfall;
    for (TlCause cause = 0; cause < TL_N_CAUSES; cause++)
        add_time(comparison, KIND_CAUSE, tl_cause_get_word(cause), (double)waterfall->split[cause]);
    for (guint32 number = 1; number <= waterfall->steps->len; number++) {
        const TlStep *step = tl_waterfall_get_step(waterfall, number);
        gint64 own = tl_waterfall_get_own_time(waterfall, step);
        g_autofree char *name = own > 0 ? dup_step_name(step) : NULL;
        add_time(comparison, KIND_STEP, name, (double)own);
    }
    add_methods(comparison, verdict);
    add_time(comparison, KIND_MACHINE,
             tl_requests_get_machine(tl_verdict_writer_get_requests(writer), waterfall->request->machine), 0);
    add_time(comparison, KIND_HTTP_METHOD, waterfall->request->method, 0);
    return TRUE;
}

/* The share of all the route's requests that have this machine or HTTP method. */
static double find_overall_share(const TlRequests *requests, const Route *route, const Factor *factor)
{
    guint count = 0;
    for (guint i = 0; i < route->all.count; i++) {
        const TlRequest *request = tl_requests_get_one(requests, route->all.first[i].number);
        const char *name =
            factor->kind == KIND_MACHINE ? tl_requests_get_machine(requests, request->machine) : request->method;
        count += g_strcmp0(name, factor->name) == 0;
    }
    return (double)count / route->all.count;
}

/* `gap` is the difference between the two sides' mean durations. A machine gets the part of it by which it is more
 * common among the slow requests. */
static double find_difference(const TlRequests *requests, const Route *route, const Factor *factor,
                              const guint n_read[N_SIDES], double gap)
{
    if (factor->kind < KIND_MACHINE)
        return factor->times[SLOW] / n_read[SLOW] - factor->times[TYPICAL] / n_read[TYPICAL];
    if (route->all.count == 0)
        return 0;
    double slow = (double)factor->n_requests[SLOW] / n_read[SLOW],
           overall = find_overall_share(requests, route, factor);
    gboolean is_notable = slow - overall > LEAST_Z_SCORE * sqrt(overall * (1 - overall) / n_read[SLOW]);
    return is_notable ? gap * (slow - (double)factor->n_requests[TYPICAL] / n_read[TYPICAL]) : 0;
}

static int compare_factors(gconstpointer first, gconstpointer second)
{
    const Factor *a = first, *b = second;
    if (llround(a->difference) != llround(b->difference))
        return a->difference < b->difference ? 1 : -1;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : strcmp(a->name, b->name);
}

static void add_row(TlTable *table, const char *route_text, const Route *route, const Factor *factor,
                    const guint n_read[N_SIDES])
{
    gboolean has_time = factor->kind < KIND_MACHINE;
    TlCell cells[G_N_ELEMENTS(columns)] = {
        tl_cell_text(route_text),
        tl_cell_text(kinds[factor->kind][0]),
        tl_cell_text(factor->name),
        tl_cell_ms(llround(factor->difference)),
        tl_cell_ms(has_time ? llround(factor->times[SLOW] / n_read[SLOW]) : TL_NO_TIME),
        tl_cell_ms(has_time ? llround(factor->times[TYPICAL] / n_read[TYPICAL]) : TL_NO_TIME),
        tl_cell_real(100.0 * factor->n_requests[SLOW] / n_read[SLOW]),
        tl_cell_real(100.0 * factor->n_requests[TYPICAL] / n_read[TYPICAL]),
        tl_cell_count(route->sides[SLOW].count),
        tl_cell_count(route->sides[TYPICAL].count),
        tl_cell_integer(factor->example),
    };
    tl_table_add_row(table, factor->example, cells);
}

static gboolean add_route(Comparison *comparison, const Route *route, TlTable *table, GError **error)
{
    g_autoptr(GHashTable) factors = comparison->factors =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_factor);
    guint n_read[N_SIDES];
    double means[N_SIDES] = {0};
    for (Side side = 0; side < N_SIDES; side++) {
        const TlRequestRun *run = &route->sides[side];
        n_read[side] = MIN(run->count, MAX_READ);
        for (guint i = 0; i < n_read[side]; i++) {
            /* An even sample that ends with the slowest. */
            const TlTimedRequest *member = &run->first[(guint64)(i + 1) * run->count / n_read[side] - 1];
            means[side] += (double)member->duration / n_read[side];
            comparison->side = side;
            comparison->number = member->number;
            if (!add_request(comparison, error))
                return FALSE;
        }
    }
    const TlRequests *requests = tl_verdict_writer_get_requests(comparison->writers[SLOW]);
    double gap = comparison->gap = means[SLOW] - means[TYPICAL];
    g_autoptr(GList) sorted = g_hash_table_get_values(factors);
    for (const GList *link = sorted; link != NULL; link = link->next)
        ((Factor *)link->data)->difference = find_difference(requests, route, link->data, n_read, gap);
    sorted = g_list_sort(sorted, compare_factors);
    const char *text = tl_requests_get_route(requests, route->sides[SLOW].first->route)->text;
    gboolean lists_all = route->all.count == 0;
    guint n_rows = 0;
    for (const GList *link = sorted; link != NULL && (lists_all || n_rows++ < MAX_ROWS); link = link->next)
        if (((Factor *)link->data)->difference >= (lists_all ? 1 : gap / LEAST_SHARE))
            add_row(table, text, route, link->data, n_read);
    return TRUE;
}

static Route choose_sides(TlRequestRun all)
{
    Route route = {.all = all};
    gint64 median = all.first[tl_percentile_rank(all.count, 50)].duration;
    guint first_slow = (guint)TL_PARTITION_POINT(all.count, i, all.first[i].duration <= median + median / 2);
    guint first_typical = all.count / 4, typical_end = MIN(first_slow, all.count - all.count / 4);
    guint n_slow = MIN(all.count - first_slow, MAX(all.count / 10, MIN_REQUESTS));
    route.sides[SLOW] = (TlRequestRun){all.trace, all.first + all.count - n_slow, n_slow};
    route.sides[TYPICAL] = (TlRequestRun){all.trace, all.first + first_typical, typical_end - first_typical};
    for (guint i = 0; i < n_slow; i++)
        route.minus_lost_time =
            MAX(route.minus_lost_time, -TL_MAX_TIME) - (route.sides[SLOW].first[i].duration - median);
    return route;
}

static int compare_members(gconstpointer first, gconstpointer second)
{
    const TlTimedRequest *a = first, *b = second;
    return a->route != b->route ? (a->route > b->route ? 1 : -1) : tl_compare_times(a, b);
}

static char *dup_note(guint n_compared, guint n_small, guint n_even)
{
    if (n_compared > MAX_ROUTES)
        return g_strdup_printf(_("Only the %d routes that lose the most time are compared."), MAX_ROUTES);
    if (n_compared + n_even == 0)
        return g_strdup_printf(_("Too few requests to compare: a route needs %d that the trace has from start to end."),
                               MIN_REQUESTS);
    if (n_small > 0)
        return g_strdup_printf(ngettext("%u route has too few requests to compare (under %d). Any other that is not "
                                        "listed has no request much slower than its median.",
                                        "%u routes have too few requests to compare (under %d). Any other that is not "
                                        "listed has no request much slower than its median.",
                                        n_small),
                               n_small, MIN_REQUESTS);
    return n_compared == 0 ? g_strdup(_("No request is much slower than the median of its route.")) : NULL;
}

TlTable *tl_requests_contrast(TlTrace *trace, const GArray *list, char **note, const TlTask *task, GError **error)
{
    g_autoptr(TlVerdictWriter) writer = tl_verdict_writer_new(trace, task, error);
    if (writer == NULL)
        return NULL;
    Comparison comparison = {{writer, writer}};
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(TlTimedRequest));
    for (guint i = 0; i < list->len; i++) {
        guint32 number = g_array_index(list, guint32, i);
        const TlRequest *request = tl_requests_get_one(tl_verdict_writer_get_requests(writer), number);
        if (request->route != 0 && !tl_request_lacks_start(request) && !tl_request_lacks_end(request))
            g_array_append_vals(members, &(TlTimedRequest){request->end - request->start, number, request->route}, 1);
    }
    if (!tl_sort_array(members, compare_members, task, error))
        return NULL;

    g_autoptr(GArray) routes = g_array_new(FALSE, FALSE, sizeof(Route));
    const TlTimedRequest *sorted = (const TlTimedRequest *)members->data;
    guint n_small = 0, n_even = 0;
    for (guint first = 0, end = 0; first < members->len; first = end) {
        while (end < members->len && sorted[end].route == sorted[first].route)
            end++;
        Route route = choose_sides((TlRequestRun){trace, sorted + first, end - first});
        if (end - first < MIN_REQUESTS)
            n_small++;
        else if (route.sides[SLOW].count == 0)
            n_even++;
        else
            g_array_append_val(routes, route);
    }
    g_array_sort(routes, tl_compare_times);

    g_autoptr(TlTable) table = tl_table_new(columns, G_N_ELEMENTS(columns));
    for (guint i = 0; i < MIN(routes->len, MAX_ROUTES); i++)
        if (!tl_task_check(task, error) || !add_route(&comparison, &g_array_index(routes, Route, i), table, error))
            return NULL;
    *note = dup_note(routes->len, n_small, n_even);
    return g_steal_pointer(&table);
}

TlTable *tl_requests_contrast_runs(TlRequestRun slow, TlRequestRun typical, gint64 *gap, const TlTask *task,
                                   GError **error)
{
    g_autoptr(TlVerdictWriter) of_slow = tl_verdict_writer_new(slow.trace, task, error);
    g_autoptr(TlVerdictWriter) of_typical = of_slow != NULL ? tl_verdict_writer_new(typical.trace, task, error) : NULL;
    Comparison comparison = {{of_slow, of_typical}};
    g_autoptr(TlTable) table = tl_table_new(columns, G_N_ELEMENTS(columns));
    if (of_typical == NULL || !add_route(&comparison, &(Route){.sides = {slow, typical}}, table, error))
        return NULL;
    *gap = llround(comparison.gap);
    return g_steal_pointer(&table);
}
