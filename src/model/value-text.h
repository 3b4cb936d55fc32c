/* Decoded values as text for people, and as JSON for programs. Both are valid UTF-8. */
#pragma once

#include "model/record.h"

/* As a table shows it: enumerations by name, arrays as [1, 2], structs as {a=1, b="x"}. Text is not quoted at the
 * top, and may hold control characters. */
void tl_value_append_text(GString *out, const TlValue *value);
char *tl_value_dup_text(const TlValue *value); /* NULL for NULL */

/* Whether it is the timeout of a wait that ends at a date, and not after a time. */
gboolean tl_value_is_due_date(const TlValue *value);

/* Name="value", as in the Rest column. */
void tl_value_append_pair(GString *out, const TlValue *value);

/* The name that the field's map gives to the value, or its bits joined by |. FALSE if it has none. */
gboolean tl_value_append_label(GString *out, const TlValue *value);

/* As stored: exact numbers, pointers as "0x...", binary as hex. */
void tl_value_append_json(GString *out, const TlValue *value);

/* Bytes that no field covers go by this name, in hex. */
#define TL_REST_FIELD_NAME "_bytes"

/* The whole record as a JSON object, and as pairs with spaces between. */
void tl_record_append_json(GString *out, const TlRecord *record);
void tl_record_append_pairs(GString *out, const TlRecord *record);

/* Calls `func` with each string that the bytes which no field covers may hold, as UTF-8 or UTF-16, until it returns
 * TRUE. Returns whether it did. Each string is lent in `scratch`, which is left empty. */
typedef gboolean (*TlStringFunc)(const GString *string, gpointer data);
gboolean tl_record_find_rest_string(const TlRecord *record, GString *scratch, TlStringFunc func, gpointer data);
