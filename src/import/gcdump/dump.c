#include "import/gcdump/dump.h"

#include "base/bounds.h"
#include "base/text.h"
#include "base/timestamp.h"

#define SIGNATURE "\x14\0\0\0!FastSerialization.1"
#define SIGNATURE_SIZE (sizeof SIGNATURE - 1)
#define OLDEST_VERSION 9
#define NEWEST_VERSION 10
#define MAX_NAME_BYTES 16384
#define MAX_MULTIPLIER 1e9f

/* Ticks are 100 ns, and count from the year 1. */
#define TICKS_AT_1970 G_GINT64_CONSTANT(621355968000000000)
#define TICKS_AT_2200 G_GINT64_CONSTANT(693937152000000000)

enum {
    TAG_NULL = 1,
    TAG_REFERENCE = 2,
    TAG_BEGIN = 4,
    TAG_BEGIN_PRIVATE = 5,
    TAG_END = 6,
    TAG_BYTE = 8,
    TAG_INT16 = 9,
    TAG_INT32 = 10,
    TAG_INT64 = 11,
    TAG_REGION = 12,
    TAG_STRING = 13,
};

typedef struct {
    TlCursor file;
    TlCursor forward_table; /* u32 offsets */
    TlCursor at;
} Parser;

typedef struct {
    guint32 number;
    guint32 least_reader;
} Version;

gboolean tl_gcdump_sniff(const guint8 *head, gsize size)
{
    return size >= SIGNATURE_SIZE && memcmp(head, SIGNATURE, SIGNATURE_SIZE) == 0 &&
           memmem(head, MIN(size, 160), "GCHeapDump", strlen("GCHeapDump")) != NULL;
}

static TlCursor seek(TlCursor cursor, guint64 offset)
{
    tl_cursor_take(&cursor, offset);
    return cursor;
}

static void require(TlCursor *cursor, gboolean condition)
{
    if (!condition)
        tl_cursor_fail(cursor);
}

/* NULL for a null or empty string. Its count is of UTF-16 units, each of which is encoded as UTF-8 would. */
static char *read_string(TlCursor *cursor)
{
    gint32 count = (gint32)tl_cursor_u32(cursor);
    require(cursor, count >= -1);
    g_autoptr(GByteArray) units = g_byte_array_new();
    for (gint32 i = 0; i < count && !cursor->failed; i++) {
        guint unit = tl_cursor_u8(cursor), n_more = unit < 0x80 ? 0 : unit < 0xE0 ? 1 : 2;
        unit &= n_more == 0 ? 0x7F : n_more == 1 ? 0x1F : 0x0F;
        while (n_more-- > 0)
            unit = unit << 6 | (tl_cursor_u8(cursor) & 0x3F);
        if (units->len < MAX_NAME_BYTES)
            tl_bytes_put_uint(units, unit, 2);
    }
    return units->len > 0 ? tl_text_dup_utf16(units->data, units->len) : NULL;
}

static void skip_string(TlCursor *cursor)
{
    g_free(read_string(cursor));
}

static Version read_type_definition(TlCursor *cursor)
{
    require(cursor, tl_cursor_u8(cursor) == TAG_NULL);
    Version version = {.number = tl_cursor_u32(cursor)};
    version.least_reader = tl_cursor_u32(cursor);
    skip_string(cursor);
    require(cursor, tl_cursor_u8(cursor) == TAG_END);
    return version;
}

static gboolean is_begin_tag(guint tag)
{
    return tag == TAG_BEGIN || tag == TAG_BEGIN_PRIVATE;
}

/* Reads up to an object's first field. FALSE for a null object. */
static gboolean begin_object(Parser *parser, Version *version)
{
    TlCursor *at = &parser->at;
    guint tag = tl_cursor_u8(at);
    if (tag == TAG_NULL)
        return FALSE;
    require(at, is_begin_tag(tag));
    tag = tl_cursor_u8(at);
    if (tag == TAG_REFERENCE) {
        /* Only the version is read, so that many references to a long name cost no time. */
        TlCursor type = seek(parser->file, (guint64)tl_cursor_u32(at) + 2);
        version->number = tl_cursor_u32(&type);
        version->least_reader = tl_cursor_u32(&type);
        require(at, !type.failed);
    } else {
        require(at, is_begin_tag(tag));
        *version = read_type_definition(at);
    }
    return !at->failed;
}

/* Reads an index of the forward table, and goes on from where that points, which must be further on. */
static void skip_region(Parser *parser)
{
    TlCursor entry = seek(parser->forward_table, (guint64)tl_cursor_u32(&parser->at) * 4);
    TlCursor end = seek(parser->file, tl_cursor_u32(&entry));
    require(&parser->at, !entry.failed && !end.failed && end.at >= parser->at.at);
    if (!parser->at.failed)
        parser->at = end;
}

/* Steps over the optional values that end an object. */
static void end_object(Parser *parser)
{
    TlCursor *at = &parser->at;
    for (guint tag; (tag = tl_cursor_u8(at)) != TAG_END && !at->failed;) {
        if (tag >= TAG_BYTE && tag <= TAG_INT64)
            tl_cursor_take(at, 1U << (tag - TAG_BYTE));
        else if (tag == TAG_STRING)
            skip_string(at);
        else if (tag == TAG_REGION)
            skip_region(parser);
        else
            tl_cursor_fail(at);
    }
}

/* The file ends in the offset of the word before, which is the offset of the forward table. */
static gboolean find_forward_table(Parser *parser)
{
    gsize size = tl_cursor_left(&parser->file);
    if (size < SIGNATURE_SIZE + 8)
        return FALSE;
    TlCursor trailer = seek(parser->file, size - 8);
    TlCursor table = seek(parser->file, tl_cursor_u32(&trailer));
    parser->forward_table = tl_cursor_sub(&table, (guint64)tl_cursor_u32(&table) * 4);
    return tl_cursor_u32(&trailer) == size - 8 && !table.failed;
}

static void read_graph(Parser *parser, TlGcdump *dump)
{
    TlCursor *at = &parser->at;
    Version version = {0};
    require(at, begin_object(parser, &version));
    dump->total_size = (gint64)tl_cursor_u64(at);
    dump->root = tl_cursor_u32(at);
    guint32 n_types = tl_cursor_u32(at);
    require(at, n_types <= TL_MAX_TYPES);
    for (guint32 i = 0; i < n_types && !at->failed; i++) {
        TlGcdumpType type = {.name = read_string(at), .multiplier = 1};
        type.usual_size = (gint32)tl_cursor_u32(at);
        g_autofree char *module = read_string(at);
        type.module = module != NULL ? g_str_hash(module) : 0;
        g_array_append_val(dump->types, type);
    }
    dump->n_nodes = tl_cursor_u32(at);
    dump->offsets = tl_cursor_sub(at, (guint64)dump->n_nodes * 4);
    dump->nodes = tl_cursor_sub(at, tl_cursor_u32(at));
    if (version.least_reader >= 1)
        skip_region(parser);                            /* native types, whose names are in a PDB */
    tl_cursor_take(at, (guint64)tl_cursor_u32(at) * 8); /* addresses */
    end_object(parser);
}

static void skip_heap_info(Parser *parser)
{
    TlCursor *at = &parser->at;
    Version version = {0};
    if (begin_object(parser, &version)) /* of JavaScript, with no fields */
        end_object(parser);
    if (!begin_object(parser, &version))
        return;
    tl_cursor_u64(at);
    for (guint32 n_segments = tl_cursor_u32(at); n_segments > 0 && !at->failed; n_segments--) {
        require(at, begin_object(parser, &version));
        tl_cursor_take(at, version.number >= 1 ? 7 * 8 : 6 * 8);
        end_object(parser);
    }
    end_object(parser);
}

static void read_multipliers(TlCursor *at, TlGcdump *dump)
{
    guint32 count = tl_cursor_u32(at);
    for (guint32 i = 0; i < count && !at->failed; i++) {
        union {
            guint32 bits;
            float value;
        } multiplier = {tl_cursor_u32(at)};
        /* A type of which no object was sampled has no meaningful multiplier. */
        if (i < dump->types->len && multiplier.value > 0 && multiplier.value < MAX_MULTIPLIER)
            g_array_index(dump->types, TlGcdumpType, i).multiplier = multiplier.value;
    }
}

static void read_description(Parser *parser, TlGcdump *dump)
{
    TlCursor *at = &parser->at;
    dump->is_64_bit = tl_cursor_u8(at) != 0;
    tl_cursor_take(at, 8); /* the mean multipliers */
    skip_heap_info(parser);
    skip_string(at); /* the log */
    gint64 ticks = (gint64)tl_cursor_u64(at);
    dump->time = ticks > TICKS_AT_1970 && ticks < TICKS_AT_2200 ? (ticks - TICKS_AT_1970) * 100 : TL_NO_TIME;
    dump->machine = read_string(at);
    dump->process = read_string(at);
    gint32 pid = (gint32)tl_cursor_u32(at);
    dump->pid = pid > 0 ? pid : -1;
    tl_cursor_take(at, 16); /* committed memory and working set */
    read_multipliers(at, dump);
    end_object(parser);
}

/* Seven bits a byte, the most significant first. Bit 6 of the first byte is the sign. */
static gint32 read_number(TlCursor *cursor)
{
    guint32 byte = tl_cursor_u8(cursor), value = (byte & 0x3F) - (byte & 0x40);
    for (guint n_bytes = 1; byte & 0x80; n_bytes++) {
        require(cursor, n_bytes < 5);
        byte = tl_cursor_u8(cursor);
        value = value << 7 | (byte & 0x7F);
    }
    return (gint32)value;
}

TlGcdumpNode tl_gcdump_get_node(const TlGcdump *dump, guint32 number)
{
    TlCursor offset = seek(dump->offsets, (guint64)number * 4);
    TlGcdumpNode node = {.number = number, .children = seek(dump->nodes, tl_cursor_u32(&offset))};
    guint32 type_and_flag = (guint32)read_number(&node.children);
    node.type = type_and_flag >> 1;
    require(&node.children, node.type < dump->types->len);
    if (type_and_flag & 1)
        node.size = read_number(&node.children);
    else if (!node.children.failed)
        node.size = g_array_index(dump->types, TlGcdumpType, node.type).usual_size;
    node.n_children = (guint32)read_number(&node.children);
    return node;
}

gint64 tl_gcdump_node_read_child(TlGcdumpNode *node)
{
    return (gint64)node->number + read_number(&node->children);
}

static gboolean check_nodes(TlGcdump *dump, GError **error)
{
    gint64 total_size = 0;
    for (guint32 number = 0; number < dump->n_nodes; number++) {
        TlGcdumpNode node = tl_gcdump_get_node(dump, number);
        total_size += node.size;
        dump->n_edges += node.n_children;
        /* Each edge takes a byte at least, so nodes cannot share their edges. */
        require(&node.children, dump->n_edges <= tl_cursor_left(&dump->nodes));
        for (guint32 i = 0; i < node.n_children && !node.children.failed; i++)
            require(&node.children, (guint64)tl_gcdump_node_read_child(&node) < dump->n_nodes);
        if (node.children.failed)
            return tl_fail(error, TL_ERROR_DAMAGED, N_("the heap dump is damaged: object %u cannot be read"), number);
    }
    if (dump->root >= dump->n_nodes)
        return tl_fail(error, TL_ERROR_DAMAGED, N_("the heap dump is damaged: it has no root"));
    return total_size == dump->total_size ||
           tl_fail(error, TL_ERROR_DAMAGED, N_("the heap dump is damaged: its objects do not add up to its size"));
}

gboolean tl_gcdump_parse(TlGcdump *dump, const guint8 *data, gsize size, GError **error)
{
    Parser parser = {.file = tl_cursor(data, size), .at = seek(tl_cursor(data, size), SIGNATURE_SIZE)};
    dump->types = g_array_new(FALSE, FALSE, sizeof(TlGcdumpType));
    if (!find_forward_table(&parser))
        return tl_fail(error, TL_ERROR_DAMAGED, N_("the heap dump is cut short, or its end is damaged"));
    Version version = {0};
    if (begin_object(&parser, &version) && (version.number < OLDEST_VERSION || version.least_reader > NEWEST_VERSION))
        return tl_fail(error, TL_ERROR_UNSUPPORTED,
                       N_("the heap dump has version %u, and Tracelark reads only versions 9 and 10"), version.number);
    read_graph(&parser, dump);
    read_description(&parser, dump);
    if (parser.at.failed)
        return tl_fail(error, TL_ERROR_DAMAGED, N_("the heap dump is damaged: its structure cannot be read"));
    return check_nodes(dump, error);
}

void tl_gcdump_clear(TlGcdump *dump)
{
    for (guint i = 0; dump->types != NULL && i < dump->types->len; i++)
        g_free(g_array_index(dump->types, TlGcdumpType, i).name);
    g_clear_pointer(&dump->types, g_array_unref);
    g_free(dump->machine);
    g_free(dump->process);
}
