#include "base/percentile.h"
#include "query/filter/regex.h"
#include "query/sql/modules.h"

/* TEXT REGEXP PATTERN, which SQLite calls as regexp(PATTERN, TEXT). */
static void match_regex(sqlite3_context *result, int argc, sqlite3_value **argv)
{
    TlSqlContext *context = sqlite3_user_data(result);
    const char *pattern = (const char *)sqlite3_value_text(argv[0]), *text = (const char *)sqlite3_value_text(argv[1]);
    if (pattern == NULL || text == NULL)
        return;
    TlRegex *kept = sqlite3_get_auxdata(result, 0);
    TlRegex *regex =
        kept != NULL ? kept : tl_regex_new(pattern, TL_INPUT_PATTERN, NULL, tl_sql_context_get_error(context));
    g_autofree char *repaired = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    if (regex != NULL)
        sqlite3_result_int(result, tl_regex_match(regex, repaired != NULL ? repaired : text, -1));
    if (regex == NULL || !tl_regex_check(regex, tl_sql_context_get_error(context)))
        sqlite3_result_error_code(result, SQLITE_ERROR);
    if (regex != kept)
        sqlite3_set_auxdata(result, 0, regex, (void (*)(void *))tl_regex_free);
}

typedef struct {
    GArray *values;
    double percent;
} Percentile;

static void add_to_percentile(sqlite3_context *result, int argc, sqlite3_value **argv)
{
    Percentile *state = sqlite3_aggregate_context(result, sizeof *state);
    int type = sqlite3_value_type(argv[0]);
    state->percent = sqlite3_value_double(argv[1]);
    if (state->percent < 0 || state->percent > 100)
        sqlite3_result_error(result, _("a percentile lies between 0 and 100"), -1);
    else if (type == SQLITE_INTEGER || type == SQLITE_FLOAT)
        for (guint i = ((TlSqlContext *)sqlite3_user_data(result))->weight; i > 0; i--)
            state->values =
                g_array_append_vals(state->values != NULL ? state->values : g_array_new(FALSE, FALSE, sizeof(double)),
                                    &(double){sqlite3_value_double(argv[0])}, 1);
}

static int compare_doubles(gconstpointer a, gconstpointer b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* By nearest rank, as in Group By. */
static void finish_percentile(sqlite3_context *result)
{
    const Percentile *state = sqlite3_aggregate_context(result, 0);
    if (state == NULL || state->values == NULL)
        return;
    g_autoptr(GArray) values = state->values;
    g_array_sort(values, compare_doubles);
    sqlite3_result_double(result, g_array_index(values, double, tl_percentile_rank(values->len, state->percent)));
}

void tl_sql_add_functions(TlSqlContext *context)
{
    int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    sqlite3_create_function(context->database, "regexp", 2, flags, context, match_regex, NULL, NULL);
    sqlite3_create_function(context->database, "percentile", 2, flags, context, NULL, add_to_percentile,
                            finish_percentile);
}
