/* Reads the records of logs, after all other events. Each joins the request that it describes, or else is one. */
#include "analysis/activities/slice-context.h"
#include "analysis/requests/builder/builder.h"
#include "analysis/requests/logs/lines.h"
#include "analysis/requests/logs/matcher.h"
#include "base/text.h"

/* The kinds of records, in the order in which they are read. One may describe the same request as one of an earlier
 * kind, so all but the last kind are kept in memory. */
typedef enum {
    RECORDS_IN_ETW,
    RECORDS_OF_DROPPED_CONNECTIONS,
    RECORDS_IN_FILES,
    N_RECORD_KINDS,
} RecordKind;

typedef struct {
    TlBuilder *builder;
    RecordKind kind;
    guint8 *wanted; /* by type */
    TlLogMatcher *matcher;
    guint8 *joined; /* a bit for each position in the trace */
    gboolean adds_requests;
    GString *url;
    GString *client;
} Reader;

static RecordKind get_kind(const TlFact *fact)
{
    TlLayer layer = (TlLayer)tl_fact_get_uint(fact, TL_MEMBER_LAYER, 0);
    if (layer == TL_LAYER_HTTP_ERROR_LOG && tl_fact_get_field(fact, TL_MEMBER_STATUS) == NULL)
        return RECORDS_OF_DROPPED_CONNECTIONS;
    return layer == TL_LAYER_IIS_LOG ? RECORDS_IN_ETW : RECORDS_IN_FILES;
}

/* Where the server's own events show every request of a slice, a record in ETW that matches none of them is that of an
 * earlier request, written late. */
static gboolean etw_log_only_repeats(const TlBuilder *builder)
{
    return builder->rules->layers & TL_NATIVE_LAYERS && tl_requests_get_n_machines(builder->requests) == 1 &&
           tl_catalog_get_source(builder->catalog, 0)->selected_by & TL_SELECTED_BY_TIME;
}

/* Its URL and client last until the next record. */
static TlRequest read_record(const Reader *reader)
{
    TlBuilder *builder = reader->builder;
    const TlEvent *event = builder->event;
    guint64 duration_ms = tl_builder_get_uint(builder, TL_MEMBER_DURATION_MS, G_MAXUINT64);
    gboolean is_timed = duration_ms <= G_MAXUINT32;
    TlLayer layer = (TlLayer)tl_builder_get_uint(builder, TL_MEMBER_LAYER, 0);
    TlRequest request = {
        .start = event->time - (is_timed ? (gint64)duration_ms * TL_NS_PER_MS : 0),
        .end = event->time,
        .first_event = tl_walk_get_position(builder->walk),
        .queued = TL_NO_TIME,
        .machine = builder->requests->source_machines[event->source],
        .layers = (TlLayers)TL_LAYER_BIT(layer),
        .flags = (is_timed ? 0 : TL_REQUEST_NO_START) | (layer == TL_LAYER_HTTP_ERROR_LOG ? TL_REQUEST_ABORTED : 0),
        .cause = TL_CAUSE_UNEXPLAINED,
    };
    request.method = tl_builder_get_name(builder, TL_MEMBER_METHOD);
    request.url = tl_builder_read_url(builder, reader->url);
    request.status = (guint16)MIN(tl_builder_get_uint(builder, TL_MEMBER_STATUS, 0), G_MAXUINT16);
    request.substatus = (guint16)MIN(tl_builder_get_uint(builder, TL_MEMBER_SUBSTATUS, 0), G_MAXUINT16);
    request.bytes_sent = tl_builder_get_bytes(builder, TL_MEMBER_BYTES_SENT);
    request.bytes_received = tl_builder_get_bytes(builder, TL_MEMBER_BYTES_RECEIVED);
    request.failure = tl_builder_get_name(builder, TL_MEMBER_REASON);
    request.client_port = (guint16)tl_builder_get_uint(builder, TL_MEMBER_CLIENT_PORT, 0);
    const char *client = tl_builder_get_client(builder);
    request.client =
        client != NULL ? tl_text_append(g_string_truncate(reader->client, 0), client, strlen(client))->str : NULL;
    tl_builder_read_site_and_error(builder, &request);
    return request;
}

static void add_request(const Reader *reader, TlRequest *request)
{
    TlBuilder *builder = reader->builder;
    TlRequests *requests = builder->requests;
    if (reader->kind == RECORDS_IN_FILES) {
        requests->lines = requests->lines != NULL ? requests->lines : tl_log_lines_new(builder->task);
        tl_requests_set_outcome(requests, request);
        tl_log_lines_add(requests->lines, requests, request, &builder->error);
        return;
    }
    request->client = tl_requests_intern(requests, request->client);
    tl_requests_set_url(requests, request, request->url);
    g_array_append_vals(requests->list, request, 1);
}

static void take_record(const Reader *reader, gboolean is_strict)
{
    TlBuilder *builder = reader->builder;
    guint64 position = tl_walk_get_position(builder->walk);
    if (reader->joined[position / 8] & 1U << position % 8)
        return;
    TlRequest request = read_record(reader);
    if (builder->context != NULL) {
        if (tl_slice_is_crossed(builder->slice, (TlStretch){request.start, request.end}))
            tl_builder_note_context(builder, NULL);
    } else if (tl_requests_admit(builder->requests, &request, builder->event->source)) {
        if (tl_log_matcher_join(reader->matcher, &request, is_strict))
            reader->joined[position / 8] |= 1U << position % 8;
        else if (!is_strict && reader->adds_requests)
            add_request(reader, &request);
    }
}

static void walk_records(const Reader *reader, TlStretch range, gboolean is_strict)
{
    TlBuilder *builder = reader->builder;
    tl_walk_free(builder->walk);
    builder->walk = tl_walk_new(builder->trace, reader->wanted, TL_BLOCK_SOURCE | TL_BLOCK_PAYLOAD, builder->task);
    tl_walk_set_range(builder->walk, range.start, range.end);
    while (builder->error == NULL && (builder->event = tl_walk_next(builder->walk)) != NULL) {
        builder->rule = &builder->rules->rules[builder->event->type];
        builder->fact = builder->rule->fact;
        if (!builder->rule->varies ||
            (tl_binder_match(builder->binder, builder->event, tl_builder_decode(builder), &builder->fact) &&
             builder->fact.kind == TL_FACT_REQUEST_LOGGED))
            take_record(reader, is_strict);
    }
}

static void read_kind(Reader *reader)
{
    TlBuilder *builder = reader->builder;
    gboolean has_any = FALSE;
    for (guint32 type = 0; type < tl_trace_get_n_types(builder->trace); type++) {
        const TlFact *fact = &builder->rules->rules[type].fact;
        reader->wanted[type] = fact->kind == TL_FACT_REQUEST_LOGGED && get_kind(fact) == reader->kind;
        has_any |= reader->wanted[type];
    }
    g_autoptr(TlLogMatcher) matcher =
        has_any ? tl_log_matcher_new(builder->requests, builder->task, &builder->error) : NULL;
    if (matcher == NULL)
        return;
    g_autofree guint8 *joined = g_malloc0(tl_trace_get_n_events(builder->trace) / 8 + 1);
    reader->matcher = matcher;
    reader->joined = joined;
    reader->adds_requests = reader->kind != RECORDS_IN_ETW || !etw_log_only_repeats(builder);
    if (builder->requests->list->len > 0)
        walk_records(reader, tl_log_matcher_get_range(matcher), TRUE);
    walk_records(reader, (TlStretch){G_MININT64, G_MAXINT64}, FALSE);
}

void tl_builder_read_logs(TlBuilder *builder)
{
    g_autofree guint8 *wanted = g_new0(guint8, tl_trace_get_n_types(builder->trace) + 1);
    g_autoptr(GString) url = g_string_new(NULL), client = g_string_new(NULL);
    for (RecordKind kind = 0; kind < N_RECORD_KINDS && builder->error == NULL; kind++)
        read_kind(&(Reader){builder, kind, wanted, .url = url, .client = client});
}
