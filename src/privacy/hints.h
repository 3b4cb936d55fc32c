/* A quick search of raw bytes for many short words at once, which spares most payloads the regular expressions.
 * It ignores letter case and zero bytes, so that one pass finds ASCII words in UTF-8 and in UTF-16. It may report a
 * word that is not there, but never misses one. */
#pragma once

#include <glib.h>

typedef struct TlHints TlHints;

TlHints *tl_hints_new(void); /* free it with g_free() */

/* `text` has three or more characters. `bits` is what finding it adds to the result. */
void tl_hints_add(TlHints *hints, const char *text, guint64 bits);

guint64 tl_hints_find(const TlHints *hints, const guint8 *data, gsize size);
