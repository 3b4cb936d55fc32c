/* A field query bound to a trace. Once prepared, any thread may use it. */
#pragma once

#include "query/events/event-reader.h"
#include "query/filter/query-syntax.h"

typedef struct TlFieldQuery TlFieldQuery;

/* `syntax` was parsed from `input`, or is NULL to parse all of it. `types` flags the selected types, or is NULL. */
TlFieldQuery *tl_field_query_new(TlTrace *trace, const guint8 *types, const TlInput *input, const TlQueryNode *syntax,
                                 GError **error);
void tl_field_query_free(TlFieldQuery *query);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlFieldQuery, tl_field_query_free)

gboolean tl_field_query_prepare(TlFieldQuery *query, const TlTask *task, GError **error);

/* FALSE if no event of this type can match, as when it lacks a field that is needed. */
gboolean tl_field_query_may_match(const TlFieldQuery *query, guint32 type);
TlBlockColumns tl_field_query_get_needs(const TlFieldQuery *query);

/* Keeps those of the `count` rows of the reader's block that match, and returns their number. */
guint tl_field_query_keep(const TlFieldQuery *query, TlEventReader *reader, guint16 *rows, guint count);

/* As tl_regex_check(). `query` may be NULL. */
gboolean tl_field_query_check(const TlFieldQuery *query, GError **error);
