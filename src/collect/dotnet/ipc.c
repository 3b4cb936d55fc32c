#include "collect/dotnet/ipc.h"

#include "base/cursor.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#define MAGIC "DOTNET_IPC_V1"
#define SET_EVENT_PIPE 2
#define COMMAND_STOP 1
#define FORMAT_NETTRACE 1
#define SESSION_STREAMING 0
#define RUNDOWN_KEYWORDS 0x80000139u /* the usual ones, less the maps from IL to native code */

/* EventSource adds these bits to the keywords of each event. Before .NET 7 the runtime does not discount them, so an
 * event without keywords of its own matches only a session that asks for them. */
#define EVENT_SOURCE_SESSION_KEYWORDS G_GUINT64_CONSTANT(0xF00000000000)
#define RUNTIME_PROVIDER "Microsoft-Windows-DotNETRuntime" /* which is no EventSource */

static GBytes *build_message(guint command, const GByteArray *payload)
{
    if (payload->len > G_MAXUINT16 - TL_IPC_HEADER_SIZE)
        return NULL;
    GByteArray *message = g_byte_array_new();
    tl_bytes_put_astr(message, MAGIC);
    tl_bytes_put_uint(message, TL_IPC_HEADER_SIZE + payload->len, 2);
    tl_bytes_put_uint(message, SET_EVENT_PIPE, 1);
    tl_bytes_put_uint(message, command, 1);
    tl_bytes_put_uint(message, 0, 2);
    return g_byte_array_free_to_bytes(g_byte_array_append(message, payload->data, payload->len));
}

static void put_string(GByteArray *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text != NULL ? text : "", -1);
    glong length = 0;
    g_autofree gunichar2 *units = g_utf8_to_utf16(valid, -1, NULL, &length, NULL);
    length += length > 0;
    tl_bytes_put_uint(out, (guint64)length, 4);
    for (glong i = 0; i < length; i++)
        tl_bytes_put_uint(out, units[i], 2);
}

/* The runtime takes one list. The collector applies both to what arrives, as it must for older runtimes. */
static void put_event_filter(GByteArray *out, const TlProviderSpec *spec)
{
    gboolean enables = spec->filters[TL_PROVIDER_IDS] != NULL;
    char **ids = spec->filters[enables ? TL_PROVIDER_IDS : TL_PROVIDER_NOT_IDS];
    tl_bytes_put_uint(out, (guint64)enables, 1);
    tl_bytes_put_uint(out, ids != NULL ? g_strv_length(ids) : 0, 4);
    for (; ids != NULL && *ids != NULL; ids++)
        tl_bytes_put_uint(out, g_ascii_strtoull(*ids, NULL, 10), 4);
}

GBytes *tl_ipc_build_collect(const TlIpcSession *session, TlIpcCollectForm form)
{
    g_autoptr(GByteArray) payload = g_byte_array_new();
    if (form == TL_IPC_COLLECT_NEWEST)
        tl_bytes_put_uint(payload, SESSION_STREAMING, 4);
    tl_bytes_put_uint(payload, session->buffer_mb, 4);
    tl_bytes_put_uint(payload, FORMAT_NETTRACE, 4);
    if (form >= TL_IPC_COLLECT_RUNDOWN_KEYWORDS)
        tl_bytes_put_uint(payload, session->rundown ? RUNDOWN_KEYWORDS : 0, 8);
    else if (form >= TL_IPC_COLLECT_RUNDOWN)
        tl_bytes_put_uint(payload, session->rundown != FALSE, 1);
    if (form >= TL_IPC_COLLECT_STACKS)
        tl_bytes_put_uint(payload, session->stacks != FALSE, 1);
    tl_bytes_put_uint(payload, session->providers->len, 4);
    for (guint i = 0; i < session->providers->len; i++) {
        const TlProviderSpec *spec = session->providers->pdata[i];
        gboolean needs_bits = form < TL_IPC_COLLECT_STACKS && !g_str_has_prefix(spec->name, RUNTIME_PROVIDER);
        tl_bytes_put_uint(payload, spec->keywords | (needs_bits ? EVENT_SOURCE_SESSION_KEYWORDS : 0), 8);
        tl_bytes_put_uint(payload, spec->level, 4);
        put_string(payload, spec->name);
        put_string(payload, spec->arguments);
        if (form == TL_IPC_COLLECT_NEWEST)
            put_event_filter(payload, spec);
    }
    return build_message(form, payload);
}

GBytes *tl_ipc_build_stop(guint64 session_id)
{
    g_autoptr(GByteArray) payload = g_byte_array_new();
    tl_bytes_put_uint(payload, session_id, 8);
    return build_message(COMMAND_STOP, payload);
}

static TlIpcOutcome classify_failure(ssize_t result)
{
    return result < 0 && (errno == EAGAIN || errno == EINTR) ? TL_IPC_PENDING : TL_IPC_BROKEN;
}

TlIpcOutcome tl_ipc_call_step(TlIpcCall *call)
{
    gsize size;
    const guint8 *request = g_bytes_get_data(call->request, &size);
    while (call->n_sent < size) {
        ssize_t sent = send(call->fd, request + call->n_sent, size - call->n_sent, MSG_NOSIGNAL);
        if (sent <= 0)
            return classify_failure(sent);
        call->n_sent += (gsize)sent;
    }
    for (;;) {
        gsize wanted = TL_IPC_HEADER_SIZE;
        if (call->n_received >= TL_IPC_HEADER_SIZE) {
            TlCursor reply = tl_cursor(call->reply + sizeof MAGIC, call->n_received - sizeof MAGIC);
            wanted = tl_cursor_u16(&reply);
            guint status = tl_cursor_u32(&reply) >> 8 & 0xff;
            if (memcmp(call->reply, MAGIC, sizeof MAGIC) != 0 || wanted < TL_IPC_HEADER_SIZE ||
                wanted > sizeof call->reply)
                return TL_IPC_BROKEN;
            if (call->n_received == wanted) {
                call->value = tl_cursor_uint(&reply, (guint)MIN(tl_cursor_left(&reply), 8));
                return status == 0 ? TL_IPC_ACCEPTED : TL_IPC_REFUSED;
            }
        }
        ssize_t received = recv(call->fd, call->reply + call->n_received, wanted - call->n_received, 0);
        if (received <= 0)
            return classify_failure(received);
        call->n_received += (gsize)received;
    }
}

short tl_ipc_call_get_poll_events(const TlIpcCall *call)
{
    return call->n_sent < g_bytes_get_size(call->request) ? POLLOUT : POLLIN;
}

void tl_ipc_call_clear(TlIpcCall *call)
{
    if (call->request == NULL)
        return;
    if (call->fd >= 0)
        close(call->fd);
    g_bytes_unref(call->request);
    *call = (TlIpcCall){.fd = -1};
}
