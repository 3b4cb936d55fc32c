#include "app/grid/table-rows.h"

#include "app/chart/figures.h"
#include "query/filter/regex.h"
#include "query/table/table-output.h"

static void clear_rows(gpointer data)
{
    TlTableRows *rows = data;

    tl_table_unref(rows->table);
    tl_table_unref(rows->for_programs);
    g_array_unref(rows->rows);
    g_array_unref(rows->columns);
}

TlTableRows *tl_table_rows_ref(TlTableRows *rows)
{
    return g_atomic_rc_box_acquire(rows);
}

void tl_table_rows_unref(TlTableRows *rows)
{
    g_atomic_rc_box_release_full(rows, clear_rows);
}

GArray *tl_table_rows_list_columns(const TlTable *table)
{
    GArray *columns = g_array_new(FALSE, FALSE, sizeof(guint));

    for (guint i = 0; i < tl_table_get_n_columns(table); i++) {
        if (!tl_table_get_columns(table)[i].hidden)
            g_array_append_val(columns, i);
    }
    return columns;
}

static TlRegex *compile(const char *pattern, GError **error)
{
    TlRegex *regex = tl_regex_new(pattern, TL_INPUT_PATTERN, NULL, NULL);
    g_autofree char *literal = g_regex_escape_string(pattern, -1);

    return regex ? regex : tl_regex_new(literal, TL_INPUT_PATTERN, NULL, error);
}

/* A column of any kind, as SQL gives, keeps its digits. */
static void append_cell(const TlTableRows *rows, guint table_row, guint column, gboolean is_copy, GString *out)
{
    guint number = g_array_index(rows->columns, guint, column);
    TlCell cell = tl_table_get_cell(rows->table, table_row, number);

    if (is_copy || tl_table_get_columns(rows->table)[number].kind == TL_CELL_NULL)
        tl_cell_append_text(out, &cell);
    else
        tl_figure_append_cell(out, rows->table, table_row, number);
}

static gboolean matches(const TlTableRows *rows, guint row, TlRegex *regex, GString *text)
{
    for (guint i = 0; i < rows->columns->len; i++) {
        append_cell(rows, row, i, FALSE, g_string_truncate(text, 0));
        if (tl_regex_match(regex, text->str, (gssize)text->len))
            return TRUE;
    }
    return FALSE;
}

TlTableRows *tl_table_rows_new(TlTable *table, TlTable *for_programs, const char *filter, int sort, gboolean descending,
                               const TlTask *task, GError **error)
{
    gboolean inverted = filter[0] == '!';
    g_autoptr(TlRegex) regex = NULL;

    if (filter[inverted] != '\0') {
        regex = compile(filter + inverted, error);
        if (!regex)
            return NULL;
    }

    g_autofree guint32 *order = sort >= 0 ? tl_table_dup_order(table, sort, descending) : NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(TlTableRows) rows = g_atomic_rc_box_new(TlTableRows);
    guint count = tl_table_get_n_rows(table);

    *rows = (TlTableRows){tl_table_ref(table), tl_table_ref(for_programs), g_array_new(FALSE, FALSE, sizeof(guint32)),
                          tl_table_rows_list_columns(table)};
    for (guint i = 0; i < count; i++) {
        guint32 row = order ? order[i] : i;

        if (i % 1024 == 0 && !tl_task_step(task, i, count, error))
            return NULL;
        if (!regex || matches(rows, row, regex, text) != inverted)
            g_array_append_val(rows->rows, row);
    }
    return tl_regex_check(regex, error) ? g_steal_pointer(&rows) : NULL;
}

void tl_table_rows_append_cell(const TlTableRows *rows, guint row, guint column, gboolean is_copy, GString *out)
{
    append_cell(rows, g_array_index(rows->rows, guint32, row), column, is_copy, out);
}

gboolean tl_table_rows_write(const TlTableRows *rows, int fd, const char *name, const TlTask *task, GError **error)
{
    return tl_table_write_rows(rows->for_programs, (const guint32 *)rows->rows->data, rows->rows->len, fd, name,
                               TL_FORMAT_CSV, task, error);
}
