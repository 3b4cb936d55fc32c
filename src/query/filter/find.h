/* The Find box: moves through all rows of a set without filtering them. */
#pragma once

#include "query/rows/row-set.h"

/* `pattern` is as for the text filter, or a [query]. Looks from the row after `from` (before it, if `backwards`),
 * round the end and back to `from` itself; with TL_NO_ROW, from the first (last) row. `found` is TL_NO_ROW if no row
 * matches. */
gboolean tl_find_row(TlRowSet *rows, const char *pattern, guint64 from, gboolean backwards, guint64 *found,
                     TlInputPlace *place, const TlTask *task, GError **error);
