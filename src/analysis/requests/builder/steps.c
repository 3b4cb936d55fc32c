/* What happens within a request: modules, stages and activities, queues, exceptions, and calls to other servers. */
#include "analysis/requests/builder/builder.h"

guint32 tl_builder_add_step(TlBuilder *builder, TlOpenRequest *open, TlStepKind kind, const char *name,
                            const char *text)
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
        .name = tl_requests_intern(builder->requests, name),
        .text = kind == TL_STEP_MODULE ? tl_requests_intern(builder->requests, text) : g_strdup(text),
        .start_thread = event->thread,
        .stop_thread = event->thread,
        .stack = event->stack,
        .kind = (guint8)kind,
        .flags = kind != TL_STEP_EXCEPTION ? TL_STEP_NO_END : 0,
    };
    return g_array_append_vals(open->steps, &(TlOpenStep){step}, 1)->len;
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

/* What a Stop must have in common with its Start. The runtime's waits end on the thread that began them. */
static guint64 get_step_key(TlBuilder *builder, guint64 *hint)
{
    const TlRequestRule *rule = builder->rule;
    const TlRecord *record = tl_builder_decode(builder);
    *hint = 0;
    if (rule->detail == TL_STEP_WAIT)
        return tl_hash_mix(rule->family, builder->event->thread);
    for (guint i = 0; i < MIN(rule->pair->n_hints, record->n_values); i++)
        *hint = tl_hash_mix(*hint, tl_builder_get_key(builder, 0, &record->values[i]));
    guint64 own = rule->native              ? *hint
                  : rule->pair->key != NULL ? tl_builder_get_key(builder, 0, tl_record_get(record, rule->pair->key))
                  : builder->id != 0        ? builder->id
                                            : builder->event->thread;
    return tl_hash_mix(rule->family, own);
}

static guint32 add_named_step(TlBuilder *builder, TlOpenRequest *open)
{
    const TlRequestRule *rule = builder->rule;
    const char *name = tl_builder_get_text(builder, tl_builder_get_value(builder, 0));
    /* Filters and extensions go by the paths of their files. */
    if (name != NULL && strrchr(name, '\\') != NULL)
        name = strrchr(name, '\\') + 1;
    name = tl_requests_intern(builder->requests, name != NULL ? name : rule->name);
    return tl_builder_add_step(builder, open, rule->detail, name,
                               tl_builder_get_text(builder, tl_builder_get_value(builder, 1)));
}

static void start_step(TlBuilder *builder, TlOpenRequest *open, guint32 parent)
{
    guint32 number = add_named_step(builder, open);
    if (number == 0)
        return;
    TlOpenStep *pending = tl_open_request_get_step(open, number);
    pending->key = get_step_key(builder, &pending->hint);
    pending->step.parent = parent;
    pending->previous = open->open_step;
    open->open_step = number;
    if (builder->rule->detail == TL_STEP_ACTIVITY &&
        (builder->related != 0 || tl_builder_get_holder(builder, builder->id) == NULL))
        tl_builder_hold(builder, builder->id, open, number);
}

/* The link to the open step that this Stop ends, or NULL. `*is_sure` tells whether their leading fields agree too. */
static guint32 *find_step(TlOpenRequest *open, guint64 key, guint64 hint, gboolean *is_sure)
{
    guint32 *link = &open->open_step, *best = NULL;
    for (guint i = 0; *link != 0 && i < 16 * TL_MAX_CANDIDATES; i++) {
        TlOpenStep *pending = tl_open_request_get_step(open, *link);
        *is_sure = pending->key == key && pending->hint == hint;
        if (*is_sure)
            return link;
        best = best == NULL && pending->key == key ? link : best;
        link = &pending->previous;
    }
    *is_sure = FALSE;
    return best;
}

static void stop_step(TlBuilder *builder, TlOpenRequest *open)
{
    guint64 hint, key = get_step_key(builder, &hint);
    gboolean is_sure = FALSE, is_other_sure;
    guint32 *link = open != NULL ? find_step(open, key, hint, &is_sure) : NULL;
    /* Where several requests have its id, it is the one that has its Start. */
    const TlHolder *holder = tl_builder_get_holder(builder, builder->id);
    for (guint i = 0; !is_sure && holder != NULL && i < TL_MAX_CANDIDATES; i++, holder = holder->older) {
        guint32 *other = holder->open != open ? find_step(holder->open, key, hint, &is_other_sure) : NULL;
        if (other != NULL && (is_other_sure || link == NULL)) {
            link = other;
            open = holder->open;
            is_sure = is_other_sure;
        }
    }
    tl_builder_touch(builder, open);
    if (open == NULL)
        return;
    guint32 number = link != NULL ? *link : add_named_step(builder, open);
    tl_builder_end_step(builder, open, number);
    if (link != NULL) {
        for (guint32 later = open->open_step; builder->rule->native && later != number;) {
            TlOpenStep *pending = tl_open_request_get_step(open, later);
            pending->outlived = TRUE;
            later = pending->previous;
        }
        *link = tl_open_request_get_step(open, number)->previous;
    } else if (number != 0) {
        TlStep *step = &tl_open_request_get_step(open, number)->step;
        step->flags |= TL_STEP_NO_START;
        step->start_event = TL_NO_EVENT;
        if (open->request.flags & TL_REQUEST_NO_START && !tl_builder_has_loss(builder, open->request.start, step->end))
            step->start = open->request.start;
    }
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
    guint32 parent = 0;
    TlOpenRequest *open = rule->native && !rule->is_http_sys
                              ? tl_builder_need_native(builder)
                              : tl_builder_find_request(builder, rule->act == TL_ACT_STEP_START, &parent);
    if (rule->act == TL_ACT_STEP_STOP) {
        if (open != NULL || builder->id != 0)
            stop_step(builder, open);
        return;
    }
    /* This event comes just before the Stop, on the same thread. */
    if (open == NULL && rule->act == TL_ACT_UNHANDLED && builder->id == 0)
        open = tl_builder_get_owner(builder) != NULL && tl_builder_get_owner(builder)->is_closing
                   ? tl_builder_get_owner(builder)
                   : NULL;
    tl_builder_touch(builder, open);
    if (open == NULL)
        return;
    if (rule->act == TL_ACT_STEP_START) {
        start_step(builder, open, parent);
    } else if (rule->act == TL_ACT_ENQUEUE) {
        open->queue_step = tl_builder_add_step(builder, open, TL_STEP_QUEUE, rule->name, NULL);
        tl_builder_release(builder, builder->event->thread, builder->event->time, FALSE);
    } else if (rule->act == TL_ACT_DEQUEUE) {
        dequeue(builder, open);
    } else if (rule->act == TL_ACT_UNHANDLED) {
        open->request.flags |= TL_REQUEST_ABORTED;
    } else {
        const char *name =
            tl_requests_intern(builder->requests, tl_builder_get_text(builder, tl_builder_get_value(builder, 0)));
        if (rule->act == TL_ACT_SET_STATUS)
            open->failed_in = name;
        else
            tl_builder_add_step(builder, open, TL_STEP_EXCEPTION, name != NULL ? name : "Exception",
                                tl_builder_get_text(builder, tl_builder_get_value(builder, 1)));
    }
}

static guint64 get_call_key(const TlBuilder *builder, guint64 family, guint64 key)
{
    return tl_hash_mix(family, key != 0 ? key : builder->id != 0 ? builder->id : builder->event->thread) | 1;
}

/* Entity Framework and the driver beneath it may both tell of one command. */
static gboolean is_told_already(const TlBuilder *builder, guint64 family, const TlOpenRequest *open)
{
    const TlOpenStep *last =
        open != NULL && open->steps != NULL ? tl_open_request_get_step(open, open->steps->len) : NULL;
    return last != NULL && last->step.kind == TL_STEP_SQL && last->step.flags & TL_STEP_NO_END && last->key != family &&
           last->step.start_thread == builder->event->thread;
}

void tl_builder_start_call(TlBuilder *builder, TlStepKind kind, guint64 family, guint64 key, const char *text)
{
    guint32 parent;
    TlOpenRequest *open = tl_builder_find_request(builder, TRUE, &parent);
    tl_builder_touch(builder, open);
    if (open != NULL && builder->related != 0 && kind == TL_STEP_SQL && is_told_already(builder, family, open))
        tl_builder_hold(builder, builder->id, open, open->steps->len);
    if (kind == TL_STEP_SQL && is_told_already(builder, family, open))
        return;

    /* A command object runs one command at a time, so an earlier one lost its Stop. Without a key or an id, calls that
     * overlap cannot be told apart, and only the last is paired. */
    TlHolder *earlier = tl_builder_get_holder(builder, get_call_key(builder, family, key));
    if (earlier != NULL && (key != 0 || builder->id == 0)) {
        tl_open_request_get_step(earlier->open, earlier->step)->outlived = TRUE;
        tl_builder_unlink(builder, earlier);
        if (earlier->open->is_loose)
            tl_builder_finish(builder, earlier->open, FALSE);
    }
    if (open == NULL) {
        open = tl_builder_open(builder);
        open->is_loose = TRUE;
    }
    guint32 number = tl_builder_add_step(builder, open, kind, kind == TL_STEP_SQL ? "SQL" : "HTTP", text);
    if (number == 0)
        return;
    tl_open_request_get_step(open, number)->key = family;
    tl_open_request_get_step(open, number)->step.parent = open->is_loose ? 0 : parent;
    tl_builder_hold(builder, get_call_key(builder, family, key), open, number);
    if (!open->is_loose && (builder->related != 0 || tl_builder_get_holder(builder, builder->id) == NULL))
        tl_builder_hold(builder, builder->id, open, number);
}

void tl_builder_stop_call(TlBuilder *builder, guint64 family, guint64 key, gboolean failed)
{
    TlHolder *holder = tl_builder_choose_holder(builder, get_call_key(builder, family, key));
    if (holder == NULL && key != 0)
        holder = tl_builder_choose_holder(builder, get_call_key(builder, family, 0));
    TlOpenRequest *open = holder != NULL ? holder->open : tl_builder_find_request(builder, FALSE, NULL);
    tl_builder_touch(builder, open != NULL && !open->is_loose ? open : NULL);
    if (holder == NULL)
        return;
    tl_builder_note_context(builder, open);
    tl_open_request_get_step(open, holder->step)->step.flags |= failed ? TL_STEP_FAILED : 0;
    if (builder->rule->act == TL_ACT_CALL_FAILED)
        return;
    tl_builder_end_step(builder, open, holder->step);
    tl_builder_unlink(builder, holder);
    if (open->is_loose)
        tl_builder_finish(builder, open, FALSE);
}

static char *dup_target(TlBuilder *builder)
{
    g_autofree char *text = g_strdup(tl_builder_get_text(builder, tl_builder_get_value(builder, 1)));
    g_autofree char *scheme = g_strdup(tl_builder_get_text(builder, tl_builder_get_value(builder, 2)));
    const char *host = tl_builder_get_text(builder, tl_builder_get_value(builder, 3));
    if (scheme == NULL || host == NULL)
        return g_steal_pointer(&text);
    return g_strdup_printf("%s://%s:%u%s", scheme, host,
                           (guint)tl_value_get_uint(tl_record_find(builder->record, "port"), 0),
                           text != NULL ? text : "");
}

void tl_builder_on_call(TlBuilder *builder)
{
    const TlRequestRule *rule = builder->rule;
    guint64 key = tl_builder_get_key(builder, 0, tl_builder_get_value(builder, 0));
    if (rule->act == TL_ACT_CALL_START) {
        g_autofree char *text = dup_target(builder);
        tl_builder_start_call(builder, rule->detail, rule->family, key, text);
    } else {
        tl_builder_stop_call(builder, rule->family, key,
                             rule->act == TL_ACT_CALL_FAILED ||
                                 tl_value_get_uint(tl_builder_get_value(builder, 1), 0) != 0);
    }
}
