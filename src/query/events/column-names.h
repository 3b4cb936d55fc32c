/* The names that columns can have in a trace. `types` flags the selected types, or is NULL for all. */
#pragma once

#include "query/events/extensions.h"

/* Column names (owned) for the types' payload fields, in the order met and each once. With `nested`, struct members
 * too; with `shared`, only the fields that all the types have. */
GPtrArray *tl_column_names_list_fields(TlTrace *trace, const guint8 *types, gboolean nested, gboolean shared);

/* Those fields, nested too, then the computed columns that apply and the built-in ones. */
GPtrArray *tl_column_names_list_all(TlTrace *trace, const guint8 *types);

/* The name that `name` is most likely a slip for, or NULL. */
char *tl_column_names_dup_nearest(TlTrace *trace, const guint8 *types, const char *name);

/* Whether some selected type can have a value in the column. */
gboolean tl_column_names_applies(const TlComputedColumn *column, TlTrace *trace, const guint8 *types);
