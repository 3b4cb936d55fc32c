/* Beginning and ending requests, so that one that passes through several layers counts once.
 *
 * HTTP.sys, IIS, ASP.NET and ASP, called native here, share one id. The layers of ASP.NET Core begin one after the
 * other on one thread, and share an activity id or Kestrel's request id. Between the two groups there is only the URL.
 */
#include "analysis/requests/builder/builder.h"

#include "analysis/activities/slice-context.h"
#include "base/bounds.h"

#include <math.h>

#define BIT TL_LAYER_BIT
#define MAX_HOSTS 256
#define START_TOLERANCE 100 /* ns: a start in ms as a double is not exact */

static guint get_finished(const TlBuilder *builder)
{
    guint layers = tl_id_map_get(&builder->finished[0], builder->id);
    return layers != 0 ? layers : tl_id_map_get(&builder->finished[1], builder->id);
}

static TlOpenRequest *open_native(TlBuilder *builder, guint layers)
{
    TlOpenRequest *open = tl_builder_open(builder);
    open->has_id = TRUE;
    open->context = builder->id;
    open->awaited =
        layers != BIT(TL_LAYER_HTTP_SYS) && builder->layers & BIT(TL_LAYER_IIS) ? BIT(TL_LAYER_IIS) : layers;
    tl_builder_hold(builder, builder->id, open, 0);
    return open;
}

TlOpenRequest *tl_builder_need_native(TlBuilder *builder)
{
    TlOpenRequest *open = tl_builder_find_request(builder, FALSE, NULL);
    if (open != NULL || get_finished(builder) != 0)
        return open;
    open = open_native(builder, 0);
    open->request.flags |= TL_REQUEST_NO_START;
    return open;
}

static TlOpenRequest *begin_native(TlBuilder *builder, TlLayer layer)
{
    TlOpenRequest *open = tl_builder_find_request(builder, FALSE, NULL);
    gboolean is_script = layer > TL_LAYER_IIS, has_server = (builder->layers & BIT(TL_LAYER_IIS)) != 0;
    /* A child request starts a script again under the same id. Anything else that starts again is another request. */
    if (open != NULL && (is_script ? open->begun & BIT(layer) && !has_server
                                   : (open->begun | open->ended) >> layer != 0 || open->begun == 0)) {
        tl_builder_finish(builder, open, FALSE);
        open = NULL;
    } else if (open == NULL && is_script && get_finished(builder) & BIT(TL_LAYER_IIS)) {
        return NULL;
    }
    if (open == NULL)
        open = open_native(builder, BIT(layer));
    open->awaited |= layer == TL_LAYER_IIS ? BIT(layer) : 0;
    return open;
}

/* Layers differ in whether they escape a path. */
static char *dup_plain_path(const char *url)
{
    gsize size;
    const char *path = tl_url_find_path(url, &size);
    char *plain = g_uri_unescape_segment(path, path + size, NULL);
    return plain != NULL ? plain : g_strndup(path, size);
}

static gboolean is_same_path(const char *outer_url, const char *inner)
{
    g_autofree char *outer = dup_plain_path(outer_url);
    gsize outer_size = strlen(outer), inner_size = strlen(inner);
    /* The inner one lacks the folder of the application. */
    return inner_size <= outer_size && (inner_size > 1 || outer_size == 0 || outer[outer_size - 1] == '/') &&
           g_ascii_strncasecmp(outer + outer_size - inner_size, inner, inner_size) == 0;
}

/* The native request that is being handed to ASP.NET Core: the oldest with this URL that has not been yet. */
static TlOpenRequest *find_host(TlBuilder *builder, const TlLayerNews *news)
{
    if (!(builder->layers & TL_NATIVE_LAYERS) || news->url == NULL)
        return NULL;
    g_autofree char *path = dup_plain_path(news->url);
    TlOpenRequest *host = NULL;
    guint count = 0, n_seen = 0;
    for (const GList *link = builder->open.tail; link != NULL && n_seen < MAX_HOSTS; link = link->prev, n_seen++) {
        TlOpenRequest *open = link->data;
        if (open->context != 0 && open->begun < BIT(TL_LAYER_ASP) && open->ended == 0 && open->url != NULL &&
            open->request.machine == builder->requests->source_machines[builder->event->source] &&
            open->request.method == news->method && is_same_path(open->url, path)) {
            host = open;
            count++;
        }
    }
    if (count > 1)
        host->request.flags |= TL_REQUEST_SHARED_ID;
    return host;
}

/* The outermost layer of ASP.NET Core that will tell of a request's end. */
static guint get_outermost(TlBuilder *builder, TlLayer layer)
{
    guint layers = builder->processes[builder->process].core_layers |= BIT(layer);
    if (builder->catalog->sources->len == 1)
        layers |= builder->layers & TL_CORE_LAYERS;
    return layers & (0 - layers);
}

static TlOpenRequest *open_core(TlBuilder *builder, TlLayer layer)
{
    TlProcessState *process = &builder->processes[builder->process];
    TlOpenRequest *open = tl_builder_open(builder);
    open->awaited = get_outermost(builder, layer);
    open->has_id = builder->id != 0;
    if (!open->has_id && ++process->n_idless == 1)
        tl_open_request_set(&process->sole, open);
    return open;
}

static TlOpenRequest *begin_core(TlBuilder *builder, const TlLayerNews *news)
{
    const TlHolder *holder = tl_builder_choose_holder(builder, builder->related);
    holder = holder != NULL ? holder : tl_builder_choose_holder(builder, builder->id);
    TlOpenRequest *open = holder != NULL ? holder->open : builder->id == 0 ? tl_builder_get_owner(builder) : NULL;
    get_outermost(builder, news->layer);
    gboolean joins = open != NULL && open->begun & TL_CORE_LAYERS && (open->begun | open->ended) >> news->layer == 0;
    if (!joins) {
        /* .NET gives one id to requests that overlap. But if events were lost, the other's Stop may be among them. */
        TlHolder *rival = tl_builder_get_holder(builder, builder->id);
        gboolean is_shared = rival != NULL && rival->open->context == 0;
        if (is_shared &&
            (rival->open->ended != 0 || tl_builder_has_loss(builder, rival->open->last_heard, builder->event->time))) {
            tl_builder_finish(builder, rival->open, FALSE);
            is_shared = FALSE;
        }
        open = find_host(builder, news);
        open = open != NULL ? open : open_core(builder, news->layer);
        if (is_shared) {
            rival->open->request.flags |= TL_REQUEST_SHARED_ID;
            open->request.flags |= TL_REQUEST_SHARED_ID;
        }
    }
    if (!joins || builder->related != 0)
        tl_builder_hold(builder, builder->id, open, 0);
    if (news->alias != 0 && tl_builder_get_holder(builder, news->alias) == NULL) {
        tl_builder_hold(builder, news->alias, open, 0);
        open->has_alias = TRUE;
    }
    return open;
}

static void learn(TlOpenRequest *open, const TlLayerNews *news)
{
    if (open->request.method == NULL)
        open->request.method = news->method;
    /* Only DiagnosticSource tells ASP.NET Core's query string. */
    if (news->url != NULL && (open->url == NULL || (open->context == 0 && g_str_has_prefix(news->url, open->url) &&
                                                    news->url[strlen(open->url)] == '?'))) {
        g_free(open->url);
        open->url = g_strdup(news->url);
    }
}

void tl_builder_begin(TlBuilder *builder, const TlLayerNews *news)
{
    TlLayer layer = news->layer;
    if (BIT(layer) & TL_NATIVE_LAYERS && tl_builder_begin_child(builder, layer))
        return;
    TlOpenRequest *open = BIT(layer) & TL_NATIVE_LAYERS ? begin_native(builder, layer) : begin_core(builder, news);
    tl_builder_touch(builder, open);
    if (open == NULL)
        return;
    learn(open, news);
    if (open->begun == BIT(TL_LAYER_HTTP_SYS))
        tl_builder_end_step(builder, open, open->queue_step);
    if (open->begun != 0 && !(BIT(layer) & TL_CORE_LAYERS && open->begun & TL_CORE_LAYERS))
        open->layer_steps[layer] = tl_builder_add_step(builder, open, TL_STEP_LAYER, tl_layer_get_name(layer), NULL);
    open->begun |= BIT(layer);
    open->request.process = builder->process;
    open->queue_step = 0;
    if (layer == TL_LAYER_HTTP_SYS)
        open->queue_step = tl_builder_add_step(builder, open, TL_STEP_QUEUE, "HTTP.sys queue", NULL);
    /* These two queue every request, and say so only by taking it out again. */
    open->queued = layer == TL_LAYER_ASP_NET ? "ASP.NET thread pool queue" : layer == TL_LAYER_ASP ? "ASP queue" : NULL;
    open->queued_at = builder->event->time;
}

static TlOpenRequest *end_native(TlBuilder *builder, TlLayer layer)
{
    TlOpenRequest *open = tl_builder_find_request(builder, FALSE, NULL);
    guint finished = open == NULL ? get_finished(builder) : 0;
    /* The layers end in no fixed order, and HTTP.sys more than once. Only a second end of the outermost is news. */
    gboolean is_repeated = finished & BIT(layer) && (layer == TL_LAYER_IIS || !(finished & (BIT(layer) - 1)));
    if (finished != 0 && (layer == TL_LAYER_HTTP_SYS || !is_repeated))
        return NULL;
    if (open == NULL)
        open = open_native(builder, BIT(layer));
    if (open->awaited == 0)
        open->awaited = BIT(layer);
    if (open->begun == 0 || (layer == TL_LAYER_IIS && !(open->begun & (BIT(layer) | BIT(TL_LAYER_HTTP_SYS)))))
        open->request.flags |= TL_REQUEST_NO_START;
    return open;
}

/* Without ids, a Stop among several open requests could be anyone's, and so could all until those are over. */
static void give_up_idless(TlBuilder *builder)
{
    TlProcessState *process = &builder->processes[builder->process];
    for (GList *link = builder->open.tail, *previous; link != NULL && process->n_idless > 0; link = previous) {
        TlOpenRequest *open = link->data;
        previous = link->prev;
        if (open->has_id || open->is_loose || open->request.process != builder->process)
            continue;
        open->request.flags |= TL_REQUEST_UNPAIRED;
        process->n_unpaired++;
        tl_builder_finish(builder, open, FALSE);
    }
    process->n_idless = 0;
}

/* FALSE if the Stop is that of a request that was given up. */
static gboolean find_idless(TlBuilder *builder, TlLayer layer, TlOpenRequest **open)
{
    TlProcessState *process = &builder->processes[builder->process];
    gboolean is_known = process->sole != NULL && !process->sole->is_finished;
    if (process->n_idless == 1 && process->n_unpaired == 0 && is_known) {
        *open = process->sole;
        return TRUE;
    }
    if (process->n_idless + process->n_unpaired == 0)
        return TRUE;
    if (BIT(layer) == get_outermost(builder, layer)) {
        give_up_idless(builder);
        process->n_unpaired -= process->n_unpaired > 0;
    }
    return FALSE;
}

static TlOpenRequest *end_core(TlBuilder *builder, const TlLayerNews *news)
{
    TlOpenRequest *owner = tl_builder_get_owner(builder), *open = NULL;
    const TlHolder *named = tl_builder_get_holder(builder, news->alias);
    const TlHolder *holder = tl_builder_choose_holder(builder, builder->id);
    gboolean follows =
        owner != NULL && owner->is_closing && !(owner->ended & (2 * BIT(news->layer) - 1) & TL_CORE_LAYERS);
    if (named != NULL)
        open = named->open;
    else if (follows && (news->alias == 0 || !owner->has_alias) &&
             (builder->id == 0 || owner->begun == 0 || (holder != NULL && holder->open == owner)))
        open = owner;
    else if (holder != NULL && (news->alias == 0 || !holder->open->has_alias))
        open = holder->open;
    else if (builder->id == 0 && news->alias == 0 && !find_idless(builder, news->layer, &open))
        return NULL;

    /* Lost events between may hide the end of the one and the start of another, if its id is known to recur. */
    if (open != NULL && named == NULL && open != owner && open->request.flags & TL_REQUEST_SHARED_ID &&
        tl_builder_has_loss(builder, open->last_heard, builder->event->time))
        open = NULL;
    if (open == NULL) {
        open = open_core(builder, news->layer);
        open->request.flags |= TL_REQUEST_NO_START;
        tl_builder_hold(builder, news->alias, open, 0);
        tl_builder_hold(builder, builder->id, open, 0);
    }
    open->is_closing = TRUE;
    return open;
}

/* ASP.NET writes its Stop just after IIS has ended the request. */
static void end_asp_net(TlBuilder *builder, TlOpenRequest *open)
{
    for (guint32 number = 1; open->steps != NULL && number <= open->steps->len; number++) {
        const TlStep *step = &tl_open_request_get_step(open, number)->step;
        if (step->kind == TL_STEP_LAYER && step->flags & TL_STEP_NO_END &&
            g_str_equal(step->name, tl_layer_get_name(TL_LAYER_ASP_NET)))
            tl_builder_end_step(builder, open, number);
    }
}

static void end_layer(TlBuilder *builder, TlOpenRequest *open, const TlLayerNews *news)
{
    TlRequest *request = &open->request;
    tl_builder_touch(builder, open);
    learn(open, news);
    if (news->status != 0) {
        request->status = (guint16)MIN(news->status, G_MAXUINT16);
        request->substatus = news->substatus != 0 ? (guint16)news->substatus : request->substatus;
    }
    request->bytes_sent = news->bytes_sent >= 0 ? news->bytes_sent : request->bytes_sent;
    request->bytes_received = news->bytes_received >= 0 ? news->bytes_received : request->bytes_received;
    tl_builder_end_step(builder, open, open->layer_steps[news->layer]);
    open->layer_steps[news->layer] = 0;
    if (news->layer == TL_LAYER_IIS && open->begun & BIT(TL_LAYER_ASP_NET))
        end_asp_net(builder, open);
    open->ended |= BIT(news->layer);
    open->ended_at = builder->event->time;
    if ((open->ended & open->awaited) == open->awaited)
        tl_builder_finish(builder, open, FALSE);
}

void tl_builder_end(TlBuilder *builder, const TlLayerNews *news)
{
    if (BIT(news->layer) & TL_NATIVE_LAYERS && tl_builder_end_child(builder, news->layer))
        return;
    TlOpenRequest *open =
        BIT(news->layer) & TL_NATIVE_LAYERS ? end_native(builder, news->layer) : end_core(builder, news);
    if (open != NULL)
        end_layer(builder, open, news);
}

static gint64 get_bytes(const TlValue *value)
{
    guint64 bytes = tl_value_get_uint(value, G_MAXUINT64);
    return bytes <= G_MAXINT64 ? (gint64)bytes : -1;
}

/* The log writes "-" for nothing. */
static char *dup_url(TlBuilder *builder, const TlValue *path, const TlValue *query)
{
    g_autofree char *url = g_strdup(tl_builder_get_text(builder, path));
    const char *rest = tl_builder_get_text(builder, query);
    return url != NULL && rest != NULL && !g_str_equal(rest, "-") ? g_strconcat(url, "?", rest, NULL)
                                                                  : g_steal_pointer(&url);
}

static void on_logged(TlBuilder *builder)
{
    const TlRecord *record = tl_builder_decode(builder);
    const TlEvent *event = builder->event;
    guint64 taken = tl_value_get_uint(tl_record_find(record, "timetaken"), G_MAXUINT64);
    gboolean is_timed = taken <= G_MAXUINT32;
    TlRequest request = {
        .start = event->time - (is_timed ? (gint64)taken * TL_NS_PER_MS : 0),
        .end = event->time,
        .first_event = tl_walk_get_position(builder->walk),
        .method =
            tl_requests_intern(builder->requests, tl_builder_get_text(builder, tl_record_find(record, "csmethod"))),
        .bytes_sent = get_bytes(tl_record_find(record, "scbytes")),
        .bytes_received = get_bytes(tl_record_find(record, "csbytes")),
        .machine = builder->requests->source_machines[event->source],
        .status = (guint16)tl_value_get_uint(tl_record_find(record, "scstatus"), 0),
        .substatus = (guint16)tl_value_get_uint(tl_record_find(record, "scsubstatus"), 0),
        .layers = BIT(TL_LAYER_IIS_LOG),
        .flags = is_timed ? 0 : TL_REQUEST_NO_START,
        .cause = TL_CAUSE_UNEXPLAINED,
    };
    if (tl_slice_is_crossed(builder->slice, (TlStretch){request.start, request.end}))
        tl_builder_note_context(builder, NULL);
    if (!tl_requests_admit(builder->requests, &request, event->source))
        return;
    g_autofree char *url = dup_url(builder, tl_record_find(record, "csuristem"), tl_record_find(record, "csuriquery"));
    tl_requests_set_url(builder->requests, &request, url);
    g_array_append_val(builder->logged, request);
}

/* What only HTTP.sys says: who answers, and that it turned a request away or could not send the answer. */
static void on_answer(TlBuilder *builder, TlLayerNews *news)
{
    TlOpenRequest *open = tl_builder_find_request(builder, FALSE, NULL);
    if (open == NULL)
        return;
    if (builder->rule->act == TL_ACT_RESPONSE) {
        tl_builder_touch(builder, open);
        open->request.status = (guint16)tl_value_get_uint(tl_builder_get_value(builder, 0), 0);
        if (open->begun == BIT(TL_LAYER_HTTP_SYS))
            open->request.process = builder->process;
        return;
    }
    const char *reason = tl_builder_get_text(builder, tl_builder_get_value(builder, 0));
    reason = reason != NULL ? reason : builder->rule->name;
    news->status = (guint)tl_value_get_uint(tl_builder_get_value(builder, 1), 0);
    g_autofree char *who = reason != NULL ? g_strdup_printf("HTTP.sys (%s)", reason) : g_strdup("HTTP.sys");
    open->failed_in = tl_requests_intern(builder->requests, who);
    open->request.flags |= TL_REQUEST_ABORTED;
    if (open->queue_step != 0 && tl_open_request_get_step(open, open->queue_step)->step.flags & TL_STEP_NO_END)
        tl_builder_end_step(builder, open, open->queue_step);
    end_layer(builder, open, news);
}

static gboolean began_at(const TlRequest *request, guint32 thread, gint64 start)
{
    return request->thread == thread && ABS(request->start - start) <= START_TOLERANCE;
}

/* The event names the thread and time of the request's Start, which tell it apart even where ids are reused. */
void tl_builder_on_rule_fired(TlBuilder *builder)
{
    const TlEvent *event = builder->event;
    const TlSource *source = tl_catalog_get_source(builder->catalog, event->source);
    const char *rule = tl_builder_get_text(builder, tl_builder_get_value(builder, 0));
    double start_ms;
    if (rule == NULL || !tl_value_get_real(tl_builder_get_value(builder, 1), &start_ms) ||
        !(fabs(start_ms * TL_NS_PER_MS) < (double)TL_MAX_TIME))
        return;
    gint64 start = source->start + llround(start_ms * TL_NS_PER_MS);
    TlOpenRequest *open = NULL;
    for (const GList *link = builder->open.head; link != NULL && open == NULL; link = link->next)
        open = began_at(&((TlOpenRequest *)link->data)->request, event->thread, start) ? link->data : NULL;
    /* After lost events, it may have been given up when its id was used again. */
    for (guint i = builder->requests->list->len; i > 0 && open == NULL; i--) {
        TlRequest *request = &g_array_index(builder->requests->list, TlRequest, i - 1);
        if (began_at(request, event->thread, start)) {
            request->flags |= TL_REQUEST_FIRED_RULE;
            return;
        }
    }
    if (open == NULL)
        return;
    open->request.flags |= TL_REQUEST_FIRED_RULE;
    open->last_heard = event->time;
    tl_builder_note_context(builder, open);
}

void tl_builder_on_layer(TlBuilder *builder)
{
    TlAct act = builder->rule->act;
    TlLayerNews news = {builder->rule->detail, .bytes_sent = -1, .bytes_received = -1};
    if (act == TL_ACT_LOGGED) {
        on_logged(builder);
    } else if (act == TL_ACT_RESPONSE || act == TL_ACT_REFUSED) {
        on_answer(builder, &news);
    } else if (act == TL_ACT_CHILD_START || act == TL_ACT_CHILD_END) {
        tl_builder_on_child(builder);
    } else if (act == TL_ACT_TRANSFER) {
        const TlHolder *holder = tl_builder_get_holder(builder, builder->id);
        if (holder != NULL) {
            tl_builder_touch(builder, holder->open);
            tl_builder_hold(builder, builder->related, holder->open, 0);
        }
    } else if (act == TL_ACT_BEGIN) {
        g_autofree char *url = dup_url(builder, tl_builder_get_value(builder, 1), tl_builder_get_value(builder, 2));
        news.url = url;
        news.method =
            tl_requests_intern(builder->requests, tl_builder_get_text(builder, tl_builder_get_value(builder, 0)));
        news.alias = tl_builder_get_key(builder, TL_ALIAS_SORT, tl_builder_get_value(builder, 3));
        tl_builder_begin(builder, &news);
    } else if (act == TL_ACT_KESTREL_END) {
        const TlRecord *record = tl_builder_decode(builder);
        g_autofree char *url = dup_url(builder, tl_record_find(record, "path"), NULL);
        news.url = url;
        news.method =
            tl_requests_intern(builder->requests, tl_builder_get_text(builder, tl_record_find(record, "method")));
        news.alias = tl_builder_get_key(builder, TL_ALIAS_SORT, tl_builder_get_value(builder, 0));
        tl_builder_end(builder, &news);
    } else {
        news.status = act == TL_ACT_NOT_MODIFIED ? 304 : (guint)tl_value_get_uint(tl_builder_get_value(builder, 0), 0);
        news.substatus = (guint)tl_value_get_uint(tl_builder_get_value(builder, 1), 0);
        news.bytes_sent = get_bytes(tl_builder_get_value(builder, 2));
        news.bytes_received = get_bytes(tl_builder_get_value(builder, 3));
        tl_builder_end(builder, &news);
    }
}
