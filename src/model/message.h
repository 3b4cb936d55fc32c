/* The sentence that a layout's message template, or a TMF's format, makes of a record. */
#pragma once

#include "model/record.h"

/* FALSE, with nothing appended, if the layout has no message. */
gboolean tl_record_append_message(GString *out, const TlRecord *record);
