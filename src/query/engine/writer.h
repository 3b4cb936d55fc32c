/* Streams the rows of a set to a descriptor: formatted on all cores, in order, with bounded memory. */
#pragma once

#include "query/engine/row-set.h"
#include "query/table/table-output.h"

typedef struct {
    TlColumn *const *columns;
    guint n_columns;
    const char *sort; /* as for tl_row_set_sort(), and quicker than sorting first; NULL for the set's own order */
    guint64 limit;    /* the most rows to write, or TL_NO_LIMIT */
    TlFormat format;
} TlRowWriter;

/* `name` stands for the descriptor in errors. */
gboolean tl_row_writer_write(const TlRowWriter *writer, TlRowSet *rows, int fd, const char *name, const TlTask *task,
                             GError **error);
