#include "collect/kernel/sockets.h"

#include "model/endpoint.h"

#include <netinet/tcp.h>

#define MAX_SOCKETS 500000

typedef enum {
    TRACEPOINT_ARRIVAL,
    TRACEPOINT_STATE,
    TRACEPOINT_TCP_READ,
    TRACEPOINT_READ,
    TRACEPOINT_WRITE,
    TRACEPOINT_RETRANSMIT,
    N_TRACEPOINTS,
} Tracepoint;

static const char *const tracepoint_names[N_TRACEPOINTS] = {
    [TRACEPOINT_ARRIVAL] = "sock:sk_data_ready",        [TRACEPOINT_STATE] = "sock:inet_sock_set_state",
    [TRACEPOINT_TCP_READ] = "tcp:tcp_rcv_space_adjust", [TRACEPOINT_READ] = "sock:sock_recv_length",
    [TRACEPOINT_WRITE] = "sock:sock_send_length",       [TRACEPOINT_RETRANSMIT] = "tcp:tcp_retransmit_skb",
};

typedef enum {
    TYPE_RECEIVE,
    TYPE_RECEIVE_WITH_WAIT,
    TYPE_SEND,
    TYPE_RECEIVED,
    TYPE_CONNECT,
    TYPE_ACCEPT,
    TYPE_RETRANSMIT,
    N_TYPES,
} Type;

#define LAYOUT(event, fields) "provider socket\nevent " event " socket:u32 local:astr remote:astr" fields "\n"

static const struct {
    gint32 id;
    const char *layout;
} types[N_TYPES] = {
    [TYPE_RECEIVE] = {1, LAYOUT("1 v0 Receive", "")},
    [TYPE_RECEIVE_WITH_WAIT] = {1, LAYOUT("1 v1 Receive", " waited_ns:u64")},
    [TYPE_SEND] = {2, LAYOUT("2 v0 Send", " result:i32 protocol:u16")},
    [TYPE_RECEIVED] = {3, LAYOUT("3 v0 Received", " result:i32 protocol:u16")},
    [TYPE_CONNECT] = {4, LAYOUT("4 v0 Connect", "")},
    [TYPE_ACCEPT] = {5, LAYOUT("5 v0 Accept", "")},
    [TYPE_RETRANSMIT] = {6, LAYOUT("6 v0 Retransmit", "")},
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
    guint32 thread;   /* the last of the target's that used it, or 0 */
    guint16 protocol; /* of IP, or 0 */
    gboolean is_incoming;
} Socket;

struct TlSockets {
    const TlSourceContext *context;
    const TlKernelEvent *events[N_TRACEPOINTS]; /* NULL where the kernel lacks it */
    GHashTable *sockets;                        /* a set of Socket */
    guint32 n_numbers;
    guint32 types[N_TYPES]; /* index + 1, or 0 */
    GByteArray *payload;
};

TlSockets *tl_sockets_new(const TlSourceContext *context, TlKernelEvents *events, gboolean is_detailed)
{
    TlSockets *sockets = g_new(TlSockets, 1);
    *sockets = (TlSockets){
        .context = context,
        .sockets = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .payload = g_byte_array_new(),
    };
    for (Tracepoint i = 0; i < (is_detailed ? N_TRACEPOINTS : TRACEPOINT_RETRANSMIT); i++) {
        TlKernelEvent *event = tl_kernel_events_add_tracepoint(events, tracepoint_names[i], NULL);
        if (event == NULL) {
            g_debug("Sockets are recorded without the tracepoint %s", tracepoint_names[i]);
            continue;
        }
        event->is_for_sockets = TRUE;
        event->is_about_all_threads = i == TRACEPOINT_ARRIVAL || i == TRACEPOINT_STATE || i == TRACEPOINT_RETRANSMIT;
        if (is_detailed && (i == TRACEPOINT_READ || i == TRACEPOINT_WRITE))
            event->spec.flags |= TL_PERF_EVENT_STACKS;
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

static Endpoint read_endpoint(const TlKernelEvent *event, TlCursor data, const char *address, const char *port)
{
    Endpoint endpoint = {0};
    TlCursor field = tl_perf_tracepoint_find_field(event->tracepoint, address, data);
    if (tl_cursor_left(&field) == sizeof endpoint.address) {
        memcpy(&endpoint.address, field.at, sizeof endpoint.address);
        endpoint.port = (guint16)tl_kernel_event_read_number(event, data, port);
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
    char text[TL_ENDPOINT_SIZE] = "";
    if (endpoint->port != 0)
        tl_endpoint_format(text, endpoint->address.s6_addr, sizeof endpoint->address, endpoint->port);
    tl_bytes_put_astr(payload, text);
}

/* `event` has its time, thread and stack. `value` is the field after the addresses, in the types that have one. */
static void add_event(TlSockets *sockets, Type type, TlEvent event, Socket *socket, guint64 value)
{
    const TlSourceContext *context = sockets->context;
    if (sockets->types[type] == 0)
        sockets->types[type] = 1 + tl_source_context_add_type(context, "socket", types[type].id,
                                                              type == TYPE_RECEIVE_WITH_WAIT, types[type].layout);
    if (socket->number == 0)
        socket->number = ++sockets->n_numbers;
    GByteArray *payload = g_byte_array_set_size(sockets->payload, 0);
    tl_bytes_put_uint(payload, socket->number, 4);
    put_endpoint(payload, &socket->local);
    put_endpoint(payload, &socket->remote);
    if (type == TYPE_RECEIVE_WITH_WAIT) {
        tl_bytes_put_uint(payload, value, 8);
    } else if (type == TYPE_SEND || type == TYPE_RECEIVED) {
        tl_bytes_put_uint(payload, value, 4);
        tl_bytes_put_uint(payload, socket->protocol, 2);
    }
    event.type = sockets->types[type] - 1;
    tl_source_context_add_event(context, event, payload->data, payload->len);
}

/* A thread of the target reads or writes the socket. No tracepoint ties accept() to a socket, so the first use of an
 * accepted one stands for that. */
static void note_use(TlSockets *sockets, Socket *socket, gint64 time, guint32 thread)
{
    if (socket->is_incoming && socket->thread == 0)
        add_event(sockets, TYPE_ACCEPT, (TlEvent){.time = time, .thread = thread}, socket, 0);
    socket->thread = thread;
}

static gboolean is_open(const TlKernelEvent *event)
{
    return event != NULL && event->fds->len > 0;
}

/* The kernel gives a closed socket's address to the next one. */
static void follow_state(TlSockets *sockets, const TlKernelEvent *event, gint64 time, guint32 thread, TlCursor data)
{
    guint64 kernel_address = tl_kernel_event_read_number(event, data, "skaddr"),
            state = tl_kernel_event_read_number(event, data, "newstate");
    if (state == TCP_SYN_SENT || state == TCP_SYN_RECV || state == TCP_CLOSE)
        g_hash_table_remove(sockets->sockets, &kernel_address);
    if (state == TCP_SYN_SENT && thread != 0)
        get_socket(sockets, kernel_address)->thread = thread;
    if (state != TCP_ESTABLISHED)
        return;
    Socket *socket = get_socket(sockets, kernel_address);
    read_endpoints(socket, event, data);
    socket->is_incoming = tl_kernel_event_read_number(event, data, "oldstate") == TCP_SYN_RECV;
    if (socket->thread != 0 && !socket->is_incoming)
        add_event(sockets, TYPE_CONNECT, (TlEvent){.time = time, .thread = socket->thread}, socket, 0);
}

static void add_retransmit(TlSockets *sockets, const TlKernelEvent *event, gint64 time, TlCursor data)
{
    Socket *socket =
        g_hash_table_lookup(sockets->sockets, &(guint64){tl_kernel_event_read_number(event, data, "skaddr")});
    if (socket == NULL || socket->thread == 0 || tl_kernel_event_read_number(event, data, "err") != 0)
        return;
    read_endpoints(socket, event, data);
    add_event(sockets, TYPE_RETRANSMIT, (TlEvent){.time = time, .thread = socket->thread}, socket, 0);
}

static void follow_arrival(TlSockets *sockets, const TlKernelEvent *event, gint64 time, TlCursor data)
{
    if (tl_kernel_event_read_number(event, data, "protocol") != IPPROTO_TCP ||
        !is_open(sockets->events[TRACEPOINT_STATE]))
        return;
    Socket *socket = get_socket(sockets, tl_kernel_event_read_number(event, data, "skaddr"));
    if (socket->arrival == TL_NO_TIME)
        socket->arrival = time;
}

static void add_tcp_read(TlSockets *sockets, const TlKernelEvent *event, gint64 time, guint32 thread, TlCursor data)
{
    Socket *socket = get_socket(sockets, tl_kernel_event_read_number(event, data, "skaddr"));
    TlEvent made = {.time = time, .thread = thread};
    read_endpoints(socket, event, data);
    note_use(sockets, socket, time, thread);
    if (socket->arrival == TL_NO_TIME)
        add_event(sockets, TYPE_RECEIVE, made, socket, 0);
    else
        add_event(sockets, TYPE_RECEIVE_WITH_WAIT, made, socket, (guint64)MAX(time - socket->arrival, 0));
    socket->arrival = TL_NO_TIME;
}

static void add_transfer(TlSockets *sockets, const TlKernelEvent *event, gint64 time, guint32 thread,
                         const TlPerfRecord *sample)
{
    TlCursor data = tl_kernel_event_get_data(event, sample);
    gint32 result = (gint32)tl_kernel_event_read_number(event, data, "ret");
    gboolean is_send = event == sockets->events[TRACEPOINT_WRITE];
    if (!is_send && result <= 0)
        return;
    Socket *socket = get_socket(sockets, tl_kernel_event_read_number(event, data, "sk"));
    guint64 family = tl_kernel_event_read_number(event, data, "family"),
            protocol = tl_kernel_event_read_number(event, data, "protocol");
    socket->protocol = family == AF_INET || family == AF_INET6 ? (guint16)protocol : 0;
    note_use(sockets, socket, time, thread);
    TlEvent made = {.time = time, .thread = thread};
    if (!is_send && protocol != IPPROTO_TCP)
        add_event(sockets, TYPE_RECEIVE, made, socket, 0);
    if (!is_send && (socket->protocol == 0 || tl_kernel_event_read_number(event, data, "flags") & MSG_PEEK))
        return;
    guint64 frames[TL_KERNEL_MAX_USER_FRAMES];
    made.stack =
        tl_sink_add_stack(sockets->context->sink, frames, tl_kernel_event_read_user_stack(event, sample, frames));
    add_event(sockets, is_send ? TYPE_SEND : TYPE_RECEIVED, made, socket, (guint32)result);
}

void tl_sockets_add_sample(TlSockets *sockets, const TlKernelEvent *event, gint64 time, guint32 thread,
                           const TlPerfRecord *sample)
{
    TlCursor data = tl_kernel_event_get_data(event, sample);
    if (event == sockets->events[TRACEPOINT_STATE])
        follow_state(sockets, event, time, thread, data);
    else if (event == sockets->events[TRACEPOINT_ARRIVAL])
        follow_arrival(sockets, event, time, data);
    else if (event == sockets->events[TRACEPOINT_RETRANSMIT])
        add_retransmit(sockets, event, time, data);
    else if (thread != 0 && event == sockets->events[TRACEPOINT_TCP_READ])
        add_tcp_read(sockets, event, time, thread, data);
    else if (thread != 0)
        add_transfer(sockets, event, time, thread, sample);
}
