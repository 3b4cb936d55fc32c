#include "query/sql/modules.h"

#include "base/text.h"
#include "query/events/event-table.h"

#define NO_SUCH_COLUMN "no such column: "
#define MAX_ADDED_COLUMNS 500
#define MAX_VALUE_BYTES (64 << 20)
#define MAX_COLLECTED_MB 256
#define STEPS_BETWEEN_CHECKS 2000

struct TlSql {
    TlSqlContext context;
    GPtrArray *tables; /* TlSqlTable; events is the first */
    guint n_added;     /* columns that events has gained for this statement */
    sqlite3_stmt *statement;
    gboolean refused; /* by the authorizer */
    guint n_columns;
    TlTableColumn *columns;
    TlCell *cells;
    GPtrArray *texts; /* a GString for each cell */
};

static int authorize(void *data, int action, const char *first, const char *second, const char *schema,
                     const char *view)
{
    gboolean allowed = action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_RECURSIVE;
    if (action == SQLITE_FUNCTION)
        allowed = !g_str_equal(second, "load_extension") && !g_str_equal(second, "fts3_tokenizer");
    /* SQLite asks this of itself when it first meets a virtual table. A statement that really writes is refused
     * because it is not read-only. */
    allowed |= action == SQLITE_UPDATE && g_str_equal(first, "sqlite_master");
    ((TlSql *)data)->refused |= !allowed;
    return allowed ? SQLITE_OK : SQLITE_DENY;
}

static int check_task(void *data)
{
    TlSqlContext *context = data;
    return !tl_task_check(context->task, tl_sql_context_get_error(context));
}

static void free_text(gpointer text)
{
    g_string_free(text, TRUE);
}

static gboolean connect_tables(TlSql *sql, const TlTableDefinition *const *tables, GError **error)
{
    TlSqlContext *context = &sql->context;
    if (sqlite3_open_v2(":memory:", &context->database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        return tl_fail(error, TL_ERROR_IO, "SQLite: %s", sqlite3_errmsg(context->database));
    sqlite3_db_config(context->database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(context->database, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    sqlite3_limit(context->database, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_limit(context->database, SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
    sqlite3_set_authorizer(context->database, authorize, sql);
    sqlite3_progress_handler(context->database, STEPS_BETWEEN_CHECKS, check_task, context);
    tl_sql_add_functions(context);
    g_ptr_array_add(sql->tables, tl_sql_table_new(context, &tl_events_table));
    for (; *tables != NULL; tables++)
        g_ptr_array_add(sql->tables, tl_sql_table_new(context, *tables));
    return TRUE;
}

/* A name that the statement could not resolve may be a payload field or a computed column. Adding only those keeps
 * fields from hiding the statement's own aliases and the other tables' columns. */
static gboolean add_missing_column(TlSql *sql)
{
    const char *message = sqlite3_errmsg(sql->context.database);
    if (!g_str_has_prefix(message, NO_SUCH_COLUMN) || sql->n_added++ >= MAX_ADDED_COLUMNS)
        return FALSE;
    const char *quoted = message + strlen(NO_SUCH_COLUMN);
    g_autofree char *name = *quoted == '"' ? g_strndup(quoted + 1, strcspn(quoted + 1, "\"")) : g_strdup(quoted);
    const char *dot = strchr(name, '.');
    TlSqlTable *events = sql->tables->pdata[0];
    return tl_sql_table_add_column(events, name) || (dot != NULL && tl_sql_table_add_column(events, dot + 1));
}

static gboolean refuse(GError **error)
{
    return tl_fail(error, TL_ERROR_USAGE, _("SQL can only read the trace: give one SELECT statement"));
}

static gboolean fail(TlSql *sql, GError **error)
{
    if (sql->context.error != NULL) {
        g_propagate_error(error, g_steal_pointer(&sql->context.error));
        return FALSE;
    }
    if (sql->refused)
        return refuse(error);
    sqlite3 *database = sql->context.database;
    g_autofree char *message = g_utf8_make_valid(sqlite3_errmsg(database), -1);
    return tl_fail(error, sqlite3_errcode(database) == SQLITE_ERROR ? TL_ERROR_USAGE : TL_ERROR_LIMIT, "SQL: %s",
                   message);
}

static gboolean compile(TlSql *sql, const char *text, int *fault_at, GError **error)
{
    sqlite3 *database = sql->context.database;
    const char *tail = NULL;
    while (sqlite3_prepare_v2(database, text, -1, &sql->statement, &tail) != SQLITE_OK) {
        if (sql->context.error == NULL && add_missing_column(sql))
            continue;
        *fault_at = sqlite3_error_offset(database);
        fail(sql, error);
        if (*fault_at >= 0 && error != NULL) {
            g_autoptr(GError) plain = g_steal_pointer(error);
            g_set_error(error, plain->domain, plain->code, _("%s, at character %ld"), plain->message,
                        g_utf8_strlen(text, *fault_at) + 1);
        }
        return FALSE;
    }
    sqlite3_stmt *second = NULL;
    gboolean alone = sqlite3_prepare_v2(database, tail, -1, &second, NULL) == SQLITE_OK && second == NULL;
    sqlite3_finalize(second);
    return (alone && sql->statement != NULL && sqlite3_stmt_readonly(sql->statement) &&
            sqlite3_column_count(sql->statement) > 0) ||
           refuse(error);
}

static void describe_columns(TlSql *sql)
{
    sql->n_columns = (guint)sqlite3_column_count(sql->statement);
    sql->columns = g_new0(TlTableColumn, sql->n_columns);
    sql->cells = g_new0(TlCell, sql->n_columns);
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < sql->n_columns; i++) {
        /* JSON keys must differ. */
        const char *name = sqlite3_column_name(sql->statement, (int)i);
        char *key = g_strdup(name);
        for (guint suffix = 2; g_hash_table_contains(keys, key); suffix++) {
            g_free(key);
            key = g_strdup_printf("%s_%u", name, suffix);
        }
        g_hash_table_add(keys, key);
        sql->columns[i].key = key;
        g_ptr_array_add(sql->texts, g_string_new(NULL));
    }
}

static TlSql *new_unconnected(TlTrace *trace, const TlFilter *filter, const TlTask *task)
{
    TlSql *sql = g_new0(TlSql, 1);
    sql->texts = g_ptr_array_new_with_free_func(free_text);
    sql->tables = g_ptr_array_new_with_free_func((GDestroyNotify)tl_sql_table_free);
    sql->context = (TlSqlContext){NULL, trace, filter, task, g_ptr_array_new_with_free_func(g_free), .weight = 1};
    return sql;
}

TlSql *tl_sql_new(TlTrace *trace, const TlTableDefinition *const *tables, const TlFilter *filter, const char *text,
                  int *fault_at, const TlTask *task, GError **error)
{
    int unused;
    fault_at = fault_at != NULL ? fault_at : &unused;
    *fault_at = -1;
    if (!g_utf8_validate(text, -1, NULL)) {
        tl_fail(error, TL_ERROR_USAGE, _("The SQL statement is not valid UTF-8"));
        return NULL;
    }
    g_autoptr(TlSql) sql = new_unconnected(trace, filter, task);
    if (!connect_tables(sql, tables, error) || !compile(sql, text, fault_at, error))
        return NULL;
    /* Compiling has added the columns that the statement needs. */
    g_clear_pointer(&sql->statement, sqlite3_finalize);
    tl_sql_use_weights(&sql->context, text);
    if (!compile(sql, text, fault_at, error))
        return NULL;
    describe_columns(sql);
    return g_steal_pointer(&sql);
}

void tl_sql_free(TlSql *sql)
{
    sqlite3_finalize(sql->statement);
    sqlite3_close(sql->context.database);
    g_ptr_array_unref(sql->tables);
    g_ptr_array_unref(sql->context.warnings);
    g_clear_error(&sql->context.error);
    for (guint i = 0; i < sql->n_columns; i++)
        g_free((char *)sql->columns[i].key);
    g_free(sql->columns);
    g_free(sql->cells);
    g_ptr_array_unref(sql->texts);
    g_free(sql);
}

const TlTableColumn *tl_sql_get_columns(const TlSql *sql, guint *n_columns)
{
    *n_columns = sql->n_columns;
    return sql->columns;
}

static TlCell read_cell(sqlite3_stmt *statement, int column, GString *text)
{
    int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_NULL)
        return tl_cell_null();
    if (type == SQLITE_INTEGER)
        return tl_cell_integer(sqlite3_column_int64(statement, column));
    if (type == SQLITE_FLOAT)
        return tl_cell_real(sqlite3_column_double(statement, column));
    const guint8 *bytes = sqlite3_column_blob(statement, column);
    (type == SQLITE_BLOB ? tl_text_append_hex : tl_text_append_8bit)(g_string_truncate(text, 0), bytes,
                                                                     (gsize)sqlite3_column_bytes(statement, column));
    return tl_cell_text(text->str);
}

gboolean tl_sql_step(TlSql *sql, const TlCell **cells, GError **error)
{
    *cells = NULL;
    int code = sqlite3_step(sql->statement);
    if (code != SQLITE_ROW)
        return code == SQLITE_DONE || fail(sql, error);
    for (guint i = 0; i < sql->n_columns; i++)
        sql->cells[i] = read_cell(sql->statement, (int)i, sql->texts->pdata[i]);
    *cells = sql->cells;
    return TRUE;
}

TlTable *tl_sql_collect(TlSql *sql, GError **error)
{
    g_autoptr(TlTable) table = tl_table_new(sql->columns, sql->n_columns);
    gsize size = 0;
    for (const TlCell *cells; tl_sql_step(sql, &cells, error);) {
        if (cells == NULL)
            return g_steal_pointer(&table);
        for (guint i = 0; i < sql->n_columns; i++)
            size += sizeof *cells + (cells[i].kind == TL_CELL_TEXT ? strlen(cells[i].text) : 0);
        if (size > (gsize)MAX_COLLECTED_MB << 20) {
            tl_fail(error, TL_ERROR_LIMIT, _("The result is over %d MB. Add a LIMIT, or use tracelark-cli sql."),
                    MAX_COLLECTED_MB);
            break;
        }
        tl_table_add_row(table, tl_table_get_n_rows(table), cells);
    }
    return NULL;
}

TlTable *tl_sql_list_columns(const TlTableDefinition *const *tables, GError **error)
{
    g_autoptr(TlSql) sql = new_unconnected(NULL, NULL, NULL);
    if (!connect_tables(sql, tables, error))
        return NULL;
    g_autoptr(GString) text = g_string_new("SELECT column1 AS \"table\", name AS \"column\", type FROM (VALUES ");
    g_string_append_printf(text, "('%s')", tl_events_table.name);
    for (; *tables != NULL; tables++)
        g_string_append_printf(text, ", ('%s')", (*tables)->name);
    g_string_append(text, "), pragma_table_info(column1)");

    /* The authorizer refuses pragmas, but this statement is our own. */
    sqlite3_set_authorizer(sql->context.database, NULL, NULL);
    int fault_at;
    if (!compile(sql, text->str, &fault_at, error))
        return NULL;
    describe_columns(sql);
    return tl_sql_collect(sql, error);
}

GPtrArray *tl_sql_dup_warnings(const TlSql *sql)
{
    GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < sql->context.warnings->len; i++)
        if (!g_ptr_array_find_with_equal_func(warnings, sql->context.warnings->pdata[i], g_str_equal, NULL))
            g_ptr_array_add(warnings, g_strdup(sql->context.warnings->pdata[i]));
    return warnings;
}
