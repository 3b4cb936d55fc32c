/* A field query for a trace that is still growing: a term about a field that no event has had so far is false, where
 * elsewhere it is an error. */
#pragma once

#include "query/events/event-reader.h"
#include "query/filter/query-syntax.h"

/* Sets `flags`, one for each row of the trace's only block, to whether the row matches. Raises the flag in `types` of
 * each type that may match. FALSE if none of the terms applies to any type. */
gboolean tl_watch_query_match(const TlQueryNode *syntax, const char *text, TlEventReader *reader, guint8 *flags,
                              guint8 *types);
