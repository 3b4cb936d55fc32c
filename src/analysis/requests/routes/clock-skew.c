#include "analysis/requests/routes/clock-skew.h"

#include "analysis/requests/store.h"
#include "analysis/sort.h"
#include "base/bounds.h"
#include "base/text.h"
#include "base/units.h"
#include "import/shift/shift.h"

#define MAX_CALLERS 5000       /* about this many requests are read */
#define TOLERANCE TL_NS_PER_MS /* a server may write its last event a little after the response has arrived */
#define PRECISION (TL_NS_PER_MS / 1000)

/* A call and its request: the callee's times must move by `least` to `most` to lie within the call. */
typedef struct {
    guint caller; /* machines */
    guint callee;
    gint64 least;
    gint64 most;
} Link;

static gboolean add_links(GArray *links, const TlRequests *requests, guint32 number, GError **error)
{
    g_autoptr(TlWaterfall) waterfall = tl_waterfall_new(requests, number, error);
    for (guint32 i = 1; waterfall != NULL && i <= waterfall->steps->len; i++) {
        const TlStep *call = tl_waterfall_get_step(waterfall, i);
        guint32 found = tl_requests_find_callee(requests, waterfall->request, call);
        if (found == 0 || call->flags & (TL_STEP_NO_START | TL_STEP_NO_END | TL_STEP_FAILED))
            continue;
        const TlRequest *callee = tl_requests_get_one(requests, found);
        Link link = {waterfall->request->machine, callee->machine, call->start - callee->start,
                     call->end - callee->end};
        if (link.caller == link.callee || tl_request_get_duration(callee) == TL_NO_TIME)
            continue;
        /* A request that outlasts its call tells only that it began within it. */
        link.most = link.most >= link.least ? link.most : call->end - callee->start;
        g_array_append_val(links, link);
    }
    return waterfall != NULL;
}

static GArray *list_links(const TlRequests *requests, const TlTask *task, GError **error)
{
    g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(Link));
    g_autoptr(GArray) callers = g_array_new(FALSE, FALSE, sizeof(guint32));
    for (guint32 number = 1; requests->callees.count > 0 && number <= tl_requests_get_count(requests); number++)
        if (tl_requests_get_one(requests, number)->trace_id != NULL)
            g_array_append_val(callers, number);
    /* An even step could fall on the callees alone, since they alternate with their callers. */
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint i = 0; i < callers->len; i++)
        if (g_rand_double(random) * callers->len < MAX_CALLERS &&
            (!tl_task_check(task, error) || !add_links(links, requests, g_array_index(callers, guint32, i), error)))
            return NULL;
    return g_steal_pointer(&links);
}

/* How far `machine` must move to agree with `fixed`. Returns the number of calls between the two. */
static guint estimate(const GArray *links, guint fixed, guint machine, gint64 *shift)
{
    g_autoptr(GArray) middles = g_array_new(FALSE, FALSE, sizeof(gint64));
    gint64 least = G_MININT64, most = G_MAXINT64;
    guint n_broken = 0;
    for (guint i = 0; i < links->len; i++) {
        Link link = g_array_index(links, Link, i);
        if (link.caller == machine)
            link = (Link){link.callee, link.caller, -link.most, -link.least};
        if (link.caller != fixed || link.callee != machine)
            continue;
        least = MAX(least, link.least);
        most = MIN(most, link.most);
        n_broken += link.least > TOLERANCE || link.most < -TOLERANCE;
        g_array_append_vals(middles, &(gint64){link.least / 2 + link.most / 2}, 1);
    }
    g_array_sort(middles, tl_compare_times);
    if (least <= most)
        *shift = n_broken > 0 ? least / 2 + most / 2 : 0;
    else
        *shift = n_broken > middles->len / 2 ? g_array_index(middles, gint64, middles->len / 2) : 0;
    *shift -= *shift % PRECISION;
    return middles->len;
}

typedef struct {
    gboolean is_placed;
    gint64 shift;
    guint root;    /* the machine that stays, to whose clock the shift leads */
    guint n_calls; /* that the shift is worked out from */
} Machine;

/* Places every machine that calls lead to from `fixed`. */
static void place_others(const GArray *links, Machine *machines, guint fixed)
{
    for (guint i = 0; i < links->len; i++) {
        const Link *link = &g_array_index(links, Link, i);
        guint other = link->caller == fixed ? link->callee : link->callee == fixed ? link->caller : fixed;
        if (machines[other].is_placed)
            continue;
        gint64 shift;
        guint n_calls = estimate(links, fixed, other, &shift);
        shift = CLAMP(shift, -TL_MAX_TIME, TL_MAX_TIME) + machines[fixed].shift;
        machines[other] = (Machine){TRUE, CLAMP(shift, -TL_MAX_TIME, TL_MAX_TIME), machines[fixed].root, n_calls};
        place_others(links, machines, other);
    }
}

static char *dup_sentence(const TlRequests *requests, const Machine *machines, guint index)
{
    const Machine *machine = &machines[index];
    g_autofree char *name = tl_text_dup_line(tl_requests_get_machine(requests, index), 80);
    g_autofree char *root = tl_text_dup_line(tl_requests_get_machine(requests, machine->root), 80);
    g_autofree char *time = tl_duration_dup_text(ABS(machine->shift)), *count = tl_text_dup_count(machine->n_calls);
    return g_strdup_printf(
        machine->shift > 0
            ? ngettext("The clock of %s is about %s behind that of %s, as %s call between machines shows.",
                       "The clock of %s is about %s behind that of %s, as %s calls between machines show.",
                       machine->n_calls)
            : ngettext("The clock of %s is about %s ahead of that of %s, as %s call between machines shows.",
                       "The clock of %s is about %s ahead of that of %s, as %s calls between machines show.",
                       machine->n_calls),
        name, time, root, count);
}

static void clear_skew(gpointer data)
{
    g_free(((TlClockSkew *)data)->file);
    g_free(((TlClockSkew *)data)->sentence);
}

/* A file that holds sources of machines with different shifts cannot be moved. */
static gboolean should_list(const TlRequests *requests, const Machine *machines, GStrv files, guint32 source)
{
    gint64 shift = machines[requests->source_machines[source]].shift;
    for (guint32 i = 0; files[i] != NULL; i++)
        if (g_str_equal(files[i], files[source]) &&
            (i < source || machines[requests->source_machines[i]].shift != shift))
            return FALSE;
    return ABS(shift) > TOLERANCE;
}

GArray *tl_requests_find_clock_skews(TlTrace *trace, const TlTask *task, GError **error)
{
    g_autoptr(GArray) skews = g_array_new(FALSE, FALSE, sizeof(TlClockSkew));
    g_array_set_clear_func(skews, clear_skew);
    if (tl_trace_get_catalog(trace)->sources->len < 2 || !tl_requests_has_data(trace))
        return g_steal_pointer(&skews);
    const TlRequests *requests = tl_requests_get(trace, task, error);
    if (requests != NULL && tl_requests_get_n_machines(requests) < 2)
        return g_steal_pointer(&skews);
    g_autoptr(GArray) links = requests != NULL ? list_links(requests, task, error) : NULL;
    if (links == NULL)
        return NULL;

    g_autofree Machine *machines = g_new0(Machine, tl_requests_get_n_machines(requests));
    g_autofree guint8 *is_called = g_new0(guint8, tl_requests_get_n_machines(requests));
    for (guint i = 0; i < links->len; i++)
        is_called[g_array_index(links, Link, i).callee] = TRUE;
    /* First the machines that nothing calls, and then those that call each other. */
    for (guint i = 0; i < 2 * links->len; i++) {
        guint caller = g_array_index(links, Link, i % links->len).caller;
        if (machines[caller].is_placed || (i < links->len && is_called[caller]))
            continue;
        machines[caller] = (Machine){TRUE, .root = caller};
        place_others(links, machines, caller);
    }
    g_auto(GStrv) files = links->len > 0 ? tl_shift_dup_file_names(trace, task) : NULL;
    for (guint32 i = 0; files != NULL && files[i] != NULL; i++) {
        guint machine = requests->source_machines[i];
        if (!should_list(requests, machines, files, i))
            continue;
        TlClockSkew skew = {g_strdup(files[i]), machines[machine].shift, dup_sentence(requests, machines, machine)};
        g_array_append_val(skews, skew);
    }
    return g_steal_pointer(&skews);
}
