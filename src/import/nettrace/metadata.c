#include "import/nettrace/metadata.h"

/* EventSource adds the bits of its four sessions to an event's keywords. */
#define SESSION_KEYWORDS G_GUINT64_CONSTANT(0xF00000000000)

enum {
    TAG_OPCODE = 1,
    TAG_FIELDS = 2,
    TAG_KEYWORDS = 3,
    TAG_MESSAGE = 4,
    TAG_DESCRIPTION = 5,
    TAG_KEY_VALUE = 6,
    TAG_GUID = 7,
    TAG_LEVEL = 8,
    TAG_VERSION = 9,
};

void tl_nettrace_metadata_free(TlNettraceMetadata *metadata)
{
    g_free(metadata->provider);
    g_free(metadata->name);
    g_free(metadata->message);
    g_clear_pointer(&metadata->fields, g_bytes_unref);
    g_free(metadata);
}

static void take_fields(TlNettraceMetadata *metadata, TlCursor *cursor, TlFieldListFormat format)
{
    const guint8 *start = cursor->at;
    g_autoptr(GString) text = g_string_new(NULL);
    tl_nettrace_append_fields(text, cursor, format, 0);
    if (cursor->failed || text->len == 0)
        return;
    g_clear_pointer(&metadata->fields, g_bytes_unref);
    metadata->fields = g_bytes_new(start, (gsize)(cursor->at - start));
    metadata->format = format;
}

/* A faulty field list or tag leaves the event its name, and its payload is then shown as bytes. */
TlNettraceMetadata *tl_nettrace_metadata_parse_event(TlCursor payload)
{
    g_autoptr(TlNettraceMetadata) metadata = g_new0(TlNettraceMetadata, 1);
    metadata->number = tl_cursor_u32(&payload);
    metadata->provider = tl_cursor_dup_wstr(&payload);
    metadata->id = (gint32)(tl_cursor_u32(&payload) & G_MAXINT32);
    metadata->name = tl_cursor_dup_wstr(&payload);
    metadata->keywords = tl_cursor_u64(&payload) & ~SESSION_KEYWORDS;
    metadata->version = tl_cursor_u32(&payload) & G_MAXUINT16;
    metadata->level = (guint8)tl_cursor_u32(&payload);
    metadata->opcode = -1;
    if (payload.failed)
        return NULL;

    take_fields(metadata, &payload, TL_FIELD_LIST_V1);
    while (tl_cursor_left(&payload) > 0) {
        guint32 size = tl_cursor_u32(&payload);
        guint8 tag = tl_cursor_u8(&payload);
        TlCursor content = tl_cursor_sub(&payload, size);
        if (tag == TAG_OPCODE && tl_cursor_left(&content) > 0)
            metadata->opcode = tl_cursor_u8(&content);
        else if (tag == TAG_FIELDS)
            take_fields(metadata, &content, TL_FIELD_LIST_V2);
    }
    return g_steal_pointer(&metadata);
}

static void take_option(TlNettraceMetadata *metadata, TlCursor *options)
{
    switch (tl_cursor_u8(options)) {
    case TAG_OPCODE:
        metadata->opcode = tl_cursor_u8(options);
        break;
    case TAG_KEYWORDS:
        metadata->keywords = tl_cursor_u64(options) & ~SESSION_KEYWORDS;
        break;
    case TAG_MESSAGE:
        g_free(metadata->message);
        metadata->message = tl_nettrace_dup_string(options);
        break;
    case TAG_KEY_VALUE:
        tl_nettrace_skip_string(options);
        tl_nettrace_skip_string(options);
        break;
    case TAG_DESCRIPTION:
        tl_nettrace_skip_string(options);
        break;
    case TAG_GUID:
        metadata->guid = tl_cursor_guid(options);
        break;
    case TAG_LEVEL:
        metadata->level = tl_cursor_u8(options);
        break;
    case TAG_VERSION:
        metadata->version = tl_cursor_u8(options);
        break;
    default: /* its size is not known, so neither is what follows */
        tl_cursor_fail(options);
    }
}

TlNettraceMetadata *tl_nettrace_metadata_parse_row(TlCursor row)
{
    g_autoptr(TlNettraceMetadata) metadata = g_new0(TlNettraceMetadata, 1);
    metadata->number = (guint32)tl_cursor_varuint(&row);
    metadata->provider = tl_nettrace_dup_string(&row);
    metadata->id = (gint32)(tl_cursor_varuint(&row) & G_MAXINT32);
    metadata->name = tl_nettrace_dup_string(&row);
    metadata->level = metadata->opcode = -1;
    if (row.failed)
        return NULL;

    take_fields(metadata, &row, TL_FIELD_LIST_V6);
    TlCursor options = tl_cursor_sub(&row, tl_cursor_u16(&row));
    while (tl_cursor_left(&options) > 0)
        take_option(metadata, &options);
    return g_steal_pointer(&metadata);
}
