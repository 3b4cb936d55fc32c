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

#include "base/timestamp.h"

typedef enum {
    TL_CELL_NULL,    /* not known. As the kind of a column: its cells may be of any kind */
    TL_CELL_TEXT,    /* `text`: valid UTF-8, which may hold control characters */
    TL_CELL_INTEGER, /* `integer`: an id or a code, shown as 1240 */
    TL_CELL_COUNT,   /* `count`: an amount, shown as 1,240 */
    TL_CELL_REAL,    /* `real` */
    TL_CELL_MS,      /* `integer`: a time or a duration in ns, shown and exported as ms */
    TL_CELL_BOOLEAN, /* `integer` */
    TL_CELL_LIST,    /* `list`: texts, ending in NULL */
    TL_CELL_JSON,    /* `text`: one JSON value, nested as it is in JSON lines and text elsewhere */
} TlCellKind;

typedef struct {
    TlCellKind kind;
    union {
        gint64 integer;
        guint64 count;
        double real;
        const char *text;
        const char *const *list;
    };
} TlCell;

typedef struct {
    const char *key;   /* promised to programs: the JSON key, CSV heading and SQL column */
    const char *title; /* for people: English marked with N_(), or NULL to show the key */
    TlCellKind kind;
    gboolean hidden;   /* for programs only: people's tables leave it out */
    gboolean optional; /* JSON lines leave the key out where it is null. Not for the first column */
} TlTableColumn;

static inline TlCell tl_cell_null(void)
{
    return (TlCell){.kind = TL_CELL_NULL};
}

/* Null for NULL. */
static inline TlCell tl_cell_text(const char *text)
{
    return (TlCell){.kind = text != NULL ? TL_CELL_TEXT : TL_CELL_NULL, .text = text};
}

static inline TlCell tl_cell_integer(gint64 value)
{
    return (TlCell){.kind = TL_CELL_INTEGER, .integer = value};
}

/* Null for the catalog's -1. */
static inline TlCell tl_cell_id(gint64 id)
{
    return id != -1 ? tl_cell_integer(id) : tl_cell_null();
}

static inline TlCell tl_cell_count(guint64 value)
{
    return (TlCell){.kind = TL_CELL_COUNT, .count = value};
}

static inline TlCell tl_cell_real(double value)
{
    return (TlCell){.kind = TL_CELL_REAL, .real = value};
}

/* Null for TL_NO_TIME. */
static inline TlCell tl_cell_ms(gint64 ns)
{
    return (TlCell){.kind = ns != TL_NO_TIME ? TL_CELL_MS : TL_CELL_NULL, .integer = ns};
}

static inline TlCell tl_cell_boolean(gboolean value)
{
    return (TlCell){.kind = TL_CELL_BOOLEAN, .integer = value != FALSE};
}

/* NULL is the empty list. */
static inline TlCell tl_cell_list(const char *const *list)
{
    static const char *const empty[] = {NULL};
    return (TlCell){.kind = TL_CELL_LIST, .list = list != NULL ? list : empty};
}

static inline TlCell tl_cell_json(const char *json)
{
    return (TlCell){.kind = json != NULL ? TL_CELL_JSON : TL_CELL_NULL, .text = json};
}

static inline gboolean tl_cell_kind_is_numeric(TlCellKind kind)
{
    return kind >= TL_CELL_INTEGER && kind <= TL_CELL_MS;
}

/* For people: 1,240 and 12.346, and nothing for null. Control characters stay as they are. */
void tl_cell_append_text(GString *out, const TlCell *cell);

/* For programs: every digit, and no separators. A list is a JSON array. */
void tl_cell_append_exact(GString *out, const TlCell *cell);
void tl_cell_append_json(GString *out, const TlCell *cell);

/* Null, then numbers by value, then text ignoring case. */
int tl_cell_compare(const TlCell *a, const TlCell *b);

/* Translated. */
const char *tl_table_column_get_title(const TlTableColumn *column);

typedef struct TlTable TlTable;

/* Columns, cells and their strings are all copied. */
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

/* The row numbers in sorted order, for a view that shares the table. Ties keep their order, and nulls come last in
 * either direction. */
guint32 *tl_table_dup_order(const TlTable *table, guint column, gboolean descending);

/* The same, moving the rows. */
void tl_table_sort(TlTable *table, guint column, gboolean descending);

/* Drops the rows after the first `n_rows`. */
void tl_table_truncate(TlTable *table, guint n_rows);
