/* Translates the metadata that a TraceLogging event carries to layout text. */
#pragma once

#include "model/catalog.h"

/* The one layout of `type`. It ends before the first field that cannot be understood. NULL if there is not even a
 * name. */
char *tl_tracelogging_translate(const TlEventType *type, const guint8 *metadata, gsize size);
