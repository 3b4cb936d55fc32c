#include "import/evtx/payload.h"

#include "import/etl/layouts/field-text.h"
#include "import/xml/values.h"
#include "model/record.h"
#include "model/schemas.h"

static const TlLayout *find_layout(const TlEventType *type)
{
    const TlSchemas *windows = tl_schemas_get_windows_provider(&type->guid);
    return tl_schemas_find(windows != NULL ? windows : tl_schemas_get_builtin(), TL_KEY_ID,
                           windows != NULL ? &type->guid : NULL, type->provider, (guint32)type->id, type->version);
}

static gboolean put_values(GByteArray *payload, const TlLayout *layout, const GArray *values)
{
    if (layout->n_fields != values->len)
        return FALSE;
    for (guint i = 0; i < values->len; i++) {
        const TlField *field = &layout->fields[i];
        if (field->count.kind != TL_EXTENT_NONE ||
            !tl_xml_put_value(payload, field, g_array_index(values, TlEvtxValue, i).text))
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
        (record->raw_payload != NULL ? tl_xml_put_hex(payload, record->raw_payload)
                                     : put_values(payload, known, record->values)) &&
        fits(known, payload))
        return;
    g_byte_array_set_size(payload, 0);
    for (guint i = 0; i < record->values->len; i++)
        tl_bytes_put_astr(payload, g_array_index(record->values, TlEvtxValue, i).text);
    append_text_layout(layout, record, known);
}
