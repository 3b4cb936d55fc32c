#include "query/engine/definition.h"
#include "query/engine/query.h"
#include "query/engine/table-source.h"
#include "support/archive.h"

#define N_ROWS 20000
#define N_KINDS 7

static const TlTableColumn columns[] = {
    {"kind", NULL, TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    {"bytes", NULL, TL_CELL_COUNT, .role = TL_COLUMN_MEASURE},
    {"peak", NULL, TL_CELL_MS, .role = TL_COLUMN_LEVEL},
    {"note", NULL, TL_CELL_TEXT},
};

static TlTrace *trace;
static gint n_costly_reads;

static guint64 get_bytes(guint64 row)
{
    return row * 7919 % 1009;
}

static TlCell get_cell(gconstpointer data, guint64 row, guint column)
{
    static const char *const kinds[N_KINDS] = {"a", "B", "c", "D", "e", "F", NULL};
    return column == 0   ? tl_cell_text(kinds[row % N_KINDS])
           : column == 1 ? tl_cell_count(get_bytes(row))
                         : tl_cell_ms((gint64)row);
}

static gpointer new_reader(gconstpointer data, const TlTask *task, GError **error)
{
    return g_new0(TlCell, G_N_ELEMENTS(columns));
}

static const TlCell *read_row(gconstpointer data, gpointer reader, guint64 row, GError **error)
{
    TlCell *cells = reader;
    g_atomic_int_inc(&n_costly_reads);
    cells[3] = tl_cell_text(row % 2 == 0 ? "even" : "odd");
    return cells;
}

static TlRowSet *select_generated(const char *where)
{
    static const TlRowFuncs funcs = {
        .get_cell = get_cell, .costly = 1 << 3, .new_reader = new_reader, .read_row = read_row, .free_reader = g_free};
    g_autoptr(TlRowSource) source =
        tl_table_source_new_lazy(trace, columns, G_N_ELEMENTS(columns), N_ROWS, &funcs, NULL);
    return tl_row_set_select(source, where, NULL, NULL, NULL);
}

static TlTable *run(TlRowSet *rows, const TlQuery *query)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(TlResult) result = tl_query_run(rows, query, NULL, NULL, &error);
    g_assert_no_error(error);
    return tl_result_read(result, 0, N_ROWS, NULL, NULL);
}

static void assert_rows(TlRowSet *rows, const TlQuery *query, const char *expected)
{
    g_autoptr(TlTable) table = run(rows, query);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint row = 0; row < tl_table_get_n_rows(table); row++) {
        for (guint i = 0; i < tl_table_get_n_columns(table); i++) {
            TlCell cell = tl_table_get_cell(table, row, i);
            tl_cell_append_json(g_string_append(text, i > 0 ? " " : row > 0 ? "; " : ""), &cell);
        }
    }
    g_assert_cmpstr(text->str, ==, expected);
}

static void test_costly_columns_are_read_only_for_rows_that_survive(void)
{
    g_autoptr(TlRowSet) rows = select_generated("peak < 0.0001 && note == odd");
    g_assert_cmpuint(tl_row_set_get_count(rows), ==, 50);
    g_assert_cmpint(n_costly_reads, ==, 100);
    assert_rows(rows, &(TlQuery){.columns = "peak note", .sort = "-peak", .has_limit = TRUE, .limit = 2},
                "0.000099 \"odd\"; 0.000097 \"odd\"");
    g_assert_cmpint(n_costly_reads, ==, 102);
}

static void test_a_limit_keeps_the_start_of_the_whole_order(void)
{
    static const char *const sorts[] = {"-bytes", "bytes,-kind", "kind", "-kind,peak:desc"};
    g_autoptr(TlRowSet) rows = select_generated(NULL);
    for (guint i = 0; i < G_N_ELEMENTS(sorts); i++) {
        g_autoptr(TlTable) whole = run(rows, &(TlQuery){.columns = "bytes", .sort = sorts[i]});
        for (guint limit = 0; limit < N_ROWS; limit = limit * 12 + 1) {
            g_autoptr(TlTable) top =
                run(rows, &(TlQuery){.columns = "bytes", .sort = sorts[i], .has_limit = TRUE, .limit = limit});
            g_assert_cmpuint(tl_table_get_n_rows(top), ==, limit);
            for (guint row = 0; row < limit; row++)
                g_assert_cmpuint(tl_table_get_id(top, row), ==, tl_table_get_id(whole, row));
        }
    }
}

static void test_a_measure_alone_gives_totals(void)
{
    g_autoptr(TlRowSet) rows = select_generated("peak < 0.001009"); /* each of the values 0 to 1,008 once */
    assert_rows(rows, &(TlQuery){.columns = "count sum min p50 p99 max", .measure = "bytes"},
                "1009 508536 0 504 998 1008");
}

static TlRowSet *select_listed(const TlCell (*cells)[G_N_ELEMENTS(columns)], guint n_rows)
{
    g_autoptr(TlTable) table = tl_table_new(columns, G_N_ELEMENTS(columns));
    for (guint i = 0; i < n_rows; i++)
        tl_table_add_row(table, i, cells[i]);
    g_autoptr(TlRowSource) source = tl_table_source_new(trace, table);
    return tl_row_set_select(source, NULL, NULL, NULL, NULL);
}

static void test_baseline(void)
{
    const TlCell now[][G_N_ELEMENTS(columns)] = {
        {tl_cell_text("new"), tl_cell_count(8), tl_cell_ms(TL_NS_PER_MS), tl_cell_text("x")},
        {tl_cell_text("both"), tl_cell_count(2), tl_cell_ms(5 * TL_NS_PER_MS), tl_cell_text("y")},
    };
    const TlCell before[][G_N_ELEMENTS(columns)] = {
        {tl_cell_text("gone"), tl_cell_count(4)},
        {tl_cell_text("gone"), tl_cell_count(6)},
        {tl_cell_text("both"), tl_cell_count(12), tl_cell_ms(2 * TL_NS_PER_MS), tl_cell_text("z")},
    };
    g_autoptr(TlRowSet) rows = select_listed(now, G_N_ELEMENTS(now)),
                        baseline = select_listed(before, G_N_ELEMENTS(before));
    assert_rows(rows, &(TlQuery){.columns = "-query", .baseline = baseline},
                "\"new\" 8 0 8 1 null null \"x\" 1 0 1; \"both\" 2 12 -10 5 2 3 \"y\" 1 1 0; \"gone\" 0 10 -10 null "
                "null null null 0 2 -2");
    TlQuery rates = {.columns = "sum sum_baseline sum_change max_change",
                     .sort = "kind",
                     .group_by = "kind",
                     .measure = "bytes",
                     .baseline = baseline,
                     .per_second = TRUE,
                     .covered = 2 * TL_NS_PER_SECOND,
                     .baseline_covered = 4 * TL_NS_PER_SECOND};
    assert_rows(rows, &rates, "1 3 -2 -10; 0 2.5 -2.5 null; 4 0 4 null");
}

static void test_queries_are_split_between_rows_and_events(void)
{
    g_autofree char *on_rows = NULL, *on_events = NULL;
    TlInput input = {TL_INPUT_WHERE, "bytes>1&&(x == 1 || fields.bytes == 2)&&!(kind == a)"};
    g_assert_true(tl_query_split(columns, G_N_ELEMENTS(columns), &input, &on_rows, &on_events, NULL));
    g_assert_cmpstr(on_rows, ==, "bytes>1 && !(kind == a)");
    g_assert_cmpstr(on_events, ==, "(x == 1 || fields.bytes == 2)");
    input.text = "bytes > 1 || x == 1";
    g_assert_false(tl_query_split(columns, G_N_ELEMENTS(columns), &input, &on_rows, &on_events, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_autoptr(TlTestArchive) archive = tl_test_archive_new(TL_WRITER_BATCH);
    g_autoptr(TlTrace) empty = trace = tl_test_archive_finish(archive);
    g_test_add_func("/engine/costly-columns", test_costly_columns_are_read_only_for_rows_that_survive);
    g_test_add_func("/engine/limit", test_a_limit_keeps_the_start_of_the_whole_order);
    g_test_add_func("/engine/totals", test_a_measure_alone_gives_totals);
    g_test_add_func("/engine/baseline", test_baseline);
    g_test_add_func("/engine/split", test_queries_are_split_between_rows_and_events);
    return g_test_run();
}
