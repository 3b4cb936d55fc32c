/* A query on events: a TlCondition whose names are the fields and columns of a trace's events. */
#pragma once

#include "query/engine/condition.h"
#include "query/events/event-reader.h"

/* `syntax` was parsed from `input`, or is NULL to parse all of it. `types` flags the selected types, or is NULL. */
TlCondition *tl_field_query_new(TlTrace *trace, const guint8 *types, const TlInput *input, const TlQueryNode *syntax,
                                GError **error);

/* FALSE if no event of this type can match, as when it lacks a field that is needed. */
gboolean tl_field_query_may_match(const TlCondition *query, guint32 type);
gboolean tl_field_query_reads_payloads(const TlCondition *query);

/* Keeps those of the `count` rows of the reader's block that match, and returns their number. `types` flags the types
 * of those rows, or is NULL. */
guint tl_field_query_keep(const TlCondition *query, const guint8 *types, TlEventReader *reader, guint16 *rows,
                          guint count);
