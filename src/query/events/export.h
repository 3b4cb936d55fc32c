/* Writes all rows of a set, streamed: formatted on all cores, in order, with bounded memory.
 *
 * A table and CSV have the chosen columns. A JSON line always has the keys that docs/reference.md lists, and its
 * `fields` holds the whole payload or, if any fields or further columns were named, those. Only a payload that does not
 * fit its layout adds the key `layout_mismatch`.
 */
#pragma once

#include "query/events/event-columns.h"
#include "query/rows/row-set.h"
#include "query/table/table-output.h"

typedef struct {
    TlRowSet *rows;
    TlEventColumns *columns;
    TlFormat format;
    guint64 limit;    /* the most rows to write, or TL_NO_LIMIT */
    const char *sort; /* as for tl_row_set_sort(), and quicker than sorting first; NULL for the set's own order */
} TlExport;

/* `name` stands for the descriptor in errors. */
gboolean tl_export_write(const TlExport *export, int fd, const char *name, const TlTask *task, GError **error);
