#include "import/etl/layouts/event-info.h"

#include "base/bounds.h"
#include "import/etl/layouts/field-text.h"
#include "import/opcodes.h"

#define MAX_KEPT (64 << 20) /* bytes of schemas, and again of the text made from them */
#define MAX_NAME_SIZE 1024  /* offsets let one long string serve as many names */
#define MAX_MESSAGE_SIZE 8192
#define PROPERTY_SIZE 24

/* Places in a TRACE_EVENT_INFO. */
enum {
    AT_SOURCE = 48,
    AT_PROVIDER_NAME = 52,
    AT_TASK_NAME = 68,
    AT_OPCODE_NAME = 72,
    AT_MESSAGE = 76,
    AT_N_PROPERTIES = 100,
    AT_N_TOP_PROPERTIES = 104,
    AT_PROPERTIES = 112,
};

enum {
    SOURCE_MANIFEST = 0,
    SOURCE_MOF = 1
};

enum {
    PROPERTY_STRUCT = 0x01,
    PROPERTY_LENGTH_IS_FIELD = 0x02,
    PROPERTY_COUNT_IS_FIELD = 0x04,
    PROPERTY_FIXED_LENGTH = 0x10,
    PROPERTY_FIXED_COUNT = 0x20,
};

enum {
    MAP_VALUES = 0x01 | 0x08,
    MAP_BITS = 0x02 | 0x10
};

static const TlEtlOutType out_types[] = {
    [1] = TL_ETL_OUT_TEXT,      [13] = TL_ETL_OUT_BOOLEAN,  [16] = TL_ETL_OUT_HEX,  [17] = TL_ETL_OUT_HEX,
    [18] = TL_ETL_OUT_HEX,      [19] = TL_ETL_OUT_HEX,      [22] = TL_ETL_OUT_PORT, [23] = TL_ETL_OUT_IPV4,
    [24] = TL_ETL_OUT_IPV6,     [25] = TL_ETL_OUT_SOCKADDR, [29] = TL_ETL_OUT_HEX,  [30] = TL_ETL_OUT_WINERROR,
    [31] = TL_ETL_OUT_NTSTATUS, [32] = TL_ETL_OUT_HRESULT,
};

struct TlEtlEventInfo {
    GPtrArray *events; /* GBytes, in the order of the trace */
    GHashTable *seen;  /* the same GBytes, without references */
    GHashTable *maps;  /* a name that ends in the provider's GUID -> its statement */
    gsize kept;
};

typedef struct {
    guint32 flags;
    guint32 name;
    guint in_type;  /* or a struct's first member */
    guint out_type; /* or its number of members */
    guint32 map;
    guint count;
    guint length;
} Property;

typedef struct {
    TlEtlEventInfo *info;
    TlEtlBytes bytes;
    TlGuid provider;
    GString *maps; /* a statement moves here from the table when first used */
    GString *out;
    guint n_fields;
} Translator;

TlEtlEventInfo *tl_etl_event_info_new(void)
{
    TlEtlEventInfo *info = g_new0(TlEtlEventInfo, 1);
    info->events = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    info->seen = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    info->maps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return info;
}

void tl_etl_event_info_free(TlEtlEventInfo *info)
{
    g_hash_table_unref(info->seen);
    g_hash_table_unref(info->maps);
    g_ptr_array_unref(info->events);
    g_free(info);
}

static TlCursor read_from(TlEtlBytes bytes, guint64 offset)
{
    TlCursor cursor = tl_etl_bytes_read(bytes);
    tl_cursor_take(&cursor, offset);
    return cursor;
}

static guint32 get_u32(TlEtlBytes bytes, guint offset)
{
    TlCursor cursor = read_from(bytes, offset);
    return tl_cursor_u32(&cursor);
}

/* Without the spaces that Windows leaves around it. NULL if there is none. */
static char *dup_text(TlEtlBytes bytes, guint32 offset, gsize max_size)
{
    TlCursor rest = read_from(bytes, offset), cursor = tl_cursor_sub(&rest, MIN(tl_cursor_left(&rest), max_size));
    g_autofree char *text = tl_cursor_dup_wstr(&cursor);
    return offset != 0 && *g_strstrip(text) != '\0' ? g_steal_pointer(&text) : NULL;
}

static char *dup_map_name(const TlGuid *provider, TlEtlBytes bytes, guint32 offset)
{
    g_autofree char *guid = tl_guid_dup_text(provider), *name = dup_text(bytes, offset, MAX_NAME_SIZE);
    return name != NULL ? g_strconcat(name, ".", guid, NULL) : NULL;
}

void tl_etl_event_info_add_event(TlEtlEventInfo *info, TlEtlBytes payload)
{
    g_autoptr(GBytes) bytes = g_bytes_new(payload.data, payload.size);
    if (payload.size < AT_PROPERTIES || info->kept > MAX_KEPT || g_hash_table_contains(info->seen, bytes))
        return;
    info->kept += payload.size;
    g_hash_table_add(info->seen, bytes);
    g_ptr_array_add(info->events, g_steal_pointer(&bytes));
}

void tl_etl_event_info_add_map(TlEtlEventInfo *info, TlEtlBytes payload)
{
    TlCursor cursor = tl_etl_bytes_read(payload);
    TlGuid provider = tl_cursor_guid(&cursor);
    TlEtlBytes map = {cursor.at, (guint32)tl_cursor_left(&cursor)};
    g_autofree char *name = dup_map_name(&provider, map, tl_cursor_u32(&cursor));
    guint32 flags = tl_cursor_u32(&cursor), count = tl_cursor_u32(&cursor), keyed_by_text = tl_cursor_u32(&cursor);
    if (name == NULL || !(flags & (MAP_VALUES | MAP_BITS)) || keyed_by_text || count > tl_cursor_left(&cursor) / 8 ||
        info->kept > MAX_KEPT || g_hash_table_contains(info->maps, name))
        return;

    GString *text = g_string_new(flags & MAP_BITS ? "bits " : "map ");
    tl_layout_append_word(text, name);
    while (count-- > 0) {
        g_autofree char *label = dup_text(map, tl_cursor_u32(&cursor), MAX_NAME_SIZE);
        guint32 value = tl_cursor_u32(&cursor);
        if (label != NULL) {
            g_string_append_printf(text, " %u=", value);
            tl_layout_append_word(text, label);
        }
    }
    g_string_append_c(text, '\n');
    info->kept += text->len;
    g_hash_table_insert(info->maps, g_steal_pointer(&name), g_string_free(text, FALSE));
}

static gboolean read_property(const Translator *self, guint index, Property *property)
{
    TlCursor cursor = read_from(self->bytes, AT_PROPERTIES + (guint64)index * PROPERTY_SIZE);
    property->flags = tl_cursor_u32(&cursor);
    property->name = tl_cursor_u32(&cursor);
    property->in_type = tl_cursor_u16(&cursor);
    property->out_type = tl_cursor_u16(&cursor);
    property->map = tl_cursor_u32(&cursor);
    property->count = tl_cursor_u16(&cursor);
    property->length = tl_cursor_u16(&cursor);
    return !cursor.failed && index < get_u32(self->bytes, AT_N_PROPERTIES);
}

/* `value` is a number, or the index of the property that holds it. */
static gboolean append_extent(Translator *self, const char *brackets, guint value, gboolean is_field)
{
    Property other;
    if (is_field && !read_property(self, value, &other))
        return FALSE;
    g_autofree char *name = is_field ? dup_text(self->bytes, other.name, MAX_NAME_SIZE) : NULL;
    g_string_append_c(self->out, brackets[0]);
    if (is_field)
        tl_layout_append_word(self->out, name != NULL ? name : "_");
    else
        g_string_append_printf(self->out, "%u", value);
    g_string_append_c(self->out, brackets[1]);
    return TRUE;
}

static gboolean append_simple_type(Translator *self, const Property *property, TlEtlFieldKind *kind)
{
    TlEtlOutType out = property->out_type < G_N_ELEMENTS(out_types) ? out_types[property->out_type] : TL_ETL_OUT_PLAIN;
    gboolean by_field = (property->flags & PROPERTY_LENGTH_IS_FIELD) != 0;
    /* Only an address that is always there and has no count of its own fits the layout's type for it. */
    if ((out == TL_ETL_OUT_IPV6 && by_field) || (out != TL_ETL_OUT_PLAIN && property->in_type > TL_ETL_IN_STRUCT))
        out = TL_ETL_OUT_PLAIN;
    if (!tl_etl_find_field_kind(property->in_type, out, kind))
        return FALSE;
    g_string_append(self->out, tl_field_type_get_word(kind->type));

    gboolean takes_length = kind->type == TL_FIELD_ASTR || kind->type == TL_FIELD_WSTR || kind->type == TL_FIELD_BIN ||
                            kind->type == TL_FIELD_SOCKADDR;
    if (!takes_length || (!by_field && property->length == 0 && !(property->flags & PROPERTY_FIXED_LENGTH)))
        return TRUE;
    return append_extent(self, "()", property->length, by_field);
}

static void append_map(Translator *self, guint32 offset)
{
    g_autofree char *name = dup_map_name(&self->provider, self->bytes, offset);
    char *statement = name != NULL ? g_hash_table_lookup(self->info->maps, name) : NULL;
    if (statement == NULL)
        return;
    g_string_append(self->maps, statement);
    *statement = '\0';
    g_string_append_c(self->out, '@');
    tl_layout_append_word(self->out, name);
}

static gboolean append_property(Translator *self, guint index, guint depth)
{
    Property property;
    if (!read_property(self, index, &property) || depth >= TL_MAX_NESTING || ++self->n_fields > TL_MAX_FIELDS)
        return FALSE;
    g_autofree char *name = dup_text(self->bytes, property.name, MAX_NAME_SIZE);
    tl_etl_append_field_name(self->out, name);

    TlEtlFieldKind kind = {TL_FIELD_STRUCT};
    if (property.flags & PROPERTY_STRUCT) {
        g_string_append_c(self->out, '{');
        for (guint i = 0; i < property.out_type; i++) {
            if (!append_property(self, property.in_type + i, depth + 1))
                return FALSE;
        }
        g_string_append(self->out, " }");
    } else if (!append_simple_type(self, &property, &kind)) {
        return FALSE;
    }

    gboolean by_field = (property.flags & PROPERTY_COUNT_IS_FIELD) != 0;
    if ((by_field || property.count > 1 || property.flags & PROPERTY_FIXED_COUNT) &&
        !append_extent(self, "[]", property.count, by_field))
        return FALSE;
    if (kind.type <= TL_FIELD_U64)
        append_map(self, property.map);
    tl_etl_append_field_style(self->out, kind.style);
    return TRUE;
}

static char *dup_event_name(TlEtlBytes bytes, guint id, guint opcode)
{
    g_autofree char *task = dup_text(bytes, get_u32(bytes, AT_TASK_NAME), MAX_NAME_SIZE);
    g_autofree char *own = dup_text(bytes, get_u32(bytes, AT_OPCODE_NAME), MAX_NAME_SIZE);
    /* The names of the shared opcodes are stored in the language of the recording machine. */
    const char *opcode_name = tl_opcode_get_name(opcode);
    if (opcode_name == NULL && opcode != 0)
        opcode_name = own;
    if (task == NULL)
        task = g_strdup_printf("EventID(%u)", id);
    return g_strjoin("/", task, opcode_name, NULL);
}

static void translate_event(Translator *self)
{
    TlCursor cursor = tl_etl_bytes_read(self->bytes);
    self->provider = tl_cursor_guid(&cursor);
    TlGuid class = tl_cursor_guid(&cursor);
    guint id = tl_cursor_u16(&cursor), version = tl_cursor_u8(&cursor);
    tl_cursor_u16(&cursor); /* channel and level */
    guint opcode = tl_cursor_u8(&cursor), source = get_u32(self->bytes, AT_SOURCE);
    if (source != SOURCE_MANIFEST && source != SOURCE_MOF)
        return;

    g_autofree char *provider = dup_text(self->bytes, get_u32(self->bytes, AT_PROVIDER_NAME), MAX_NAME_SIZE);
    g_autofree char *message = dup_text(self->bytes, get_u32(self->bytes, AT_MESSAGE), MAX_MESSAGE_SIZE);
    g_autofree char *name = dup_event_name(self->bytes, id, opcode);
    gboolean classic = source == SOURCE_MOF;
    tl_etl_append_heading(self->out, classic ? "class" : "provider", provider,
                          classic && !tl_guid_is_none(&class) ? &class : &self->provider);
    g_string_append_printf(self->out, "event %u v%u ", classic ? opcode : id, version);
    tl_layout_append_word(self->out, name);
    g_string_append_printf(self->out, " opcode=%u", opcode);
    if (message != NULL) {
        g_string_append(self->out, " message=");
        tl_layout_append_word(self->out, message);
    }
    for (guint i = 0; i < get_u32(self->bytes, AT_N_TOP_PROPERTIES); i++) {
        gsize before = self->out->len;
        if (!append_property(self, i, 1)) {
            g_string_truncate(self->out, before);
            break;
        }
    }
    g_string_append_c(self->out, '\n');
}

void tl_etl_event_info_finish(TlEtlEventInfo *info, TlCatalog *catalog)
{
    g_autoptr(GString) text = g_string_new(NULL), events = g_string_new(NULL);
    for (guint i = 0; i < info->events->len && events->len < MAX_KEPT; i++) {
        gsize size;
        const guint8 *data = g_bytes_get_data(g_ptr_array_index(info->events, i), &size);
        translate_event(&(Translator){info, {data, (guint32)size}, .maps = text, .out = events});
    }
    if (events->len > 0)
        tl_catalog_add_layouts(catalog, TL_ORIGIN_MERGE, g_string_append(text, events->str)->str);
}
