#include "import/nettrace/fields.h"

#include "base/bounds.h"
#include "base/text.h"
#include "model/layout.h"

enum {
    CODE_OBJECT = 1,
    CODE_BOOLEAN = 3,
    CODE_BYTE = 6,
    CODE_DECIMAL = 15,
    CODE_DATE_TIME = 16,
    CODE_ARRAY = 19,
    CODE_FIXED_ARRAY = 22,
    CODE_REL_LOC = 24,
    CODE_DATA_LOC = 25,
};

static const char *const scalars[] = {
    [4] = "char16", [5] = "i8",      [6] = "u8",       [7] = "i16",    [8] = "u16",    [9] = "i32",
    [10] = "u32",   [11] = "i64",    [12] = "u64",     [13] = "f32",   [14] = "f64",   [17] = "guid",
    [18] = "wstr",  [20] = "varint", [21] = "varuint", [23] = "char8", [26] = "bool8",
};

typedef struct {
    TlFieldListFormat format;
    TlReadings readings;
    TlFieldListTraits traits;
    gboolean stopped; /* a type of unknown size was met, so nothing after it can be placed */
    guint n_fields;
} Translator;

char *tl_nettrace_dup_string(TlCursor *cursor)
{
    TlCursor text = tl_cursor_sub(cursor, tl_cursor_varuint(cursor));
    return tl_text_dup_8bit(text.at, tl_cursor_left(&text));
}

static const char *choose(Translator *translator, TlReadings reading, const char *first, const char *second)
{
    translator->traits.open |= reading;
    return (translator->readings & reading) != 0 ? second : first;
}

static const char *find_scalar(Translator *translator, guint32 code)
{
    if (code == CODE_BOOLEAN)
        return choose(translator, TL_READING_BYTE_BOOL, "bool32", "bool8");
    if (code == CODE_DATE_TIME)
        return choose(translator, TL_READING_SYSTEMTIME, "filetime", "systemtime");
    if (code == CODE_DECIMAL)
        return choose(translator, TL_READING_DOUBLE_DECIMAL, "decimal", "f64");
    return code < G_N_ELEMENTS(scalars) ? scalars[code] : NULL;
}

static void append_list(Translator *translator, GString *out, TlCursor *cursor, guint depth);
static void append_type(Translator *translator, GString *out, TlCursor *cursor, guint depth);

static void append_array(Translator *translator, GString *out, TlCursor *cursor, guint32 code, guint depth)
{
    gsize start = out->len;
    append_type(translator, out, cursor, depth + 1);
    gboolean of_bytes = g_str_equal(out->str + start, scalars[CODE_BYTE]);
    if (out->len == start) {
        translator->stopped = TRUE;
    } else if (out->str[out->len - 1] == ']') { /* a layout has arrays of arrays only through a struct */
        g_string_insert(out, (gssize)start, "{ Items:");
        g_string_append(out, " }");
    }
    if (code == CODE_FIXED_ARRAY)
        g_string_append_printf(out, "[%u]", tl_cursor_u16(cursor));
    else if (code != CODE_ARRAY)
        g_string_append(out, code == CODE_REL_LOC ? "[=rel]" : "[=loc]");
    else
        g_string_append(out, of_bytes ? choose(translator, TL_READING_LONG_BYTE_COUNT, "[=u16]", "[=u32]") : "[=u16]");
}

/* An object without fields appends nothing. */
static void append_type(Translator *translator, GString *out, TlCursor *cursor, guint depth)
{
    guint32 code = translator->format == TL_FIELD_LIST_V6 ? tl_cursor_u8(cursor) : tl_cursor_u32(cursor);
    gboolean is_array = code == CODE_ARRAY || code == CODE_FIXED_ARRAY || code == CODE_REL_LOC || code == CODE_DATA_LOC;
    const char *scalar = find_scalar(translator, code);
    if (depth + 1 >= TL_MAX_NESTING) {
        tl_cursor_fail(cursor);
    } else if (scalar != NULL) {
        g_string_append(out, scalar);
    } else if (is_array && translator->format != TL_FIELD_LIST_V1) {
        append_array(translator, out, cursor, code, depth);
    } else if (code == CODE_OBJECT) {
        gsize start = out->len;
        append_list(translator, out, cursor, depth + 1);
        if (out->len > start)
            g_string_append(g_string_insert_c(out, (gssize)start, '{'), " }");
    } else {
        translator->stopped = TRUE;
    }
}

/* Returns the field's name. */
static char *read_field(Translator *translator, GString *type, TlCursor *cursor, guint depth)
{
    if (translator->format == TL_FIELD_LIST_V1) {
        append_type(translator, type, cursor, depth);
        return tl_cursor_dup_wstr(cursor);
    }
    gboolean v6 = translator->format == TL_FIELD_LIST_V6;
    TlCursor field = tl_cursor_sub(cursor, v6 ? tl_cursor_u16(cursor) : (guint64)tl_cursor_u32(cursor) - 4);
    char *name = v6 ? tl_nettrace_dup_string(&field) : tl_cursor_dup_wstr(&field);
    append_type(translator, type, &field, depth);
    if (field.failed)
        tl_cursor_fail(cursor);
    return name;
}

static void append_list(Translator *translator, GString *out, TlCursor *cursor, guint depth)
{
    guint32 count = translator->format == TL_FIELD_LIST_V6 ? tl_cursor_u16(cursor) : tl_cursor_u32(cursor);
    g_autoptr(GString) type = g_string_new(NULL);
    for (guint32 i = 0; i < count && !cursor->failed; i++) {
        g_autofree char *name = read_field(translator, g_string_truncate(type, 0), cursor, depth);
        translator->stopped |= ++translator->n_fields > TL_MAX_FIELDS / 2 || cursor->failed;
        if (translator->stopped || type->len == 0)
            continue;
        if (depth == 0 && *name == '\0' && type->str[type->len - 1] == '}') {
            translator->traits.wrapped = TRUE;
            g_string_append_len(out, type->str + 1, (gssize)type->len - 3);
            continue;
        }
        g_string_append_c(out, ' ');
        tl_layout_append_word(out, *name != '\0' ? name : "Value");
        g_string_append_printf(out, ":%s", type->str);
    }
}

TlFieldListTraits tl_nettrace_append_fields(GString *out, TlCursor *cursor, TlFieldListFormat format,
                                            TlReadings readings)
{
    Translator translator = {format, readings};
    append_list(&translator, out, cursor, 0);
    return translator.traits;
}
