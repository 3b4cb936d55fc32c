#include "import/etl/record.h"

#define MARK_HEADER 0xc0
#define MARK_MESSAGE 0x90

enum {
    KIND_SYSTEM32 = 0x01,
    KIND_SYSTEM64 = 0x02,
    KIND_COMPACT32 = 0x03,
    KIND_COMPACT64 = 0x04,
    KIND_FULL32 = 0x0a,
    KIND_INSTANCE32 = 0x0b,
    KIND_PERFINFO32 = 0x10,
    KIND_PERFINFO64 = 0x11,
    KIND_EVENT32 = 0x12,
    KIND_EVENT64 = 0x13,
    KIND_FULL64 = 0x14,
    KIND_INSTANCE64 = 0x15,
};

enum {
    EVENT_HAS_ITEMS = 0x001,
    EVENT_IS_STRING = 0x004,
    EVENT_IS_MESSAGE = 0x008,
    EVENT_IS_CLASSIC = 0x100,
};

enum {
    MESSAGE_SEQUENCE = 0x01,
    MESSAGE_GUID = 0x02,
    MESSAGE_COMPONENT = 0x04,
    MESSAGE_TIME = 0x08 | 0x10, /* by the session's clock, whichever was asked for */
    MESSAGE_THREAD = 0x20,
    MESSAGE_32_BIT = 0x40,
};

#define ITEM_HEAD 8
#define CPU_TIMES 8

static inline void read_thread_and_time(TlEtlRecord *record, TlCursor *cursor)
{
    record->tid = tl_etl_read_id(cursor);
    record->pid = tl_etl_read_id(cursor);
    record->ticks = tl_cursor_u64(cursor);
}

/* Each reader starts after the first four bytes, leaves the cursor after the header and returns the record's size. */

static inline guint read_kernel(TlEtlRecord *record, TlCursor *cursor, guint first_word, guint kind)
{
    guint size = tl_cursor_u16(cursor), extras = first_word >> 8;
    record->key.family = TL_ETL_KERNEL;
    record->key.version = first_word & 0xff;
    record->key.opcode = tl_cursor_u8(cursor);
    record->key.group = tl_cursor_u8(cursor);
    if (kind >= KIND_PERFINFO32)
        record->ticks = tl_cursor_u64(cursor);
    else
        read_thread_and_time(record, cursor);
    guint counters = (extras & 7) + (extras >> 7);
    tl_cursor_take(cursor, (kind <= KIND_SYSTEM64 ? CPU_TIMES : 0) + 8 * counters);
    return size;
}

static inline void read_classic(TlEtlRecord *record, TlCursor *cursor, gboolean instance)
{
    record->key.family = TL_ETL_CLASSIC;
    record->key.opcode = tl_cursor_u8(cursor);
    record->key.level = tl_cursor_u8(cursor);
    record->key.version = tl_cursor_u16(cursor);
    read_thread_and_time(record, cursor);
    record->key.guid = tl_cursor_guid(cursor);
    tl_cursor_take(cursor, CPU_TIMES + (instance ? 8 + sizeof(TlGuid) : 0));
}

G_ALWAYS_INLINE static inline gboolean read_event(TlEtlRecord *record, TlCursor *cursor)
{
    guint flags = tl_cursor_u32(cursor) & 0xffff;
    record->key.family = flags & EVENT_IS_MESSAGE   ? TL_ETL_MESSAGE
                         : flags & EVENT_IS_CLASSIC ? TL_ETL_CLASSIC
                         : flags & EVENT_IS_STRING  ? TL_ETL_STRING
                                                    : TL_ETL_EVENT;
    read_thread_and_time(record, cursor);
    record->key.guid = tl_cursor_guid(cursor);
    record->key.id = tl_cursor_u16(cursor);
    record->key.version = tl_cursor_u16(cursor) & 0xff; /* then the channel */
    record->key.level = tl_cursor_u8(cursor);
    record->key.opcode = tl_cursor_u8(cursor);
    tl_cursor_u16(cursor); /* the task, which follows from the id */
    record->key.keywords = tl_cursor_u64(cursor);
    tl_cursor_take(cursor, CPU_TIMES);
    record->activity = (const TlGuid *)tl_cursor_take(cursor, sizeof(TlGuid));
    return (flags & EVENT_HAS_ITEMS) != 0;
}

static inline void read_message(TlEtlRecord *record, TlCursor *cursor)
{
    record->key.family = TL_ETL_MESSAGE;
    record->key.id = tl_cursor_u16(cursor);
    guint flags = tl_cursor_u16(cursor);
    record->key.pointer_size = flags & MESSAGE_32_BIT ? 4 : 8;
    if (flags & MESSAGE_SEQUENCE)
        tl_cursor_u32(cursor);
    if (flags & MESSAGE_COMPONENT) {
        guint32 component = GUINT32_TO_LE(tl_cursor_u32(cursor));
        memcpy(&record->key.guid, &component, sizeof component);
    } else if (flags & MESSAGE_GUID) {
        record->key.guid = tl_cursor_guid(cursor);
    }
    record->has_time = (flags & MESSAGE_TIME) != 0;
    if (record->has_time)
        record->ticks = tl_cursor_u64(cursor);
    if (flags & MESSAGE_THREAD) {
        record->tid = tl_etl_read_id(cursor);
        record->pid = tl_etl_read_id(cursor);
    }
}

/* Returns the size that the header claims, or 0. */
G_ALWAYS_INLINE static inline guint read_header(TlEtlRecord *record, TlCursor *cursor, gboolean *has_items)
{
    /* Member by member: gcc clears the whole with a string instruction, which takes as long as all the parsing. */
    record->key = (TlEtlKey){0};
    record->has_time = TRUE;
    record->ticks = record->item_types = 0;
    record->pid = record->tid = TL_ETL_NO_ID;
    record->activity = NULL;
    record->items = (TlEtlBytes){0};
    guint size = tl_cursor_u16(cursor), kind = tl_cursor_u8(cursor), mark = tl_cursor_u8(cursor);
    if (mark == MARK_MESSAGE) {
        read_message(record, cursor);
        return size;
    }
    switch (mark == MARK_HEADER ? kind : 0) {
    case KIND_SYSTEM32:
    case KIND_COMPACT32:
    case KIND_PERFINFO32:
    case KIND_SYSTEM64:
    case KIND_COMPACT64:
    case KIND_PERFINFO64:
        record->key.pointer_size = kind == KIND_SYSTEM32 || kind == KIND_COMPACT32 || kind == KIND_PERFINFO32 ? 4 : 8;
        return read_kernel(record, cursor, size, kind);
    case KIND_FULL32:
    case KIND_INSTANCE32:
    case KIND_FULL64:
    case KIND_INSTANCE64:
        record->key.pointer_size = kind <= KIND_INSTANCE32 ? 4 : 8;
        read_classic(record, cursor, kind == KIND_INSTANCE32 || kind == KIND_INSTANCE64);
        return size;
    case KIND_EVENT32:
    case KIND_EVENT64:
        record->key.pointer_size = kind == KIND_EVENT32 ? 4 : 8;
        *has_items = read_event(record, cursor);
        return size;
    default:
        return 0;
    }
}

/* Steps over one item. The data is NULL if the item is not valid. */
static TlEtlBytes read_item(TlCursor *cursor, guint *type, gboolean *more)
{
    guint size = tl_cursor_u16(cursor);
    *type = tl_cursor_u16(cursor);
    *more = tl_cursor_u16(cursor) & 1;
    guint data_size = tl_cursor_u16(cursor);
    if (size < ITEM_HEAD + data_size) {
        tl_cursor_fail(cursor);
        return (TlEtlBytes){0};
    }
    return (TlEtlBytes){tl_cursor_take(cursor, size - ITEM_HEAD), data_size};
}

guint tl_etl_record_parse(TlEtlRecord *record, const guint8 *data, gsize size)
{
    TlCursor cursor = tl_cursor(data, size);
    gboolean more = FALSE;
    guint claimed = read_header(record, &cursor, &more);
    if (G_UNLIKELY(cursor.failed || claimed > size || claimed < size - tl_cursor_left(&cursor)))
        return 0;

    cursor.end = data + claimed;
    if (more) {
        const guint8 *start = cursor.at;
        for (guint type; more && !cursor.failed;) {
            read_item(&cursor, &type, &more);
            record->item_types |= type < 32 ? 1u << type : 0;
        }
        record->items = (TlEtlBytes){start, (guint32)(cursor.at - start)};
    }
    record->payload = (TlEtlBytes){cursor.at, (guint32)tl_cursor_left(&cursor)};
    return cursor.failed ? 0 : claimed;
}

gboolean tl_etl_record_peek(const guint8 *data, gsize size, guint64 *ticks)
{
    TlEtlRecord record;
    TlCursor cursor = tl_cursor(data, size);
    gboolean has_items = FALSE;
    guint claimed = read_header(&record, &cursor, &has_items);
    if (cursor.failed || claimed < size - tl_cursor_left(&cursor))
        return FALSE;
    if (record.has_time)
        *ticks = record.ticks;
    return TRUE;
}

TlEtlBytes tl_etl_record_find_item(const TlEtlRecord *record, TlEtlItemType type)
{
    for (TlCursor cursor = tl_etl_bytes_read(record->items); tl_cursor_left(&cursor) > 0;) {
        guint found;
        gboolean more;
        TlEtlBytes data = read_item(&cursor, &found, &more);
        if (found == type)
            return data;
    }
    return (TlEtlBytes){0};
}
