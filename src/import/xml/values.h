/* Turns the values of an event, which Windows has written out as text in XML, back into the bytes of its payload.
 * Each function appends to `payload`. It returns FALSE, and may have appended a part, if the text is no such value. */
#pragma once

#include "model/layout.h"

/* For a field that is no array. A number that does not fit the field is refused. */
gboolean tl_xml_put_value(GByteArray *payload, const TlField *field, const char *text);

/* Two hex digits for each byte. */
gboolean tl_xml_put_hex(GByteArray *payload, const char *text);

/* It takes NULL, and appends nothing when it fails. */
gboolean tl_xml_put_guid(GByteArray *payload, const char *text);
