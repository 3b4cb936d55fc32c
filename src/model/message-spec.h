/* The printf conversions inside message templates, such as the 08x of %1!08x!. They come from untrusted files, so
 * they are interpreted here, by the value's own type, and never given to the C library. */
#pragma once

#include "model/record.h"

typedef struct {
    gboolean left, zeros, plus, space, alternate;
    guint width;
    gint precision;  /* -1 if there is none */
    guint narrowed;  /* bytes that h or hh cut an integer to, or 0 */
    char conversion; /* s if there is none that is known */
} TlMessageSpec;

/* Reads a "!spec!" at `*text` and steps over it. Without one, the spec is that of plain text. */
TlMessageSpec tl_message_spec_take(const char **text);

/* FALSE, with nothing appended, unless the conversion is one of numbers and the value is a number. */
gboolean tl_message_spec_append_number(GString *out, const TlMessageSpec *spec, const TlValue *value);

/* Cuts and pads the text that `out` holds from `start` on, as %s does. */
void tl_message_spec_fit_text(GString *out, const TlMessageSpec *spec, gsize start);

/* The value of the record's field number `index`, from 0, or NULL. */
const TlValue *tl_message_get_argument(const TlRecord *record, guint index);

/* Reads the digits at `*text`. Large numbers are held at a bound. */
guint tl_message_take_number(const char **text);

/* Templates can repeat a long value many times; a message stops growing at this size. */
#define TL_MAX_MESSAGE_SIZE (1 << 20)
