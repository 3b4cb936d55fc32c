/* The beginning of a large trace, to be looked at while the whole of it is imported. */
#pragma once

#include "import/parts.h"
#include "store/trace.h"

/* Imports the first megabytes of each part into an archive that is not kept, and whose one fault says so. NULL if the
 * parts are too small for that to help, or it fails: the whole import then says why. */
TlTrace *tl_preview_import(const TlParts *parts, TlSchemas *schemas, const TlTask *task);
