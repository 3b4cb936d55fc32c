/* What happens within a request: modules, stages and activities, waits, queues and exceptions. */
#include "analysis/requests/builder/builder.h"

#include "facts/thread-ids.h"

guint32 tl_open_request_append_step(TlPendingRequest *open, TlStep step)
{
    if (tl_open_request_make_room(open, &open->steps, sizeof(TlOpenStep)))
        return g_array_append_vals(open->steps, &(TlOpenStep){step}, 1)->len;
    if (step.kind != TL_STEP_MODULE)
        g_free((char *)step.text);
    return 0;
}

/* `name` is interned, and so is the `text` of a module. */
static guint32 append_step(TlBuilder *builder, TlPendingRequest *open, TlStepKind kind, const char *name,
                           const char *text)
{
    const TlEvent *event = builder->event;
    TlStep step = tl_step_new(kind, name, event->time, event->time, event->thread);
    step.start_event = tl_walk_get_position(builder->walk);
    step.text = kind == TL_STEP_MODULE ? text : g_strdup(text);
    step.stack = event->stack;
    step.flags = kind != TL_STEP_EXCEPTION ? TL_STEP_NO_END : 0;
    guint32 number = tl_open_request_append_step(open, step);
    if (number != 0)
        tl_open_request_get_step(open, number)->start_run = tl_builder_get_run(builder, open);
    return number;
}

guint32 tl_builder_add_step(TlBuilder *builder, TlPendingRequest *open, TlStepKind kind, const char *name,
                            const char *text)
{
    return append_step(builder, open, kind, tl_requests_intern(builder->requests, name), text);
}

void tl_builder_end_step(TlBuilder *builder, TlPendingRequest *open, guint32 number)
{
    if (number == 0)
        return;
    TlOpenStep *pending = tl_open_request_get_step(open, number);
    pending->stop_run = tl_builder_get_run(builder, open);
    pending->task = pending->stop_run != 0 ? tl_thread_get_task(tl_builder_get_thread(builder)) : 0;
    TlStep *step = &pending->step;
    step->end = builder->event->time;
    step->stop_event = tl_walk_get_position(builder->walk);
    step->stop_thread = builder->event->thread;
    step->flags &= (guint8)~TL_STEP_NO_END;
}

/* The key of a step within its request. */
static TlPairKey get_step_key(TlBuilder *builder)
{
    const TlRequestRule *rule = builder->rule;
    if (rule->step_kind == TL_STEP_WAIT)
        return (TlPairKey){tl_pair_key_add(rule->family, builder->event->thread)};
    TlPairKey key = tl_pair_rule_get_key(rule->pair, &builder->origin, tl_builder_decode(builder));
    /* All steps of a native request have one id, so only their fields tell them apart. */
    if (rule->native)
        key.key = tl_pair_key_add(key.key, key.tag);
    return key;
}

static TlPairKey limit_to_request(TlPairKey key, const TlPendingRequest *open)
{
    key.key = tl_pair_key_add(key.key, open->pair);
    key.fallback = key.fallback != 0 ? tl_pair_key_add(key.fallback, open->pair) : 0;
    return key;
}

static guint32 add_named_step(TlBuilder *builder, TlPendingRequest *open)
{
    const TlRequestRule *rule = builder->rule;
    if (rule->step_kind != TL_STEP_MODULE)
        return tl_builder_add_step(builder, open, rule->step_kind, rule->name, NULL);
    const char *name = tl_builder_get_text(builder, TL_MEMBER_NAME);
    /* Filters and extensions are given by the paths of their files. */
    if (name != NULL && strrchr(name, '\\') != NULL)
        name = strrchr(name, '\\') + 1;
    name = tl_requests_intern(builder->requests, name != NULL ? name : rule->name);
    return append_step(builder, open, TL_STEP_MODULE, name, tl_builder_get_name(builder, TL_MEMBER_TEXT));
}

static guint32 find_lock_owner(TlBuilder *builder)
{
    guint32 tid = (guint32)tl_builder_get_uint(builder, TL_MEMBER_OWNER, 0);
    guint32 host = tl_catalog_get_source(builder->catalog, builder->event->source)->host;
    guint32 thread =
        tid != 0 ? tl_thread_ids_find(tl_thread_ids_get(builder->trace), host, tid, builder->event->time) : 0;
    return tl_catalog_get_thread(builder->catalog, thread)->process == builder->origin.process ? thread : 0;
}

static void start_step(TlBuilder *builder, TlPendingRequest *open, guint32 parent)
{
    if (builder->fact.kind != TL_FACT_STEP_START && parent != 0)
        tl_open_request_get_step(open, parent)->body_unread = builder->fact.kind == TL_FACT_CALL_HEADERS;
    guint32 number = add_named_step(builder, open);
    if (number == 0)
        return;
    TlOpenStep *step = tl_open_request_get_step(open, number);
    step->step.parent = parent;
    if (step->step.kind == TL_STEP_WAIT)
        step->owner = find_lock_owner(builder);
    TlKindWord word =
        step->step.kind == TL_STEP_STAGE ? tl_builder_get_uint(builder, TL_MEMBER_KIND, TL_N_WORDS) : TL_N_WORDS;
    if (word == TL_WORD_CLIENT_SENDS || word == TL_WORD_CLIENT_READS) {
        step->step.cause = TL_CAUSE_CLIENT;
        step->step.text = g_strdup(word == TL_WORD_CLIENT_SENDS ? TL_CLIENT_SENDS : TL_CLIENT_READS);
    }
    TlPairKey key = limit_to_request(get_step_key(builder), open);
    tl_pair_get_link(tl_builder_start_pair(builder, &key, open, number))->is_step = TRUE;
    if (builder->rule->step_kind == TL_STEP_ACTIVITY)
        tl_builder_link_new_id(builder, open, number);
}

static TlPair *match_in_request(TlBuilder *builder, TlPairKey key, const TlPendingRequest *open)
{
    key = limit_to_request(key, open);
    return tl_pairer_match(builder->pairer, &key);
}

/* The open step that this Stop ends, or NULL. `likeliest` is the event's request, or NULL; but if several requests have
 * its activity id, the Start may be in any of them. */
static TlPair *find_step(TlBuilder *builder, const TlPendingRequest *likeliest)
{
    TlPairKey key = get_step_key(builder);
    TlPair *best = likeliest != NULL ? match_in_request(builder, key, likeliest) : NULL;
    if (best != NULL && best->tag == key.tag)
        return best;
    const TlPair *id = tl_pairer_get_youngest(builder->pairer, builder->origin.id);
    for (guint i = 0; id != NULL && i < TL_PAIR_MAX_CANDIDATES; i++, id = tl_pairer_get_older(builder->pairer, id)) {
        TlPair *other = match_in_request(builder, key, tl_pair_get_request(id));
        if (other != NULL && other->tag == key.tag)
            return other;
        best = best != NULL ? best : other;
    }
    return best;
}

static void add_step_without_start(TlBuilder *builder, TlPendingRequest *open)
{
    guint32 number = add_named_step(builder, open);
    if (number == 0)
        return;
    tl_builder_end_step(builder, open, number);
    TlStep *step = &tl_open_request_get_step(open, number)->step;
    step->flags |= TL_STEP_NO_START;
    step->start_event = TL_NO_EVENT;
    if (open->request.flags & TL_REQUEST_NO_START && !tl_builder_has_loss(builder, open->request.start, step->end))
        step->start = open->request.start;
}

static void stop_step(TlBuilder *builder, TlPendingRequest *open)
{
    TlPair *pair = find_step(builder, open);
    open = pair != NULL ? tl_pair_get_request(pair) : open;
    tl_builder_note_event(builder, open);
    if (pair == NULL) {
        if (open != NULL)
            add_step_without_start(builder, open);
        return;
    }
    tl_builder_end_step(builder, open, tl_pair_get_link(pair)->step);
    /* The stages of IIS nest, so those that began inside this one have ended too. */
    guint32 later = builder->rule->native ? pair->younger_sibling : 0;
    for (const TlPair *inner; (inner = tl_pairer_get(builder->pairer, later)) != NULL; later = inner->younger_sibling)
        if (tl_pair_get_link(inner)->is_step)
            tl_open_request_get_step(open, tl_pair_get_link(inner)->step)->stop_lost = TRUE;
    tl_pairer_abandon(builder->pairer, pair);
}

static void dequeue(TlBuilder *builder, TlPendingRequest *open)
{
    if (open->queue_step == 0 && open->queued != NULL) {
        open->queue_step = tl_builder_add_step(builder, open, TL_STEP_QUEUE, open->queued, NULL);
        TlStep *step = open->queue_step != 0 ? &tl_open_request_get_step(open, open->queue_step)->step : NULL;
        if (step != NULL) {
            step->start = open->queued_at;
            step->cause = open->is_queued_for_pool ? TL_CAUSE_THREAD_POOL : step->cause;
        }
    }
    tl_builder_end_step(builder, open, open->queue_step);
    open->queued = NULL;
    /* After delivery, a request still waits for the server to begin on it. */
    if (!builder->rule->is_http_sys)
        open->queue_step = 0;
}

void tl_builder_on_step(TlBuilder *builder)
{
    const TlRequestRule *rule = builder->rule;
    TlRequestFact kind = builder->fact.kind;
    gboolean is_start = kind == TL_FACT_STEP_START || kind == TL_FACT_CALL_HEADERS || kind == TL_FACT_CALL_BODY;
    guint32 parent = 0;
    TlPendingRequest *open = rule->native && !rule->is_http_sys ? tl_builder_ensure_native(builder)
                                                                : tl_builder_find_request(builder, is_start, &parent);
    if (kind == TL_FACT_STEP_STOP) {
        if (open != NULL || builder->origin.id != 0)
            stop_step(builder, open);
        return;
    }
    /* This event comes just before the request's Stop, on the same thread. */
    if (open == NULL && kind == TL_FACT_UNHANDLED && builder->origin.id == 0) {
        TlPendingRequest *current = tl_builder_get_thread_request(builder);
        open = current != NULL && current->is_closing ? current : NULL;
    }
    tl_builder_note_event(builder, open);
    if (open == NULL)
        return;
    if (is_start) {
        start_step(builder, open, parent);
    } else if (kind == TL_FACT_QUEUE_ENTER) {
        open->queue_step =
            tl_builder_add_step(builder, open, TL_STEP_QUEUE, tl_builder_get_name(builder, TL_MEMBER_NAME), NULL);
        tl_builder_release(builder, builder->event->thread, builder->event->time, FALSE);
    } else if (kind == TL_FACT_QUEUE_LEAVE) {
        dequeue(builder, open);
    } else if (kind == TL_FACT_UNHANDLED) {
        open->request.flags |= TL_REQUEST_ABORTED;
    } else if (kind == TL_FACT_ERROR_STATUS) {
        open->failed_in = tl_builder_get_name(builder, TL_MEMBER_NAME);
        tl_builder_read_details(builder, &open->request, open->url);
    } else {
        const char *type = tl_builder_get_name(builder, TL_MEMBER_TYPE);
        tl_builder_add_step(builder, open, TL_STEP_EXCEPTION, type != NULL ? type : "Exception",
                            tl_builder_get_text(builder, TL_MEMBER_MESSAGE));
    }
}

void tl_builder_on_compilation(TlBuilder *builder)
{
    TlPendingRequest *open = tl_builder_find_request(builder, FALSE, NULL);
    tl_builder_note_event(builder, open);
    if (open == NULL || tl_builder_get_run(builder, open) == 0)
        return;
    guint64 key = tl_pair_key_add(tl_builder_get_key(builder, TL_MEMBER_METHOD), builder->event->thread);
    if (builder->fact.kind == TL_FACT_JIT_START) {
        tl_builder_start_pair(builder, &(TlPairKey){key, .is_exclusive = TRUE}, open, 0);
        return;
    }
    TlPair *pair = tl_pairer_get_youngest(builder->pairer, key);
    if (tl_pair_get_request(pair) != open)
        return;
    TlCompilation compilation = {pair->start.time, builder->event->time, tl_builder_get_run(builder, open)};
    if (tl_open_request_make_room(open, &open->compilations, sizeof compilation))
        g_array_append_val(open->compilations, compilation);
    tl_pairer_abandon(builder->pairer, pair);
}
