#include "base/guid.h"

#include "base/hash.h"
#include "base/text.h"

/* Which stored byte each pair of digits stands for; -1 is a hyphen. */
static const gint8 text_order[] = {3, 2, 1, 0, -1, 5, 4, -1, 7, 6, -1, 8, 9, -1, 10, 11, 12, 13, 14, 15};

guint tl_guid_hash(gconstpointer guid)
{
    return (guint)tl_hash_bytes(guid, sizeof(TlGuid));
}

gboolean tl_guid_parse(const char *text, TlGuid *guid)
{
    gboolean braced = *text == '{';
    text += braced;
    for (guint i = 0; i < G_N_ELEMENTS(text_order); i++) {
        if (text_order[i] < 0) {
            if (*text++ != '-')
                return FALSE;
            continue;
        }
        if (!g_ascii_isxdigit(text[0]) || !g_ascii_isxdigit(text[1]))
            return FALSE;
        guid->bytes[text_order[i]] = (guint8)(g_ascii_xdigit_value(text[0]) << 4 | g_ascii_xdigit_value(text[1]));
        text += 2;
    }
    return g_str_equal(text, braced ? "}" : "");
}

void tl_guid_append(GString *out, const TlGuid *guid)
{
    static const char digits[] = "0123456789abcdef";
    char *to = tl_text_reserve(out, 2 * G_N_ELEMENTS(text_order));
    for (guint i = 0; i < G_N_ELEMENTS(text_order); i++) {
        if (text_order[i] < 0) {
            *to++ = '-';
        } else {
            *to++ = digits[guid->bytes[text_order[i]] >> 4];
            *to++ = digits[guid->bytes[text_order[i]] & 15];
        }
    }
    tl_text_set_end(out, to);
}

char *tl_guid_dup_text(const TlGuid *guid)
{
    GString *out = g_string_sized_new(36);
    tl_guid_append(out, guid);
    return g_string_free(out, FALSE);
}

TlGuid tl_guid_from_name(const char *name)
{
    static const guint8 space[] = {0x48, 0x2c, 0x2d, 0xb2, 0xc3, 0x90, 0x47, 0xc8,
                                   0x87, 0xf8, 0x1a, 0x15, 0xbf, 0xc1, 0x30, 0xfb};
    g_autoptr(GChecksum) sha1 = g_checksum_new(G_CHECKSUM_SHA1);
    g_checksum_update(sha1, space, sizeof space);
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    g_autofree gunichar2 *units = g_utf8_to_utf16(valid, -1, NULL, NULL, NULL);
    for (const gunichar2 *unit = units; *unit != 0; unit++) {
        guint16 big = GUINT16_TO_BE((guint16)g_unichar_toupper(*unit));
        g_checksum_update(sha1, (const guint8 *)&big, 2);
    }
    guint8 digest[20];
    gsize size = sizeof digest;
    g_checksum_get_digest(sha1, digest, &size);
    TlGuid guid;
    memcpy(&guid, digest, sizeof guid);
    guid.bytes[7] = (guid.bytes[7] & 0x0f) | 0x50;
    return guid;
}
