/* Makes an event's payload from the values of a record, which libevtx gives only as text.
 *
 * If Tracelark has the event's layout and the values fit it, the payload is the one that an ETL file would hold, so the
 * event has the same fields and means the same to every analysis. Otherwise each value is a field of text.
 */
#pragma once

#include "import/evtx/record.h"

/* Fills `payload`. `layout` gets the text of the event's own layout, or is emptied if it needs none. */
void tl_evtx_make_payload(const TlEvtxRecord *record, GByteArray *payload, GString *layout);
