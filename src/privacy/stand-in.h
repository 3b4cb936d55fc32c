/* What stands in a redacted file for a value. It is a keyed hash, so equal values get equal stand-ins. The key is
 * random, lasts as long as this process and is stored nowhere, so nobody can test a guess against a stand-in. */
#pragma once

#include "model/layout.h"

#define TL_STAND_IN_LENGTH 11 /* a tilde and ten hexadecimal digits */

/* `text` is UTF-8. */
void tl_stand_in_for_text(const char *text, gsize size, char stand_in[TL_STAND_IN_LENGTH + 1]);

gboolean tl_is_stand_in(const char *text, gsize size);

void tl_stand_in_overwrite_bytes(guint8 *data, gsize size);

/* Whether values of this type may name a machine or a user. */
gboolean tl_stand_in_applies_to(TlFieldType type);

/* Overwrites a network address or a SID with another of its kind, and tells whether it did. Those that name nobody,
 * such as 127.0.0.1 and SYSTEM, stay. */
gboolean tl_stand_in_overwrite(TlFieldType type, guint8 *data, gsize size);
