/* The one payload decoder. It turns bytes and a layout into a flat list of values that point into those bytes. */
#pragma once

#include "model/layout.h"

typedef enum {
    TL_VALUE_INT,    /* `number`, to be read as signed */
    TL_VALUE_UINT,   /* `number`; pointers too */
    TL_VALUE_BOOL,   /* `number` */
    TL_VALUE_REAL,   /* `real` */
    TL_VALUE_TEXT8,  /* `data`, `size` */
    TL_VALUE_TEXT16, /* `data`, `size` */
    TL_VALUE_BYTES,  /* `data`, `size`: binary, a GUID, time, SID or address, as field->type says */
    TL_VALUE_ARRAY,  /* its elements follow it, each with the array's field */
    TL_VALUE_STRUCT, /* its members follow it */
} TlValueKind;

typedef struct {
    const TlField *field;
    TlValueKind kind;
    guint32 size; /* bytes at `data`, or of a pointer; for an array or struct, how many of the values that follow are
                     inside it */
    union {
        guint64 number;
        double real;
        const guint8 *data;
    };
} TlValue;

/* Starts out zeroed, and is meant to be reused from one event to the next. */
typedef struct {
    const TlLayout *layout; /* may be NULL */
    TlValue *values;        /* depth first; padding has none */
    guint n_values;
    const guint8 *rest; /* bytes that no field covers: all of them, without a layout */
    gsize rest_size;
    gboolean cut; /* the payload ended before the layout did */

    guint capacity;
    guint n_slots;
    guint64 *slots;
} TlRecord;

void tl_record_decode(TlRecord *record, const TlLayout *layout, guint pointer_size, const guint8 *payload, gsize size);

/* The size of a field that always has the same, or 0. */
guint32 tl_field_get_fixed_size(const TlField *field, guint pointer_size);

/* Whether `field` is a single value that lies at the same offset in every payload, and is decoded without the others.
 */
gboolean tl_layout_find_offset(const TlLayout *layout, const TlField *field, guint pointer_size, guint32 *offset);

/* The value of such a field, from the bytes that start at its offset; or NULL if they are too few. */
const TlValue *tl_record_decode_field(TlRecord *record, const TlField *field, guint pointer_size, const guint8 *bytes,
                                      gsize size);

/* How the payload does not fit its layout: "too short" or "too long". NULL if it fits, or has no layout. */
const char *tl_record_get_mismatch(const TlRecord *record);

void tl_record_clear(TlRecord *record);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TlRecord, tl_record_clear)

/* The value after this one and all that is inside it:
 *     for (const TlValue *v = record->values; v != tl_record_end(record); v = tl_value_next(v)) */
static inline const TlValue *tl_value_next(const TlValue *value)
{
    return value + 1 + (value->kind >= TL_VALUE_ARRAY ? value->size : 0);
}

static inline const TlValue *tl_record_end(const TlRecord *record)
{
    return record->values + record->n_values;
}

/* The first value of `field` (which may be NULL), at any depth, or NULL. In a loop, find the field once per type. */
const TlValue *tl_record_get(const TlRecord *record, const TlField *field);
const TlValue *tl_record_find(const TlRecord *record, const char *path);

/* These take NULL, and give `fallback`, FALSE or none for it and for a value of another kind. */
guint64 tl_value_get_uint(const TlValue *value, guint64 fallback);
gboolean tl_value_get_real(const TlValue *value, double *real);
TlGuid tl_value_get_guid(const TlValue *value);
