/* What a live view carries over from one state of a running collection to the next equals what it would work out anew.
 */
#include "analysis/registry.h"
#include "analysis/schedule/schedule.h"
#include "analysis/timeline/summaries/density.h"
#include "query/rows/histogram.h"
#include "support/archive.h"

#define STEP (100 * TL_NS_PER_MS)
#define EVENTS_PER_COMMIT 10
#define N_COMMITS 30

enum {
    TICK,
    START,
    STOP
};

typedef struct {
    TlTestArchive *archive;
    TlTrace *trace;
    guint32 n_events;
} Fixture;

static void add_event(Fixture *f, guint32 type, gint64 time, guint32 thread, guint32 number)
{
    guint32 payload = GUINT32_TO_LE(number);
    tl_sink_add_event(f->archive->sink,
                      &(TlEvent){time, type, thread, .payload = (guint8 *)&payload, .size = sizeof payload});
}

/* Adds a second of events, and returns the trace as it was before. */
static TlTrace *grow(Fixture *f)
{
    for (guint i = 0; i < EVENTS_PER_COMMIT; i++, f->n_events++)
        add_event(f,
                  i == 3   ? START
                  : i == 7 ? STOP
                           : TICK,
                  f->n_events * STEP, 1 + i % (f->archive->catalog->threads->len - 1),
                  i % 4 == 3 ? f->n_events / EVENTS_PER_COMMIT : f->n_events % 7);
    g_assert_true(tl_writer_commit(f->archive->writer, G_MAXINT64, NULL));
    TlTrace *earlier = f->trace;
    f->trace = earlier != NULL ? tl_trace_refresh(earlier, NULL) : tl_trace_open(f->archive->path, NULL, NULL);
    tl_trace_set_extensions(f->trace, &tl_analysis_extensions);
    return earlier;
}

static void set_up(Fixture *f, gconstpointer data)
{
    f->archive = tl_test_archive_new(TL_WRITER_LIVE);
    tl_test_archive_add_type(f->archive, "provider Test\nevent 1 v0 Tick n:u32", 0);
    tl_test_archive_add_type(f->archive, "provider Test\nevent 2 v0 Work/Start id:u32", 0);
    tl_test_archive_add_type(f->archive, "provider Test\nevent 3 v0 Work/Stop id:u32", 0);
    tl_catalog_add_thread(f->archive->catalog, tl_catalog_add_process(f->archive->catalog, 0, 10), 11);
    grow(f);
}

static void tear_down(Fixture *f, gconstpointer data)
{
    tl_trace_unref(f->trace);
    tl_test_archive_free(f->archive);
}

/* Late events, new threads and processes, a late name and a new type. */
static void disturb(Fixture *f, guint commit)
{
    TlCatalog *catalog = f->archive->catalog;
    if (commit % 4 == 0)
        add_event(f, TICK, (f->n_events - 5) * STEP + 1, 1, 2);
    if (commit == 10) /* a second Start within the pair that began at 2.3 s */
        add_event(f, START, 26 * STEP + 1, 1, 2);
    if (commit == 11)
        add_event(f, STOP, 15 * STEP + 1, 1, 99);
    if (commit == 12) /* in the block before its Stop's */
        add_event(f, START, 5 * STEP + 1, 1, 99);
    if (commit == 14)
        tl_catalog_add_thread(catalog, tl_catalog_add_process(catalog, 0, 20), 21);
    if (commit == 18)
        tl_catalog_get_process(catalog, 1)->name = "shop";
    if (commit == 22)
        add_event(f, tl_test_archive_add_type(f->archive, "provider Test\nevent 4 v0 Added n:u32", 0),
                  f->n_events * STEP, 1, 2);
}

static void assert_same_rows(TlRowSet *rows, TlRowSet *expected)
{
    guint count = (guint)tl_row_set_get_count(expected);
    g_assert_cmpuint(tl_row_set_get_count(rows), ==, count);
    g_autofree guint64 *a = g_new(guint64, count + 1), *b = g_new(guint64, count + 1);
    g_assert_true(tl_row_set_read_positions(rows, 0, count, a, NULL, NULL));
    g_assert_true(tl_row_set_read_positions(expected, 0, count, b, NULL, NULL));
    g_assert_cmpmem(a, count * sizeof *a, b, count * sizeof *b);
}

static void test_rows(Fixture *f, gconstpointer where)
{
    g_autoptr(TlFilter) filter = tl_filter_new();
    filter->where = g_strdup(where);
    g_autoptr(TlRowSet) rows = tl_row_set_new(f->trace, filter, NULL, NULL, NULL);
    guint n_carried_over = 0;
    for (guint commit = 1; commit < N_COMMITS; commit++) {
        disturb(f, commit);
        tl_trace_unref(grow(f));
        g_autoptr(TlRowSet) earlier = rows, anew = tl_row_set_new(f->trace, filter, NULL, NULL, NULL);
        rows = tl_row_set_refresh(earlier, f->trace, NULL, NULL, NULL);
        assert_same_rows(rows, anew);
        n_carried_over += tl_matcher_agrees_with(tl_row_set_get_matcher(rows), tl_row_set_get_matcher(earlier));
    }
    g_assert_cmpuint(tl_row_set_get_count(rows), >, 0);
    g_assert_cmpuint(n_carried_over, ==, strstr(where, "DURATION") != NULL ? 0 : N_COMMITS - 3);
}

static void assert_same_summary(const TlSummary *a, const TlSummary *b)
{
    g_assert_cmpuint(a->count, ==, b->count);
    g_assert_cmpmem(a->cells, a->n_cells * sizeof *a->cells, b->cells, b->n_cells * sizeof *b->cells);
}

static void count_step(double fraction, gpointer n_steps)
{
    ++*(guint *)n_steps;
}

static void test_density(Fixture *f, gconstpointer data)
{
    guint n_blocks_read = 0;
    for (guint commit = 1; commit < N_COMMITS; commit++) {
        disturb(f, commit);
        g_autoptr(TlTrace) earlier = grow(f), other = tl_trace_rebind(f->trace, NULL);
        tl_schedule_get(f->trace, NULL, NULL);
        n_blocks_read = 0;
        const TlDensity *density = tl_density_get(f->trace, earlier, &(TlTask){NULL, count_step, &n_blocks_read}, NULL);
        const TlDensity *anew = tl_density_get(other, NULL, NULL, NULL);
        g_assert_cmpuint(density->all.count, ==, tl_trace_get_n_events(f->trace));
        assert_same_summary(&density->all, &anew->all);
        for (guint i = 0; i < anew->n_names; i++)
            assert_same_summary(&density->names[i], &anew->names[i]);
        for (guint i = 0; i < anew->n_processes + anew->n_threads; i++)
            assert_same_summary(&density->processes[i].events, &anew->processes[i].events);
    }
    g_assert_cmpuint(n_blocks_read, <=, 6);
}

/* Blocks within one bucket are counted from their summaries, and the others are read. */
static void test_histogram(Fixture *f, gconstpointer data)
{
    for (guint commit = 1; commit < N_COMMITS; commit++)
        tl_trace_unref(grow(f));
    g_autoptr(TlFilter) filter = tl_filter_new();
    filter->type_patterns = g_strsplit("Tick Stop", " ", -1);
    g_autoptr(TlRowSet) rows = tl_row_set_new(f->trace, filter, NULL, NULL, NULL);
    g_autoptr(TlHistogram) coarse = tl_histogram_new(rows, 5 * STEP, 285 * STEP - 1, 7, 3, NULL, NULL);
    g_assert_cmpuint(coarse->n_series, ==, 2);
    for (guint i = 0; i < coarse->n_buckets; i++) {
        g_assert_cmpuint(coarse->counts[2 * (gsize)i], ==, 32);
        g_assert_cmpuint(coarse->counts[2 * (gsize)i + 1], ==, 4);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/live/rows/field", Fixture, "n == 2", set_up, test_rows, tear_down);
    g_test_add("/live/rows/process", Fixture, "ProcessName == shop && n > 2", set_up, test_rows, tear_down);
    g_test_add("/live/rows/duration", Fixture, "DURATION_MSEC > 300", set_up, test_rows, tear_down);
    g_test_add("/live/density", Fixture, NULL, set_up, test_density, tear_down);
    g_test_add("/live/histogram", Fixture, NULL, set_up, test_histogram, tear_down);
    return g_test_run();
}
