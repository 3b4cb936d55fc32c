/* What happens within a request: modules, stages and activities, waits, queues and exceptions. */
#include "analysis/requests/builder/builder.h"

/* `name` is interned, and so is the `text` of a module. */
static guint32 append_step(TlBuilder *builder, TlOpenRequest *open, TlStepKind kind, const char *name, const char *text)
{
    const TlEvent *event = builder->event;
    if (open->steps == NULL)
        open->steps = g_array_new(FALSE, FALSE, sizeof(TlOpenStep));
    if (open->steps->len >= TL_MAX_STEPS) {
        open->request.flags |= TL_REQUEST_TRUNCATED;
        return 0;
    }
    TlStep step = {
        .start = event->time,
        .end = event->time,
        .start_event = tl_walk_get_position(builder->walk),
        .stop_event = TL_NO_EVENT,
        .name = name,
        .text = kind == TL_STEP_MODULE ? text : g_strdup(text),
        .start_thread = event->thread,
        .stop_thread = event->thread,
        .stack = event->stack,
        .kind = (guint8)kind,
        .flags = kind != TL_STEP_EXCEPTION ? TL_STEP_NO_END : 0,
    };
    return g_array_append_vals(open->steps, &(TlOpenStep){step}, 1)->len;
}

guint32 tl_builder_add_step(TlBuilder *builder, TlOpenRequest *open, TlStepKind kind, const char *name,
                            const char *text)
{
    return append_step(builder, open, kind, tl_requests_intern(builder->requests, name), text);
}

void tl_builder_end_step(TlBuilder *builder, TlOpenRequest *open, guint32 number)
{
    if (number == 0)
        return;
    TlStep *step = &tl_open_request_get_step(open, number)->step;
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

static TlPairKey limit_to_request(TlPairKey key, const TlOpenRequest *open)
{
    key.key = tl_pair_key_add(key.key, open->pair);
    key.fallback = key.fallback != 0 ? tl_pair_key_add(key.fallback, open->pair) : 0;
    return key;
}

static guint32 add_named_step(TlBuilder *builder, TlOpenRequest *open)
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

static void start_step(TlBuilder *builder, TlOpenRequest *open, guint32 parent)
{
    if (builder->fact.kind != TL_FACT_STEP_START && parent != 0)
        tl_open_request_get_step(open, parent)->body_unread = builder->fact.kind == TL_FACT_CALL_HEADERS;
    guint32 number = add_named_step(builder, open);
    if (number == 0)
        return;
    tl_open_request_get_step(open, number)->step.parent = parent;
    TlPairKey key = limit_to_request(get_step_key(builder), open);
    tl_pair_get_link(tl_builder_start_pair(builder, &key, open, number))->is_step = TRUE;
    if (builder->rule->step_kind == TL_STEP_ACTIVITY)
        tl_builder_link_new_id(builder, open, number);
}

static TlPair *match_in_request(TlBuilder *builder, TlPairKey key, const TlOpenRequest *open)
{
    key = limit_to_request(key, open);
    return tl_pairer_match(builder->pairer, &key);
}

/* The open step that this Stop ends, or NULL. `likeliest` is the event's request, or NULL; but if several requests have
 * its activity id, the Start may be in any of them. */
static TlPair *find_step(TlBuilder *builder, const TlOpenRequest *likeliest)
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

static void add_step_without_start(TlBuilder *builder, TlOpenRequest *open)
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

static void stop_step(TlBuilder *builder, TlOpenRequest *open)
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

static void dequeue(TlBuilder *builder, TlOpenRequest *open)
{
    if (open->queue_step == 0 && open->queued != NULL) {
        open->queue_step = tl_builder_add_step(builder, open, TL_STEP_QUEUE, open->queued, NULL);
        if (open->queue_step != 0)
            tl_open_request_get_step(open, open->queue_step)->step.start = open->queued_at;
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
    TlOpenRequest *open = rule->native && !rule->is_http_sys ? tl_builder_ensure_native(builder)
                                                             : tl_builder_find_request(builder, is_start, &parent);
    if (kind == TL_FACT_STEP_STOP) {
        if (open != NULL || builder->origin.id != 0)
            stop_step(builder, open);
        return;
    }
    /* This event comes just before the request's Stop, on the same thread. */
    if (open == NULL && kind == TL_FACT_UNHANDLED && builder->origin.id == 0) {
        TlOpenRequest *current = tl_builder_get_thread_request(builder);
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
