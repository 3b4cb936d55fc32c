#include "base/files.h"
#include "query/rows/statistics.h"
#include "query/table/table-output.h"
#include "support/archive.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

static char *dup_output(const TlTable *table, TlFormat format)
{
    int fd = memfd_create("output", MFD_CLOEXEC);
    g_assert_true(tl_table_write(table, fd, "scratch", format, NULL, NULL));
    gsize size = (gsize)lseek(fd, 0, SEEK_END);
    char *text = g_malloc0(size + 1);
    g_assert_true(tl_file_read_at(fd, text, size, 0));
    close(fd);
    return text;
}

static void test_formats(void)
{
    const TlTableColumn columns[] = {
        {"name", "Name", TL_CELL_TEXT},           {"n", NULL, TL_CELL_COUNT},     {"ms", "MSec", TL_CELL_MS},
        {"x", "X", TL_CELL_REAL, .hidden = TRUE}, {"tags", "Tags", TL_CELL_LIST},
    };
    g_autoptr(TlTable) table = tl_table_new(columns, G_N_ELEMENTS(columns));
    tl_table_add_row(table, 0,
                     (TlCell[]){tl_cell_text("李雷"), tl_cell_count(1234567), tl_cell_ms(-1234567890),
                                tl_cell_real(-0.5), tl_cell_list((const char *[]){"a", "b", NULL})});
    tl_table_add_row(table, 1,
                     (TlCell[]){tl_cell_text("=1\t2"), tl_cell_count(5), tl_cell_ms(TL_NO_TIME), tl_cell_real(NAN),
                                tl_cell_list(NULL)});
    g_autofree char *aligned = dup_output(table, TL_FORMAT_TABLE);
    g_assert_cmpstr(aligned, ==,
                    "Name           n        MSec  Tags\n"
                    "李雷   1,234,567  -1,234.568  a; b\n"
                    "=1\\t2          5\n");
    g_autofree char *csv = dup_output(table, TL_FORMAT_CSV);
    g_assert_cmpstr(csv, ==,
                    "name,n,ms,x,tags\r\n"
                    "李雷,1234567,-1234.56789,-0.5,\"[\"\"a\"\",\"\"b\"\"]\"\r\n"
                    "\"'=1\t2\",5,,NaN,[]\r\n");
    g_autofree char *json = dup_output(table, TL_FORMAT_JSONL);
    g_assert_cmpstr(json, ==,
                    "{\"name\":\"李雷\",\"n\":1234567,\"ms\":-1234.56789,\"x\":-0.5,\"tags\":[\"a\",\"b\"]}\n"
                    "{\"name\":\"=1\\t2\",\"n\":5,\"ms\":null,\"x\":\"NaN\",\"tags\":[]}\n");
}

static void test_long_table(void)
{
    g_autoptr(TlTable) table = tl_table_new(&(TlTableColumn){"id", NULL, TL_CELL_INTEGER}, 1);
    g_autoptr(GString) expected = g_string_new(" id\n");
    for (int i = 0; i < 30000; i++) {
        tl_table_add_row(table, 0, (TlCell[]){tl_cell_integer(i)});
        g_string_append_printf(expected, "%3d\n", i);
    }
    g_autofree char *text = dup_output(table, TL_FORMAT_TABLE);
    g_assert_true(strcmp(text, expected->str) == 0);
}

static void assert_ids(const TlTable *table, const char *expected)
{
    g_autoptr(GString) ids = g_string_new(NULL);
    for (guint row = 0; row < tl_table_get_n_rows(table); row++)
        g_string_append_c(ids, (char)tl_table_get_id(table, row));
    g_assert_cmpstr(ids->str, ==, expected);
}

static void test_sort(void)
{
    const TlCell cells[] = {
        tl_cell_null(),    tl_cell_count(G_MAXUINT64), tl_cell_count(G_MAXUINT64 - 1),
        tl_cell_text("b"), tl_cell_real(-1),           tl_cell_integer(-1),
        tl_cell_text("C"),
    };
    g_autoptr(TlTable) table = tl_table_new(&(TlTableColumn){"any"}, 1);
    for (guint i = 0; i < G_N_ELEMENTS(cells); i++)
        tl_table_add_row(table, '0' + i, &cells[i]);
    tl_table_sort(table, 0, FALSE);
    assert_ids(table, "4521360");
    tl_table_sort(table, 0, TRUE);
    assert_ids(table, "6312450");
    tl_table_truncate(table, 2);
    assert_ids(table, "63");
    g_assert_cmpstr(tl_table_get_cell(table, 0, 0).text, ==, "C");
}

static char *dup_sums(TlTrace *trace, const char *named)
{
    g_autoptr(TlRowSet) rows = tl_row_set_new(trace, NULL, NULL, NULL, NULL);
    g_autoptr(TlEventColumns) columns = tl_event_columns_new(trace, NULL, named, NULL, NULL, NULL);
    return tl_statistics_dup_sums(rows, columns, NULL, NULL);
}

static void test_ids_and_masks_are_summed_only_by_name(void)
{
    g_autoptr(TlTestArchive) archive = tl_test_archive_new(TL_WRITER_BATCH);
    tl_test_archive_add_type(archive, "provider P\nevent 1 v0 E orderId:u8 mask:u8/hex size:u8", 0);
    for (gint64 time = 1; time <= 2; time++)
        tl_sink_add_event(archive->sink, &(TlEvent){time, .payload = (const guint8[]){1, 2, 3}, .size = 3});
    g_autoptr(TlTrace) trace = tl_test_archive_finish(archive);
    g_autofree char *automatic = dup_sums(trace, NULL), *named = dup_sums(trace, "orderId mask");
    g_assert_cmpstr(automatic, ==, "size 6");
    g_assert_cmpstr(named, ==, "orderId 2   mask 4");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/table/formats", test_formats);
    g_test_add_func("/table/long", test_long_table);
    g_test_add_func("/table/sort", test_sort);
    g_test_add_func("/table/ids-and-masks-are-summed-only-by-name", test_ids_and_masks_are_summed_only_by_name);
    return g_test_run();
}
