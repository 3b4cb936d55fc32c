/* OpenTelemetry's traces in its JSON encoding. Each line is one ExportTraceServiceRequest, with spans of one process.
 *
 * A request becomes a server span, and each of its steps a span beneath it. Where the app recorded a span for either,
 * that span's id and tags are used, so that the export joins up with those of other services. All other ids are hashes,
 * and are the same in every export of a trace.
 */
#include "analysis/export/exporter.h"

#include "analysis/requests/list.h"
#include "analysis/spans/pair-list.h"
#include "analysis/spans/spans.h"
#include "base/text.h"

#include <string.h>

#define LINE_BYTES (256 << 10) /* the collector's file receiver takes lines of up to 1 MiB */
#define TRACE_ID_DIGITS 32
#define SPAN_ID_DIGITS 16

#define SPAN_COLUMNS                                                                                                   \
    "request \"Time MSec\" start_ms name source kind status trace_id span_id parent_id tags process pid machine"

/* The numbers are OpenTelemetry's. */
typedef enum {
    KIND_INTERNAL = 1,
    KIND_SERVER,
    KIND_CLIENT,
    KIND_PRODUCER,
    KIND_CONSUMER,
} SpanKind;

#define STATUS_ERROR "2"

/* A column of requests, and the attribute that it becomes. */
static const char *const request_attributes[][2] = {
    {"id", "tracelark.request"},
    {"method", "http.request.method"},
    {"route", "http.route"},
    {"url", "tracelark.url"},
    {"status", "http.response.status_code"},
    {"client", "client.address"},
    {"failure", "tracelark.failure"},
    {"cause", "tracelark.cause"},
    {"verdict", "tracelark.verdict"},
    {"missing", "tracelark.missing"},
};

typedef struct {
    const TlExporter *exporter;
    GString *out;
    GString *resource;      /* of the spans that are being written */
    GString *line_resource; /* of the open line; empty if there is none */
    gsize line_start;       /* in `out` */
    GHashTable *keys;       /* of the open span's attributes */
    GChecksum *checksum;
    guint64 n_spans;

    TlRowReader spans; /* by request, and with a request's server span first */
    gboolean has_span; /* whether that reader is on a row */
} Otlp;

typedef struct {
    char trace_id[TRACE_ID_DIGITS + 1];
    guint64 id;
    guint64 parent; /* or 0 */
    const char *name;
    SpanKind kind;
    TlStretch times;
    gboolean has_failed;
} Span;

/* Ids */

static gboolean is_id(const char *text, gsize n_digits)
{
    return text != NULL && strspn(text, "0123456789abcdefABCDEF") == n_digits && text[n_digits] == '\0' &&
           strspn(text, "0") < n_digits;
}

/* 0 if the row has none. */
static guint64 read_span_id(const TlRowReader *reader, const char *key)
{
    const char *text = tl_row_reader_get_text(reader, key);
    return is_id(text, SPAN_ID_DIGITS) ? g_ascii_strtoull(text, NULL, 16) : 0;
}

/* Gives the span both ids, as a hash of what tells it from all others on any machine. */
static void make_ids(Otlp *otlp, Span *span, guint64 number)
{
    gint64 facts[] = {tl_trace_get_start_utc(otlp->exporter->trace), span->times.start, span->times.end,
                      (gint64)number};
    g_checksum_reset(otlp->checksum);
    g_checksum_update(otlp->checksum, (const guchar *)facts, sizeof facts);
    g_checksum_update(otlp->checksum, (const guchar *)otlp->resource->str, (gssize)otlp->resource->len);
    const char *digits = g_checksum_get_string(otlp->checksum);
    g_strlcpy(span->trace_id, digits, sizeof span->trace_id);

    /* The steps of a request count up from this id, which must not overflow or be 0. */
    span->id = (g_ascii_strtoull(digits + strlen(digits) - SPAN_ID_DIGITS, NULL, 16) >> 1) | 1;
}

static void take_trace_id(Span *span, const char *recorded)
{
    if (is_id(recorded, TRACE_ID_DIGITS))
        g_strlcpy(span->trace_id, recorded, sizeof span->trace_id);
}

/* JSON */

/* `out` ends in an open list of attributes. */
static void append_attribute(GString *out, const char *key, TlCell value)
{
    if (value.kind == TL_CELL_NULL)
        return;
    tl_text_append_json(g_string_append(out, out->str[out->len - 1] == '[' ? "{\"key\":" : ",{\"key\":"), key, -1);
    if (value.kind == TL_CELL_TEXT) {
        tl_text_append_json(g_string_append(out, ",\"value\":{\"stringValue\":"), value.text, -1);
    } else {
        tl_text_append_int(g_string_append(out, ",\"value\":{\"intValue\":\""), value.integer);
        g_string_append_c(out, '"');
    }
    g_string_append(out, "}}");
}

/* The keys of a span must differ, so the first value for a key stays. */
static void add_attribute(Otlp *otlp, const char *key, TlCell value)
{
    if (value.kind != TL_CELL_NULL && g_hash_table_add(otlp->keys, g_strdup(key)))
        append_attribute(otlp->out, key, value);
}

/* From the columns process, pid and machine. */
static void set_resource(Otlp *otlp, const TlRowReader *reader)
{
    const char *process = tl_row_reader_get_text(reader, "process"), *site = tl_row_reader_get_text(reader, "site");
    const char *service = process != NULL ? process : site != NULL ? site : "unknown_service";
    append_attribute(g_string_assign(otlp->resource, "["), "service.name", tl_cell_text(service));
    append_attribute(otlp->resource, "host.name", tl_row_reader_get(reader, "machine"));
    append_attribute(otlp->resource, "process.pid", tl_row_reader_get(reader, "pid"));
}

static gboolean end_line(Otlp *otlp, GError **error)
{
    if (otlp->line_resource->len > 0)
        g_string_append(otlp->out, "]}]}]}\n");
    g_string_truncate(otlp->line_resource, 0);
    return tl_exporter_flush(otlp->exporter, error);
}

/* 64-bit numbers are strings, since a reader of JSON may round them. */
static void append_date(Otlp *otlp, const char *member, gint64 time)
{
    gint64 date;
    if (__builtin_add_overflow(tl_trace_get_start_utc(otlp->exporter->trace), time, &date))
        date = time < 0 ? 0 : G_MAXINT64;
    tl_text_append_int(g_string_append(otlp->out, member), MAX(date, 0));
    g_string_append_c(otlp->out, '"');
}

static void append_span_id(GString *out, const char *member, guint64 id)
{
    guint64 bytes = GUINT64_TO_BE(id);
    tl_text_append_hex(g_string_append(out, member), (const guint8 *)&bytes, sizeof bytes);
    g_string_append_c(out, '"');
}

/* Leaves the span open for its attributes. */
static gboolean begin_span(Otlp *otlp, const Span *span, GError **error)
{
    GString *out = otlp->out;
    if (g_string_equal(otlp->resource, otlp->line_resource) && out->len - otlp->line_start < LINE_BYTES) {
        g_string_append_c(out, ',');
    } else {
        if (!end_line(otlp, error))
            return FALSE;
        otlp->line_start = out->len;
        g_string_assign(otlp->line_resource, otlp->resource->str);
        g_string_append(g_string_append(out, "{\"resourceSpans\":[{\"resource\":{\"attributes\":"),
                        otlp->resource->str);
        g_string_append(out, "]},\"scopeSpans\":[{\"scope\":{\"name\":\"tracelark\"},\"spans\":[");
    }
    tl_text_append_json(g_string_append(out, "{\"traceId\":"), span->trace_id, -1);
    append_span_id(out, ",\"spanId\":\"", span->id);
    if (span->parent != 0)
        append_span_id(out, ",\"parentSpanId\":\"", span->parent);
    tl_text_append_json(g_string_append(out, ",\"name\":"), span->name, -1);
    tl_text_append_uint(g_string_append(out, ",\"kind\":"), span->kind);
    append_date(otlp, ",\"startTimeUnixNano\":\"", span->times.start);
    append_date(otlp, ",\"endTimeUnixNano\":\"", span->times.end);
    if (span->has_failed)
        g_string_append(out, ",\"status\":{\"code\":" STATUS_ERROR "}");
    g_string_append(out, ",\"attributes\":[");
    g_hash_table_remove_all(otlp->keys);
    otlp->n_spans++;
    return TRUE;
}

static void end_span(Otlp *otlp)
{
    g_string_append(otlp->out, "]}");
}

/* The app's own spans */

static Span read_span(Otlp *otlp, const TlRowReader *reader)
{
    static const char *const kinds[] = {
        [KIND_SERVER] = "Server", [KIND_CLIENT] = "Client", [KIND_PRODUCER] = "Producer", [KIND_CONSUMER] = "Consumer"};
    const char *name = tl_row_reader_get_text(reader, "name");
    Span span = {
        .parent = read_span_id(reader, "parent_id"),
        .name = name != NULL ? name : "Span",
        .kind = KIND_INTERNAL,
        .times = tl_row_reader_get_span_times(reader),
        .has_failed = g_strcmp0(tl_row_reader_get_text(reader, "status"), "Error") == 0,
    };
    for (SpanKind kind = KIND_SERVER; kind <= KIND_CONSUMER; kind++)
        if (g_strcmp0(tl_row_reader_get_text(reader, "kind"), kinds[kind]) == 0)
            span.kind = kind;
    make_ids(otlp, &span, tl_table_get_id(reader->page, reader->row));
    take_trace_id(&span, tl_row_reader_get_text(reader, "trace_id"));
    guint64 id = read_span_id(reader, "span_id");
    span.id = id != 0 ? id : span.id;
    return span;
}

static void add_tags(Otlp *otlp, const TlRowReader *reader)
{
    add_attribute(otlp, "tracelark.source", tl_row_reader_get(reader, "source"));
    if (tl_row_reader_get(reader, "start_ms").kind == TL_CELL_NULL)
        add_attribute(otlp, "tracelark.missing", tl_cell_text("start"));
    g_auto(GStrv) tags = tl_pair_list_split(tl_row_reader_get_text(reader, "tags"));
    for (char **tag = tags; *tag != NULL; tag += 2)
        add_attribute(otlp, tag[0], tl_cell_text(tag[1]));
}

static gboolean write_other_spans(Otlp *otlp, GError **error)
{
    g_auto(TlRowReader) reader = {0};
    if (!tl_row_reader_open_other_spans(&reader, otlp->exporter, SPAN_COLUMNS, error))
        return FALSE;
    while (tl_row_reader_next(&reader)) {
        set_resource(otlp, &reader);
        Span span = read_span(otlp, &reader);
        if (!begin_span(otlp, &span, error))
            return FALSE;
        add_tags(otlp, &reader);
        end_span(otlp);
    }
    return tl_row_reader_finish(&reader, error);
}

/* Requests */

typedef struct {
    guint32 number;
    const TlWaterfall *waterfall;
    Span server;
    guint64 hashed_id;
    gboolean has_recorded_id;
    GHashTable *unwritten; /* a span's id -> the number of its step, for the steps that are not written yet */
} Request;

/* Passes over the spans of earlier requests. TRUE if the reader is then on a span of this one. */
static gboolean find_span_of(Otlp *otlp, guint32 request)
{
    while (otlp->has_span && tl_row_reader_get_integer(&otlp->spans, "request", G_MAXINT64) < request)
        otlp->has_span = tl_row_reader_next(&otlp->spans);
    return otlp->has_span && tl_row_reader_get_integer(&otlp->spans, "request", 0) == request;
}

/* For 0, the id of the server span. */
static guint64 get_id_of_step(const Request *request, guint32 number)
{
    const TlStep *step = tl_waterfall_get_step(request->waterfall, number);
    return step == NULL ? request->server.id : step->span_id != 0 ? step->span_id : request->hashed_id + number;
}

static void add_step_attributes(Otlp *otlp, const Request *request, guint32 number)
{
    add_attribute(otlp, "tracelark.request", tl_cell_integer(request->number));
    const TlStep *step = tl_waterfall_get_step(request->waterfall, number);
    if (step == NULL)
        return;
    add_attribute(otlp, "tracelark.step", tl_cell_integer(number));
    add_attribute(otlp, "tracelark.kind", tl_cell_text(tl_step_kind_get_word(step->kind)));
    add_attribute(otlp, "tracelark.missing", tl_cell_text(tl_export_get_missing_ends(step)));
}

static gboolean write_server_span(Otlp *otlp, Request *request, const TlRowReader *reader, GError **error)
{
    const TlRequest *served = request->waterfall->request;
    gboolean is_clients_fault = served->status >= 400 && served->status < 500 && !(served->flags & TL_REQUEST_ABORTED);
    Span *server = &request->server;
    server->kind = KIND_SERVER;
    server->times = (TlStretch){served->start, served->end};
    server->parent = served->parent_span;
    server->has_failed = served->outcome == TL_OUTCOME_FAILURE && !is_clients_fault;
    make_ids(otlp, server, request->number);
    request->hashed_id = server->id;
    if (find_span_of(otlp, request->number)) {
        Span first = read_span(otlp, &otlp->spans);
        take_trace_id(server, first.trace_id);
        request->has_recorded_id = first.kind == KIND_SERVER;
        server->id = request->has_recorded_id ? first.id : server->id;
        server->parent = request->has_recorded_id ? first.parent : server->parent;
    }
    take_trace_id(server, tl_row_reader_get_text(reader, "trace_id"));

    if (!begin_span(otlp, server, error))
        return FALSE;
    for (guint i = 0; i < G_N_ELEMENTS(request_attributes); i++)
        add_attribute(otlp, request_attributes[i][1], tl_row_reader_get(reader, request_attributes[i][0]));
    /* IIS and HTTP.sys give a URL with its scheme and host. */
    g_autofree char *path = NULL;
    if (served->path != NULL && served->path[0] != '/')
        g_uri_split(served->path, G_URI_FLAGS_PARSE_RELAXED | G_URI_FLAGS_ENCODED, NULL, NULL, NULL, NULL, &path, NULL,
                    NULL, NULL);
    add_attribute(otlp, "url.path", tl_cell_text(path != NULL ? path : served->path));
    if (request->has_recorded_id) {
        add_tags(otlp, &otlp->spans);
        otlp->has_span = tl_row_reader_next(&otlp->spans);
    }
    end_span(otlp);
    return TRUE;
}

/* A span keeps its own parent if that can be in the export. Otherwise it goes where the waterfall has it. */
static gboolean write_recorded_spans(Otlp *otlp, const Request *request, GError **error)
{
    for (; find_span_of(otlp, request->number); otlp->has_span = tl_row_reader_next(&otlp->spans)) {
        Span span = read_span(otlp, &otlp->spans);
        guint32 number = GPOINTER_TO_UINT(g_hash_table_lookup(request->unwritten, &span.id));
        g_hash_table_remove(request->unwritten, &span.id);
        if (!request->has_recorded_id || span.parent == 0 || !g_str_equal(span.trace_id, request->server.trace_id))
            span.parent =
                get_id_of_step(request, number != 0 ? tl_waterfall_get_step(request->waterfall, number)->parent : 0);
        take_trace_id(&span, request->server.trace_id);
        if (!begin_span(otlp, &span, error))
            return FALSE;
        add_step_attributes(otlp, request, number);
        add_tags(otlp, &otlp->spans);
        end_span(otlp);
    }
    return TRUE;
}

static const char *get_key_of_text(const TlStep *step)
{
    switch (step->kind) {
    case TL_STEP_SQL:
        return "db.query.text";
    case TL_STEP_OUTGOING_CALL:
        return "url.full";
    case TL_STEP_EXCEPTION:
        return "exception.message";
    default:
        return "tracelark.text";
    }
}

static gboolean write_other_steps(Otlp *otlp, const Request *request, GError **error)
{
    for (guint32 number = 1; number <= request->waterfall->steps->len; number++) {
        const TlStep *step = tl_waterfall_get_step(request->waterfall, number);
        if (step->span_id != 0 && !g_hash_table_contains(request->unwritten, &step->span_id))
            continue;
        Span span = {
            .id = get_id_of_step(request, number),
            .parent = get_id_of_step(request, step->parent),
            .name = step->name != NULL ? step->name : tl_step_kind_get_word(step->kind),
            .kind = tl_step_is_call(step) ? KIND_CLIENT : KIND_INTERNAL,
            .times = {step->start, step->end},
            .has_failed = (step->flags & TL_STEP_FAILED) != 0,
        };
        take_trace_id(&span, request->server.trace_id);
        if (!begin_span(otlp, &span, error))
            return FALSE;
        add_step_attributes(otlp, request, number);
        add_attribute(otlp, get_key_of_text(step), tl_cell_text(step->text));
        end_span(otlp);
    }
    return TRUE;
}

static gboolean write_request(Otlp *otlp, const TlRowReader *reader, GError **error)
{
    guint32 number = (guint32)tl_row_reader_get_integer(reader, "id", 0);
    g_autofree char *name = tl_export_dup_request_name(otlp->exporter->requests, number);
    g_autoptr(TlWaterfall) waterfall = tl_waterfall_new(otlp->exporter->requests, number, error);
    if (waterfall == NULL)
        return FALSE;
    g_autoptr(GHashTable) unwritten = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint32 i = 0; i < waterfall->steps->len; i++) {
        TlStep *step = &g_array_index(waterfall->steps, TlStep, i);
        if (step->span_id != 0)
            g_hash_table_insert(unwritten, &step->span_id, GUINT_TO_POINTER(i + 1));
    }
    Request request = {number, waterfall, {.name = name}, .unwritten = unwritten};
    set_resource(otlp, reader);
    return write_server_span(otlp, &request, reader, error) && write_recorded_spans(otlp, &request, error) &&
           write_other_steps(otlp, &request, error);
}

static gboolean write_requests(Otlp *otlp, GError **error)
{
    g_autoptr(GString) columns = g_string_new("process pid machine site trace_id");
    for (guint i = 0; i < G_N_ELEMENTS(request_attributes); i++)
        g_string_append_printf(columns, " %s", request_attributes[i][0]);
    g_auto(TlRowReader) reader = {0};

    /* Of the kinds of span, Server is the last in the alphabet. */
    if (!tl_row_reader_open_requests(&reader, otlp->exporter, columns->str, error) ||
        !tl_row_reader_open(&otlp->spans, otlp->exporter, &tl_spans_table, NULL, SPAN_COLUMNS, "request -kind", error))
        return FALSE;
    otlp->has_span = tl_row_reader_next(&otlp->spans);
    while (tl_row_reader_next(&reader))
        if (!write_request(otlp, &reader, error))
            return FALSE;
    return tl_row_reader_finish(&reader, error) && tl_row_reader_finish(&otlp->spans, error);
}

gboolean tl_export_write_otlp(const TlExporter *exporter, GError **error)
{
    if (tl_trace_get_start_utc(exporter->trace) == TL_NO_TIME)
        return tl_fail(error, TL_ERROR_UNSUPPORTED,
                       _("OTLP needs dates, and this trace does not say when it was recorded"));
    g_autoptr(GString) resource = g_string_new(NULL), line_resource = g_string_new(NULL);
    g_autoptr(GHashTable) keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    Otlp otlp = {exporter, exporter->out, resource, line_resource, .keys = keys, .checksum = checksum};
    gboolean ok = write_requests(&otlp, error) && write_other_spans(&otlp, error) && end_line(&otlp, error);
    tl_row_reader_clear(&otlp.spans);
    return ok &&
           (otlp.n_spans > 0 || tl_fail(error, TL_ERROR_UNSUPPORTED, _("There are no requests or spans to export")));
}
