#include "import/xml/values.h"

#include "base/timestamp.h"
#include "import/xml/xml.h"
#include "model/record.h"

gboolean tl_xml_put_hex(GByteArray *payload, const char *text)
{
    for (; g_ascii_isxdigit(text[0]) && g_ascii_isxdigit(text[1]); text += 2)
        tl_bytes_put_uint(payload, (guint8)(g_ascii_xdigit_value(text[0]) * 16 + g_ascii_xdigit_value(text[1])), 1);
    return *text == '\0';
}

gboolean tl_xml_put_guid(GByteArray *payload, const char *text)
{
    TlGuid guid;
    if (text == NULL || !tl_guid_parse(text, &guid))
        return FALSE;
    g_byte_array_append(payload, guid.bytes, sizeof guid);
    return TRUE;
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

gboolean tl_xml_put_value(GByteArray *payload, const TlField *field, const char *text)
{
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
        return tl_xml_put_hex(payload, text);
    case TL_FIELD_GUID:
        return tl_xml_put_guid(payload, text);
    case TL_FIELD_FILETIME:
        utc = tl_time_utc_from_iso(text);
        tl_bytes_put_uint(payload, tl_time_utc_to_filetime(utc), 8);
        return utc != TL_NO_TIME;
    default:
        return (field->type <= TL_FIELD_BOOL32 || field->type == TL_FIELD_IPV4) && put_number(payload, field, text);
    }
}
