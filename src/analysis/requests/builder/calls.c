/* SQL commands and outgoing HTTP calls, inside requests or not. */
#include "analysis/requests/builder/builder.h"

#include "base/bounds.h"

/* Reading a body takes at least this many nested async methods, where a plain delay takes one. */
#define MIN_BODY_AWAIT_DEPTH 3

static guint64 get_library(TlBuilder *builder)
{
    guint64 library = tl_pair_key_add_value(0, tl_builder_get_value(builder, TL_MEMBER_LIBRARY));
    return library != 0 ? library : builder->rule->family;
}

/* `command` is the key that the library gives the call, or 0. */
static TlPairKey get_call_key(TlBuilder *builder, guint64 command)
{
    const TlPairOrigin *origin = &builder->origin;
    guint64 shared = command != 0 ? command : origin->id != 0 ? origin->id : origin->thread;
    /* A command object runs one command at a time. Without a key or an id, calls of a thread cannot be told apart. */
    TlPairKey key = {
        .key = tl_pair_key_add(get_library(builder), shared),
        .tag = origin->thread,
        .is_exclusive = command != 0 || origin->id == 0,
    };
    if (builder->rule->pair->stops_outside) {
        key.fallback = tl_pair_rule_get_key(builder->rule->pair, origin, tl_builder_decode(builder)).fallback;
        key.id = key.fallback != 0 ? origin->id : 0;
    }
    return key;
}

/* Npgsql's commands that run at once in one request all stop with the request's id. The one that stops is the one whose
 * code last ran on that thread. */
void tl_builder_note_call_event(TlBuilder *builder)
{
    TlPair *call = tl_pairer_find_by_id(builder->pairer, builder->origin.id);
    if (call != NULL) {
        call->tag = builder->origin.thread;
        tl_pairer_note_event(builder->pairer, call->number, tl_walk_get_position(builder->walk));
    }
}

void tl_builder_on_call_create(TlBuilder *builder)
{
    builder->threads[builder->event->thread].command = tl_builder_get_key(builder, TL_MEMBER_KEY);
    tl_builder_note_event(builder, tl_builder_find_request(builder, TRUE, NULL));
}

/* The command's text, or the URL. */
static char *dup_call_text(TlBuilder *builder)
{
    g_autofree char *text = g_strdup(tl_builder_get_text(builder, TL_MEMBER_TEXT));
    g_autofree char *scheme = g_strdup(tl_builder_get_text(builder, TL_MEMBER_SCHEME));
    guint port = (guint)tl_builder_get_uint(builder, TL_MEMBER_PORT, 0);
    const char *host = tl_builder_get_text(builder, TL_MEMBER_HOST);
    if (scheme == NULL || host == NULL)
        return g_steal_pointer(&text);
    return g_strdup_printf("%s://%s:%u%s", scheme, host, port, text != NULL ? text : "");
}

/* Entity Framework and the driver beneath it both write events for one command. The two share a step, which lasts
 * until the later of their Stops. Returns the number of that step, or 0. */
static guint32 find_shared_step(TlBuilder *builder, const TlPendingRequest *open)
{
    const TlOpenStep *last = open->steps != NULL ? tl_open_request_get_step(open, open->steps->len) : NULL;
    gboolean is_shared = last != NULL && last->step.kind == TL_STEP_SQL && last->step.flags & TL_STEP_NO_END &&
                         last->library != get_library(builder) && last->step.start_thread == builder->event->thread;
    return is_shared ? open->steps->len : 0;
}

static void close_call(TlBuilder *builder, TlPair *call)
{
    TlPendingRequest *open = tl_pair_get_request(call);
    tl_pairer_abandon(builder->pairer, call);
    if (open->is_loose)
        tl_builder_finish(builder, open, FALSE);
}

static guint32 add_call_step(TlBuilder *builder, TlPendingRequest *open, TlStepKind kind, guint32 parent)
{
    g_autofree char *text = dup_call_text(builder);
    guint32 number = tl_builder_add_step(builder, open, kind, kind == TL_STEP_SQL ? "SQL" : "HTTP", text);
    if (number != 0) {
        tl_open_request_get_step(open, number)->library = get_library(builder);
        tl_open_request_get_step(open, number)->step.parent = parent;
    }
    return number;
}

void tl_builder_on_call_start(TlBuilder *builder)
{
    TlStepKind kind =
        tl_builder_get_uint(builder, TL_MEMBER_KIND, TL_WORD_SQL) == TL_WORD_SQL ? TL_STEP_SQL : TL_STEP_OUTGOING_CALL;
    TlThreadState *thread = &builder->threads[builder->event->thread];
    builder->processes[builder->origin.process].has_sql_events |= kind == TL_STEP_SQL;
    guint64 command = tl_builder_get_key(builder, TL_MEMBER_KEY);
    /* Visual Studio records Entity Framework's key only with the event that creates the command. */
    if (builder->rule->varies) {
        command = command != 0 ? command : thread->command;
        thread->command = 0;
    }
    TlPairKey key = get_call_key(builder, command);
    TlPair *earlier = key.is_exclusive ? tl_pairer_get_youngest(builder->pairer, key.key) : NULL;
    if (earlier != NULL) {
        tl_open_request_get_step(tl_pair_get_request(earlier), tl_pair_get_link(earlier)->step)->stop_lost = TRUE;
        close_call(builder, earlier);
    }

    guint32 parent;
    TlPendingRequest *open = tl_builder_find_request(builder, TRUE, &parent);
    tl_builder_note_event(builder, open);
    if (open == NULL) {
        open = tl_builder_open(builder);
        open->is_loose = TRUE;
    }
    open->streamed_call = 0;
    if (tl_builder_get_run(builder, open) != 0)
        tl_open_request_get_run(open, thread->run)->last_call = builder->event->time;
    guint32 number = kind == TL_STEP_SQL ? find_shared_step(builder, open) : 0;
    if (number == 0)
        number = add_call_step(builder, open, kind, parent);
    if (number == 0)
        return;
    tl_builder_start_pair(builder, &key, open, number);
    if (!open->is_loose)
        tl_builder_link_new_id(builder, open, number);
}

static gboolean has_failed(TlBuilder *builder, const TlPair *call)
{
    guint64 status = tl_builder_get_uint(builder, TL_MEMBER_STATUS, 0);
    /* A Stop that usually comes outside the call's activity comes inside it only when an exception ends the call. */
    gboolean stopped_inside = builder->origin.id != 0 && call->links[TL_PAIRS_BY_ID].key == builder->origin.id;
    return stopped_inside || builder->fact.kind == TL_FACT_CALL_FAILED || (status >= 400 && status < 1000) ||
           tl_builder_get_uint(builder, TL_MEMBER_SUCCEEDED, 1) == 0 ||
           tl_builder_get_uint(builder, TL_MEMBER_ERROR, 0) != 0;
}

void tl_builder_on_call_stop(TlBuilder *builder)
{
    guint64 command = tl_builder_get_key(builder, TL_MEMBER_KEY);
    TlPairKey key = get_call_key(builder, command);
    TlPair *call = tl_builder_choose_pair(builder, key.key);
    gboolean is_found_by_command = call != NULL && command != 0;
    /* The recorder may have left the key out of the Start. */
    if (call == NULL && command != 0)
        call = tl_builder_choose_pair(builder, get_call_key(builder, 0).key);
    if (call == NULL && key.fallback != 0)
        call = tl_pairer_match(builder->pairer, &key);
    TlPendingRequest *open = call != NULL ? tl_pair_get_request(call) : tl_builder_find_request(builder, FALSE, NULL);
    tl_builder_note_event(builder, open != NULL && !open->is_loose ? open : NULL);
    if (call == NULL)
        return;
    tl_builder_note_context(builder, open);
    guint32 number = tl_pair_get_link(call)->step;
    TlOpenStep *step = tl_open_request_get_step(open, number);
    step->step.flags |= has_failed(builder, call) ? TL_STEP_FAILED : 0;
    if (builder->fact.kind == TL_FACT_CALL_FAILED)
        return;
    tl_builder_end_step(builder, open, number);
    if (step->body_unread)
        open->streamed_call = number;
    /* A command that has returned stays open for the Stop of its reader, at most until its request ends. */
    if (builder->fact.kind != TL_FACT_CALL_RETURNED || !is_found_by_command || open->is_loose)
        close_call(builder, call);
}

void tl_builder_on_call_connected(TlBuilder *builder)
{
    TlProcessState *process = &builder->processes[builder->origin.process];
    process->has_connected = TRUE;
    process->last_connect = builder->event->time;
}

/* The scheme and path are left out. */
static char *dup_host(const char *url)
{
    const char *host = url != NULL && strstr(url, "://") != NULL ? strstr(url, "://") + strlen("://") : NULL;
    return host != NULL ? g_strndup(host, strcspn(host, "/?")) : NULL;
}

/* A call that waits while its own connection is being opened is waiting for the server, and not for the pool. */
void tl_builder_on_call_dequeued(TlBuilder *builder)
{
    guint32 call;
    double waited_ms;
    TlPendingRequest *open = tl_builder_find_request(builder, FALSE, &call);
    tl_builder_note_event(builder, open);
    if (open == NULL || call == 0 ||
        !tl_value_get_real(tl_builder_get_value(builder, TL_MEMBER_DURATION_MS), &waited_ms) ||
        !(waited_ms > 0 && waited_ms * TL_NS_PER_MS < (double)TL_MAX_TIME))
        return;
    const TlStep *outer = &tl_open_request_get_step(open, call)->step;
    const TlProcessState *process = &builder->processes[builder->origin.process];
    gint64 start = MAX(builder->event->time - (gint64)(waited_ms * TL_NS_PER_MS), outer->start);
    guint32 run = tl_builder_get_run(builder, open);
    guint64 waker = run != 0 ? tl_open_request_get_run(open, run)->wakeup.request.event : 0;
    gboolean was_handed_over = waker != 0 && waker != tl_request_get_key(&open->request).event;
    if (!was_handed_over && process->has_connected && process->last_connect >= start)
        return;
    g_autofree char *host = dup_host(outer->text);
    guint32 number = tl_builder_add_step(builder, open, TL_STEP_AWAIT, TL_WAIT_FOR_CONNECTION, host);
    tl_builder_end_step(builder, open, number);
    if (number == 0)
        return;
    TlStep *step = &tl_open_request_get_step(open, number)->step;
    step->start = start;
    step->parent = call;
    step->stack = 0;
    step->cause = TL_CAUSE_CONNECTION_WAIT;
    if (run != 0)
        tl_open_request_get_run(open, run)->awaited_connection = TRUE;
}

/* Whether HttpClient ended the await before this run. The names of the waiting tasks tell, or else the stack of the
 * event. If its frames have no names, only the first await after the call can count, and `*is_last` is set. */
static gboolean has_awaited_body(TlBuilder *builder, const TlPendingRequest *open, const TlRequestRun *run,
                                 gboolean *is_last)
{
    const TlEvent *event = builder->event;
    const TlNamedStack *stack =
        builder->rules->has_task_runs
            ? NULL
            : tl_builder_name_stack(builder, (TlStackAt){event->stack, event->thread, event->time});
    guint roles = stack != NULL ? stack->all_roles : tl_builder_find_awaiter_roles(builder, open, run->task);
    *is_last = !(roles & 1U << TL_METHOD_HTTP_CLIENT);
    if (stack != NULL && roles == 0)
        return tl_open_request_get_run(open, run->previous.run)->n_awaits >= MIN_BODY_AWAIT_DEPTH;
    return !*is_last;
}

/* HttpClient writes no events while the program reads a body. */
void tl_builder_extend_streamed_call(TlBuilder *builder, TlPendingRequest *open, const TlRequestRun *run)
{
    guint32 number = open->streamed_call;
    gboolean is_last;
    if (number == 0 || run->previous.time < tl_open_request_get_step(open, number)->step.end)
        return;
    if (has_awaited_body(builder, open, run, &is_last)) {
        tl_open_request_get_step(open, number)->step.end = builder->event->time;
        tl_open_request_get_step(open, number)->stop_run = tl_builder_get_run(builder, open);
    }
    if (is_last)
        open->streamed_call = 0;
}
