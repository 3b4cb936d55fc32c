/* Event blocks, and the metadata blocks of versions 4 and 5, which hold events of metadata number 0.
 *
 * A compressed header stores only what changed since the last one. So the event under construction is kept from row
 * to row too, and a table is consulted only for a part that changed.
 */
#include "import/nettrace/stream.h"

#define BLOCK_HEADER_SIZE 20
#define BLOCK_COMPRESSED 1
#define SORTED_BIT 0x80000000u

enum {
    HAS_METADATA = 1 << 0,
    HAS_CAPTURE = 1 << 1,
    HAS_THREAD = 1 << 2,
    HAS_STACK = 1 << 3,
    HAS_ACTIVITY = 1 << 4, /* in version 6, a label list */
    HAS_RELATED = 1 << 5,
    HAS_SIZE = 1 << 7,
    HAS_ALL = 0xff,
};

/* A row's header as stored. */
typedef struct {
    guint32 metadata;
    guint32 sequence;
    guint64 capture;
    guint32 cpu;
    guint64 thread;
    guint32 stack;
    guint32 labels;
    guint64 timestamp;
} Row;

typedef struct {
    TlStream *stream;
    Row row;
    guint stale; /* HAS_ flags of the parts of `row` that the members below do not reflect yet */
    TlEvent event;
    TlStreamType type;
    TlCaptureThread *capture;
    const TlLabelList *labels;
    gboolean lacks_stack;
    gboolean lacks_metadata;
} Reader;

static TlEventUse find_use(const TlNettraceMetadata *metadata, const TlEventType *type)
{
    if (tl_clr_code_wants(type))
        return TL_USE_CLR_CODE;
    if (g_str_equal(metadata->provider, "Microsoft-DotNETCore-EventPipe") && g_str_equal(metadata->name, "ProcessInfo"))
        return TL_USE_PROCESS_INFO;
    return tl_universal_get_role(metadata) != TL_UNIVERSAL_NONE ? TL_USE_UNIVERSAL : TL_USE_NONE;
}

static gboolean changes_type(const TlLabelList *labels)
{
    return labels != NULL &&
           (labels->has_keywords || labels->opcode >= 0 || labels->level >= 0 || labels->version >= 0);
}

static guint64 get_type_key(const Reader *reader)
{
    const TlLabelList *labels = reader->labels;
    if (G_LIKELY(!changes_type(labels)))
        return reader->row.metadata;
    guint64 small = (guint64)(labels->opcode + 1) << 32 | (guint64)(labels->level + 1) << 41 |
                    (guint64)(labels->version + 1) << 50 | (guint64)labels->has_keywords << 59 | reader->row.metadata;
    return tl_hash_mix(tl_hash_mix(0, small), labels->keywords) | (guint64)1 << 63;
}

static G_NO_INLINE gboolean add_type(Reader *reader)
{
    TlStream *stream = reader->stream;
    const TlNettraceMetadata *stored = g_hash_table_lookup(stream->metadata, GUINT_TO_POINTER(reader->row.metadata));
    TlNettraceMetadata metadata = {.provider = "", .name = "Undescribed", .id = -1, .level = -1, .opcode = -1};
    const TlLabelList *labels = reader->labels;
    reader->lacks_metadata = stored == NULL;
    if (stored != NULL)
        metadata = *stored;
    if (stored != NULL && labels != NULL) {
        metadata.keywords = labels->has_keywords ? labels->keywords : metadata.keywords;
        metadata.opcode = labels->opcode >= 0 ? labels->opcode : metadata.opcode;
        metadata.level = labels->level >= 0 ? labels->level : metadata.level;
        metadata.version = labels->version >= 0 ? (guint32)labels->version : metadata.version;
    }
    if (!tl_nettrace_types_get(stream->types, &metadata, stream->pointer_size, &reader->event, &reader->type.index))
        return FALSE;
    const TlEventType *type = tl_catalog_get_type(stream->sink->catalog, reader->type.index);
    reader->type.use = find_use(&metadata, type);
    reader->type.is_wall_sample = (type->flags & TL_TYPE_WALL_SAMPLE) != 0;
    if (stored != NULL)
        tl_stream_table_set(&stream->stream_types, get_type_key(reader), &reader->type);
    return TRUE;
}

static inline gboolean resolve_type(Reader *reader)
{
    const TlStreamType *type = tl_stream_table_find(&reader->stream->stream_types, get_type_key(reader), sizeof *type);
    reader->lacks_metadata = FALSE;
    if (G_LIKELY(type != NULL))
        reader->type = *type;
    else if (!add_type(reader))
        return FALSE;
    reader->event.type = reader->type.index;
    return TRUE;
}

static guint32 get_thread(const TlStream *stream, gint64 pid, gint64 tid)
{
    if (stream->target.map_tid != NULL && tid > 0)
        tid = stream->target.map_tid(tid, stream->target.data);
    return tl_tracker_get_thread(stream->target.tracker, pid, tid);
}

static guint32 resolve_thread(TlStream *stream, guint64 number)
{
    if (stream->version < 6)
        return get_thread(stream, stream->pid, number != 0 && number <= G_MAXINT64 ? (gint64)number : -1);
    TlCatalog *catalog = stream->sink->catalog;
    TlThreadRow *row = tl_stream_table_find(&stream->threads, number, sizeof *row);
    if (row == NULL)
        return get_thread(stream, stream->pid, -1);
    if (row->tid < 0 && row->name != NULL && row->own == 0)
        row->own = tl_catalog_add_thread(catalog, tl_tracker_get_process(stream->target.tracker, row->pid), -1);
    guint32 thread = row->own != 0 ? row->own : get_thread(stream, row->pid, row->tid);
    if (thread != 0 && row->name != NULL)
        tl_catalog_get_thread(catalog, thread)->name = row->name;
    return thread;
}

static void resolve_labels(Reader *reader)
{
    const TlLabelList *labels = tl_stream_table_find(&reader->stream->labels, reader->row.labels, sizeof *labels);
    if (changes_type(labels) || changes_type(reader->labels))
        reader->stale |= HAS_METADATA;
    reader->labels = labels;
    reader->event.activity = labels != NULL ? &labels->activity : NULL;
    reader->event.related = labels != NULL ? &labels->related : NULL;
}

static inline gboolean resolve(Reader *reader)
{
    TlStream *stream = reader->stream;
    if ((reader->stale & HAS_ACTIVITY) != 0 && stream->version >= 6)
        resolve_labels(reader);
    if ((reader->stale & HAS_METADATA) != 0 && !resolve_type(reader))
        return FALSE;
    if ((reader->stale & HAS_CAPTURE) != 0)
        reader->capture = tl_stream_get_capture(stream, reader->row.capture);
    if ((reader->stale & HAS_THREAD) != 0)
        reader->event.thread = resolve_thread(stream, reader->row.thread);
    if ((reader->stale & HAS_STACK) != 0) {
        guint32 stack = tl_id_map_get(&stream->stacks, reader->row.stack);
        if (G_UNLIKELY(stack == 0 && reader->row.stack != 0))
            stack = tl_stream_renew_stack(stream, reader->row.stack);
        reader->lacks_stack = stack == 0 && reader->row.stack != 0;
        reader->event.stack = stack - (stack != 0);
    }
    reader->stale = 0;
    return TRUE;
}

static G_NO_INLINE void use_event(Reader *reader)
{
    TlStream *stream = reader->stream;
    if (reader->type.use == TL_USE_CLR_CODE) {
        tl_clr_code_add_event(stream->code, &reader->event);
    } else if (reader->type.use == TL_USE_PROCESS_INFO) {
        tl_stream_read_process_info(stream, &reader->event);
    } else {
        const TlNettraceMetadata *metadata =
            g_hash_table_lookup(stream->metadata, GUINT_TO_POINTER(reader->row.metadata));
        tl_universal_add_event(stream->universal, stream->target.tracker, tl_universal_get_role(metadata),
                               &reader->event);
        reader->event.thread = resolve_thread(stream, reader->row.thread); /* its process may have begun anew */
    }
}

static inline gboolean add_event(Reader *reader)
{
    TlStream *stream = reader->stream;
    TlEvent *event = &reader->event;
    if (G_UNLIKELY(reader->row.metadata == 0) && stream->version < 6)
        return tl_stream_add_metadata(stream, tl_nettrace_metadata_parse_event(tl_cursor(event->payload, event->size)));
    if (G_UNLIKELY(event->size > TL_MAX_PAYLOAD) || !resolve(reader))
        return FALSE;
    event->time = tl_stream_get_time(stream, reader->row.timestamp);
    /* The processor is that of the capturing thread, which for a sample is the sampler. */
    event->cpu = reader->row.cpu < TL_MAX_CPUS && !reader->type.is_wall_sample ? (guint16)reader->row.cpu : TL_NO_CPU;

    if (G_UNLIKELY(reader->row.sequence - 1 != reader->capture->sequence))
        tl_stream_account(stream, reader->capture, reader->row.sequence - 1, event->time);
    *reader->capture = (TlCaptureThread){reader->row.sequence, event->time};
    stream->latest = MAX(stream->latest, event->time);
    stream->n_events++;
    stream->n_unresolved_stacks += (guint)reader->lacks_stack;
    stream->n_undescribed += (guint)reader->lacks_metadata;
    if (G_UNLIKELY(reader->labels != NULL))
        stream->n_with_other_labels += (guint)reader->labels->has_others;

    if (G_UNLIKELY(reader->type.use != TL_USE_NONE))
        use_event(reader);
    if (G_LIKELY(!stream->target.code_only && event->time >= stream->from && event->time < stream->until))
        tl_sink_add_event(stream->sink, event);
    return TRUE;
}

static inline const TlGuid *take_guid(TlCursor *cursor)
{
    return (const TlGuid *)tl_cursor_take(cursor, sizeof(TlGuid));
}

static inline void read_compressed_row(Reader *reader, TlCursor *block)
{
    Row *row = &reader->row;
    gboolean v6 = reader->stream->version >= 6;
    guint flags = tl_cursor_u8(block);
    reader->stale |= flags;
    if ((flags & HAS_METADATA) != 0)
        row->metadata = (guint32)tl_cursor_varuint(block);
    if ((flags & HAS_CAPTURE) != 0) {
        row->sequence += (guint32)tl_cursor_varuint(block) + 1;
        row->capture = tl_cursor_varuint(block);
        row->cpu = (guint32)tl_cursor_varuint(block);
    } else {
        row->sequence += row->metadata != 0 || v6;
    }
    if ((flags & HAS_THREAD) != 0)
        row->thread = tl_cursor_varuint(block);
    if ((flags & HAS_STACK) != 0)
        row->stack = (guint32)tl_cursor_varuint(block);
    row->timestamp += tl_cursor_varuint(block);
    if ((flags & HAS_ACTIVITY) != 0 && v6)
        row->labels = (guint32)tl_cursor_varuint(block);
    else if ((flags & HAS_ACTIVITY) != 0)
        reader->event.activity = take_guid(block);
    if ((flags & HAS_RELATED) != 0 && !v6)
        reader->event.related = take_guid(block);
    if ((flags & HAS_SIZE) != 0)
        reader->event.size = (guint32)tl_cursor_varuint(block);
    reader->event.payload = tl_cursor_take(block, reader->event.size);
}

static void read_ids_and_payload(Reader *reader, TlCursor *stored)
{
    if (reader->stream->version >= 6) {
        reader->row.labels = tl_cursor_u32(stored);
    } else {
        reader->event.activity = take_guid(stored);
        reader->event.related = take_guid(stored);
    }
    reader->event.size = tl_cursor_u32(stored);
    reader->event.payload = tl_cursor_take(stored, reader->event.size);
}

/* Version 3 has no sequence numbers or processors, and each event holds its own stack. */
static void read_row_v3(Reader *reader, TlCursor *stored)
{
    Row *row = &reader->row;
    row->metadata = tl_cursor_u32(stored);
    row->thread = tl_cursor_u32(stored);
    row->timestamp = tl_cursor_u64(stored);
    row->cpu = G_MAXUINT32;
    read_ids_and_payload(reader, stored);
    reader->event.stack = tl_stream_add_stack(reader->stream, tl_cursor_sub(stored, tl_cursor_u32(stored)));
    reader->stale = HAS_ALL & ~HAS_STACK;
}

static void read_row(Reader *reader, TlCursor *stored)
{
    Row *row = &reader->row;
    row->metadata = tl_cursor_u32(stored) & ~SORTED_BIT;
    row->sequence = tl_cursor_u32(stored);
    row->thread = tl_cursor_u64(stored);
    row->capture = tl_cursor_u64(stored);
    row->cpu = tl_cursor_u32(stored);
    row->stack = tl_cursor_u32(stored);
    row->timestamp = tl_cursor_u64(stored);
    read_ids_and_payload(reader, stored);
    reader->stale = HAS_ALL;
}

static G_NO_INLINE TlCursor read_plain_row(Reader *reader, TlCursor block)
{
    guint32 size = tl_cursor_u32(&block);
    TlCursor stored = tl_cursor_sub(&block, size);
    (reader->stream->version == 3 ? read_row_v3 : read_row)(reader, &stored);
    if (stored.failed)
        tl_cursor_fail(&block);
    else if (reader->stream->version < 6)
        tl_cursor_take(&block, MIN((0 - size) % 4, tl_cursor_left(&block)));
    return block;
}

gboolean tl_stream_read_events(TlStream *stream, TlCursor block)
{
    Reader reader = {stream, .stale = HAS_ALL, .event.source = (guint16)stream->target.source};
    gboolean compressed = FALSE;
    tl_stream_expire_stacks(stream);
    if (stream->version > 3) {
        guint16 header_size = tl_cursor_u16(&block);
        compressed = (tl_cursor_u16(&block) & BLOCK_COMPRESSED) != 0;
        if (header_size < BLOCK_HEADER_SIZE || tl_cursor_take(&block, header_size - 4) == NULL)
            return FALSE;
    }
    while (tl_cursor_left(&block) > 0) {
        if (G_LIKELY(compressed))
            read_compressed_row(&reader, &block);
        else
            block = read_plain_row(&reader, block);
        if (G_UNLIKELY(block.failed) || !add_event(&reader))
            return FALSE;
    }
    return TRUE;
}
