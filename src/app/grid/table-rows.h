/* The rows of a TlTable that pass a filter, in sorted order, and the columns that people see. It never changes, and
 * any thread may use it. */
#pragma once

#include "base/task.h"
#include "query/table/table.h"

typedef struct {
    TlTable *table;
    TlTable *for_programs; /* the same rows, as they are saved */
    GArray *rows;          /* guint32 */
    GArray *columns;       /* guint */
} TlTableRows;

/* `filter` is a regular expression against any cell, inverted by a leading !; an unfinished one is taken literally.
 * `sort` is a column of the table, or -1. */
TlTableRows *tl_table_rows_new(TlTable *table, TlTable *for_programs, const char *filter, int sort, gboolean descending,
                               const TlTask *task, GError **error);
TlTableRows *tl_table_rows_ref(TlTableRows *rows);
void tl_table_rows_unref(TlTableRows *rows);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlTableRows, tl_table_rows_unref)

/* The guint numbers of the table's columns that are not hidden. */
GArray *tl_table_rows_list_columns(const TlTable *table);

/* `row` and `column` count among those of `rows`. A copy has plain numbers, without units. */
void tl_table_rows_append_cell(const TlTableRows *rows, guint row, guint column, gboolean is_copy, GString *out);

/* As CSV, with every column. */
gboolean tl_table_rows_write(const TlTableRows *rows, int fd, const char *name, const TlTask *task, GError **error);
