/* Reads columns of a row set on all cores. Rows in damaged parts are passed over. */
#pragma once

#include "query/engine/row-set.h"

/* `vectors` has one for each column. `worker` is as in TlWorkFunc. */
typedef gboolean (*TlBatchFunc)(const TlBatch *batch, const TlVector *vectors, guint worker, gpointer data,
                                GError **error);

typedef struct {
    TlColumn *const *columns; /* prepared by the scan */
    guint n_columns;
    gboolean wants_forms;     /* as in TlVector */
    gboolean whole_parts;     /* `func` gets all the rows of a part at once, and no vectors */
    const gboolean *unfilled; /* NULL, or flags the columns that `func` fills itself, for the rows that it wants */
    TlBatchFunc func;

    /* May be NULL. Called after each part, for one part at a time and in the source's order. */
    gboolean (*finish_part)(guint worker, gpointer data, GError **error);
    gpointer data;
} TlScan;

/* Scans rows `first` to `first + count - 1`, as far as they exist. Parts are started in the source's order. */
gboolean tl_scan_run(const TlScan *scan, TlRowSet *rows, guint64 first, guint64 count, const TlTask *task,
                     GError **error);

/* Within `func` of a scan that has finish_part(): whether all earlier parts have been finished without a failure. With
 * `wait`, it first waits until they are. */
gboolean tl_scan_is_next_in_order(const TlBatch *batch, gboolean wait);

/* Gives `func` the cells of each of those rows, in the set's order, on this thread. They are NULL for a row that cannot
 * be read. All the rows are held in memory at once. */
typedef void (*TlRowFunc)(guint64 position, const TlCell *cells, gpointer data);
gboolean tl_scan_page(TlRowSet *rows, guint64 first, guint count, TlColumn *const *columns, guint n_columns,
                      TlRowFunc func, gpointer data, const TlTask *task, GError **error);
