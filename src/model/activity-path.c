#include "model/activity-path.h"

#include "base/text.h"

#define CHECKSUM_SEED 0x599d99adu
#define PATH_NIBBLES 24
#define MAX_PID (1 << 22)

enum {
    CODE_LAST_IMMEDIATE = 0xa,
    CODE_OVERFLOW = 0xb,
    CODE_ONE_BYTE = 0xc,
};

gboolean tl_activity_id_is_path(const TlGuid *id, gint64 pid)
{
    TlCursor cursor = tl_cursor(id, sizeof *id);
    guint32 sum = CHECKSUM_SEED;
    for (guint i = 0; i < 3; i++)
        sum += tl_cursor_u32(&cursor);
    guint32 maker = tl_cursor_u32(&cursor) ^ sum;
    if (maker == 0 || maker == pid)
        return TRUE;
    /* In a container a process knows itself by another id than the trace does. Then only the shape of the path is
     * checked. */
    return maker < MAX_PID && id->bytes[0] >> 4 == 1 && id->bytes[PATH_NIBBLES / 2 - 1] == 0;
}

static guint get_nibble(const TlGuid *id, guint at)
{
    return at % 2 == 0 ? id->bytes[at / 2] >> 4 : id->bytes[at / 2] & 15;
}

void tl_activity_id_append(GString *out, const TlGuid *id, gint64 pid)
{
    if (!tl_activity_id_is_path(id, pid)) {
        tl_guid_append(out, id);
        return;
    }
    g_string_append_c(out, '/');
    char separator = '/';
    for (guint at = 0, code; at < PATH_NIBBLES && (code = get_nibble(id, at++)) != 0;) {
        guint64 number = code;
        if (code == CODE_OVERFLOW) {
            separator = '$';
            continue;
        }
        if (code > CODE_LAST_IMMEDIATE) {
            /* The number starts at the next byte, and a spare nibble before that holds its top bits. */
            guint size = code - CODE_ONE_BYTE + 1;
            number = at % 2 == 1 ? (guint64)get_nibble(id, at++) << (8 * size) : 0;
            TlCursor cursor = tl_cursor(id->bytes + at / 2, (PATH_NIBBLES - at) / 2);
            number |= tl_cursor_uint(&cursor, size);
            at += 2 * size;
        }
        tl_text_append_uint(g_string_append_c(out, separator), number);
        separator = '/';
    }
    g_string_append_c(out, '/');
}

char *tl_activity_key_dup_text(const char *key)
{
    g_autofree char *text = g_strndup(key, strcspn(key, "@"));
    TlGuid id;
    if (!tl_guid_parse(text, &id))
        return g_steal_pointer(&text);
    GString *out = g_string_new(NULL);
    tl_activity_id_append(out, &id, -1);
    return g_string_free(out, FALSE);
}
