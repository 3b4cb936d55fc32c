/* What several analyses ask about the files of a trace. */
#pragma once

#include "store/trace.h"

/* The host name that any file of the source's machine records, or else the name of its first file. */
const char *tl_source_get_machine_label(const TlCatalog *catalog, guint32 source);
