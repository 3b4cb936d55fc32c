/* Translates a trace message format (TMF) file, which describes WPP messages, to layout text. */
#pragma once

#include "base/errors.h"

/* Whether UTF-8 text starts as a TMF file does: after any comments, with a GUID or a #typev or #enumv line. */
gboolean tl_tmf_sniff(const char *text);

/* `text` is UTF-8 with \n line ends. A new phrase ("line 7: ...") is added to `faults` for each part left out. */
char *tl_tmf_translate(const char *text, GPtrArray *faults);
