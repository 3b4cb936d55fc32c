#include "analysis/excerpt.h"

static guint find_column(const TlTable *table, const char *key)
{
    int column = tl_table_find_column(table, key);
    g_assert(column >= 0);
    return (guint)column;
}

TlTable *tl_table_dup_excerpt(const TlTable *table, const char *keys, gboolean (*keep)(guint64 id, gconstpointer data),
                              gconstpointer data)
{
    g_auto(GStrv) words = g_strsplit(keys, " ", -1);
    guint n_columns = g_strv_length(words);
    g_autofree guint *numbers = g_new(guint, n_columns);
    g_autofree TlTableColumn *columns = g_new(TlTableColumn, n_columns);
    g_autofree TlCell *cells = g_new(TlCell, n_columns);
    for (guint i = 0; i < n_columns; i++) {
        numbers[i] = find_column(table, words[i]);
        columns[i] = tl_table_get_columns(table)[numbers[i]];
    }
    TlTable *excerpt = tl_table_new(columns, n_columns);
    for (guint row = 0; row < tl_table_get_n_rows(table); row++) {
        if (keep != NULL && !keep(tl_table_get_id(table, row), data))
            continue;
        for (guint i = 0; i < n_columns; i++)
            cells[i] = tl_table_get_cell(table, row, numbers[i]);
        tl_table_add_row(excerpt, tl_table_get_id(table, row), cells);
    }
    return excerpt;
}

int tl_table_find_id(const TlTable *table, guint64 id)
{
    for (guint row = 0; row < tl_table_get_n_rows(table); row++)
        if (tl_table_get_id(table, row) == id)
            return (int)row;
    return -1;
}

TlCell tl_table_look_up(const TlTable *table, int row, const char *key)
{
    return row >= 0 ? tl_table_get_cell(table, (guint)row, find_column(table, key)) : tl_cell_null();
}

gint64 tl_table_look_up_time(const TlTable *table, int row, const char *key)
{
    TlCell cell = tl_table_look_up(table, row, key);
    return cell.kind == TL_CELL_MS ? cell.integer : TL_NO_TIME;
}

TlCell tl_table_find_cell(const TlTable *table, guint row, const char *key)
{
    int column = key != NULL ? tl_table_find_column(table, key) : -1;
    return column >= 0 ? tl_table_get_cell(table, row, (guint)column) : tl_cell_null();
}
