/* Stores a heap dump as a few kinds of events that hold many entries each, as the .NET runtime's own do. */
#include "import/importer.h"

#include "base/files.h"
#include "base/text.h"
#include "import/gcdump/dump.h"

#define PROVIDER "GCHeapDump"
#define PAYLOAD_SIZE 60000

typedef enum {
    BEGIN,
    TYPES,
    NODES,
    EDGES,
    END,
    N_EVENTS,
} EventKind;

static const char *const layouts[N_EVENTS] = {
    [BEGIN] = "Begin Root:u32",
    [TYPES] = "Types Index:u32 Count:u32 Values:{ Type:u32 Module:u32/hex Multiplier:f32 Name:astr }[Count]",
    [NODES] = "Nodes Index:u32 Count:u32 Values:{ Size:u32 Type:u32 EdgeCount:u32 }[Count]",
    [EDGES] = "Edges Index:u32 Count:u32 Values:{ Node:u32 }[Count]",
    [END] = "End",
};

typedef struct {
    TlSink *sink;
    const TlTask *task;
    guint n_files;
    guint n_done;
    guint32 types[N_EVENTS];
    TlEvent event;       /* with the time, thread and source of the dump */
    GByteArray *payload; /* of the event that is being filled */
    guint32 index;       /* how many of its kind came before it */
    guint32 count;       /* its entries */
} Import;

static void add_event(Import *import, EventKind kind)
{
    import->event.type = import->types[kind];
    import->event.payload = import->payload->data;
    import->event.size = import->payload->len;
    tl_sink_add_event(import->sink, &import->event);
    g_byte_array_set_size(import->payload, 0);
}

static void flush_entries(Import *import, EventKind kind)
{
    if (import->count == 0)
        return;
    guint32 header[] = {GUINT32_TO_LE(import->index), GUINT32_TO_LE(import->count)};
    g_byte_array_prepend(import->payload, (const guint8 *)header, sizeof header);
    add_event(import, kind);
    import->index++;
    import->count = 0;
}

static void end_entry(Import *import, EventKind kind)
{
    import->count++;
    if (import->payload->len >= PAYLOAD_SIZE)
        flush_entries(import, kind);
}

static void end_entries(Import *import, EventKind kind)
{
    flush_entries(import, kind);
    import->index = 0;
}

static void add_events(Import *import, const TlGcdump *dump)
{
    GByteArray *payload = import->payload;
    tl_bytes_put_uint(payload, dump->root, 4);
    add_event(import, BEGIN);
    for (guint32 i = 0; i < dump->types->len; i++) {
        const TlGcdumpType *type = &g_array_index(dump->types, TlGcdumpType, i);
        guint32 multiplier_bits;
        memcpy(&multiplier_bits, &type->multiplier, sizeof multiplier_bits);
        tl_bytes_put_uint(payload, i, 4);
        tl_bytes_put_uint(payload, type->module, 4);
        tl_bytes_put_uint(payload, multiplier_bits, 4);
        tl_bytes_put_astr(payload, type->name);
        end_entry(import, TYPES);
    }
    end_entries(import, TYPES);
    for (guint32 i = 0; i < dump->n_nodes; i++) {
        TlGcdumpNode node = tl_gcdump_get_node(dump, i);
        guint32 entry[] = {GUINT32_TO_LE(node.size), GUINT32_TO_LE(node.type), GUINT32_TO_LE(node.n_children)};
        g_byte_array_append(payload, (const guint8 *)entry, sizeof entry);
        end_entry(import, NODES);
    }
    end_entries(import, NODES);
    for (guint32 i = 0; i < dump->n_nodes; i++) {
        TlGcdumpNode node = tl_gcdump_get_node(dump, i);
        for (guint32 child = 0; child < node.n_children; child++) {
            tl_bytes_put_uint(payload, (guint64)tl_gcdump_node_read_child(&node), 4);
            end_entry(import, EDGES);
        }
    }
    end_entries(import, EDGES);
    add_event(import, END);
}

static void set_count(TlCatalog *catalog, guint32 source, const char *key, guint64 count)
{
    g_autofree char *text = tl_text_dup_count(count);
    tl_catalog_set_property(catalog, source, key, "%s", text);
}

static void add_source(Import *import, const char *name, const TlGcdump *dump)
{
    TlCatalog *catalog = import->sink->catalog;
    for (guint i = 0; i < N_EVENTS && import->types[END] == 0; i++) {
        g_autofree char *layout = g_strdup_printf("provider " PROVIDER "\nevent %u v0 %s", i, layouts[i]);
        TlEventType type = {.provider = PROVIDER, .id = (gint32)i, .opcode = -1, .pointer_size = 8, .layout = layout};
        import->types[i] = tl_catalog_add_type(catalog, &type);
    }
    guint32 index = tl_catalog_add_source(catalog, name, tl_importer_gcdump.format, dump->time);
    TlSource *source = tl_catalog_get_source(catalog, index);
    source->end = source->start;
    source->machine = tl_catalog_intern(catalog, dump->machine);
    source->pointer_size = dump->is_64_bit ? 8 : 4;
    set_count(catalog, index, N_("Heap Nodes"), dump->n_nodes);
    set_count(catalog, index, N_("Heap Types"), dump->types->len);
    set_count(catalog, index, N_("Heap Edges"), dump->n_edges);
    set_count(catalog, index, N_("Heap Bytes"), (guint64)MAX(dump->total_size, 0));

    guint32 process = tl_catalog_add_process(catalog, index, dump->pid);
    tl_catalog_get_process(catalog, process)->name = tl_catalog_intern_label(catalog, dump->process);
    import->event = (TlEvent){.time = source->start,
                              .thread = tl_catalog_add_thread(catalog, process, -1),
                              .cpu = TL_NO_CPU,
                              .source = (guint16)index};
}

static gboolean read_dump(Import *import, const TlTraceFile *input, GError **refusal)
{
    if (!tl_importer_check_source_limit(import->sink->catalog, refusal))
        return FALSE;
    /* The format's offsets have 32 bits. */
    g_autofree guint8 *data = input->size <= G_MAXUINT32 ? g_try_malloc(input->size + 1) : NULL;
    if (data == NULL)
        return tl_fail(refusal, TL_ERROR_LIMIT, N_("the heap dump is too large to read"));
    if (!tl_file_read_at(input->fd, data, input->size, 0))
        return tl_fail_errno(refusal, "%s", _("the heap dump cannot be read"));
    g_auto(TlGcdump) dump = {0};
    if (!tl_gcdump_parse(&dump, data, input->size, refusal))
        return FALSE;
    add_source(import, input->name, &dump);
    add_events(import, &dump);
    return TRUE;
}

static gboolean import_file(gpointer data, const TlTraceFile *input, GError **refusal, GError **error)
{
    Import *import = data;
    if (!read_dump(import, input, refusal))
        g_prefix_error(refusal, "%s: ", input->name);
    return tl_task_step(import->task, ++import->n_done, import->n_files, error);
}

static gboolean import_files(const TlTraceFile *inputs, guint n_inputs, TlSink *sink, const TlTask *task,
                             GError **error)
{
    g_autoptr(GByteArray) payload = g_byte_array_sized_new(PAYLOAD_SIZE);
    Import import = {sink, task, n_inputs, .payload = payload};
    return tl_importer_read_files(inputs, n_inputs, sink, import_file, &import, error);
}

const TlImporter tl_importer_gcdump = {"gcdump", tl_gcdump_sniff, import_files};
