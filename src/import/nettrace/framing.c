#include "import/nettrace/framing.h"

#include "base/bounds.h"
#include "import/nettrace/decoder.h"

#define MAGIC "Nettrace"
#define SERIALIZER "\x14\0\0\0!FastSerialization.1"
#define LENGTH(literal) (sizeof(literal) - 1)

#define TAG_NULL 1
#define TAG_BEGIN 4
#define TAG_BEGIN_PRIVATE 5
#define TAG_END 6

#define TYPE_PREFIX_SIZE 15 /* three tags, two versions and the name's length */
#define MAX_TYPE_NAME 32
#define TRACE_OBJECT_SIZE 48
#define MAX_BLOCK_SIZE (2 * TL_MAX_PAYLOAD)
#define EVENT_BLOCK_HEADER_SIZE 20
#define SMALL_BLOCK_SIZE 4096

static const struct {
    const char *name;
    TlFrameKind kind;
} object_types[] = {
    {"EventBlock", TL_FRAME_EVENTS}, {"MetadataBlock", TL_FRAME_METADATA},
    {"StackBlock", TL_FRAME_STACKS}, {"SPBlock", TL_FRAME_SEQUENCE_POINT},
    {"Trace", TL_FRAME_TRACE},
};

static const TlNettraceFrame none = {TL_FRAME_NONE};

static TlNettraceFrame partial(gsize size)
{
    return (TlNettraceFrame){TL_FRAME_PARTIAL, size};
}

static guint32 peek_u32(const guint8 *data)
{
    guint32 value;
    memcpy(&value, data, sizeof value);
    return GUINT32_FROM_LE(value);
}

static gboolean is_begin(guint8 tag)
{
    return tag == TAG_BEGIN || tag == TAG_BEGIN_PRIVATE;
}

static TlFrameKind find_object_type(const guint8 *name, gsize length)
{
    for (guint i = 0; i < G_N_ELEMENTS(object_types); i++)
        if (strlen(object_types[i].name) == length && memcmp(name, object_types[i].name, length) == 0)
            return object_types[i].kind;
    return TL_FRAME_NONE;
}

static TlNettraceFrame read_object(const guint8 *data, gsize size, guint64 offset)
{
    if (size > 0 && !is_begin(data[0]))
        return none;
    if (size < TYPE_PREFIX_SIZE)
        return partial(TYPE_PREFIX_SIZE);
    gsize name_length = peek_u32(data + TYPE_PREFIX_SIZE - 4), start = TYPE_PREFIX_SIZE + name_length + 1;
    if (!is_begin(data[1]) || data[2] != TAG_NULL || name_length > MAX_TYPE_NAME)
        return none;
    if (size < start + 4)
        return partial(start + 4);
    TlFrameKind kind = find_object_type(data + TYPE_PREFIX_SIZE, name_length);
    gsize content_size = kind == TL_FRAME_TRACE ? TRACE_OBJECT_SIZE : peek_u32(data + start);
    if (kind == TL_FRAME_NONE || data[start - 1] != TAG_END || content_size > MAX_BLOCK_SIZE)
        return none;
    if (kind != TL_FRAME_TRACE)
        start += 4 + (0 - (offset + start)) % 4;

    gsize end = start + content_size;
    if (size <= end)
        return partial(end + 1);
    return data[end] == TAG_END
               ? (TlNettraceFrame){kind, end + 1, tl_cursor(data + start, content_size), peek_u32(data + 3)}
               : none;
}

/* Nothing marks the start of a version 6 block, but that of an event block can be told by its header. */
static TlNettraceFrame read_block(const guint8 *data, gsize size, TlFrameTrust trust)
{
    gsize least = trust == TL_TRUST_LOST ? 8 : 4;
    if (size < least)
        return partial(least);
    gsize content_size = peek_u32(data) & 0xffffff, end = 4 + content_size;
    TlFrameKind kind = MIN(data[3], TL_FRAME_UNKNOWN);
    if (trust == TL_TRUST_LOST &&
        (kind != TL_FRAME_EVENTS || (peek_u32(data + 4) & ~0x10000u) != EVENT_BLOCK_HEADER_SIZE))
        return none;
    if ((kind == TL_FRAME_END && content_size > 0) || (kind == TL_FRAME_UNKNOWN && trust != TL_TRUST_FULL))
        return none;
    /* A large stretch is skipped only if a known kind of block follows it. */
    gboolean doubtful = kind == TL_FRAME_UNKNOWN && content_size > SMALL_BLOCK_SIZE;
    if (size < end + (doubtful ? 4 : 0))
        return partial(end + (doubtful ? 4 : 0));
    if (doubtful && data[end + 3] >= TL_FRAME_UNKNOWN)
        return none;
    return (TlNettraceFrame){kind, end, tl_cursor(data + 4, content_size), 6};
}

TlNettraceFrame tl_frame_read(const guint8 *data, gsize size, guint64 offset, guint version, TlFrameTrust trust)
{
    if (version >= 6)
        return read_block(data, size, trust);
    if (size == 0)
        return partial(1);
    if (data[0] == TAG_NULL && trust != TL_TRUST_LOST)
        return (TlNettraceFrame){TL_FRAME_END, 1};
    return read_object(data, size, offset);
}

gboolean tl_frame_is_ending(guint32 tail, guint version)
{
    return version >= 6 ? tail == 0 : (tail & 0xffff) == (TAG_END << 8 | TAG_NULL);
}

static gboolean starts_with(const guint8 *data, gsize size, const char *prefix, gsize length)
{
    return size >= length && memcmp(data, prefix, length) == 0;
}

/* PerfView's other files start with the serialiser's name too, but not with a Trace object. */
gboolean tl_nettrace_sniff(const guint8 *head, gsize size)
{
    if (starts_with(head, size, MAGIC, LENGTH(MAGIC)))
        return TRUE;
    gsize name = LENGTH(SERIALIZER) + TYPE_PREFIX_SIZE;
    return starts_with(head, size, SERIALIZER, LENGTH(SERIALIZER)) && size > name &&
           (starts_with(head + name, size - name, "Trace\6", 6) ||
            memmem(head + name, MIN(size - name, 128), "EventPipeFile", LENGTH("EventPipeFile")) != NULL);
}

static TlNettraceFrame refuse_version(guint version, GError **error)
{
    tl_fail(error, TL_ERROR_UNSUPPORTED, N_("it is of NetTrace version %u, and only versions 3 to 6 can be read"),
            version);
    return none;
}

TlNettraceFrame tl_frame_read_start(const guint8 *data, gsize size, GError **error)
{
    /* Every version's header is longer than this. */
    gsize least = LENGTH(MAGIC) + LENGTH(SERIALIZER) + TYPE_PREFIX_SIZE;
    if (size < least)
        return partial(least);
    gsize start = starts_with(data, size, MAGIC, LENGTH(MAGIC)) ? LENGTH(MAGIC) : 0;
    TlNettraceFrame frame = none;
    if (start > 0 && peek_u32(data + start) == 0) {
        if (peek_u32(data + start + 4) != 6)
            return refuse_version(peek_u32(data + start + 4), error);
        start += 12;
        frame = data[start + 3] == TL_FRAME_TRACE ? read_block(data + start, size - start, TL_TRUST_FULL) : none;
    } else if (starts_with(data + start, size - start, SERIALIZER, LENGTH(SERIALIZER))) {
        start += LENGTH(SERIALIZER);
        guint version = peek_u32(data + start + 3);
        if (version != 6 && (version < 3 || version > 5))
            return refuse_version(version, error);
        frame = version < 6 ? read_object(data + start, size - start, start) : none;
    }
    frame.size += start;
    if (frame.kind == TL_FRAME_TRACE || frame.kind == TL_FRAME_PARTIAL)
        return frame;
    tl_fail(error, TL_ERROR_DAMAGED, N_("its NetTrace header is damaged"));
    return none;
}
