/* The field lists of NetTrace metadata, as the fields of a layout. */
#pragma once

#include "base/cursor.h"

typedef enum {
    TL_FIELD_LIST_V1, /* versions 3 to 5: each name follows its type */
    TL_FIELD_LIST_V2, /* the extra field list of those versions, for events with arrays */
    TL_FIELD_LIST_V6,
} TlFieldListFormat;

/* The runtime writes some types in two ways under one code. These choose the second. */
typedef enum {
    TL_READING_BYTE_BOOL = 1 << 0,
    TL_READING_SYSTEMTIME = 1 << 1,
    TL_READING_DOUBLE_DECIMAL = 1 << 2,
    TL_READING_LONG_BYTE_COUNT = 1 << 3,
} TlReadings;

typedef struct {
    TlReadings open;  /* those that make a difference to this list */
    gboolean wrapped; /* it is a Write<T> event, whose nameless outer object was taken off */
} TlFieldListTraits;

/* Steps over a list and appends " NAME:TYPE" for each field before the first of an unknown type. A list that is not
 * well formed fails the cursor. */
TlFieldListTraits tl_nettrace_append_fields(GString *out, TlCursor *cursor, TlFieldListFormat format,
                                            TlReadings readings);

/* A string of version 6, as new, valid UTF-8. */
char *tl_nettrace_dup_string(TlCursor *cursor);

static inline void tl_nettrace_skip_string(TlCursor *cursor)
{
    tl_cursor_take(cursor, tl_cursor_varuint(cursor));
}
