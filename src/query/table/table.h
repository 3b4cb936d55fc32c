/* The small typed table that every analysis returns: the command line prints it, the window shows it and SQL reads it.
 *
 *     static const TlTableColumn columns[] = {{"name", N_("Name"), TL_CELL_TEXT}, {"ms", NULL, TL_CELL_MS}};
 *     TlTable *table = tl_table_new(columns, G_N_ELEMENTS(columns));
 *     tl_table_add_row(table, id, (TlCell[]){tl_cell_text(name), tl_cell_ms(ns)});
 *
 * A cell takes 9 bytes and equal texts are stored once, so a million rows are fine. Many threads may read a table
 * that none is changing.
 */
#pragma once

#include "query/table/cell.h"

/* What a column tells about its row. Baselines, charts and links are made from these. */
typedef enum {
    TL_COLUMN_OTHER,
    TL_COLUMN_TIME,    /* a moment of the trace. Queries on it also take clock times */
    TL_COLUMN_PROCESS, /* the name of the process; also a key */
    TL_COLUMN_KEY,     /* with the other keys, says what the row is about: a baseline's rows are matched by them */
    TL_COLUMN_MEASURE, /* an amount that adds up, and can be given per second */
    TL_COLUMN_LEVEL,   /* a measure that does not add up, such as a percentile, a share or the size of a heap */
} TlColumnRole;

/* Of a count or a real number. Times have a kind of their own. */
typedef enum {
    TL_UNIT_NONE,
    TL_UNIT_BYTES,
    TL_UNIT_PERCENT,
} TlUnit;

typedef struct {
    const char *key;   /* promised to programs: the JSON key, CSV heading and SQL column */
    const char *title; /* for people: English marked with N_(), or NULL to show the key */
    TlCellKind kind;
    gboolean hidden;   /* for programs only: people's tables leave it out */
    gboolean optional; /* JSON lines leave the key out where it is null. */
    TlColumnRole role;
    TlUnit unit;
} TlTableColumn;

/* Translated. */
const char *tl_table_column_get_title(const TlTableColumn *column);

typedef struct TlTable TlTable;

/* Columns, cells and their strings are all copied. A date, and a number that a payload field shows in its own way,
 * are kept as their text. */
TlTable *tl_table_new(const TlTableColumn *columns, guint n_columns);
TlTable *tl_table_ref(TlTable *table);
void tl_table_unref(TlTable *table);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlTable, tl_table_unref)

guint tl_table_get_n_columns(const TlTable *table);
const TlTableColumn *tl_table_get_columns(const TlTable *table);
int tl_table_find_column(const TlTable *table, const char *key); /* or -1 */

/* `cells` has one for each column. `id` says what the row stands for, such as a catalog index, and stays with it
 * through sorting, so that a view can lead from a row to its subject. */
void tl_table_add_row(TlTable *table, guint64 id, const TlCell *cells);
void tl_table_set_cell(TlTable *table, guint row, guint column, TlCell cell);

guint tl_table_get_n_rows(const TlTable *table);
guint64 tl_table_get_id(const TlTable *table, guint row);
TlCell tl_table_get_cell(const TlTable *table, guint row, guint column); /* its strings last as long as the table */

/* The row numbers in the order of the engine's sort keys (cell-key.h), for a view that shares the table. Ties keep
 * their order. */
guint32 *tl_table_dup_order(const TlTable *table, guint column, gboolean descending);

/* The same, moving the rows. */
void tl_table_sort(TlTable *table, guint column, gboolean descending);
void tl_table_sort_by_key(TlTable *table, const char *key, gboolean descending); /* which the table must have */

/* Drops the rows after the first `n_rows`. */
void tl_table_truncate(TlTable *table, guint n_rows);
