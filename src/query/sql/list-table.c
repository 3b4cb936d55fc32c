/* A TlTable as a virtual table. One equality is looked up in the column's sorted order, so that joins are quick. */
#include "query/sql/modules.h"

typedef struct {
    TlSqlContext *context;
    const TlSqlTable *definition;
} Source;

typedef struct {
    sqlite3_vtab base;
    TlTable *table;
    guint32 **orders; /* for each column, once it has been looked up */
} Table;

typedef struct {
    sqlite3_vtab_cursor base;
    const guint32 *order; /* or NULL */
    guint at;
    guint end;
} Cursor;

static const char *get_affinity(TlCellKind kind)
{
    return kind == TL_CELL_NULL                           ? "BLOB"
           : kind == TL_CELL_REAL || kind == TL_CELL_MS   ? "REAL"
           : kind == TL_CELL_TEXT || kind >= TL_CELL_LIST ? "TEXT"
                                                          : "INTEGER";
}

static int connect_table(sqlite3 *database, void *data, int argc, const char *const *argv, sqlite3_vtab **vtab,
                         char **message)
{
    const Source *source = data;
    TlSqlContext *context = source->context;
    g_autoptr(TlTable) table =
        source->definition->list(context->trace, context->filter, context->task, tl_sql_context_get_error(context));
    if (table == NULL)
        return SQLITE_ERROR;
    guint n_columns = tl_table_get_n_columns(table);
    const TlTableColumn *columns = tl_table_get_columns(table);
    sqlite3_str *text = sqlite3_str_new(database);
    for (guint i = 0; i < n_columns; i++)
        sqlite3_str_appendf(text, "%s\"%w\" %s", i == 0 ? "CREATE TABLE x(" : ", ", columns[i].key,
                            get_affinity(columns[i].kind));
    sqlite3_str_appendall(text, ")");
    int code = sqlite3_declare_vtab(database, sqlite3_str_value(text));
    sqlite3_free(sqlite3_str_finish(text));
    if (code == SQLITE_OK)
        *vtab =
            g_memdup2(&(Table){.table = tl_table_ref(table), .orders = g_new0(guint32 *, n_columns)}, sizeof(Table));
    return code;
}

static int disconnect_table(sqlite3_vtab *vtab)
{
    Table *self = (Table *)vtab;
    for (guint i = 0; i < tl_table_get_n_columns(self->table); i++)
        g_free(self->orders[i]);
    g_free(self->orders);
    tl_table_unref(self->table);
    g_free(self);
    return SQLITE_OK;
}

static int plan(sqlite3_vtab *vtab, sqlite3_index_info *info)
{
    const TlTable *table = ((Table *)vtab)->table;
    info->idxNum = -1;
    info->estimatedRows = tl_table_get_n_rows(table) + 2;
    for (int i = 0; i < info->nConstraint && info->idxNum < 0; i++) {
        int column = info->aConstraint[i].iColumn;
        TlCellKind kind = column >= 0 ? tl_table_get_columns(table)[column].kind : TL_CELL_NULL;
        if ((kind == TL_CELL_TEXT || kind == TL_CELL_INTEGER) &&
            info->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_EQ && tl_sql_can_use(info, i)) {
            info->idxNum = column;
            info->aConstraintUsage[i].argvIndex = 1;
            info->estimatedRows = 1;
        }
    }
    info->estimatedCost = (double)info->estimatedRows;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *vtab, sqlite3_vtab_cursor **base)
{
    *base = (sqlite3_vtab_cursor *)g_new0(Cursor, 1);
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    g_free(base);
    return SQLITE_OK;
}

/* The first place in the order whose cell compares above `bias` with `wanted`; nulls come last. */
static guint find_place(const Table *self, guint column, const TlCell *wanted, int bias)
{
    guint low = 0, high = tl_table_get_n_rows(self->table);
    while (low < high) {
        guint middle = low + (high - low) / 2;
        TlCell cell = tl_table_get_cell(self->table, self->orders[column][middle], column);
        if (cell.kind != TL_CELL_NULL && tl_cell_compare(&cell, wanted) <= bias)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int start_scan(sqlite3_vtab_cursor *base, int column, const char *unused, int argc, sqlite3_value **argv)
{
    Cursor *cursor = (Cursor *)base;
    Table *self = (Table *)base->pVtab;
    *cursor = (Cursor){*base, .end = tl_table_get_n_rows(self->table)};
    if (column < 0 || cursor->end == 0)
        return SQLITE_OK;
    gboolean is_text = tl_table_get_columns(self->table)[column].kind == TL_CELL_TEXT;
    if (sqlite3_value_type(argv[0]) == SQLITE_NULL)
        cursor->end = 0;
    if (sqlite3_value_type(argv[0]) != (is_text ? SQLITE_TEXT : SQLITE_INTEGER))
        return SQLITE_OK;

    TlCell wanted = is_text ? tl_cell_text((const char *)sqlite3_value_text(argv[0]))
                            : tl_cell_integer(sqlite3_value_int64(argv[0]));
    if (is_text && !g_utf8_validate(wanted.text, -1, NULL))
        return SQLITE_OK;
    if (self->orders[column] == NULL)
        self->orders[column] = tl_table_dup_order(self->table, (guint)column, FALSE);
    cursor->order = self->orders[column];
    cursor->at = find_place(self, (guint)column, &wanted, -1);
    cursor->end = find_place(self, (guint)column, &wanted, 0);
    return SQLITE_OK;
}

static int next_row(sqlite3_vtab_cursor *base)
{
    ((Cursor *)base)->at++;
    return SQLITE_OK;
}

static int is_ended(sqlite3_vtab_cursor *base)
{
    return ((Cursor *)base)->at >= ((Cursor *)base)->end;
}

static guint get_row(const Cursor *cursor)
{
    return cursor->order != NULL ? cursor->order[cursor->at] : cursor->at;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    TlCell cell = tl_table_get_cell(((Table *)base->pVtab)->table, get_row((Cursor *)base), (guint)column);
    if (cell.kind == TL_CELL_TEXT || cell.kind == TL_CELL_JSON) {
        sqlite3_result_text(result, cell.text, -1, SQLITE_STATIC);
    } else if (cell.kind == TL_CELL_INTEGER || cell.kind == TL_CELL_BOOLEAN) {
        sqlite3_result_int64(result, cell.integer);
    } else if (cell.kind == TL_CELL_COUNT) {
        tl_sql_result_uint(result, cell.count);
    } else if (cell.kind == TL_CELL_REAL) {
        sqlite3_result_double(result, cell.real);
    } else if (cell.kind == TL_CELL_MS) {
        tl_sql_result_ms(result, cell.integer);
    } else if (cell.kind == TL_CELL_LIST) {
        g_autoptr(GString) json = g_string_new(NULL);
        tl_cell_append_json(json, &cell);
        sqlite3_result_text(result, json->str, (int)json->len, SQLITE_TRANSIENT);
    }
    return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    *rowid = get_row((Cursor *)base);
    return SQLITE_OK;
}

void tl_sql_add_table(TlSqlContext *context, const TlSqlTable *table)
{
    static const sqlite3_module module = {
        .xConnect = connect_table,
        .xBestIndex = plan,
        .xDisconnect = disconnect_table,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = start_scan,
        .xNext = next_row,
        .xEof = is_ended,
        .xColumn = give_column,
        .xRowid = give_rowid,
    };
    sqlite3_create_module_v2(context->database, table->name, &module,
                             g_memdup2(&(Source){context, table}, sizeof(Source)), g_free);
}
