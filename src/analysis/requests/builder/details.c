/* What a request's events say about it besides its URL and status: its client, site, ids and route. */
#include "analysis/requests/builder/builder.h"

#include "analysis/requests/routes/routes.h"
#include "base/text.h"

#define IPV4_IN_IPV6 "::ffff:"
#define WIN32_HRESULT 0x8007U /* the upper half of an HRESULT that holds a Win32 error */

guint64 tl_parse_span_id(const char *text)
{
    guint64 id;
    return text != NULL && g_ascii_string_to_unsigned(text, 16, 0, G_MAXUINT64, &id, NULL) ? id : 0;
}

/* The log of IIS writes "-" for nothing. */
static const char *get_known_text(TlBuilder *builder, TlRequestMember member)
{
    const char *text = tl_builder_get_text(builder, member);
    return text != NULL && (text[0] != '-' || text[1] != '\0') ? text : NULL;
}

static void read_route(TlBuilder *builder, TlRequest *request, const char *url)
{
    g_autofree char *route = NULL;
    if (tl_builder_get_value(builder, TL_MEMBER_ROUTE) != NULL) {
        const char *template = tl_builder_get_text(builder, TL_MEMBER_ROUTE);
        route = template != NULL ? tl_route_dup_from_template(template) : NULL;
    } else if (url != NULL && tl_builder_get_value(builder, TL_MEMBER_ROUTE_VALUES) != NULL) {
        const char *values = tl_builder_get_text(builder, TL_MEMBER_ROUTE_VALUES);
        route = values != NULL ? tl_route_dup_from_values(url, values) : NULL;
        request->route = values == NULL ? TL_ROUTE_WITHOUT_VALUES : 0;
    }
    if (route != NULL)
        request->route = tl_requests_add_route(builder->requests, request, route);
}

const char *tl_builder_read_url(TlBuilder *builder, GString *out)
{
    const char *url = get_known_text(builder, TL_MEMBER_URL);
    if (url == NULL)
        return NULL;
    tl_text_append(g_string_truncate(out, 0), url, strlen(url));
    const char *query = get_known_text(builder, TL_MEMBER_QUERY);
    if (query != NULL)
        return tl_text_append(g_string_append_c(out, '?'), query, strlen(query))->str;
    const char *suffix = tl_builder_get_text(builder, TL_MEMBER_QUERY_SUFFIX);
    return suffix != NULL ? g_string_append(out, suffix)->str : out->str;
}

const char *tl_builder_get_client(TlBuilder *builder)
{
    const char *client = get_known_text(builder, TL_MEMBER_CLIENT_ADDRESS);
    gboolean is_ipv4 = client != NULL && g_str_has_prefix(client, IPV4_IN_IPV6) && strchr(client, '.') != NULL;
    return is_ipv4 ? client + strlen(IPV4_IN_IPV6) : client;
}

gint64 tl_builder_get_bytes(TlBuilder *builder, TlRequestMember member)
{
    guint64 bytes = tl_builder_get_uint(builder, member, G_MAXUINT64);
    return bytes <= G_MAXINT64 ? (gint64)bytes : -1;
}

void tl_builder_read_site_and_error(TlBuilder *builder, TlRequest *request)
{
    if (request->site == NULL)
        request->site = tl_requests_intern(builder->requests, get_known_text(builder, TL_MEMBER_SITE));
    if (tl_builder_get_value(builder, TL_MEMBER_WIN32_STATUS) != NULL) {
        guint32 code = (guint32)tl_builder_get_uint(builder, TL_MEMBER_WIN32_STATUS, 0);
        request->win32_status = code >> 16 == WIN32_HRESULT ? code & 0xFFFF : code;
        request->has_win32_status = true;
    }
}

void tl_builder_read_details(TlBuilder *builder, TlRequest *request, const char *url)
{
    const char *client = request->client == NULL ? tl_builder_get_client(builder) : NULL;
    if (client != NULL) {
        request->client = tl_requests_intern(builder->requests, client);
        request->client_port = (guint16)tl_builder_get_uint(builder, TL_MEMBER_CLIENT_PORT, 0);
    }
    tl_builder_read_site_and_error(builder, request);
    const char *trace_id = tl_builder_get_text(builder, TL_MEMBER_TRACE_ID);
    if (trace_id != NULL && trace_id[strspn(trace_id, "0")] != '\0') {
        request->trace_id = g_string_chunk_insert(builder->requests->strings, trace_id);
        request->parent_span = tl_parse_span_id(tl_builder_get_text(builder, TL_MEMBER_PARENT_ID));
    }
    /* The first route counts, since a handler of errors runs the request again on another one. */
    if (request->route == 0)
        read_route(builder, request, url);
}

void tl_builder_on_details(TlBuilder *builder)
{
    TlPendingRequest *open =
        builder->rule->native ? tl_builder_ensure_native(builder) : tl_builder_find_request(builder, FALSE, NULL);
    tl_builder_note_event(builder, open);
    if (open != NULL)
        tl_builder_read_details(builder, &open->request, open->url);
}
