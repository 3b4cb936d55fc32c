#include "import/nettrace/types.h"

#include "base/bounds.h"
#include "import/nettrace/metadata.h"
#include "import/nettrace/universal.h"
#include "import/opcodes.h"
#include "model/record.h"
#include "model/schemas.h"

#define RUNTIME_PREFIX "Microsoft-Windows-DotNETRuntime"
#define SAMPLER "Microsoft-DotNETCore-SampleProfiler"

struct TlNettraceTypes {
    TlSink *sink;
    GHashTable *indexes; /* all that a type says, as text -> its index */
};

TlNettraceTypes *tl_nettrace_types_new(TlSink *sink)
{
    TlNettraceTypes *types = g_new0(TlNettraceTypes, 1);
    types->sink = sink;
    types->indexes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return types;
}

void tl_nettrace_types_free(TlNettraceTypes *types)
{
    g_hash_table_unref(types->indexes);
    g_free(types);
}

TlSink *tl_nettrace_types_get_sink(const TlNettraceTypes *types)
{
    return types->sink;
}

/* Before .NET 5 no opcode was stored, but EventSource derives Start and Stop from the name in any case. */
static gint32 get_opcode(const TlNettraceMetadata *metadata)
{
    if (metadata->opcode > 0 || *metadata->name == '\0')
        return metadata->opcode;
    if (g_str_has_suffix(metadata->name, "Start"))
        return TL_OPCODE_START;
    return g_str_has_suffix(metadata->name, "Stop") ? TL_OPCODE_STOP : 0;
}

/* Order/Start for OrderStart. */
static char *dup_name(const TlNettraceMetadata *metadata, gint32 opcode)
{
    const char *name = metadata->name, *suffix = opcode > 0 ? tl_opcode_get_name((guint64)opcode) : NULL;
    if (*name == '\0')
        return g_strdup_printf("EventID(%d)", metadata->id);
    if (opcode <= 0 || g_strcmp0(name, suffix) == 0)
        return g_strdup(name);
    if (suffix == NULL)
        return g_strdup_printf("%s/%d", name, opcode);
    gsize length = strlen(name);
    if (opcode <= TL_OPCODE_STOP && g_str_has_suffix(name, suffix))
        length -= strlen(suffix);
    length -= length > 1 && name[length - 1] == '/';
    return g_strdup_printf("%.*s/%s", (int)length, name, suffix);
}

/* From .NET's {0} to a manifest's %1. */
static void append_message(GString *out, const char *template)
{
    g_autoptr(GString) message = g_string_new(NULL);
    for (const char *at = template; *at != '\0'; at++) {
        gsize n_digits = *at == '{' ? strspn(at + 1, "0123456789") : 0;
        const char *end = n_digits > 0 && n_digits <= 3 ? strchr(at, '}') : NULL;
        if (end != NULL) {
            g_string_append_printf(message, "%%%u!s!", (guint)g_ascii_strtoull(at + 1, NULL, 10) + 1);
            at = end;
            continue;
        }
        g_string_append_c(message, *at);
        if (*at == '%')
            g_string_append_c(message, '%');
        at += (*at == '{' || *at == '}') && at[1] == *at;
    }
    g_string_append(out, " message=");
    tl_layout_append_word(out, message->str);
}

static void append_heading(GString *out, const TlEventType *type, const char *name, const char *message)
{
    g_string_append(out, "provider ");
    tl_layout_append_word(out, type->provider);
    g_string_append_printf(out, "\nevent %d v%u ", MAX(type->id, 0), type->version);
    tl_layout_append_word(out, name);
    if (type->opcode >= 0)
        g_string_append_printf(out, " opcode=%d", type->opcode);
    if (message != NULL && *message != '\0')
        append_message(out, message);
}

/* A boolean (see below) is 0 or 1, and a date has a month and a day. */
static gboolean is_plausible(const TlValue *value)
{
    if (value->kind == TL_VALUE_UINT && value->field->style == TL_STYLE_HEX)
        return value->number <= 1;
    if (value->kind != TL_VALUE_BYTES || value->field->type != TL_FIELD_SYSTEMTIME)
        return TRUE;
    TlCursor date = tl_cursor(value->data + 2, value->size - 2);
    guint month = tl_cursor_u16(&date), weekday = tl_cursor_u16(&date), day = tl_cursor_u16(&date);
    return month <= 12 && weekday <= 7 && day <= 31;
}

/* Whether the layout covers the payload exactly, with plausible values. To see booleans as they are stored, they are
 * read as hex numbers, which metadata has no other way to ask for. */
static gboolean fits(const char *text, const TlEvent *event)
{
    g_autoptr(TlSchemas) schemas = tl_schemas_new();
    g_autoptr(GString) probe = g_string_new(text);
    g_string_replace(probe, ":bool32", ":u32/hex", 0);
    if (!tl_schemas_add_text(schemas, probe->str, NULL) || tl_schemas_get_n_layouts(schemas) != 1)
        return FALSE;
    g_auto(TlRecord) record = {0};
    tl_record_decode(&record, tl_schemas_get_layout(schemas, 0), 8, event->payload, event->size);
    for (guint i = 0; i < record.n_values; i++)
        if (!is_plausible(&record.values[i]))
            return FALSE;
    return !record.cut && record.rest_size == 0;
}

static TlFieldListTraits rewrite_fields(GString *out, gsize start, const TlNettraceMetadata *metadata,
                                        TlReadings readings)
{
    TlCursor list = tl_cursor(g_bytes_get_data(metadata->fields, NULL), g_bytes_get_size(metadata->fields));
    return tl_nettrace_append_fields(g_string_truncate(out, start), &list, metadata->format, readings);
}

/* Takes the usual reading of the ambiguous types, unless only another one fits the event. */
static void append_fields(GString *out, const TlNettraceMetadata *metadata, const TlEvent *first)
{
    gsize start = out->len;
    TlFieldListTraits traits = rewrite_fields(out, start, metadata, 0);
    if (traits.open == 0)
        return;
    guint usual = (traits.wrapped ? TL_READING_BYTE_BOOL : 0) |
                  (metadata->format == TL_FIELD_LIST_V6 ? TL_READING_SYSTEMTIME : 0);
    for (guint changed = 0; changed <= traits.open; changed++) {
        if ((changed & ~traits.open) != 0)
            continue;
        rewrite_fields(out, start, metadata, usual ^ changed);
        if (fits(out->str, first))
            return;
    }
    rewrite_fields(out, start, metadata, usual);
}

static const TlLayout *find_runtime_layout(const TlEventType *type)
{
    if (!g_str_has_prefix(type->provider, RUNTIME_PREFIX) && !g_str_equal(type->provider, SAMPLER))
        return NULL;
    return tl_schemas_find(tl_schemas_get_builtin(), TL_KEY_ID, &type->guid, type->provider, (guint32)type->id,
                           type->version);
}

/* Leaves `layout` empty for a type that must find its layout elsewhere, and then returns its name, if it has one. */
static char *describe(TlEventType *type, GString *layout, const TlNettraceMetadata *metadata, const TlEvent *first)
{
    /* The runtime describes some of its events itself, but under other names than PerfView's. */
    const TlLayout *known = find_runtime_layout(type);
    if (known != NULL) {
        type->opcode = known->opcode;
        if (known->version == type->version || metadata->fields == NULL)
            return NULL;
    }
    g_autofree char *name = known != NULL ? g_strdup(known->name) : dup_name(metadata, type->opcode);
    const char *universal = tl_universal_get_fields(metadata);
    if (universal == NULL && metadata->fields == NULL && (first->size > 0 || *metadata->name == '\0'))
        return *metadata->name != '\0' ? g_steal_pointer(&name) : NULL;

    append_heading(layout, type, name, metadata->message);
    if (universal != NULL)
        g_string_append(layout, universal);
    else if (metadata->fields != NULL)
        append_fields(layout, metadata, first);
    g_string_append_c(layout, '\n');
    return NULL;
}

static TlTypeFlags get_flags(const TlNettraceMetadata *metadata)
{
    if (g_str_equal(metadata->provider, SAMPLER) && metadata->id == 0)
        return TL_TYPE_SAMPLE | TL_TYPE_WALL_SAMPLE;
    return tl_universal_is_cpu_sample(metadata) ? TL_TYPE_SAMPLE | TL_TYPE_CPU_SAMPLE : 0;
}

static char *dup_key(const TlEventType *type)
{
    GString *key = g_string_new(NULL);
    tl_guid_append(key, &type->guid);
    g_string_append_printf(key, " %d %d %u %d %" G_GUINT64_FORMAT " %u ", type->id, type->opcode, type->version,
                           type->level, type->keywords, type->pointer_size);
    tl_layout_append_word(key, type->provider);
    g_string_append_printf(key, " %s\n%s", type->name != NULL ? type->name : "",
                           type->layout != NULL ? type->layout : "");
    return g_string_free(key, FALSE);
}

gboolean tl_nettrace_types_get(TlNettraceTypes *types, const TlNettraceMetadata *metadata, guint pointer_size,
                               const TlEvent *first, guint32 *index)
{
    TlEventType type = {
        .kind = TL_KEY_ID,
        .guid = metadata->guid,
        .provider = *metadata->provider != '\0' ? metadata->provider : "Unknown",
        .id = metadata->id,
        .opcode = get_opcode(metadata),
        .version = metadata->version,
        .level = metadata->level,
        .keywords = metadata->keywords,
        .pointer_size = pointer_size,
        .flags = get_flags(metadata),
    };
    g_autoptr(GString) layout = g_string_new(NULL);
    g_autofree char *name = describe(&type, layout, metadata, first);
    type.name = name;
    type.layout = layout->len > 0 ? layout->str : NULL;

    g_autofree char *key = dup_key(&type);
    gpointer found;
    if (g_hash_table_lookup_extended(types->indexes, key, NULL, &found)) {
        *index = GPOINTER_TO_UINT(found);
        return TRUE;
    }
    if (types->sink->catalog->types->len >= TL_MAX_TYPES)
        return FALSE;
    *index = tl_catalog_add_type(types->sink->catalog, &type);
    g_hash_table_insert(types->indexes, g_steal_pointer(&key), GUINT_TO_POINTER(*index));
    return TRUE;
}
