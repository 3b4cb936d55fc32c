/* Beginning and ending requests, so that one that passes through several layers counts once.
 *
 * HTTP.sys, IIS, ASP.NET and ASP, called native here, share one id. The layers of ASP.NET Core begin one after the
 * other on one thread, and share an activity id or Kestrel's request id. Between the two groups there is only the URL.
 */
#include "analysis/requests/builder/builder.h"

#include "base/bounds.h"

#include <math.h>

#define BIT TL_LAYER_BIT
#define MAX_HOSTS 256
#define START_TOLERANCE 100 /* ns: a start in ms as a double is not exact */

/* What a layer's start or stop says about a request. Anything may be missing: NULL, 0, or -1 for bytes. */
typedef struct {
    TlLayer layer;
    const char *method; /* interned */
    char *url;
    guint64 request_id; /* a hash of ASP.NET Core's */
    gboolean repeats;
    guint status;
    guint substatus;
    gint64 bytes_sent;
    gint64 bytes_received;
} LayerEvent;

static void clear_layer_event(LayerEvent *layer_event)
{
    g_free(layer_event->url);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LayerEvent, clear_layer_event)

static LayerEvent read_layer_event(TlBuilder *builder)
{
    LayerEvent layer_event = {.layer = (TlLayer)tl_builder_get_uint(builder, TL_MEMBER_LAYER, 0)};
    layer_event.method = tl_builder_get_name(builder, TL_MEMBER_METHOD);
    GString *url = g_string_new(NULL);
    layer_event.url = g_string_free(url, tl_builder_read_url(builder, url) == NULL);
    layer_event.request_id = tl_builder_get_key(builder, TL_MEMBER_REQUEST_ID);
    layer_event.repeats = tl_builder_get_uint(builder, TL_MEMBER_REPEATS, 0) != 0;
    layer_event.status = (guint)tl_builder_get_uint(builder, TL_MEMBER_STATUS, 0);
    layer_event.substatus = (guint)tl_builder_get_uint(builder, TL_MEMBER_SUBSTATUS, 0);
    layer_event.bytes_sent = tl_builder_get_bytes(builder, TL_MEMBER_BYTES_SENT);
    layer_event.bytes_received = tl_builder_get_bytes(builder, TL_MEMBER_BYTES_RECEIVED);
    return layer_event;
}

/* Whether the event only repeats the last one of its thread, which belonged to `open`. */
static gboolean is_repeat(const TlBuilder *builder, const TlPendingRequest *open, const LayerEvent *layer_event)
{
    return layer_event->repeats && open != NULL && open == builder->threads[builder->event->thread].request &&
           open->may_repeat == BIT(layer_event->layer) &&
           open->is_closing == (builder->fact.kind == TL_FACT_REQUEST_STOP);
}

/* The layers of a request with this native id that has lately finished, or 0. */
static guint get_finished(const TlBuilder *builder)
{
    guint layers = tl_id_map_get(&builder->finished[0], builder->origin.id);
    return layers != 0 ? layers : tl_id_map_get(&builder->finished[1], builder->origin.id);
}

static TlPendingRequest *open_native(TlBuilder *builder, guint layers)
{
    TlPendingRequest *open = tl_builder_open(builder);
    open->has_id = TRUE;
    open->native_id = builder->origin.id;
    open->unscoped_id = builder->unscoped_id;
    open->must_end =
        layers != BIT(TL_LAYER_HTTP_SYS) && builder->rules->layers & BIT(TL_LAYER_IIS) ? BIT(TL_LAYER_IIS) : layers;
    tl_builder_link(builder, builder->origin.id, open, 0);
    return open;
}

TlPendingRequest *tl_builder_ensure_native(TlBuilder *builder)
{
    TlPendingRequest *open = tl_builder_find_request(builder, FALSE, NULL);
    if (open != NULL || get_finished(builder) != 0)
        return open;
    open = open_native(builder, 0);
    open->request.flags |= TL_REQUEST_NO_START;
    return open;
}

static TlPendingRequest *begin_native(TlBuilder *builder, TlLayer layer)
{
    TlPendingRequest *open = tl_builder_find_request(builder, FALSE, NULL);
    gboolean is_script = layer > TL_LAYER_IIS, has_server = (builder->rules->layers & BIT(TL_LAYER_IIS)) != 0;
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
    open->must_end |= layer == TL_LAYER_IIS ? BIT(layer) : 0;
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
static TlPendingRequest *find_host(TlBuilder *builder, const LayerEvent *layer_event)
{
    if (!(builder->rules->layers & TL_NATIVE_LAYERS) || layer_event->url == NULL)
        return NULL;
    g_autofree char *path = dup_plain_path(layer_event->url);
    TlPendingRequest *host = NULL, *copy = NULL; /* the second is in a file of its own, and may repeat the first */
    guint count = 0, n_seen = 0;
    for (const GList *link = builder->open.tail; link != NULL && n_seen < MAX_HOSTS; link = link->prev, n_seen++) {
        TlPendingRequest *open = link->data;
        if (open->native_id != 0 && open->begun < BIT(TL_LAYER_ASP) && open->ended == 0 && open->url != NULL &&
            open->request.machine == builder->requests->source_machines[builder->event->source] &&
            open->request.method == layer_event->method && is_same_path(open->url, path)) {
            gboolean is_copy = tl_builder_is_of_one_request(builder, open->source);
            copy = is_copy ? open : copy;
            host = is_copy ? host : open;
            count += !is_copy;
        }
    }
    if (count > 1)
        host->request.flags |= TL_REQUEST_SHARED_ID;
    return host != NULL ? host : copy;
}

/* The outermost layer of ASP.NET Core that will write an event at a request's end. */
static guint get_outermost(TlBuilder *builder, TlLayer layer)
{
    guint layers = builder->processes[builder->origin.process].core_layers |= BIT(layer);
    if (builder->catalog->sources->len == 1)
        layers |= builder->rules->layers & TL_CORE_LAYERS;
    return layers & (0 - layers);
}

static TlPendingRequest *open_core(TlBuilder *builder, TlLayer layer)
{
    TlProcessState *process = &builder->processes[builder->origin.process];
    TlPendingRequest *open = tl_builder_open(builder);
    open->must_end = get_outermost(builder, layer);
    open->has_id = builder->origin.id != 0;
    if (!open->has_id && ++process->n_without_id == 1)
        tl_open_request_set(&process->sole, open);
    return open;
}

static TlPendingRequest *begin_core(TlBuilder *builder, const LayerEvent *layer_event)
{
    const TlPairOrigin *origin = &builder->origin;
    TlPendingRequest *open = tl_pair_get_request(tl_builder_choose_pair(builder, origin->related));
    if (open == NULL)
        open = origin->id != 0 ? tl_pair_get_request(tl_builder_choose_pair(builder, origin->id))
                               : tl_builder_get_thread_request(builder);
    get_outermost(builder, layer_event->layer);
    gboolean joins =
        open != NULL && open->begun & TL_CORE_LAYERS && (open->begun | open->ended) >> layer_event->layer == 0;
    joins |= is_repeat(builder, open, layer_event);
    if (!joins) {
        /* .NET gives one id to requests that overlap. But if events were lost, the other's Stop may be among them. */
        TlPendingRequest *other = tl_pair_get_request(tl_pairer_get_youngest(builder->pairer, origin->id));
        gboolean is_shared = other != NULL && other->native_id == 0;
        if (is_shared && (other->ended != 0 || tl_builder_has_loss(builder, other->last_seen, builder->event->time))) {
            tl_builder_finish(builder, other, FALSE);
            is_shared = FALSE;
        }
        open = find_host(builder, layer_event);
        open = open != NULL ? open : open_core(builder, layer_event->layer);
        if (is_shared) {
            other->request.flags |= TL_REQUEST_SHARED_ID;
            open->request.flags |= TL_REQUEST_SHARED_ID;
        }
    }
    if (!joins || builder->origin.related != 0)
        tl_builder_link(builder, builder->origin.id, open, 0);
    if (layer_event->request_id != 0 && tl_pairer_get_youngest(builder->pairer, layer_event->request_id) == NULL) {
        tl_builder_link(builder, layer_event->request_id, open, 0);
        open->has_request_id = TRUE;
    }
    return open;
}

static void note_layer_event(TlPendingRequest *open, const LayerEvent *layer_event)
{
    open->may_repeat = layer_event->repeats ? 0 : BIT(layer_event->layer);
    if (open->request.method == NULL)
        open->request.method = layer_event->method;
    /* Only DiagnosticSource gives ASP.NET Core's query string. */
    if (layer_event->url != NULL &&
        (open->url == NULL || (open->native_id == 0 && g_str_has_prefix(layer_event->url, open->url) &&
                               layer_event->url[strlen(open->url)] == '?'))) {
        g_free(open->url);
        open->url = g_strdup(layer_event->url);
    }
}

void tl_builder_on_request_start(TlBuilder *builder)
{
    g_auto(LayerEvent) start = read_layer_event(builder);
    TlLayer layer = start.layer;
    if (BIT(layer) & TL_NATIVE_LAYERS && tl_builder_begin_child(builder, layer))
        return;
    TlPendingRequest *open = BIT(layer) & TL_NATIVE_LAYERS ? begin_native(builder, layer) : begin_core(builder, &start);
    tl_builder_note_event(builder, open);
    if (open == NULL)
        return;
    note_layer_event(open, &start);
    tl_builder_read_details(builder, &open->request, open->url);
    if (open->begun == BIT(TL_LAYER_HTTP_SYS))
        tl_builder_end_step(builder, open, open->queue_step);
    if (open->begun != 0 && !(BIT(layer) & TL_CORE_LAYERS && open->begun & TL_CORE_LAYERS))
        open->layer_steps[layer] = tl_builder_add_step(builder, open, TL_STEP_LAYER, tl_layer_get_name(layer), NULL);
    open->begun |= BIT(layer);
    open->request.process = builder->origin.process;
    /* A request is in HTTP.sys's queue for certain. Another layer's queue counts only once the request leaves it. */
    const char *queue = tl_builder_get_name(builder, TL_MEMBER_QUEUE);
    open->queue_step = layer == TL_LAYER_HTTP_SYS ? tl_builder_add_step(builder, open, TL_STEP_QUEUE, queue, NULL) : 0;
    open->queued = layer != TL_LAYER_HTTP_SYS ? queue : NULL;
    open->queued_at = builder->event->time;
    open->is_queued_for_pool = tl_builder_get_uint(builder, TL_MEMBER_KIND, TL_N_WORDS) == TL_WORD_THREAD_POOL;
    tl_builder_find_arrival(builder, open);
}

static TlPendingRequest *end_native(TlBuilder *builder, TlLayer layer)
{
    TlPendingRequest *open = tl_builder_find_request(builder, FALSE, NULL);
    guint finished = open == NULL ? get_finished(builder) : 0;
    /* The layers end in no fixed order, and HTTP.sys more than once. Only a second end of the outermost layer is
     * that of another request. */
    gboolean is_repeated = finished & BIT(layer) && (layer == TL_LAYER_IIS || !(finished & (BIT(layer) - 1)));
    if (finished != 0 && (layer == TL_LAYER_HTTP_SYS || !is_repeated))
        return NULL;
    if (open == NULL)
        open = open_native(builder, BIT(layer));
    if (open->must_end == 0)
        open->must_end = BIT(layer);
    if (open->begun == 0 || (layer == TL_LAYER_IIS && !(open->begun & (BIT(layer) | BIT(TL_LAYER_HTTP_SYS)))))
        open->request.flags |= TL_REQUEST_NO_START;
    return open;
}

/* Without ids, a Stop could belong to any of several open requests. So could each Stop until those have all ended. */
static void give_up_without_id(TlBuilder *builder)
{
    TlProcessState *process = &builder->processes[builder->origin.process];
    for (GList *link = builder->open.tail, *previous; link != NULL && process->n_without_id > 0; link = previous) {
        TlPendingRequest *open = link->data;
        previous = link->prev;
        if (open->has_id || open->is_loose || open->request.process != builder->origin.process)
            continue;
        open->request.flags |= TL_REQUEST_UNPAIRED;
        process->n_unpaired++;
        tl_builder_finish(builder, open, FALSE);
    }
    process->n_without_id = 0;
}

/* FALSE if the Stop is that of a request that was given up. */
static gboolean find_without_id(TlBuilder *builder, TlLayer layer, TlPendingRequest **open)
{
    TlProcessState *process = &builder->processes[builder->origin.process];
    gboolean is_known = process->sole != NULL && !process->sole->is_finished;
    if (process->n_without_id == 1 && process->n_unpaired == 0 && is_known) {
        *open = process->sole;
        return TRUE;
    }
    if (process->n_without_id + process->n_unpaired == 0)
        return TRUE;
    if (BIT(layer) == get_outermost(builder, layer)) {
        give_up_without_id(builder);
        process->n_unpaired -= process->n_unpaired > 0;
    }
    return FALSE;
}

static TlPendingRequest *end_core(TlBuilder *builder, const LayerEvent *layer_event)
{
    TlPendingRequest *current = tl_builder_get_thread_request(builder), *open = NULL;
    TlPendingRequest *named = tl_pair_get_request(tl_pairer_get_youngest(builder->pairer, layer_event->request_id));
    TlPendingRequest *same_id = tl_pair_get_request(tl_builder_choose_pair(builder, builder->origin.id));
    gboolean follows = current != NULL && current->is_closing &&
                       !(current->ended & (2 * BIT(layer_event->layer) - 1) & TL_CORE_LAYERS);
    if (named != NULL)
        open = named;
    else if (follows && (layer_event->request_id == 0 || !current->has_request_id) &&
             (builder->origin.id == 0 || current->begun == 0 || same_id == current))
        open = current;
    else if (same_id != NULL && (layer_event->request_id == 0 || !same_id->has_request_id))
        open = same_id;
    else if (builder->origin.id == 0 && layer_event->request_id == 0 &&
             !find_without_id(builder, layer_event->layer, &open))
        return NULL;

    /* Lost events between may hide the end of the one and the start of another, if its id is known to recur. */
    if (open != NULL && named == NULL && open != current && open->request.flags & TL_REQUEST_SHARED_ID &&
        tl_builder_has_loss(builder, open->last_seen, builder->event->time))
        open = NULL;
    if (open == NULL) {
        open = open_core(builder, layer_event->layer);
        open->request.flags |= TL_REQUEST_NO_START;
        tl_builder_link(builder, layer_event->request_id, open, 0);
        tl_builder_link(builder, builder->origin.id, open, 0);
    }
    open->is_closing = TRUE;
    return open;
}

/* ASP.NET writes its Stop just after IIS has ended the request. */
static void end_asp_net(TlBuilder *builder, TlPendingRequest *open)
{
    for (guint32 number = 1; open->steps != NULL && number <= open->steps->len; number++) {
        const TlStep *step = &tl_open_request_get_step(open, number)->step;
        if (step->kind == TL_STEP_LAYER && step->flags & TL_STEP_NO_END &&
            g_str_equal(step->name, tl_layer_get_name(TL_LAYER_ASP_NET)))
            tl_builder_end_step(builder, open, number);
    }
}

static void end_layer(TlBuilder *builder, TlPendingRequest *open, const LayerEvent *layer_event)
{
    TlRequest *request = &open->request;
    tl_builder_note_event(builder, open);
    note_layer_event(open, layer_event);
    tl_builder_read_details(builder, request, layer_event->url);
    if (layer_event->status != 0) {
        request->status = (guint16)MIN(layer_event->status, G_MAXUINT16);
        request->substatus = layer_event->substatus != 0 ? (guint16)layer_event->substatus : request->substatus;
    }
    request->bytes_sent = layer_event->bytes_sent >= 0 ? layer_event->bytes_sent : request->bytes_sent;
    request->bytes_received = layer_event->bytes_received >= 0 ? layer_event->bytes_received : request->bytes_received;
    tl_builder_end_step(builder, open, open->layer_steps[layer_event->layer]);
    open->layer_steps[layer_event->layer] = 0;
    if (layer_event->layer == TL_LAYER_IIS && open->begun & BIT(TL_LAYER_ASP_NET))
        end_asp_net(builder, open);
    if (open->last_run == 0)
        open->last_run = tl_builder_get_run(builder, open);
    open->ended |= BIT(layer_event->layer);
    open->ended_at = builder->event->time;
    if ((open->ended & open->must_end) == open->must_end)
        tl_builder_finish(builder, open, FALSE);
}

void tl_builder_on_request_stop(TlBuilder *builder)
{
    g_auto(LayerEvent) stop = read_layer_event(builder);
    gboolean is_native = (BIT(stop.layer) & TL_NATIVE_LAYERS) != 0;
    const TlPendingRequest *last = builder->threads[builder->event->thread].request;
    if (is_native ? tl_builder_end_child(builder, stop.layer) : is_repeat(builder, last, &stop) && last->is_finished)
        return;
    TlPendingRequest *open = is_native ? end_native(builder, stop.layer) : end_core(builder, &stop);
    if (open != NULL)
        end_layer(builder, open, &stop);
}

/* If no other layer has seen the request, this shows which process serves it. */
void tl_builder_on_response(TlBuilder *builder)
{
    TlPendingRequest *open = tl_builder_find_request(builder, FALSE, NULL);
    if (open == NULL)
        return;
    tl_builder_note_event(builder, open);
    open->request.status = (guint16)tl_builder_get_uint(builder, TL_MEMBER_STATUS, 0);
    if (open->begun == BIT(TL_LAYER_HTTP_SYS))
        open->request.process = builder->origin.process;
}

void tl_builder_on_refusal(TlBuilder *builder)
{
    TlPendingRequest *open = tl_builder_find_request(builder, FALSE, NULL);
    if (open == NULL)
        return;
    g_auto(LayerEvent) refusal = read_layer_event(builder);
    const char *layer = tl_layer_get_name(refusal.layer), *reason = tl_builder_get_text(builder, TL_MEMBER_REASON);
    g_autofree char *who = reason != NULL ? g_strdup_printf("%s (%s)", layer, reason) : g_strdup(layer);
    open->failed_in = tl_requests_intern(builder->requests, who);
    open->request.flags |= TL_REQUEST_ABORTED;
    if (open->queue_step != 0 && tl_open_request_get_step(open, open->queue_step)->step.flags & TL_STEP_NO_END)
        tl_builder_end_step(builder, open, open->queue_step);
    end_layer(builder, open, &refusal);
}

void tl_builder_on_transfer(TlBuilder *builder)
{
    TlPendingRequest *open = tl_pair_get_request(tl_pairer_get_youngest(builder->pairer, builder->origin.id));
    if (open != NULL) {
        tl_builder_note_event(builder, open);
        tl_builder_link(builder, builder->origin.related, open, 0);
    }
}

static gboolean began_at(const TlRequest *request, guint32 thread, gint64 start)
{
    return request->thread == thread && ABS(request->start - start) <= START_TOLERANCE;
}

/* Marks the request that a stop rule fired on. The event gives the thread and time of the request's Start, which tell
 * it apart even where ids are reused. */
void tl_builder_on_collection_stop(TlBuilder *builder)
{
    const TlEvent *event = builder->event;
    const TlSource *source = tl_catalog_get_source(builder->catalog, event->source);
    const char *rule = tl_builder_get_text(builder, TL_MEMBER_RULE);
    double start_ms;
    if (rule == NULL || !tl_value_get_real(tl_builder_get_value(builder, TL_MEMBER_START_MS), &start_ms) ||
        !(fabs(start_ms * TL_NS_PER_MS) < (double)TL_MAX_TIME))
        return;
    gint64 start = source->start + llround(start_ms * TL_NS_PER_MS);
    TlPendingRequest *open = NULL;
    for (const GList *link = builder->open.head; link != NULL && open == NULL; link = link->next)
        open = began_at(&((TlPendingRequest *)link->data)->request, event->thread, start) ? link->data : NULL;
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
    open->last_seen = event->time;
    tl_builder_note_context(builder, open);
}
