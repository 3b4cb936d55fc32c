/* The clauses of a verdict that say what a request waited for, and who kept it waiting. */
#include "analysis/requests/path/clauses.h"

#include "analysis/requests/path/blame.h"
#include "analysis/requests/path/throttling.h"
#include "base/text.h"

#define MIN_BLAMED_POOL_WAIT (10 * TL_NS_PER_MS)
#define MIN_POOL_PERCENT 20 /* of its threads, that a holder must have had to be named */
#define MAX_NAMED_HOLDERS 3
#define MAX_SPANS 4096

const char *tl_verdict_describe_call(TlVerdictWriter *writer, const char *inner, const char *outer)
{
    if (inner == NULL)
        return tl_verdict_quote(writer, outer);
    return FORMAT(writer, _("%s, called from %s"), tl_verdict_quote(writer, inner), tl_verdict_quote(writer, outer));
}

const char *tl_verdict_name_request(TlVerdictWriter *writer, guint32 number)
{
    const TlRequest *request = tl_requests_get_one(writer->requests, number);
    const char *route = tl_requests_get_route(writer->requests, request->route)->text;
    route = route != NULL ? tl_verdict_quote(writer, route) : _("(unknown URL)");
    return request->method != NULL ? FORMAT(writer, "%s %s", tl_verdict_quote(writer, request->method), route) : route;
}

static const char *format_count(TlVerdictWriter *writer, guint count)
{
    return tl_verdict_keep(writer, tl_text_dup_count(count));
}

static const char *add_place(TlVerdictWriter *writer, const char *clause, const char *place)
{
    return place != NULL ? FORMAT(writer, _("%s in %s"), clause, place) : clause;
}

/* Where a thread was blocked, or NULL. Sets `*method`, if given, to the method to look at. */
static const char *describe_stack(TlVerdictWriter *writer, TlStackAt at, const char **method)
{
    const TlNamedStack *name = tl_stack_names_get(writer->names, at);
    const char *found = name->caller != NULL ? name->caller : name->managed != NULL ? name->managed : name->innermost;
    if (method != NULL)
        *method = found;
    if (found != NULL && name->is_cut)
        return FORMAT(writer, _("%s, whose callers the trace lacks"), tl_verdict_quote(writer, found));
    return found != NULL ? tl_verdict_describe_call(writer, name->api, found) : NULL;
}

/* The app's method that was in the await, or NULL. It becomes the culprit. */
static const char *describe_awaiter(TlVerdictWriter *writer)
{
    const TlWaterfall *waterfall = writer->waterfall;
    TlNamedStack name = waterfall->awaiters->len > 0 ? tl_stack_names_describe(waterfall->awaiters)
                                                     : *tl_stack_names_get(writer->names, waterfall->waiting);
    if (name.caller == NULL)
        return NULL;
    /* A handler that is not async hands its task straight to the middleware, and so looks like the middleware's own. */
    if (name.is_middleware)
        return waterfall->request->cause == TL_CAUSE_CLIENT || waterfall->request->cause == TL_CAUSE_CONNECTION_WAIT
                   ? NULL
                   : FORMAT(writer, _("%s or the handler that it calls"), tl_verdict_quote(writer, name.caller));
    writer->verdict.culprit = name.caller;
    return name.outer != NULL ? tl_verdict_describe_call(writer, name.caller, name.outer)
                              : tl_verdict_quote(writer, name.caller);
}

static gboolean is_named(const TlStep *wait, const char *name)
{
    return wait != NULL && g_strcmp0(wait->name, name) == 0;
}

/* "blocked on a lock in Monitor.Enter, called from Cart.Add". `wait` may be NULL. */
static const char *describe_blocked(TlVerdictWriter *writer, const TlStep *wait, TlStackAt at, const char **method)
{
    const char *text = wait != NULL && wait->text != NULL ? tl_verdict_quote(writer, wait->text) : NULL;
    const char *place = describe_stack(writer, at, method);
    if (is_named(wait, TL_WAIT_FOR_LOCK))
        return add_place(writer, _("blocked on a lock"), place);
    if (is_named(wait, TL_WAIT_FOR_SOCKET) && text != NULL)
        return add_place(writer, FORMAT(writer, _("blocked on a reply from %s"), text), place);
    if (!is_named(wait, TL_WAIT_FOR_TASK))
        return add_place(writer, _("blocked"), place);
    const char *clause = add_place(writer, _("blocked on a task"), place);
    /* The method that blocks is often inlined into the framework's. */
    if (method != NULL && text != NULL && tl_stack_names_get(writer->names, at)->caller == NULL)
        *method = wait->text;
    return text != NULL ? FORMAT(writer, _("%s, waiting for %s"), clause, text) : clause;
}

static gboolean is_notable(const TlWaterfall *waterfall, gint64 time)
{
    const TlRequest *request = waterfall->request;
    return time > 0 && time >= (request->seen.end - request->seen.start) / 100 * NOTABLE_PERCENT;
}

/* The words by which the waits of a blocked thread, or the awaits of the network, differ. */
static const char *describe_one_wait(TlVerdictWriter *writer, guint32 number, TlStackAt at)
{
    const TlStep *wait = tl_waterfall_get_step(writer->waterfall, number);
    if (writer->waterfall->request->cause == TL_CAUSE_BLOCKED)
        return describe_blocked(writer, wait, at, NULL);
    return wait != NULL && wait->text != NULL
               ? FORMAT(writer, _("waiting for %s"), tl_verdict_quote(writer, wait->text))
               : _("awaiting the network");
}

TlOtherWaits tl_verdict_measure_other_waits(TlVerdictWriter *writer)
{
    const TlWaterfall *waterfall = writer->waterfall;
    TlCause cause = waterfall->request->cause;
    if (waterfall->n_other_waits == 0 || (cause != TL_CAUSE_BLOCKED && cause != TL_CAUSE_NETWORK))
        return (TlOtherWaits){0};
    const char *told = describe_one_wait(writer, waterfall->wait, waterfall->waiting), *others = NULL;
    gint64 time = 0;
    for (guint i = 0; i < waterfall->n_other_waits; i++) {
        const TlWaitTotal *other = &waterfall->other_waits[i];
        const char *words = describe_one_wait(writer, other->wait, other->at);
        if (g_str_equal(words, told))
            continue;
        time += other->time;
        gboolean has_name = !g_str_equal(words, _("blocked")) && (others == NULL || g_str_equal(others, words));
        others = has_name ? words : _("in other waits");
    }
    return (TlOtherWaits){is_notable(waterfall, time) ? time : 0, others};
}

static const char *get_awaiter_name(const TlWaterfall *waterfall, guint32 await)
{
    const TlStep *task =
        await != 0 ? tl_waterfall_get_step(waterfall, tl_waterfall_get_step(waterfall, await)->parent) : NULL;
    return task != NULL ? task->name : NULL;
}

/* Adds the method that awaited longest to the clause about all awaits of a kind. */
static const char *add_awaiter(TlVerdictWriter *writer, const char *clause, const char *place)
{
    const TlWaterfall *waterfall = writer->waterfall;
    gint64 elsewhere = 0;
    for (guint i = 0; i < waterfall->n_other_waits; i++)
        if (g_strcmp0(get_awaiter_name(waterfall, waterfall->other_waits[i].wait),
                      get_awaiter_name(waterfall, waterfall->wait)) != 0)
            elsewhere += waterfall->other_waits[i].time;
    if (!is_notable(waterfall, elsewhere - writer->other_waits.time))
        return FORMAT(writer, _("%s, in %s"), clause, place);
    return FORMAT(writer, _("%s, for %s ms of that in %s"), clause,
                  tl_verdict_format_ms(writer, waterfall->split[waterfall->request->cause] - elsewhere), place);
}

static const char *describe_network(TlVerdictWriter *writer, const char *share, const TlStep *wait)
{
    guint count = writer->waterfall->count;
    if (wait->text == NULL)
        return FORMAT(writer, ngettext("%s awaiting the network %s time", "%s awaiting the network %s times", count),
                      share, format_count(writer, count));
    const char *peer = tl_verdict_quote(writer, writer->verdict.culprit = wait->text);
    if (count == 1)
        return FORMAT(writer, _("%s awaiting a reply from %s"), share, peer);
    return FORMAT(writer, ngettext("%s awaiting %s round trip to %s", "%s awaiting %s round trips to %s", count), share,
                  format_count(writer, count), peer);
}

static const char *describe_connection_wait(TlVerdictWriter *writer, const char *share, const TlStep *wait)
{
    const char *clause = wait->text == NULL ? FORMAT(writer, _("%s waiting for a free connection"), share)
                                            : FORMAT(writer, _("%s waiting for a free connection to %s"), share,
                                                     tl_verdict_quote(writer, writer->verdict.culprit = wait->text));
    guint count = tl_blame_count_connection_waits(writer->requests, writer->waterfall->request->process, wait->text,
                                                  wait->start + (wait->end - wait->start) / 2);
    return count > 1 ? FORMAT(writer, ngettext("%s, as one of %s call", "%s, as one of %s calls", count), clause,
                              format_count(writer, count))
                     : clause;
}

static const char *describe_pool_wait(TlVerdictWriter *writer, const char *share)
{
    const TlWaterfall *waterfall = writer->waterfall;
    const TlRequest *request = waterfall->request;
    if (waterfall->queued_for_pool == 0)
        return FORMAT(writer, _("%s waiting for a pool thread"), share);
    const char *clause =
        FORMAT(writer,
               waterfall->queued_is_bound ? _("up to %s ms waiting for a pool thread before its handler began")
                                          : _("%s ms waiting for a pool thread before its handler began"),
               tl_verdict_format_ms(writer, waterfall->queued_for_pool));
    if (waterfall->split[TL_CAUSE_THREAD_POOL] >= MIN_BLAMED_POOL_WAIT)
        return FORMAT(writer, _("%s, and %s after that"), clause, share);
    return FORMAT(writer, _("%s, which then took %s ms"), clause,
                  tl_verdict_format_ms(writer, request->seen.end - request->seen.start));
}

static const char *describe_throttling(TlVerdictWriter *writer, const char *share)
{
    const TlRequest *request = writer->waterfall->request;
    const TlThrottledTime *reading =
        tl_throttled_times_find(writer->requests->throttling, request->process, request->start, G_MAXINT64);
    if (reading == NULL)
        return FORMAT(writer, _("%s stopped by the CPU quota of its cgroup"), share);
    return FORMAT(writer, _("%s stopped by the CPU quota of its cgroup, which is %s ms in every %s ms"), share,
                  tl_verdict_format_ms(writer, reading->quota), tl_verdict_format_ms(writer, reading->period));
}

static const TlGcPause *get_pauses(const TlVerdictWriter *writer, guint *count)
{
    const TlRequest *request = writer->waterfall->request;
    return tl_gc_get_pauses(writer->requests->gc, request->process, request->start, request->end, count);
}

/* The rest is the time for which it waited for background collections. */
static gboolean exceeds_pauses(const TlVerdictWriter *writer)
{
    guint count;
    const TlGcPause *pauses = get_pauses(writer, &count);
    gint64 paused = 0;
    for (guint i = 0; i < count; i++)
        paused += pauses[i].end - pauses[i].start;
    return writer->waterfall->split[TL_CAUSE_GC] > paused;
}

const char *tl_verdict_describe_wait(TlVerdictWriter *writer, const char *share)
{
    const TlWaterfall *waterfall = writer->waterfall;
    const TlStep *wait = tl_waterfall_get_step(waterfall, waterfall->wait);
    guint count = waterfall->count;
    const char *clause;
    switch (waterfall->request->cause) {
    case TL_CAUSE_BLOCKED:
        return FORMAT(writer, "%s %s", share,
                      describe_blocked(writer, wait, waterfall->waiting, &writer->verdict.culprit));
    case TL_CAUSE_GC:
        return FORMAT(writer,
                      exceeds_pauses(writer) ? _("%s waiting for garbage collections")
                                             : _("%s in garbage collection pauses"),
                      share);
    case TL_CAUSE_THREAD_POOL:
        return describe_pool_wait(writer, share);
    case TL_CAUSE_THROTTLED:
        return describe_throttling(writer, share);
    case TL_CAUSE_JIT:
        return FORMAT(
            writer,
            ngettext("%s in the JIT compilation of %s method", "%s in the JIT compilation of %s methods", count), share,
            format_count(writer, count));
    case TL_CAUSE_TIMER:
        clause = count == 1 ? FORMAT(writer, _("%s awaiting a timer"), share)
                            : FORMAT(writer, ngettext("%s awaiting %s timer", "%s awaiting %s timers", count), share,
                                     format_count(writer, count));
        break;
    case TL_CAUSE_QUEUE:
        clause = FORMAT(writer, _("%s awaiting other code of the process"), share);
        break;
    case TL_CAUSE_CONNECTION_WAIT:
        clause = describe_connection_wait(writer, share, wait);
        break;
    case TL_CAUSE_NETWORK:
        clause = describe_network(writer, share, wait);
        break;
    case TL_CAUSE_CLIENT:
        clause = FORMAT(writer,
                        g_strcmp0(wait->kind == TL_STEP_STAGE ? wait->text : wait->name, TL_CLIENT_SENDS) == 0
                            ? _("%s waiting for its client to send the request")
                            : _("%s waiting for its client to read the response"),
                        share);
        break;
    default:
        clause = FORMAT(writer, _("%s in an await of unknown kind"), share);
    }
    const char *place = wait->kind == TL_STEP_AWAIT ? describe_awaiter(writer) : NULL;
    return place != NULL ? add_awaiter(writer, clause, place) : clause;
}

const char *tl_verdict_describe_activity_await(TlVerdictWriter *writer, const char *clause)
{
    const TlStep *wait = tl_waterfall_get_step(writer->waterfall, writer->waterfall->wait);
    if (wait == NULL || wait->cause != TL_CAUSE_TIMER)
        return clause;
    return FORMAT(writer, _("%s, mostly %s"), clause,
                  add_place(writer, _("awaiting a timer"), describe_awaiter(writer)));
}

static gint64 get_overlap(TlStretch stretch, gint64 start, gint64 end)
{
    return MIN(stretch.end, end) - MAX(stretch.start, start);
}

/* The call that a thread was in for most of a stretch, or else the outermost such wait; or NULL. */
static const TlStep *find_long_step(const TlWaterfall *waterfall, guint32 thread, TlStretch stretch)
{
    const TlStep *wait = NULL;
    for (guint32 number = 1; number <= waterfall->steps->len; number++) {
        const TlStep *step = tl_waterfall_get_step(waterfall, number);
        if (step->start_thread != thread || step->flags & TL_STEP_OFF_PATH ||
            get_overlap(stretch, step->start, step->end) <= (stretch.end - stretch.start) / 2)
            continue;
        if (tl_step_is_call(step) && step->text != NULL)
            return step;
        wait = wait == NULL && step->kind == TL_STEP_WAIT ? step : wait;
    }
    return wait;
}

static TlStackAt find_longest_block(const TlSpanList *track, guint32 thread, TlStretch stretch)
{
    TlStackAt at = {0, thread, stretch.start};
    TlSpanIter iter = tl_span_list_seek(track, stretch.start);
    TlSpan span;
    for (gint64 count = 0, longest = 0;
         count < MAX_SPANS && tl_span_iter_next(&iter, &span) && span.start < stretch.end; count++) {
        if (span.state == TL_SPAN_BLOCKED && get_overlap(stretch, span.start, span.end) > longest) {
            longest = get_overlap(stretch, span.start, span.end);
            at = (TlStackAt){span.stack, thread, span.start};
        }
    }
    return at;
}

/* What a request did with a thread for most of a stretch, in words that follow "was"; or NULL. */
static const char *describe_use(TlVerdictWriter *writer, guint32 number, const TlThreadUse *use, TlStretch stretch)
{
    stretch = (TlStretch){MAX(stretch.start, use->start), MIN(stretch.end, use->end)};
    const TlWaterfall *other = writer->other;
    if (writer->error != NULL || stretch.start >= stretch.end ||
        !tl_waterfall_load(writer->other, writer->requests, tl_requests_get_one(writer->requests, number),
                           &writer->error))
        return NULL;
    const TlSpanList *track = tl_schedule_get_thread_track(writer->requests->schedule, use->thread);
    gint64 totals[TL_N_SPAN_STATES], half = (stretch.end - stretch.start) / 2;
    tl_span_list_get_totals(track, stretch.start, stretch.end, totals);
    const TlStep *step = find_long_step(other, use->thread, stretch);
    if (step != NULL && tl_step_is_call(step))
        return FORMAT(writer, step->kind == TL_STEP_SQL ? _("waiting for the SQL command “%s”") : _("waiting for %s"),
                      tl_verdict_quote(writer, step->text));
    if (step != NULL && step->stack != 0)
        return describe_blocked(writer, step, (TlStackAt){step->stack, use->thread, step->start}, NULL);
    if (step != NULL || totals[TL_SPAN_BLOCKED] > half)
        return describe_blocked(writer, step, find_longest_block(track, use->thread, stretch), NULL);
    if (totals[TL_SPAN_RUNNING] + totals[TL_SPAN_READY] <= half)
        return NULL;
    TlHotMethod hot = tl_stack_names_find_hottest(writer->names, other, other->samples);
    return add_place(writer, _("running"), hot.percent > 50 ? tl_verdict_quote(writer, hot.method) : NULL);
}

/* "GET /stock, which was running in Stock.Count", for the request that had a thread at some time; or NULL. The verdict
 * is then blocked by that request. */
static const char *blame_thread(TlVerdictWriter *writer, const TlThreadUse *use, TlStretch stretch)
{
    guint32 number = use != NULL ? tl_requests_find_by_key(writer->requests, use->request) : 0;
    if (number == 0 || tl_requests_get_one(writer->requests, number) == writer->waterfall->request)
        return NULL;
    writer->verdict.blocked_by = number;
    const char *name = tl_verdict_name_request(writer, number), *doing = describe_use(writer, number, use, stretch);
    return doing != NULL ? FORMAT(writer, _("%s, which was %s"), name, doing) : name;
}

/* The runtime names the owner of a lock. For other waits, and on older runtimes, the thread that ended the wait tells.
 */
static const char *describe_holder(TlVerdictWriter *writer)
{
    const TlWaterfall *waterfall = writer->waterfall;
    const TlStep *wait = tl_waterfall_get_step(waterfall, waterfall->wait);
    TlSpan span = {0};
    if (is_named(wait, TL_WAIT_FOR_SOCKET))
        return NULL;
    tl_span_list_find(tl_schedule_get_thread_track(writer->requests->schedule, waterfall->waiting.thread),
                      waterfall->waiting.time, &span);
    TlStretch stretch = wait != NULL ? (TlStretch){wait->start, wait->end} : (TlStretch){span.start, span.end};
    const TlThreadUse *use = NULL;
    if (waterfall->lock_owner != 0) {
        use = tl_blame_find_thread_use(writer->requests, waterfall->lock_owner, stretch.start);
    } else if (span.state == TL_SPAN_BLOCKED && span.waker != 0 &&
               tl_catalog_get_thread(writer->requests->catalog, span.waker)->process == waterfall->request->process) {
        use = tl_blame_find_thread_use(writer->requests, span.waker, span.end);
        use =
            use != NULL && get_overlap(stretch, use->start, use->end) > (stretch.end - stretch.start) / 2 ? use : NULL;
    }
    const char *holder = blame_thread(writer, use, stretch);
    if (holder != NULL)
        return FORMAT(writer,
                      is_named(wait, TL_WAIT_FOR_LOCK) ? _("the lock was held by %s") : _("the wait was ended by %s"),
                      holder);
    if (waterfall->lock_owner == 0 || use != NULL)
        return NULL;
    const TlSpanList *track = tl_schedule_get_thread_track(writer->requests->schedule, waterfall->lock_owner);
    g_autofree char *tid = g_strdup_printf(
        "%" G_GINT64_FORMAT, tl_catalog_get_thread(writer->requests->catalog, waterfall->lock_owner)->tid);
    const char *clause = FORMAT(writer, _("the lock was held by thread %s"), tid);
    gboolean stayed_blocked = tl_span_list_find(track, stretch.start, &span) && span.state == TL_SPAN_BLOCKED &&
                              get_overlap(stretch, span.start, span.end) > (stretch.end - stretch.start) / 2;
    return stayed_blocked ? FORMAT(writer, _("%s, which was %s"), clause,
                                   describe_blocked(writer, NULL,
                                                    (TlStackAt){span.stack, waterfall->lock_owner, span.start}, NULL))
                          : clause;
}

/* A route, or a method outside any request, that had threads of the pool. */
typedef struct {
    guint n_visits;
    guint32 route;
    const char *method;     /* outside requests */
    const TlThreadUse *use; /* the longest of the route */
} PoolHolder;

typedef struct {
    TlVerdictWriter *writer;
    GArray *holders; /* PoolHolder */
} PoolScan;

static void count_pool_thread(guint32 thread, gint64 time, gpointer data)
{
    const PoolScan *scan = data;
    const TlRequests *requests = scan->writer->requests;
    PoolHolder found = {.use = tl_blame_find_thread_use(requests, thread, time)};
    guint32 number = found.use != NULL ? tl_requests_find_by_key(requests, found.use->request) : 0;
    TlSpan span;
    if (number != 0)
        found.route = tl_requests_get_one(requests, number)->route;
    else if (tl_span_list_find(tl_schedule_get_thread_track(requests->schedule, thread), time, &span) &&
             span.state != TL_SPAN_RUNNING)
        found.method = tl_stack_names_get(scan->writer->names, (TlStackAt){span.stack, thread, span.start})->caller;
    if (number == 0 && found.method == NULL)
        return;
    PoolHolder *holders = (PoolHolder *)scan->holders->data;
    guint at = 0;
    while (at < scan->holders->len && (holders[at].route != found.route || holders[at].method != found.method))
        at++;
    if (at == scan->holders->len)
        holders = (PoolHolder *)g_array_append_val(scan->holders, found)->data;
    holders[at].n_visits++;
    if (number != 0 && found.use->end - found.use->start > holders[at].use->end - holders[at].use->start)
        holders[at].use = found.use;
}

static int compare_holders(gconstpointer first, gconstpointer second)
{
    const PoolHolder *a = first, *b = second;
    return (a->n_visits < b->n_visits) - (a->n_visits > b->n_visits);
}

static const char *describe_pool_holder(TlVerdictWriter *writer, const PoolHolder *holder)
{
    if (holder->method != NULL)
        return FORMAT(writer, _("%s, outside any request"), tl_verdict_quote(writer, holder->method));
    guint32 number = tl_requests_find_by_key(writer->requests, holder->use->request);
    if (writer->verdict.blocked_by == 0 && tl_requests_get_one(writer->requests, number) != writer->waterfall->request)
        writer->verdict.blocked_by = number;
    const char *name = tl_verdict_name_request(writer, number);
    const char *doing = describe_use(writer, number, holder->use, (TlStretch){holder->use->start, holder->use->end});
    return doing != NULL ? FORMAT(writer, _("%s, which was %s"), name, doing) : name;
}

static const char *describe_pool_holders(TlVerdictWriter *writer)
{
    const TlWaterfall *waterfall = writer->waterfall;
    if (waterfall->pool_wait.end - waterfall->pool_wait.start < MIN_BLAMED_POOL_WAIT)
        return NULL;
    g_autoptr(GArray) holders = g_array_new(FALSE, FALSE, sizeof(PoolHolder));
    guint n_visits;
    double n_threads = tl_blame_sample_pool(writer->requests, waterfall->request->process, waterfall->pool_wait,
                                            count_pool_thread, &(PoolScan){writer, holders}, &n_visits);
    g_array_sort(holders, compare_holders);
    const char *clause = NULL;
    for (guint i = 0; i < MIN(holders->len, MAX_NAMED_HOLDERS); i++) {
        const PoolHolder *holder = &g_array_index(holders, PoolHolder, i);
        if (holder->n_visits * 100 < n_visits * MIN_POOL_PERCENT)
            break;
        guint held = MAX((guint)(n_threads * holder->n_visits / n_visits + 0.5), 1);
        const char *who = describe_pool_holder(writer, holder);
        if (i == 0 && holder->method != NULL)
            writer->verdict.culprit = holder->method;
        else if (i == 0 && writer->verdict.blocked_by != 0)
            writer->verdict.culprit = tl_verdict_name_request(writer, writer->verdict.blocked_by);
        clause =
            i == 0 ? FORMAT(writer,
                            ngettext("%s of the pool's %s threads was held by %s",
                                     "%s of the pool's %s threads were held by %s", held),
                            format_count(writer, held), format_count(writer, MAX((guint)(n_threads + 0.5), held)), who)
                   : FORMAT(writer, _("%s, and %s by %s"), clause, format_count(writer, held), who);
    }
    return clause;
}

static const char *describe_waker(TlVerdictWriter *writer)
{
    const TlStep *wait = tl_waterfall_get_step(writer->waterfall, writer->waterfall->wait);
    guint32 number = writer->verdict.blocked_by = tl_requests_find_by_key(writer->requests, writer->waterfall->waker);
    const char *method = wait != NULL && wait->cause == TL_CAUSE_QUEUE && wait->text != NULL
                             ? tl_verdict_quote(writer, wait->text)
                             : NULL;
    const char *who = number != 0 ? add_place(writer, tl_verdict_name_request(writer, number), method) : method;
    return who != NULL ? FORMAT(writer, _("the wait was ended by %s"), who) : NULL;
}

/* The thread that needs a collection is the one that suspends the others. */
static const char *describe_collector(TlVerdictWriter *writer)
{
    const TlRequest *request = writer->waterfall->request;
    guint count;
    const TlGcPause *pauses = get_pauses(writer, &count), *longest = pauses;
    for (guint i = 1; i < count; i++)
        longest = pauses[i].end - pauses[i].start > longest->end - longest->start ? &pauses[i] : longest;
    const TlThreadUse *use = count > 0 && !exceeds_pauses(writer)
                                 ? tl_blame_find_thread_use(writer->requests, longest->thread, longest->start)
                                 : NULL;
    guint32 number = use != NULL ? tl_requests_find_by_key(writer->requests, use->request) : 0;
    if (number == 0 || tl_requests_get_one(writer->requests, number) == request)
        return NULL;
    writer->verdict.blocked_by = number;
    return FORMAT(writer, _("the longest collection was started by %s"), tl_verdict_name_request(writer, number));
}

const char *tl_verdict_describe_blame(TlVerdictWriter *writer)
{
    switch (writer->waterfall->request->cause) {
    case TL_CAUSE_BLOCKED:
        return describe_holder(writer);
    case TL_CAUSE_THREAD_POOL:
        return describe_pool_holders(writer);
    case TL_CAUSE_QUEUE:
    case TL_CAUSE_CONNECTION_WAIT:
        return describe_waker(writer);
    case TL_CAUSE_GC:
        return describe_collector(writer);
    default:
        return NULL;
    }
}
