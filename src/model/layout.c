#include "model/layout.h"

#include "model/layout/layout-lexer.h"

static const char *const type_words[] = {
    "i8",       "i16",        "i32",  "i64",      "u8",     "u16",    "u32",      "u64",   "varint",
    "varuint",  "size",       "port", "ptr",      "bool8",  "bool32", "f32",      "f64",   "decimal",
    "char8",    "char16",     "astr", "wstr",     "astr16", "wstr16", "bin",      "bin16", "guid",
    "filetime", "systemtime", "sid",  "tokensid", "ipv4",   "ipv6",   "sockaddr", "pad",   "struct"};
G_STATIC_ASSERT(G_N_ELEMENTS(type_words) == TL_FIELD_STRUCT + 1);

static const char *const style_words[] = {"", "hex", "hresult", "ntstatus", "winerror", "timedelta", "waittime"};

const char *tl_field_type_get_word(TlFieldType type)
{
    return type_words[type];
}

const char *tl_field_style_get_word(TlFieldStyle style)
{
    return style_words[style];
}

gboolean tl_value_map_find(const TlValueMap *map, const char *label, guint64 *value)
{
    for (guint i = 0; map != NULL && i < map->n_entries; i++) {
        if (g_ascii_strcasecmp(map->entries[i].label, label) == 0) {
            *value = map->entries[i].value;
            return TRUE;
        }
    }
    return FALSE;
}

gboolean tl_field_is_numeric(const TlField *field)
{
    return field->type <= TL_FIELD_DECIMAL;
}

static const TlField *find_among(const TlField *fields, guint count, const char *path,
                                 int (*compare)(const char *, const char *, gsize))
{
    for (const TlField *field = fields; count-- > 0; field++) {
        gsize length = strlen(field->name);
        if (field->type == TL_FIELD_PAD || compare(path, field->name, length) != 0)
            continue;
        if (path[length] == '\0')
            return field;
        const TlField *member =
            path[length] == '.' ? find_among(field->members, field->n_members, path + length + 1, compare) : NULL;
        if (member != NULL)
            return member;
    }
    return NULL;
}

const TlField *tl_layout_find_field(const TlLayout *layout, const char *path)
{
    if (layout == NULL)
        return NULL;
    const TlField *field = find_among(layout->fields, layout->n_fields, path, strncmp);
    return field != NULL ? field : find_among(layout->fields, layout->n_fields, path, g_ascii_strncasecmp);
}

guint64 tl_layout_get_distance(const TlLayout *layout, guint32 version)
{
    return layout->version <= version ? version - layout->version : (guint64)G_MAXUINT32 + layout->version;
}

void tl_layout_append_word(GString *out, const char *word)
{
    /* As a length or count, a bare word that starts with a digit or star would not be read as a name. */
    if (*word != '\0' && *word != '*' && !g_ascii_isdigit(*word) &&
        strpbrk(word, " \t\r\n\f\v" TL_LAYOUT_SIGNS) == NULL) {
        g_string_append(out, word);
        return;
    }
    g_string_append_c(out, '"');
    for (const char *c = word; *c != '\0'; c++) {
        if (strchr("\"\\\n\r\t", *c) != NULL)
            g_string_append_c(out, '\\');
        g_string_append_c(out, *c == '\n' ? 'n' : *c == '\r' ? 'r' : *c == '\t' ? 't' : *c);
    }
    g_string_append_c(out, '"');
}
