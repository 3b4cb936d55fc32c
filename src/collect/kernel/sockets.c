#include "collect/kernel/sockets.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>

#define MAX_SOCKETS 500000

typedef enum {
    TRACEPOINT_ARRIVAL,
    TRACEPOINT_STATE,
    TRACEPOINT_TCP_READ,
    TRACEPOINT_READ,
    TRACEPOINT_WRITE,
    N_TRACEPOINTS,
} Tracepoint;

static const char *const tracepoint_names[N_TRACEPOINTS] = {
    [TRACEPOINT_ARRIVAL] = "sock:sk_data_ready",        [TRACEPOINT_STATE] = "sock:inet_sock_set_state",
    [TRACEPOINT_TCP_READ] = "tcp:tcp_rcv_space_adjust", [TRACEPOINT_READ] = "sock:sock_recv_length",
    [TRACEPOINT_WRITE] = "sock:sock_send_length",
};

typedef enum {
    TYPE_RECEIVE,
    TYPE_RECEIVE_WITH_WAIT,
    TYPE_SEND,
    N_TYPES,
} Type;

static const char *const layouts[N_TYPES] = {
    "provider socket\nevent 1 v0 Receive socket:u32 local:astr remote:astr\n",
    "provider socket\nevent 1 v1 Receive socket:u32 local:astr remote:astr waited_ns:u64\n",
    "provider socket\nevent 2 v0 Send socket:u32 local:astr remote:astr result:i32\n",
};

typedef struct {
    struct in6_addr address; /* an IPv4 address is mapped */
    guint16 port;            /* 0 if the endpoint is not known */
} Endpoint;

typedef struct {
    guint64 kernel_address; /* the key */
    guint32 number;         /* stands for it in events, so that they hold no kernel address; 0 until it is used */
    gint64 arrival;         /* of the oldest data since the last read, or TL_NO_TIME */
    Endpoint local, remote;
} Socket;

struct TlSockets {
    const TlSourceContext *context;
    const TlKernelEvent *events[N_TRACEPOINTS]; /* NULL where the kernel lacks it */
    GHashTable *sockets;                        /* a set of Socket */
    guint32 n_numbers;
    guint32 types[N_TYPES]; /* index + 1, or 0 */
    GByteArray *payload;
};

TlSockets *tl_sockets_new(const TlSourceContext *context, TlKernelEvents *events)
{
    TlSockets *sockets = g_new(TlSockets, 1);
    *sockets = (TlSockets){
        .context = context,
        .sockets = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .payload = g_byte_array_new(),
    };
    for (Tracepoint i = 0; i < N_TRACEPOINTS; i++) {
        TlKernelEvent *event = tl_kernel_events_add_tracepoint(events, tracepoint_names[i], NULL);
        if (event == NULL) {
            g_debug("Sockets are recorded without the tracepoint %s", tracepoint_names[i]);
            continue;
        }
        event->is_for_sockets = TRUE;
        event->is_about_all_threads = i == TRACEPOINT_ARRIVAL || i == TRACEPOINT_STATE;
        sockets->events[i] = event;
    }
    return sockets;
}

void tl_sockets_free(TlSockets *sockets)
{
    g_hash_table_unref(sockets->sockets);
    g_byte_array_unref(sockets->payload);
    g_free(sockets);
}

void tl_sockets_forget(TlSockets *sockets)
{
    g_hash_table_remove_all(sockets->sockets);
}

static guint64 read_number(const TlKernelEvent *event, TlCursor data, const char *name)
{
    TlCursor field = tl_perf_tracepoint_find_field(event->tracepoint, name, data);
    return tl_cursor_uint(&field, (guint)MIN(tl_cursor_left(&field), 8));
}

static Endpoint read_endpoint(const TlKernelEvent *event, TlCursor data, const char *address, const char *port)
{
    Endpoint endpoint = {0};
    TlCursor field = tl_perf_tracepoint_find_field(event->tracepoint, address, data);
    if (tl_cursor_left(&field) == sizeof endpoint.address) {
        memcpy(&endpoint.address, field.at, sizeof endpoint.address);
        endpoint.port = (guint16)read_number(event, data, port);
    }
    return endpoint;
}

static void read_endpoints(Socket *socket, const TlKernelEvent *event, TlCursor data)
{
    socket->local = read_endpoint(event, data, "saddr_v6", "sport");
    socket->remote = read_endpoint(event, data, "daddr_v6", "dport");
}

static Socket *get_socket(TlSockets *sockets, guint64 kernel_address)
{
    Socket *socket = g_hash_table_lookup(sockets->sockets, &kernel_address);
    if (socket != NULL)
        return socket;
    if (g_hash_table_size(sockets->sockets) >= MAX_SOCKETS)
        tl_sockets_forget(sockets);
    socket = g_new(Socket, 1);
    *socket = (Socket){.kernel_address = kernel_address, .arrival = TL_NO_TIME};
    g_hash_table_add(sockets->sockets, socket);
    return socket;
}

static void put_endpoint(GByteArray *payload, const Endpoint *endpoint)
{
    char address[INET6_ADDRSTRLEN], text[INET6_ADDRSTRLEN + sizeof "[]:65535"] = "";
    gboolean is_v4 = IN6_IS_ADDR_V4MAPPED(&endpoint->address);
    if (endpoint->port != 0) {
        inet_ntop(is_v4 ? AF_INET : AF_INET6, endpoint->address.s6_addr + (is_v4 ? 12 : 0), address, sizeof address);
        g_snprintf(text, sizeof text, is_v4 ? "%s:%u" : "[%s]:%u", address, endpoint->port);
    }
    tl_bytes_put_astr(payload, text);
}

/* `value` is the last field of the types that have four. */
static void add_event(TlSockets *sockets, Type type, gint64 time, guint32 thread, Socket *socket, guint64 value)
{
    const TlSourceContext *context = sockets->context;
    if (sockets->types[type] == 0)
        sockets->types[type] = 1 + tl_source_context_add_type(context, "socket", type == TYPE_SEND ? 2 : 1,
                                                              type == TYPE_RECEIVE_WITH_WAIT, layouts[type]);
    if (socket->number == 0)
        socket->number = ++sockets->n_numbers;
    GByteArray *payload = g_byte_array_set_size(sockets->payload, 0);
    tl_bytes_put_uint(payload, socket->number, 4);
    put_endpoint(payload, &socket->local);
    put_endpoint(payload, &socket->remote);
    if (type != TYPE_RECEIVE)
        tl_bytes_put_uint(payload, value, type == TYPE_SEND ? 4 : 8);
    tl_source_context_add_event(context, (TlEvent){.time = time, .type = sockets->types[type] - 1, .thread = thread},
                                payload->data, payload->len);
}

static gboolean is_open(const TlKernelEvent *event)
{
    return event != NULL && event->fds->len > 0;
}

/* The kernel gives a closed socket's address to the next one. */
static void follow_state(TlSockets *sockets, const TlKernelEvent *event, TlCursor data)
{
    guint64 kernel_address = read_number(event, data, "skaddr"), state = read_number(event, data, "newstate");
    if (state == TCP_SYN_SENT || state == TCP_SYN_RECV || state == TCP_CLOSE)
        g_hash_table_remove(sockets->sockets, &kernel_address);
    else if (state == TCP_ESTABLISHED)
        read_endpoints(get_socket(sockets, kernel_address), event, data);
}

static void follow_arrival(TlSockets *sockets, const TlKernelEvent *event, gint64 time, TlCursor data)
{
    if (read_number(event, data, "protocol") != IPPROTO_TCP || !is_open(sockets->events[TRACEPOINT_STATE]))
        return;
    Socket *socket = get_socket(sockets, read_number(event, data, "skaddr"));
    if (socket->arrival == TL_NO_TIME)
        socket->arrival = time;
}

static void add_tcp_read(TlSockets *sockets, const TlKernelEvent *event, gint64 time, guint32 thread, TlCursor data)
{
    Socket *socket = get_socket(sockets, read_number(event, data, "skaddr"));
    read_endpoints(socket, event, data);
    if (socket->arrival == TL_NO_TIME)
        add_event(sockets, TYPE_RECEIVE, time, thread, socket, 0);
    else
        add_event(sockets, TYPE_RECEIVE_WITH_WAIT, time, thread, socket, (guint64)MAX(time - socket->arrival, 0));
    socket->arrival = TL_NO_TIME;
}

static void add_transfer(TlSockets *sockets, const TlKernelEvent *event, gint64 time, guint32 thread, TlCursor data)
{
    gint32 result = (gint32)read_number(event, data, "ret");
    if (event == sockets->events[TRACEPOINT_WRITE])
        add_event(sockets, TYPE_SEND, time, thread, get_socket(sockets, read_number(event, data, "sk")),
                  (guint32)result);
    else if (result > 0 && read_number(event, data, "protocol") != IPPROTO_TCP)
        add_event(sockets, TYPE_RECEIVE, time, thread, get_socket(sockets, read_number(event, data, "sk")), 0);
}

void tl_sockets_add_sample(TlSockets *sockets, const TlKernelEvent *event, gint64 time, guint32 thread, TlCursor data)
{
    if (event == sockets->events[TRACEPOINT_STATE])
        follow_state(sockets, event, data);
    else if (event == sockets->events[TRACEPOINT_ARRIVAL])
        follow_arrival(sockets, event, time, data);
    else if (thread != 0 && event == sockets->events[TRACEPOINT_TCP_READ])
        add_tcp_read(sockets, event, time, thread, data);
    else if (thread != 0)
        add_transfer(sockets, event, time, thread, data);
}
