/* A GUID, in the byte order in which traces store it. All zero means none. */
#pragma once

#include "base/cursor.h"

typedef struct {
    guint8 bytes[16];
} TlGuid;

/* TL_GUID(0x68fdd900, 0x4a3e, 0x11d1, 0x84f4, 0x0000f80464e3) initialises a constant. */
#define TL_GUID_BYTE(value, index) (guint8)((guint64)(value) >> (8 * (index)))
#define TL_GUID(a, b, c, d, e)                                                                                         \
    {                                                                                                                  \
        {                                                                                                              \
            TL_GUID_BYTE(a, 0), TL_GUID_BYTE(a, 1), TL_GUID_BYTE(a, 2), TL_GUID_BYTE(a, 3), TL_GUID_BYTE(b, 0),        \
                TL_GUID_BYTE(b, 1), TL_GUID_BYTE(c, 0), TL_GUID_BYTE(c, 1), TL_GUID_BYTE(d, 1), TL_GUID_BYTE(d, 0),    \
                TL_GUID_BYTE(e, 5), TL_GUID_BYTE(e, 4), TL_GUID_BYTE(e, 3), TL_GUID_BYTE(e, 2), TL_GUID_BYTE(e, 1),    \
                TL_GUID_BYTE(e, 0)                                                                                     \
        }                                                                                                              \
    }

static inline gboolean tl_guid_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(TlGuid)) == 0;
}

static inline gboolean tl_guid_is_none(const TlGuid *guid)
{
    return tl_guid_equal(guid, &(TlGuid){{0}});
}

static inline TlGuid tl_cursor_guid(TlCursor *cursor)
{
    TlGuid guid = {{0}};
    const guint8 *bytes = tl_cursor_take(cursor, sizeof guid);
    if (bytes != NULL)
        memcpy(&guid, bytes, sizeof guid);
    return guid;
}

guint tl_guid_hash(gconstpointer guid);

/* In any case, with or without braces. */
gboolean tl_guid_parse(const char *text, TlGuid *guid);

/* In lower case, without braces. */
void tl_guid_append(GString *out, const TlGuid *guid);
char *tl_guid_dup_text(const TlGuid *guid);

/* The GUID that an EventSource or TraceLogging provider derives from its name. */
TlGuid tl_guid_from_name(const char *name);
