/* A sentence is made of clauses, joined by semicolons: how it failed, what the trace lacks of it, where most of its
 * time went, where much of the rest did, what held it up, and what is usual. */
#include "analysis/requests/verdict.h"

#include "analysis/requests/failures/failures.h"
#include "analysis/requests/path/clauses.h"
#include "base/bounds.h"
#include "base/text.h"
#include "base/units.h"
#include "facts/bindings.h"

#define MAX_QUOTED 120 /* characters */
#define MANY_EXCEPTIONS 100
#define MAX_SERVICES 3 /* that a verdict follows a call through */

TlVerdictWriter *tl_verdict_writer_new(TlTrace *trace, const TlTask *task, GError **error)
{
    const TlRequests *requests = tl_requests_get(trace, task, error);
    TlStackNames *names = requests != NULL ? tl_stack_names_new(trace, NULL, task, error) : NULL;
    if (names == NULL)
        return NULL;
    TlVerdictWriter writer = {
        .trace = tl_trace_ref(trace),
        .requests = requests,
        .names = names,
        .waterfall = tl_waterfall_new_empty(),
        .other = tl_waterfall_new_empty(),
        .sentence = g_string_new(NULL),
        .pieces = g_ptr_array_new_with_free_func(g_free),
    };
    return g_memdup2(&writer, sizeof writer);
}

void tl_verdict_writer_free(TlVerdictWriter *writer)
{
    if (writer == NULL)
        return;
    g_strfreev(writer->throw_stack);
    tl_stack_names_free(writer->names);
    tl_verdict_writer_free(writer->callee);
    tl_waterfall_free(writer->waterfall);
    tl_waterfall_free(writer->other);
    g_string_free(writer->sentence, TRUE);
    g_ptr_array_unref(writer->pieces);
    tl_trace_unref(writer->trace);
    g_free(writer);
}

TlStackNames *tl_verdict_writer_get_names(const TlVerdictWriter *writer)
{
    return writer->names;
}

const TlRequests *tl_verdict_writer_get_requests(const TlVerdictWriter *writer)
{
    return writer->requests;
}

/* 2,004 or 12.3 or 0.085: a duration as sentences give it, without its unit. */
static char *dup_ms(gint64 ns)
{
    if (ns >= 100 * TL_NS_PER_MS)
        return tl_text_dup_count((guint64)((ns + TL_NS_PER_MS / 2) / TL_NS_PER_MS));
    GString *text = g_string_new(NULL);
    tl_time_append_ms(text, ns, ns >= TL_NS_PER_MS ? 1 : 3);
    while (text->str[text->len - 1] == '0')
        g_string_truncate(text, text->len - 1);
    if (text->str[text->len - 1] == '.')
        g_string_truncate(text, text->len - 1);
    return g_string_free(text, FALSE);
}

const char *tl_verdict_format_ms(TlVerdictWriter *writer, gint64 ns)
{
    return tl_verdict_keep(writer, dup_ms(ns));
}

const char *tl_verdict_quote(TlVerdictWriter *writer, const char *text)
{
    GString *line = g_string_new(NULL);
    for (guint length = 0; *text != '\0' && length < MAX_QUOTED; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        gboolean is_blank = g_unichar_isspace(character) || g_unichar_iscntrl(character);
        if (is_blank && (line->len == 0 || line->str[line->len - 1] == ' '))
            continue;
        g_string_append_unichar(line, is_blank ? ' ' : character);
        length++;
    }
    if (*text != '\0')
        g_string_append(line, "…");
    return tl_verdict_keep(writer, g_strchomp(g_string_free(line, FALSE)));
}

static void add_clause(TlVerdictWriter *writer, const char *clause)
{
    if (clause != NULL)
        g_string_append(g_string_append(writer->sentence, writer->sentence->len > 0 ? _("; ") : ""), clause);
}

static const char *describe_failure(TlVerdictWriter *writer)
{
    const TlRequest *request = writer->waterfall->request;
    if (request->outcome != TL_OUTCOME_FAILURE)
        return NULL;
    const char *status = request->substatus != 0 ? FORMAT(writer, "%u.%u", request->status, request->substatus)
                                                 : FORMAT(writer, "%u", request->status);
    const char *clause = request->status >= 400 ? FORMAT(writer, _("failed with status %s"), status) : _("failed");
    if (writer->waterfall->failed_in != NULL)
        clause = FORMAT(writer, request->status >= 400 ? _("%s, set by %s") : _("%s in %s"), clause,
                        tl_verdict_quote(writer, writer->waterfall->failed_in));
    if (writer->verdict.exception != NULL)
        return FORMAT(writer, _("%s, after “%s”"), clause, tl_verdict_quote(writer, writer->verdict.exception));
    if (request->flags & TL_REQUEST_ABORTED && writer->waterfall->failed_in == NULL)
        return FORMAT(writer, _("%s, after an unhandled exception that was not recorded"), clause);
    return clause;
}

static gboolean is_only_in_log_files(const TlRequest *request)
{
    return !(request->layers & ~TL_LOG_FILE_LAYERS) && request->layers != 0;
}

/* IIS logs the status that it meant to send, and beside it the error that ended the sending. */
static const char *describe_broken_connection(TlVerdictWriter *writer)
{
    static const guint32 errors[] = {64, 121, 995, 1236}; /* reset, timed out, cancelled, aborted by the server */
    const TlRequest *request = writer->waterfall->request;
    for (guint i = 0; !(request->flags & TL_REQUEST_ABORTED) && i < G_N_ELEMENTS(errors); i++)
        if (request->win32_status == errors[i])
            return FORMAT(writer, _("the connection broke before the whole response was sent (Win32 status %u)"),
                          errors[i]);
    return NULL;
}

static const char *describe_gaps(const TlRequest *request)
{
    if (is_only_in_log_files(request) && request->flags & TL_REQUEST_NO_START)
        return request->flags & TL_REQUEST_ABORTED ? NULL : _("the log does not say how long it took");
    if (request->flags & TL_REQUEST_NO_START && request->flags & TL_REQUEST_NO_END)
        return _("the trace lacks both its start and its end");
    if (request->flags & TL_REQUEST_NO_START)
        return _("the trace lacks its start");
    if (request->flags & TL_REQUEST_UNPAIRED)
        return _("its end cannot be told from those of the requests that it overlapped");
    return request->flags & TL_REQUEST_NO_END ? _("the trace lacks its end") : NULL;
}

/* It can have a duration all the same, from the context that a slice keeps. */
static const char *describe_outside(TlVerdictWriter *writer)
{
    const TlRequest *request = writer->waterfall->request;
    gboolean before = request->seen.start > request->start, after = request->seen.end < request->end;
    const char *clause = before && after ? _("it began before and ended after the time that the trace covers")
                         : before        ? _("it began before the time that the trace covers")
                         : after         ? _("it ended after the time that the trace covers")
                                         : NULL;
    if (after && request->flags & TL_REQUEST_NO_END)
        clause = _("it reaches beyond the time that the trace covers");
    if (clause == NULL || tl_request_get_duration(request) == TL_NO_TIME)
        return clause;
    return FORMAT(writer, _("%s, and took %s ms in all"), clause,
                  tl_verdict_format_ms(writer, tl_request_get_duration(request)));
}

static const char *describe_doubts(const TlVerdictWriter *writer)
{
    const TlRequest *request = writer->waterfall->request;
    if (writer->requests->lacks_events)
        return _("this saved selection lacks some of the trace's events, so the true cause may be another");
    if (request->flags & TL_REQUEST_SHARED_ID)
        return _("another request had the same id at the time, so the two may be confused");
    if (writer->waterfall->lacks_tasks)
        return _("the recorder had paused the events of awaits, to keep its cost low");
    if (request->flags & TL_REQUEST_TRUNCATED)
        return _("it has too many steps for all to be counted");
    return request->flags & TL_REQUEST_LOSSY ? _("some of its events may be among those that the trace lost") : NULL;
}

/* "HttpHandler of ManagedPipelineHandler". */
static const char *describe_step(TlVerdictWriter *writer, const TlStep *step)
{
    const TlStep *module = step;
    while (module != NULL && module->kind != TL_STEP_MODULE)
        module = tl_waterfall_get_step(writer->waterfall, module->parent);
    if (step->kind == TL_STEP_QUEUE)
        return FORMAT(writer, _("the %s"), step->name);
    if (step->kind == TL_STEP_STAGE && module != NULL)
        return FORMAT(writer, _("%s of %s"), tl_verdict_quote(writer, step->name),
                      tl_verdict_quote(writer, module->name));
    return tl_verdict_quote(writer, step->name);
}

/* Adds what is usual for a step, or for calls. */
static const char *describe_usual(TlVerdictWriter *writer, const char *clause, guint count)
{
    gint64 usual = writer->waterfall->request->usual;
    if (usual == TL_NO_TIME)
        return clause;
    const char *route = tl_requests_get_route(writer->requests, writer->waterfall->request->route)->text;
    if (usual == 0 && route != NULL && strchr(route, '{') != NULL)
        return FORMAT(writer, _("%s, where this route usually spends no time"), clause);
    if (usual == 0)
        return FORMAT(writer, _("%s, where this URL usually spends no time"), clause);
    return FORMAT(writer, count == 1 ? _("%s, which usually takes %s ms") : _("%s, which usually take %s ms in all"),
                  clause, tl_verdict_format_ms(writer, usual));
}

static const char *describe_calls(TlVerdictWriter *writer, const char *share, const TlStep *longest)
{
    guint count = 0;
    for (guint32 number = 1; number <= writer->waterfall->steps->len; number++) {
        const TlStep *step = tl_waterfall_get_step(writer->waterfall, number);
        count += step->kind == longest->kind && (!(step->flags & TL_STEP_OFF_PATH) || step->own > 0);
    }
    gboolean is_sql = longest->kind == TL_STEP_SQL;
    const char *text = longest->text != NULL ? tl_verdict_quote(writer, longest->text) : NULL, *clause;
    writer->verdict.culprit = longest->text;
    if (count == 1 && text != NULL)
        clause =
            FORMAT(writer, is_sql ? _("%s in the SQL command “%s”") : _("%s in an outgoing call to %s"), share, text);
    else if (count == 1)
        clause = FORMAT(writer, is_sql ? _("%s in a SQL command") : _("%s in an outgoing call"), share);
    else
        clause = FORMAT(writer,
                        is_sql ? ngettext("%s in %s SQL command", "%s in %s SQL commands", count)
                               : ngettext("%s in %s outgoing call", "%s in %s outgoing calls", count),
                        share, tl_verdict_keep(writer, tl_text_dup_count(count)));
    clause = describe_usual(writer, clause, count);
    if (count == 1 || text == NULL)
        return clause;
    return FORMAT(writer, _("%s; the longest, “%s”, took %s ms"), clause, text,
                  tl_verdict_format_ms(writer, longest->end - longest->start));
}

static const char *describe_hot_method(TlVerdictWriter *writer, const char *clause)
{
    const TlWaterfall *waterfall = writer->waterfall;
    TlHotMethod hot = waterfall->has_wall_samples
                          ? (TlHotMethod){0}
                          : tl_stack_names_find_hottest(writer->names, waterfall, waterfall->samples);
    if (hot.method == NULL)
        return clause;
    if (waterfall->request->cause == TL_CAUSE_CPU)
        writer->verdict.culprit = hot.method;
    const char *place = tl_verdict_describe_call(writer, hot.api, hot.method);
    return hot.percent > 50 ? FORMAT(writer, _("%s, mostly in %s"), clause, place)
                            : FORMAT(writer, _("%s, with %u%% of its samples in %s"), clause, hot.percent, place);
}

static const char *describe_cpu(TlVerdictWriter *writer, const char *share)
{
    gboolean is_estimate = writer->waterfall->basis == TL_BASIS_SAMPLES;
    return describe_hot_method(
        writer, FORMAT(writer, is_estimate ? _("%s on a CPU, as samples estimate it") : _("%s on a CPU"), share));
}

/* Exceptions cost CPU time, and heavy allocation costs that and collections. */
static const char *describe_exceptions(TlVerdictWriter *writer)
{
    const TlWaterfall *waterfall = writer->waterfall;
    guint count = 0;
    for (guint32 number = 1; number <= waterfall->steps->len; number++)
        count += tl_waterfall_get_step(waterfall, number)->kind == TL_STEP_EXCEPTION;
    if (count < MANY_EXCEPTIONS)
        return NULL;
    return FORMAT(writer,
                  ngettext("it threw %s exception, the last a %s", "it threw %s exceptions, the last a %s", count),
                  tl_verdict_keep(writer, tl_text_dup_count(count)),
                  tl_verdict_quote(writer, tl_waterfall_get_step(waterfall, waterfall->exception)->name));
}

static const char *describe_allocations(TlVerdictWriter *writer)
{
    const TlWaterfall *waterfall = writer->waterfall;
    TlHotMethod hot = tl_stack_names_find_hottest(writer->names, waterfall, waterfall->allocations);
    if (hot.total == 0)
        return NULL;
    const char *size = tl_verdict_keep(writer, tl_size_dup_text(hot.total << 10));
    if (hot.method == NULL || hot.percent <= 50)
        return FORMAT(writer, _("it allocated about %s"), size);
    if (waterfall->request->cause == TL_CAUSE_GC && writer->verdict.blocked_by == 0)
        writer->verdict.culprit = hot.method;
    return FORMAT(writer, _("it allocated about %s, mostly in %s"), size, tl_verdict_quote(writer, hot.method));
}

static const char *describe_unexplained(TlVerdictWriter *writer, const char *share)
{
    const TlWaterfall *waterfall = writer->waterfall;
    if (is_only_in_log_files(waterfall->request))
        return FORMAT(writer, _("it took %s ms, and a log does not say where"),
                      tl_verdict_format_ms(writer, waterfall->request->end - waterfall->request->start));
    const char *clause = FORMAT(writer, _("the trace does not explain %s"), share);
    gint64 on_threads = 0;
    for (guint i = 0; i < waterfall->intervals->len && on_threads < TL_MAX_TIME; i++)
        on_threads += g_array_index(waterfall->intervals, TlThreadInterval, i).end -
                      g_array_index(waterfall->intervals, TlThreadInterval, i).start;
    gboolean held_a_thread =
        on_threads > waterfall->split[TL_CAUSE_UNEXPLAINED] / 2 && waterfall->basis != TL_BASIS_SWITCHES;
    TlHotMethod hot = held_a_thread && waterfall->has_wall_samples
                          ? tl_stack_names_find_hottest(writer->names, waterfall, waterfall->samples)
                          : (TlHotMethod){0};
    if (hot.method == NULL || hot.percent <= 50)
        return clause;
    writer->verdict.culprit = hot.method;
    return FORMAT(writer, _("%s, though its thread was mostly sampled in %s, running or not"), clause,
                  tl_verdict_quote(writer, hot.method));
}

/* Where the call's server is traced too, its request tells the rest. */
static const char *describe_callee(TlVerdictWriter *writer, const char *clause, const TlStep *call)
{
    guint32 number = tl_requests_find_callee(writer->requests, writer->waterfall->request, call);
    if (number == 0 || writer->n_callers == MAX_SERVICES)
        return clause;
    if (writer->callee == NULL && (writer->callee = tl_verdict_writer_new(writer->trace, NULL, &writer->error)) == NULL)
        return clause;
    writer->callee->n_callers = writer->n_callers + 1;
    const TlVerdict *verdict = tl_verdict_writer_write(writer->callee, number, &writer->error);
    if (verdict == NULL || writer->callee->cause_clause == NULL)
        return clause;
    writer->verdict.blocked_by = number;
    const char *process = tl_catalog_get_process(writer->requests->catalog, verdict->waterfall->request->process)->name;
    const char *title = tl_verdict_name_request(writer, number);
    return FORMAT(writer, _("%s; that was served as %s: %s"), clause,
                  process != NULL ? FORMAT(writer, _("%s in %s"), title, tl_verdict_quote(writer, process)) : title,
                  writer->callee->cause_clause);
}

static const char *describe_cause(TlVerdictWriter *writer)
{
    const TlWaterfall *waterfall = writer->waterfall;
    const TlRequest *request = waterfall->request;
    const TlStep *step = tl_waterfall_get_step(waterfall, waterfall->culprit);
    gboolean is_named = request->cause == TL_CAUSE_MODULE || request->cause == TL_CAUSE_ACTIVITY;
    gint64 time = is_named ? waterfall->culprit_time : waterfall->split[request->cause] - writer->other_waits.time;
    const char *share = FORMAT(
        writer,
        tl_request_lacks_start(request) || tl_request_lacks_end(request) ? _("%s of the %s ms seen") : _("%s of %s ms"),
        tl_verdict_format_ms(writer, time), tl_verdict_format_ms(writer, request->seen.end - request->seen.start));
    const char *clause;
    switch (request->cause) {
    case TL_CAUSE_MODULE:
    case TL_CAUSE_ACTIVITY:
        clause = describe_usual(writer, FORMAT(writer, _("%s in %s"), share, describe_step(writer, step)), 1);
        clause = tl_verdict_describe_activity_await(writer, clause);
        writer->verdict.culprit = step->name;
        return clause;
    case TL_CAUSE_SQL:
    case TL_CAUSE_OUTGOING_CALL:
        return describe_callee(writer, describe_calls(writer, share, step), step);
    case TL_CAUSE_CPU:
        clause = describe_cpu(writer, share);
        break;
    case TL_CAUSE_CPU_WAIT:
        return FORMAT(writer, _("%s waiting for a CPU"), share);
    case TL_CAUSE_UNEXPLAINED:
        return describe_unexplained(writer, share);
    case TL_CAUSE_THREAD_POOL:
        if (step != NULL && step->cause == TL_CAUSE_THREAD_POOL)
            return FORMAT(writer, _("%s in %s"), share, describe_step(writer, step));
        return tl_verdict_describe_wait(writer, share);
    default:
        clause = tl_verdict_describe_wait(writer, share);
    }
    if (step == NULL || request->cause == TL_CAUSE_GC || request->cause == TL_CAUSE_CONNECTION_WAIT ||
        waterfall->culprit_time <= waterfall->split[request->cause] / 2)
        return clause;
    return FORMAT(writer, _("%s, during %s"), clause,
                  tl_step_is_call(step) && step->text != NULL ? tl_verdict_quote(writer, step->text)
                                                              : describe_step(writer, step));
}

static const char *describe_rest(TlVerdictWriter *writer)
{
    static const char *const places[TL_N_CAUSES] = {
        N_("in modules"),
        N_("in activities"),
        N_("in SQL"),
        N_("in outgoing calls"),
        N_("on a CPU"),
        N_("blocked"),
        N_("waiting for a CPU"),
        N_("in garbage collection pauses"),
        N_("awaiting timers"),
        N_("awaiting other code"),
        N_("waiting for a connection"),
        N_("awaiting the network"),
        N_("waiting for its client"),
        N_("waiting for a pool thread"),
        N_("in JIT compilation"),
        N_("stopped by the CPU quota"),
        N_("in awaits"),
        N_("unexplained"),
    };
    const TlWaterfall *waterfall = writer->waterfall;
    const TlRequest *request = waterfall->request;
    gint64 rest[TL_N_CAUSES];
    memcpy(rest, waterfall->split, sizeof rest);
    const TlOtherWaits *others = &writer->other_waits;
    rest[request->cause] =
        request->cause <= TL_CAUSE_ACTIVITY ? rest[request->cause] - waterfall->culprit_time : others->time;
    TlCause next = 0;
    for (TlCause cause = 1; cause < TL_N_CAUSES; cause++)
        next = rest[cause] > rest[next] ? cause : next;
    if (rest[next] == 0 ||
        rest[next] < (request->seen.end - request->seen.start + waterfall->queued_for_pool) / 100 * NOTABLE_PERCENT)
        return NULL;
    const char *place = next != request->cause    ? _(places[next])
                        : others->place != NULL   ? others->place
                        : next == TL_CAUSE_MODULE ? _("in other modules")
                                                  : _("in other activities");
    const char *clause = FORMAT(writer, _("another %s ms %s"), tl_verdict_format_ms(writer, rest[next]), place);
    return next == TL_CAUSE_CPU ? describe_hot_method(writer, clause) : clause;
}

static const char *describe_queue_time(TlVerdictWriter *writer)
{
    const TlRequest *request = writer->waterfall->request;
    if (writer->waterfall->queued_for_pool <= (request->end - request->start) / 100 * NOTABLE_PERCENT ||
        request->cause == TL_CAUSE_THREAD_POOL)
        return NULL;
    return FORMAT(writer,
                  writer->waterfall->queued_is_bound ? _("it had waited up to %s ms before its handler began")
                                                     : _("it had waited %s ms before its handler began"),
                  tl_verdict_format_ms(writer, request->queued));
}

static const char *describe_median(TlVerdictWriter *writer)
{
    const TlRequest *request = writer->waterfall->request;
    const TlRequestRoute *route = tl_requests_get_route(writer->requests, request->route);
    if (route->n_timed < TL_MIN_FOR_MEDIAN || request->usual != TL_NO_TIME)
        return NULL;
    return FORMAT(writer,
                  strchr(route->text, '{') != NULL ? _("this route usually takes %s ms")
                                                   : _("this URL usually takes %s ms"),
                  tl_verdict_format_ms(writer, route->median));
}

static const char *find_what_to_collect(TlVerdictWriter *writer)
{
    const TlWaterfall *waterfall = writer->waterfall;
    const TlRequest *request = waterfall->request;
    gboolean is_core = (request->layers & TL_CORE_LAYERS) != 0, has_modules = FALSE;
    for (guint32 number = 1; number <= waterfall->steps->len; number++)
        has_modules |= tl_waterfall_get_step(waterfall, number)->kind == TL_STEP_MODULE;

    if (is_only_in_log_files(request))
        return request->flags & TL_REQUEST_ABORTED ? NULL
               : request->flags & TL_REQUEST_NO_START
                   ? _("next time log the field time-taken too")
                   : FORMAT(
                         writer,
                         _("to see where the time goes, turn on Failed Request Tracing, or collect IIS's events (%s)"),
                         tl_bindings_get_advice("iis"));
    if (request->flags & TL_REQUEST_UNPAIRED)
        return FORMAT(writer, _("next time collect activity ids too (%s)"), tl_bindings_get_advice("activity-ids"));
    if (request->flags & TL_REQUEST_NO_START && request->start == request->end)
        return request->flags & TL_REQUEST_LOSSY ? _("next time collect with larger buffers")
                                                 : _("next time start collecting earlier");
    if (request->cause == TL_CAUSE_CPU && (waterfall->samples->len == 0 || waterfall->has_wall_samples) &&
        waterfall->split[TL_CAUSE_CPU] > 10 * TL_NS_PER_MS)
        return _("next time collect CPU samples with stacks too");
    if (request->cause == TL_CAUSE_BLOCKED && waterfall->waiting.stack == 0)
        return _("next time collect the stacks of context switches too");
    if (request->cause == TL_CAUSE_AWAIT && !waterfall->lacks_tasks && !writer->requests->has_pool_events)
        return _("next time collect the events of tasks and of the thread pool too (--profile=web)");
    if (request->cause > TL_CAUSE_ACTIVITY && request->cause != TL_CAUSE_UNEXPLAINED)
        return NULL;
    if (!(request->layers & ~(TL_LAYER_BIT(TL_LAYER_HTTP_SYS) | TL_LOG_LAYERS)))
        return FORMAT(writer, _("next time collect the server's own events too (%s, or %s)"),
                      tl_bindings_get_advice("iis"), tl_bindings_get_advice("aspnet-core"));
    if (!is_core && !has_modules)
        return FORMAT(writer, _("next time collect module notifications too (%s)"),
                      tl_bindings_get_advice("iis-modules"));
    if (waterfall->basis != TL_BASIS_SWITCHES)
        return is_core ? _("next time collect context switches and CPU samples too (--profile=web, or PerfView's "
                           "/ThreadTime)")
                       : _("next time collect context switches and CPU samples too (PerfView's /ThreadTime)");
    if (is_core && !waterfall->follows_awaits)
        return FORMAT(writer, _("next time collect awaits too (%s)"), tl_bindings_get_advice("awaits"));
    return request->cause == TL_CAUSE_UNEXPLAINED && !waterfall->lacks_tasks
               ? _("next time collect the EventSource of what it waits for, or give that Start and Stop events")
               : NULL;
}

/* What a selection lacks may well have been collected. */
static const char *find_advice(TlVerdictWriter *writer)
{
    const TlRequest *request = writer->waterfall->request;
    if (writer->requests->lacks_events)
        return _("this saved selection lacks some of the events, so open the original trace");
    if (request->cause == TL_CAUSE_UNEXPLAINED && request->seen.start == request->seen.end &&
        request->start < request->end)
        return NULL;
    const char *advice = find_what_to_collect(writer);
    return advice != NULL && writer->requests->may_lack_events
               ? _("this saved selection may lack the events that tell more, so open the original trace")
               : advice;
}

/* Capitalised, and with a full stop. */
static const char *finish_sentence(TlVerdictWriter *writer, const char *clauses)
{
    char first[8] = {0};
    g_unichar_to_utf8(g_unichar_totitle(g_utf8_get_char(clauses)), first);
    return FORMAT(writer, _("%s."), FORMAT(writer, "%s%s", first, g_utf8_next_char(clauses)));
}

static const char *const *list_waiting_methods(TlVerdictWriter *writer)
{
    const GArray *awaiters = writer->waterfall->awaiters;
    if (awaiters->len == 0)
        return tl_stack_names_get(writer->names, writer->waterfall->waiting)->frames;
    const char **methods = g_new0(const char *, awaiters->len + 1);
    for (guint i = 0; i < awaiters->len; i++)
        methods[i] = g_array_index(awaiters, TlMethodName, i).name;
    g_ptr_array_add(writer->pieces, methods);
    return methods;
}

const TlVerdict *tl_verdict_writer_write(TlVerdictWriter *writer, guint32 number, GError **error)
{
    TlWaterfall *waterfall = writer->waterfall;
    if (!tl_waterfall_load_whole(waterfall, writer->requests, number, error))
        return NULL;
    const TlRequest *request = waterfall->request;
    g_ptr_array_set_size(writer->pieces, 0);
    g_string_truncate(writer->sentence, 0);
    writer->verdict = (TlVerdict){waterfall};
    writer->cause_clause = NULL;
    const TlStep *thrown = tl_waterfall_get_step(waterfall, waterfall->exception);
    if (thrown != NULL)
        writer->verdict.exception =
            thrown->text != NULL ? FORMAT(writer, "%s: %s", thrown->name, thrown->text) : thrown->name;

    const char *advice = find_advice(writer);
    gboolean has_time = request->seen.end > request->seen.start;
    add_clause(writer, describe_failure(writer));
    add_clause(writer, describe_gaps(request));
    add_clause(writer, describe_outside(writer));
    if (has_time || tl_request_get_duration(request) == 0) {
        writer->other_waits = tl_verdict_measure_other_waits(writer);
        writer->cause_clause = has_time ? describe_cause(writer) : _("it took no time that the trace can measure");
        const char *blame = tl_verdict_describe_blame(writer);
        if (blame != NULL)
            writer->cause_clause = FORMAT(writer, "%s%s%s", writer->cause_clause, _("; "), blame);
        add_clause(writer, writer->cause_clause);
        add_clause(writer, describe_rest(writer));
        if (request->cause == TL_CAUSE_CPU || request->cause == TL_CAUSE_GC || request->cause == TL_CAUSE_CPU_WAIT) {
            add_clause(writer, describe_exceptions(writer));
            add_clause(writer, describe_allocations(writer));
        }
        add_clause(writer, describe_queue_time(writer));
        add_clause(writer, describe_median(writer));
        add_clause(writer, describe_doubts(writer));
    }
    add_clause(writer, describe_broken_connection(writer));
    if (request->layers & TL_LAYER_BIT(TL_LAYER_HTTP_ERROR_LOG))
        add_clause(writer, tl_request_explain_status(request));
    else if (request->substatus != 0 && tl_request_explain_status(request) != NULL)
        add_clause(writer, FORMAT(writer, _("its status means that %s"), tl_request_explain_status(request)));
    writer->verdict.sentence = finish_sentence(writer, writer->sentence->str);
    writer->verdict.advice = advice != NULL ? finish_sentence(writer, advice) : NULL;
    g_strfreev(writer->throw_stack);
    writer->verdict.throw_stack = writer->throw_stack = tl_waterfall_dup_throw_stack(waterfall, writer->names);
    writer->verdict.stack = list_waiting_methods(writer);
    if (writer->error == NULL)
        return &writer->verdict;
    g_propagate_error(error, g_steal_pointer(&writer->error));
    return NULL;
}

char *tl_requests_dup_advice(TlTrace *trace, const TlTask *task)
{
    const TlRequests *requests = tl_requests_get(trace, task, NULL);
    const GArray *slowest = requests != NULL && !requests->lacks_events ? requests->slowest : NULL;
    g_autoptr(TlVerdictWriter) writer = NULL;
    for (guint i = 0; slowest != NULL && i < slowest->len; i++) {
        guint32 number = (guint32)g_array_index(slowest, TlSlowRequest, i).number;
        if (tl_requests_get_one(requests, number)->cause < TL_CAUSE_AWAIT)
            continue;
        if (writer == NULL && (writer = tl_verdict_writer_new(trace, task, NULL)) == NULL)
            return NULL;
        const TlVerdict *verdict = tl_verdict_writer_write(writer, number, NULL);
        if (verdict != NULL && verdict->advice != NULL)
            return g_strdup(verdict->advice);
    }
    return NULL;
}
