#include "import/etl/layouts/tracelogging.h"

#include "base/bounds.h"
#include "import/etl/layouts/field-text.h"
#include "import/opcodes.h"

#define CHAINED 0x80 /* in a type or tag byte: another follows */
#define TYPE_MASK 0x1f

typedef enum {
    SHAPE_SINGLE = 0x00,
    SHAPE_FIXED_ARRAY = 0x20,
    SHAPE_COUNTED_ARRAY = 0x40,
    SHAPE_CUSTOM = 0x60,
} Shape;

static const TlEtlOutType out_types[CHAINED] = {
    [2] = TL_ETL_OUT_TEXT,      [3] = TL_ETL_OUT_BOOLEAN,  [4] = TL_ETL_OUT_HEX,       [7] = TL_ETL_OUT_PORT,
    [8] = TL_ETL_OUT_IPV4,      [9] = TL_ETL_OUT_IPV6,     [10] = TL_ETL_OUT_SOCKADDR, [13] = TL_ETL_OUT_WINERROR,
    [14] = TL_ETL_OUT_NTSTATUS, [15] = TL_ETL_OUT_HRESULT, [37] = TL_ETL_OUT_HEX,
};

typedef struct {
    TlCursor cursor;
    GString *out;
    guint n_fields;
} Translator;

static void skip_tags(TlCursor *cursor)
{
    while (tl_cursor_u8(cursor) & CHAINED)
        continue;
}

/* All binary values come after a 16-bit count of bytes. An address can be shown as one only where that count can be a
 * field of its own, so not in an array. */
static void append_type(Translator *self, const char *name, TlFieldType type, Shape shape)
{
    gboolean is_address = type == TL_FIELD_IPV6 || type == TL_FIELD_SOCKADDR;
    if (type == TL_FIELD_BIN || (is_address && shape != SHAPE_SINGLE))
        type = TL_FIELD_BIN16;
    if (type == TL_FIELD_IPV6)
        g_string_append(self->out, " _size:pad(2)");
    tl_etl_append_field_name(self->out, name);
    g_string_append(self->out, tl_field_type_get_word(type));
    if (type == TL_FIELD_SOCKADDR)
        g_string_append(self->out, "(=u16)");
}

/* On failure nothing of the field is appended. */
static gboolean translate_field(Translator *self, guint depth)
{
    TlCursor *cursor = &self->cursor;
    g_autofree char *name = tl_cursor_dup_astr(cursor);
    guint in = tl_cursor_u8(cursor), out = in & CHAINED ? tl_cursor_u8(cursor) : 0;
    if (out & CHAINED)
        skip_tags(cursor);
    Shape shape = in & SHAPE_CUSTOM;
    guint count = shape == SHAPE_FIXED_ARRAY ? tl_cursor_u16(cursor) : 0;
    if (shape == SHAPE_CUSTOM)
        tl_cursor_take(cursor, tl_cursor_u16(cursor)); /* the schema of an encoding that only its reader knows */
    in = shape == SHAPE_CUSTOM ? TL_ETL_IN_BINARY : in & TYPE_MASK;
    out = shape == SHAPE_CUSTOM ? 0 : out & ~CHAINED;
    if (cursor->failed || depth >= TL_MAX_NESTING || ++self->n_fields > TL_MAX_FIELDS / 2)
        return FALSE;

    TlEtlFieldKind kind = {TL_FIELD_STRUCT};
    if (in == TL_ETL_IN_STRUCT) {
        gsize start = self->out->len;
        tl_etl_append_field_name(self->out, name);
        g_string_append_c(self->out, '{');
        for (guint i = 0; i < out; i++) {
            if (!translate_field(self, depth + 1)) {
                g_string_truncate(self->out, start);
                return FALSE;
            }
        }
        g_string_append(self->out, " }");
    } else if (tl_etl_find_field_kind(in, out_types[out], &kind)) {
        append_type(self, name, kind.type, shape);
    } else {
        return FALSE;
    }

    if (shape == SHAPE_FIXED_ARRAY)
        g_string_append_printf(self->out, "[%u]", count);
    else if (shape == SHAPE_COUNTED_ARRAY)
        g_string_append(self->out, "[=u16]");
    tl_etl_append_field_style(self->out, kind.style);
    return TRUE;
}

/* As PerfView has it, OrderStart with the opcode Start is Order/Start. */
static char *dup_event_name(const char *name, gint32 opcode)
{
    const char *opcode_name = tl_opcode_get_name((guint64)opcode);
    if (opcode_name == NULL)
        return g_strdup(name);
    gsize length = strlen(name);
    if (length > strlen(opcode_name) && g_str_has_suffix(name, opcode_name))
        length -= strlen(opcode_name);
    return g_strdup_printf("%.*s/%s", (int)(length - (name[length - 1] == '/')), name, opcode_name);
}

char *tl_tracelogging_translate(const TlEventType *type, const guint8 *metadata, gsize size)
{
    TlCursor whole = tl_cursor(metadata, size);
    gsize claimed = tl_cursor_u16(&whole);
    Translator self = {tl_cursor_sub(&whole, MIN(MAX(claimed, 2) - 2, tl_cursor_left(&whole)))};
    skip_tags(&self.cursor);
    g_autofree char *stored_name = tl_cursor_dup_astr(&self.cursor);
    if (self.cursor.failed)
        return NULL;

    g_autofree char *name = dup_event_name(*stored_name != '\0' ? stored_name : "_", type->opcode);
    self.out = g_string_new(NULL);
    tl_etl_append_heading(self.out, "provider", type->provider, &type->guid);
    g_string_append_printf(self.out, "event %d v%u ", MAX(type->id, 0), type->version);
    tl_layout_append_word(self.out, name);
    g_string_append_printf(self.out, " opcode=%d", MAX(type->opcode, 0));
    while (tl_cursor_left(&self.cursor) > 0 && translate_field(&self, 1))
        continue;
    g_string_append_c(self.out, '\n');
    return g_string_free(self.out, FALSE);
}
