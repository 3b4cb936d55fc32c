#include "query/sql/comparison.h"

#define MAX_LIST_VALUES 16 /* SQLite searches a longer list more quickly */

gboolean tl_sql_comparison_is_supported(int op)
{
    return op <= SQLITE_INDEX_CONSTRAINT_GE || op == SQLITE_INDEX_CONSTRAINT_LIKE ||
           op == SQLITE_INDEX_CONSTRAINT_GLOB || op == SQLITE_INDEX_CONSTRAINT_ISNOTNULL ||
           op == SQLITE_INDEX_CONSTRAINT_ISNULL;
}

TlCell tl_sql_value_read(sqlite3_value *value)
{
    int type = sqlite3_value_type(value);
    return type == SQLITE_INTEGER ? tl_cell_integer(sqlite3_value_int64(value))
           : type == SQLITE_FLOAT ? tl_cell_real(sqlite3_value_double(value))
           : type == SQLITE_TEXT  ? tl_cell_text((const char *)sqlite3_value_text(value))
                                  : tl_cell_null();
}

gboolean tl_sql_text_is_numeric(const char *text)
{
    return *text != '\0' && text[strspn(text, "0123456789+-.eE \t\n\v\f\r")] == '\0';
}

static void clear_value(gpointer data)
{
    TlCell *value = data;
    if (value->kind == TL_CELL_TEXT)
        g_free((char *)value->text);
}

/* A null cell stands for a value that rejects nothing but nulls. */
static void add_value(TlSqlComparison *comparison, sqlite3_value *value)
{
    TlCell cell = tl_sql_value_read(value);
    if (cell.kind == TL_CELL_TEXT)
        cell = comparison->op == SQLITE_INDEX_CONSTRAINT_EQ && tl_sql_text_is_numeric(cell.text)
                   ? tl_cell_null()
                   : tl_cell_text(g_strdup(cell.text));
    g_array_append_val(comparison->values, cell);
}

void tl_sql_comparison_init(TlSqlComparison *comparison, guint column, int op, sqlite3_value *value, gboolean is_list)
{
    *comparison = (TlSqlComparison){column, op, g_array_new(FALSE, TRUE, sizeof(TlCell))};
    g_array_set_clear_func(comparison->values, clear_value);
    if (!is_list) {
        add_value(comparison, value);
        return;
    }
    sqlite3_value *item = NULL;
    for (sqlite3_vtab_in_first(value, &item); item != NULL; sqlite3_vtab_in_next(value, &item)) {
        if (comparison->values->len == MAX_LIST_VALUES) {
            g_array_set_size(g_array_set_size(comparison->values, 0), 1);
            return;
        }
        add_value(comparison, item);
    }
}

void tl_sql_comparison_clear(TlSqlComparison *comparison)
{
    g_array_unref(comparison->values);
}

static gboolean text_may_match(int op, const char *text, const char *value)
{
    return op == SQLITE_INDEX_CONSTRAINT_EQ     ? strcmp(text, value) == 0
           : op == SQLITE_INDEX_CONSTRAINT_LIKE ? sqlite3_strlike(value, text, 0) == 0
           : op == SQLITE_INDEX_CONSTRAINT_GLOB ? sqlite3_strglob(value, text) == 0
                                                : TRUE;
}

/* Large integers may round to the same double, so equal numbers always pass. */
static gboolean number_may_match(int op, const TlCell *cell, const TlCell *value)
{
    double a = cell->kind == TL_CELL_REAL ? cell->real : (double)cell->integer;
    double b = value->kind == TL_CELL_REAL ? value->real : (double)value->integer;
    return op == SQLITE_INDEX_CONSTRAINT_EQ                                       ? a == b
           : op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE ? a <= b
           : op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE ? a >= b
                                                                                  : TRUE;
}

gboolean tl_sql_comparison_may_hold(const TlSqlComparison *comparison, const TlCell *cell)
{
    int op = comparison->op;
    if (cell->kind == TL_CELL_NULL || op == SQLITE_INDEX_CONSTRAINT_ISNULL)
        return cell->kind == TL_CELL_NULL && op == SQLITE_INDEX_CONSTRAINT_ISNULL;
    gboolean is_text = cell->kind == TL_CELL_TEXT;
    for (guint i = 0; i < comparison->values->len; i++) {
        const TlCell *value = &g_array_index(comparison->values, TlCell, i);
        if (value->kind == TL_CELL_NULL || is_text != (value->kind == TL_CELL_TEXT) ||
            (is_text ? text_may_match(op, cell->text, value->text) : number_may_match(op, cell, value)))
            return TRUE;
    }
    return FALSE;
}
