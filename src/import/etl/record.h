/* One stored record of an ETL file, whichever of the kinds of header it has. */
#pragma once

#include "base/guid.h"
#include "model/layout.h"

#define TL_ETL_MAX_RECORD 65536 /* with its padding */
#define TL_ETL_NO_ID (-1)

typedef enum {
    TL_ETL_KERNEL,  /* system, compact and perfinfo headers: `group` stands for the GUID */
    TL_ETL_CLASSIC, /* full and instance headers */
    TL_ETL_EVENT,   /* EVENT_HEADER */
    TL_ETL_STRING,  /* the same, with text for its payload */
    TL_ETL_MESSAGE, /* WPP */
} TlEtlFamily;

/* What tells one type of record from another. */
typedef struct {
    TlGuid guid;
    guint64 keywords;
    guint16 id;
    guint16 version;
    guint8 family;
    guint8 pointer_size;
    guint8 opcode;
    union {
        guint8 level;
        guint8 group;
    };
} TlEtlKey;

typedef struct {
    const guint8 *data; /* NULL if it is absent */
    guint32 size;
} TlEtlBytes;

/* Pointers lead into the buffer that was parsed. */
typedef struct {
    TlEtlKey key;
    gboolean has_time;
    guint64 ticks;
    gint64 pid; /* or TL_ETL_NO_ID */
    gint64 tid;
    const TlGuid *activity;
    TlEtlBytes payload;
    TlEtlBytes items;   /* the extended items, whose chain has been checked */
    guint32 item_types; /* a bit for each type among them */
} TlEtlRecord;

typedef enum {
    TL_ETL_ITEM_RELATED = 1,
    TL_ETL_ITEM_STACK32 = 5,
    TL_ETL_ITEM_STACK64 = 6,
    TL_ETL_ITEM_METADATA = 11,
    TL_ETL_ITEM_TRAITS = 12,
    TL_ETL_ITEM_CONTAINER = 16,
    TL_ETL_ITEM_KEY32 = 17,
    TL_ETL_ITEM_KEY64 = 18,
} TlEtlItemType;

/* Reads the record at `data` and returns its size without padding, or 0 if no whole and sound one is there. */
guint tl_etl_record_parse(TlEtlRecord *record, const guint8 *data, gsize size);

/* Enough of a record's start for tl_etl_record_peek(). */
#define TL_ETL_PEEK_SIZE 128

/* Whether a record starts at `data`, of which only the header need be there. Sets `ticks` if it has a time. */
gboolean tl_etl_record_peek(const guint8 *data, gsize size, guint64 *ticks);

static inline gboolean tl_etl_record_has_item(const TlEtlRecord *record, TlEtlItemType type)
{
    return (record->item_types >> type & 1) != 0;
}

/* The data of the first extended item of that type. */
TlEtlBytes tl_etl_record_find_item(const TlEtlRecord *record, TlEtlItemType type);

static inline TlCursor tl_etl_bytes_read(TlEtlBytes bytes)
{
    return tl_cursor(bytes.data, bytes.size);
}

/* A pid or tid. One that is cut off is TL_ETL_NO_ID too. */
static inline gint64 tl_etl_read_id(TlCursor *cursor)
{
    guint32 id = tl_cursor_u32(cursor);
    return id == G_MAXUINT32 || cursor->failed ? TL_ETL_NO_ID : (gint64)id;
}
