/* Rows for the command line and for CSV files. */
#include "analysis/stacks/rows.h"

#include <math.h>

double tl_stack_tree_get_percent(const TlStackTree *tree, double metric)
{
    double whole = tl_stack_tree_get_summary(tree)->whole;
    return whole > 0 ? metric / whole * 100 : NAN;
}

static char spell_share(double share)
{
    if (share == 0)
        return '_';
    if (share < 0)
        return share > -2.6 ? (char)('a' + (int)(-share * 10)) : 'z';
    if (share < 0.01)
        return share < 0.001 ? '.' : 'o';
    /* Buckets are floats, which put a thread that is busy throughout a hair under 100%. */
    double tenths = share * 10 + 1e-4;
    return tenths < 10 ? (char)('0' + (int)tenths) : tenths < 36 ? (char)('A' + (int)tenths - 10) : '*';
}

void tl_stack_row_append_when(const TlStackTree *tree, const TlStackRow *row, GString *out)
{
    const TlStackFacts *facts = tl_stack_tree_get_facts(tree);
    /* 100% is one thread throughout; or, of what is no time, all of it at an even rate. */
    double rate =
        facts->metric == TL_METRIC_TIME ? 1 : tl_stack_tree_get_summary(tree)->whole / (double)MAX(facts->covered, 1);
    for (guint i = 0; i < TL_WHEN_BUCKETS; i++) {
        double full = rate * (double)facts->covered_in_bucket[i];
        gboolean is_unknown =
            facts->covered_in_bucket[i] == 0 && row->when[i] == 0 && facts->covered < facts->end - facts->start;
        g_string_append_c(out, is_unknown ? '?' : spell_share(row->when[i] / MAX(full, 1e-30)));
    }
}

typedef struct {
    const TlStackTree *tree;
    const TlStackFacts *facts;
    TlTableColumn columns[32];
    TlCell cells[32];
    guint count;
} Line;

static void put(Line *line, TlTableColumn column, TlCell cell)
{
    line->columns[line->count] = column;
    line->cells[line->count++] = cell;
}

static void put_metric(Line *line, const char *ms_key, const char *weight_key, const char *title, double metric)
{
    gboolean is_time = line->facts->metric == TL_METRIC_TIME;
    put(line, (TlTableColumn){ms_key, title, TL_CELL_MS, !is_time || title == NULL, .role = TL_COLUMN_MEASURE},
        is_time ? tl_cell_ms((gint64)CLAMP(metric, -9e18, 9e18)) : tl_cell_null());
    if (line->facts->metric == TL_METRIC_WEIGHT)
        put(line, (TlTableColumn){weight_key, title, TL_CELL_REAL, title == NULL, .role = TL_COLUMN_MEASURE},
            metric == floor(metric) && fabs(metric) < 9e18 ? tl_cell_integer((gint64)metric) : tl_cell_real(metric));
}

static void put_count(Line *line, const char *key, const char *title, TlStackAmount amount)
{
    TlCell cell = line->facts->is_diff ? tl_cell_integer(amount.count) : tl_cell_count((guint64)amount.count);
    /* Only the metric is scaled, so the difference of the counts is known only where they are the metric. */
    if (line->facts->baseline_scale != 0)
        cell = line->facts->metric == TL_METRIC_COUNT ? tl_cell_real(amount.metric) : tl_cell_null();
    put(line,
        (TlTableColumn){key, title, cell.kind, title == NULL || cell.kind == TL_CELL_NULL, .role = TL_COLUMN_MEASURE},
        cell);
}

static void put_percent(Line *line, const char *key, const char *title, double metric)
{
    double percent = tl_stack_tree_get_percent(line->tree, metric);
    put(line, (TlTableColumn){key, title, TL_CELL_REAL},
        isnan(percent) ? tl_cell_null() : tl_cell_real(round(percent * 100) / 100 + 0.0));
}

/* People get the name last, since one long name would push every figure off the screen. */
static void fill(Line *line, const TlStackRow *row, gboolean is_outline, gboolean for_people, GString *name,
                 GString *when)
{
    line->count = 0;
    g_string_printf(name, "%*s%s", for_people ? (int)row->depth : 0, "",
                    tl_stack_tree_get_name(line->tree, row->name)->text);
    tl_stack_row_append_when(line->tree, row, g_string_truncate(when, 0));
    TlTableColumn name_column = {"name", N_("Name"), TL_CELL_TEXT};
    if (!for_people)
        put(line, name_column, tl_cell_text(name->str));
    if (is_outline)
        put(line, (TlTableColumn){"depth", NULL, TL_CELL_INTEGER, for_people}, tl_cell_integer(row->depth));
    put_percent(line, "exclusive_percent", N_("Exc %"), row->exclusive.metric);
    put_metric(line, "exclusive_ms", "exclusive_weight", N_("Exc"), row->exclusive.metric);
    put_count(line, "exclusive_count", N_("Exc Ct"), row->exclusive);
    put_percent(line, "inclusive_percent", N_("Inc %"), row->inclusive.metric);
    put_metric(line, "inclusive_ms", "inclusive_weight", N_("Inc"), row->inclusive.metric);
    put_count(line, "inclusive_count", N_("Inc Ct"), row->inclusive);
    put_metric(line, "folded_ms", "folded_weight", NULL, row->folded.metric);
    put_count(line, "folded_count", NULL, row->folded);
    if (line->facts->is_diff) {
        put_percent(line, "baseline_exclusive_percent", N_("Base Exc %"), row->baseline_exclusive);
        put_percent(line, "baseline_inclusive_percent", N_("Base Inc %"), row->baseline_inclusive);
    }
    put(line, (TlTableColumn){"when", N_("When"), TL_CELL_TEXT}, tl_cell_text(when->str));
    put(line, (TlTableColumn){"first_ms", NULL, TL_CELL_MS, TRUE}, tl_cell_ms(row->first));
    put(line, (TlTableColumn){"last_ms", NULL, TL_CELL_MS, TRUE}, tl_cell_ms(row->last));
    if (for_people)
        put(line, name_column, tl_cell_text(name->str));
}

TlTable *tl_stack_rows_to_table(const TlStackTree *tree, const GArray *rows, guint limit, gboolean is_outline,
                                gboolean for_people)
{
    Line line = {tree, tl_stack_tree_get_facts(tree)};
    g_autoptr(GString) name = g_string_new(NULL);
    g_autoptr(GString) when = g_string_new(NULL);
    fill(&line, &(TlStackRow){0}, is_outline, for_people, name, when);
    TlTable *table = tl_table_new(line.columns, line.count);
    for (guint i = 0; i < MIN(rows->len, limit); i++) {
        fill(&line, &g_array_index(rows, TlStackRow, i), is_outline, for_people, name, when);
        tl_table_add_row(table, i, line.cells);
    }
    return table;
}
