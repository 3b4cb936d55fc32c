/* What the rest of symbols/ may do with a symbolizer. */
#pragma once

#include "symbols/file-names.h"

/* A symbolizer that the trace does not share. If `keep` is not NULL, each name that it takes from a file is added to
 * it. */
TlSymbolizer *tl_symbolizer_new(TlTrace *trace, const TlCodeMap *map, TlSink *keep);

/* What the search for that image's names gave, or NULL if there was none yet. */
const TlFound *tl_symbolizer_get_found(TlSymbolizer *symbolizer, guint32 file);
