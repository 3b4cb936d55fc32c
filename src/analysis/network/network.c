#include "analysis/network/network.h"

#include "analysis/requests/request-column.h"
#include "facts/walk.h"
#include "model/endpoint.h"
#include "model/value-text.h"
#include "query/events/event-table.h"
#include "store/memo-file.h"

#define NO_BYTES (-1)

enum {
    OPERATION_FACT,
    CLOSE_FACT,
    N_KINDS
};

enum {
    OPERATION,
    PROTOCOL,
    LOCAL,
    LOCAL_PORT,
    REMOTE,
    REMOTE_PORT,
    BYTES,
    SOCKET,
    FALLBACK,
    N_MEMBERS
};

static const char *const operations[] = {"send", "receive", "connect", "accept", "retransmit", NULL};
static const char *const kinds[N_KINDS] = {[OPERATION_FACT] = "network.operation", [CLOSE_FACT] = "network.close"};
static const TlFactMember members[N_MEMBERS] = {
    [OPERATION] = {"operation", operations},
    [PROTOCOL] = {"protocol"},
    [LOCAL] = {"local"},
    [LOCAL_PORT] = {"local_port"},
    [REMOTE] = {"remote"},
    [REMOTE_PORT] = {"remote_port"},
    [BYTES] = {"bytes"},
    [SOCKET] = {"socket"},
    [FALLBACK] = {"fallback"},
};
static const TlFactSet facts = TL_FACT_SET(kinds, members);

enum {
    COLUMN_TIME,
    COLUMN_OPERATION,
    COLUMN_PROTOCOL,
    COLUMN_LOCAL,
    COLUMN_REMOTE,
    COLUMN_BYTES,
    N_ROW_COLUMNS
};

static const TlTableColumn columns[] = {
    [COLUMN_TIME] = {"time_ms", N_("Time MSec"), TL_CELL_MS, .role = TL_COLUMN_TIME},
    [COLUMN_OPERATION] = {"operation", N_("Operation"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    [COLUMN_PROTOCOL] = {"protocol", N_("Protocol"), TL_CELL_TEXT},
    [COLUMN_LOCAL] = {"local", N_("Local"), TL_CELL_TEXT},
    [COLUMN_REMOTE] = {"remote", N_("Remote"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    [COLUMN_BYTES] = {"bytes", N_("Bytes"), TL_CELL_INTEGER, .role = TL_COLUMN_MEASURE, .unit = TL_UNIT_BYTES},
    TL_EVENT_OWNER_COLUMNS,
};

/* Each text may be NULL. */
typedef struct {
    TlEventRow row;
    const char *protocol;
    const char *local;
    const char *remote;
    gint64 bytes; /* or NO_BYTES */
    guint8 operation;
} Operation;

typedef struct {
    TlLongArray *rows;    /* Operation */
    GPtrArray *endpoints; /* owns their texts */
} Operations;

typedef struct {
    TlTrace *trace;
    Operations *operations;
    TlIdMap endpoints; /* a hash of an address and port -> 1 + the index of their text */
    TlIdMap sockets;   /* a hash of a socket -> 1 + the index of the last row that gave its addresses */
} Builder;

/* .NET prints the bytes of a sockaddr after its family: "InterNetwork:16:{31,144,127,0,0,1,0,0,0,0,0,0,0,0}". */
static char *parse_dotnet_address(const char *text)
{
    enum {
        V4_ADDRESS = 2,
        V6_ADDRESS = 6,
        V6_END = 22
    };
    guint8 bytes[V6_END];
    guint count = 0;
    char *next = strchr(text, '{');
    while (count < sizeof bytes && next != NULL && (*next == '{' || *next == ','))
        bytes[count++] = (guint8)g_ascii_strtoull(next + 1, &next, 10);
    gboolean is_v6 = g_str_has_prefix(text, "InterNetworkV6");
    if (count < (is_v6 ? V6_END : V4_ADDRESS + 4))
        return NULL;
    char endpoint[TL_ENDPOINT_SIZE];
    return g_strdup(tl_endpoint_format(endpoint, bytes + (is_v6 ? V6_ADDRESS : V4_ADDRESS), is_v6 ? 16 : 4,
                                       (guint16)(bytes[0] << 8 | bytes[1])));
}

static char *format_endpoint(const TlValue *address, guint16 port)
{
    char endpoint[TL_ENDPOINT_SIZE];
    if (address->kind == TL_VALUE_BYTES)
        return g_strdup(tl_endpoint_format(endpoint, address->data, address->size, port));
    g_autofree char *text = tl_value_dup_text(address);
    if (g_str_has_prefix(text, "InterNetwork"))
        return parse_dotnet_address(text);
    return *text != '\0' ? g_steal_pointer(&text) : NULL;
}

static const char *read_endpoint(Builder *builder, const TlFact *fact, guint address_member, guint port_member)
{
    GPtrArray *texts = builder->operations->endpoints;
    const TlValue *address = tl_fact_get(fact, address_member);
    guint16 port = (guint16)tl_fact_get_uint(fact, port_member, 0);
    guint64 key = tl_pair_key_add_value(port, address);
    if (key == 0)
        return NULL;
    guint32 found = tl_id_map_get(&builder->endpoints, key);
    if (found == 0) {
        g_ptr_array_add(texts, format_endpoint(address, port));
        tl_id_map_set(&builder->endpoints, key, found = texts->len);
    }
    return g_ptr_array_index(texts, found - 1);
}

static void add_fact(Builder *builder, const TlFact *fact, guint64 position)
{
    TlLongArray *rows = builder->operations->rows;
    guint64 socket = tl_pair_key_add_value(fact->event->source, tl_fact_get(fact, SOCKET));
    if (fact->kind == CLOSE_FACT) {
        if (socket != 0)
            tl_id_map_set(&builder->sockets, socket, 0);
        return;
    }
    const TlValue *size = tl_fact_get(fact, BYTES);
    Operation operation = {
        .row = tl_event_row_new(builder->trace, fact->event, position),
        .protocol = tl_fact_get_label(fact, PROTOCOL),
        .local = read_endpoint(builder, fact, LOCAL, LOCAL_PORT),
        .remote = read_endpoint(builder, fact, REMOTE, REMOTE_PORT),
        .bytes = (gint64)tl_value_get_uint(size, (guint64)NO_BYTES),
        .operation = (guint8)tl_fact_get_uint(fact, OPERATION, 0),
    };
    if (size != NULL && operation.bytes < 0)
        return;
    guint32 earlier = socket != 0 ? tl_id_map_get(&builder->sockets, socket) : 0;
    if (socket != 0 && operation.remote != NULL) {
        tl_id_map_set(&builder->sockets, socket, (guint32)rows->len + 1);
    } else if (earlier != 0) {
        const Operation *named = tl_event_rows_get(rows, earlier - 1);
        operation.local = named->local;
        operation.remote = named->remote;
    }
    operation.row.source_rank = tl_fact_get_uint(fact, FALLBACK, 0) ? TL_ROW_FALLBACK_SOURCE : TL_ROW_PREFERRED_SOURCE;
    tl_long_array_append(rows, &operation);
}

static void free_operations(gpointer data)
{
    Operations *found = data;
    tl_event_rows_free(found->rows);
    g_ptr_array_unref(found->endpoints);
    g_free(found);
}

static Operations *operations_new(void)
{
    return g_memdup2(&(Operations){tl_event_rows_new(sizeof(Operation)), g_ptr_array_new_with_free_func(g_free)},
                     sizeof(Operations));
}

static gpointer transfer(TlMemoFile *file, TlTrace *trace, gpointer result)
{
    Operations *found = result != NULL ? result : operations_new();
    tl_memo_file_long_array(
        file, found->rows,
        TL_TEXT_MEMBERS(offsetof(Operation, protocol), offsetof(Operation, local), offsetof(Operation, remote)));
    return found;
}

static gpointer find_operations(TlTrace *trace, const TlTask *task, GError **error)
{
    Operations *found = operations_new();
    Builder builder = {trace, found};
    g_autoptr(TlFactWalk) walk = tl_fact_walk_new(trace, &facts, TL_ALL_KINDS, TL_BLOCK_THREAD | TL_BLOCK_SOURCE, task);
    for (const TlFact *fact; (fact = tl_fact_walk_next(walk)) != NULL;)
        add_fact(&builder, fact, tl_fact_walk_get_position(walk));
    tl_id_map_clear(&builder.endpoints);
    tl_id_map_clear(&builder.sockets);
    if (!tl_event_rows_hide_fallbacks(found->rows, task, error))
        g_clear_pointer(&found, free_operations);
    return found;
}

static const TlLongArray *get_operations(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {find_operations, free_operations, "network", transfer};
    const Operations *found = tl_trace_get_memo(trace, &memo, task, error);
    return found != NULL ? found->rows : NULL;
}

static TlCell get_cell(gconstpointer row, guint column, GString *text)
{
    const Operation *operation = row;
    switch (column) {
    case COLUMN_TIME:
        return tl_cell_ms(operation->row.span.start);
    case COLUMN_OPERATION:
        return tl_cell_text(operations[operation->operation]);
    case COLUMN_PROTOCOL:
        return tl_cell_text(operation->protocol);
    case COLUMN_LOCAL:
        return tl_cell_text(operation->local);
    case COLUMN_REMOTE:
        return tl_cell_text(operation->remote);
    default:
        return operation->bytes != NO_BYTES ? tl_cell_integer(operation->bytes) : tl_cell_null();
    }
}

static const TlEventTable events = {.computed = TL_COMPUTED_COLUMNS(),
                                    .get_rows = get_operations,
                                    .get_cell = get_cell,
                                    .n_row_columns = N_ROW_COLUMNS};

const TlTableDefinition tl_network_table = {
    .name = "network",
    .title = N_("Network"),
    .rows_title = N_("Operations"),
    .summary = N_("List the sends, receives, connects, accepts and retransmits of TCP and UDP"),
    .description = N_("--group-by remote --measure bytes --sort=-sum gives the busiest peers."),
    .columns = columns,
    .n_columns = G_N_ELEMENTS(columns),
    .facts = &facts,
    .row_kinds = TL_KIND(OPERATION_FACT),
    .no_rows = N_("This trace has no network events"),
    .events = &events,
    .stacks = {.title = N_("Network Stacks"), .leaf = "remote", .weight = "bytes"},
    .group_by = "remote",
    .measure = "bytes",
    .subject = TL_ROW_EVENT,
    .has_track = TRUE,
};
