#include "import/manifest/templates.h"

#include "base/bounds.h"
#include "base/text.h"
#include "model/layout.h"

typedef struct {
    TlManifest *manifest;
    GString *out;
    GHashTable *maps;     /* names of those defined */
    GHashTable *integers; /* names of the fields so far that can be a length or count */
} Writer;

typedef struct {
    const char *name;
    TlFieldType type;
    TlFieldStyle style;
} InType;

static const InType in_types[] = {
    {"UnicodeString", TL_FIELD_WSTR},
    {"AnsiString", TL_FIELD_ASTR},
    {"Int8", TL_FIELD_I8},
    {"UInt8", TL_FIELD_U8},
    {"Int16", TL_FIELD_I16},
    {"UInt16", TL_FIELD_U16},
    {"Int32", TL_FIELD_I32},
    {"UInt32", TL_FIELD_U32},
    {"Int64", TL_FIELD_I64},
    {"UInt64", TL_FIELD_U64},
    {"HexInt32", TL_FIELD_U32, TL_STYLE_HEX},
    {"HexInt64", TL_FIELD_U64, TL_STYLE_HEX},
    {"Float", TL_FIELD_F32},
    {"Double", TL_FIELD_F64},
    {"Boolean", TL_FIELD_BOOL32},
    {"Binary", TL_FIELD_BIN},
    {"GUID", TL_FIELD_GUID},
    {"Pointer", TL_FIELD_PTR},
    {"SizeT", TL_FIELD_SIZE},
    {"FILETIME", TL_FIELD_FILETIME},
    {"SYSTEMTIME", TL_FIELD_SYSTEMTIME},
    {"SID", TL_FIELD_SID},
    {"WBEMSID", TL_FIELD_TOKENSID},
    {"CountedString", TL_FIELD_WSTR16},
    {"CountedUnicodeString", TL_FIELD_WSTR16},
    {"CountedAnsiString", TL_FIELD_ASTR16},
    {"CountedBinary", TL_FIELD_BIN16},
    {"NonNullTerminatedString", TL_FIELD_WSTR},
    {"NonNullTerminatedAnsiString", TL_FIELD_ASTR},
    {"UnicodeChar", TL_FIELD_CHAR16},
    {"AnsiChar", TL_FIELD_CHAR8},
};

/* An outType either says what the stored bytes are, or only how to show a number. */
static const struct {
    const char *name;
    TlFieldType stored;
    TlFieldType meant;
} meanings[] = {
    {"IPv4", TL_FIELD_U32, TL_FIELD_IPV4},     {"Port", TL_FIELD_U16, TL_FIELD_PORT},
    {"IPv6", TL_FIELD_BIN, TL_FIELD_IPV6},     {"SocketAddress", TL_FIELD_BIN, TL_FIELD_SOCKADDR},
    {"boolean", TL_FIELD_U8, TL_FIELD_BOOL8},  {"boolean", TL_FIELD_U32, TL_FIELD_BOOL32},
    {"string", TL_FIELD_U8, TL_FIELD_CHAR8},   {"string", TL_FIELD_I8, TL_FIELD_CHAR8},
    {"string", TL_FIELD_U16, TL_FIELD_CHAR16},
};

static const struct {
    const char *name;
    TlFieldStyle style;
} styles[] = {
    {"HexInt8", TL_STYLE_HEX},         {"HexInt16", TL_STYLE_HEX},    {"HexInt32", TL_STYLE_HEX},
    {"HexInt64", TL_STYLE_HEX},        {"ErrorCode", TL_STYLE_HEX},   {"CodePointer", TL_STYLE_HEX},
    {"Win32Error", TL_STYLE_WINERROR}, {"HResult", TL_STYLE_HRESULT}, {"NTSTATUS", TL_STYLE_NTSTATUS},
};

static gboolean is_integer(TlFieldType type)
{
    return type <= TL_FIELD_SIZE;
}

static gboolean find_type(const xmlNode *node, InType *found)
{
    const char *in = tl_xml_get(node, "inType"), *out = tl_xml_get(node, "outType");
    for (guint i = 0; in != NULL && i < G_N_ELEMENTS(in_types); i++)
        if (g_ascii_strcasecmp(tl_xml_skip_prefix(in), in_types[i].name) == 0)
            *found = in_types[i];
    if (found->name == NULL || out == NULL)
        return found->name != NULL;

    out = tl_xml_skip_prefix(out);
    for (guint i = 0; i < G_N_ELEMENTS(meanings); i++)
        if (found->type == meanings[i].stored && g_ascii_strcasecmp(out, meanings[i].name) == 0)
            found->type = meanings[i].meant;
    for (guint i = 0; i < G_N_ELEMENTS(styles); i++)
        if (is_integer(found->type) && g_ascii_strcasecmp(out, styles[i].name) == 0)
            found->style = styles[i].style;
    /* An address whose length varies may be absent, which only a binary field can express. */
    const char *length = tl_xml_get(node, "length");
    if (found->type == TL_FIELD_IPV6 && length != NULL && !g_str_equal(length, "16"))
        found->type = TL_FIELD_BIN;
    return TRUE;
}

static gboolean append_extent(Writer *writer, const xmlNode *node, const char *attribute, const char *brackets)
{
    const char *text = tl_xml_get(node, attribute);
    guint64 number = 0;
    gboolean fixed = tl_xml_parse_number(text, &number);
    if (text == NULL || (fixed && number == 0))
        return TRUE;
    /* Manifests made from MOF classes say "the rest of the payload" as EventDataLength-16. */
    if (g_str_has_prefix(text, "EventDataLength") && !g_hash_table_contains(writer->integers, text)) {
        g_string_append(writer->out, *brackets == '[' ? "[*]" : "");
        return TRUE;
    }
    if (fixed ? number > G_MAXUINT16 : !g_hash_table_contains(writer->integers, text))
        return tl_manifest_report(writer->manifest, node, _("%s=\"%s\" is neither a size nor an earlier integer field"),
                                  attribute, text);
    g_string_append_c(writer->out, brackets[0]);
    if (fixed)
        tl_text_append_uint(writer->out, number);
    else
        tl_layout_append_word(writer->out, text);
    g_string_append_c(writer->out, brackets[1]);
    return TRUE;
}

static gboolean append_data(Writer *writer, const xmlNode *node, const char *name)
{
    InType in = {NULL};
    if (!find_type(node, &in))
        return tl_manifest_report(writer->manifest, node, _("the field %s has no inType that is known"), name);
    g_string_append(writer->out, tl_field_type_get_word(in.type));

    gboolean sized =
        in.type == TL_FIELD_WSTR || in.type == TL_FIELD_ASTR || in.type == TL_FIELD_BIN || in.type == TL_FIELD_SOCKADDR;
    if (in.type == TL_FIELD_BIN && tl_xml_get(node, "length") == NULL) /* then the count is one of bytes */
        return append_extent(writer, node, "count", "()");
    if ((sized && !append_extent(writer, node, "length", "()")) || !append_extent(writer, node, "count", "[]"))
        return FALSE;

    const char *map = tl_xml_get(node, "map");
    if (map != NULL && is_integer(in.type) && g_hash_table_contains(writer->maps, map)) {
        g_string_append_c(writer->out, '@');
        tl_layout_append_word(writer->out, map);
    }
    if (in.style != TL_STYLE_PLAIN)
        g_string_append_printf(writer->out, "/%s", tl_field_style_get_word(in.style));
    if (is_integer(in.type) && tl_xml_get(node, "count") == NULL)
        g_hash_table_add(writer->integers, (char *)name);
    return TRUE;
}

static gboolean append_fields(Writer *writer, const xmlNode *parent, guint depth);

static gboolean append_struct(Writer *writer, const xmlNode *node, guint depth)
{
    if (depth + 1 >= TL_MAX_NESTING)
        return tl_manifest_report(writer->manifest, node, _("structs are nested too deeply"));
    g_string_append_c(writer->out, '{');
    if (!append_fields(writer, node, depth + 1))
        return FALSE;
    g_string_append(writer->out, " }");
    return append_extent(writer, node, "count", "[]");
}

/* Stops before a faulty field, because nothing after it can be placed. */
static gboolean append_fields(Writer *writer, const xmlNode *parent, guint depth)
{
    for (const xmlNode *node = parent->children; node != NULL; node = node->next) {
        gboolean is_struct = tl_xml_is(node, "struct");
        if (!is_struct && !tl_xml_is(node, "data"))
            continue;
        const char *name = tl_xml_get(node, "name") != NULL ? tl_xml_get(node, "name") : "Data";
        gsize start = writer->out->len;
        g_string_append_c(writer->out, ' ');
        tl_layout_append_word(writer->out, name);
        g_string_append_c(writer->out, ':');
        if (!(is_struct ? append_struct(writer, node, depth) : append_data(writer, node, name))) {
            g_string_truncate(writer->out, start);
            return FALSE;
        }
    }
    return TRUE;
}

/* Appends "KEYWORD NAME" and returns the length that `out` then has. */
static gsize begin_statement(GString *out, const char *keyword, const char *name)
{
    g_string_append_printf(out, "%s ", keyword);
    tl_layout_append_word(out, name);
    return out->len;
}

/* Takes the statement back if nothing followed its name. */
static gboolean end_statement(GString *out, gsize start, gsize after_name)
{
    gboolean filled = out->len > after_name;
    if (filled)
        g_string_append_c(out, '\n');
    else
        g_string_truncate(out, start);
    return filled;
}

static void append_map_entry(Writer *writer, const xmlNode *node)
{
    guint64 value;
    if (!tl_xml_parse_number(tl_xml_get(node, "value"), &value)) {
        tl_manifest_report(writer->manifest, node, _("the value of a map entry is not a number"));
        return;
    }
    const char *message = tl_manifest_get_message(writer->manifest, node);
    const char *text = message != NULL ? message : tl_xml_get(node, "symbol");
    if (text == NULL)
        return;
    g_autofree char *label = g_strstrip(g_strndup(text, 1024));
    g_autofree char *valid = g_utf8_make_valid(label, -1);
    g_string_append_printf(writer->out, " %" G_GUINT64_FORMAT "=", value);
    tl_layout_append_word(writer->out, valid);
}

static void append_maps(Writer *writer, const xmlNode *provider, const char *element, const char *keyword)
{
    g_autoptr(GPtrArray) maps = tl_xml_find_all(provider, element);
    for (guint i = 0; i < maps->len; i++) {
        const xmlNode *map = maps->pdata[i];
        const char *name = tl_xml_get(map, "name");
        if (name == NULL)
            continue;
        gsize start = writer->out->len, after_name = begin_statement(writer->out, keyword, name);
        for (const xmlNode *node = map->children; node != NULL; node = node->next)
            if (tl_xml_is(node, "map"))
                append_map_entry(writer, node);
        if (end_statement(writer->out, start, after_name))
            g_hash_table_add(writer->maps, (char *)name);
    }
}

GHashTable *tl_manifest_append_templates(GString *out, TlManifest *manifest, const xmlNode *provider)
{
    g_autoptr(GHashTable) maps = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) integers = g_hash_table_new(g_str_hash, g_str_equal);
    Writer writer = {manifest, out, maps, integers};
    append_maps(&writer, provider, "valueMap", "map");
    append_maps(&writer, provider, "bitMap", "bits");

    GHashTable *defined = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) templates = tl_xml_find_all(provider, "template");
    for (guint i = 0; i < templates->len; i++) {
        const char *id = tl_xml_get(templates->pdata[i], "tid");
        if (id == NULL)
            continue;
        gsize start = out->len, after_name = begin_statement(out, "fields", id);
        g_hash_table_remove_all(integers);
        append_fields(&writer, templates->pdata[i], 0);
        g_hash_table_insert(defined, (char *)id, GINT_TO_POINTER(end_statement(out, start, after_name)));
    }
    return defined;
}
