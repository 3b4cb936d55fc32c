/* The one SQLite module, over any table of the engine.
 *
 * Conditions only narrow what is read: SQLite tests them again, so the answer is always its own. Those on the type and
 * time of events skip blocks. A loop that is run again and again, as the inner one of a join is, reads the table
 * directly until that has cost a whole pass, and from then on looks its rows up in an index. One that goes to
 * events by their time does so much later, since it mostly needs no index.
 *
 * ORDER BY, GROUP BY and DISTINCT on columns are served from such an index too. Most statements with an order want only
 * the first rows, so at first only those are sorted, and the rest if SQLite asks for more.
 */
#include "query/sql/modules.h"

#include "base/bounds.h"
#include "query/events/event-table.h"
#include "query/sql/index.h"

#include <math.h>

#define FIRST_SORTED_ROWS 1024
#define ASSUMED_ROWS 1000           /* of a table other than events, which is planned before its rows are made */
#define PASSES_BEFORE_TIME_INDEX 16 /* an index of events costs more than this many passes over their times */
#define NO_SLOT G_MAXUINT

/* Results of sqlite3_vtab_distinct(). */
enum {
    FOR_ORDER_BY = 0,
    FOR_DISTINCT = 2
};

struct TlSqlTable {
    TlSqlContext *context;
    const TlTableDefinition *definition;
    gboolean is_events;
    GArray *declared;   /* TlTableColumn, by SQL's numbers: for events first `position`; last the added ones */
    GPtrArray *columns; /* TlColumn likewise, or NULL until it is used */
    GStringChunk *names;
    TlRowSet *rows; /* or NULL until they are needed */
    GPtrArray *loops;
};

typedef struct {
    guint column;
    int op;
    gboolean is_literal;
    gboolean is_list; /* IN */
} Condition;

/* One way to read the table at one place in a statement. SQLite may open many cursors for it, but one at a time. */
typedef struct {
    TlSqlTable *table;
    GArray *conditions; /* Condition, in the order of their values */
    guint64 used;       /* as SQLite's colUsed */
    int range_column;   /* or -1 */
    TlSqlIndexUse use;
    gboolean is_distinct; /* SQLite wants equal rows only once */
    GArray *order; /* TlSqlIndexKey, by SQL's numbers of columns; empty unless an index must give SQLite its order */

    /* These are set when it first runs. */
    guint *slots;       /* for each column: its number in `columns`, or NO_SLOT */
    GPtrArray *columns; /* TlColumn, lent */
    TlSqlReader *reader;
    TlSqlBounds bounds;
    TlSqlIndex *index; /* or NULL */
    TlCell *equal;     /* room for the values of a lookup */
    guint64 position;  /* of the current row, or TL_NO_ROW */
    guint64 limit;     /* of the index */
    guint64 n_given;   /* rows since the loop was started */
} Loop;

typedef struct {
    sqlite3_vtab base;
    TlSqlTable *table;
} Connection;

typedef struct {
    sqlite3_vtab_cursor base;
    Loop *loop;
} Cursor;

static const TlTableColumn *get_declared(const TlSqlTable *table, guint column)
{
    return &g_array_index(table->declared, TlTableColumn, column);
}

static gboolean is_event_key(const TlSqlTable *table, guint column, const char *key)
{
    return table->is_events && g_str_equal(get_declared(table, column)->key, key);
}

static const char *get_affinity(TlCellKind kind)
{
    if (kind == TL_CELL_REAL || kind == TL_CELL_MS)
        return "REAL";
    return tl_cell_kind_is_numeric(kind) || kind == TL_CELL_BOOLEAN ? "INTEGER"
           : kind == TL_CELL_NULL                                   ? "BLOB"
                                                                    : "TEXT";
}

static int connect_table(sqlite3 *database, void *data, int argc, const char *const *argv, sqlite3_vtab **vtab,
                         char **message)
{
    TlSqlTable *table = data;
    sqlite3_str *text = sqlite3_str_new(database);
    for (guint i = 0; i < table->declared->len; i++)
        sqlite3_str_appendf(text, "%s\"%w\" %s%s", i == 0 ? "CREATE TABLE x(" : ", ", get_declared(table, i)->key,
                            get_declared(table, i)->optional ? "HIDDEN " : "",
                            get_affinity(get_declared(table, i)->kind));
    sqlite3_str_appendall(text, ")");
    int code = sqlite3_declare_vtab(database, sqlite3_str_value(text));
    sqlite3_free(sqlite3_str_finish(text));
    if (code == SQLITE_OK)
        *vtab = g_memdup2(&(Connection){.table = table}, sizeof(Connection));
    return code;
}

static int disconnect_table(sqlite3_vtab *vtab)
{
    g_free(vtab);
    return SQLITE_OK;
}

static gboolean is_lower_bound(int op)
{
    return op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE;
}

static gboolean is_upper_bound(int op)
{
    return op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE;
}

static gboolean is_lookup(const Condition *condition)
{
    return condition->op == SQLITE_INDEX_CONSTRAINT_EQ && !condition->is_literal && !condition->is_list;
}

static gboolean chooses_types(const TlSqlTable *table, const Condition *condition)
{
    int op = condition->op;
    return (op == SQLITE_INDEX_CONSTRAINT_EQ || op == SQLITE_INDEX_CONSTRAINT_LIKE ||
            op == SQLITE_INDEX_CONSTRAINT_GLOB) &&
           (is_event_key(table, condition->column, "name") || is_event_key(table, condition->column, "provider"));
}

/* FALSE if constraint `index` is of no use. */
static gboolean read_condition(sqlite3_index_info *info, int index, Condition *condition)
{
    const struct sqlite3_index_constraint *constraint = &info->aConstraint[index];
    int op = constraint->op;
    if (!constraint->usable || constraint->iColumn < 0 || !tl_sql_comparison_is_supported(op) ||
        g_ascii_strcasecmp(sqlite3_vtab_collation(info, index), "BINARY") != 0)
        return FALSE;
    sqlite3_value *value;
    gboolean is_literal = op == SQLITE_INDEX_CONSTRAINT_ISNULL || op == SQLITE_INDEX_CONSTRAINT_ISNOTNULL ||
                          sqlite3_vtab_rhs_value(info, index, &value) == SQLITE_OK;
    *condition = (Condition){(guint)constraint->iColumn, op, is_literal, sqlite3_vtab_in(info, index, -1)};
    return TRUE;
}

/* Prefers a column that the join bounds on both sides. Returns the number of those sides. */
static guint choose_range_column(Loop *loop)
{
    const Condition *conditions = (const Condition *)loop->conditions->data;
    guint best = 0;
    for (guint i = 0; i < loop->conditions->len; i++) {
        gboolean has_lower = FALSE, has_upper = FALSE;
        for (guint j = 0; j < loop->conditions->len; j++) {
            gboolean counts = conditions[j].column == conditions[i].column && !conditions[j].is_literal;
            has_lower |= counts && is_lower_bound(conditions[j].op);
            has_upper |= counts && is_upper_bound(conditions[j].op);
        }
        if ((guint)(has_lower + has_upper) > best) {
            best = (guint)(has_lower + has_upper);
            loop->range_column = (int)conditions[i].column;
        }
    }
    return best;
}

static gboolean seeks_by_time(const Loop *loop)
{
    return loop->range_column >= 0 && is_event_key(loop->table, (guint)loop->range_column, "time_ms");
}

/* A lookup among events is priced so that a join with a smaller table makes an index of that one, unless it can go to
 * the events by their time. */
static void estimate_cost(const Loop *loop, guint n_sides, sqlite3_index_info *info)
{
    const TlSqlTable *table = loop->table;
    guint n_lookups = 0;
    for (guint i = 0; i < loop->conditions->len; i++)
        n_lookups += is_lookup(&g_array_index(loop->conditions, Condition, i));
    double n_rows = table->is_events ? (double)tl_trace_get_n_events(table->context->trace) + 1e6 : ASSUMED_ROWS;
    double n_found = n_rows / (1 + loop->conditions->len), cost = n_rows + n_found;
    if (n_lookups > 0 || n_sides == 2) {
        gboolean by_time = n_sides == 2 && seeks_by_time(loop);
        n_found = n_lookups > 0 ? 2 : 20;
        cost = (table->is_events && !by_time ? n_rows / 20 : 20) / (1 + loop->conditions->len);
    }
    info->estimatedRows = (sqlite3_int64)n_found;
    info->estimatedCost = cost;
}

static gboolean is_in_order_already(const Loop *loop, const sqlite3_index_info *info)
{
    int first = info->nOrderBy == 1 && !info->aOrderBy[0].desc ? info->aOrderBy[0].iColumn : -1;
    return first >= 0 &&
           (is_event_key(loop->table, (guint)first, "time_ms") ||
            is_event_key(loop->table, (guint)first, "position")) &&
           (loop->range_column < 0 || loop->range_column == first);
}

/* FALSE if the order is left to SQLite, as it is where the rows depend on another table's. */
static gboolean plan_order(Loop *loop, sqlite3_index_info *info)
{
    for (guint i = 0; i < loop->conditions->len; i++) {
        const Condition *condition = &g_array_index(loop->conditions, Condition, i);
        if (!condition->is_literal && !condition->is_list)
            return FALSE;
    }
    for (int i = 0; i < info->nOrderBy; i++)
        if (info->aOrderBy[i].iColumn < 0)
            return FALSE;
    for (int i = 0; i < info->nOrderBy; i++) {
        g_array_append_vals(loop->order, &(TlSqlIndexKey){(guint)info->aOrderBy[i].iColumn, info->aOrderBy[i].desc}, 1);
        loop->used |= G_GUINT64_CONSTANT(1) << MIN(info->aOrderBy[i].iColumn, 63);
    }
    if (info->nOrderBy == 0)
        return FALSE;
    loop->use = sqlite3_vtab_distinct(info) == FOR_ORDER_BY ? TL_SQL_INDEX_ORDER : TL_SQL_INDEX_GROUPS;
    loop->is_distinct = sqlite3_vtab_distinct(info) == FOR_DISTINCT;
    return TRUE;
}

static int plan_loop(sqlite3_vtab *vtab, sqlite3_index_info *info)
{
    TlSqlTable *table = ((Connection *)vtab)->table;
    Loop *loop =
        g_memdup2(&(Loop){table, g_array_new(FALSE, FALSE, sizeof(Condition)), info->colUsed, -1}, sizeof(Loop));
    loop->order = g_array_new(FALSE, FALSE, sizeof(TlSqlIndexKey));
    info->idxNum = (int)table->loops->len;
    g_ptr_array_add(table->loops, loop);
    sqlite3_str *shown = sqlite3_str_new(NULL); /* by EXPLAIN QUERY PLAN */
    for (int i = 0; i < info->nConstraint; i++) {
        Condition condition;
        if (!read_condition(info, i, &condition))
            continue;
        info->aConstraintUsage[i].argvIndex = (int)g_array_append_val(loop->conditions, condition)->len;
        sqlite3_vtab_in(info, i, condition.is_list);
        loop->used |= G_GUINT64_CONSTANT(1) << MIN(condition.column, 63);
        sqlite3_str_appendf(shown, "%s%s", loop->conditions->len > 1 ? "," : "",
                            get_declared(table, condition.column)->key);
    }
    info->idxStr = sqlite3_str_finish(shown);
    info->needToFreeIdxStr = TRUE;
    estimate_cost(loop, choose_range_column(loop), info);
    info->orderByConsumed = is_in_order_already(loop, info) || plan_order(loop, info);
    return SQLITE_OK;
}

static void free_loop(gpointer data)
{
    Loop *loop = data;
    g_array_unref(loop->conditions);
    g_array_unref(loop->order);
    g_clear_pointer(&loop->bounds.comparisons, g_array_unref);
    g_clear_pointer(&loop->index, tl_sql_index_free);
    g_clear_pointer(&loop->reader, tl_sql_reader_free);
    g_clear_pointer(&loop->columns, g_ptr_array_unref);
    g_free(loop->slots);
    g_free(loop->bounds.types);
    g_free(loop->equal);
    g_free(loop);
}

static gboolean open_table(TlSqlTable *table, GError **error)
{
    TlSqlContext *context = table->context;
    if (table->rows != NULL)
        return TRUE;
    if (table->is_events) {
        /* In a query on events, a payload field comes before a key of the same name. */
        g_autoptr(TlRowSource) source =
            tl_event_table_open(&tl_events_table, context->trace, context->filter, NULL, context->task, error);
        table->rows = source != NULL ? tl_row_set_select(source, NULL, NULL, context->task, error) : NULL;
        return table->rows != NULL;
    }
    table->rows = tl_table_select(table->definition, context->trace, context->filter, NULL, context->task, error);
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    if (table->rows != NULL)
        tl_table_explain(table->definition, context->trace, context->warnings, notes);
    return table->rows != NULL;
}

static gboolean open_loop(Loop *loop, GError **error)
{
    TlSqlTable *table = loop->table;
    if (!open_table(table, error))
        return FALSE;
    TlRowSource *source = tl_row_set_get_source(table->rows);
    loop->slots = g_new(guint, table->declared->len);
    loop->columns = g_ptr_array_new();
    for (guint i = 0; i < table->declared->len; i++) {
        loop->slots[i] = loop->used >> MIN(i, 63) & 1 ? loop->columns->len : NO_SLOT;
        if (loop->slots[i] == NO_SLOT)
            continue;
        if (table->columns->pdata[i] == NULL && i >= (guint)table->is_events)
            table->columns->pdata[i] = source->class->new_column(source, i - table->is_events);
        TlColumn *column = table->columns->pdata[i];
        if (column != NULL && !tl_column_prepare(column, table->context->task, error))
            return FALSE;
        g_ptr_array_add(loop->columns, column);
    }
    loop->reader = tl_sql_reader_new(table->rows, (TlColumn *const *)loop->columns->pdata, loop->columns->len,
                                     table->context->task);
    loop->bounds.types = table->is_events ? g_new(guint8, tl_trace_get_n_types(source->trace) + 1) : NULL;
    loop->bounds.comparisons = g_array_new(FALSE, FALSE, sizeof(TlSqlComparison));
    g_array_set_clear_func(loop->bounds.comparisons, (GDestroyNotify)tl_sql_comparison_clear);
    loop->equal = g_new(TlCell, loop->conditions->len + 1);
    return TRUE;
}

static gboolean name_matches(const char *name, const Condition *condition, sqlite3_value *value)
{
    /* SQLite would convert any other value, so that is left to it. */
    if (sqlite3_value_type(value) != SQLITE_TEXT)
        return TRUE;
    const char *text = (const char *)sqlite3_value_text(value);
    return 0 == (condition->op == SQLITE_INDEX_CONSTRAINT_LIKE   ? sqlite3_strlike(text, name, 0)
                 : condition->op == SQLITE_INDEX_CONSTRAINT_GLOB ? sqlite3_strglob(text, name)
                                                                 : strcmp(text, name));
}

static void narrow_types(Loop *loop, const Condition *condition, sqlite3_value *value)
{
    TlTrace *trace = loop->table->context->trace;
    gboolean by_name = is_event_key(loop->table, condition->column, "name");
    for (guint32 i = 0; i < tl_trace_get_n_types(trace); i++) {
        const char *name = by_name ? tl_trace_get_type(trace, i)->name : tl_trace_get_type(trace, i)->provider;
        gboolean matches = !condition->is_list && name_matches(name, condition, value);
        sqlite3_value *item = NULL;
        if (condition->is_list)
            sqlite3_vtab_in_first(value, &item);
        while (item != NULL && !(matches = name_matches(name, condition, item)))
            sqlite3_vtab_in_next(value, &item);
        loop->bounds.types[i] &= matches;
    }
}

static void narrow_time(TlSqlBounds *bounds, int op, sqlite3_value *value)
{
    int type = sqlite3_value_type(value);
    if (type == SQLITE_NULL)
        bounds->end = G_MININT64;
    if (type != SQLITE_INTEGER && type != SQLITE_FLOAT)
        return;
    double ns = CLAMP(sqlite3_value_double(value) * TL_NS_PER_MS, -(double)TL_MAX_TIME, (double)TL_MAX_TIME);
    gint64 rounding = 1 + (gint64)(fabs(ns) * 1e-15);
    if (!is_upper_bound(op))
        bounds->start = MAX(bounds->start, (gint64)ns - rounding);
    if (!is_lower_bound(op))
        bounds->end = MIN(bounds->end, (gint64)ns + rounding);
}

static void restart_reader(Loop *loop, sqlite3_value **values, gboolean only_literals)
{
    loop->bounds =
        (TlSqlBounds){loop->bounds.types, G_MININT64, G_MAXINT64, g_array_set_size(loop->bounds.comparisons, 0),
                      loop->is_distinct || loop->table->context->uses_weights};
    if (loop->bounds.types != NULL)
        memset(loop->bounds.types, TRUE, tl_trace_get_n_types(loop->table->context->trace));
    for (guint i = 0; i < loop->conditions->len; i++) {
        const Condition *condition = &g_array_index(loop->conditions, Condition, i);
        if (only_literals && !condition->is_literal)
            continue;
        int op = condition->op;
        gboolean compares = op == SQLITE_INDEX_CONSTRAINT_EQ || is_lower_bound(op) || is_upper_bound(op);
        if (chooses_types(loop->table, condition)) {
            narrow_types(loop, condition, values[i]);
        } else if (compares && !condition->is_list && is_event_key(loop->table, condition->column, "time_ms")) {
            narrow_time(&loop->bounds, op, values[i]);
        } else {
            TlSqlComparison comparison;
            tl_sql_comparison_init(&comparison, loop->slots[condition->column], op, values[i], condition->is_list);
            g_array_append_val(loop->bounds.comparisons, comparison);
        }
    }
    tl_sql_reader_restart(loop->reader, &loop->bounds);
}

/* Of the rows within the reader's bounds. */
static gboolean make_index(Loop *loop, guint64 limit, GError **error)
{
    g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(TlSqlIndexKey));
    g_array_append_vals(keys, loop->order->data, loop->order->len);
    for (guint i = 0; i < loop->conditions->len; i++)
        if (is_lookup(&g_array_index(loop->conditions, Condition, i)))
            g_array_append_vals(keys, &(TlSqlIndexKey){g_array_index(loop->conditions, Condition, i).column}, 1);
    if (loop->range_column >= 0)
        g_array_append_vals(keys, &(TlSqlIndexKey){(guint)loop->range_column}, 1);
    for (guint i = 0; i < keys->len; i++)
        g_array_index(keys, TlSqlIndexKey, i).column = loop->slots[g_array_index(keys, TlSqlIndexKey, i).column];
    TlSqlIndexPlan plan = {loop->use, loop->columns->len,      (TlSqlIndexKey *)keys->data,
                           keys->len, loop->range_column >= 0, limit};
    g_clear_pointer(&loop->index, tl_sql_index_free);
    loop->index = tl_sql_index_new(loop->reader, &plan, loop->table->context->task, error);
    loop->limit = limit;
    return loop->index != NULL;
}

/* FALSE if a bound is null, which no row can meet. */
static gboolean look_up(Loop *loop, sqlite3_value **values)
{
    TlCell low = tl_cell_null(), high = tl_cell_null();
    guint n_equal = 0;
    for (guint i = 0; i < loop->conditions->len; i++) {
        const Condition *condition = &g_array_index(loop->conditions, Condition, i);
        gboolean is_bound = (int)condition->column == loop->range_column && !condition->is_literal &&
                            (is_lower_bound(condition->op) || is_upper_bound(condition->op));
        if (is_lookup(condition))
            loop->equal[n_equal++] = tl_sql_value_read(values[i]);
        else if (is_bound && sqlite3_value_type(values[i]) == SQLITE_NULL)
            return FALSE;
        else if (is_bound)
            *(is_lower_bound(condition->op) ? &low : &high) = tl_sql_value_read(values[i]);
    }
    tl_sql_index_find(loop->index, loop->equal, &low, &high);
    return TRUE;
}

static gboolean sort_the_rest(Loop *loop, GError **error)
{
    if (!make_index(loop, TL_NO_LIMIT, error))
        return FALSE;
    for (guint64 i = 0; i < loop->n_given; i++)
        tl_sql_index_next(loop->index);
    return TRUE;
}

static int next_row(sqlite3_vtab_cursor *base)
{
    Loop *loop = ((Cursor *)base)->loop;
    TlSqlContext *context = loop->table->context;
    if (loop->index == NULL ? !tl_sql_reader_next(loop->reader, &loop->position, tl_sql_context_get_error(context))
                            : loop->n_given == loop->limit && !sort_the_rest(loop, tl_sql_context_get_error(context)))
        return SQLITE_ERROR;
    if (loop->index != NULL)
        loop->position = tl_sql_index_next(loop->index);
    loop->n_given++;
    if (context->uses_weights)
        context->weight = loop->position == TL_NO_ROW ? 1
                          : loop->index != NULL       ? tl_sql_index_get_weight(loop->index)
                                                      : tl_sql_reader_get_weight(loop->reader);
    return SQLITE_OK;
}

/* Makes or renews the index if the loop should read from one now. */
static gboolean prepare_index(Loop *loop, sqlite3_value **values, GError **error)
{
    if (loop->use == TL_SQL_INDEX_LOOKUP) {
        guint64 n_passes = seeks_by_time(loop) ? PASSES_BEFORE_TIME_INDEX : 1;
        if (loop->index != NULL ||
            tl_sql_reader_get_work(loop->reader) <= n_passes * tl_row_set_get_count(loop->table->rows))
            return TRUE;
        restart_reader(loop, values, TRUE);
        return make_index(loop, TL_NO_LIMIT, error);
    }
    /* A list may differ from one start to the next. */
    gboolean has_list = FALSE;
    for (guint i = 0; i < loop->conditions->len; i++)
        has_list |= g_array_index(loop->conditions, Condition, i).is_list;
    if (loop->index != NULL && !has_list)
        return TRUE;
    restart_reader(loop, values, FALSE);
    return make_index(loop, loop->use == TL_SQL_INDEX_ORDER ? FIRST_SORTED_ROWS : TL_NO_LIMIT, error);
}

static int start_loop(sqlite3_vtab_cursor *base, int number, const char *shown, int argc, sqlite3_value **values)
{
    TlSqlTable *table = ((Connection *)base->pVtab)->table;
    Loop *loop = ((Cursor *)base)->loop = table->loops->pdata[number];
    GError **error = tl_sql_context_get_error(table->context);
    if ((loop->reader == NULL && !open_loop(loop, error)) || !prepare_index(loop, values, error))
        return SQLITE_ERROR;
    loop->position = TL_NO_ROW;
    loop->n_given = 0;
    if (loop->index == NULL)
        restart_reader(loop, values, FALSE);
    else if (!look_up(loop, values))
        return SQLITE_OK;
    return next_row(base);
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

static int is_ended(sqlite3_vtab_cursor *base)
{
    return ((Cursor *)base)->loop->position == TL_NO_ROW;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    Loop *loop = ((Cursor *)base)->loop;
    guint slot = loop->slots[column];
    TlCell value;
    if (loop->index != NULL)
        value = tl_sql_index_get_values(loop->index)[slot];
    else if (!tl_sql_reader_get(loop->reader, slot, &value, tl_sql_context_get_error(loop->table->context)))
        return SQLITE_ERROR;
    if (value.kind == TL_CELL_INTEGER)
        sqlite3_result_int64(result, value.integer);
    else if (value.kind == TL_CELL_REAL)
        sqlite3_result_double(result, value.real);
    else if (value.kind == TL_CELL_TEXT)
        sqlite3_result_text(result, value.text, -1, SQLITE_TRANSIENT);
    return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    *rowid = (sqlite3_int64)((Cursor *)base)->loop->position;
    return SQLITE_OK;
}

/* A second call makes SQLite ask for the table's columns again. */
static void register_table(TlSqlTable *table)
{
    static const sqlite3_module module = {
        .xConnect = connect_table,
        .xBestIndex = plan_loop,
        .xDisconnect = disconnect_table,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = start_loop,
        .xNext = next_row,
        .xEof = is_ended,
        .xColumn = give_column,
        .xRowid = give_rowid,
    };
    sqlite3_create_module(table->context->database, table->definition->name, &module, table);
}

static void free_column(gpointer column)
{
    if (column != NULL)
        tl_column_free(column);
}

TlSqlTable *tl_sql_table_new(TlSqlContext *context, const TlTableDefinition *definition)
{
    TlSqlTable *table = g_new(TlSqlTable, 1);
    *table = (TlSqlTable){
        .context = context,
        .definition = definition,
        .is_events = definition == &tl_events_table,
        .declared = g_array_new(FALSE, FALSE, sizeof(TlTableColumn)),
        .columns = g_ptr_array_new_with_free_func(free_column),
        .names = g_string_chunk_new(256),
        .loops = g_ptr_array_new_with_free_func(free_loop),
    };
    if (table->is_events)
        g_array_append_vals(table->declared, &(TlTableColumn){"position", NULL, TL_CELL_INTEGER}, 1);
    g_array_append_vals(table->declared, definition->columns, definition->n_columns);
    g_ptr_array_set_size(table->columns, (int)table->declared->len);
    register_table(table);
    return table;
}

void tl_sql_table_free(TlSqlTable *table)
{
    g_ptr_array_unref(table->loops);
    g_ptr_array_unref(table->columns);
    g_clear_pointer(&table->rows, tl_row_set_unref);
    g_array_unref(table->declared);
    g_string_chunk_free(table->names);
    g_free(table);
}

gboolean tl_sql_table_add_column(TlSqlTable *table, const char *name)
{
    for (guint i = 0; i < table->declared->len; i++)
        if (g_ascii_strcasecmp(get_declared(table, i)->key, name) == 0)
            return FALSE;
    if (!open_table(table, tl_sql_context_get_error(table->context)))
        return FALSE;
    TlQueryWord word = {.text = g_string_chunk_insert(table->names, name), .size = strlen(name)};
    TlColumn *column = tl_row_source_find_column(tl_row_set_get_source(table->rows), &(TlInput){TL_INPUT_NONE, name},
                                                 &word, NULL, NULL);
    if (column == NULL)
        return FALSE;
    g_array_append_vals(table->declared, &(TlTableColumn){word.text, NULL, TL_CELL_NULL, .optional = TRUE}, 1);
    g_ptr_array_add(table->columns, column);
    register_table(table);
    return TRUE;
}
