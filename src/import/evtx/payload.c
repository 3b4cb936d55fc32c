#include "import/evtx/payload.h"

#include "import/etl/layouts/field-text.h"
#include "import/manifest/document.h"
#include "model/record.h"
#include "model/schemas.h"

#define FILETIME_OF_1970 G_GINT64_CONSTANT(116444736000000000)

static const TlLayout *find_layout(const TlEventType *type)
{
    const TlSchemas *windows = tl_schemas_get_windows_provider(&type->guid);
    return tl_schemas_find(windows != NULL ? windows : tl_schemas_get_builtin(), TL_KEY_ID,
                           windows != NULL ? &type->guid : NULL, type->provider, (guint32)type->id, type->version);
}

static gboolean put_hex(GByteArray *payload, const char *text)
{
    for (; g_ascii_isxdigit(text[0]) && g_ascii_isxdigit(text[1]); text += 2)
        tl_bytes_put_uint(payload, (guint64)(g_ascii_xdigit_value(text[0]) * 16 + g_ascii_xdigit_value(text[1])), 1);
    return *text == '\0';
}

static void put_utf16(GByteArray *payload, const char *text, gboolean is_terminated)
{
    glong length = 0;
    g_autofree gunichar2 *units = g_utf8_to_utf16(text, -1, NULL, &length, NULL);
    for (glong i = 0; i < length; i++)
        tl_bytes_put_uint(payload, units[i], 2);
    if (is_terminated)
        tl_bytes_put_uint(payload, 0, 2);
}

static gboolean put_number(GByteArray *payload, const TlField *field, const char *text)
{
    guint size = tl_field_get_fixed_size(field, sizeof(guint64));
    guint64 number = g_str_equal(text, "true");
    if (size == 0 || (number == 0 && !g_str_equal(text, "false") && !tl_xml_parse_number(text, &number)))
        return FALSE;
    tl_bytes_put_uint(payload, number, size);
    return size == sizeof number || (*text == '-' ? ~number : number) >> (8 * size) == 0;
}

static gboolean put_value(GByteArray *payload, const TlField *field, const char *text)
{
    TlGuid guid;
    gint64 utc;
    switch (field->type) {
    case TL_FIELD_ASTR:
        tl_bytes_put_astr(payload, text);
        return field->length.kind == TL_EXTENT_NONE;
    case TL_FIELD_WSTR:
        put_utf16(payload, text, field->length.kind == TL_EXTENT_NONE);
        return TRUE;
    case TL_FIELD_BIN:
    case TL_FIELD_SOCKADDR:
    case TL_FIELD_IPV6:
        return put_hex(payload, text);
    case TL_FIELD_GUID:
        if (!tl_guid_parse(text, &guid))
            return FALSE;
        g_byte_array_append(payload, (const guint8 *)&guid, sizeof guid);
        return TRUE;
    case TL_FIELD_FILETIME:
        utc = tl_evtx_parse_time(text);
        tl_bytes_put_uint(payload, (guint64)(utc / 100 + FILETIME_OF_1970), 8);
        return utc != TL_NO_TIME;
    default:
        return (field->type <= TL_FIELD_BOOL32 || field->type == TL_FIELD_IPV4) && put_number(payload, field, text);
    }
}

static gboolean put_values(GByteArray *payload, const TlLayout *layout, const GArray *values)
{
    if (layout->n_fields != values->len)
        return FALSE;
    for (guint i = 0; i < values->len; i++) {
        const TlField *field = &layout->fields[i];
        if (field->count.kind != TL_EXTENT_NONE ||
            !put_value(payload, field, g_array_index(values, TlEvtxValue, i).text))
            return FALSE;
    }
    return TRUE;
}

static gboolean fits(const TlLayout *layout, const GByteArray *payload)
{
    g_auto(TlRecord) decoded = {0};
    tl_record_decode(&decoded, layout, sizeof(guint64), payload->data, payload->len);
    return tl_record_get_mismatch(&decoded) == NULL;
}

/* `known` may be NULL. It lends its name and message, and names the fields that the record does not. */
static void append_text_layout(GString *out, const TlEvtxRecord *record, const TlLayout *known)
{
    const TlEventType *type = &record->type;
    g_autofree char *numbered = g_strdup_printf("EventID(%d)", type->id);
    tl_etl_append_heading(out, "provider", type->provider, &type->guid);
    g_string_append_printf(out, "event %d v%u ", type->id, type->version);
    tl_layout_append_word(out, known != NULL ? known->name : numbered);
    if (known != NULL && known->message != NULL)
        tl_layout_append_word(g_string_append(out, " message="), known->message);
    else if (record->values->len == 1 && g_array_index(record->values, TlEvtxValue, 0).name == NULL)
        g_string_append(out, " message=\"%1\"");
    for (guint i = 0; i < record->values->len; i++) {
        const char *name = g_array_index(record->values, TlEvtxValue, i).name;
        if ((name == NULL || g_str_has_prefix(name, "param")) && known != NULL && i < known->n_fields)
            name = known->fields[i].name;
        if (name != NULL)
            tl_etl_append_field_name(out, name);
        else
            g_string_append_printf(out, " param%u:", i + 1);
        g_string_append(out, "astr");
    }
    g_string_append_c(out, '\n');
}

void tl_evtx_make_payload(const TlEvtxRecord *record, GByteArray *payload, GString *layout)
{
    const TlLayout *known = find_layout(&record->type);
    g_string_truncate(layout, 0);
    g_byte_array_set_size(payload, 0);
    if (known != NULL && known->version == record->type.version && !tl_guid_is_none(&known->guid) &&
        tl_guid_equal(&known->guid, &record->type.guid) &&
        (record->raw_payload != NULL ? put_hex(payload, record->raw_payload)
                                     : put_values(payload, known, record->values)) &&
        fits(known, payload))
        return;
    g_byte_array_set_size(payload, 0);
    for (guint i = 0; i < record->values->len; i++)
        tl_bytes_put_astr(payload, g_array_index(record->values, TlEvtxValue, i).text);
    append_text_layout(layout, record, known);
}
