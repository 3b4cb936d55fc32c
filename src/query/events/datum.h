/* What a column holds for one event, before it is made text. */
#pragma once

#include "model/record.h"

typedef enum {
    TL_DATUM_NONE, /* the event has no such value */
    TL_DATUM_INT,  /* `number`, to be read as signed */
    TL_DATUM_UINT, /* `number` */
    TL_DATUM_BOOL, /* `number` */
    TL_DATUM_REAL, /* `real` */
    TL_DATUM_SPAN, /* `ns`: shown, compared and summed as milliseconds */
    TL_DATUM_DATE, /* `ns` from 1970, shown in the zone `offset` */
    TL_DATUM_TEXT, /* `text`, `size`: valid UTF-8, not always terminated */
} TlDatumKind;

typedef struct {
    TlDatumKind kind;
    union {
        guint64 number;
        double real;
        gint64 ns;
        const char *text;
    };
    gsize size;
    int offset;           /* minutes east of UTC */
    gboolean has_drive;   /* the text is a path whose device was replaced by its drive letter */
    const TlValue *value; /* the payload value that it came from, or NULL */
} TlDatum;

/* Text is made in `scratch`, which is emptied first. `value` may be NULL. */
TlDatum tl_datum_from_value(const TlValue *value, GString *scratch);

/* Lends `text`; NULL gives none. */
TlDatum tl_datum_from_text(const char *text);

/* FALSE for none, text and dates. Every 64-bit integer is exact; a span is in nanoseconds. */
gboolean tl_datum_get_number(const TlDatum *datum, long double *number);

/* As a table shows it: enumerations by name, spans with three decimals. Text may hold control characters. */
void tl_datum_append_text(GString *out, const TlDatum *datum);

/* At full precision, and with numbers for enumerations. */
void tl_datum_append_json(GString *out, const TlDatum *datum);

/* Bytes that memcmp() puts in the order of the values: numbers, then text, and none last in either direction.
 * No key is the start of another. With `any_case`, ASCII letters count as lower case. */
void tl_datum_append_key(GString *out, const TlDatum *datum, gboolean descending, gboolean any_case);

/* The number in an ascending key, which then takes TL_NUMBER_KEY_SIZE bytes; and the key of a bare number. */
#define TL_NUMBER_KEY_SIZE 11
long double tl_number_from_key(const guint8 *key);
void tl_number_append_key(GString *out, long double number);

/* The query that holds for just the events whose column `name` has this value. */
void tl_datum_append_query(GString *out, const TlDatum *datum, const char *name);
