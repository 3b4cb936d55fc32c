/* The table `heap`, and the tables about one of its types. */
#pragma once

#include "analysis/heap/paths.h"
#include "query/engine/definition.h"

extern const TlTableDefinition tl_heap_table;

/* The types of each series' last snapshot, with their change since its `previous` one. A row's id is a hash of the
 * type's name. */
TlTable *tl_heap_list_types(TlTrace *trace, const GArray *all_series, const TlTask *task, GError **error);

/* These two start out empty, and get the rows for the types of a graph that have a name. That may be a whole name, or
 * one without namespaces if no type has it as its whole name. They return whether there is such a type. */
TlTable *tl_heap_paths_table_new(void);
gboolean tl_heap_add_paths(TlTable *table, TlTrace *trace, const TlHeapGraph *graph, const GArray *paths,
                           const char *name);
TlTable *tl_heap_references_table_new(void);
gboolean tl_heap_add_references(TlTable *table, TlTrace *trace, const TlHeapGraph *graph, const char *name);

/* A row for each snapshot, complete or not. */
TlTable *tl_heap_list_snapshots(TlTrace *trace, const GPtrArray *snapshots);
