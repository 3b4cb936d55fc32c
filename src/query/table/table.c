#include "query/table/table.h"

#include "base/errors.h"
#include "query/table/cell-key.h"

#include <string.h>

struct TlTable {
    TlTableColumn *columns;
    guint n_columns;
    guint n_rows;
    GArray *words; /* for each row: its id, then the 8 bytes of each cell */
    GArray *kinds; /* for each row: a byte for each cell */
    GStringChunk *strings;
    GPtrArray *lists; /* the vectors of list cells, whose texts are in `strings` */
};

const char *tl_table_column_get_title(const TlTableColumn *column)
{
    return column->title != NULL && column->title[0] != '\0' ? _(column->title) : column->key;
}

static const char *intern(TlTable *table, const char *text)
{
    return text != NULL ? g_string_chunk_insert_const(table->strings, text) : NULL;
}

static GArray *new_words(const TlTable *table)
{
    return g_array_new(FALSE, FALSE, (table->n_columns + 1) * sizeof(guint64));
}

static GArray *new_kinds(const TlTable *table)
{
    return g_array_new(FALSE, FALSE, MAX(table->n_columns, 1));
}

TlTable *tl_table_new(const TlTableColumn *columns, guint n_columns)
{
    TlTable *table = g_atomic_rc_box_new0(TlTable);
    table->n_columns = n_columns;
    table->words = new_words(table);
    table->kinds = new_kinds(table);
    table->strings = g_string_chunk_new(16384);
    table->lists = g_ptr_array_new_with_free_func(g_free);
    table->columns = g_memdup2(columns, n_columns * sizeof *columns);
    for (guint i = 0; i < n_columns; i++) {
        table->columns[i].key = intern(table, columns[i].key);
        table->columns[i].title = intern(table, columns[i].title);
    }
    return table;
}

TlTable *tl_table_ref(TlTable *table)
{
    return g_atomic_rc_box_acquire(table);
}

static void clear(gpointer data)
{
    TlTable *table = data;
    g_free(table->columns);
    g_array_unref(table->words);
    g_array_unref(table->kinds);
    g_string_chunk_free(table->strings);
    g_ptr_array_unref(table->lists);
}

void tl_table_unref(TlTable *table)
{
    g_atomic_rc_box_release_full(table, clear);
}

guint tl_table_get_n_columns(const TlTable *table)
{
    return table->n_columns;
}

const TlTableColumn *tl_table_get_columns(const TlTable *table)
{
    return table->columns;
}

int tl_table_find_column(const TlTable *table, const char *key)
{
    for (guint i = 0; i < table->n_columns; i++)
        if (strcmp(table->columns[i].key, key) == 0)
            return (int)i;
    return -1;
}

static guint64 *get_words(const TlTable *table, guint row)
{
    return &g_array_index(table->words, guint64, (gsize)row * (table->n_columns + 1));
}

static guint8 *get_kinds(const TlTable *table, guint row)
{
    return &g_array_index(table->kinds, guint8, (gsize)row * table->n_columns);
}

static const char *const *intern_list(TlTable *table, const char *const *list)
{
    guint length = g_strv_length((char **)list);
    const char **copy = g_new0(const char *, length + 1);
    for (guint i = 0; i < length; i++)
        copy[i] = intern(table, list[i]);
    g_ptr_array_add(table->lists, copy);
    return copy;
}

static gboolean shows_plain_number(const TlField *field)
{
    return field->style == TL_STYLE_PLAIN && field->map == NULL && field->type != TL_FIELD_PTR &&
           field->type != TL_FIELD_F32 && field->type != TL_FIELD_DECIMAL;
}

void tl_table_set_cell(TlTable *table, guint row, guint column, TlCell cell)
{
    g_assert(row < table->n_rows && column < table->n_columns);
    g_autoptr(GString) shown = NULL;
    if (cell.kind == TL_CELL_DATE || (cell.field != NULL && !shows_plain_number(cell.field))) {
        tl_cell_append_plain(shown = g_string_new(NULL), &cell);
        cell = tl_cell_text(shown->str);
    }
    if (tl_cell_holds_text(&cell))
        cell.text = intern(table, cell.text);
    else if (cell.kind == TL_CELL_LIST)
        cell.list = intern_list(table, cell.list);
    get_words(table, row)[column + 1] = cell.count;
    get_kinds(table, row)[column] = (guint8)cell.kind;
}

static void set_n_rows(TlTable *table, guint n_rows)
{
    table->n_rows = n_rows;
    g_array_set_size(table->words, n_rows);
    g_array_set_size(table->kinds, n_rows);
}

void tl_table_add_row(TlTable *table, guint64 id, const TlCell *cells)
{
    guint row = table->n_rows;
    set_n_rows(table, row + 1);
    get_words(table, row)[0] = id;
    for (guint i = 0; i < table->n_columns; i++)
        tl_table_set_cell(table, row, i, cells[i]);
}

guint tl_table_get_n_rows(const TlTable *table)
{
    return table->n_rows;
}

guint64 tl_table_get_id(const TlTable *table, guint row)
{
    g_assert(row < table->n_rows);
    return get_words(table, row)[0];
}

TlCell tl_table_get_cell(const TlTable *table, guint row, guint column)
{
    g_assert(row < table->n_rows && column < table->n_columns);
    return (TlCell){.kind = get_kinds(table, row)[column], .count = get_words(table, row)[column + 1]};
}

/* The key of row i lies between starts[i] and starts[i + 1]. */
typedef struct {
    const char *bytes;
    const gsize *starts;
} Keys;

static int compare_rows(gconstpointer left, gconstpointer right, gpointer data)
{
    const Keys *keys = data;
    const gsize *a = &keys->starts[*(const guint32 *)left], *b = &keys->starts[*(const guint32 *)right];
    return memcmp(keys->bytes + a[0], keys->bytes + b[0], MIN(a[1] - a[0], b[1] - b[0]));
}

guint32 *tl_table_dup_order(const TlTable *table, guint column, gboolean descending)
{
    guint32 *rows = g_new(guint32, MAX(table->n_rows, 1));
    g_autofree gsize *starts = g_new0(gsize, (gsize)table->n_rows + 1);
    g_autoptr(GString) bytes = g_string_new(NULL);
    for (guint i = 0; i < table->n_rows; i++) {
        TlCell cell = tl_table_get_cell(table, i, column);
        tl_cell_append_key(bytes, &cell, descending, TRUE);
        starts[i + 1] = bytes->len;
        rows[i] = i;
    }
    g_qsort_with_data(rows, (int)table->n_rows, sizeof *rows, compare_rows, &(Keys){bytes->str, starts});
    return rows;
}

void tl_table_sort(TlTable *table, guint column, gboolean descending)
{
    g_autofree guint32 *rows = tl_table_dup_order(table, column, descending);
    GArray *words = new_words(table), *kinds = new_kinds(table);
    for (guint i = 0; i < table->n_rows; i++) {
        g_array_append_vals(words, get_words(table, rows[i]), 1);
        g_array_append_vals(kinds, get_kinds(table, rows[i]), 1);
    }
    g_array_unref(table->words);
    g_array_unref(table->kinds);
    table->words = words;
    table->kinds = kinds;
}

void tl_table_sort_by_key(TlTable *table, const char *key, gboolean descending)
{
    int column = tl_table_find_column(table, key);
    g_assert(column >= 0);
    tl_table_sort(table, (guint)column, descending);
}

void tl_table_truncate(TlTable *table, guint n_rows)
{
    set_n_rows(table, MIN(n_rows, table->n_rows));
}
