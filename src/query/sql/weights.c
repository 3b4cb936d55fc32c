/* Lets one row stand for many equal ones, in a statement that only aggregates the rows of one table.
 *
 * SQLite has no interface for handing aggregates to a virtual table, and stepping through every row is most of the cost
 * of such a statement. So equal rows are given once, with a weight, to aggregate functions that know about weights.
 * That is right only if the loop over the table does nothing else with its rows, which its byte code shows. Any
 * instruction that is not known to be harmless rules it out, so another version of SQLite can only make it slower.
 */
#include "query/sql/modules.h"

/* These keep nothing from one row to the next but the keys of the current group. */
static const char *const harmless_opcodes[] = {
    "Add",       "Affinity", "And",     "BeginSubrtn", "BitAnd",   "BitOr",    "Cast",       "CollSeq",
    "Compare",   "Concat",   "Copy",    "Divide",      "Eq",       "Explain",  "Ge",         "Gosub",
    "Goto",      "Gt",       "If",      "IfNot",       "IfPos",    "Int64",    "Integer",    "IsNull",
    "IsTrue",    "Jump",     "Le",      "Lt",          "Move",     "Multiply", "Ne",         "Noop",
    "Not",       "NotFound", "NotNull", "Null",        "Once",     "Or",       "Real",       "RealAffinity",
    "Remainder", "Return",   "SCopy",   "String8",     "Subtract", "VColumn",  "ZeroOrNull", NULL,
};

/* As the byte code names them. Equal rows make no difference to min and max. */
static const char *const weighted_aggregates[] = {
    "count(0)", "count(1)", "sum(1)", "total(1)", "avg(1)", "min(1)", "max(1)", "percentile(2)", NULL,
};

static gboolean only_aggregates_rows(sqlite3 *database, const char *text)
{
    enum {
        ADDRESS,
        OPCODE,
        P2 = 3,
        P4 = 5
    };
    g_autofree char *explain = g_strconcat("EXPLAIN ", text, NULL);
    sqlite3_stmt *program = NULL;
    gboolean is_safe = sqlite3_prepare_v2(database, explain, -1, &program, NULL) == SQLITE_OK, is_in_loop = FALSE;
    int n_loops = 0, n_aggregates = 0, once_until = 0;
    while (is_safe && sqlite3_step(program) == SQLITE_ROW) {
        const char *opcode = (const char *)sqlite3_column_text(program, OPCODE);
        const char *function = (const char *)sqlite3_column_text(program, P4);
        function = function != NULL ? function : "";
        gboolean runs_for_each_row = is_in_loop && sqlite3_column_int(program, ADDRESS) >= once_until;
        if (g_str_equal(opcode, "VFilter") || g_str_equal(opcode, "VNext")) {
            is_in_loop = g_str_equal(opcode, "VFilter");
            n_loops += is_in_loop;
        } else if (g_str_has_prefix(opcode, "Agg") && !g_str_equal(opcode, "AggFinal")) {
            is_safe =
                runs_for_each_row && g_str_equal(opcode, "AggStep") && g_strv_contains(weighted_aggregates, function);
            n_aggregates++;
        } else if (runs_for_each_row && g_str_equal(opcode, "Function")) {
            is_safe = !g_str_has_prefix(function, "random");
        } else if (runs_for_each_row) {
            is_safe = g_strv_contains(harmless_opcodes, opcode);
            once_until = g_str_equal(opcode, "Once") ? sqlite3_column_int(program, P2) : once_until;
        }
    }
    sqlite3_finalize(program);
    return is_safe && n_loops == 1 && n_aggregates > 0;
}

/* SQLite aligns its memory to 8 bytes only, which is less than a long double asks for. */
typedef struct __attribute__((packed, aligned(8))) {
    gint64 count;
    gint64 integer_sum; /* wraps around, which does no harm if the whole sum fits */
    long double sum;
    gboolean has_reals;
} Totals;

static void add_to_count(sqlite3_context *result, int argc, sqlite3_value **argv)
{
    Totals *totals = sqlite3_aggregate_context(result, sizeof *totals);
    if (totals != NULL && (argc == 0 || sqlite3_value_type(argv[0]) != SQLITE_NULL))
        totals->count += ((TlSqlContext *)sqlite3_user_data(result))->weight;
}

static void add_to_sum(sqlite3_context *result, int argc, sqlite3_value **argv)
{
    Totals *totals = sqlite3_aggregate_context(result, sizeof *totals);
    int type = sqlite3_value_numeric_type(argv[0]);
    if (totals == NULL || type == SQLITE_NULL)
        return;
    gint64 weight = ((TlSqlContext *)sqlite3_user_data(result))->weight;
    totals->count += weight;
    totals->has_reals |= type != SQLITE_INTEGER;
    if (type != SQLITE_INTEGER) {
        totals->sum += (long double)sqlite3_value_double(argv[0]) * weight;
        return;
    }
    gint64 value = sqlite3_value_int64(argv[0]);
    totals->sum += (long double)value * weight;
    totals->integer_sum = (gint64)((guint64)totals->integer_sum + (guint64)value * (guint64)weight);
}

static Totals get_totals(sqlite3_context *result)
{
    const Totals *totals = sqlite3_aggregate_context(result, 0);
    return totals != NULL ? *totals : (Totals){0};
}

static void finish_count(sqlite3_context *result)
{
    sqlite3_result_int64(result, get_totals(result).count);
}

static void finish_total(sqlite3_context *result)
{
    sqlite3_result_double(result, (double)get_totals(result).sum);
}

static void finish_sum(sqlite3_context *result)
{
    Totals totals = get_totals(result);
    if (totals.has_reals)
        finish_total(result);
    else if (totals.sum > (long double)G_MAXINT64 || totals.sum < (long double)G_MININT64)
        sqlite3_result_error(result, "integer overflow", -1);
    else if (totals.count > 0)
        sqlite3_result_int64(result, totals.integer_sum);
}

static void finish_average(sqlite3_context *result)
{
    Totals totals = get_totals(result);
    if (totals.count > 0)
        sqlite3_result_double(result, (double)totals.sum / (double)totals.count);
}

void tl_sql_use_weights(TlSqlContext *context, const char *text)
{
    static const struct {
        const char *name;
        int n_arguments;
        void (*add)(sqlite3_context *, int, sqlite3_value **);
        void (*finish)(sqlite3_context *);
    } functions[] = {
        {"count", 0, add_to_count, finish_count}, {"count", 1, add_to_count, finish_count},
        {"sum", 1, add_to_sum, finish_sum},       {"total", 1, add_to_sum, finish_total},
        {"avg", 1, add_to_sum, finish_average},
    };
    if (!only_aggregates_rows(context->database, text))
        return;
    for (gsize i = 0; i < G_N_ELEMENTS(functions); i++)
        sqlite3_create_function(context->database, functions[i].name, functions[i].n_arguments,
                                SQLITE_UTF8 | SQLITE_DETERMINISTIC, context, NULL, functions[i].add,
                                functions[i].finish);
    /* SQLite knows more about its own functions, and may plan otherwise without them. */
    context->uses_weights = only_aggregates_rows(context->database, text);
}
