#include "import/nettrace/decoder.h"

#include "import/nettrace/framing.h"
#include "import/nettrace/stream.h"

struct TlNettraceDecoder {
    TlStream stream;
    GByteArray *pending; /* the start of a block that the pieces so far hold only a part of */
    gsize needed;        /* `pending` is parsed again once it has this size */
    guint64 offset;      /* of the first byte that is not consumed */
    guint32 tail;        /* the last bytes fed */
    TlFrameTrust trust;
    gboolean ended;
    gboolean ignoring; /* the rest belongs to another trace */
    guint64 n_unknown_blocks;
};

TlNettraceDecoder *tl_nettrace_decoder_new(TlNettraceTypes *types, const char *name, const TlNettraceTarget *target)
{
    TlNettraceDecoder *decoder = g_new0(TlNettraceDecoder, 1);
    tl_stream_init(&decoder->stream, types, name, target);
    decoder->pending = g_byte_array_new();
    return decoder;
}

void tl_nettrace_decoder_free(TlNettraceDecoder *decoder)
{
    tl_stream_clear(&decoder->stream);
    g_byte_array_unref(decoder->pending);
    g_free(decoder);
}

static TlFault fault_from_now(const TlNettraceDecoder *decoder, TlFaultKind kind, guint64 count)
{
    return (TlFault){.kind = kind, .count = count, .start = decoder->stream.latest, .end = TL_NO_TIME};
}

static void count_damage(TlNettraceDecoder *decoder, guint64 offset)
{
    decoder->stream.damaged = TRUE;
    tl_stream_add_fault(&decoder->stream, fault_from_now(decoder, TL_FAULT_DAMAGED, 1),
                        N_("the block at byte %llu cannot be read"), (unsigned long long)offset);
}

static gboolean read_block(TlNettraceDecoder *decoder, const TlNettraceFrame *frame)
{
    TlStream *stream = &decoder->stream;
    switch (frame->kind) {
    case TL_FRAME_EVENTS:
        return tl_stream_read_events(stream, frame->content);
    case TL_FRAME_METADATA:
        return (stream->version >= 6 ? tl_stream_read_metadata_rows : tl_stream_read_events)(stream, frame->content);
    case TL_FRAME_SEQUENCE_POINT:
        return tl_stream_read_sequence_point(stream, frame->content);
    case TL_FRAME_STACKS:
        return tl_stream_read_stacks(stream, frame->content);
    case TL_FRAME_THREADS:
        return tl_stream_read_threads(stream, frame->content);
    case TL_FRAME_REMOVED_THREADS:
        return tl_stream_read_removed_threads(stream, frame->content);
    case TL_FRAME_LABELS:
        return tl_stream_read_labels(stream, frame->content);
    case TL_FRAME_UNKNOWN:
        decoder->n_unknown_blocks++;
        return TRUE;
    default:
        return frame->kind == TL_FRAME_END;
    }
}

/* Returns how many bytes were consumed. */
static gsize take_frame(TlNettraceDecoder *decoder, const TlNettraceFrame *frame)
{
    if (frame->kind == TL_FRAME_NONE) {
        if (decoder->trust != TL_TRUST_LOST)
            count_damage(decoder, decoder->offset);
        decoder->trust = TL_TRUST_LOST;
        return 1;
    }
    decoder->ended = frame->kind == TL_FRAME_END;
    if (read_block(decoder, frame)) {
        decoder->trust = TL_TRUST_FULL;
    } else {
        count_damage(decoder, decoder->offset);
        decoder->trust = decoder->trust == TL_TRUST_FULL ? TL_TRUST_AFTER_DAMAGE : TL_TRUST_LOST;
    }
    return frame->size;
}

/* After the end tag there should be nothing. If there is, that tag was damage, or another trace was appended. */
static TlNettraceFrame find_frame(TlNettraceDecoder *decoder, const guint8 *data, gsize size)
{
    if (!decoder->ended || decoder->trust == TL_TRUST_LOST)
        return tl_frame_read(data, size, decoder->offset, decoder->stream.version, decoder->trust);
    TlNettraceFrame start = tl_frame_read_start(data, size, NULL);
    if (start.kind != TL_FRAME_TRACE)
        return start;
    tl_stream_add_fault(&decoder->stream, fault_from_now(decoder, TL_FAULT_WARNING, 1),
                        N_("Another trace starts at byte %llu, and was not read."),
                        (unsigned long long)decoder->offset);
    decoder->ignoring = TRUE;
    return (TlNettraceFrame){TL_FRAME_PARTIAL, size + 1};
}

/* Reads all whole blocks, and returns their size. */
static gsize read_blocks(TlNettraceDecoder *decoder, const guint8 *data, gsize size)
{
    for (gsize used = 0;;) {
        TlNettraceFrame frame = find_frame(decoder, data + used, size - used);
        if (frame.kind == TL_FRAME_PARTIAL) {
            decoder->needed = frame.size;
            return used;
        }
        gsize taken = take_frame(decoder, &frame);
        used += taken;
        decoder->offset += taken;
    }
}

static gboolean consume(TlNettraceDecoder *decoder, const guint8 *data, gsize size, gsize *used, GError **error)
{
    *used = 0;
    if (decoder->stream.version == 0) {
        TlNettraceFrame start = tl_frame_read_start(data, size, error);
        decoder->needed = start.size;
        if (start.kind != TL_FRAME_TRACE)
            return start.kind == TL_FRAME_PARTIAL;
        if (!tl_stream_read_header(&decoder->stream, start.version, &start.content, error))
            return FALSE;
        decoder->offset = *used = start.size;
    }
    *used += read_blocks(decoder, data + *used, size - *used);
    return TRUE;
}

gboolean tl_nettrace_decoder_feed(TlNettraceDecoder *decoder, const guint8 *data, gsize size, GError **error)
{
    GByteArray *pending = decoder->pending;
    for (gsize i = size - MIN(size, 4); i < size; i++)
        decoder->tail = decoder->tail << 8 | data[i];

    /* Only as much is copied as completes the block that an earlier piece began. */
    gsize used;
    while (size > 0 && pending->len > 0 && !decoder->ignoring) {
        gsize taken = MIN(size, decoder->needed - pending->len);
        g_byte_array_append(pending, data, (guint)taken);
        data += taken;
        size -= taken;
        if (pending->len < decoder->needed)
            return TRUE;
        if (!consume(decoder, pending->data, pending->len, &used, error))
            return FALSE;
        g_byte_array_remove_range(pending, 0, (guint)used);
    }
    if (size == 0 || decoder->ignoring)
        return TRUE;
    if (!consume(decoder, data, size, &used, error))
        return FALSE;
    if (!decoder->ignoring)
        g_byte_array_append(pending, data + used, (guint)(size - used));
    return TRUE;
}

/* A block that never ends was cut, or else has a damaged size, and then sound ones lie inside what it claims. */
static void search_pending(TlNettraceDecoder *decoder)
{
    const guint8 *data = decoder->pending->data;
    gsize size = decoder->pending->len;
    guint version = decoder->stream.version;
    guint64 base = decoder->offset;
    for (gsize at = 1; at < size; at++) {
        if (tl_frame_read(data + at, size - at, base + at, version, TL_TRUST_LOST).kind >= TL_FRAME_PARTIAL)
            continue;
        if (decoder->trust != TL_TRUST_LOST)
            count_damage(decoder, decoder->offset);
        decoder->trust = TL_TRUST_LOST;
        decoder->offset = base + at;
        at += read_blocks(decoder, data + at, size - at);
    }
    if (decoder->ended && decoder->trust != TL_TRUST_LOST && decoder->offset < base + size)
        count_damage(decoder, decoder->offset);
}

gboolean tl_nettrace_decoder_finish(TlNettraceDecoder *decoder, GError **error)
{
    TlStream *stream = &decoder->stream;
    if (stream->version == 0)
        return tl_fail(error, TL_ERROR_DAMAGED, N_("it ends inside its NetTrace header"));
    if (!decoder->ignoring)
        search_pending(decoder);
    decoder->ended |= decoder->trust == TL_TRUST_LOST && tl_frame_is_ending(decoder->tail, stream->version);
    if (!decoder->ended)
        tl_stream_add_fault(stream, fault_from_now(decoder, TL_FAULT_CUT, 1),
                            decoder->pending->len > 0 ? N_("it stops inside a block")
                                                      : N_("it has no end tag, as when the process is killed"));
    if (decoder->n_unknown_blocks > 0)
        tl_stream_add_fault(stream, (TlFault){TL_FAULT_NOTE, 0, decoder->n_unknown_blocks, TL_NO_TIME, TL_NO_TIME},
                            N_("Some blocks are of a kind that is not known, and were skipped."));
    tl_stream_finish(stream);
    return TRUE;
}

void tl_nettrace_decoder_abandon(TlNettraceDecoder *decoder)
{
    if (decoder->stream.version != 0)
        tl_stream_finish(&decoder->stream);
}

void tl_nettrace_decoder_set_span(TlNettraceDecoder *decoder, gint64 from, gint64 until)
{
    decoder->stream.from = from;
    decoder->stream.until = until;
}

gboolean tl_nettrace_decoder_has_ended(const TlNettraceDecoder *decoder)
{
    return decoder->ended;
}

gint64 tl_nettrace_decoder_get_latest_time(const TlNettraceDecoder *decoder)
{
    return decoder->stream.latest;
}

guint64 tl_nettrace_decoder_get_n_events(const TlNettraceDecoder *decoder)
{
    return decoder->stream.n_events;
}

guint64 tl_nettrace_decoder_get_n_lost(const TlNettraceDecoder *decoder)
{
    return decoder->stream.n_lost;
}

void tl_nettrace_decoder_list_providers(const TlNettraceDecoder *decoder, GHashTable *names)
{
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, decoder->stream.metadata);
    for (TlNettraceMetadata *metadata; g_hash_table_iter_next(&iter, NULL, (gpointer *)&metadata);)
        if (!g_hash_table_contains(names, metadata->provider))
            g_hash_table_add(names, g_strdup(metadata->provider));
}
