/* What several analyses ask about the files of a trace. */
#pragma once

#include "store/trace.h"

/* The host name that any file of the source's machine records, or else the name of its first file. */
const char *tl_source_get_machine_label(const TlCatalog *catalog, guint32 source);

/* The first number in the value of a fact, or 0. */
guint64 tl_source_get_fact_number(const TlCatalog *catalog, guint32 source, const char *key);

/* Until when the source was recorded. A lone one lasts as long as the trace, whose events may outlast it. */
gint64 tl_source_get_horizon(const TlTrace *trace, guint32 source);

/* The same for a process, unless it ended. */
gint64 tl_process_get_horizon(const TlTrace *trace, const TlProcess *process);
