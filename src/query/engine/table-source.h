/* Sources for rows that an analysis holds in memory, or can work out one by one. */
#pragma once

#include "query/engine/source.h"

/* Takes a reference to the table, which must not change any more. */
TlRowSource *tl_table_source_new(TlTrace *trace, TlTable *table);

#define TL_ALL_COLUMNS G_MAXUINT64

/* Rows whose cells are made only when a query needs them. The functions are called on many threads at once. */
typedef struct {
    /* For the columns that are not costly. Text must last as long as `data`. */
    TlCell (*get_cell)(gconstpointer data, guint64 row, guint column);
    guint64 (*get_id)(gconstpointer data, guint64 row); /* or NULL for the row's number */
    GDestroyNotify free;                                /* of `data`; or NULL */

    /* A bit for each costly column; the highest bit stands for all further ones too. These are worked out together,
     * once for a row, by a reader that each worker makes when it first needs one. read_row() lends a cell for every
     * column until its next call; only the costly ones are looked at. */
    guint64 costly;
    gpointer (*new_reader)(gconstpointer data, const TlTask *task, GError **error);
    const TlCell *(*read_row)(gconstpointer data, gpointer reader, guint64 row, GError **error);
    GDestroyNotify free_reader;
} TlRowFuncs;

/* Takes `data`, and copies the columns. `funcs` is a static constant. */
TlRowSource *tl_table_source_new_lazy(TlTrace *trace, const TlTableColumn *columns, guint n_columns, guint64 n_rows,
                                      const TlRowFuncs *funcs, gpointer data);
